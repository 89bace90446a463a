"""Rows in memory, as a model learns from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csc_array, csr_array

from sparsefs_spark.models.budget import require_room
from sparsefs_spark.settings.sections import Gathering


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows, cut down to some features, each with the weight of the rows that it stands for.

    Attributes
    ----------
    matrix : csr_array or csc_array of float64, shape (rows, columns)
        With no stored zeros.
    classes : int32 array, shape (rows,)
        From 0 to `class_count` - 1. Of two classes, 1 is the positive one.
    weights : float64 array, shape (rows,)
    class_count : int
    memory : int
        The MiB that one table with a column for each class may take.
    offsets : float64 array, shape (rows,), optional
        A baseline's log odds of class 1, to which a logistic model adds its own.
    are_codes : bool array, shape (columns,), optional
        Which columns hold category codes.
    """

    matrix: csr_array | csc_array
    classes: np.ndarray
    weights: np.ndarray
    class_count: int
    memory: int = Gathering.memory
    offsets: np.ndarray | None = None
    are_codes: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    @cached_property
    def by_column(self) -> csc_array:
        """The matrix, stored by columns."""
        return self.matrix.tocsc()

    @cached_property
    def class_rows(self) -> np.ndarray:
        """The rows that each class stands for."""
        return np.bincount(self.classes, self.weights, self.class_count)

    def take(self, rows: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """These rows, with their own weights or new ones."""
        return replace(
            self,
            matrix=self.matrix[rows],
            classes=self.classes[rows],
            weights=self.weights[rows] if weights is None else weights,
            offsets=None if self.offsets is None else self.offsets[rows],
        )

    def only(self, columns: np.ndarray) -> Self:
        """These columns, in this order, stored by columns."""
        return self.narrowed(columns, self.by_column)

    def narrowed(self, columns: np.ndarray | list[int] | slice, matrix: csc_array | None = None) -> Self:
        """These columns, stored as they are now, or as in another form of the `matrix`."""
        are_codes = None if self.are_codes is None else self.are_codes[columns]
        return replace(self, matrix=(self.matrix if matrix is None else matrix)[:, columns], are_codes=are_codes)

    @property
    def code_columns(self) -> list[int]:
        return [] if self.are_codes is None else np.flatnonzero(self.are_codes).tolist()

    def folds(self, count: int, seed: int) -> np.ndarray:
        """A fold for each row, from dealing out the shuffled rows of each class in turn."""
        shuffled, folds = np.random.default_rng(seed).permutation(len(self)), np.empty(len(self), np.int64)
        folds[shuffled[np.argsort(self.classes[shuffled], kind="stable")]] = np.arange(len(self)) % count
        return folds

    def in_own_rows(self) -> Self:
        """The same rows, with weights scaled to count as many rows as they are evidence of.

        A row that weighs 3 is no surer than one that weighs 1. The unit is the variance that the weights give to a
        model's slopes, over what as many plain rows would give (Kish's design effect).
        """
        shares = self.class_rows / self.class_rows.sum()
        surprises = (1 - 2 * shares + shares @ shares)[self.classes] * self.weights
        unit = np.average(self.weights, weights=surprises) if surprises.any() else 1.0
        return replace(self, weights=self.weights / unit)

    def require_room(self, lines: int) -> None:
        """Refuse to make a table of so many lines by the classes, if it would not fit."""
        require_room(lines, self.class_count, self.memory)


def scale_classes(classes: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Positive `weights`, scaled so that those of each class add up to its entry in `totals`."""
    return weights * totals[classes] / np.bincount(classes, weights)[classes]
