"""Adding up pieces of one block, and coarsening the features that have too many values."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from sparsefs_spark.counts.cell_order import ordered
from sparsefs_spark.counts.cells import CODES, Cells, joined
from sparsefs_spark.data.batch import GOLDEN
from sparsefs_spark.data.target import NO_TARGET
from sparsefs_spark.runtime.compiled import borrowing_kernel, step
from sparsefs_spark.runtime.intrinsics import bit_length

MOST_VALUES = 1024
MANY_CELLS = 1 << 17  # so many waiting in every block take 230 MB
FEW_PIECES, MOST_PIECES = 8, 256
u64 = np.uint64

Pile = tuple[Cells, ...]
"""Pieces of one block that are yet to be added up. Their cells may be in any order."""


def piled(first: Pile, second: Pile) -> Pile:
    """Join two piles. Pieces wait until they outnumber the first in cells, so all the sorting takes n log n, not n²."""
    pile = first + second
    waiting = sum(len(piece) for piece in pile[1:])
    is_due = waiting >= len(pile[0]) and (waiting >= MANY_CELLS or len(pile) > FEW_PIECES)
    return (added_up(pile).copy(),) if is_due or len(pile) > MOST_PIECES else pile


def added_up(pile: Pile) -> Cells:
    """The distinct cells of a pile, sorted. They are a view of memory for the whole pile."""
    total = ordered(joined(pile, tuple(sorted({label for piece in pile for label in piece.labels}))))
    _coarsen(total.cells, _owners(total), np.empty(4 * MOST_VALUES, np.int64))
    total = total[: _add_equals(total.cells, total.weights)]
    return total if total.names is None else replace(total, names=total.names.distinct())


def _owners(piece: Cells) -> np.ndarray:
    """Which labels are coarsened together. Each campaign is apart, as in a run of its own."""
    if not piece.is_divided or piece.labels[0][0] == NO_TARGET:
        return np.zeros(len(piece.labels), np.int64)
    return np.cumsum([0, *(first[0] != second[0] for first, second in itertools.pairwise(piece.labels))])


@step
def _is_with(cell: np.record, feature: np.uint64, owner: int, owners: np.ndarray) -> bool:
    return cell.feature == feature and owners[cell.label] == owner


@step
def _cleared(value: float, bits: Any) -> np.int64:
    return np.float64(value).view(np.int64) >> bits << bits


@step
def _has_too_many_values(cells: np.ndarray, bits: int, seen: np.ndarray) -> bool:
    count, key = 0, np.int64(0)
    for place in range(len(seen)):
        seen[place] = 0
    for cell in cells:
        key, last = _cleared(cell.value, bits), key
        if key == last:
            continue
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
def _bits_for_one_label(cells: np.ndarray, gaps: np.ndarray) -> int:
    """The bits that the first label needs by itself. Its values ascend, so two differ only if their neighbours do."""
    for length in range(65):
        gaps[length] = 0
    for place in range(1, len(cells)):
        if cells[place].label != cells[0].label:
            break
        gaps[bit_length(u64(_cleared(cells[place].value, 0) ^ _cleared(cells[place - 1].value, 0)))] += 1
    bits, changes = 64, 0
    while bits and changes + gaps[bits] <= MOST_VALUES + 1:  # both signs of zero may be among the values
        bits, changes = bits - 1, changes + gaps[bits]
    return bits


@step
def _fewest_bits(cells: np.ndarray, least: Any, seen: np.ndarray) -> Any:
    """The fewest low bits, from `least` on, whose clearing leaves a feature with at most MOST_VALUES values."""
    bits = max(least, _bits_for_one_label(cells, seen))
    while _has_too_many_values(cells, bits, seen):
        bits += 1
    return bits


@borrowing_kernel
def _coarsen(cells: np.ndarray, owners: np.ndarray, seen: np.ndarray) -> None:
    """Clear as many bits in each feature of sorted cells as any piece did, and more if it has too many values."""
    place = 0
    while place < len(cells):
        feature, far = cells[u64(place)].feature, place + MOST_VALUES
        if cells[u64(place)].bits or (far < len(cells) and cells[u64(far)].feature == feature):
            start, end, bits, owner = place, place, np.int64(0), owners[cells[u64(place)].label]
            while start and _is_with(cells[u64(start - 1)], feature, owner, owners):
                start -= 1
            while end < len(cells) and _is_with(cells[u64(end)], feature, owner, owners):
                bits, end = max(bits, np.int64(cells[u64(end)].bits)), end + 1
            bits = _fewest_bits(cells[start:end], bits, seen) if end - start > MOST_VALUES and bits < CODES else bits
            for cell in cells[start:end]:
                cell.value, cell.bits = np.int64(_cleared(cell.value, bits % CODES)).view(np.float64) + 0.0, bits
            place = end - 1
        place += 1


@borrowing_kernel
def _add_equals(cells: np.ndarray, weights: np.ndarray) -> int:
    """Add up the equal ones of sorted cells, in place. Return how many are left."""
    size, last_feature, last_value, last_label, rows, weight = 0, u64(0), np.nan, 0, 0, 0.0
    for place, cell in enumerate(cells):  # each is written whole, since a branch on equality would be a coin toss
        is_repeat = (cell.feature == last_feature) & (cell.value == last_value) & (cell.label == last_label)
        last_feature, last_value, last_label, rows = cell.feature, cell.value, cell.label, rows * is_repeat + cell.rows
        size += not is_repeat
        out = cells[u64(size - 1)]
        out.feature, out.value, out.rows, out.label, out.bits = last_feature, last_value, rows, last_label, cell.bits
        if len(weights):
            weight = weights[u64(size - 1)] = weight * is_repeat + weights[place]
    return size
