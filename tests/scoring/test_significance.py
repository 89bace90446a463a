"""Log p-values far past the point where p-values round to 0."""

import numpy as np
import pytest
from scipy import special

from sparsefs_spark.scoring.significance import log_chi2_tail

STATISTICS = np.array([0.5, 30, 1100, 1200, 1500, 1e4, 2.8e4, 3e4, 1e6, 1e12])


def test_one_degree_of_freedom_is_the_normal_tail():
    expected = np.log(2) + special.log_ndtr(-np.sqrt(STATISTICS))
    assert log_chi2_tail(STATISTICS, np.ones(len(STATISTICS))) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("dof", [2, 10, 400, 20_000])
def test_even_degrees_of_freedom_are_a_poisson_sum(dof):
    k, z = np.arange(dof // 2)[:, None], STATISTICS / 2
    expected = special.logsumexp(k * np.log(z) - special.gammaln(k + 1), axis=0) - z
    assert log_chi2_tail(STATISTICS, np.full(len(z), dof)) == pytest.approx(expected, rel=1e-9, abs=1e-9)
