"""A column of any Arrow type as codes and the text that each stands for, so that a value is the same in any format."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsefs_spark.data.arrow import as_truths, string_buffers, to_arrow, to_numpy, to_strings
from sparsefs_spark.data.tables.csv.dictionaries import dictionary_of
from sparsefs_spark.data.tables.roles import MISSING
from sparsefs_spark.data.tables.values.spellings import LONGEST_MARKER, composed, is_missing
from sparsefs_spark.runtime.compiled import borrowing_kernel, read_only, step

WIDEST_RANGE = 1 << 21  # of whole numbers that are coded through a plain array, which is far faster than hashing
_MISSING = read_only(np.frombuffer(MISSING.encode(), np.uint8))
_TRUE, _FALSE = (np.uint64(int.from_bytes(word, "little")) for word in (b"true", b"false"))
_EMPTY = to_strings([""])
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # in a second
u64 = np.uint64


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_list(kind: pa.DataType) -> bool:
    """Whether a cell holds items. Those of a map are pairs."""
    return pa.types.is_nested(kind) and not pa.types.is_struct(kind) and not pa.types.is_union(kind)


def is_moment(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind)


def is_plain(kind: pa.DataType) -> bool:
    """Whether a cell holds one value that can be written as text."""
    kind = value_type(kind)
    return not (pa.types.is_nested(kind) or pa.types.is_interval(kind) or isinstance(kind, pa.BaseExtensionType))


def coded_texts(column: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return an int32 code for each cell, and the codes' strings. That of a null is empty."""
    if pa.types.is_null(column.type):
        return np.zeros(len(column), np.int32), _EMPTY
    codes, values, is_empty = _coded(column)
    texts = _as_strings(values)
    if not (column.null_count or is_empty):
        return codes, texts
    validity = np.frombuffer(column.buffers()[0] if column.null_count else b"", np.uint8)
    _fill_nulls(read_only(codes), read_only(validity), column.offset, len(texts), codes := np.empty_like(codes))
    return codes, pa.concat_arrays([texts, _EMPTY])


@borrowing_kernel
def _fill_nulls(codes: np.ndarray, validity: np.ndarray, offset: int, null_code: int, out: np.ndarray) -> None:
    """Give `null_code` to the cells whose code is negative, or whose bit of `validity`, if there is any, is 0."""
    for row in range(len(codes)):
        bit = u64(offset + row)
        is_valid = np.int64(validity[bit >> u64(3)] >> (bit & u64(7))) & 1 if len(validity) else 1
        out[row] = null_code + (codes[row] - null_code) * (is_valid & (codes[row] >= 0))


def _coded(column: pa.Array) -> tuple[np.ndarray, pa.Array, bool]:
    """Each cell's place among some values, which for a null is arbitrary, and whether empty cells have the place -1."""
    if column.type in (pa.string(), pa.large_string()) and (encoded := dictionary_of(column)) is not None:
        return to_numpy(encoded.indices), encoded.dictionary, encoded.null_count > 0
    if column.type in (pa.int64(), pa.int32()) and len(column):
        wholes = to_numpy(column)
        if (span := int(wholes.max()) - (low := int(wholes.min()))) < WIDEST_RANGE:
            places, codes = np.zeros(span + 1, np.int32), np.empty(len(wholes), np.int32)
            values = np.empty(min(span + 1, len(wholes)), np.int64)
            count = _code_wholes(read_only(wholes.astype(np.int64, copy=False)), low, places, codes, values)
            return codes, to_arrow(values[:count]), False
    if not pa.types.is_dictionary(column.type):
        column = (column.cast(pa.float32()) if pa.types.is_float16(column.type) else column).dictionary_encode()
    return to_numpy(column.indices).astype(np.int32, copy=False), column.dictionary, False


def _as_seconds(durations: pa.Array) -> pa.Array:
    """To the last bit the same, whichever unit they were stored in."""
    ticks, scale = to_numpy(durations.cast(pa.int64())), _TICKS[durations.type.unit]
    wholes, rest = np.divmod(abs(ticks), scale)
    return pc.if_else(durations.is_valid(), to_arrow(np.sign(ticks) * (wholes + rest / scale)), None)


def _as_strings(values: pa.Array) -> pa.Array:
    values = _as_seconds(values) if pa.types.is_duration(values.type) else values
    if pa.types.is_floating(values.type):  # Arrow writes large whole numbers with an exponent
        numbers = to_numpy(values.cast(pa.float64()))
        is_whole = (np.abs(numbers) < 1e18) & (numbers == np.floor(numbers))
        wholes = to_arrow(np.where(is_whole, numbers, 0).astype(np.int64))
        texts = pc.if_else(as_truths(is_whole), wholes.cast(pa.string()), values.cast(pa.string()))
    else:
        texts = values.cast(pa.string())
    return texts.fill_null(_EMPTY[0]) if texts.null_count else texts


@borrowing_kernel
def _code_wholes(wholes: np.ndarray, low: int, places: np.ndarray, codes: np.ndarray, values: np.ndarray) -> int:
    count = 0
    for row, whole in enumerate(wholes):
        if not places[u64(whole - low)]:
            values[count], count = whole, count + 1
            places[u64(whole - low)] = count
        codes[row] = places[u64(whole - low)] - 1
    return count


def respelled(texts: pa.Array, *, among_text: bool, decimal_comma: bool) -> tuple[pa.Array, np.ndarray]:
    """Return the texts as they stand in features' names, as large strings, and which of them mark a missing value.

    Blanks at the ends go. `7.0` becomes `7`, as tools write whole numbers in a column with gaps, and `TRUE` `true`.
    """
    offsets, text = string_buffers(texts := composed(texts))
    is_gap = np.empty(len(texts), bool)
    if _find_short_words(offsets, text, is_gap):
        offsets, text = string_buffers(texts := pc.ascii_trim_whitespace(texts))
        _find_short_words(offsets, text, is_gap)
    if len(short := np.flatnonzero(is_gap)):
        is_gap[short] = is_missing(texts.take(to_arrow(short)), among_text=among_text)
    size = offsets[-1] - offsets[0] + len(_MISSING) * np.count_nonzero(is_gap)
    ends, out = np.zeros(len(texts) + 1, np.int64), np.empty(size, np.uint8)
    _respell(offsets, text, read_only(is_gap), _MISSING, ord("," if decimal_comma else "."), ends, out)
    return pa.LargeStringArray.from_buffers(len(texts), pa.py_buffer(ends), pa.py_buffer(out)), is_gap


@borrowing_kernel
def _find_short_words(offsets: np.ndarray, text: np.ndarray, is_short: np.ndarray) -> bool:
    """Mark the texts that might stand for a missing value, and say whether any has a blank at an end."""
    has_blanks = False
    for place in range(len(is_short)):
        start, end = offsets[place], offsets[place + 1]
        is_short[place] = end - start <= LONGEST_MARKER
        if start < end:
            has_blanks |= min(text[u64(start)], text[u64(end - 1)]) <= 32
            is_short[place] &= not 48 <= text[u64(start)] <= 57
    return has_blanks


@step
def _end_of_whole(text: np.ndarray, start: int, end: int, mark: int) -> int:
    """Where a whole number's digits end, if only a decimal mark and zeros follow them. Otherwise `end`."""
    at = end - 1
    while at > start and text[u64(at)] == 48:
        at -= 1
    first = start + (text[u64(start)] == 45)
    if at == end - 1 or text[u64(at)] != mark or at <= first or (text[u64(first)] == 48 and at > first + 1):
        return end
    for place in range(first, at):
        if not 48 <= text[u64(place)] <= 57:
            return end
    return at


@step
def _is_truth(text: np.ndarray, start: int, end: int) -> bool:
    word = u64(0)
    for place in range(end - start if 4 <= end - start <= 5 else 0):
        word |= u64(text[u64(start + place)] | 32) << u64(8 * place)
    return (word == _TRUE) | (word == _FALSE)


@borrowing_kernel
def _respell(
    offsets: np.ndarray,
    text: np.ndarray,
    is_gap: np.ndarray,
    missing: np.ndarray,
    mark: int,
    ends: np.ndarray,
    out: np.ndarray,
) -> None:
    size = 0
    for place in range(len(is_gap)):
        source, start, end, lower = missing, 0, len(missing), 0
        if not is_gap[place]:
            source, start = text, offsets[place]
            end = _end_of_whole(text, start, offsets[place + 1], mark)
            lower = 32 * _is_truth(text, start, end)
        for at in range(end - start):
            out[u64(size + at)] = source[u64(start + at)] | lower
        size = ends[place + 1] = size + end - start
