"""The p-value behind the `--fpr`, `--fdr` and `--fwe` cuts."""

import numpy as np
from scipy import special

from sparsefs_spark.scoring.criteria import Views, degrees_of_freedom, divergence_terms, expected_counts


def log_p(views: Views) -> np.ndarray:
    """The log p-value of the G-test on the bucket counts. Pearson's test passes noise when positives are rare."""
    d = views.buckets
    statistic = 2 * d.sum(divergence_terms(d.n, expected_counts(d)).sum(0))
    return np.where(d.sizes > 1, log_chi2_tail(statistic, degrees_of_freedom(d).clip(1)), 0.0)


def log_chi2_tail(statistic: np.ndarray, dof: np.ndarray) -> np.ndarray:
    """The log of the chi-square survival function, finite where SciPy's rounds to log 0."""
    tail = special.chdtrc(dof, statistic)
    is_far = tail < 1e-250
    logs = np.log(np.where(is_far, 1.0, tail))
    # Legendre's continued fraction for the incomplete gamma function (DLMF 8.9) converges fast this far out.
    a, z = dof[is_far] / 2, statistic[is_far] / 2
    fraction = np.zeros(len(z))
    for term in range(20, 0, -1):
        fraction = term * (a - term) / (z + 2 * term + 1 - a + fraction)
    logs[is_far] = a * np.log(z) - z - special.gammaln(a) - np.log(z + 1 - a + fraction)
    return logs
