"""A run of rows in compressed sparse row form: what every pass over the data works on."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from sparsefs_spark.data.arrow import to_arrow
from sparsefs_spark.data.tables.coded import CodedColumn, entries_of
from sparsefs_spark.runtime.compiled import borrowing_kernel, kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio: multiplying by it mixes into the high bits
EXPANDED_ENTRIES, FEWEST_EXPANDED_ROWS = 1 << 18, 256  # in a batch that is made from coded columns


@dataclass(frozen=True)
class Spelling:
    """Where a batch's tokens stand in the text that it was parsed from, as (start, end) offsets.

    `heads`, shape (rows, 4), holds the label with its weight and then the `qid` token. `values` has shape
    (entries, 2). An empty span means that there is no such token, or that the value was computed.
    """

    text: np.ndarray
    heads: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Batch:
    """Rows with their labels. Readers reuse the arrays, so copy what must outlast the next batch.

    Attributes
    ----------
    indptr : int64 array, shape (rows + 1,)
        Row r has the entries from indptr[r] to indptr[r + 1]. It starts at 0.
    ids, values : uint64 and float64 arrays, shape (entries,)
        An id stands once in a row, in any order. Values are finite, and may be explicit zeros.
    labels : int32 array, shape (rows,)
        Positions in `label_names`.
    weights : float64 array, shape (rows,), or None
    held : bool array, shape (rows,), or None
        Which rows are held out, if the batch has rows from both sides of a hold-out.
    targets : int32 array, shape (rows,), or None
        Positions in `target_names`, if the rows are divided into targets.
    split : int
        The number of the split that the rows come from. Splits are numbered in the order of the input.
    coded : tuple of CodedColumn
        A table's features, in place of entries. Only a pass that reads `by_column` meets them.
    carried : pyarrow.RecordBatch or None
        Some of a table's columns as they were read, with a row for each row. From CSV they are text.
    """

    indptr: np.ndarray
    ids: np.ndarray
    values: np.ndarray
    labels: np.ndarray
    label_names: tuple[str, ...]
    weights: np.ndarray | None = None
    spelling: Spelling | None = None
    split: int = 0
    held: np.ndarray | None = None
    coded: tuple[CodedColumn, ...] = ()
    carried: pa.RecordBatch | None = None
    targets: np.ndarray | None = None
    target_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    def labels_by_side(self) -> np.ndarray:
        """The labels, with those of held-out rows counted on from the number of `label_names`."""
        return self.labels if self.held is None else self.labels + self.held * np.int32(len(self.label_names))

    def by_target(self) -> "Batch":
        """The same rows, labelled with the (target, label) pairs that they are counted under, if they have targets."""
        if self.targets is None:
            return self
        labels = self.targets * np.int32(len(self.label_names)) + self.labels
        return replace(self, labels=labels, label_names=_pairs(self.target_names, self.label_names), targets=None)

    def with_entries(self, indptr: np.ndarray, entries: np.ndarray) -> "Batch":
        """Return the same rows, holding the given entries of this batch."""
        spelling = self.spelling and replace(self.spelling, values=self.spelling.values.take(entries, axis=0))
        ids, values = _picked(self.ids, self.values, entries)
        return replace(self, indptr=indptr, ids=ids, values=values, spelling=spelling)

    def take(self, rows: np.ndarray) -> "Batch":
        """Return the given rows."""
        batch = self.with_entries(*_entries_of(self.indptr, rows))
        return replace(
            batch,
            labels=self.labels.take(rows),
            weights=_of_rows(self.weights, rows),
            held=_of_rows(self.held, rows),
            targets=_of_rows(self.targets, rows),
            coded=tuple(column.take(rows) for column in self.coded),
            carried=None if self.carried is None else self.carried.take(to_arrow(rows)),
            spelling=batch.spelling and replace(batch.spelling, heads=batch.spelling.heads.take(rows, axis=0)),
        )

    def between(self, start: int, end: int) -> "Batch":
        """Return a view of a run of rows, without their spelling or their coded columns."""
        indptr = self.indptr[start : end + 1]
        rows, entries = slice(start, end), slice(indptr[0], indptr[-1])
        arrays = indptr - indptr[0], self.ids[entries], self.values[entries], self.labels[rows]
        weights, held = _of_rows(self.weights, rows), _of_rows(self.held, rows)
        carried = None if self.carried is None else self.carried[rows]
        batch = Batch(*arrays, self.label_names, weights, split=self.split, held=held, carried=carried)
        return replace(batch, targets=_of_rows(self.targets, rows), target_names=self.target_names)

    def expanded(self, is_wanted: Callable[[np.ndarray], np.ndarray] | None = None) -> Iterator["Batch"]:
        """Yield runs of the rows with their coded columns as entries, for all ids or for those that are wanted."""
        columns = [column.restricted(is_wanted) for column in self.coded] if is_wanted else self.coded
        entries = sum(len(column.codes) * len(column.meanings) for column in columns)
        step = max(FEWEST_EXPANDED_ROWS, EXPANDED_ENTRIES * len(self) // max(1, entries))
        for start in range(0, len(self), step):
            end = min(start + step, len(self))
            indptr, ids, values = entries_of(columns, start, end)
            yield replace(self.between(start, end), indptr=indptr, ids=ids, values=values)

    def without_zeros(self) -> "Batch":
        """Drop the explicit zeros, which dense rows are full of."""
        if self.values.all():
            return self
        entries = np.flatnonzero(self.values)
        return self.with_entries(np.searchsorted(entries, self.indptr), entries)

    def with_ids_ascending(self) -> "Batch":
        if _ids_ascend(self.indptr, self.ids):
            return self
        return self.with_entries(self.indptr, _ascending_order(self.indptr, self.ids))

    def with_repeats_summed(self) -> "Batch":
        """Return the rows with each id once, and the values of an id that stood twice added up."""
        if _ids_ascend(self.indptr, self.ids):
            return self
        firsts = np.empty(len(self.ids), np.int64)
        if not _find_repeats(self.indptr, self.ids, firsts):
            return self
        is_first = firsts == np.arange(len(firsts))
        entries, before = np.flatnonzero(is_first), np.append(0, np.cumsum(is_first))
        batch = self.with_entries(before[self.indptr], entries)
        if batch.spelling:
            batch.spelling.values[before[firsts[~is_first]]] = 0
        return replace(batch, values=np.bincount(firsts, self.values)[entries])


def rows_by_label(labels: np.ndarray, count: int) -> list[list[int]]:
    """The number of rows with each of `count` labels, and the first of them."""
    _count_labels(labels, *(out := np.zeros((2, count), np.int64)))
    return out.tolist()


def spans_of(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The places in some spans, laid end to end."""
    return np.arange(sizes.sum()) + np.repeat(starts + sizes - np.cumsum(sizes), sizes)


@functools.lru_cache(maxsize=16)
def _pairs(targets: tuple[str, ...], labels: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple(itertools.product(targets, labels))


def _of_rows(figures: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray | None:
    return None if figures is None else figures[rows]


@borrowing_kernel
def _count_labels(labels: np.ndarray, totals: np.ndarray, firsts: np.ndarray) -> None:
    """With few labels a vectorised pass for each is faster, since most rows would queue for one counter."""
    count, unseen = len(totals), 0
    for label in range(count if count <= 8 else 0):
        total = np.int32(0)
        for row in range(len(labels)):
            total = np.int32(total + (labels[row] == np.int32(label)))
        totals[label] = total
    for row in range(len(labels) if count > 8 else 0):
        totals[np.uint64(labels[row])] += 1
    for label in range(count):
        unseen, firsts[label] = unseen + (totals[label] > 0), -1
    for row, label in enumerate(labels):
        if firsts[label] < 0:
            firsts[label], unseen = row, unseen - 1
            if not unseen:
                return


@kernel
def _picked(ids: np.ndarray, values: np.ndarray, entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Several times as fast as NumPy's indexing, which checks each index."""
    picked_ids, picked_values = np.empty(len(entries), np.uint64), np.empty(len(entries))
    for place, entry in enumerate(entries):
        picked_ids[place], picked_values[place] = ids[np.uint64(entry)], values[np.uint64(entry)]
    return picked_ids, picked_values


@kernel
def _entries_of(indptr: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.empty(len(rows) + 1, np.int64)
    starts[0] = 0
    for place, row in enumerate(rows):
        starts[place + 1] = starts[place] + indptr[row + 1] - indptr[row]
    # Each entry follows the one before it, but for a jump where rows are left out.
    entries = np.ones(starts[-1] + 1, np.int64)
    previous_end = 1
    for place, row in enumerate(rows):
        entries[starts[place]] += indptr[row] - previous_end
        previous_end = indptr[row + 1]
    for entry in range(1, starts[-1]):
        entries[entry] += entries[entry - 1]
    return starts, entries[:-1]


@kernel
def _find_repeats(indptr: np.ndarray, ids: np.ndarray, firsts: np.ndarray) -> int:
    """Set each entry of `firsts` to the first entry of its row with the same id, and count the repeats."""
    bits = 12
    for row in range(len(indptr) - 1):
        while 1 << bits < 4 * (indptr[row + 1] - indptr[row]):
            bits += 1
    # A slot is free if it holds an entry of an earlier row, so nothing is cleared between rows.
    slots = np.full(1 << bits, -1, np.int64)
    repeats = 0
    for row in range(len(indptr) - 1):
        start = indptr[row]
        for entry in range(start, indptr[row + 1]):
            slot = np.int64((ids[entry] * GOLDEN) >> np.uint64(64 - bits))
            while slots[slot] >= start and ids[slots[slot]] != ids[entry]:
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] >= start:
                firsts[entry] = slots[slot]
                repeats += 1
            else:
                slots[slot] = firsts[entry] = entry
    return repeats


@kernel
def _ids_ascend(indptr: np.ndarray, ids: np.ndarray) -> bool:
    """Whether ids fall only where a row starts. Two flat loops spare the mispredicted end of every row."""
    falls, later = 0, ids[1:]
    for entry in range(len(later)):
        falls += later[entry] <= ids[entry]
    for row in range(len(indptr) - 1 if len(later) else 0):
        before = min(np.uint64(indptr[row] - 1), np.uint64(len(later) - 1))
        falls -= (later[before] <= ids[before]) & (indptr[row] > 0) & (indptr[row] < indptr[row + 1])
    return falls == 0


@kernel
def _ascending_order(indptr: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The entries, with each row's sorted by id, by Shell's method."""
    order = np.arange(len(ids))
    for row in range(len(indptr) - 1):
        start, end = indptr[row], indptr[row + 1]
        gap = (end - start) // 9 | 1
        while gap:
            for place in range(start + gap, end):
                entry, to = order[place], place
                while to - gap >= start and ids[order[to - gap]] > ids[entry]:
                    order[to] = order[to - gap]
                    to -= gap
                order[to] = entry
            gap = gap * 4 // 9 | 1 if gap > 1 else 0
    return order
