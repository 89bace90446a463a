"""Equal rows, which are merged, and equal columns, of which a search is offered one."""

from collections.abc import Sequence

import numpy as np

from sparsefs_spark.data.batch import GOLDEN
from sparsefs_spark.models.sampling import Drawn
from sparsefs_spark.runtime.compiled import kernel, step
from sparsefs_spark.subsets.options import Price, Subset
from sparsefs_spark.subsets.patterns import Patterns


def distinct_columns(patterns: Patterns, kept: Subset, columns: list[int], prices: Sequence[Price] = ()) -> list[int]:
    """The columns that equal neither a kept column nor an earlier one that the same price pays for."""
    matrix, order = patterns.by_column, np.array([*kept, *columns], np.int64)
    mixed = (matrix.indices.astype(np.uint64) + np.uint64(1)) * GOLDEN ^ matrix.data.view(np.uint64)
    for _ in range(3):
        mixed ^= mixed >> np.uint64(32)
        mixed *= GOLDEN
    fingerprints = np.diff(np.append(np.uint64(0), np.cumsum(mixed))[matrix.indptr])  # 64 bits, so none collide
    for number, price in enumerate(prices, 1):
        fingerprints[list(price.columns)] += np.uint64(number)
    _, firsts = np.unique(fingerprints[order], return_index=True)
    return order[np.sort(firsts[firsts >= len(kept)])].tolist()


def patterns_of(drawn: Drawn, balanced: bool, *, merged: bool = True) -> Patterns:
    """The distinct rows of a sample or, for a method that divides them into folds, all.

    Where classes weigh equally their sizes only say how sure a count is, and a sample is as sure as its own rows.
    """
    sample = drawn.sample
    weights = sample.weights
    if balanced and drawn.sampled:
        weights = weights * (drawn.taken / np.maximum(drawn.rows, 1))[sample.classes]
    rows = Patterns(
        sample.matrix, sample.classes, weights, sample.class_count, sample.memory, sample.offsets, sample.are_codes
    )
    rows.matrix.sort_indices()
    return distinct_rows(rows) if merged else rows


def distinct_rows(rows: Patterns) -> Patterns:
    """Merge the rows that have the same class and entries. Their matrix is sorted and rid of zeros in place."""
    matrix = rows.matrix
    matrix.eliminate_zeros()
    matrix.sort_indices()
    firsts = _first_equals(matrix.indptr, matrix.indices, matrix.data.view(np.uint64), rows.classes)
    distinct = np.flatnonzero(firsts == np.arange(len(firsts)))
    return rows.take(distinct, np.bincount(firsts, rows.weights)[distinct])


@step
def _are_equal(indptr: np.ndarray, columns: np.ndarray, bits: np.ndarray, row: int, other: int) -> bool:
    if indptr[row + 1] - indptr[row] != indptr[other + 1] - indptr[other]:
        return False
    for entry in range(indptr[row], indptr[row + 1]):
        twin = entry - indptr[row] + indptr[other]
        if columns[entry] != columns[twin] or bits[entry] != bits[twin]:
            return False
    return True


@kernel
def _first_equals(indptr: np.ndarray, columns: np.ndarray, bits: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each row, the first row with the same class and entries."""
    firsts, slots = np.arange(len(classes)), np.full(2 * len(classes) + 1, -1, np.int64)
    for row in range(len(classes)):
        hashed = np.uint64(classes[row])
        for entry in range(indptr[row], indptr[row + 1]):
            hashed = (hashed ^ (hashed >> np.uint64(32)) ^ bits[entry]) * GOLDEN + np.uint64(columns[entry])
        slot = np.int64(hashed * GOLDEN % np.uint64(len(slots)))
        while slots[slot] >= 0:
            other = slots[slot]
            if classes[other] == classes[row] and _are_equal(indptr, columns, bits, row, other):
                firsts[row] = other
                break
            slot = (slot + 1) % len(slots)
        slots[slot] = firsts[row]
    return firsts
