"""The engine that a job's settings ask for."""

import contextlib
import importlib.util
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sparsefs_spark.engines.base import Engine
from sparsefs_spark.engines.spark.connect.session import connected, is_connected
from sparsefs_spark.engines.spark.session import SUBMITTED, open_session
from sparsefs_spark.engines.threads import ThreadEngine
from sparsefs_spark.errors import InputError, scrub
from sparsefs_spark.settings.sections import Running

if TYPE_CHECKING:
    from sparsefs_spark.engines.spark.base import SessionEngine

CONNECT = "sc://"


@contextlib.contextmanager
def open_engine(settings: Running, spark: Any = None) -> Iterator[Engine]:
    """Use Spark if there is a session or a master, and otherwise threads, which load no PySpark."""
    if spark is None and settings.master is None:
        yield ThreadEngine(settings)
        return
    opening = _session(str(settings.master)) if spark is None else contextlib.nullcontext(spark)
    with opening as session, contextlib.closing(engine_on(session, settings)) as engine:
        engine.prepare()
        yield engine


def is_connect(spark: Any) -> bool:
    return any(kind.__module__ == "pyspark.sql.connect.session" for kind in type(spark).__mro__)


def uses_connect(settings: Running, spark: Any) -> bool:
    return is_connect(spark) or _meant(settings.master or "").startswith(CONNECT)


def engine_on(spark: Any, settings: Running) -> "SessionEngine":
    if is_connect(spark):
        from sparsefs_spark.engines.spark.connect.engine import ConnectEngine

        return ConnectEngine(spark, settings)
    from sparsefs_spark.engines.spark.classic import SparkEngine

    return SparkEngine(spark, settings)


def _session(master: str) -> contextlib.AbstractContextManager:
    _require_pyspark(master := _meant(master))
    return connected(master) if master.startswith(CONNECT) else open_session(master)


def _meant(master: str) -> str:
    """`spark-submit --remote` leaves its URL in the environment."""
    return os.environ.get("SPARK_REMOTE", master) if master == SUBMITTED else master


def _require_pyspark(master: str) -> None:
    """We install neither distribution, since each would overwrite the other, or a platform's own."""
    if not importlib.util.find_spec("pyspark"):
        wanted = "pyspark-client" if master.startswith(CONNECT) else "pyspark"
        raise InputError(f"--master {scrub(master)} needs PySpark; run `pip install {wanted}`, or leave out --master")
    if not master.startswith(CONNECT) and not importlib.util.find_spec("py4j"):
        raise InputError(f"--master {scrub(master)} needs all of PySpark, and this one can only connect to sc://HOST")


def other_master(master: str) -> str | None:
    """The master that a job would get in place of this one, since a process has only one Spark context."""
    _require_pyspark(master := _meant(master))
    if master.startswith(CONNECT):
        return None
    if is_connected():
        return "a Connect server"
    from sparsefs_spark.engines.spark.internals import running_master

    return None if master in (SUBMITTED, running_master()) else running_master()
