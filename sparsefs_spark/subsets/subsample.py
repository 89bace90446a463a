"""Bounded, seeded samples of weighted patterns, for the methods whose cost grows quickly with the rows."""

from dataclasses import replace

import numpy as np

from sparsefs_spark.errors import InputError
from sparsefs_spark.models.budget import equal_claims
from sparsefs_spark.subsets.class_shares import require_two_classes
from sparsefs_spark.subsets.patterns import Patterns


def draw(weights: np.ndarray, limit: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Choose at most `limit` positions, and give each the weight that it would have in a uniform sample of the rows.

    This is priority sampling (Duffield, Lund and Thorup, 2007), so a heavy pattern is always chosen, and sums over
    the sample are in proportion to sums over all the rows.
    """
    live = np.flatnonzero(weights > 0)
    if len(live) <= limit:
        return live, weights[live]
    priorities = weights[live] / (1 - random.random(len(live)))
    order = np.argpartition(-priorities, limit)
    threshold = priorities[order[limit]]
    chosen = live[np.sort(order[:limit])]
    return chosen, np.maximum(weights[chosen], threshold) / max(threshold, 1.0)


def draw_by_class(patterns: Patterns, limit: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`draw` from each class in turn. Classes share `limit` equally, and the small ones pass on what they leave."""
    sizes = np.bincount(patterns.classes, minlength=patterns.class_count)
    members = np.split(np.argsort(patterns.classes, kind="stable"), np.cumsum(sizes)[:-1])
    rows, weights = [], []
    for positions, claim in zip(members, equal_claims(sizes, limit), strict=True):
        chosen, thinned = draw(patterns.weights[positions], max(int(claim), 2), random)
        rows.append(positions[chosen])
        weights.append(thinned)
    return np.concatenate(rows), np.concatenate(weights)


def thin(
    patterns: Patterns, limit: int, non_zeros: int, random: np.random.Generator, *, by_class: bool = True
) -> Patterns:
    """At most `limit` patterns, and about `non_zeros` values at most, with positive weights that count sampled rows.

    `by_class` spares the rare classes, and so changes the classes' proportions. It also puts each class in one run.
    Weights with a mean below 1 cannot be counts of rows, and are first scaled to a mean of 1.
    """
    require_two_classes(patterns.class_rows)
    if patterns.width == 0:
        raise InputError("there are no candidate features")
    matrix, weights = patterns.matrix, patterns.weights
    limit = max(min(limit, non_zeros * len(weights) // max(matrix.nnz, 1)), 1)
    counted = replace(patterns, weights=weights / min(weights[weights > 0].mean(), 1))
    rows, weights = draw_by_class(counted, limit, random) if by_class else draw(counted.weights, limit, random)
    return patterns.take(rows, weights)
