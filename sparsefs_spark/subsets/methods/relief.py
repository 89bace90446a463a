"""ReliefF: a good feature differs between near rows of different classes, and agrees between near rows of one."""

from collections.abc import Sequence

import numpy as np

from sparsefs_spark.subsets.class_shares import class_shares
from sparsefs_spark.subsets.methods.kinds import Selector, Shortlist
from sparsefs_spark.subsets.methods.neighbours import (
    POOL_NON_ZEROS,
    QUERY_LIMIT,
    Neighbours,
    draw_queries,
    neighbour_pool,
)
from sparsefs_spark.subsets.methods.picks import Picks, best_by_gain, check_request
from sparsefs_spark.subsets.patterns import Patterns

NEIGHBOURS = 10


def relief_weights(
    patterns: Patterns, *, seed: int = 0, balanced: bool = True, neighbours: int = NEIGHBOURS
) -> np.ndarray:
    """Each column's mean difference from a row's nearest misses, less that from its nearest hits: from -1 to 1.

    This is ReliefF (Kononenko, 1994), with differences divided by the column's range. It departs in four ways. Every
    column is numeric. Rows that tie for the last neighbour's place share it. The other classes weigh equally as
    misses, as in skrebate, and not by their priors. Past `POOL_LIMIT` patterns, neighbours come from a sample.

    Parameters
    ----------
    seed : int
        Matters only past `QUERY_LIMIT` patterns or `POOL_NON_ZEROS` values.
    balanced : bool
        Whether each class has an equal say, or each row.
    neighbours : int
        The rows taken from each class.
    """
    shares = class_shares(patterns.class_rows, balanced)
    random = np.random.default_rng(seed)
    pool = neighbour_pool(patterns, random)
    search = Neighbours(pool, neighbours)
    class_runs = np.flatnonzero(np.diff(pool.classes, prepend=-1, append=-1))
    miss = 1 / (np.count_nonzero(shares) - 1)
    weights = np.zeros(pool.width)
    for query, say in draw_queries(pool, shares, QUERY_LIMIT, random):
        rows, parts = search.nearest(query, class_runs)
        signs = np.where(pool.classes[rows] == pool.classes[query], -say, say * miss)
        search.add_differences(weights, query, rows, parts * signs)
    # What is left when hits and misses cancel is rounding, and must not pass for a positive weight.
    return np.where(abs(weights) < 1e-14, 0, weights)


def relief(
    patterns: Patterns, *, size: int | None = None, keep: Sequence[int] = (), seed: int = 0, balanced: bool = True
) -> Picks:
    """The `size` columns with the largest `relief_weights`, which are their gains. With no size, the positive ones.

    Relief sees interactions but not redundancy: a copy has the weight of its original.
    """
    limit, kept = check_request(patterns, size, keep)
    weights = relief_weights(patterns, seed=seed, balanced=balanced)
    return best_by_gain(weights, limit, kept, eligible=(weights > 0) | (size is not None))


RELIEF = Selector(relief, Shortlist(500, 4, 20_000), QUERY_LIMIT, POOL_NON_ZEROS)
