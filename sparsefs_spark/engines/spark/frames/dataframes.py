"""Spark DataFrames as rows. Each partition is a split, and reaches its task as Arrow batches."""

import abc
import contextlib
import functools
import itertools
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame, Row, SparkSession
from pyspark.sql.functions import col, unwrap_udt
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType, UserDefinedType

from sparsefs_spark.data.parquet.columns import Columns, attribute_names, find_columns, nominal_columns, vector_size
from sparsefs_spark.data.parquet.reader import parquet_splits
from sparsefs_spark.data.row_checks import RawRows
from sparsefs_spark.data.splits import Reader, Rows
from sparsefs_spark.data.storage.listing import DataFile
from sparsefs_spark.errors import InputError, SparseFSError, quoted
from sparsefs_spark.settings.sections import Reading

ORIGIN = "the DataFrame"
ROWS_A_MESSAGE = 100_000
_VECTOR_PARTS = "size", "indices", "values"


@dataclass(frozen=True)
class Decoding:
    """The columns to read, and how. Spark's batches are joined until they have `fewest_rows`.

    A raw table has no `columns` of features.
    """

    names: list[str]
    decode: Callable[[pa.RecordBatch], RawRows]
    fewest_rows: int = 1
    columns: Columns | None = None

    def rows_of(self, batches: Iterable[pa.RecordBatch]) -> Iterator[RawRows]:
        waiting: list[pa.RecordBatch] = []
        for batch in itertools.chain((own for own in batches if len(own)), [None]):
            waiting += [] if batch is None else [batch.rename_columns(self.names)]
            if waiting and (batch is None or sum(map(len, waiting)) >= self.fewest_rows):
                yield from map(self.decode, pa.Table.from_batches(waiting).combine_chunks().to_batches())
                waiting = []


@dataclass(frozen=True)
class Partition:
    """A split of a DataFrame. Only its task has the `batches`."""

    number: int
    decoding: Decoding
    batches: Iterable[pa.RecordBatch] = ()
    size = cost = 0

    @property
    def origin(self) -> str:
        return f"partition {self.number} of {ORIGIN}"

    @property
    def columns(self) -> Columns | None:
        return self.decoding.columns

    def place(self, line: int) -> str:
        return f"row {line + 1} in {self.origin}"

    def read(self, reading: Reading, tick: Callable[[int], None]) -> Iterator[RawRows]:
        return self.decoding.rows_of(self.batches)


class FrameFeed(abc.ABC):
    """Maps a task's function over a DataFrame's partitions. Only then are the `splits` known."""

    def __init__(self, plain: DataFrame, decoding: Decoding) -> None:
        self.frame, self.decoding = numbered(plain), decoding
        self.splits = [Partition(0, decoding)]

    @abc.abstractmethod
    def __call__(self, task: Callable[[Iterable], Iterable]) -> Any: ...

    def found(self, partitions: int) -> None:
        self.splits[:] = [Partition(number, self.decoding) for number in range(partitions)]

    @abc.abstractmethod
    def pin(self) -> None:
        """Make every later pass find the same rows in the same places, or fail."""

    @abc.abstractmethod
    def release(self) -> None:
        """Let go of what `pin` kept."""


class Frames(Protocol):
    """The ways to get at a DataFrame's rows, in which classic Spark and Spark Connect differ."""

    def feed(self, plain: DataFrame, decoding: Decoding) -> FrameFeed: ...

    def files_of(self, frame: DataFrame) -> Sequence[DataFile]:
        """The Parquet files that tasks can read in place of the frame, or none."""

    def first_rows(self, plain: DataFrame, rows: int) -> Iterable[pa.RecordBatch]:
        """At least so many rows, if there are, as the tasks will get them."""


def frame_rows(frame: DataFrame, frames: Frames, reading: Reading) -> tuple[Rows, Columns, dict[int, str]]:
    """Return the rows, their columns, and the feature names in the vector column's metadata."""
    plain, columns = _describe(frame, reading)
    metadata = frame.schema[columns.features[0]].metadata
    names, columns = attribute_names(metadata), replace(columns, codes=nominal_columns(metadata))
    if files := frames.files_of(frame.select([*map(column_named, columns.names)])):
        with contextlib.suppress(SparseFSError):  # Spark reads the files, or says why it cannot
            stored, own, _ = parquet_splits(files, reading)
            if own == columns:
                return Rows(stored, Reader(reading), files), columns, names
    feed = frames.feed(*_without_structs(plain, columns))
    return Rows(feed.splits, Reader(reading), feed=feed), columns, names


def _without_structs(plain: DataFrame, columns: Columns) -> tuple[DataFrame, Decoding]:
    """Take vectors apart. For each row, Spark would copy the struct twice and measure its Arrow buffers."""
    name = columns.features[0]
    if not isinstance(plain.schema[name].dataType, StructType):
        return plain, Decoding(columns.names, columns.decode, columns=columns)
    others = [own for own in columns.names if own != name]
    flat = plain.select([*map(column_named, others), *(column_named(name)[part] for part in _VECTOR_PARTS)])
    return flat, Decoding([*others, *_VECTOR_PARTS], functools.partial(_with_vectors, columns), columns=columns)


def _with_vectors(columns: Columns, records: pa.RecordBatch) -> RawRows:
    *others, size, indices, values = records.columns
    is_null = pc.and_(size.is_null(), values.is_null()) if values.null_count else None
    vectors = pa.StructArray.from_arrays([size, indices, values], _VECTOR_PARTS, mask=is_null)
    return columns.decode(
        pa.record_batch([*others, vectors], [*records.schema.names[: len(others)], *columns.features])
    )


def with_width(frame: DataFrame, reading: Reading) -> tuple[DataFrame, int]:
    """Return the size of the vectors, and the frame with that in its metadata so that it is looked up only once."""
    name, width = reading.features_column, _describe(frame, reading)[1].width
    if width is None:
        raise InputError(f"the column {quoted(name)} must hold vectors; for ids, use sparsefs_spark.select")
    metadata = frame.schema[name].metadata
    metadata = metadata | {"ml_attr": metadata.get("ml_attr", {}) | {"num_attrs": width}}
    draft = uuid.uuid4().hex  # Connect's `withColumn` drops an alias's metadata, and `withMetadata` trips over a dot
    described = frame.select("*", column_named(name).alias(draft, metadata=metadata))
    return described.drop(name).withColumnRenamed(draft, name), width


def _describe(frame: DataFrame, reading: Reading) -> tuple[DataFrame, Columns]:
    """Return the columns that are read, with vectors as structs, and their description."""
    columns = find_columns(reading, frame.columns, ORIGIN)
    plain = plain_columns(frame, columns.names)
    if not columns.hold_vectors(schema := to_arrow_schema(plain.schema), ORIGIN):
        return plain, replace(columns, bare_ids=columns.hold_id_lists(schema))
    vectors = column_named(columns.features[0])
    width = stated_width(frame, columns.features[0])
    if width is None and (first := plain.select(vectors).where(vectors.isNotNull()).head()):
        width = vector_size(first[0].asDict() if isinstance(first[0], Row) else first[0])
    return plain, replace(columns, width=width or 0)


def plain_columns(frame: DataFrame, names: Sequence[str]) -> DataFrame:
    """Some columns, with vectors as structs."""
    if frame.isStreaming:
        raise InputError("a streaming DataFrame has no end to count to; use foreachBatch")
    is_wrapped = {field.name: isinstance(field.dataType, UserDefinedType) for field in frame.schema}
    return frame.select(
        [unwrap_udt(column_named(name)).alias(name) if is_wrapped[name] else column_named(name) for name in names]
    )


def numbered(frame: DataFrame) -> DataFrame:
    """The same columns with numbers for names, since mapInArrow trips over a dot in one."""
    return frame.toDF(*map(str, range(len(frame.columns))))


def stated_width(frame: DataFrame, name: str) -> int | None:
    """The size of a column's vectors, if its metadata has it."""
    return frame.schema[name].metadata.get("ml_attr", {}).get("num_attrs")


def column_named(name: str) -> Column:
    """The column with exactly this name, dots and all."""
    return col("`" + name.replace("`", "``") + "`")


def task_place() -> int:
    """The place of the running task in its stage."""
    context = TaskContext.get()
    assert context is not None
    return context.partitionId()


def frame_of(spark: SparkSession, table: pa.Table) -> DataFrame:
    """Hand a table to Spark in Arrow's format, whatever the session's Arrow settings are."""
    schema = table.schema
    messages = [(bytearray(batch.serialize()),) for batch in table.combine_chunks().to_batches(ROWS_A_MESSAGE)]

    def decode(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (pa.ipc.read_record_batch(own.as_buffer(), schema) for batch in batches for own in batch.column(0))

    return spark.createDataFrame(messages, "message binary").mapInArrow(decode, from_arrow_schema(schema))
