"""CSV files for people and spreadsheets."""

import functools
import itertools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from sparsefs_spark.data.arrow import reader_of, to_arrow, to_strings
from sparsefs_spark.data.storage.location import Location
from sparsefs_spark.runtime.threads import map_ahead
from sparsefs_spark.settings.labels import is_numeric

LINES_AT_ONCE = 10_000
_FORMULA = r"\s*[=+\-@＝＋－＠]|[\t\r']"


def as_cell(text: str) -> str:
    """Keep a spreadsheet from taking users' text for a formula."""
    return f"'{text}" if re.match(_FORMULA, text) and not is_numeric(text) else text


def from_cell(cell: str) -> str:
    return cell.removeprefix("'")


def first_lines(columns: Mapping[str, np.ndarray | list[str]], count: int | None) -> list[dict[str, Any]]:
    heads = (own[:count] if isinstance(own, list) else own[:count].tolist() for own in columns.values())
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*heads, strict=True)]


def write_csv(file: Location, columns: Mapping[str, np.ndarray | list[str]]) -> None:
    """Write numbers and text for people and spreadsheets."""
    arrays = [
        to_strings([*map(functools.cache(as_cell), values)])
        if isinstance(values, list)
        else to_arrow(values).view(pa.from_numpy_dtype(values.dtype))
        for values in columns.values()
    ]
    batches = pa.Table.from_arrays(arrays, names=list(columns)).to_batches(LINES_AT_ONCE)
    file.write(b"".join([(",".join(columns) + "\n").encode(), *map_ahead(_lines, batches)]))


def _lines(batch: pa.RecordBatch) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(batch, sink, pyarrow.csv.WriteOptions(include_header=False))
    return sink.getvalue()


def read_csv(
    file: Location, text_columns: tuple[str, ...], id_columns: tuple[str, ...] = (), most: int | None = None
) -> pa.Table:
    """Read what `write_csv` wrote, or the first `most` lines. Text cells still need `from_cell`."""
    types = dict.fromkeys(text_columns, pa.string()) | dict.fromkeys(id_columns, pa.uint64())
    content = file.read()
    options = {
        "parse_options": pyarrow.csv.ParseOptions(newlines_in_values=True),
        "convert_options": pyarrow.csv.ConvertOptions(column_types=types),
    }
    if most is None:
        return pyarrow.csv.read_csv(reader_of(content), **options)
    with pyarrow.csv.open_csv(reader_of(content), **options) as blocks:
        first_block = pa.Table.from_batches(itertools.islice(blocks, 1), blocks.schema)
    # Later blocks are not streamed, as they would have to fit the types that Arrow saw in the first.
    table = first_block if most <= len(first_block) else pyarrow.csv.read_csv(reader_of(content), **options)
    return table.slice(0, max(0, most))
