"""Batches of rows to pieces of the frequency table, within a fixed budget of memory."""

import functools
import itertools
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from sparsefs_spark.counts.cells import BLOCKS, CELL, Cells, block_of, names_by_block, require_room
from sparsefs_spark.counts.grid import Entries, Grid
from sparsefs_spark.counts.low_bits import LowBits
from sparsefs_spark.counts.names import Names
from sparsefs_spark.counts.piles import Pile
from sparsefs_spark.counts.tallies import NamesBySide, add_tally, tallies
from sparsefs_spark.data.batch import GOLDEN, Batch
from sparsefs_spark.runtime.compiled import borrowing_kernel, read_only, step
from sparsefs_spark.runtime.intrinsics import prefetch

SLOT = np.dtype([("feature", "u8"), ("value", "u8"), ("rows", "u8"), ("label", "u8")])  # two to a cache line
# 16, 64 and 256 MiB. Whenever the table is half full it is handed on, and it may then grow.
FIRST_SLOTS, MANY_SLOTS, MOST_SLOTS = 1 << 19, 1 << 21, 1 << 23
FEWEST_REPEATS = 3  # entries to a cell, for the largest table to be worth its memory
AHEAD = 48  # entries between asking for a slot's memory and using it
SPREAD = 16
u64 = np.uint64

_kept = threading.local()  # the empty table of the thread's last task, since fresh memory is slow

Piece = tuple[int, bool, Cells]
"""A block, whether the rows are held out, and some of their cells."""


def count(batches: Iterable[Batch], codes: Sequence[tuple[int, int]] = ()) -> Iterator[tuple[int, Pile]]:
    """Count (feature, value, label) triples, and yield them by block. `codes` are as in a FeatureSpace."""
    return ((block, (piece,)) for block, _, piece in count_by_side(batches, codes))


def count_by_side(batches: Iterable[Batch], coded: Sequence[tuple[int, int]]) -> Iterator[Piece]:
    """The same, with the rows that the batches mark as held out kept apart."""
    codes: dict[str, int] = {}
    names: NamesBySide = [], []
    low_bits, grid = LowBits(), Grid()
    memory, counted = vars(_kept).pop("slots", np.empty(0, SLOT)), 0
    slots, weights, filled = np.empty(0, SLOT), np.empty(0), 0
    for add, items, is_weighted in _additions(batches, codes, names, low_bits, grid):
        item = 0
        while item < items:
            if 2 * filled >= len(slots):
                for block, is_held, piece in _by_block(slots, weights, filled, codes, names, coded):
                    if not (is_held or piece.is_divided):  # the training rows, and each target, are coarsened alone
                        low_bits.learn(piece)
                    yield block, is_held, piece
                repeats_late = add.func is add_tally or isinstance(next(iter(codes)), tuple)
                size = _next_size(len(slots), counted, items, repeats_late)
                memory = memory if size <= len(memory) else _empty_table(size)
                slots, weights, filled, counted = memory[:size], np.zeros(size * is_weighted), 0, 0
            end, filled = add(item, slots, weights, filled)
            item, counted = end, counted + end - item
    yield from _by_block(slots, weights, filled, codes, names, coded)
    slots = _as_slots(*grid.counted())
    yield from _by_block(slots, np.empty(0), len(slots), codes, names, coded)
    # A pool's thread ends with the pass. Spark's worker, which counts on its main thread, outlives the job.
    if len(memory) <= MANY_SLOTS or threading.current_thread() is not threading.main_thread():
        _kept.slots = memory


def _additions(
    batches: Iterable[Batch], codes: dict[str, int], names: NamesBySide, low_bits: LowBits, grid: Grid
) -> Iterator[tuple[functools.partial, int, bool]]:
    """Yield functions that add items to the slots as `_add_entries` does, with how many and whether weighted."""
    scratch = np.empty((2, 0), np.uint32)
    names_before: tuple[str, ...] | None = None
    for batch in map(Batch.by_target, batches):
        if batch.label_names != names_before:
            label_codes = np.array([codes.setdefault(name, len(codes)) for name in batch.label_names], np.uint32)
            label_codes = np.append(2 * label_codes, 2 * label_codes + 1)  # the lowest bit marks held-out rows
            names_before = batch.label_names
            require_room(len(codes))
        is_weighted = batch.weights is not None
        if batch.coded:
            for tally, column, meaning in tallies(batch):
                tally = tally._replace(values=read_only(low_bits.cleared(tally.ids, tally.values)))
                add = functools.partial(add_tally, tally, column, meaning, label_codes, names)
                yield add, len(tally.keys), is_weighted
            continue
        if scratch.shape[1] < len(batch.ids) + AHEAD + SPREAD:
            scratch = np.zeros((2, 2 * len(batch.ids) + AHEAD + SPREAD), np.uint32)
        _spread(read_only(batch.indptr), read_only(batch.labels_by_side()), label_codes, scratch[0])
        weights = np.empty(0) if batch.weights is None else np.repeat(batch.weights, np.diff(batch.indptr))
        arrays = batch.ids, batch.values.view(u64), scratch[0, : len(batch.ids)], weights
        rest = grid.take(Entries(*map(read_only, arrays)), len(codes))
        rest = Entries(*map(read_only, rest._replace(values=low_bits.cleared(rest.ids, rest.values))))
        yield functools.partial(_add_entries, rest, scratch[1]), len(rest.ids), is_weighted


def _as_slots(entries: Entries, rows: np.ndarray) -> np.ndarray:
    slots = np.empty(len(rows), SLOT)
    slots["feature"], slots["value"], slots["label"], slots["rows"] = *entries[:3], rows
    return slots


def _next_size(slots: int, counted: int, batch_entries: int, repeats_late: bool) -> int:
    """The size of the table after one of `slots`, which `counted` entries filled by half.

    Some cells repeat only in a large table: those of many targets, and those that each batch has already added up.
    """
    if slots and repeats_late:
        return min(MOST_SLOTS, 16 * slots)
    limit = MOST_SLOTS if counted >= FEWEST_REPEATS * slots // 2 else max(slots, MANY_SLOTS)
    return min(MOST_SLOTS, limit, 4 * slots or min(FIRST_SLOTS, 4 << batch_entries.bit_length()))


def _empty_table(size: int) -> np.ndarray:
    """Slots that are aligned, so that none straddles two cache lines."""
    memory = np.zeros((size + 1) * SLOT.itemsize, np.uint8)
    return memory[-memory.ctypes.data % SLOT.itemsize :][: size * SLOT.itemsize].view(SLOT)


def _by_block(
    slots: np.ndarray,
    weights: np.ndarray,
    filled: int,
    codes: dict[str, int],
    names: NamesBySide,
    coded: Sequence[tuple[int, int]],
) -> Iterator[Piece]:
    """Hand on what the table holds, and leave its slots and the names empty."""
    if not filled:
        return
    labels, bounds = tuple(sorted(codes)), np.zeros(2 * BLOCKS + 1, np.int64)
    piece = Cells(labels, np.empty(filled, CELL), np.empty(filled if len(weights) else 0))
    _drain(slots, weights, np.argsort([codes[name] for name in labels]), piece.cells, piece.weights, bounds)
    by_side = [names_by_block(Names.joined(side)) if side else [None] * BLOCKS for side in names]
    for side in names:
        side.clear()
    for run, (start, end) in enumerate(itertools.pairwise(bounds.tolist())):
        if own := piece[start:end]:  # a small one may wait long, and as a view would keep the others in memory
            own = own if len(own) > filled // (2 * BLOCKS) else own.copy()
            yield run // 2, bool(run % 2), replace(own.marking(coded), names=by_side[run % 2][run // 2])


@step
def _run_of(slot: np.record) -> np.uint64:
    """Each block has a run of cells for either side of the hold-out."""
    return block_of(slot.feature) << u64(1) | slot.label & u64(1)


@borrowing_kernel
def _drain(
    slots: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    out: np.ndarray,
    out_weights: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Move the used slots to `out`, with each run's from its place in `bounds` to the next."""
    used = u64(0)
    for place, slot in enumerate(slots):  # first to the front, with no branch on which are used
        rows, front = slot.rows, slots[used]
        slot.rows = 0
        front.feature, front.value, front.rows, front.label = slot.feature, slot.value, rows, slot.label
        if len(weights):
            weights[used] = weights[place]
        used += u64(rows > 0)
    for slot in slots[:used]:
        bounds[_run_of(slot)] += 1
    for run in range(2 * BLOCKS):
        bounds[run + 1] += bounds[run]
    for place, slot in enumerate(slots[:used]):
        bounds[_run_of(slot)] -= 1
        to = u64(bounds[_run_of(slot)])
        cell = out[to]
        cell.feature, cell.value, cell.rows = slot.feature, u64(slot.value).view(np.float64), slot.rows
        cell.label, cell.bits, slot.rows = labels[np.uint32(slot.label) >> u64(1)], 0, 0
        if len(weights):
            out_weights[to] = weights[place]


@borrowing_kernel
def _spread(indptr: np.ndarray, labels: np.ndarray, label_codes: np.ndarray, out: np.ndarray) -> None:
    """Give each entry its row's code. A fixed number are written at a time, since a row's end would be mispredicted."""
    for row in range(len(labels)):
        entry, code = u64(indptr[row]), label_codes[u64(labels[row])]
        while True:
            for later in range(SPREAD):
                out[entry + u64(later)] = code
            entry += u64(SPREAD)
            if entry >= u64(indptr[row + 1]):
                break


@borrowing_kernel
def _add_entries(
    entries: Entries, hashes: np.ndarray, first_entry: int, slots: np.ndarray, weights: np.ndarray, filled: int
) -> tuple[int, int]:
    """Count entries in an open-addressed table until it is half full. Return the next entry and the slots filled."""
    labels, mask = entries.labels, u64(len(slots) - 1)
    for entry in range(0 if first_entry else len(labels)):
        mixed = (entries.ids[entry] + (u64(labels[entry]) << u64(24))) * GOLDEN ^ entries.values[entry]
        hashes[entry] = (mixed ^ (mixed >> u64(32))) * GOLDEN >> u64(40)
    for entry in range(u64(first_entry), u64(len(entries.ids))):
        coming = hashes[entry + u64(AHEAD)] & mask
        prefetch(slots, coming)
        prefetch(slots, coming + u64(2))  # the next cache line, where a collision leads
        feature, value, label, place = entries.ids[entry], entries.values[entry], labels[entry], hashes[entry] & mask
        if value << u64(1) == 0:
            continue
        if 2 * filled >= len(slots):
            return np.int64(entry), filled  # type: ignore[return-value]
        slot = slots[place]
        # One test for "neither free nor ours", since a branch on each would be a coin toss among rare features.
        while min((slot.feature ^ feature) | (slot.value ^ value) | (slot.label ^ label), slot.rows):
            place = (place + u64(1)) & mask
            slot = slots[place]
        filled += slot.rows == 0
        slot.feature, slot.value, slot.label = feature, value, label
        slot.rows += u64(1)
        if len(weights):
            weights[place] += entries.weights[entry]
    return len(entries.ids), filled
