"""Our two estimators as a user's script would call them: doors.py estimator|selector FILE_OR_FOLDER [WIDTH]."""

import sys

from peers import load_frame, load_matrix


def estimator(data: str, width: str) -> None:
    from sparsefs_spark.ml import SparseFeatureSelector

    selector = SparseFeatureSelector(outputCol="selected", selectionMode="percentile")
    print(len(selector.fit(load_frame(data, width)).selectedFeatures))


def selector(data: str) -> None:
    from sparsefs_spark.sklearn import SparseSelector

    print(SparseSelector().fit(*load_matrix(data)).get_support().sum())


if __name__ == "__main__":
    {"estimator": estimator, "selector": selector}[sys.argv[1]](*sys.argv[2:])
