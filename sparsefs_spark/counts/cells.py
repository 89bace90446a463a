"""Pieces of the frequency table, and how they merge."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsefs_spark.compiled import borrowing_kernel, step
from sparsefs_spark.data.batch import GOLDEN

BLOCKS = 64
MOST_VALUES = 1024
u64 = np.uint64

# `bits` is the number of low bits that are cleared in all values of the cell's feature.
CELL = np.dtype([("feature", "u8"), ("value", "f8"), ("rows", "i8"), ("label", "u2"), ("bits", "u1")])


def block_of(features: np.ndarray) -> np.ndarray:
    """The block of each feature id: the top six bits of its multiplicative hash."""
    return ((features * GOLDEN) >> np.uint64(58)).astype(np.uint8)


@dataclass(frozen=True)
class Cells:
    """The number of rows with each (feature, label, non-zero value), sorted in that order within a block.

    A cell's label is a position in the sorted `labels`. `weights` goes with `cells`, and is empty if rows have none.
    """

    labels: tuple[str, ...]
    cells: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, index: slice | np.ndarray) -> "Cells":
        if isinstance(index, slice):
            cells = self.cells[index]
        else:
            _take(self.cells, index, cells := np.empty(len(index), CELL))
        return Cells(self.labels, cells, self.weights[index] if len(self.weights) else self.weights)

    @property
    def amounts(self) -> np.ndarray:
        """The weight of each cell, which is its number of rows if rows have no weights."""
        return self.weights if len(self.weights) else self.cells["rows"].astype(float)

    def feature_starts(self) -> np.ndarray:
        """Where each feature's cells start, and then the end."""
        return _boundaries(self.cells["feature"])

    def blocks(self) -> Iterator[tuple[int, "Cells"]]:
        """Divide cells that are in the order of their blocks."""
        numbers = block_of(self.cells["feature"])
        starts = _boundaries(numbers).tolist()
        return ((int(numbers[start]), self[start:end]) for start, end in itertools.pairwise(starts))

    def relabelled(self, labels: tuple[str, ...]) -> "Cells":
        """The same cells under `labels`, which hold all of ours."""
        if labels == self.labels:
            return self
        places, cells = {name: place for place, name in enumerate(labels)}, self.cells.copy()
        cells["label"] = np.array([places[name] for name in self.labels], np.uint16)[cells["label"]]
        return Cells(labels, cells, self.weights)


def _boundaries(keys: np.ndarray) -> np.ndarray:
    changes = np.flatnonzero(keys[1:] != keys[:-1]) + 1
    return np.concatenate([[0], changes, [len(keys)]]) if len(keys) else np.zeros(1, np.int64)


def joined(pieces: list[Cells], labels: tuple[str, ...]) -> Cells:
    """Lay pieces with different features end to end."""
    pieces = [piece.relabelled(labels) for piece in pieces]
    as_bytes = [piece.cells.view(np.uint8) for piece in pieces]  # NumPy would copy records field by field
    return Cells(labels, np.concatenate(as_bytes).view(CELL), np.concatenate([piece.weights for piece in pieces]))


def ordered(piece: Cells) -> Cells:
    """Sort distinct cells of one block, and coarsen the features that have too many values."""
    order = np.argsort(np.ascontiguousarray(piece.cells["value"]))
    # NumPy's fast sorts are not stable, so the keys carry each cell's place in the order of values.
    ranks = np.unique(piece.cells["feature"], return_inverse=True)[1]
    keys = ((ranks << 15 | piece.cells["label"]) << 24)[order] | np.arange(len(piece))
    return _settled(piece[order[np.sort(keys) & 0xFFFFFF]])


def merged(first: Cells, second: Cells) -> Cells:
    """Add up two pieces of one block."""
    labels = first.labels if first.labels == second.labels else tuple(sorted({*first.labels, *second.labels}))
    first, second = first.relabelled(labels), second.relabelled(labels)
    out = Cells(labels, np.empty(len(first) + len(second), CELL), np.empty(len(first.weights) + len(second.weights)))
    _interleave(first.cells, first.weights, second.cells, second.weights, out.cells, out.weights)
    return _settled(out)


Pile = tuple[Cells, ...]
"""Pieces of one block that are yet to be added up, each less than half the size of the one before."""


def piled(first: Pile, second: Pile) -> Pile:
    """Join two piles. Only pieces of like size merge, so many tasks with different ids cost n log n, not n²."""
    pile = list(first)
    for piece in second:
        while pile and 2 * len(piece) >= len(pile[-1]):
            piece = merged(pile.pop(), piece)
        pile.append(piece)
    return tuple(pile)


def flattened(pile: Pile) -> Cells:
    total = pile[-1]
    for piece in reversed(pile[:-1]):
        total = merged(piece, total)
    return total


def _settled(piece: Cells) -> Cells:
    size = _settle(piece.cells, piece.weights, np.empty(4 * MOST_VALUES, np.int64))
    if size == len(piece):
        return piece
    return Cells(piece.labels, piece.cells[:size].view(np.uint8).copy().view(CELL), piece.weights[:size].copy())


@step
def _comes_first(a: np.record, b: np.record) -> bool:
    within_feature = (a.label < b.label) | ((a.label == b.label) & (a.value <= b.value))
    return (a.feature < b.feature) | ((a.feature == b.feature) & within_feature)


@borrowing_kernel
def _interleave(
    a: np.ndarray, a_weights: np.ndarray, b: np.ndarray, b_weights: np.ndarray, out: np.ndarray, weights: np.ndarray
) -> None:
    i = j = u64(0)
    for place in range(len(out)):
        if j == u64(len(b)) or (i < u64(len(a)) and _comes_first(a[i], b[j])):
            out[place] = a[i]
            if len(weights):
                weights[place] = a_weights[i]
            i += u64(1)
        else:
            out[place] = b[j]
            if len(weights):
                weights[place] = b_weights[j]
            j += u64(1)


@borrowing_kernel
def _take(cells: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for place in range(len(places)):
        out[place] = cells[u64(places[place])]


@step
def _cleared(value: float, bits: Any) -> np.int64:
    return np.float64(value).view(np.int64) >> bits << bits


@step
def _has_too_many_values(cells: np.ndarray, bits: int, seen: np.ndarray) -> bool:
    count = 0
    for place in range(len(seen)):
        seen[place] = 0
    for cell in cells:
        key = _cleared(cell.value, bits)
        slot = (u64(key >> bits) * GOLDEN) >> u64(52)
        while (seen[slot] != 0) & (seen[slot] != key):
            slot = (slot + u64(1)) & u64(len(seen) - 1)
        if key << 1 != 0:
            count += seen[slot] == 0
            seen[slot] = key
        if count > MOST_VALUES:
            return True
    return False


@step
def _fewest_bits(cells: np.ndarray, least: Any, seen: np.ndarray) -> Any:
    """The fewest low bits, from `least` on, whose clearing leaves a feature with at most MOST_VALUES values."""
    if not _has_too_many_values(cells, least, seen):
        return least
    too_few, enough = least, 63
    while enough - too_few > 1:
        middle = too_few + 1 if least and too_few < least + 2 else (too_few + enough) // 2  # a merge adds few bits
        too_few, enough = (middle, enough) if _has_too_many_values(cells, middle, seen) else (too_few, middle)
    return enough


@borrowing_kernel
def _settle(cells: np.ndarray, weights: np.ndarray, seen: np.ndarray) -> int:
    """Coarsen sorted cells and add up the equal ones, in place. Return how many are left."""
    size = start = u64(0)
    while start < u64(len(cells)):
        feature, end, bits = cells[start].feature, start, np.int64(0)
        while end < u64(len(cells)) and cells[end].feature == feature:
            bits, end = max(bits, np.int64(cells[end].bits)), end + u64(1)
        if end - start > u64(MOST_VALUES):
            bits = _fewest_bits(cells[start:end], bits, seen)
        last_value, last_label, rows, weight = np.nan, 0, 0, 0.0
        for place in range(start, end):  # each cell is written whole, since a branch on equality would be a coin toss
            value, label = np.int64(_cleared(cells[place].value, bits)).view(np.float64) + 0.0, cells[place].label
            is_repeat = (value == last_value) & (label == last_label)
            last_value, last_label, rows = value, label, rows * is_repeat + cells[place].rows
            size += u64(not is_repeat)
            out = cells[size - u64(1)]
            out.feature, out.value, out.rows, out.label, out.bits = feature, value, rows, label, bits
            if len(weights):
                weight = weights[size - u64(1)] = weight * is_repeat + weights[place]
        start = end
    return np.int64(size)  # type: ignore[return-value]
