"""A faster way through the commonest text: printable ASCII, each line a label and entries.

A line may also have a weight, a qid and a comment.

The tokenizer cannot start a token before it has ended the last, and mispredicts the end of every row. Here all tokens
are found first, 64 bytes at a time, so the processor can read several at once. The grammar is the tokenizer's.
"""

import numpy as np

from sparsefs_spark.data.batch import GOLDEN
from sparsefs_spark.data.libsvm.lexemes import COLON, CR, HASH, LF, SPACE, ZERO, byte_at, count_digits, digits_value
from sparsefs_spark.data.libsvm.tokenizer import QID, Tokens, intern_label, read_entry, read_label, store_number
from sparsefs_spark.runtime.compiled import borrowing_kernel, step
from sparsefs_spark.runtime.intrinsics import bytes_within, count_ones, lowest_one, word_at
from sparsefs_spark.settings.sections import Reading

SPARE_MARKS = 16  # places past the last mark that may be written
RECENT_BITS = 12
AT_ONCE = 512  # entries, few enough for the fastest cache
TILDE, Q = b"~q"
POINT_ZERO = int.from_bytes(b"\0.0", "little")
i32, u32, u64 = np.int32, np.uint32, np.uint64


def tokenize_plain(
    text: np.ndarray, size: int, out: Tokens, marks: np.ndarray, recent: np.ndarray, reading: Reading
) -> tuple[int, int, int, int] | None:
    """Fill `out` and answer as `tokenize` would, or return None if the text is not plain.

    `marks`, of shape (3, any), and `recent`, of 2 ** RECENT_BITS places, are room to work in. Comments
    in `text` may be replaced by blanks.
    """
    recent.fill(-1)
    out.label_slots.fill(-1)
    rows, spellings, others, qids = _read_common_tokens(text, size, out, marks, recent, reading.weighted)
    if rows < 0 and _blank_comments(text, size):
        rows, spellings, others, qids = _read_common_tokens(text, size, out, marks, recent, reading.weighted)
    if min(rows, spellings) < 0:
        return None
    hard = _read_other_entries(text, marks[0, : out.indptr[rows]], out, reading.bare_ids) if others else 0
    if reading.weighted and hard >= 0:
        hard, of_entries = _read_weights(text, out, rows, hard), hard
        if 0 < of_entries < hard:  # the caller takes them in the order of the text
            order = np.argsort(out.hard_spans[:hard, 0], kind="stable")
            out.hard_spans[:hard], out.hard_places[:hard] = out.hard_spans[order], out.hard_places[order]
    if hard < 0 or (qids and _read_qids(text, out.heads[:rows]) != qids):
        return None
    return rows, spellings, hard, rows


@borrowing_kernel
def _read_common_tokens(
    text: np.ndarray, size: int, out: Tokens, marks: np.ndarray, recent: np.ndarray, weighted: bool
) -> tuple[int, int, int, int]:
    """Read the labels and the short entries. Count the rows, the spellings, other entries and likely qids."""
    blanks, line_starts, ends, spans, others = marks[0], marks[1], marks[2], out.value_spans.reshape(-1), 0
    rows, qids = _find_tokens(text, size, blanks, line_starts, out.indptr)
    if rows < 0:
        return -1, 0, 0, 0
    for first in range(0, out.indptr[rows], AT_ONCE):
        last = min(first + AT_ONCE, out.indptr[rows])
        own, words = blanks[first:last], out.numbers[first:last].view(np.uint64)  # text, and then the values
        if 2 * others > first:  # most values have fractions, or most ids are long, so trying is a waste
            for place in range(2 * first, 2 * last):
                spans[u64(place)] = 0
            others += last - first
        else:
            _read_ids(text, own, out.ids[first:last], ends, words)
            others += _read_short_values(own, ends, words, spans[2 * first : 2 * last])
    return rows, _read_labels(text, line_starts[:rows], out, recent, weighted), others, qids


@borrowing_kernel
def _blank_comments(text: np.ndarray, size: int) -> bool:
    """Blank the comments that follow a digit, which no parser would read. Stop at any other #, and return False."""
    at, found = 0, False
    while at < size:
        hashes = bytes_within(text, at, HASH, HASH)
        at += lowest_one(hashes)
        if hashes and at < size:
            before = at - 1
            while before > 0 and byte_at(text, before) == SPACE:
                before -= 1
            if before < 0 or u64(byte_at(text, before) - ZERO) > u64(9):
                return False
            while byte_at(text, at) != LF and byte_at(text, at) != CR:
                length = lowest_one(bytes_within(text, at, LF, LF) | bytes_within(text, at, CR, CR))
                for place in range(at, at + length):
                    text[u64(place)] = SPACE
                at, found = at + length, True
    return found


@borrowing_kernel
def _read_weights(text: np.ndarray, out: Tokens, rows: int, hard: int) -> int:
    """Read what follows each label's colon. Return the new count of hard numbers, or -1 at one that is malformed."""
    for row in range(rows):
        place, end = len(out.ids) + row, int(out.heads[row, 1])
        out.numbers[u64(place)] = 1.0
        if byte_at(text, end) == COLON:
            out.heads[row, 1], hard = store_number(text, end + 1, out, place, hard)
            if out.heads[row, 1] < 0:
                return -1
    return hard


@borrowing_kernel
def _read_qids(text: np.ndarray, heads: np.ndarray) -> int:
    """Note the qids that follow a label and one blank, and count them."""
    found = 0
    for row in range(len(heads)):
        start = heads[row, 1] + 1
        if word_at(text, start - 1) & u64(0xFFFFFFFFFF) == u64(QID << 8 | SPACE):
            length = lowest_one(bytes_within(text, start + 4, 0, SPACE) | bytes_within(text, start + 4, COLON, COLON))
            heads[row, 2], heads[row, 3] = start, start + 4 + length
            found += (length > 0) & (byte_at(text, start + 4 + length) <= SPACE)
    return found


@borrowing_kernel
def _read_other_entries(text: np.ndarray, blanks: np.ndarray, out: Tokens, bare_ids: bool) -> int:
    """Read the entries that have empty spans. Return the count of hard numbers, or -1 at a token that is no entry."""
    hard = 0
    for entry in range(len(blanks)):
        if out.value_spans[entry, 0] == out.value_spans[entry, 1]:
            end, hard = read_entry(text, blanks[entry] + 1, out, entry, hard, bare_ids)
            if end < 0:
                return -1
    return hard


@step
def _find_tokens(text: np.ndarray, size: int, blanks: np.ndarray, line_starts: np.ndarray, indptr: np.ndarray) -> tuple:
    """Note the blank before each entry, and where each row starts. Return the number of rows, or -1 if not plain.

    Tokens that start with a q or a later character are no entries. Their number is returned too.
    """
    rows = entries = qids = line_starts[0] = indptr[0] = 0
    for at in range(0, size, 64):
        inside = ~u64(0) >> u64(max(0, at + 64 - size))
        feeds, before_feeds = bytes_within(text, at, LF, LF) & inside, bytes_within(text, at + 1, LF, LF)
        printable = bytes_within(text, at, SPACE, TILDE) & ~bytes_within(text, at, HASH, HASH)
        before_blank_lines = feeds & before_feeds & (inside >> u64(at + 64 >= size))  # the padding is no blank line
        odd = inside & ~(printable | feeds) | before_blank_lines
        if odd and odd & ~(bytes_within(text, at, CR, CR) & before_feeds):
            return -1, 0
        spaces, before_entries = (
            bytes_within(text, at, SPACE, SPACE) & inside,
            bytes_within(text, at + 1, SPACE + 1, Q - 1),
        )
        if spaces & ~before_entries:
            qids += count_ones(spaces & bytes_within(text, at + 1, Q, TILDE))
        spaces &= before_entries
        _note_rows(feeds, spaces, at, line_starts, indptr, rows, entries)
        _note_entries(spaces, at, blanks, entries)
        rows, entries = rows + count_ones(feeds), entries + count_ones(spaces)
    return rows if line_starts[rows] == size else -1, qids


@step
def _note_rows(
    feeds: np.uint64, spaces: np.uint64, at: int, starts: np.ndarray, indptr: np.ndarray, row: int, entries: int
) -> None:
    """A fixed number are written at a time, needed or not, since a loop to the last would be mispredicted."""
    while True:
        for _ in range(4):
            row += 1
            starts[u64(row)] = at + lowest_one(feeds) + 1
            indptr[u64(row)] = entries + count_ones(spaces & (feeds ^ (feeds - u64(1))))
            feeds &= feeds - u64(1)
        if not feeds:
            return


@step
def _note_entries(spaces: np.uint64, at: int, blanks: np.ndarray, entry: int) -> None:
    while True:
        for _ in range(6):
            blanks[u64(entry)] = at + lowest_one(spaces)
            spaces, entry = spaces & (spaces - u64(1)), entry + 1
        if not spaces:
            return


@step
def _read_ids(text: np.ndarray, blanks: np.ndarray, ids: np.ndarray, ends: np.ndarray, tails: np.ndarray) -> None:
    """Read up to eight digits after each blank. Note where they end, and the word that starts there."""
    for entry in range(len(blanks)):
        start = blanks[entry] + 1
        word = word_at(text, start)
        count = count_digits(word)
        ids[entry], ends[entry], tails[entry] = (
            word << u64(-8 * count & 63),
            start + count,
            word_at(text, start + count),
        )
    for entry in range(len(blanks)):  # vectorised
        ids[entry] = digits_value(ids[entry], 8)


@step
def _read_short_values(blanks: np.ndarray, ends: np.ndarray, numbers: np.ndarray, spans: np.ndarray) -> int:
    """Turn the tails in `numbers` into values such as 7, 255 and 1.0. Give other tokens empty spans, and count them.

    The loop is vectorised, and twice as fast for keeping to 32 bits.
    """
    others = i32(0)
    for entry in range(len(blanks)):
        tail, start = u32(numbers[entry] >> u64(8)), i32(ends[entry] + 1)
        first, second, third = (
            u32((tail & 0xFF) - ZERO),
            u32((tail >> 8 & 0xFF) - ZERO),
            u32((tail >> 16 & 0xFF) - ZERO),
        )
        has_two = second < 10
        has_three, has_point = has_two & (third < 10), u32(tail & 0xFFFF00) == POINT_ZERO
        value = u32(10 * first + second) if has_two else first
        length = u32(3) if has_three | has_point else u32(2) if has_two else u32(1)
        after = u32(tail >> 24) if has_three | has_point else u32(tail >> 16) if has_two else u32(tail >> 8)
        has_id = (start > i32(blanks[entry] + 2)) & (u32(u32(numbers[entry]) & 0xFF) == COLON)
        is_short = has_id & (first < 10) & (u32(after & 0xFF) <= SPACE)
        numbers[entry] = np.float64(i32(10 * value + third) if has_three else i32(value)).view(np.uint64)
        spans[2 * entry], spans[2 * entry + 1] = start, i32(start + length) if is_short else start
        others = i32(others + (not is_short))
    return others  # type: ignore[return-value]


@step
def _read_labels(text: np.ndarray, line_starts: np.ndarray, out: Tokens, recent: np.ndarray, weighted: bool) -> int:
    """Return the number of spellings, or -1. A label of up to seven bytes is first looked for in `recent`."""
    known, colon_bits = 0, u64(0x8080808080808080) * u64(weighted)
    for row, start in enumerate(line_starts):
        word = word_at(text, start)
        stops = ~(word + u64(0x5F5F5F5F5F5F5F5F)) & u64(0x8080808080808080)  # the bytes up to SPACE
        stops |= ~((word ^ u64(0x3A3A3A3A3A3A3A3A)) + u64(0x7F7F7F7F7F7F7F7F)) & colon_bits
        mask, end = (stops ^ (stops - u64(1))) >> u64(8), start + (lowest_one(stops) >> 3)
        slot = (word & mask) * GOLDEN >> u64(64 - RECENT_BITS)
        code = recent[slot]
        if code < 0 or not stops or not _is_spelled(text, out.label_spans[u64(code)], word, mask, end - start):
            hashed, end = read_label(text, start)
            if end == start or (byte_at(text, end) == COLON and not weighted):
                return -1
            code = recent[slot] = intern_label(text, start, end, hashed, out, known)
            known = max(known, code + 1)
        out.labels[row], out.lines[row] = code, row
        out.heads[row, 0], out.heads[row, 1], out.heads[row, 2], out.heads[row, 3] = start, end, 0, 0
    return known


@step
def _is_spelled(text: np.ndarray, span: np.ndarray, word: np.uint64, mask: np.uint64, length: int) -> bool:
    return (span[1] - span[0] == length) & ((word_at(text, span[0]) ^ word) & mask == 0)
