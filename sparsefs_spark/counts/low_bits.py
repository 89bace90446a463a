"""The low bits that a task already knows its features will lose, so that it can count their values as equal."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsefs_spark.counts.cells import CODES, Cells
from sparsefs_spark.counts.piles import MOST_VALUES, added_up
from sparsefs_spark.data.batch import GOLDEN
from sparsefs_spark.runtime.compiled import borrowing_kernel, read_only, step

GLANCE = 32  # one cell in so many shows which features have many values
CROWDED = 1.5 * MOST_VALUES  # by a glance; a feature that has already lost enough bits stays below
SLOT_BITS = 12

u64 = np.uint64


class LowBits:
    """More rows never need fewer bits cleared. So clearing them early changes no table that has the `learned` cells.

    Each slot has an id, and its bits. A feature that loses its slot to another is merely coarsened later.
    """

    def __init__(self) -> None:
        self._slots: np.ndarray | None = None

    def learn(self, piece: Cells) -> None:
        """Note the features that have too many values in these cells alone."""
        seen, values = piece.cells["feature"][::GLANCE], piece.cells["value"][::GLANCE]
        _, distinct = np.unique(seen * GOLDEN ^ values.view(u64), return_index=True)
        features, glimpses = np.unique(seen[distinct], return_counts=True)
        if not len(crowded := features[glimpses * GLANCE > CROWDED]):
            return
        own = piece[np.flatnonzero(np.isin(piece.cells["feature"], crowded))]
        total = added_up((replace(own, names=None),))
        firsts = total.cells[total.feature_starts()[:-1]]
        if len(firsts := firsts[(firsts["bits"] > 0) & (firsts["bits"] < CODES)]):
            self._slots = np.zeros((1 << SLOT_BITS, 2), u64) if self._slots is None else self._slots
            self._slots[_slot_of(firsts["feature"])] = np.column_stack([firsts["feature"], firsts["bits"]])

    def cleared(self, ids: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The bits of float64 `values`, less those that are known to go."""
        if self._slots is None:
            return values
        _clear(self._slots, read_only(ids), read_only(values), out := np.empty_like(values))
        return out


@step
def _slot_of(features: Any) -> Any:
    return features * GOLDEN >> u64(64 - SLOT_BITS)


@borrowing_kernel
def _clear(slots: np.ndarray, ids: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """No value becomes zero, which has no cell."""
    for entry, feature in enumerate(ids):
        slot = _slot_of(feature)
        bits = slots[slot, 1] * u64(slots[slot, 0] == feature)
        cleared = values[entry] >> bits << bits
        out[entry] = cleared if cleared << u64(1) else values[entry]
