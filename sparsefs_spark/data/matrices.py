"""SciPy, NumPy and pandas matrices as splits. A split holds views of its own rows, so Spark ships no others."""

import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse

from sparsefs_spark.data.arrays import BATCH_ENTRIES, label_codes, raw_rows
from sparsefs_spark.data.arrow import to_arrow
from sparsefs_spark.data.batch import Batch
from sparsefs_spark.data.row_checks import TOO_MANY_CLASSES, RawRows
from sparsefs_spark.errors import InputError, quoted
from sparsefs_spark.settings.labels import MOST_CLASSES, class_name
from sparsefs_spark.settings.sections import Reading

ENTRY_COST = 8  # roughly, the bytes of an entry in libsvm text


@dataclass(frozen=True)
class Matrix:
    """A CSR matrix or a dense array, and the names of its columns."""

    values: Any
    names: Sequence[str] = ()


@dataclass(frozen=True)
class MatrixSplit:
    """A run of rows. Without `indices` they are dense.

    `labels` are numbers, positions in `spellings`, or a CSR matrix of each row's labels.
    """

    indptr: np.ndarray
    indices: np.ndarray | None
    values: np.ndarray
    width: int
    labels: Any
    spellings: tuple[str, ...] | None
    weights: np.ndarray | None
    origin = "the matrix"

    @property
    def size(self) -> int:
        return ENTRY_COST * self.values.size

    @property
    def cost(self) -> int:
        return self.size

    def place(self, line: int) -> str:
        return f"row {line} of the matrix"

    def read(self, reading: Reading, tick: Callable[[int], None]) -> Iterator[RawRows]:
        for rows in _runs(self.indptr, BATCH_ENTRIES):
            starts = np.subtract(self.indptr[rows.start : rows.stop + 1], self.indptr[rows.start], dtype=np.int64)
            ids, values = self._entries(rows)
            own = self.labels[rows]
            codes, spellings = (own, self.spellings) if self.spellings else label_codes(_as_arrow(own))
            weights = None if self.weights is None else self.weights[rows]
            tick(ENTRY_COST * len(ids))
            batch = Batch(starts, ids, np.ascontiguousarray(values, float), codes, spellings, weights)
            yield raw_rows(batch, self.width)

    def _entries(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        if self.indices is None:
            return np.tile(np.arange(self.width, dtype=np.uint64), rows.stop - rows.start), self.values[rows].ravel()
        entries = slice(self.indptr[rows.start] - self.indptr[0], self.indptr[rows.stop] - self.indptr[0])
        return self.indices[entries].astype(np.uint64), self.values[entries]


def _as_arrow(labels: Any) -> pa.Array:
    if scipy.sparse.issparse(labels):
        return pa.LargeListArray.from_arrays(to_arrow(labels.indptr.astype(np.int64)), to_arrow(labels.indices))
    return to_arrow(labels)


def is_indicator(labels: Any) -> bool:
    """Whether these are a matrix with a column for each of several labels."""
    shape = labels.shape if hasattr(labels, "shape") else np.asarray(labels).shape
    return len(shape) == 2 and shape[1] > 1


def _indicators(labels: Any, rows: int) -> Any:
    matrix = scipy.sparse.csr_array(as_matrix(labels).values, dtype=float, copy=True)
    matrix.eliminate_zeros()
    if matrix.shape[0] != rows or (matrix.data != 1).any():
        raise InputError(f"a matrix of labels must hold only 0 and 1, in {rows:,} rows as the features do")
    return matrix


def as_matrix(source: Any) -> Matrix:
    """Take a matrix of any kind. Sparse ones stay sparse, and CSR is not copied."""
    if isinstance(source, Matrix):
        return source
    if hasattr(type(source), "collect_schema") and hasattr(type(source), "collect"):
        raise InputError("a Polars LazyFrame has no rows yet; give its collect(), or the files that it scans")
    names: list[str] = []
    if _is_frame(source):
        from sparsefs_spark.data.pandas_frames import names_of, numbers_of

        names, source = names_of(source), numbers_of(source)
    try:
        values = source.tocsr() if scipy.sparse.issparse(source) else np.asarray(source)
    except ValueError:
        raise InputError("the matrix's rows differ in length") from None
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise InputError(
            "the input must be paths, a Spark DataFrame or a two-dimensional matrix of numbers, not this "
            f"{type(source).__name__} of {values.dtype} with the shape {values.shape}"
        )
    return Matrix(values, names)


def wholly_sparse(source: Any) -> Any:
    """Make all columns of a pandas frame sparse if one is, or scikit-learn would make them all dense."""
    if not _is_frame(source):
        return source
    from sparsefs_spark.data.pandas_frames import all_sparse_or_none

    return all_sparse_or_none(source)


def _is_frame(source: Any) -> bool:
    """Importing pandas takes a third of a second, which a SciPy matrix should not cost."""
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def matrix_splits(matrix: Matrix, labels: Any, weights: Any, reading: Reading) -> list[MatrixSplit]:
    values, (rows, width) = matrix.values, matrix.values.shape
    if labels is None:
        raise InputError("a matrix needs labels=, with one for each row")
    if reading.each_label and is_indicator(labels):
        labels, spellings = _indicators(labels, rows), None
    else:
        labels, spellings = _labels(_one_a_row(labels, "labels", rows))
    if weights is not None:
        weights = _weights(_one_a_row(weights, "weights", rows))
    is_sparse = scipy.sparse.issparse(values)
    indptr = values.indptr if is_sparse else np.arange(rows + 1) * width
    splits = []
    for own in _runs(indptr, max(1, reading.split_size // ENTRY_COST)):
        entries = slice(indptr[own.start], indptr[own.stop])
        indices, numbers = (values.indices[entries], values.data[entries]) if is_sparse else (None, values[own])
        starts, own_weights = indptr[own.start : own.stop + 1], None if weights is None else weights[own]
        splits.append(MatrixSplit(starts, indices, numbers, width, labels[own], spellings, own_weights))
    return splits


def _runs(indptr: np.ndarray, most_entries: int) -> Iterator[slice]:
    """Divide rows into even runs of about `most_entries` at most."""
    count = max(1, -(-int(indptr[-1] - indptr[0]) // most_entries))
    marks = np.linspace(indptr[0], indptr[-1], count + 1)[:-1].astype(indptr.dtype)
    bounds = [*np.searchsorted(indptr, marks).tolist(), len(indptr) - 1]
    return (slice(first, end) for first, end in itertools.pairwise(bounds) if end > first)


def _one_a_row(values: Any, what: str, rows: int) -> np.ndarray:
    array = np.asarray(values)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.shape != (rows,):
        raise InputError(f"the matrix has {rows:,} rows, and its {what} have the shape {array.shape}")
    return array


def _weights(weights: np.ndarray) -> np.ndarray:
    try:
        weights = np.ascontiguousarray(weights, float)
    except (TypeError, ValueError):
        raise InputError("the weights must be numbers") from None
    if len(weights) and not weights.any():
        raise InputError("every weight is zero")
    return weights


def _labels(labels: np.ndarray) -> tuple[np.ndarray, tuple[str, ...] | None]:
    """Leave numbers to the tasks, and encode other labels here."""
    if labels.dtype.kind in "iu" or labels.dtype in (np.float32, np.float64):
        return labels, None
    import pandas as pd

    codes, distinct = pd.factorize(labels)
    if (codes < 0).any():
        raise InputError(f"row {codes.argmin()} of the matrix has no label")
    if len(distinct) > MOST_CLASSES:
        raise InputError(TOO_MANY_CLASSES)
    spellings = tuple(map(_spelling, distinct))
    firsts: dict[str, str] = {}
    for spelling in spellings:
        if (first := firsts.setdefault(class_name(spelling), spelling)) != spelling:
            raise InputError(f"the labels {quoted(first)} and {quoted(spelling)} would be one class; use numbers")
    return codes.astype(np.int32), spellings


def _spelling(label: Any) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return str(int(label) if isinstance(label, bool | np.bool_) else label)
