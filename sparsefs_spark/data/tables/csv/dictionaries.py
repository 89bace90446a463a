"""From the tokenizer's keys to Arrow's dictionary arrays."""

import numpy as np
import pyarrow as pa

from sparsefs_spark.data.arrow import string_buffers
from sparsefs_spark.data.batch import GOLDEN
from sparsefs_spark.data.tables.csv.tokenizer import LONGEST_ROW, key_of
from sparsefs_spark.runtime.compiled import borrowing_kernel, read_only, step
from sparsefs_spark.runtime.intrinsics import bit_length, prefetch, word_at

_TYPE = pa.dictionary(pa.int32(), pa.string())


@step
def _is_long(key: np.uint64) -> bool:
    return (key != np.uint64(0)) & (key & np.uint64(255) == np.uint64(0))


@step
def _span(key: np.uint64) -> tuple:
    return np.int64(key >> np.uint64(32)), np.int64(key >> np.uint64(8) & np.uint64(0xFFFFFF))


@step
def _mixed(word: np.uint64) -> np.uint64:
    return (word ^ word >> np.uint64(29)) * GOLDEN


@step
def _digest(text: np.ndarray, key: np.uint64) -> np.uint64:
    """A hash of a long cell. Its lowest byte is 0, so that it equals no short cell's key."""
    start, length = _span(key)
    digest, last = np.uint64(length), start + length - 8
    while start < last:
        digest = _mixed(digest + word_at(text, start)) + np.uint64(1)
        start += 8
    return _mixed(_mixed(digest) + word_at(text, last)) & ~np.uint64(255) | np.uint64(256)


@step
def _same_text(text: np.ndarray, key: np.uint64, other: np.uint64) -> bool:
    (start, length), (other_start, other_length) = _span(key), _span(other)
    if length != other_length:
        return False
    at, differences = 0, word_at(text, start + length - 8) ^ word_at(text, other_start + length - 8)
    while at < length - 8:
        differences |= word_at(text, start + at) ^ word_at(text, other_start + at)
        at += 8
    return not differences


@borrowing_kernel
def _encode(text: np.ndarray, keys: np.ndarray, slots: np.ndarray, entries: np.ndarray, codes: np.ndarray) -> tuple:
    """Give equal cells equal codes, and empty ones -1. Return the number of values, and their bytes at most.

    `slots` is a hash table of places in `entries`, which holds each value's digest and first key.
    """
    shift, mask = np.uint64(65 - bit_length(np.uint64(len(slots)))), np.uint64(len(slots) - 1)
    slots[0], entries[1, 0], count, size = 1, 0, 1, 0  # place 0 marks a free slot, and place 1 is the empty cell
    for row in range(len(keys)):
        key = keys[row]
        is_long = _is_long(key)
        if is_long:  # a column's cells lie a row apart
            prefetch(text, keys[min(row + 24, len(keys) - 1)] >> np.uint64(32))
        digest = _digest(text, key) if is_long else key
        slot = _mixed(digest) >> shift
        place = slots[slot]
        while place:
            if entries[place, 0] == digest and (not is_long or _same_text(text, key, entries[place, 1])):
                break
            slot = slot + np.uint64(1) & mask
            place = slots[slot]
        if not place:
            count += 1
            _, length = _span(key)
            size += length if is_long else 8
            place = np.uint32(count)
            slots[slot], entries[place, 0], entries[place, 1] = place, digest, key
        codes[row] = np.int32(place) - 2
    return count - 1, size


@borrowing_kernel
def _spell(text: np.ndarray, entries: np.ndarray, offsets: np.ndarray, letters: np.ndarray) -> None:
    """Write the values one after the other."""
    at = 0
    for value in range(len(entries)):
        key = entries[value, 1]
        if _is_long(key):
            start, length = _span(key)
            for letter in range(length):
                letters[np.uint64(at + letter)] = text[np.uint64(start + letter)]
        else:
            length = (bit_length(key) + 7) >> 3
            for letter in range(8):
                letters[np.uint64(at + letter)] = key >> np.uint64(8 * letter)
        at += length
        offsets[value + 1] = at


def dictionary_arrays(text: np.ndarray, keys: np.ndarray) -> list[pa.DictionaryArray]:
    """Encode each line of `keys`, which is one column's cells. The index of a null is -1."""
    rows, columns = keys.shape[1], []
    slots, entries = np.empty(2 << rows.bit_length(), np.uint32), np.empty((rows + 2, 2), np.uint64)
    for own, codes in zip(keys, np.empty(keys.shape, np.int32), strict=True):
        slots.fill(0)
        count, size = _encode(text, own, slots, entries, codes)
        offsets, letters = np.zeros(count + 1, np.int32), np.empty(size, np.uint8)
        _spell(text, entries[2 : count + 2], offsets, letters)
        values = pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(letters))
        buffers = [pa.py_buffer(np.packbits(codes >= 0, bitorder="little")), pa.py_buffer(codes)]
        columns.append(pa.DictionaryArray.from_buffers(_TYPE, rows, buffers, values))
    return columns


@borrowing_kernel
def _keys_of(offsets: np.ndarray, text: np.ndarray, keys: np.ndarray) -> int:
    """Fill `keys`, and return the length of the longest string."""
    longest = 0
    for row in range(len(keys)):
        keys[row], longest = key_of(text, offsets[row], offsets[row + 1]), max(longest, offsets[row + 1] - offsets[row])
    return longest


def dictionary_of(strings: pa.Array) -> pa.DictionaryArray | None:
    """Encode Arrow's strings several times as fast as Arrow does. Empty ones become null, and nulls anything.

    None if they cannot have keys: for a zero byte, or for their size.
    """
    offsets, text = string_buffers(strings)
    text = text[offsets[0] : offsets[-1]]
    if not 0 < len(text) < 1 << 31 or not text.min():
        return None
    text, keys = np.append(text, np.zeros(8, np.uint8)), np.empty((1, len(strings)), np.uint64)
    if _keys_of(read_only(offsets - offsets[0] if offsets[0] else offsets), text, keys[0]) > LONGEST_ROW:
        return None
    return dictionary_arrays(text, keys)[0]
