"""Feature selection for huge, sparse, imbalanced data."""

__version__ = "0.1.0"
