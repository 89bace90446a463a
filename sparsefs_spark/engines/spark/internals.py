"""All that we need of Spark beyond its public Python interface. A test fails if any of it changes."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark import RDD, SparkContext, SparkFiles, TaskContext
from pyspark.serializers import AutoBatchedSerializer, CPickleSerializer
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

_PORT_FILE = "sparsefs-gateway-"  # and the id of a task's attempt
_PARQUET = "org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat"  # exactly: Delta's extends it
_paused: list[bool] = []


def has_context() -> bool:
    """Whether Spark is running in this process."""
    return SparkContext._active_spark_context is not None


def running_master() -> str | None:
    context = SparkContext._active_spark_context
    return context.master if context else None


def set_workers_python(context: SparkContext, executable: str) -> None:
    """PySpark takes it only from PYSPARK_PYTHON, which the whole process and its children would see."""
    context.pythonExec = executable


def has_log_file() -> bool:
    """Start the JVM, and say whether it has a Log4j file in place of Spark's own."""
    SparkContext._ensure_initialized()
    jvm: Any = SparkContext._jvm
    source = jvm.org.apache.logging.log4j.LogManager.getContext(False).getConfiguration().getConfigurationSource()
    return not str(source.getLocation()).endswith("-defaults.properties")


def pause_jit() -> None:
    """Hold back the JVM's optimising compiler, which would spend over a third of the JVM's time on Spark's start."""
    with tempfile.NamedTemporaryFile("w") as directives, contextlib.suppress(Py4JError):  # only HotSpot takes this
        directives.write('[{match: "*.*", c2: {Exclude: true}}]')
        directives.flush()
        _diagnostic_command("compilerDirectivesAdd", directives.name)
        _paused.append(True)


def resume_jit() -> None:
    """Undo `pause_jit`, if it was called, before the JVM is to handle rows or bytes."""
    while _paused:
        _diagnostic_command("compilerDirectivesRemove")
        _paused.pop()


def warm_up_sql(spark: SparkSession) -> None:
    """Plan a query and generate its code, but run no job. The first time, that loads classes for some seconds."""
    spark.range(1).selectExpr("array(id) as ids").where("ids[0] > 0")._jdf.queryExecution().toRdd()


def _diagnostic_command(name: str, *words: str) -> str:
    """What `jcmd` does, which a JRE lacks."""
    gateway: Any = SparkContext._gateway
    java, management = gateway.jvm.java, gateway.jvm.javax.management

    def array(kind: Any, *items: Any) -> Any:
        made = gateway.new_array(kind, len(items))
        for place, item in enumerate(items):
            made[place] = item
        return made

    anything, text = java.lang.Object, java.lang.String
    arguments = [array(anything, array(text, *words)), array(text, "[Ljava.lang.String;")] if words else [None, None]
    # The server's own class is closed to Py4J, but its interface is not.
    kinds = "javax.management.ObjectName", "java.lang.String", "[Ljava.lang.Object;", "[Ljava.lang.String;"
    named = java.lang.Class.forName
    invoke = named("javax.management.MBeanServer").getMethod("invoke", array(java.lang.Class, *map(named, kinds)))
    bean = management.ObjectName("com.sun.management:type=DiagnosticCommand")
    server = java.lang.management.ManagementFactory.getPlatformMBeanServer()
    return invoke.invoke(server, array(anything, bean, name, *arguments))


def hadoop_of(spark: SparkSession) -> tuple[Any, Any]:
    """The driver's JVM, and a copy of the session's Hadoop settings, with those that `spark.conf.set` has made."""
    return spark._jvm, spark._jsparkSession.sessionState().newHadoopConf()


def with_gateway(rdd: RDD, hadoop_settings: Any, token: str) -> RDD:
    """The same RDD, each of whose tasks first opens a Py4J gateway to its executor's JVM, as the driver has to its own.

    The gateway listens on loopback, admits only the `token`, and has the settings as its entry point. The JVM closes it
    when the task ends, since a Python worker may be killed or never start.

    Spark has no call for this, so the steps go as Catalyst expressions. They leave the port in a file among the
    executor's own: a task's local properties would not do, since in local mode a stage's tasks share them.
    """
    jvm: Any = rdd.ctx._jvm
    sql, one = jvm.org.apache.spark.sql, jvm.PythonUtils.toSeq
    objects, nothing = sql.catalyst.expressions.objects, jvm.scala.Option.empty()

    def java_class(name: str) -> Any:
        return jvm.org.apache.spark.util.Utils.classForName(name, True, False)

    def kind(name: str) -> Any:
        numbers = {"int": "IntegerType", "long": "LongType"}
        return (
            getattr(sql.types.DataTypes, numbers[name]) if name in numbers else sql.types.ObjectType(java_class(name))
        )

    def constant(value: Any, name: str) -> Any:
        return sql.catalyst.expressions.Literal(value, kind(name))

    def call(target: Any, method: str, returns: str, *arguments: Any) -> Any:
        return objects.Invoke(target, method, kind(returns), one([*arguments]), one([]), False, True, False)

    def static(owner: str, method: str, returns: str, *arguments: Any) -> Any:
        function = () if rdd.ctx.version.startswith("3.") else (nothing,)
        given = java_class(owner), kind(returns), method, one([*arguments]), one([])
        return objects.StaticInvoke(*given, False, True, False, *function)

    def evaluating(*steps: Any) -> Any:
        return getattr(sql.catalyst.encoders, "ExpressionEncoder$Deserializer")(one([*steps]))

    builder, gateway, text = "py4j.ClientServer$ClientServerBuilder", "py4j.ClientServer", "java.lang.String"
    task, holder = "org.apache.spark.TaskContext", "org.apache.spark.util.SerializableConfiguration"
    path, listener = "java.nio.file.Path", "org.apache.spark.util.TaskCompletionListener"
    settings = jvm.org.apache.spark.util.SerializableConfiguration(hadoop_settings)
    server = objects.NewInstance(java_class(builder), one([]), one([]), False, kind(builder), nothing)
    for option, value in {"javaPort": (0, "int"), "authToken": (token, text), "entryPoint": (settings, holder)}.items():
        server = call(server, option, builder, constant(*value))
    # The started server is needed twice, so it goes to the next steps as a row.
    starting = sql.catalyst.expressions.CreateNamedStruct(
        one([constant("server", text), call(server, "build", gateway)])
    )
    server = sql.catalyst.expressions.BoundReference(0, kind(gateway), False)
    handled = constant(java_class(listener), "java.lang.Class"), server, constant("shutdown", text)
    closer = static("java.beans.EventHandler", "create", listener, *handled)  # a listener that calls that method
    closing = call(static(task, "get", task), "addTaskCompletionListener", task, closer)
    port = call(call(server, "getJavaServer", "py4j.Py4JJavaServer"), "getListeningPort", "int")
    port = static(text, "valueOf", text, port)
    attempt = static(text, "valueOf", text, call(static(task, "get", task), "taskAttemptId", "long"))
    name = call(constant(_PORT_FILE, text), "concat", text, attempt)
    folder = static("org.apache.spark.SparkFiles", "getRootDirectory", text)
    file = objects.NewInstance(
        java_class("java.io.File"), one([folder, name]), one([]), False, kind("java.io.File"), nothing
    )
    options = constant(rdd.ctx._gateway.new_array(jvm.java.nio.file.OpenOption, 0), "[Ljava.nio.file.OpenOption;")  # type: ignore[union-attr]
    opening = static(
        "java.nio.file.Files", "write", path, call(file, "toPath", path), call(port, "getBytes", "[B"), options
    )
    once = rdd.ctx._jsc.parallelize([sql.catalyst.InternalRow.empty()], 1)
    # `glom` is not lazy, so the gateway is open before Python's part of the task starts.
    started = once.rdd().map(evaluating(starting), once.classTag())
    opened = started.map(evaluating(closing, opening), once.classTag()).glom().toJavaRDD()
    return RDD(opened.cartesian(rdd._jrdd).values(), rdd.ctx, rdd._jrdd_deserializer)


def gateway_port() -> int:
    """Run once, in a task of an RDD `with_gateway`."""
    task: Any = TaskContext.get()
    folder = Path(SparkFiles.getRootDirectory())  # for an isolated session, that is one below the executor's
    file = next(filter(Path.exists, (own / f"{_PORT_FILE}{task.taskAttemptId()}" for own in (folder, folder.parent))))
    port = int(file.read_text())
    file.unlink()
    return port


@contextlib.contextmanager
def frame_in_turn(spark: SparkSession, rows: RDD, schema: StructType) -> Iterator[DataFrame]:
    """Tuples of plain values as a DataFrame, whose tasks put all their rows on disk before they pass any on.

    The Python worker that made the rows is then free to run a UDF over them. With `createDataFrame`, each task would
    start a second one, which has the libraries to import and the kernels to load.
    """
    jvm: Any = spark._jvm
    pickled = rows._reserialize(AutoBatchedSerializer(CPickleSerializer()))._jrdd
    pickled.persist(jvm.org.apache.spark.api.java.StorageLevels.DISK_ONLY)
    try:
        arrays = jvm.SerDeUtil.toJavaArray(jvm.SerDeUtil.pythonToJava(pickled, True))
        yield DataFrame(spark._jsparkSession.applySchemaToPythonRDD(arrays.rdd(), schema.json()), spark)
    finally:
        pickled.unpersist(False)


@dataclass(frozen=True)
class ListedFile:
    """A file as Spark saw it when the DataFrame was made. `modified` is in milliseconds."""

    url: str
    size: int
    modified: int


@dataclass(frozen=True)
class ParquetScan:
    """`options` are the names of the reader's options, and `settings` those that are set in the session."""

    options: set[str]
    settings: set[str]
    folder_columns: set[str]
    files: Iterator[ListedFile]


def parquet_scan_of(frame: DataFrame) -> ParquetScan | None:
    """Describe a DataFrame that does no more than pick columns of Parquet files."""
    plan: Any = frame._jdf.queryExecution().optimizedPlan()
    while _kind(plan) == "Project" and all(map(_is_untouched, _items(plan.projectList()))):
        plan = plan.child()
    if _kind(plan) != "LogicalRelation" or _kind(relation := plan.relation()) != "HadoopFsRelation":
        return None
    if relation.fileFormat().getClass().getName() != _PARQUET or _kind(relation.location()) != "InMemoryFileIndex":
        return None
    no_filters = plan.output().take(0)
    return ParquetScan(
        _keys(relation.options()),
        _keys(frame.sparkSession._jsparkSession.conf().getAll()),
        set(relation.partitionSchema().fieldNames()),
        (  # unlike `DataFrame.inputFiles`, these are just the files that are read, and as often
            ListedFile(file.getPath().toString(), file.getLen(), file.getModificationTime())
            for folder in _items(relation.location().listFiles(no_filters, no_filters))
            for file in _items(folder.files())
        ),
    )


def _kind(node: Any) -> str:
    return node.getClass().getSimpleName()


def _items(sequence: Any) -> Iterator[Any]:
    indexed = sequence.toIndexedSeq()
    return (indexed.apply(place) for place in range(indexed.size()))


def _keys(mapping: Any) -> set[str]:
    return set(mapping.keys().mkString("\n").lower().splitlines())


def _is_untouched(column: Any) -> bool:
    """Whether a projected column is a stored one under its own name."""
    source = column.child() if _kind(column) == "Alias" else column
    return _kind(source) == "AttributeReference" and source.name() == column.name()
