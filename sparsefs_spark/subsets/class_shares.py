"""How much each class counts."""

import numpy as np

from sparsefs_spark.errors import InputError


def class_shares(totals: np.ndarray, balanced: bool) -> np.ndarray:
    """How much each class counts, summing to 1: equally, or by its rows. A class without rows counts for nothing."""
    require_two_classes(totals)
    shares = (totals > 0).astype(np.float64) if balanced else totals
    return shares / shares.sum()


def require_two_classes(totals: np.ndarray) -> None:
    if np.count_nonzero(totals) < 2:
        raise InputError(f"this method needs rows of at least two classes, and found {np.count_nonzero(totals)}")
