"""The parser's faster way against the plain parser."""

import itertools
import random

import pytest

from sparsefs_spark.data.libsvm import parser
from sparsefs_spark.data.libsvm.text_files import whole_lines
from sparsefs_spark.settings.sections import Reading
from tests.data.libsvm.plain_parser import check, random_plain_text, random_reading


def check_text(text, reading):
    check(parser.parse(whole_lines([text]), reading), text, reading)


@pytest.mark.parametrize("lines", [1, 3, 200])
def test_plain_text_needs_no_tokenizer_and_reads_as_the_plain_parser_reads_it(monkeypatch, lines):
    monkeypatch.setattr(parser, "tokenize", None)
    for seed in range(1200 // (lines + 20)):
        check_text(random_plain_text(random.Random(seed), lines), Reading())


@pytest.mark.parametrize("weighted", [False, True])
def test_weights_and_comments_need_no_tokenizer(monkeypatch, weighted):
    monkeypatch.setattr(parser, "tokenize", None)
    draws = random.Random(0)
    for _ in range(30):
        lines = []
        for row in range(draws.randint(1, 40)):
            weight = draws.choice(["", ":2", f":{draws.random()}", ":1e-3"]) * weighted
            entries = "".join(f" {i}:{draws.choice([1, draws.random()])}" for i in range(1, draws.randint(2, 5)))
            comment = draws.choice(["", " # docid = 7:3", "#é" * 70, "  #"])
            lines.append(
                f"{draws.choice(['0', '-1', 'long_label'])}{weight}{f' qid:{row}' * (row % 2)}{entries}{comment}"
            )
        check_text(draws.choice(["\n", "\r\n"]).join(lines).encode(), Reading(weighted=weighted))


@pytest.mark.parametrize("splinter", [b"", b" ", b":", b"\n", b"\r", b"\t", b"#", b".", b"-", b"x", b"9", b"\xc2\xa0"])
def test_one_changed_byte_anywhere(splinter):
    draws = random.Random(splinter)
    text = b"1 3:1 18446744073709551615:999999 7:0.5\r\n0\n0 12345678:1234567 \nabcdefgh 1:1 2:2 3:3 4:4 5:5 6:6 7:7\n"
    weighted = b"1:2 3:1 # a\n1 qid:4 2:1#b\r\n0:0.12345678901234567 qid:5 1:0.12345678901234567\n1:3\n"
    for own, reading in ((text, None), (weighted, Reading(weighted=True)), (weighted, Reading())):
        for at in range(len(own)):
            for dropped in (0, 1):
                check_text(own[:at] + splinter + own[at + dropped :], reading or random_reading(draws))


def test_labels_that_outnumber_the_places_for_recent_ones():
    check_text(b"".join(b"c%d %d:1\n" % (label % 9000, label) for label in range(20_000)), Reading())


def test_every_short_value_after_ids_of_every_length():
    values = [bytes(own) for length in range(1, 5) for own in itertools.product(b"019.:", repeat=length)]
    for length, value in zip(itertools.cycle(range(1, 11)), values):
        check_text(b"1 %s:%s 3:1\n" % (b"9876543210"[:length], value), Reading())
