"""Sets of features, judged by the logistic model on rows that it never saw."""

from dataclasses import dataclass

import numpy as np

from sparsefs_spark.models import logistic
from sparsefs_spark.models.metrics import mean_over_classes, measure
from sparsefs_spark.models.sample import Sample
from sparsefs_spark.models.terms import encoded
from sparsefs_spark.selection.selected_csv import Z_95


@dataclass(frozen=True)
class Judged:
    """The model on some columns, and its log loss on each unseen row."""

    columns: np.ndarray
    model: logistic.Model
    losses: np.ndarray


class Trial:
    """Training rows and unseen rows with the same columns, as terms. `nothing` is the model on no column.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> rows = Sample(csr_array([[1.0, 1], [1, 0], [0, 1], [0, 0]]), np.array([1, 1, 0, 0]), np.full(4, 50.0), 2)
    >>> trial = Trial(rows, rows)
    >>> [round(trial.figures(trial.judge(np.array([column])))["log_loss_saved"], 2) for column in (0, 1)]
    [1.0, 0.0]
    """

    def __init__(self, training: Sample, unseen: Sample) -> None:
        self.terms, self.training = encoded(training)
        self.unseen = self.terms.encode(unseen)
        self.nothing = self.judge(np.empty(0, np.int64))

    def judge(self, columns: np.ndarray, near: Judged | None = None, *, tunes: bool = True) -> Judged:
        """Fit the columns, at the penalty that suits the unseen rows best, or unless it `tunes` at that of `near`.

        A model `near` to theirs saves time.
        """
        if near and not tunes and np.array_equal(columns, near.columns):
            return near
        terms = self.terms.of(columns)
        training, unseen, start = self.training.only(terms), self.unseen.only(terms), None
        if near:
            known = np.zeros((1 + self.training.width, near.model.coefficients.shape[1]))
            known[np.append(0, 1 + self.terms.of(near.columns))] = near.model.coefficients
            start = logistic.Model(known[np.append(0, 1 + terms)], near.model.penalty)
        if start and not tunes:
            model = logistic.fit(training, start.penalty, start.coefficients)
        else:
            model = logistic.tune(training, unseen, start)
        return Judged(columns, model, logistic.predict(unseen, model.coefficients)[0])

    def figures(self, judged: Judged) -> dict[str, float]:
        """The log loss, the share of `nothing`'s that it saves, and the ranking metrics, with 95% intervals."""
        unseen = self.unseen
        chances = logistic.predict(unseen.only(self.terms.of(judged.columns)), judged.model.coefficients)[1]
        targets = [1] if unseen.class_count == 2 else range(unseen.class_count)
        measured = [
            _ranking_metrics(chances[:, output], unseen.classes == target, unseen.weights)
            for output, target in enumerate(targets)
            if unseen.class_rows[target]
        ]
        return {
            "penalty": judged.model.penalty,
            "log_loss": self._mean(judged),
            **self.saved("log_loss_saved", judged, self.nothing),
            **mean_over_classes(measured),
        }

    def saved(self, name: str, judged: Judged, rival: Judged) -> dict[str, float]:
        return share_saved(name, rival.losses - judged.losses, self.nothing.losses, self.unseen.weights)

    def _mean(self, judged: Judged) -> float:
        return float(np.average(judged.losses, weights=self.unseen.weights))


def mean_and_error(figures: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The weighted mean of independent rows' figures, and its standard error."""
    shares = weights / weights.sum()
    mean = (shares * figures).sum()
    return float(mean), float(np.sqrt(((shares * (figures - mean)) ** 2).sum()))


def share_saved(name: str, savings: np.ndarray, blind: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """The rows' `savings` as a share of their `blind` losses, under `name`, and the ends of its 95% interval."""
    mean, error = np.divide(mean_and_error(savings, weights), np.average(blind, weights=weights) or 1).tolist()
    return {name: mean, f"{name}_low": mean - Z_95 * error, f"{name}_high": min(1.0, mean + Z_95 * error)}


def _ranking_metrics(scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    _, places = np.unique(-scores, return_inverse=True)
    positives, negatives = (np.bincount(places, weights * side) for side in (is_positive, ~is_positive))
    return measure(positives, negatives, int(is_positive.sum()), int((~is_positive).sum()))
