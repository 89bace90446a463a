"""Two-class tasks made from public data, and the models that judge a choice of features on them.

A data folder holds real/NAME.libsvm.gz, multilabel/bibtex.libsvm.gz, and the files of `TABLES` in tables/.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from peers import load_matrix
from scipy.sparse import csr_array, csr_matrix
from scipy.special import xlogy
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OneHotEncoder

import sparsefs_spark

MOST_OF_A_CLASS = 15_000  # rows
TREES = {"objective": "binary", "num_leaves": 15, "min_data_in_leaf": 5, "min_data_in_bin": 1, "lambda_l2": 2}
TREES |= {"feature_fraction": 0.7, "force_col_wise": True, "num_threads": 1, "verbose": -1}


class Rows(NamedTuple):
    matrix: csr_array
    labels: np.ndarray  # 1 is the positive class

    def only(self, columns: np.ndarray) -> "Rows":
        return Rows(self.matrix[:, columns], self.labels)

    def logarithms(self) -> csr_matrix:
        """The values for a linear model, with 32-bit indices for LIBLINEAR. A flag stays 1."""
        own = self.matrix
        values = np.copysign(np.log2(1 + abs(own.data)), own.data)
        return csr_matrix((values, own.indices.astype(np.int32), own.indptr.astype(np.int32)), own.shape)


def libsvm(file: Path, positive: float | None = None) -> Rows:
    """One class against the rest: by default the rarest."""
    matrix, labels = load_svmlight_file(str(file))
    classes, rows = np.unique(labels, return_counts=True)
    positive = classes[rows == rows.min()][-1] if positive is None else positive
    return Rows(csr_array(matrix), (labels == positive).astype(int))


def _real(name: str, positive: float, data: Path) -> Rows:
    return libsvm(data / f"real/{name}.libsvm.gz", positive)


def _bibtex(place: int, data: Path) -> Rows:
    """The tag that is the `place`-th most common."""
    matrix, tags = load_svmlight_file(str(data / "multilabel/bibtex.libsvm.gz"), multilabel=True)
    known, rows = np.unique(np.concatenate(tags), return_counts=True)
    tag = known[np.argsort(-rows, kind="stable")[place - 1]]
    return Rows(csr_array(matrix), np.array([tag in own for own in tags], int))


def _blog_comments(data: Path) -> Rows:
    """Whether a post gets any comment, in every fifth row."""
    values = pd.read_csv(data / "tables/blogfeedback.csv.gz", header=None).to_numpy(float)[::5]
    return Rows(csr_array(values[:, :-1]), (values[:, -1] > 0).astype(int))


def _generated(_: Path) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        sparsefs_spark.generate(rows=100_000, seed=4711, out=f"{folder}/rows", quiet=True)
        matrix, labels = load_matrix(f"{folder}/rows")
    return Rows(csr_array(matrix), labels.astype(int))


class Table(NamedTuple):
    """A raw table, which gets a feature for each value. Columns go by place, and `amounts` by powers of two."""

    file: str
    has_header: bool
    label: int
    columns: list[int]
    amounts: tuple[int, ...] = ()

    def __call__(self, data: Path) -> Rows:
        separator = "\t" if ".tsv" in self.file else ","
        cells = pd.read_csv(data / "tables" / self.file, sep=separator, header=None, skiprows=int(self.has_header))
        for column in self.amounts:
            cells[column] = np.floor(np.log2(1 + cells[column].clip(lower=0)))
        matrix = OneHotEncoder().fit_transform(cells[self.columns].apply(lambda own: pd.factorize(own)[0]))
        labels = cells[self.label]
        return Rows(csr_array(matrix), (labels == labels.value_counts().idxmin()).to_numpy(int))


TABLES = {
    "talkingdata": Table("talkingdata.csv.gz", True, 7, [*range(5)]),
    "amazon_access": Table("amazon_access.csv.gz", True, 0, [*range(1, 10)]),
    "criteo_10k": Table("criteo_10k.tsv.gz", False, 0, [*range(1, 40)], tuple(range(1, 14))),
    "census": Table("census.csv.gz", False, 41, [*range(24), *range(25, 41)], (5, 16, 17, 18)),
}
Tasks = dict[str, Callable[[Path], Rows]]
# The search's defaults were chosen on these, among others, so they may flatter it.
FAMILIAR: Tasks = {
    **{
        name: partial(_real, name, 1)
        for name in ("farm_ads", "internet_ads", "msweb", "reuters_grain", "sms_spam", "w8a")
    },
    **TABLES,
}
# No default was chosen on these tasks. Keep it so. criteo_2k has the first rows of criteo_10k, with raw counts.
FRESH: Tasks = {
    **{f"bibtex_{place}": partial(_bibtex, place) for place in (3, 5, 6)},
    **{f"reviews_{label}": partial(_real, "reviews", label) for label in (2, 3)},
    "criteo_2k": partial(_real, "criteo_2k", 1),
    "blog_comments": _blog_comments,
    "generated": _generated,
}


def divided(rows: Rows) -> tuple[Rows, Rows]:
    """Two thirds for training and a third for testing, with the features that occur in training."""
    random = np.random.default_rng(1)
    kept = np.concatenate([random.permutation(np.flatnonzero(rows.labels == own))[:MOST_OF_A_CLASS] for own in (0, 1)])
    training, test = train_test_split(kept, test_size=1 / 3, stratify=rows.labels[kept], random_state=1)
    matrix = rows.matrix[:, np.unique(rows.matrix[training].indices)]
    return Rows(matrix[training], rows.labels[training]), Rows(matrix[test], rows.labels[test])


def liblinear(**settings: float) -> LogisticRegression:
    """LIBLINEAR penalises the intercept too, which a large scaling all but undoes."""
    return LogisticRegression(solver="liblinear", intercept_scaling=10, tol=1e-3, random_state=0, **settings)


def _log_loss(labels: np.ndarray, chances: np.ndarray | float) -> float:
    return -float(np.mean(xlogy(labels, chances) + xlogy(1 - labels, 1 - chances)))


def _ridge_loss(training: Rows, test: Rows) -> float:
    seen, unseen, losses = training.logarithms(), test.logarithms(), [np.inf]
    for power in range(-3, 4):
        model = liblinear(alpha=3.0**-power).fit(seen, training.labels)
        losses.append(_log_loss(test.labels, model.predict_proba(unseen)[:, 1]))
        if losses[-1] > losses[-2]:
            break
    return min(losses)


def _trees_loss(training: Rows, test: Rows) -> float:
    seen = lightgbm.Dataset(training.logarithms(), training.labels)
    unseen, stop = seen.create_valid(test.logarithms(), test.labels), lightgbm.early_stopping(10, verbose=False)
    model = lightgbm.train(TREES | {"learning_rate": 0.15}, seen, 200, [unseen], callbacks=[stop])
    return model.best_score["valid_0"]["binary_logloss"]


JUDGES = {"logistic regression": _ridge_loss, "LightGBM": _trees_loss}


def gain(judge: str, training: Rows, test: Rows) -> float:
    """The share of the test log loss that a judge saves, at the penalty or the number of trees that saves most."""
    return 1 - JUDGES[judge](training, test) / _log_loss(test.labels, training.labels.mean())
