"""The names of a table's features, which merge by block beside the cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparsefs_spark.data.arrow import as_mask, string_buffers, to_numpy, to_strings
from sparsefs_spark.data.batch import GOLDEN
from sparsefs_spark.data.id_index import IdIndex
from sparsefs_spark.errors import InputError, quoted
from sparsefs_spark.runtime.compiled import borrowing_kernel, read_only, step
from sparsefs_spark.runtime.intrinsics import prefetch, word_at

AHEAD = 16  # strings between asking for one's memory and copying it
u64 = np.uint64


@dataclass(frozen=True)
class Names:
    """Features' uint64 ids, the int32 places of their columns among the roles, and the text after `column=`.

    The texts are large strings, and that of a column's number is empty.
    """

    ids: np.ndarray
    columns: np.ndarray
    texts: pa.Array

    @classmethod
    def joined(cls, pieces: Sequence["Names"]) -> "Names":
        if len(pieces) == 1:
            return pieces[0]
        ids, columns = np.concatenate([own.ids for own in pieces]), np.concatenate([own.columns for own in pieces])
        return cls(ids, columns, pa.concat_arrays([own.texts for own in pieces]))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, places: np.ndarray) -> "Names":
        return Names(self.ids.take(places), self.columns.take(places), texts_at(self.texts, places))

    def distinct(self) -> "Names":
        """Each name once. Two names with one id both stay, for `require_own_ids` to find."""
        slots, kept = np.zeros(2 << len(self).bit_length(), np.int32), np.empty(len(self), np.int32)
        count = _keep_distinct(read_only(self.ids), read_only(self.columns), *string_buffers(self.texts), slots, kept)
        return self if count == len(self) else self.take(kept[:count])

    def require_own_ids(self, columns: Sequence[str]) -> None:
        """Refuse two of these distinct names that have one id."""
        ids = np.sort(self.ids)
        if len(shared := ids[1:][ids[1:] == ids[:-1]]):
            one, other, *_ = sorted(self.take(np.flatnonzero(self.ids == shared[0])).spelled(columns).to_pylist())
            raise InputError(
                f"the features {quoted(one)} and {quoted(other)} have the same 63-bit id, so their counts cannot be "
                "told apart; leave one of the columns out with --ignore-columns, or rename it"
            )

    def of_features(self, features: np.ndarray) -> "Names":
        """The names of `features`, all of which are here, in their order."""
        # The index goes by the same bits as the blocks do, so one block's ids must be mixed or they would all crowd.
        return self.take(IdIndex.of(self.ids * GOLDEN).find(features * GOLDEN))

    def spelled(self, columns: Sequence[str]) -> pa.Array:
        """The names in full, `column=value` or `column`, given the columns' names."""
        import pyarrow.compute as pc  # slow to load, and only tables need it

        has_value = to_numpy(pc.binary_length(self.texts)) > 0
        heads = to_strings([head for name in columns for head in (name, f"{name}=")]).cast(pa.large_string())
        nothing = to_strings([""]).cast(pa.large_string())[0]
        return pc.binary_join_element_wise(texts_at(heads, 2 * self.columns + has_value), self.texts, nothing)

    def matching(self, pattern: str, columns: Sequence[str]) -> np.ndarray:
        """Which names match a pattern in which `*` stands for any text and `?` for one character."""
        import pyarrow.compute as pc

        like = re.sub(r"[%_\\]", r"\\\g<0>", pattern).replace("*", "%").replace("?", "_")
        return as_mask(pc.match_like(self.spelled(columns), like))


def texts_at(texts: pa.Array, places: np.ndarray) -> pa.Array:
    """Arrow's `take` for large strings, which is several times as slow since it waits for each one's memory."""
    offsets, text = string_buffers(texts)
    starts, ends = np.zeros(len(places) + AHEAD, np.int64), np.zeros(len(places) + 1, np.int64)
    _find_texts(offsets, read_only(places.astype(np.int64, copy=False)), starts, ends)
    _copy_texts(text, starts, ends, out := np.empty(ends[-1] + 8, np.uint8))
    return pa.LargeStringArray.from_buffers(len(places), pa.py_buffer(ends), pa.py_buffer(out))


@borrowing_kernel
def _find_texts(offsets: np.ndarray, places: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    size = 0
    for item, place in enumerate(places):
        starts[item] = offsets[u64(place)]
        size = ends[item + 1] = size + offsets[u64(place + 1)] - starts[item]


@borrowing_kernel
def _copy_texts(text: np.ndarray, starts: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    """Eight bytes at a time. What is copied beyond a string's end, the next string overwrites."""
    for item in range(len(ends) - 1):
        prefetch(text, u64(starts[item + AHEAD]))
        start, to, end = starts[item], ends[item], ends[item + 1]
        while to < end and start + 8 <= len(text):
            word = word_at(text, start)
            for byte in range(8):
                out[u64(to + byte)] = word >> u64(8 * byte)
            start, to = start + 8, to + 8
        for byte in range(end - to):
            out[u64(to + byte)] = text[u64(start + byte)]


@step
def _same_text(offsets: np.ndarray, text: np.ndarray, first: int, second: int) -> bool:
    length, differences = offsets[first + 1] - offsets[first], 0
    if length != offsets[second + 1] - offsets[second]:
        return False
    for place in range(length):
        differences |= text[u64(offsets[first] + place)] ^ text[u64(offsets[second] + place)]
    return differences == 0


@borrowing_kernel
def _keep_distinct(
    ids: np.ndarray, columns: np.ndarray, offsets: np.ndarray, text: np.ndarray, slots: np.ndarray, kept: np.ndarray
) -> int:
    """Fill `kept` with the first place of each name, and return how many there are. A slot holds a place plus 1."""
    count, mask = 0, u64(len(slots) - 1)
    for place in range(len(ids)):
        slot = (ids[place] * GOLDEN >> u64(24)) & mask  # the top bits are the block's
        while slots[slot]:
            met = slots[slot] - 1
            if ids[met] == ids[place] and columns[met] == columns[place] and _same_text(offsets, text, met, place):
                break
            slot = (slot + u64(1)) & mask
        if not slots[slot]:
            slots[slot], kept[count], count = place + 1, place, count + 1
    return count
