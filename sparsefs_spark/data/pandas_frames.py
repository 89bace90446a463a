"""A pandas frame of numbers as a matrix."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from sparsefs_spark.errors import InputError, quoted


def names_of(frame: pd.DataFrame) -> list[str]:
    return [] if list(frame.columns) == list(range(frame.shape[1])) else [*map(str, frame.columns)]


def numbers_of(frame: pd.DataFrame) -> Any:
    """A sparse matrix if any column is sparse, or else an array."""
    if not_numbers := [name for name, kind in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]:
        raise InputError(f"the column {quoted(str(not_numbers[0]))} does not hold numbers")
    return _by_columns(frame) if _has_sparse_column(frame) else frame.to_numpy(float, na_value=np.nan)


def all_sparse_or_none(frame: pd.DataFrame) -> pd.DataFrame:
    if not _has_sparse_column(frame) or all(
        isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in frame.dtypes
    ):
        return frame
    return pd.DataFrame.sparse.from_spmatrix(numbers_of(frame), frame.index, frame.columns)


def _has_sparse_column(frame: pd.DataFrame) -> bool:
    return any(isinstance(kind, pd.SparseDtype) for kind in frame.dtypes)


def _by_columns(frame: pd.DataFrame) -> scipy.sparse.csc_matrix:
    """Gather the non-zeros one column at a time, so that no more than one is ever dense."""
    rows, values = zip(*(_non_zeros(column.array) for _, column in frame.items()), strict=True)
    indptr = np.cumsum([0, *map(len, rows)])
    return scipy.sparse.csc_matrix((np.concatenate(values), np.concatenate(rows), indptr), frame.shape)


def _non_zeros(column: Any) -> tuple[np.ndarray, np.ndarray]:
    """A sparse column's gaps hold its fill value. If that is NaN they are missing, and so are kept."""
    if not isinstance(column, pd.arrays.SparseArray):
        values = column.to_numpy(float, na_value=np.nan)
    elif not pd.isna(column.fill_value) and column.fill_value == 0:
        return column.sp_index.to_int_index().indices, column.sp_values.astype(float)
    else:
        values = np.asarray(column, float)
    rows = np.flatnonzero(values)
    return rows, values[rows]
