"""Feature weights: factors for the values, from 0 to 1, that help a nearest-neighbour classifier.

Each weighting's largest weight is 1. One that finds no use in any feature gives all 1, which changes nothing.
"""

import numpy as np

from sparsefs_spark.subsets.class_shares import class_shares
from sparsefs_spark.subsets.methods.neighbours import Neighbours, draw_queries, neighbour_pool
from sparsefs_spark.subsets.methods.relief import NEIGHBOURS, relief_weights
from sparsefs_spark.subsets.patterns import Patterns

ROUNDS = 8
ROUND_QUERIES = 1_000


def prediction_weights(patterns: Patterns, *, seed: int = 0, balanced: bool = True) -> np.ndarray:
    """Reward the columns behind a nearest-neighbour classifier's right votes, and punish those behind its wrong ones.

    As in EACH (Salzberg, 1991), a column loses weight when it differs between a row and a neighbour that votes right,
    and gains when it differs from one that votes wrong. Ours updates once a round and not once a row, by a factor
    between 1/e and e, and right and wrong votes have an equal say however few the wrong ones are. Each of the `ROUNDS`
    predicts with the weights so far, on columns divided by their range.
    """
    shares = class_shares(patterns.class_rows, balanced)
    random = np.random.default_rng(seed)
    pool = neighbour_pool(patterns, random)
    weights = np.ones(pool.width)
    for _ in range(ROUNDS):
        queries = draw_queries(pool, shares, ROUND_QUERIES, random)
        weights = _largest_one(weights * np.exp(_rewards(pool, Neighbours(pool, NEIGHBOURS, weights), queries)))
    return weights


def _rewards(pool: Patterns, search: Neighbours, queries: list[tuple[int, float]]) -> np.ndarray:
    """From -1 to 1: how much more each column differs across wrong votes than across right ones."""
    whole_pool = np.array([0, len(pool.classes)])
    differences, votes = np.zeros((2, pool.width)), np.zeros(2)
    for query, say in queries:
        rows, parts = search.nearest(query, whole_pool)
        is_right = pool.classes[rows] == pool.classes[query]
        for outcome, voters in enumerate((is_right, ~is_right)):
            search.add_differences(differences[outcome], query, rows[voters], say * parts[voters])
            votes[outcome] += say * parts[voters].sum()
    # Differences this small are rounding: every neighbour equals its query.
    if not votes.all() or differences.max() < 1e-14:
        return np.zeros(differences.shape[1])
    right, wrong = differences / votes[:, None]
    # The mean in the divisor keeps a rare column from moving far on a few votes.
    return (wrong - right) / (wrong + right + np.mean(wrong + right))


def neighbour_weights(patterns: Patterns, *, seed: int = 0, balanced: bool = True) -> np.ndarray:
    """ReliefF's weights (see `relief_weights`), with the negative ones raised to 0."""
    return _largest_one(np.maximum(relief_weights(patterns, seed=seed, balanced=balanced), 0))


def class_probability_weights(present: np.ndarray, totals: np.ndarray, *, balanced: bool = True) -> np.ndarray:
    """The standard deviation, over the classes, of the probability that a row of the class has the feature.

    For two classes this is in proportion to |P(feature | one) - P(feature | other)|. It follows the weighting by
    class-conditional probabilities in Sánchez's lecture "Feature Selection for Classification", which gives no formula.
    Only presence counts, so a feature that is never zero cannot be judged, and keeps the weight 1.

    Parameters
    ----------
    present : array, shape (classes, features)
        The weight of the rows with a non-zero.
    totals : array, shape (classes,)
        The weight of all rows.
    balanced : bool
        Whether each class has an equal say, or each row.
    """
    shares = class_shares(totals, balanced)
    rates = present / np.where(totals > 0, totals, 1)[:, None]
    mean = shares @ rates
    spreads = np.sqrt(shares @ (rates - mean) ** 2)
    # Sums of row weights carry rounding, which must not be scaled up to a weight of 1.
    return np.where(mean > 1 - 1e-12, 1, _largest_one(np.where(spreads > 1e-12 * mean, spreads, 0)))


def _largest_one(weights: np.ndarray) -> np.ndarray:
    return weights / weights.max() if weights.any() else np.ones(len(weights))
