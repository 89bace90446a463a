"""A session of classic Spark, where the caller has none."""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from sparsefs_spark.errors import InputError, SparseFSError, scrub

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

SUBMITTED = "spark-submit"  # as `--master`: the master that spark-submit was given
# Spark keeps Python workers by their environment. With this off, a UDF's is that of the RDDs' workers, which are warm.
_SHARED_WORKERS = "spark.sql.execution.pyspark.udf.simplifiedTraceback.enabled", "false"
# The libraries and one table of counts already pass the usual 512m, at which each task deflates its counts to disk.
_LOCAL_DEFAULTS = {"spark.ui.enabled": "false", "spark.python.worker.memory": "2g"}


def open_session(master: str) -> contextlib.AbstractContextManager["SparkSession"]:
    """Give the running session, or one on `master`. Only a session started here is stopped."""
    from pyspark.sql import SparkSession

    from sparsefs_spark.engines.spark import internals

    return contextlib.nullcontext(SparkSession.builder.getOrCreate()) if internals.has_context() else _start(master)


def _start(master: str) -> "SparkSession":
    from pyspark import SparkConf
    from pyspark.sql import SparkSession

    from sparsefs_spark.engines.spark import internals

    builder = SparkSession.builder.config("spark.ui.showConsoleProgress", "false").config(*_SHARED_WORKERS)
    builder = builder.config("spark.sql.debug.maxToStringFields", 100)  # or Spark warns of the UDF's many columns
    if master == SUBMITTED:
        if not internals.has_log_file() and not SparkConf().contains("spark.log.level"):
            builder = builder.config("spark.log.level", "WARN")
        if (given := SparkConf()).get("spark.master", "").startswith("local"):
            builder = builder.config(map={name: given.get(name, own) for name, own in _LOCAL_DEFAULTS.items()})
        internals.pause_jit()  # this JVM ends with the job
    else:
        if not os.environ.get("JAVA_HOME") and not shutil.which("java"):
            raise SparseFSError("Spark needs Java 17; install it, or leave out --master to run on threads")
        builder = builder.master(master).appName("sparsefs")
        builder = builder.config(map={**_LOCAL_DEFAULTS} if master.startswith("local") else {})
        # On a cluster, only a warning tells that the job is waiting for executors.
        builder = builder.config("spark.log.level", "ERROR" if master.startswith("local") else "WARN")
        if master.partition("[")[0] == "local":
            builder = builder.config("spark.driver.host", "127.0.0.1")
    try:
        # A JVM would never end if Ctrl-C broke into PySpark's wait for it, and only the main thread gets that.
        spark = builder.getOrCreate() if master == SUBMITTED else _on_another_thread(builder.getOrCreate)
    except Exception as error:
        lines = str(error).strip().splitlines()
        raise InputError(
            scrub(f"Spark did not start on {master}: {lines[min(1, len(lines) - 1)].lstrip(': ')}")
        ) from None
    if str(spark.sparkContext.master).startswith("local") and "PYSPARK_PYTHON" not in os.environ:
        internals.set_workers_python(spark.sparkContext, sys.executable)
    return spark


def _on_another_thread(start: Callable[[], "SparkSession"]) -> "SparkSession":
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(start).result()
