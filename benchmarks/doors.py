"""Users' scripts around the estimators: doors.py estimator FILE_OR_FOLDER WIDTH, or selector|f_classif PICKLE."""

import pickle
import sys

from peers import load_frame


def estimator(data: str, width: str) -> None:
    from sparsefs_spark.ml import SparseFeatureSelector

    selector = SparseFeatureSelector(outputCol="selected", selectionMode="percentile")
    print(len(selector.fit(load_frame(data, width)).selectedFeatures))


def load_saved(file: str) -> tuple:
    with open(file, "rb") as source:
        return pickle.load(source)


def selector(file: str) -> None:
    from sparsefs_spark.sklearn import SparseSelector

    print(SparseSelector().fit(*load_saved(file)).get_support().sum())


def f_classif(file: str) -> None:
    from sklearn.feature_selection import SelectPercentile

    print(SelectPercentile().fit(*load_saved(file)).get_support().sum())


if __name__ == "__main__":
    {"estimator": estimator, "selector": selector, "f_classif": f_classif}[sys.argv[1]](*sys.argv[2:])
