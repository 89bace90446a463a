"""A table of the session's catalog, through the DataFrame API alone. Users' values are literals, never SQL."""

import datetime
import decimal
import functools
import operator
import posixpath
import re
from collections.abc import Sequence

from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame, SparkSession, functions, types

from sparsefs_spark.data.lakes.catalog import CatalogTable
from sparsefs_spark.data.lakes.partitions import Condition, as_value
from sparsefs_spark.engines.spark.frames.dataframes import column_named
from sparsefs_spark.errors import InputError, quoted, scrub

_KINDS = {
    types.IntegralType: int,
    types.DecimalType: decimal.Decimal,
    types.FractionalType: float,
    types.DateType: datetime.date,
    types.TimestampType: datetime.datetime,
    types.TimestampNTZType: datetime.datetime,
    types.BooleanType: bool,
}
_LOGS = "{_delta_log,.hoodie,metadata/*.metadata.json}"  # a glob for those of Delta, Hudi and Iceberg
_PART_OF_A_TABLE = re.compile(r"data|.*[=*?[{].*|.*\.parquet")


def read_table(spark: SparkSession, table: CatalogTable, where: Sequence[Condition]) -> DataFrame:
    if files := re.fullmatch(r"(?i)parquet\.`(.+)`", table.name):
        _refuse_dead_files(spark, files[1].replace("``", "`").rstrip("/"))
    try:
        frame = spark.read.table(table.name)
        fields = {field.name.casefold(): field for field in frame.schema}  # on Connect, only this asks the catalog
    except AnalysisException as error:
        raise InputError(f"Spark cannot open {table}: {scrub(str(error)).strip().splitlines()[0]}") from None
    tests: dict[tuple[str, str], dict[str, Column]] = {}
    for title, conditions in ((str(table), table.partition), ("--where", where)):
        for name, text in conditions:
            if (key := name.casefold()) not in fields:
                raise InputError(f"{title}: the table {table.name} has no column {quoted(name)}")
            tests.setdefault((title, key), {})[text] = _equals(fields[key], text)
    for own in tests.values():
        frame = frame.where(functools.reduce(operator.or_, own.values()))
    if tests and frame.isEmpty():
        wanted = " and ".join(f"{' or '.join(map(quoted, own))} for {quoted(key)}" for (_, key), own in tests.items())
        raise InputError(f"no row of {table} has {wanted}")
    for (_, key), own in tests.items():
        if lacking := [text for text, test in own.items() if len(own) > 1 and frame.where(test).isEmpty()]:
            raise InputError(f"no row of {table} has {quoted(lacking[0])} for {quoted(key)}")
    return frame


def _refuse_dead_files(spark: SparkSession, path: str) -> None:
    """Spark would read all of a table's files as plain Parquet. Only it may be able to open the path, so it looks."""
    try:
        _ = spark.read.text(f"{path}/{_LOGS}").schema
    except PySparkException:  # nothing matches
        above, name = posixpath.split(path)
        if above and _PART_OF_A_TABLE.fullmatch(name):
            _refuse_dead_files(spark, above)
    else:
        raise InputError(
            f"{scrub(path)} is a Delta, Iceberg or Hudi table, whose files include deleted rows; give its folder as "
            "the input, its name as table:NAME or, if Spark has Delta's jar, table:delta.`PATH`"
        )


def _equals(field: types.StructField, text: str) -> Column:
    """The value takes the column's type, so that the catalog can skip the other partitions."""
    column = column_named(field.name)
    kind = next((own for spark_kind, own in _KINDS.items() if isinstance(field.dataType, spark_kind)), str)
    if not text:
        return column.isNull() | (column == "") if kind is str else column.isNull()
    if (value := as_value(text, kind)) is None or (kind is int and not -(2**63) <= value < 2**63):
        return functions.lit(False)
    if kind is datetime.datetime:  # Spark reads the text in the session's time zone, and Python's value in the driver's
        offset = "Z" * bool(datetime.datetime.fromisoformat(text).tzinfo)
        return column == functions.lit(value.isoformat() + offset).cast(field.dataType)
    return (column.cast("string") if kind in (str, bool) else column) == functions.lit(value)
