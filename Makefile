PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
export PYSPARK_PYTHON := $(BIN)/python
export SPARK_LOCAL_IP ?= 127.0.0.1
test test-spark test-slow: export OMP_NUM_THREADS := 1

CLICKS := build/demo/clicks
DATA ?= $(CLICKS)
LABEL ?= $(if $(filter $(CLICKS),$(DATA)),click)
OUT ?= build/demo/result
TRAIN ?= build/demo/train
SUBMIT := spark-submit --master 'local[*]'

.PHONY: demo test test-spark test-slow lint setup java

# From a raw log to a smaller training set: a generated one, or DATA=path with LABEL=column.
demo: setup java $(filter $(CLICKS),$(DATA))
	$(SUBMIT) jobs/select_features.py "$(DATA)" $(if $(LABEL),--label-column "$(LABEL)") --top auto --out "$(OUT)" --overwrite
	$(SUBMIT) jobs/run.py apply "$(OUT)" "$(DATA)" --renumber --out "$(TRAIN)" --overwrite

$(CLICKS): | setup
	sparsefs generate --table --rows 100000 --positive-rate 0.02 --out $@

# Two processes, and one Spark session: the tests that need it stay together.
test: setup java
	pytest -q -n 2 --dist loadgroup -m 'not slow and (engines or not spark)'

test-spark: setup java
	pytest -q -m 'spark and not slow and not engines'

test-slow: setup java
	.ci/install-tools
	pytest -q -n 2 --dist loadfile -m slow

lint: setup
	ruff check .
	ruff format --check .
	mypy

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[test]'
	touch $@

java:
	@conf/install-java
