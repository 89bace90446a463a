"""Feature selection for huge, sparse, imbalanced data."""

from typing import TYPE_CHECKING, Any

__version__ = "0.2.0.dev0"
__all__ = [
    "apply",
    "count",
    "distributions",
    "evaluate",
    "generate",
    "load_matrix",
    "search",
    "select",
    "show",
    "weigh",
]

if TYPE_CHECKING:
    from sparsefs_spark.api import apply, count, distributions, evaluate, generate, search, select, show, weigh
    from sparsefs_spark.output.matrix import load_matrix


def __getattr__(name: str) -> Any:
    """Load the calls on first use, so that `sparsefs --help` and an Airflow scheduler load no numerical library."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "load_matrix":  # it needs SciPy, which the other calls can do without
        from sparsefs_spark.output.matrix import load_matrix

        return load_matrix
    from sparsefs_spark import api

    return getattr(api, name)
