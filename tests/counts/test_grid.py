"""Entries that are counted in the grid, beside those that are hashed, give the counts of a plain dictionary."""

from collections import Counter

import numpy as np
import pytest

from sparsefs_spark.counts import counter
from sparsefs_spark.counts.grid import Entries, Grid
from sparsefs_spark.data.batch import Batch

ODD_VALUES = [0.0, -0.0, -1.0, 0.5, 1.5, 8.0, 9.0, 2.0**32 + 1, 1e300, np.nextafter(1, 2)]


def random_batch(random, width, names, has_hold_out):
    lengths = random.choice([0, 1, 3, 16, 17, 40], 60)
    ids = np.concatenate([random.choice(width, length, replace=False) for length in lengths]).astype(np.uint64)
    values = np.where(
        random.random(len(ids)) < 0.8, random.integers(1, 4, len(ids)), random.choice(ODD_VALUES, len(ids))
    )
    labels, held = random.integers(len(names), size=60, dtype=np.int32), random.random(60) < 0.3
    return Batch(np.append(0, lengths.cumsum()), ids, values, labels, names, held=held if has_hold_out else None)


@pytest.mark.parametrize("seed", range(12))
def test_later_batches_may_bring_new_labels_and_larger_ids(seed):
    random = np.random.default_rng(seed)
    shapes = [(int(random.choice([50, 20_000])), ("b", "a")), (50, ("a", "c", "b")), (70, ("b",)), (2**40, ("a",))]
    batches = [random_batch(random, *shape, seed % 2) for shape in [*shapes, shapes[0]]]
    batches[1].ids[:3] += np.uint64(2**32)
    expected, found = Counter(), Counter()
    for batch in batches:
        for row, label in enumerate(batch.labels):
            for entry in range(*batch.indptr[row : row + 2]):
                side = batch.held is not None and bool(batch.held[row])
                expected[side, batch.label_names[label], batch.ids[entry], batch.values[entry]] += (
                    batch.values[entry] != 0
                )
    for _, side, piece in counter.count_by_side(batches, ()):
        for feature, value, rows, label, _ in piece.cells.tolist():
            found[side, piece.labels[label], feature, value] += rows
    assert found == +expected


def test_only_small_whole_values_are_taken():
    values = np.array([1.0, 8.0, 8.0, *ODD_VALUES[:5], 9.0])
    grid, count = Grid(), len(values)
    rest = grid.take(Entries(np.full(count, 5, "u8"), values.view("u8"), np.full(count, 3, "u4"), np.empty(0)), 2)
    assert rest.values.view(float).tolist() == values[3:].tolist()
    (ids, taken, labels, _), rows = grid.counted()
    assert [*zip(ids, taken.view(float), labels, rows, strict=True)] == [(5, 1.0, 3, 1), (5, 8.0, 3, 2)]
