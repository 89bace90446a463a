PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
export PYSPARK_PYTHON := $(BIN)/python
export SPARK_LOCAL_IP ?= 127.0.0.1

DATA ?= build/demo/data
OUT ?= build/demo/result

.PHONY: demo test test-slow lint setup java

# The main job, on generated data or on DATA=path.
demo: setup java $(filter build/demo/data,$(DATA))
	spark-submit --master 'local[*]' jobs/select_features.py "$(DATA)" --out "$(OUT)" --overwrite

build/demo/data: | setup
	sparsefs generate --rows 2000000 --out $@

# Two processes, and one Spark session: the tests that need it stay together.
test: setup java
	pytest -q -n 2 --dist loadgroup

test-slow: setup java
	.ci/install-tools
	pytest -q -m slow

lint: setup
	ruff check .
	ruff format --check .
	mypy

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[test]'
	touch $@

java:
	@conf/install-java
