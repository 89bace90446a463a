"""The rows that a search works on."""

import numpy as np
from scipy.sparse import csr_array

from sparsefs_spark.models.sample import Sample


class Patterns(Sample):
    """A sample of the candidates, in which equal rows may be merged: a pattern of weight 3 counts as three rows.

    The matrix is stored by rows, with sorted indices. Its columns are in shortlist order, best single feature first.
    """

    def column(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """The patterns in which a candidate is not zero, and its values there."""
        span = slice(*self.by_column.indptr[column : column + 2])
        return self.by_column.indices[span], self.by_column.data[span]

    def with_columns(self, columns: list[int]) -> "Patterns":
        """Only these candidates, which must ascend. Patterns that become equal are not merged."""
        return self if len(columns) == self.width else self.narrowed(columns)

    def shares(self, balanced: bool) -> np.ndarray:
        """The weights scaled to sum to 1, with an equal part for each class if `balanced`."""
        shares = self.weights
        if balanced:
            shares = shares / np.where(self.class_rows > 0, self.class_rows, 1)[self.classes]
        return shares / shares.sum()

    def class_counts(
        self, cells: np.ndarray, cell_count: int, weights: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Sum the `weights` of the patterns, or of some `rows`, by their `cells`. The shape is (cells, classes)."""
        self.require_room(cell_count)
        places = cells * self.class_count + self.classes[rows]
        return np.bincount(places, weights, cell_count * self.class_count).reshape(-1, self.class_count)

    def column_sums(self, matrix: csr_array, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Each column's weighted sum in each of the `present` classes, with shape (columns, present)."""
        self.require_room(matrix.shape[1])
        members = csr_array((weights, (self.classes, np.arange(len(weights)))), (self.class_count, len(weights)))
        return np.ascontiguousarray((members[present] @ matrix).toarray().T)


def within_one(matrix: csr_array) -> csr_array:
    """Scale each column exactly, by a power of two, to sizes of 1 at most. Sums and ratios then stay finite."""
    sizes = abs(matrix.data)
    if (sizes == 1).all():
        return matrix
    largest = np.zeros(matrix.shape[1])
    np.maximum.at(largest, matrix.indices, sizes)
    values = np.ldexp(matrix.data, -np.frexp(largest)[1][matrix.indices])
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
