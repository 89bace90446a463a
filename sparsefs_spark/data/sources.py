"""From what a user passes as input to rows and saved tables."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sparsefs_spark.data.listing import list_inputs
from sparsefs_spark.data.rows import Reader, Rows
from sparsefs_spark.data.storage import Location
from sparsefs_spark.data.text_files import text_splits
from sparsefs_spark.errors import InputError
from sparsefs_spark.settings import Reading


@dataclass(frozen=True)
class Data:
    """A job's input. `width` is the number of columns if the ids are column positions from 0.

    `names` are the feature names that came with the data.
    """

    rows: Rows
    tables: Sequence[Location] = ()
    weighted: bool = False
    width: int | None = None
    names: Mapping[int, str] | None = None

    def side(self, share: float, seed: int, *, held: bool) -> "Data":
        """The rows that are held out, or the rest."""
        return replace(self, rows=self.rows.side(share, seed, held=held))

    def only_rows(self, purpose: str) -> Rows:
        if self.tables:
            raise InputError(f"{self.tables[0]} holds saved counts, but {purpose} needs the rows themselves")
        return self.rows


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def open_data(
    inputs: Sequence[Any],
    locate: Callable[[str], Location],
    reading: Reading,
    *,
    labels: Any = None,
    weights: Any = None,
) -> Data:
    """List the inputs and plan their splits. No row is read."""
    if not inputs:
        raise InputError("no input was given")
    listing = list_inputs(locate(os.fspath(path)) for path in inputs)
    splits = [split for file in listing.files for split in text_splits(file.location, file.size, reading.split_size)]
    return Data(Rows(splits, Reader(reading.only(Reading)), listing.files), listing.tables, reading.weighted)
