"""Features as the terms of a linear model: of one scale, and with steps where an effect is not a steady rise."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csc_array
from scipy.special import chdtri

from sparsefs_spark.data.batch import spans_of
from sparsefs_spark.models.sample import Sample

RANGES = 8  # a feature's non-zero values are cut at so many quantiles
VALUES_SEEN = 256  # of each feature, to find them
LARGEST_TERM = 20.0
FEWEST_ROWS = 40  # of a feature that may have steps
MOST_CODES = 4_096  # of a feature; its commonest get terms, if two rows or more have them
STEPS_LEVEL = 1e-4  # the p-value below which a feature's first term does not describe it


@dataclass(frozen=True)
class Terms:
    """How values become terms. Every term is 0 where its feature is 0.

    A feature's first term is sign(d) × log2(1 + |d| / scale), with d = value - centre, and `LARGEST_TERM` at most in
    size. A flag so stays 1. The feature may also have a term for each range of its values, which is 1 in that range.
    A feature of category codes is 1 in its first term, and has a term for each of its `codes`.

    Attributes
    ----------
    centres, scales : arrays, shape (features,)
        The centre is 0, or the median of a feature that every row has. The scale is the median size of d.
    edges : array, shape (features, RANGES - 1)
        The highest value of each range but the last, and then infinity. A feature without ranges has no finite one.
    codes : mapping
        For each feature of category codes, those that have terms, in ascending order.
    """

    centres: np.ndarray
    scales: np.ndarray
    edges: np.ndarray
    codes: Mapping[int, np.ndarray] = field(default_factory=dict)

    @cached_property
    def starts(self) -> np.ndarray:
        """The first term of each feature, and then the number of terms."""
        cuts = np.isfinite(self.edges).sum(axis=1)
        counts = 1 + cuts + (cuts > 0)
        counts[list(self.codes)] += np.fromiter(map(len, self.codes.values()), np.int64)
        return np.append(0, np.cumsum(counts))

    def of(self, features: np.ndarray) -> np.ndarray:
        """The terms of these features, in their order."""
        counts = self.starts[features + 1] - self.starts[features]
        return spans_of(self.starts[features], counts)

    def encode(self, sample: Sample) -> Sample:
        """The same rows, with a column for each term, stored by columns."""
        matrix = sample.by_column
        firsts = csc_array((self._first_terms(matrix), matrix.indices, matrix.indptr), matrix.shape)
        if self.starts[-1] == sample.width:
            return replace(sample, matrix=firsts, are_codes=None)
        rows, values, counts = [], [], np.zeros(self.starts[-1], np.int64)
        counts[self.starts[:-1]], done = np.diff(matrix.indptr), 0
        for feature in np.flatnonzero(np.diff(self.starts) > 1).tolist():
            start, end = matrix.indptr[feature : feature + 2]
            having, steps = self._steps(feature, matrix.indices[start:end], matrix.data[start:end])
            rows += [matrix.indices[done:end], having[np.argsort(steps, kind="stable")]]
            values += [firsts.data[done:end], np.ones(len(having))]
            own, done = counts[self.starts[feature] + 1 : self.starts[feature + 1]], end
            own[:] = np.bincount(steps, minlength=len(own))
        entries = np.concatenate([*values, firsts.data[done:]]), np.concatenate([*rows, matrix.indices[done:]])
        starts = np.append(0, np.cumsum(counts)).astype(matrix.indptr.dtype)
        return replace(sample, matrix=csc_array((*entries, starts), (len(sample), len(counts))), are_codes=None)

    def _steps(self, feature: int, rows: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have one of a feature's later terms, and which."""
        if (codes := self.codes.get(feature)) is None:
            return rows, np.searchsorted(self.edges[feature], values).astype(np.uint8)
        places = np.searchsorted(codes[:-1], values).astype(np.uint16)
        is_known = codes[places] == values
        return rows[is_known], places[is_known]

    @np.errstate(over="ignore")
    def _first_terms(self, matrix: csc_array) -> np.ndarray:
        counts, values = np.diff(matrix.indptr), matrix.data
        if self.centres.any():
            values = values - np.repeat(self.centres, counts)
        firsts = np.copysign(np.log2(1 + abs(values) / np.repeat(self.scales, counts)).clip(max=LARGEST_TERM), values)
        for feature in self.codes:
            firsts[slice(*matrix.indptr[feature : feature + 2])] = 1
        return firsts


def encoded(sample: Sample) -> tuple[Terms, Sample]:
    """The terms that training rows choose, and those rows as terms. Both are kept for as long as the sample is."""
    if sample not in _encoded:
        terms = terms_of(sample)
        _encoded[sample] = terms, terms.encode(sample)
    return _encoded[sample]


_encoded: WeakKeyDictionary[Sample, tuple[Terms, Sample]] = WeakKeyDictionary()


@np.errstate(over="ignore")
def terms_of(sample: Sample) -> Terms:
    """Choose the terms from the training rows."""
    matrix = sample.by_column
    counts = np.diff(matrix.indptr)
    seen = np.minimum(counts, VALUES_SEEN)
    owners = np.repeat(np.arange(sample.width), seen)
    values = matrix.data[matrix.indptr[owners] + spans_of(np.zeros_like(seen), seen) * counts[owners] // seen[owners]]
    quantiles = _quantiles(values, owners, sample.width, np.arange(1, RANGES + 1) / RANGES)
    centres = np.where(counts == len(sample), quantiles[:, RANGES // 2 - 1], 0)
    sizes = abs(values - centres[owners]).clip(max=np.finfo(float).max)
    scales = _quantiles(sizes[sizes > 0], owners[sizes > 0], sample.width, np.array([0.5]))[:, 0]
    is_edge = (quantiles[:, :-1] < quantiles[:, 1:]) & (counts >= FEWEST_ROWS)[:, None]
    codes = {own: _common_codes(matrix.data[slice(*matrix.indptr[own : own + 2])]) for own in sample.code_columns}
    is_edge[list(codes)] = False
    terms = Terms(centres, scales, np.sort(np.where(is_edge, quantiles[:, :-1], np.inf), axis=1), codes)
    return replace(terms, edges=np.where(_needs_ranges(terms, sample)[:, None], terms.edges, np.inf))


def _common_codes(values: np.ndarray) -> np.ndarray:
    """A lone code, as of a flag, has none: the first term stands for it."""
    codes, rows = np.unique(values, return_counts=True)
    commonest = np.sort(np.argsort(-rows, kind="stable")[: MOST_CODES if len(codes) > 1 else 0])
    return codes[commonest[rows[commonest] > 1]]


def _quantiles(values: np.ndarray, owners: np.ndarray, width: int, shares: np.ndarray) -> np.ndarray:
    """Values of each feature at these shares of its own, or 1 if it has none. `owners` ascend."""
    counts = np.bincount(owners, minlength=width)[:, None]
    places = np.cumsum(counts)[:, None] - counts + np.ceil(counts * shares).astype(np.int64) - 1
    return np.append(values[np.lexsort((values, owners))], 1.0)[np.where(counts > 0, places, -1)]


def _needs_ranges(terms: Terms, sample: Sample) -> np.ndarray:
    """Whether each feature's ranges, and zero, have log odds that lie off a straight line in its first term.

    This is the chi-square test of a weighted regression of empirical logits, summed over the classes.
    """
    tested, needs = np.flatnonzero(np.isfinite(terms.edges[:, 0])), np.zeros(sample.width, bool)
    if not len(tested):
        return needs
    matrix, own = sample.by_column[:, tested], Terms(terms.centres[tested], terms.scales[tested], terms.edges[tested])
    counts, shape = np.diff(matrix.indptr), (len(tested), RANGES + 1)
    cells = np.repeat(np.arange(len(tested)) * (RANGES + 1) + 1, counts)
    for edges, start, end in zip(own.edges, matrix.indptr, matrix.indptr[1:], strict=False):
        cells[start:end] += np.searchsorted(edges, matrix.data[start:end])

    def tabulated(places: np.ndarray, total: float, amounts: np.ndarray | None = None) -> np.ndarray:
        table = np.bincount(places, amounts, shape[0] * shape[1]).reshape(shape).astype(float)
        table[:, 0] = total - table.sum(axis=1) if amounts is None else 0
        return table

    rows = tabulated(cells, len(sample))
    levels = tabulated(cells, 0, own._first_terms(matrix)) / np.maximum(rows, 1)
    misfit, classes, class_rows = np.zeros(len(tested)), sample.classes[matrix.indices], np.bincount(sample.classes)
    largest = np.argsort(-class_rows, kind="stable")[: 1 if sample.class_count == 2 else RANGES]
    for code in largest:
        share = (class_rows[code] + 0.5) / (len(sample) + 1)
        hits = tabulated(cells[classes == code], class_rows[code]) + share
        misses = rows + 1 - hits
        misfit += _misfit(levels, np.log(hits / misses), (rows > 0) * hits * misses / (rows + 1))
    freedom = ((rows > 0).sum(axis=1) - 2) * len(largest)
    needs[tested] = (freedom > 0) & (misfit > chdtri(np.maximum(freedom, 1), STEPS_LEVEL))
    return needs


def _misfit(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each line of the tables, the weighted squares that a regression of y on x leaves."""
    x, y = (own - np.average(own, axis=1, weights=weights, keepdims=True) for own in (x, y))
    spread = (weights * x * x).sum(axis=1)
    # A first term that hardly varies would need a coefficient that no penalty allows.
    return (weights * y * y).sum(axis=1) - (weights * x * y).sum(axis=1) ** 2 / (spread + 1)
