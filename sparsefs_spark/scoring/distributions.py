"""Many features' distributions laid end to end, so that a formula is written once for all of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparsefs_spark.compiled import kernel
from sparsefs_spark.counts.cells import Cells
from sparsefs_spark.scoring.classes import Classes

CHUNK_SIZE = 1 << 17  # counts in one Distributions, few enough for the processor's cache


@dataclass(frozen=True)
class Distributions:
    """`n[k, i]` is the weight of the rows of class k whose value is `x[i]`.

    Feature `features[f]` has the columns from `starts[f]` to `starts[f + 1]`: its values in ascending order, with
    zero among them if any row has it.
    """

    features: np.ndarray
    starts: np.ndarray
    x: np.ndarray
    n: np.ndarray

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def of(self, place: int) -> tuple[np.ndarray, np.ndarray]:
        """One feature's `x` and `n`."""
        columns = slice(*self.starts[place : place + 2])
        return self.x[columns], self.n[:, columns]

    def sum(self, columns: np.ndarray) -> np.ndarray:
        """Add up each feature's columns."""
        return np.add.reduceat(columns, self.starts[:-1], axis=-1)

    def max(self, columns: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(columns, self.starts[:-1], axis=-1)

    def each(self, per_feature: np.ndarray) -> np.ndarray:
        """Repeat a feature's figure for each of its columns."""
        return np.repeat(per_feature, self.sizes, axis=-1)

    def first(self, condition: np.ndarray) -> np.ndarray:
        """Each feature's first column that meets the condition."""
        return np.minimum.reduceat(np.where(condition, np.arange(len(self.x)), len(self.x) - 1), self.starts[:-1])

    def running_sum(self, columns: np.ndarray) -> np.ndarray:
        carried = np.ones(len(self.x))
        carried[self.starts[:-1]] = 0
        return sweep(carried, np.atleast_2d(columns), False).reshape(columns.shape)

    def centred(self) -> "Distributions":
        """Measure values from the most common one, so that a large offset cancels exactly."""
        pooled = self.n.sum(0)
        return replace(self, x=self.x - self.each(self.x[self.first(pooled == self.each(self.max(pooled)))]))

    def bucketed(self) -> "Distributions":
        """Pool the values by sign and ⌊log₂ |x|⌋, with zero on its own. A bucket's `x` is its bound nearest zero."""
        bounds = np.ldexp(np.sign(self.x), np.frexp(self.x)[1] - 1)
        is_first = np.append(True, bounds[1:] != bounds[:-1])
        is_first[self.starts[:-1]] = True
        firsts = np.flatnonzero(is_first)
        starts = np.searchsorted(firsts, self.starts)
        return Distributions(self.features, starts, bounds[firsts], np.add.reduceat(self.n, firsts, axis=1))


@kernel
def sweep(carried: np.ndarray, inflow: np.ndarray, backwards: bool) -> np.ndarray:
    """Solve out[k, i] = carried[i] × out[k, i - 1] + inflow[k, i], from the left or from the right."""
    out = np.empty(inflow.shape)
    for k in range(len(inflow)):
        total = 0.0
        for place in range(len(carried)):
            i = len(carried) - 1 - place if backwards else place
            total = out[k, i] = carried[i] * total + inflow[k, i]
    return out


def distributions(piece: Cells, classes: Classes) -> Iterator[Distributions]:
    """Yield the distributions of the features in `piece`, in order, a bounded number at a time."""
    starts, first = piece.feature_starts(), 0
    while first < len(starts) - 1:
        last = max(first + 1, int(np.searchsorted(starts, starts[first] + CHUNK_SIZE // len(classes), "right")) - 1)
        yield _distributions(piece[starts[first] : starts[last]], np.diff(starts[first : last + 1]), classes)
        first = last


def _distributions(piece: Cells, sizes: np.ndarray, classes: Classes) -> Distributions:
    cells, amounts, count = piece.cells, piece.amounts * classes.scale, len(sizes)
    owners, codes = np.repeat(np.arange(count), sizes), classes.codes(piece.labels)[cells["label"]]

    def by_class(columns: np.ndarray, width: int, weights: np.ndarray) -> np.ndarray:
        return np.bincount(codes * width + columns, weights, len(classes) * width).reshape(-1, width)

    values, ranks = np.unique(np.append(cells["value"], np.zeros(count)), return_inverse=True)
    keys, columns = np.unique(np.append(owners, np.arange(count)) * len(values) + ranks, return_inverse=True)
    n = by_class(columns[: len(cells)], len(keys), amounts)
    # Whole row counts decide whether a class has zeros; a difference of weights could be mere rounding.
    has_zeros = by_class(owners, count, cells["rows"]) < classes.rows[:, None]
    n[:, columns[len(cells) :]] += has_zeros * (classes.weights[:, None] - by_class(owners, count, amounts)).clip(0)
    is_seen = n.any(0)
    owners, ranks = np.divmod(keys[is_seen], len(values))
    starts = np.searchsorted(owners, np.arange(count + 1))
    return Distributions(cells["feature"][np.cumsum(sizes) - 1], starts, values[ranks], n.compress(is_seen, axis=1))
