"""The two sweeps against the Laplace distribution's own function."""

import numpy as np
import pytest
from scipy import stats

from sparsefs_spark.scoring.distributions import Distributions
from sparsefs_spark.scoring.smoothing import smooth


def spread_by_hand(x, n, bandwidth, most_zeros):
    rows = np.repeat(x, n.sum(0))
    others = rows[rows != 0]
    thinned = np.append(others, np.zeros(min(len(others), len(rows) - len(others))))
    median = np.quantile(abs(others), 0.5, method="inverted_cdf")
    radius = bandwidth * min(abs(thinned - thinned.mean()).mean(), median)
    edges = np.concatenate([[-np.inf], (x[1:] + x[:-1]) / 2, [np.inf]])
    moving = n * np.where(x == 0, min(1, most_zeros / max(1, len(rows) - len(others))), 1)
    return n - moving + moving @ np.diff(stats.laplace.cdf(edges, x[:, None], radius))


@pytest.mark.parametrize("most_zeros", [np.inf, 50])
@pytest.mark.parametrize("bandwidth", [0.05, 0.25, 3])
def test_each_count_is_spread_by_the_kernel_to_the_nearest_values(bandwidth, most_zeros):
    random = np.random.default_rng(0)
    xs = [np.array(x, float) for x in ([0, 1], [-9, -2, 0, 0.5, 3], [0, 1, 2, 3, 1e6], [5, 6, 8])]
    ns = [random.integers(1, 9, (3, len(x))) + 100 * (x == 0) for x in xs]
    starts = np.cumsum([0, *map(len, xs)])
    d = Distributions(np.arange(len(xs)), starts, np.concatenate(xs), np.hstack(ns).astype(float))
    expected = np.hstack([spread_by_hand(x, n, bandwidth, most_zeros) for x, n in zip(xs, ns, strict=True)])
    assert smooth(d, bandwidth, most_zeros).n == pytest.approx(expected)
