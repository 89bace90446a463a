# docker compose run --rm job                     a master, two workers, and a selection from generated rows
# docker compose --profile airflow up airflow     the same cluster under Airflow
# Spark's master has no login, so every port is published on loopback only.
name: sparsefs

x-spark: &spark
  image: sparsefs-spark
  pull_policy: never
  init: true
  volumes:
    - data:/data

services:
  master:
    <<: *spark
    build: { context: ., dockerfile: conf/Dockerfile, target: spark }
    command: spark-class org.apache.spark.deploy.master.Master --host master --port 7077 --webui-port 8080
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/master/7077"]
      interval: 3s
      retries: 40

  worker:
    <<: *spark
    command: spark-class org.apache.spark.deploy.worker.Worker --cores 1 --memory 2g --work-dir /tmp/work spark://master:7077
    deploy:
      replicas: 2
    depends_on:
      master: { condition: service_healthy }

  rows:
    <<: *spark
    command: sparsefs generate --rows 1000000 --out /data/sample --overwrite
    depends_on:
      master: { condition: service_started }  # which builds the image

  job:
    <<: *spark
    command: >-
      spark-submit --master spark://master:7077 --properties-file conf/spark.properties
      jobs/select_features.py /data/sample --out /data/selection --config conf/job.toml --overwrite
    depends_on:
      worker: { condition: service_started }
      rows: { condition: service_completed_successfully }

  airflow:
    <<: *spark
    profiles: [airflow]
    image: sparsefs-spark-airflow
    build: { context: ., dockerfile: conf/Dockerfile, target: airflow }
    command: airflow standalone
    environment:
      AIRFLOW_HOME: /data/airflow
      AIRFLOW__CORE__DAGS_FOLDER: /opt/sparsefs/jobs/dags
      AIRFLOW__CORE__LOAD_EXAMPLES: "false"
      AIRFLOW__METRICS__OTEL_ON: "false"
      AIRFLOW__TRACES__OTEL_ON: "false"
      SCARF_ANALYTICS: "false"
      AIRFLOW_CONN_SPARSEFS_SPARK: '{"conn_type": "spark", "host": "spark://master", "port": 7077}'
    ports:
      - 127.0.0.1:8081:8080
    depends_on:
      worker: { condition: service_started }

volumes:
  data:
