"""Getting this package to the executors."""

import os
from pathlib import Path

from pyspark import SparkContext

import sparsefs_spark


def prepare_executors(context: SparkContext, *, is_local: bool) -> None:
    """Make sure that tasks can import the package."""
    root = str(Path(sparsefs_spark.__file__).parent.parent)
    if is_local and root not in (paths := context.environment.get("PYTHONPATH", "")).split(os.pathsep):
        context.environment["PYTHONPATH"] = os.pathsep.join(filter(None, [paths, root]))
