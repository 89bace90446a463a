"""Batches of rows to pieces of the frequency table, within a fixed budget of memory."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sparsefs_spark.compiled import borrowing_kernel, prefetch
from sparsefs_spark.counts.cells import BLOCKS, CELL, Cells, Pile, block_of, ordered
from sparsefs_spark.data.batch import GOLDEN, Batch

SLOT = np.dtype([("feature", "u8"), ("value", "f8"), ("rows", "i8"), ("label", "u8")])  # two to a cache line
FIRST_SLOTS, MOST_SLOTS = 1 << 19, 1 << 21  # 16 and 64 MiB. The table is handed on whenever it is half full.
AHEAD = 24  # entries between asking for a slot's memory and using it
u64 = np.uint64


class Entries(NamedTuple):
    """A batch as the kernels take it. `weights` is empty if rows have none."""

    indptr: np.ndarray
    ids: np.ndarray
    values: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def count(batches: Iterable[Batch]) -> Iterator[tuple[int, Pile]]:
    """Count (feature, value, label) triples, and yield them by block."""
    codes: dict[str, int] = {}
    slots, weights, filled, scratch = np.empty(0, SLOT), np.empty(0), 0, np.empty((3, 0), np.uint32)
    for batch in batches:
        label_codes = np.array([codes.setdefault(name, len(codes)) for name in batch.label_names], np.uint32)
        row_weights = np.empty(0) if batch.weights is None else batch.weights
        entries = Entries(*map(_plain, (batch.indptr, batch.ids, batch.values, batch.labels, row_weights)))
        if scratch.shape[1] < len(batch.ids) + AHEAD:
            scratch = np.zeros((3, 2 * len(batch.ids) + AHEAD), np.uint32)
        rows, labels, hashes = scratch
        _hash_entries(entries, label_codes, rows, labels, hashes)
        entry = 0
        while entry < len(batch.ids):
            if 2 * filled >= len(slots):
                yield from _by_block(slots, weights, filled, codes)
                size = min(MOST_SLOTS, 4 * len(slots) or min(FIRST_SLOTS, 4 << len(batch.ids).bit_length()))
                slots, weights, filled = _empty_table(size), np.zeros(size if len(row_weights) else 0), 0
            entry, filled = _add_entries(entries, rows, labels, hashes, entry, slots, weights, filled)
    yield from _by_block(slots, weights, filled, codes)


def _plain(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that arrays from any reader share one compiled kernel."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _empty_table(size: int) -> np.ndarray:
    """Slots that are aligned, so that none straddles two cache lines."""
    memory = np.zeros((size + 1) * SLOT.itemsize, np.uint8)
    return memory[-memory.ctypes.data % SLOT.itemsize :][: size * SLOT.itemsize].view(SLOT)


def _by_block(slots: np.ndarray, weights: np.ndarray, filled: int, codes: dict[str, int]) -> Iterator[tuple[int, Pile]]:
    if not filled:
        return
    labels = tuple(sorted(codes))
    piece = Cells(labels, np.empty(filled + 1, CELL), np.empty(filled + 1 if len(weights) else 0))
    _gather(slots, weights, np.argsort([codes[name] for name in labels]), piece.cells, piece.weights)
    blocks = block_of(piece.cells["feature"][:filled])
    places = np.split(np.argsort(blocks, kind="stable"), np.cumsum(np.bincount(blocks, minlength=BLOCKS))[:-1])
    yield from ((block, (ordered(piece[own]),)) for block, own in enumerate(places) if len(own))


@borrowing_kernel
def _gather(
    slots: np.ndarray, weights: np.ndarray, labels: np.ndarray, out: np.ndarray, out_weights: np.ndarray
) -> None:
    """Copy the used slots to `out`, which has one place to spare so that the loop needs no branch."""
    size = u64(0)
    for place, slot in enumerate(slots):
        cell = out[size]
        cell.feature, cell.value, cell.rows = slot.feature, slot.value, slot.rows
        cell.label, cell.bits = labels[slot.label], 0
        if len(weights):
            out_weights[size] = weights[place]
        size += u64(slot.rows > 0)


@borrowing_kernel
def _hash_entries(
    entries: Entries, label_codes: np.ndarray, rows: np.ndarray, labels: np.ndarray, hashes: np.ndarray
) -> None:
    """Find each entry's row, label and hash in flat loops, since a loop within each row would be mispredicted."""
    count, value_bits = len(entries.ids), entries.values.view(np.uint64)
    for entry in range(count):
        rows[entry] = 0
    for row in range(len(entries.labels)):
        rows[u64(entries.indptr[row])] = row
    current = np.uint32(0)
    for entry in range(count):
        current = rows[entry] = max(current, rows[entry])
        labels[entry] = label_codes[u64(entries.labels[current])]
    for entry in range(count):
        mixed = (entries.ids[entry] + (u64(labels[entry]) << u64(24))) * GOLDEN ^ value_bits[entry]
        hashes[entry] = (mixed ^ (mixed >> u64(32))) * GOLDEN >> u64(40)


@borrowing_kernel
def _add_entries(
    entries: Entries,
    rows: np.ndarray,
    labels: np.ndarray,
    hashes: np.ndarray,
    first_entry: int,
    slots: np.ndarray,
    weights: np.ndarray,
    filled: int,
) -> tuple[int, int]:
    """Count entries in an open-addressed table until it is half full. Return the next entry and the slots filled."""
    mask = u64(len(slots) - 1)
    for entry in range(u64(first_entry), u64(len(entries.ids))):
        prefetch(slots, hashes[entry + u64(AHEAD)] & mask)
        feature, value, label, place = entries.ids[entry], entries.values[entry], labels[entry], hashes[entry] & mask
        if value == 0:
            continue
        slot = slots[place]
        while not ((slot.feature == feature) & (slot.value == value) & (slot.label == label)):
            if slot.rows == 0:
                if 2 * filled >= len(slots):
                    return np.int64(entry), filled  # type: ignore[return-value]
                slot.feature, slot.value, slot.label = feature, value, label
                filled += 1
                break
            place = (place + u64(1)) & mask
            slot = slots[place]
        slot.rows += 1
        if len(weights):
            weights[place] += entries.weights[rows[entry]]
    return len(entries.ids), filled
