"""Counting the commonest entries, small whole values of small ids, in a plain array that needs no hashing."""

from typing import NamedTuple

import numpy as np

from sparsefs_spark.runtime.compiled import borrowing_kernel

MOST_COUNTERS = 1 << 24  # 64 MiB for each side of a hold-out
COUNTERS_AN_ENTRY = 256  # of the first batch, so that a small job gets a small grid
HIGHEST_VALUE = 8
ELSEWHERE = np.uint32(0)  # the counter of the entries that have none of their own
u32, u64 = np.uint32, np.uint64


class Entries(NamedTuple):
    """A batch as the kernels take it. `values` are the bits of floats, and `weights` is empty if rows have none.

    Each entry has its row's weight and label code, whose lowest bit marks a held-out row.
    """

    ids: np.ndarray
    values: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


class Grid:
    """A counter for each (side, label, value, id). The first batch sets the shape, and one that hardly fits ends it."""

    def __init__(self) -> None:
        self._shape: tuple[int, int, int] | None = None
        self._rows = np.empty(0, u32)
        self._room = (1 << 32) - 1  # entries, before a counter might overflow

    def take(self, entries: Entries, labels: int) -> Entries:
        """Count the entries that fit, and return the others. There are so many `labels` by now."""
        count = len(entries.ids)
        if not 0 < count <= self._room or len(entries.weights):
            return entries
        if self._shape is None:
            width = int(entries.ids.max()) * 9 // 8 + 1
            values = min(HIGHEST_VALUE, min(MOST_COUNTERS, COUNTERS_AN_ENTRY * count) // (labels * width))
            if not values:
                self._room = 0
                return entries
            self._shape, self._rows = (labels, values, width), np.zeros(1 + 2 * labels * values * width, u32)
        rest = Entries(np.empty(count, u64), np.empty(count, u64), np.empty(count, u32), entries.weights)
        left = _add(entries, self._shape, self._rows, rest)
        self._room = self._room - count if 4 * left < 3 * count else 0
        return Entries(rest.ids[:left], rest.values[:left], rest.labels[:left], rest.weights)

    def counted(self) -> tuple[Entries, np.ndarray]:
        """The distinct entries that were taken, and the rows with each."""
        used = np.flatnonzero(self._rows[1:] > 0)
        held, labels, values, ids = np.unravel_index(used, (2, *(self._shape or (1, 1, 1))))
        return Entries(ids, (values + 1.0).view(u64), 2 * labels + held, np.empty(0)), self._rows[used + 1]


@borrowing_kernel
def _add(entries: Entries, shape: tuple[int, int, int], rows: np.ndarray, rest: Entries) -> int:
    """Count entries in `rows`, or copy them to `rest`. Return how many were copied."""
    labels, highest, width = u32(shape[0]), u32(shape[1]), u32(shape[2])
    counters, left = rest.labels, u64(0)
    for entry in range(len(counters)):  # vectorised
        number, label = u64(entries.values[entry]).view(np.float64), u32(entries.labels[entry] >> 1)
        value = np.int32(min(max(number, 1.0), np.float64(highest)))
        fits = (value == number) & (entries.ids[entry] < width) & (label < labels)
        strip = u32(u32(u32(entries.labels[entry] & 1) * labels + label) * highest + u32(value - 1))
        counters[entry] = u32(strip * width + u32(entries.ids[entry]) + 1) if fits else ELSEWHERE
    for entry, counter in enumerate(counters):
        rows[counter] += 1
        if counter == ELSEWHERE:
            rest.ids[left], rest.values[left] = entries.ids[entry], entries.values[entry]
            rest.labels[left] = entries.labels[entry]
            left += u64(1)
    return np.int64(left)  # type: ignore[return-value]
