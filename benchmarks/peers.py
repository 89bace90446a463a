"""What a user would run without sparsefs: peers.py PEER FILE_OR_FOLDER [WIDTH or TOP]."""

import sys
from pathlib import Path


def files_of(data: str) -> list[str]:
    return sorted(map(str, Path(data).glob("part-*"))) or [data]


def polars(data: str) -> None:
    """Only count (label, token) pairs, streaming. It parses no number and scores nothing."""
    import polars as pl

    if (files := files_of(data))[0].endswith(".parquet"):
        features = pl.col("features").struct
        rows = pl.scan_parquet(files).select("label", features.field("indices"), features.field("values"))
        pairs = rows.explode("indices", "values").group_by("label", "indices", "values")
    else:
        tokens = pl.col("line").str.split(" ")
        rows = pl.scan_lines(files).select(label=tokens.list.first(), token=tokens.list.slice(1))
        pairs = rows.explode("token").group_by("label", "token")
    print(pairs.len().collect(engine="streaming").height)


def load_matrix(data: str) -> tuple:
    import numpy as np
    from scipy import sparse
    from sklearn.datasets import load_svmlight_files

    loaded = load_svmlight_files(files_of(data))
    return sparse.vstack(loaded[::2]) if len(loaded) > 2 else loaded[0], np.concatenate(loaded[1::2])


def sklearn(data: str) -> None:
    from sklearn.feature_selection import chi2, f_classif

    x, y = load_matrix(data)
    print(len(f_classif(x, y)[0]), len(chi2(x, y)[0]))


def liblinear(data: str, top: str) -> None:
    """One L1 fit. A user would need several, to find the penalty that leaves `top` features."""
    import numpy as np
    from sklearn.linear_model import LogisticRegression

    x, y = load_matrix(data)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)  # it takes no others
    slope = np.sort(abs(x.T @ (y - y.mean())))[-int(top)]  # about `top` features outweigh this penalty at the start
    model = LogisticRegression(l1_ratio=1, alpha=slope, solver="liblinear", intercept_scaling=10, tol=0.01)
    print(np.count_nonzero(model.fit(x, y).coef_))


def lightgbm(file: str, top: str) -> None:
    """Its own reader, and its default 100 trees, on all cores."""
    import lightgbm

    model = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(file))
    print(model.feature_importance("gain").argsort()[::-1][: int(top)])


def spark_selector():
    """ANOVA, which is the faster of Spark's two criteria for class labels."""
    from pyspark.ml.feature import UnivariateFeatureSelector

    selector = UnivariateFeatureSelector(outputCol="selected", selectionMode="percentile")
    return selector.setFeatureType("continuous").setLabelType("categorical").setSelectionThreshold(0.1)


def load_frame(data: str, width: str):
    from pyspark.sql import SparkSession

    session = SparkSession.builder.getOrCreate()
    session.sparkContext.setLogLevel("WARN")
    if files_of(data)[0].endswith(".parquet"):
        return session.read.parquet(data)
    return session.read.format("libsvm").option("numFeatures", width).load(data)


def spark(data: str, width: str) -> None:
    frame = load_frame(data, width)
    print(len(spark_selector().fit(frame).selectedFeatures))


if __name__ == "__main__":
    {own.__name__: own for own in (polars, sklearn, liblinear, lightgbm, spark)}[sys.argv[1]](*sys.argv[2:])
