"""POE+ACC: a low probability of error, and a low average correlation with the features already chosen."""

from collections.abc import Sequence

import numpy as np

from sparsefs_spark.models.sample import scale_classes
from sparsefs_spark.subsets.class_shares import class_shares
from sparsefs_spark.subsets.measures.correlation import Moments
from sparsefs_spark.subsets.measures.levels import quantile_levels
from sparsefs_spark.subsets.methods.kinds import Selector, Shortlist
from sparsefs_spark.subsets.methods.picks import Picks, check_request
from sparsefs_spark.subsets.patterns import Patterns
from sparsefs_spark.subsets.subsample import thin

PATTERN_LIMIT = 1_000_000
NON_ZERO_LIMIT = 5_000_000
LEVELS = 8
ERROR_WEIGHT = 0.5


def poe_acc(
    patterns: Patterns, *, size: int | None = None, keep: Sequence[int] = (), seed: int = 0, balanced: bool = True
) -> Picks:
    """Order `size` columns, or all, by POE+ACC (Mucciardi and Gose).

    Start from the column with the least error. Then add the one with the least sum of `ERROR_WEIGHT` times its error
    and 1 - `ERROR_WEIGHT` times its mean absolute correlation with those chosen. A gain is 1 less that sum.

    Ours takes the error from the Bayes rule on the column's quantile levels, rescaled so that the best column has 0 and
    guessing has 1, and leaves constant columns, which correlate with nothing, to the last. It sees no interaction.
    """
    limit, kept = check_request(patterns, size, keep)
    shares = class_shares(patterns.class_rows, balanced)
    sample = thin(patterns, PATTERN_LIMIT, NON_ZERO_LIMIT, np.random.default_rng(seed))
    weights = scale_classes(sample.classes, sample.weights, shares)
    errors = _relative_errors(sample, weights, shares)
    moments = Moments(sample, weights)
    varies = (sample.matrix.max(axis=0) != sample.matrix.min(axis=0)).toarray().ravel()
    barred = np.where(varies, 0.0, 2.0)
    correlation_sums = np.zeros(len(errors))
    columns, gains = [], []
    for turn in range(limit):
        costs = ERROR_WEIGHT * errors + (1 - ERROR_WEIGHT) * correlation_sums / max(turn, 1)
        column = kept[turn] if turn < len(kept) else int(np.argmin((costs + barred).round(12)))
        columns.append(column)
        gains.append(float(1 - costs[column]) if varies[column] else 0.0)
        barred[column] = np.inf
        correlation_sums += abs(moments.with_column(column))
    return Picks(tuple(columns), tuple(gains))


def _relative_errors(sample: Patterns, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each column's error, from 0 for the best to 1 for one that does no better than naming the largest class."""
    starts, rows, codes = quantile_levels(sample.matrix, weights, LEVELS)
    width, depth = len(starts) - 1, LEVELS + 2
    cells = np.repeat(np.arange(width), np.diff(starts)) * depth + codes
    counts = sample.class_counts(cells, width * depth, weights[rows], rows)
    counts = counts.reshape(width, depth, -1)
    counts[:, 0] = shares - counts.sum(axis=1)
    advantages = (counts.max(axis=2).sum(axis=1) - shares.max()).round(12)
    return 1 - advantages / advantages.max() if advantages.any() else np.ones(width)


POE_ACC = Selector(poe_acc, Shortlist(1000, 4, 20_000), PATTERN_LIMIT, NON_ZERO_LIMIT)
