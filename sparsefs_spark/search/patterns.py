"""The rows that a search works on."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True)
class Patterns:
    """Distinct rows, cut down to the candidates, each with the weight of the rows that it stands for.

    Attributes
    ----------
    matrix : csr_array of float64, shape (patterns, candidates)
        Sorted indices and no stored zeros. Columns are in shortlist order, best single feature first.
    classes : int32 array, shape (patterns,)
        From 0 to `class_count` - 1. Of two classes, 1 is the positive one.
    weights : float64 array, shape (patterns,)
        Frequencies: a pattern of weight 3 counts as three equal rows. Classes are not balanced here.
    class_count : int
    """

    matrix: csr_array
    classes: np.ndarray
    weights: np.ndarray
    class_count: int
