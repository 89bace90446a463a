"""Tables in memory: those of pandas, Polars and Arrow, and any other that offers Arrow's stream interface."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from sparsefs_spark.data.arrow import reader_of
from sparsefs_spark.data.parquet.columns import Columns, find_columns, holds_features, vector_size
from sparsefs_spark.data.row_checks import RawRows
from sparsefs_spark.data.splits import Reader, Rows
from sparsefs_spark.data.tables.decoder import Decoder
from sparsefs_spark.data.tables.encoder import is_number
from sparsefs_spark.data.tables.ids import column_key
from sparsefs_spark.data.tables.raw_table import LABELS, RawTable, open_raw_table, samples_of
from sparsefs_spark.data.tables.values.guess import Sample
from sparsefs_spark.errors import InputError, quoted
from sparsefs_spark.settings.sections import Reading

ORIGIN = "the table"
CELL_COST = 8  # roughly, the bytes of a cell in CSV
WEIGHTS = "(weights)"


def _is_pandas(source: Any) -> bool:
    return hasattr(type(source), "iloc")


def holds_only_numbers(source: Any) -> bool:
    if _is_pandas(source):
        import pandas as pd

        return all(map(pd.api.types.is_numeric_dtype, source.dtypes))
    return all(is_number(kind) or pa.types.is_boolean(kind) for kind in as_arrow(source[:0]).schema.types)


def as_arrow(source: Any) -> pa.Table:
    """The index of a pandas frame is left behind."""
    if _is_pandas(source):
        columns = [_from_pandas(source.iloc[:, place], str(name)) for place, name in enumerate(source.columns)]
        return pa.Table.from_arrays(columns, list(map(str, source.columns)))
    table = pa.table(source)
    return table.cast(pa.schema([field.with_type(_without_views(field.type)) for field in table.schema]))


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Polars hands over string views, which few of Arrow's functions take."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _without_views(kind.value_type))
    if pa.types.is_large_list(kind) or pa.types.is_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(kind, kind)


def _from_pandas(column: Any, name: str) -> pa.Array:
    """Mixed objects, very long numbers, periods and the intervals of `pandas.cut` stand for their text."""
    column = column.sparse.to_dense() if hasattr(column, "sparse") else column
    if getattr(column.dtype, "categories", column).dtype.name.startswith(("interval", "period")):
        column = column.map(str, na_action="ignore")
    try:
        if column.dtype == object and _is_map(next((cell for cell in column.dropna() if not _is_empty(cell)), None)):
            return _from_maps(column)
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        if any(isinstance(cell, list | tuple | set | dict | np.ndarray) for cell in column):
            raise InputError(f"the column {quoted(name)} mixes cells of different forms: {error}") from None
        return pa.array(column.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)


def _is_empty(cell: Any) -> bool:
    return isinstance(cell, list) and not cell


def _is_map(cell: Any) -> bool:
    """A dict, or a list of pairs, which is how pandas reads a map from Parquet."""
    return isinstance(cell, dict) or (isinstance(cell, list) and isinstance(cell[0], tuple) and len(cell[0]) == 2)


def _from_maps(column: Any) -> pa.Array:
    items = (cell.items() if isinstance(cell, dict) else cell if isinstance(cell, list) else None for cell in column)
    pairs = [None if own is None else [(str(key), value) for key, value in own] for own in items]
    values = pa.array([value for own in pairs for _, value in own or ()], from_pandas=True)
    return pa.array(pairs, pa.map_(pa.string(), values.type), from_pandas=True)


@dataclass(frozen=True)
class Frame:
    table: pa.Table
    origin = ORIGIN

    @property
    def columns(self) -> list[str]:
        return self.table.schema.names

    @property
    def constants(self) -> dict[str, str]:
        return {}

    def head(self, columns: Sequence[str], rows: int) -> Iterator[tuple[str, Sample]]:
        return samples_of(self.table.select(columns)[:rows])


@dataclass(frozen=True)
class FrameSplit:
    """A run of rows, which `decode` turns into the library's."""

    table: pa.Table
    decode: Callable[[pa.RecordBatch], RawRows]
    origin = ORIGIN

    @property
    def size(self) -> int:
        return CELL_COST * self.table.num_rows * self.table.num_columns

    @property
    def cost(self) -> int:
        return self.size

    def place(self, line: int) -> str:
        return f"row {line} of {ORIGIN}"

    def read(self, reading: Reading, tick: Callable[[int], None]) -> Iterator[RawRows]:
        yield from map(self.decode, self.table.combine_chunks().to_batches())
        tick(self.size)

    def __reduce__(self) -> tuple:
        """Pickling a slice would take all of the table along."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.table.schema) as writer:
            writer.write_table(self.table)
        return _unpickled, (sink.getvalue().to_pybytes(), self.decode)


def _unpickled(content: bytes, decode: Callable[[pa.RecordBatch], RawRows]) -> FrameSplit:
    return FrameSplit(pa.ipc.open_stream(reader_of(content)).read_all(), decode)


def frame_rows(
    table: pa.Table, columns: Sequence[str], decode: Callable[[pa.RecordBatch], RawRows], reading: Reading
) -> Rows:
    rows = max(1, reading.split_size // (CELL_COST * table.num_columns))
    table = table.select(columns)
    return Rows(
        [FrameSplit(table[first : first + rows], decode) for first in range(0, len(table), rows)], Reader(reading)
    )


def open_frame(
    source: Any, labels: Any, weights: Any, reading: Reading, needs_label: bool
) -> RawTable | tuple[Rows, Columns, dict[int, str]]:
    """Open a raw table, or rows with a column of features. `labels` and `weights` stand in for those columns."""
    table = as_arrow(source)
    if labels is not None:
        table, reading = _beside(table, LABELS, labels), replace(reading, label_column=LABELS)
    if weights is not None:
        table, reading = _beside(table, WEIGHTS, weights), replace(reading, weight_column=WEIGHTS)
    if holds_features(table.schema.names, reading):
        return _encoded(table, reading)

    def rows(decoder: Decoder) -> Rows:
        columns = [name for name in table.schema.names if column_key(name) in decoder.keys]
        return frame_rows(table, columns, functools.partial(decoder.decode, origin=ORIGIN), reading)

    return open_raw_table([Frame(table)], rows, reading, needs_label)


def _encoded(table: pa.Table, reading: Reading) -> tuple[Rows, Columns, dict[int, str]]:
    columns = find_columns(reading, table.schema.names, ORIGIN)
    if columns.hold_vectors(table.schema, ORIGIN):
        first = next((own.as_py() for own in table[columns.features[0]] if own.is_valid), ())
        columns = replace(columns, width=vector_size(first))
    return frame_rows(table, columns.names, columns.decode, reading), columns, {}


def _beside(table: pa.Table, name: str, values: Any) -> pa.Table:
    import pandas as pd

    if (array := np.asarray(values)).shape != (len(table),):
        raise InputError(f"{ORIGIN} has {len(table):,} rows, and its {name[1:-1]} have the shape {array.shape}")
    return table.append_column(name, _from_pandas(pd.Series(array), name))
