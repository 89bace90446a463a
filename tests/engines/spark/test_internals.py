"""Spark's private interfaces still do what we rely on. test_parquet_scan.py has those of the query plan."""

import os
import re
import socket
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from pyspark.sql.types import StructType

import sparsefs_spark
from sparsefs_spark.engines.factory import open_engine
from sparsefs_spark.engines.spark import hadoop, internals
from sparsefs_spark.settings.sections import Running


def test_the_context_and_its_settings_are_found(spark, lake):
    jvm, settings = internals.hadoop_of(spark)
    assert settings.get("fs.viewfs.mounttable.lake.link./data") == lake.as_uri()
    assert jvm.org.apache.hadoop.fs.Path("/a/b").getName() == "b"
    assert (internals.has_context(), internals.has_log_file()) == (True, False)


def test_the_workers_python_can_be_set(spark):
    internals.set_workers_python(spark.sparkContext, "/no/such/python")
    try:
        with pytest.raises(Exception, match="/no/such/python"):
            spark.sparkContext.parallelize([1], 1).map(str).collect()
    finally:
        internals.set_workers_python(spark.sparkContext, sys.executable)


def test_a_tasks_gateway_admits_only_its_token_and_ends_with_it(spark):
    def task(items):
        from py4j.java_gateway import GatewayParameters, JavaGateway
        from py4j.protocol import Py4JError

        port = hadoop.Hadoop.of_task.jvm._gateway_client.port
        yield port, hadoop.Hadoop.of_task.settings.get("fs.defaultFS")
        try:
            JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token="other")).entry_point.value()
        except Py4JError:
            yield "refused"

    around, task = hadoop.Hadoop(*internals.hadoop_of(spark)).for_tasks(task)
    answers = around(spark.sparkContext.parallelize(range(4), 4)).mapPartitions(task).collect()
    assert (answers[1::2], len(set(answers[::2]))) == (["refused"] * 4, 4)
    for port, default in answers[::2]:
        assert default == "file:///"
        with socket.socket() as client:
            assert client.connect_ex(("127.0.0.1", port))


def test_a_gateway_ends_with_a_task_whose_worker_dies(spark, tmp_path):
    def task(items):
        (tmp_path / "port").write_text(str(hadoop.Hadoop.of_task.jvm._gateway_client.port))
        os._exit(1)

    around, task = hadoop.Hadoop(*internals.hadoop_of(spark)).for_tasks(task)
    with pytest.raises(Exception, match="exited unexpectedly"):
        around(spark.sparkContext.parallelize([1], 1)).mapPartitions(task).collect()
    with socket.socket() as client:
        assert client.connect_ex(("127.0.0.1", int((tmp_path / "port").read_text())))


def test_rows_are_all_made_before_a_udf_sees_the_first(spark, tmp_path):
    def rows(_):
        yield from ((f"{number:0200}",) for number in range(30_000))
        (tmp_path / "made").touch()

    def is_made(batches):
        yield pa.record_batch({"made": [(tmp_path / "made").exists()], "rows": [sum(map(len, batches))]})

    made, schema = spark.sparkContext.parallelize([1], 1).flatMap(rows), StructType().add("text", "string")
    with internals.frame_in_turn(spark, made, schema) as frame:
        assert frame.mapInArrow(is_made, "made boolean, rows long").collect() == [(True, 30_000)]


def test_the_jit_is_paused_until_the_jvm_has_bytes_to_move(spark):
    def is_paused():
        return "Exclude:true" in internals._diagnostic_command("compilerDirectivesPrint")

    with open_engine(Running(), spark) as engine:
        internals.pause_jit()
        states = [(engine.locate(url), is_paused())[1] for url in ("rows", "viewfs://lake/data")]
    assert states == [True, False]


def test_warming_up_sql_runs_no_job(spark):
    tracker = spark.sparkContext.statusTracker()
    before = set(tracker.getJobIdsForGroup())
    internals.warm_up_sql(spark)
    assert set(tracker.getJobIdsForGroup()) <= before


def test_no_other_module_reaches_into_spark():
    private = re.compile(r"\._(jvm|jdf|jsc|jrdd|jsparkSession|active\w+)\b|\.pythonExec")
    files = Path(sparsefs_spark.__file__).parent.rglob("*.py")
    assert {file.name for file in files if private.search(file.read_text())} == {"internals.py"}
