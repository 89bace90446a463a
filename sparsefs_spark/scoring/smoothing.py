"""Kernel smoothing (Kumar, Srivastava and Pathak 2019, eq. 12)."""

from dataclasses import replace

import numpy as np

from sparsefs_spark.scoring.distributions import Distributions, sweep
from sparsefs_spark.scoring.zeros import reduce_zeros_pooled, thin_zeros


def smooth(d: Distributions, bandwidth: float, most_zeros: float) -> Distributions:
    """Spread each count with the kernel exp(-|distance| / radius), and give the mass to the nearest value.

    At most `most_zeros` zeros are spread. The kernel is exponential, so one sweep each way does it in linear time.
    """
    if bandwidth == 0:
        return d
    radius = np.maximum(bandwidth * np.minimum(_mean_deviation(d), _median_size(d)), np.finfo(float).tiny)
    # The distances, in radii, from each value to the edges of the interval that is nearest to it.
    above = np.append(np.diff(d.x) / 2, 0) / d.each(radius)
    above[d.starts[1:] - 1] = np.inf
    below = np.roll(above, 1)
    spread, passing = thin_zeros(d, most_zeros).n, np.exp(-below - above)
    from_left = np.roll(sweep(passing, spread * np.exp(-above), False), 1, axis=1)
    from_right = np.roll(sweep(passing, spread * np.exp(-below), True), -1, axis=1)
    arrived = (from_left + from_right) * -np.expm1(-below - above) / 2
    stayed = spread * -(np.expm1(-below) + np.expm1(-above)) / 2
    return replace(d, n=d.n - spread + stayed + arrived)


def _mean_deviation(d: Distributions) -> np.ndarray:
    """The mean absolute deviation, with the zeros thinned to half of the rows."""
    d = reduce_zeros_pooled(d, 0.5).centred()
    weights = d.pooled
    total = d.sum(weights)
    return d.sum(weights * abs(d.x - d.each(d.sum(weights * d.x) / total))) / total


def _median_size(d: Distributions) -> np.ndarray:
    """The median of |x| over the non-zero rows, which one outlier cannot move."""
    sizes, weights = abs(d.x), d.pooled * (d.x != 0)
    if (d.x < 0).any():
        order = np.lexsort((sizes, d.each(np.arange(len(d.features)))))
        sizes, weights = sizes[order], weights[order]
    rows_up_to = d.running_sum(weights)
    return sizes[d.first(rows_up_to >= d.each(rows_up_to[d.starts[1:] - 1] / 2))]
