"""Finding rows' feature ids among a chosen set."""

from dataclasses import dataclass

import numpy as np

from sparsefs_spark.compiled import kernel, step
from sparsefs_spark.data.batch import GOLDEN, Batch


@dataclass(frozen=True)
class IdIndex:
    """A hash table of distinct uint64 ids. A slot holds a place in `ids`, or -1."""

    ids: np.ndarray
    slots: np.ndarray

    @classmethod
    def of(cls, ids: np.ndarray) -> "IdIndex":
        # Few collisions mean few mispredicted branches, so a small set gets a roomy table.
        slots = np.full(max(1 << 16, 2 << len(ids).bit_length()), -1, np.int32)
        ids = np.array(ids, np.uint64)
        _fill(ids, slots)
        return cls(ids, slots)

    def find(self, ids: np.ndarray) -> np.ndarray:
        """The place of each id, or -1."""
        return _find(self.ids, self.slots, ids) if len(self.ids) else np.full(len(ids), -1, np.int32)

    def restrict(self, batch: Batch) -> tuple[Batch, np.ndarray]:
        """Return all rows with only the entries whose id is here, and each such entry's place."""
        places = self.find(batch.ids)
        indptr, entries = _found_entries(batch.indptr, places)
        return batch.with_entries(indptr, entries), places[entries]


@step
def _home(feature: np.uint64, slots: np.ndarray) -> np.uint64:
    return ((feature * GOLDEN) >> np.uint64(32)) * np.uint64(len(slots)) >> np.uint64(32)


@kernel
def _fill(ids: np.ndarray, slots: np.ndarray) -> None:
    for place, feature in enumerate(ids):
        slot = _home(feature, slots)
        while slots[slot] >= 0:
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        slots[slot] = place


@kernel
def _find(ids: np.ndarray, slots: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    places = np.empty(len(wanted), np.int32)
    for entry, feature in enumerate(wanted):
        slot = _home(feature, slots)
        while (slots[slot] >= 0) & (ids[slots[slot]] != feature):
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        places[entry] = slots[slot]
    return places


@kernel
def _found_entries(indptr: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    entries, before, found = np.empty(len(places) + 1, np.int64), np.empty(len(places) + 1, np.int64), 0
    for entry, place in enumerate(places):
        entries[found], before[entry] = entry, found
        found += place >= 0
    before[-1] = found
    starts = np.empty(len(indptr), np.int64)
    for row, start in enumerate(indptr):
        starts[row] = before[start]
    return starts, entries[:found]
