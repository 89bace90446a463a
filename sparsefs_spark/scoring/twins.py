"""Finding the features that have the same cells, and so the same scores."""

import numpy as np

from sparsefs_spark.compiled import kernel, step
from sparsefs_spark.data.batch import GOLDEN


@kernel
def group_twins(
    cells: np.ndarray, weights: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the ids with twins side by side, the size of each group, and the places of its first feature's cells."""
    twins, times = _first_twins(cells, weights, starts), np.zeros(len(starts) - 1, np.int64)
    for twin in twins:
        times[twin] += 1
    ids, sizes, places = np.empty(len(twins), np.uint64), np.empty_like(times), np.empty(len(cells), np.int64)
    groups = taken = kept = 0
    for feature, twin in enumerate(twins):
        if twin == feature:  # from here on, `times` holds the group's next place in `ids`
            sizes[groups], times[twin], taken, groups = times[twin], taken, taken + times[twin], groups + 1
            for place in range(starts[feature], starts[feature + 1]):
                places[kept], kept = place, kept + 1
        ids[times[twin]] = cells[starts[feature]].feature
        times[twin] += 1
    return ids, sizes[:groups], places[:kept]


@step
def _are_twins(cells: np.ndarray, weights: np.ndarray, first: int, second: int, size: int) -> bool:
    for offset in range(size):
        a, b = cells[first + offset], cells[second + offset]
        if a.value != b.value or a.rows != b.rows or a.label != b.label:
            return False
        if len(weights) and weights[first + offset] != weights[second + offset]:
            return False
    return True


@step
def _first_twins(cells: np.ndarray, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each feature, an earlier one with the same cells, or itself. A twin that is missed is merely scored again."""
    twins, recent = np.arange(len(starts) - 1), np.zeros(1 << 16, np.int64)
    for feature in range(len(twins)):
        start, size, hashed = starts[feature], starts[feature + 1] - starts[feature], np.uint64(0)
        for cell in cells[start : start + size]:
            content = np.float64(cell.value).view(np.uint64) + np.uint64(cell.rows << 14) + np.uint64(cell.label)
            hashed = (hashed ^ (hashed >> np.uint64(32)) ^ content) * GOLDEN
        other = recent[hashed >> np.uint64(48)]
        if starts[other + 1] - starts[other] == size and _are_twins(cells, weights, starts[other], start, size):
            twins[feature] = other
        else:
            recent[hashed >> np.uint64(48)] = feature
    return twins
