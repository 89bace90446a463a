"""Pieces of the frequency table."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparsefs_spark.counts.names import Names
from sparsefs_spark.data.batch import GOLDEN
from sparsefs_spark.data.feature_space import in_ranges
from sparsefs_spark.errors import InputError
from sparsefs_spark.runtime.compiled import borrowing_kernel, step

BLOCKS = 64
MOST_LABELS = 1 << 16
u64 = np.uint64

# `bits` is the number of low bits that are cleared in all values of the cell's feature. It is CODES if those are
# category codes, which are never rounded.
CODES = 64
CELL = np.dtype([("feature", "u8"), ("value", "f8"), ("rows", "i8"), ("label", "u2"), ("bits", "u1")])


@step
def block_of(features: Any) -> Any:
    """The block of a feature id, or of each in an array: the top six bits of its multiplicative hash."""
    return (features * GOLDEN) >> u64(58)


@dataclass(frozen=True)
class Cells:
    """The number of rows with each (feature, label, non-zero value).

    In a table, each block's cells are distinct and sorted in that order. A cell's label is a position in the sorted
    `labels`. `weights` goes with `cells`, and is empty if rows have none. The features of a raw table have
    `names`, in any order, and among them may be those of other features. If the rows are divided into targets, each
    label is a (target, label) pair.
    """

    labels: tuple[Any, ...]
    cells: np.ndarray
    weights: np.ndarray
    names: Names | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, index: slice | np.ndarray) -> "Cells":
        if isinstance(index, slice):
            cells = self.cells[index]
        else:
            _take(self.cells, index, cells := np.empty(len(index), CELL))
        return Cells(self.labels, cells, self.weights[index] if len(self.weights) else self.weights, self.names)

    @property
    def amounts(self) -> np.ndarray:
        """The weight of each cell, which is its number of rows if rows have no weights."""
        return self.weights if len(self.weights) else self.cells["rows"].astype(float)

    @property
    def is_divided(self) -> bool:
        return bool(self.labels) and isinstance(self.labels[0], tuple)

    def marking(self, codes: Sequence[tuple[int, int]]) -> "Cells":
        """Mark the cells of the features in some ranges, which ascend, as category codes. They change in place."""
        if codes:
            self.cells["bits"][in_ranges(self.cells["feature"], codes)] = CODES
        return self

    def copy(self) -> "Cells":
        return joined([self], self.labels)

    def feature_starts(self) -> np.ndarray:
        """Where each feature's cells start, and then the end."""
        return run_bounds(self.cells["feature"])

    def blocks(self) -> Iterator[tuple[int, "Cells"]]:
        """Divide cells that are in the order of their blocks."""
        numbers = block_of(self.cells["feature"])
        starts = run_bounds(numbers).tolist()
        names = None if self.names is None else names_by_block(self.names)
        for start, end in itertools.pairwise(starts):
            block = int(numbers[start])
            yield block, replace(self[start:end], names=names[block] if names else None)

    def named(self, columns: Sequence[str]) -> "Cells":
        """The same added-up cells with just their features' names, in order. Two names with one id are refused."""
        if self.names is None:
            return self
        self.names.require_own_ids(columns)
        return replace(self, names=self.names.of_features(self.cells["feature"][self.feature_starts()[:-1]]))

    def relabelled(self, labels: tuple[Any, ...]) -> "Cells":
        """The same cells under `labels`, which hold all of ours."""
        if labels == self.labels:
            return self
        require_room(len(labels))
        places, cells = {name: place for place, name in enumerate(labels)}, self.cells.copy()
        cells["label"] = np.array([places[name] for name in self.labels], np.uint16)[cells["label"]]
        return Cells(labels, cells, self.weights, self.names)


def require_room(labels: int) -> None:
    if labels > MOST_LABELS:
        raise InputError(f"the targets times the classes are more than {MOST_LABELS:,}; are the labels two classes?")


def run_bounds(keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys starts, and where the last ends."""
    changes = np.flatnonzero(keys[1:] != keys[:-1]) + 1
    return np.concatenate([[0], changes, [len(keys)]]) if len(keys) else np.zeros(1, np.int64)


def joined(pieces: Iterable[Cells], labels: tuple[Any, ...]) -> Cells:
    """Lay pieces end to end, in new memory."""
    pieces = [piece.relabelled(labels) for piece in pieces]
    as_bytes = [piece.cells.view(np.uint8) for piece in pieces]  # NumPy would copy records field by field
    cells, weights = np.concatenate(as_bytes).view(CELL), np.concatenate([piece.weights for piece in pieces])
    names = [piece.names for piece in pieces if piece.names is not None]
    return Cells(labels, cells, weights, Names.joined(names) if names else None)


def names_by_block(names: Names) -> list[Names]:
    numbers = block_of(names.ids).astype(np.uint8)
    places = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers, minlength=BLOCKS))[:-1])
    return [names.take(own) for own in places]


@borrowing_kernel
def _take(cells: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for place in range(len(places)):
        out[place] = cells[u64(places[place])]
