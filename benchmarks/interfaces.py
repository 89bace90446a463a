"""The Spark estimator, Parquet input and the scikit-learn selector, in one process with Spark already started."""

import os
import statistics
import time
from collections.abc import Callable

from harness import ENVIRONMENT, arguments, generated, header, line
from peers import spark_selector
from pyspark.sql import SparkSession
from shapes import as_matrix, as_parquet, converted
from sklearn.feature_selection import f_classif

import sparsefs_spark
from sparsefs_spark.ml import SparseFeatureSelector
from sparsefs_spark.sklearn import SparseSelector


def seconds(call: Callable[[], object], repeat: int = 3) -> float:
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare(title: str, peer: float, call: Callable[[], object]) -> None:
    own = seconds(call)
    line(title, f"{own:.2f}", f"{peer:.2f}", f"{peer / own:.1f}× as fast")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    options = parser.parse_args()
    os.environ.update(ENVIRONMENT)
    vectors = converted(generated(options.folder, options.rows), as_parquet)
    header("call", "seconds", "peer's seconds", "")
    x, y = as_matrix(vectors)
    compare(
        "`SparseSelector.fit` against `f_classif`", seconds(lambda: f_classif(x, y)), lambda: SparseSelector().fit(x, y)
    )
    del x, y
    builder = SparkSession.builder.master("local[*]").config("spark.driver.memory", "2g")
    with builder.config("spark.ui.showConsoleProgress", "false").getOrCreate() as spark:
        frame = spark.read.parquet(str(vectors))
        spark_selector().fit(frame.limit(100_000))  # warms the JVM
        selector = seconds(lambda: spark_selector().fit(frame), repeat=1)
        ours = SparseFeatureSelector(outputCol="selected", selectionMode="percentile")
        compare("`SparseFeatureSelector.fit` against Spark's selector", selector, lambda: ours.fit(frame))
        compare("`select` of the Parquet path, on Spark", selector, lambda: sparsefs_spark.select(vectors, spark=spark))
