"""Batches of rows to pieces of the frequency table, within a fixed budget of memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from sparsefs_spark.compiled import kernel
from sparsefs_spark.counts.cells import BLOCKS, CELL, Cells, Pile, block_of, ordered
from sparsefs_spark.data.batch import GOLDEN, Batch

MOST_SLOTS = 1 << 21  # 57 MB. The table is handed on whenever it is half full.


def count(batches: Iterable[Batch]) -> Iterator[tuple[int, Pile]]:
    """Count (feature, value, label) triples, and yield them by block."""
    codes: dict[str, int] = {}
    slots, weights, filled = np.empty(0, CELL), np.empty(0), 0
    for batch in batches:
        label_codes = np.array([codes.setdefault(name, len(codes)) for name in batch.label_names], np.uint16)
        row_weights = np.empty(0) if batch.weights is None else _plain(batch.weights)
        arrays = _plain(batch.indptr), _plain(batch.ids), _plain(batch.values), _plain(batch.labels)
        entry = 0
        while entry < len(batch.ids):
            if 2 * filled >= len(slots):
                yield from _by_block(slots, weights, filled, codes)
                size = min(MOST_SLOTS, max(4 * len(slots), 4 << len(batch.ids).bit_length()))
                slots, weights, filled = np.zeros(size, CELL), np.zeros(size if len(row_weights) else 0), 0
            entry, filled = _add_entries(*arrays, label_codes, row_weights, entry, slots, weights, filled)
    yield from _by_block(slots, weights, filled, codes)


def _plain(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that arrays from any reader share one compiled kernel."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _by_block(slots: np.ndarray, weights: np.ndarray, filled: int, codes: dict[str, int]) -> Iterator[tuple[int, Pile]]:
    if not filled:
        return
    labels = tuple(sorted(codes))
    piece = Cells(labels, np.empty(filled + 1, CELL), np.empty(filled + 1 if len(weights) else 0))
    _gather(slots, weights, np.argsort([codes[name] for name in labels]), piece.cells, piece.weights)
    blocks = block_of(piece.cells["feature"][:filled])
    places = np.split(np.argsort(blocks, kind="stable"), np.cumsum(np.bincount(blocks, minlength=BLOCKS))[:-1])
    yield from ((block, (ordered(piece[own]),)) for block, own in enumerate(places) if len(own))


@kernel
def _gather(
    slots: np.ndarray, weights: np.ndarray, labels: np.ndarray, out: np.ndarray, out_weights: np.ndarray
) -> None:
    """Copy the used slots to `out`, which has one place to spare so that the loop needs no branch."""
    size = 0
    for slot in range(len(slots)):
        out[size] = slots[slot]
        out[size].label = labels[slots[slot].label]
        if len(weights):
            out_weights[size] = weights[slot]
        size += slots[slot].rows > 0


@kernel
def _add_entries(
    indptr: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    label_codes: np.ndarray,
    row_weights: np.ndarray,
    first_entry: int,
    slots: np.ndarray,
    weights: np.ndarray,
    filled: int,
) -> tuple[int, int]:
    """Count entries in an open-addressed table until it is half full. Return the next entry and the slots filled."""
    mask, value_bits = np.uint64(len(slots) - 1), values.view(np.uint64)
    for row in range(len(labels)):
        label = label_codes[np.uint64(labels[row])]
        for entry in range(np.uint64(max(indptr[row], first_entry)), np.uint64(indptr[row + 1])):
            feature, value = ids[entry], values[entry]
            if value == 0:
                continue
            mixed = (feature + (np.uint64(label) << np.uint64(24))) * GOLDEN ^ value_bits[entry]
            slot = ((mixed ^ (mixed >> np.uint64(32))) * GOLDEN >> np.uint64(40)) & mask
            cell = slots[slot]
            while not ((cell.feature == feature) & (cell.value == value) & (cell.label == label)):
                if cell.rows == 0:
                    if 2 * filled >= len(slots):
                        return np.int64(entry), filled  # type: ignore[return-value]
                    cell.feature, cell.value, cell.label = feature, value, label
                    filled += 1
                    break
                slot = (slot + np.uint64(1)) & mask
                cell = slots[slot]
            cell.rows += 1
            if len(weights):
                weights[slot] += row_weights[row]
    return len(ids), filled
