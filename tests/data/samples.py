"""Small libsvm inputs, and frequency tables as plain dictionaries."""

from collections import Counter

import numpy as np
import pytest

import sparsefs_spark
from sparsefs_spark.errors import InputError

CLEAN = "0 1:1 4:2.5\n1 2:3\n0 2:1 4:-1\n0\n1 1:1 2:3 7:8\n0 4:2.5\n"
CLEAN_TABLE = {
    (1, "0", 1.0): 1,
    (1, "1", 1.0): 1,
    (2, "0", 1.0): 1,
    (2, "1", 3.0): 2,
    (4, "0", -1.0): 1,
    (4, "0", 2.5): 2,
    (7, "1", 8.0): 1,
}


def write(path, content=CLEAN):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def as_libsvm(matrix, labels):
    """Column j of a dense matrix becomes feature j + 1."""
    return "".join(
        f"{label}{''.join(f' {j}:{value!r}' for j, value in enumerate(row, 1) if value)}\n"
        for label, row in zip(labels, np.asarray(matrix, float).tolist(), strict=True)
    )


def mixed_text(rows, seed=0):
    """Three classes, with counts, negative values and one feature whose values all differ."""
    random = np.random.default_rng(seed)
    labels = random.choice(3, rows, p=[0.7, 0.2, 0.1])
    counts = random.poisson(0.2 + 0.1 * labels[:, None], (rows, 8)) * np.array([1, -0.5] * 4)
    return as_libsvm(np.column_stack([counts, random.normal(labels)]), labels)


def plain_table(text):
    """Count the (feature, label, value) triples of clean text."""
    rows = [line.split() for line in text.splitlines()]
    pairs = ((label, *token.split(":")) for label, *tokens in rows for token in tokens)
    return Counter((int(feature), label, float(value)) for label, feature, value in pairs)


def cells_of(pieces):
    """{(feature, label, value): weight} of some pieces of a frequency table."""
    return {
        (int(cell["feature"]), piece.labels[cell["label"]], float(cell["value"])): amount
        for piece in pieces
        for cell, amount in zip(piece.cells, piece.amounts.tolist(), strict=True)
    }


def table_of(*inputs, **settings):
    return cells_of(sparsefs_spark.select(*inputs, **settings).table.read())


def refusal(*inputs, **settings):
    """The one-line message with which `select` refuses."""
    with pytest.raises(InputError) as caught:
        sparsefs_spark.select(*inputs, **settings)
    assert str(caught.value).isprintable()
    return str(caught.value)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
