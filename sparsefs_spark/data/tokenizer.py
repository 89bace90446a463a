"""The libsvm grammar, compiled.

The text ends with a line end and is followed by PADDING bytes. No scan passes a line end, and no look ahead is
longer than the padding, so nothing outside the buffer is read, whatever the bytes.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sparsefs_spark.compiled import borrowing_kernel, step

PADDING = 16
HASHED_SLOTS = 1 << 15
LABEL_SLOTS = HASHED_SLOTS + (1 << 16)
LF, CR, SPACE, HASH, COLON, DOT, PLUS, MINUS, ZERO, LOWER_E = b"\n\r #:.+-0e"
QID, NOT_AVAILABLE = (int.from_bytes(token, "little") for token in (b"qid:", b"#N/A"))
WHOLE_POWERS = 10 ** np.arange(9, dtype=np.uint64)
EXACT_POWERS = np.array([float(10**power) for power in range(23)])
u64 = np.uint64


class Tokens(NamedTuple):
    """What the tokenizer fills. Each array has room for the most that the text could hold."""

    indptr: np.ndarray
    ids: np.ndarray
    numbers: np.ndarray  # the values from the front, and the row weights from `len(ids)` on
    value_spans: np.ndarray
    labels: np.ndarray  # a position in label_spans or, for a malformed row, -1 less the offset of its fault
    heads: np.ndarray
    lines: np.ndarray
    label_spans: np.ndarray
    label_slots: np.ndarray
    hard_spans: np.ndarray  # the digits of numbers that are left to the caller; `numbers` holds just their signs
    hard_places: np.ndarray


@step
def word_at(words: np.ndarray, at: int) -> np.uint64:
    """The eight bytes from `at` on. The unsigned index spares a check for negative ones."""
    return words[u64(at)]


@step
def byte_at(words: np.ndarray, at: int) -> int:
    return np.int64(word_at(words, at) & u64(0xFF))  # type: ignore[return-value]


@step
def starts_with(words: np.ndarray, at: int, four_bytes: int) -> bool:
    return word_at(words, at) & u64(0xFFFFFFFF) == u64(four_bytes)


@step
def blank_width(words: np.ndarray, at: int) -> int:
    """The bytes in the blank at `at`, or 0. Unicode's spaces, the byte-order mark and Ctrl-Z are blanks."""
    byte = byte_at(words, at)
    if byte < 0xC2:
        return 1 if byte == SPACE or byte == 9 or byte == 11 or byte == 12 or byte == 26 else 0
    code = byte << 16 | byte_at(words, at + 1) << 8 | byte_at(words, at + 2)
    if code >> 8 == 0xC2A0:
        return 2
    is_wide = code == 0xEFBBBF or code == 0xE280AF or code == 0xE2819F or code == 0xE38080 or code == 0xE19A80
    return 3 if is_wide or 0xE28080 <= code <= 0xE2808B else 0


@step
def skip_blanks(words: np.ndarray, at: int) -> int:
    width = 1
    while width:
        width = blank_width(words, at)
        at += width
    return at


@step
def ends_row(byte: int) -> bool:
    return (byte == LF) | (byte == CR) | (byte == HASH)


@step
def ends_token(words: np.ndarray, at: int) -> bool:
    byte = byte_at(words, at)
    if (byte == SPACE) | (byte == LF):
        return True
    if byte == HASH:
        return byte_at(words, max(at - 1, 0)) != DOT  # "1.#INF" is no comment
    return byte == CR or blank_width(words, at) > 0


@step
def count_digits(word: np.uint64) -> int:
    """How many of the eight bytes are digits before the first that is not."""
    word ^= u64(0x3030303030303030)
    not_digits = ((word + u64(0x7676767676767676)) | word) & u64(0x8080808080808080)
    return np.int64(trailing_zeros(not_digits)) >> 3  # type: ignore[call-arg,return-value]


@step
def digits_value(word: np.uint64, count: int) -> np.uint64:
    """The value of the first 1 to 8 bytes, which are digits: they are joined in pairs, then fours, then eights."""
    word = (word << u64(64 - 8 * count)) & u64(0x0F0F0F0F0F0F0F0F)
    word = (word * u64(10 << 8 | 1) >> u64(8)) & u64(0x00FF00FF00FF00FF)
    word = (word * u64(100 << 16 | 1) >> u64(16)) & u64(0x0000FFFF0000FFFF)
    return word * u64(10000 << 32 | 1) >> u64(32)


@step
def read_digits(words: np.ndarray, at: int, value: np.uint64) -> tuple[np.uint64, int]:
    """Append the digits at `at` to `value`, modulo 2⁶⁴, eight at a time and without a branch on their number."""
    while True:
        count = count_digits(word_at(words, at))
        if count == 0:
            return value, at
        value = value * WHOLE_POWERS[u64(count)] + digits_value(word_at(words, at), count)
        at += count
        if count < 8:
            return value, at


@step
def fits_64_bits(words: np.ndarray, start: int, end: int) -> bool:
    while end - start > 20 and byte_at(words, start) == ZERO:
        start += 1
    if end - start != 20:
        return end - start < 20
    # Twenty digits that fit start with 1 and stay above 10¹⁹; those that wrap round fall below it.
    first = byte_at(words, start) - ZERO
    return first == 0 or (first == 1 and read_digits(words, start, u64(0))[0] >= u64(10**19))  # type: ignore[return-value]


@step
def skip_sign(words: np.ndarray, at: int) -> tuple[int, int]:
    byte = byte_at(words, at)
    return -1 if byte == MINUS else 1, at + ((byte == MINUS) | (byte == PLUS))


@step
def read_number(words: np.ndarray, at: int) -> tuple[float, int, int]:
    """Return a decimal's value, its end (-1 if it is malformed), and -1.

    One multiplication or division is exact for up to 53 bits of digits and a power up to 22. For any other
    number, return its sign in place of the value, and the offset of its digits in place of the -1.
    """
    digit, after = byte_at(words, at) - ZERO, byte_at(words, at + 1)
    if (u64(digit) < u64(10)) & ((after == SPACE) | (after == LF)):
        return float(digit), at + 1, -1
    sign, start = skip_sign(words, at)
    mantissa, at = read_digits(words, start, u64(0))
    digits, power = at - start, 0
    if byte_at(words, at) == DOT:
        fraction = at + 1
        mantissa, at = read_digits(words, fraction, mantissa)
        digits, power = digits + at - fraction, fraction - at
    if byte_at(words, at) | 32 == LOWER_E:
        direction, exponent_start = skip_sign(words, at + 1)
        exponent, at = read_digits(words, exponent_start, u64(0))
        if at == exponent_start:
            return 0.0, -1, -1
        power = power + direction * np.int64(exponent) if at - exponent_start < 9 else 99  # type: ignore[assignment]
    if digits == 0 or not ends_token(words, at):
        return 0.0, -1, -1
    if digits > 19 or mantissa > u64(1 << 53) or abs(power) > 22:
        return float(sign), at, start
    size = float(np.int64(mantissa))
    return sign * (size / EXACT_POWERS[u64(-power)] if power < 0 else size * EXACT_POWERS[u64(power)]), at, -1


@step
def store_number(words: np.ndarray, at: int, out: Tokens, place: int, hard: int) -> tuple[int, int]:
    """Read a number into `out.numbers[place]`. Return its end and the new count of hard numbers."""
    value, end, digits = read_number(words, at)
    out.numbers[u64(place)] = value
    if digits < 0:
        return end, hard
    out.hard_spans[hard, 0], out.hard_spans[hard, 1], out.hard_places[hard] = digits, end, place
    return end, hard + 1


@step
def read_label(words: np.ndarray, at: int) -> tuple[np.uint64, int]:
    """Return the hash and the end of the label at `at`."""
    hashed = u64(0)
    while byte_at(words, at) != COLON and not ends_token(words, at):
        hashed = (hashed + u64(byte_at(words, at))) * u64(0x9E3779B97F4A7C15)
        at += 1
    return hashed, at


@step
def same_bytes(words: np.ndarray, first: int, second: int, length: int) -> bool:
    while length and byte_at(words, first + length - 1) == byte_at(words, second + length - 1):
        length -= 1
    return length == 0


@step
def intern_label(words: np.ndarray, start: int, end: int, hashed: np.uint64, out: Tokens, known: int) -> int:
    """Return the position of this spelling in `out.label_spans`, which is `known` for a new one."""
    slot = (hashed >> u64(40)) % u64(HASHED_SLOTS)
    while out.label_slots[slot] >= 0:
        code = out.label_slots[slot]
        other = out.label_spans[u64(code), 0]
        if out.label_spans[u64(code), 1] - other == end - start and same_bytes(words, start, other, end - start):
            return code
        slot = (slot + u64(1)) % u64(HASHED_SLOTS)
    if known < HASHED_SLOTS // 2:  # past that, spellings are listed again each time
        out.label_slots[slot] = known
    out.label_spans[known, 0], out.label_spans[known, 1] = start, end
    return known


@step
def read_entries(words: np.ndarray, at: int, out: Tokens, entry: int, hard: int, bare_ids: bool) -> tuple:
    """Read id:value tokens to the end of the row.

    Return where it stopped, whether the row is well formed, the new counts of entries and hard numbers, and whether
    the ids ascend.
    """
    first, previous, ascending = entry, u64(0), True
    while True:
        at += byte_at(words, at) == SPACE
        feature, end = read_digits(words, at, u64(0))
        if end == at:
            if ends_row(byte_at(words, at)):
                return at, True, entry, hard, ascending
            if not blank_width(words, at):
                return at, False, entry, hard, ascending
            at = skip_blanks(words, at)
            continue
        start = end
        if end - at > 19 and not fits_64_bits(words, at, end):
            end = -1
        elif byte_at(words, end) == COLON:
            start = end + 1
            if u64(byte_at(words, start) - ZERO) > u64(9) and not bare_ids:
                start = skip_blanks(words, start)
            end, hard = store_number(words, start, out, entry, hard)
        elif bare_ids and ends_token(words, end):
            out.numbers[entry] = 1.0
        else:
            end = -1
        if end < 0:
            return at, False, entry, hard, ascending
        ascending &= (entry == first) | bool(feature > previous)
        out.ids[u64(entry)] = previous = feature
        out.value_spans[u64(entry), 0], out.value_spans[u64(entry), 1] = start, end
        at, entry = end, entry + 1


@step
def is_sheet_error(words: np.ndarray, at: int) -> bool:
    """Whether a line starts with a spreadsheet's #N/A, #REF! or #NAME?, which is a lost label and no comment."""
    if byte_at(words, at) != HASH or not 65 <= byte_at(words, at + 1) <= 90 or byte_at(words, at + 2) > 90:
        return False
    last = byte_at(words, read_label(words, at + 1)[1] - 1)
    return starts_with(words, at, NOT_AVAILABLE) or last == 33 or last == 63


@step
def read_head(words: np.ndarray, start: int, end: int, out: Tokens, row: int, hard: int, weighted: bool) -> tuple:
    """Read what follows the label from `start` to `end`: a weight and a qid. Return the end, or -1, and `hard`."""
    place = len(out.ids) + row
    if byte_at(words, end) == COLON and weighted and end > start:
        end, hard = store_number(words, end + 1, out, place, hard)
    elif end > start and byte_at(words, end) == COLON:
        end = -1
    elif weighted:
        out.numbers[place] = 1.0
    qid_start = qid_end = max(end, start)
    if end > start and u64(byte_at(words, end + (byte_at(words, end) == SPACE)) - ZERO) > u64(9):
        qid_start = qid_end = skip_blanks(words, end)
        if starts_with(words, qid_start, QID) and not ends_token(words, qid_start + 4):
            qid_end = read_label(words, qid_start + 4)[1]
    out.heads[u64(row), 0], out.heads[u64(row), 1] = start, end
    out.heads[u64(row), 2], out.heads[u64(row), 3] = qid_start, qid_end
    return qid_end if end >= 0 else -1, hard


@step
def short_label(words: np.ndarray, at: int) -> tuple[np.uint64, int]:
    """If the label at `at` has one or two bytes: its slot, which follows the hashed ones, and its end."""
    second = byte_at(words, at + 1)
    return (word_at(words, at) & u64(0xFFFF)) + u64(HASHED_SLOTS), at + 2 - ((second == SPACE) | (second == LF))


@step
def read_plain_rows(words: np.ndarray, at: int, size: int, out: Tokens, row: int, entry: int) -> tuple:
    """Take the commonest rows by a short cut: a short label that was met before, then short ids and whole numbers.

    Stop before any other row. Return its offset, the new counts of rows and entries, and whether the ids ascend.
    """
    ascending = True
    while at < size:
        slot, end = short_label(words, at)
        code, last, previous = out.label_slots[slot], entry, -1
        if code < 0:
            break
        out.heads[u64(row), 0], out.heads[u64(row), 1] = at, end
        out.heads[u64(row), 2] = out.heads[u64(row), 3] = 0
        while byte_at(words, end) == SPACE:
            word = word_at(words, end + 1)
            count = count_digits(word)
            tail = word_at(words, end + 1 + count)
            length = count_digits(tail >> u64(8))
            if (count == 0) | (tail & u64(0xFF) != COLON) | (length == 0):
                end += 1
                break
            feature, start = np.int64(digits_value(word, count)), end + count + 2
            if length == 1:  # a branch, so that the next token's place need not wait for the length
                value, end = np.int64(tail >> u64(8) & u64(15)), start + 1
            else:
                value, end = np.int64(digits_value(tail >> u64(8), length)), start + length
            out.ids[u64(last)], out.numbers[u64(last)] = feature, value
            out.value_spans[u64(last), 0], out.value_spans[u64(last), 1] = start, end
            ascending &= bool(feature > previous)
            last, previous = last + 1, feature  # type: ignore[assignment]
        if byte_at(words, end) != LF:
            if byte_at(words, end) != CR or byte_at(words, end + 1) != LF:
                break
            end += 1
        out.labels[u64(row)], out.indptr[u64(row + 1)] = code, last
        at, row, entry = end + 1, row + 1, last
    return at, row, entry, ascending


@borrowing_kernel
def tokenize(words: np.ndarray, size: int, out: Tokens, weighted: bool, bare_ids: bool, multi_label: bool) -> tuple:
    """Fill `out` from `size` bytes of whole lines.

    Return the numbers of rows, label spellings, hard numbers and lines, and whether every row's ids ascend.
    """
    at = rows = entries = known = hard = lines = 0
    all_ascend = True
    out.indptr[0] = 0
    while at < size:
        first = rows
        at, rows, entries, ascending = read_plain_rows(words, at, size, out, rows, entries)
        all_ascend &= ascending
        for row in range(first, rows):
            out.lines[u64(row)] = lines + row - first
        lines += rows - first
        if at >= size:
            break
        start = skip_blanks(words, at)
        indented, at = start > at and byte_at(words, at) == SPACE, start
        if not ends_row(byte_at(words, start)) or is_sheet_error(words, start):
            hashed, end = read_label(words, start)
            if multi_label and indented and not weighted and byte_at(words, end) == COLON:
                hashed, end = u64(0), start  # scikit-learn writes an empty set of labels as a leading blank
            at, row_hard = read_head(words, start, end, out, rows, hard, weighted)
            is_sound, row_end, ascending = False, entries, True
            if at < 0 or byte_at(words, start) == HASH:
                at = start
            else:
                at, is_sound, row_end, row_hard, ascending = read_entries(words, at, out, entries, row_hard, bare_ids)
            if is_sound:
                code = intern_label(words, start, end, hashed, out, known)
                known, entries, hard = max(known, code + 1), row_end, row_hard
                all_ascend &= ascending
                if not weighted and short_label(words, start)[1] == end:
                    out.label_slots[short_label(words, start)[0]] = code
            else:
                code = -1 - at
            out.labels[u64(rows)], out.lines[u64(rows)], out.indptr[u64(rows + 1)] = code, lines, entries
            rows += 1
        while byte_at(words, at) != LF and byte_at(words, at) != CR:
            at += 1
        at += 2 if byte_at(words, at) == CR and byte_at(words, at + 1) == LF else 1
        lines += 1
    return rows, known, hard, lines, all_ascend
