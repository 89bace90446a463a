# docker build -f conf/Dockerfile --target spark -t sparsefs-spark .
# The master, the workers and the driver share this image, since Spark needs one Python version throughout.
FROM python:3.14-slim-bookworm AS spark

RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/sparsefs
COPY pyproject.toml README.md ./
COPY sparsefs_spark sparsefs_spark
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir '.[spark]'
COPY jobs jobs
COPY conf conf

# PySpark's wheel is the Spark installation.
ENV PATH=/opt/venv/bin:$PATH \
    PYSPARK_PYTHON=/opt/venv/bin/python \
    SPARK_HOME=/opt/venv/lib/python3.14/site-packages/pyspark \
    SPARK_SCALA_VERSION=2.13

RUN useradd --create-home --uid 1000 spark && install -d -o spark /data
USER 1000

# The same image with Airflow, in an environment of its own: its Spark provider brings a clashing pyspark-client.
FROM spark AS airflow
USER root
COPY .ci/constraints-airflow.txt /opt/
RUN python -m venv /opt/airflow \
    && /opt/airflow/bin/pip install --no-cache-dir --constraint /opt/constraints-airflow.txt \
        apache-airflow apache-airflow-providers-apache-spark
ENV PATH=$PATH:/opt/airflow/bin
USER 1000
