"""Zero reduction (Kumar, Srivastava and Pathak 2019, section 3.3)."""

from dataclasses import replace

import numpy as np

from sparsefs_spark.scoring.distributions import Distributions


def thin_zeros(d: Distributions, most: np.ndarray | float) -> Distributions:
    """Thin each feature's zeros by one factor for all classes, down to `most` rows."""
    zeros = d.sum(d.pooled * (d.x == 0))
    kept = np.divide(most, zeros, out=np.ones_like(zeros), where=zeros > most)
    return replace(d, n=d.n * np.where(d.x == 0, d.each(kept), 1.0))


def reduce_zeros_pooled(d: Distributions, share: float) -> Distributions:
    """Lower the zeros' share of all rows to `share`. Eq. 5 holds in each class, and the odds ratio survives."""
    return d if share == 1 else thin_zeros(d, d.sum(d.pooled * (d.x != 0)) * share / (1 - share))


def reduce_zeros_per_class(d: Distributions, share: float) -> Distributions:
    """Lower each class's own share of zeros to `share` (eq. 5). One with no non-zero is left alone."""
    size, others = d.sum(d.n), d.sum(d.n * (d.x != 0))
    lowered = np.where(d.x == 0, d.each(share * size), d.n * d.each((1 - share) * size / others))
    return replace(d, n=np.where(d.each((others > 0) & (1 - others / size > share)) > 0, lowered, d.n))
