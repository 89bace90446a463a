"""How many features a logistic search should take, by searching again within folds of the rows."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sparsefs_spark.models import logistic
from sparsefs_spark.models.sample import Sample
from sparsefs_spark.models.trial import mean_and_error
from sparsefs_spark.subsets.logistic.path import Path

FOLDS = 4
ENOUGH_UNSEEN = 5_000  # rows outside the largest class; once the folds so far have as many, no more are searched
KEPT_OF_ALL, KEPT_OF_BEST = 0.99, 0.998  # the shares of two gains that a size must reach
# The standard errors by which a gain must be above 0. A subset of noise loses on unseen rows, so it needs fewer.
SURE_OF_ALL, SURE_OF_SUBSET = 3.0, 1.5
PATIENCE = 3  # larger sizes that are tried after one that would do
LARGEST_TRIED, MOST_FEATURES = 1_024, 2_000


class Size(NamedTuple):
    """`is_enough` is false if the search was cut short, or more features would still gain."""

    features: int
    is_enough: bool


class Fold:
    """A path on some of the rows, and the rest of them."""

    def __init__(self, sample: Sample, is_unseen: np.ndarray, begin: Callable[[Sample], Path]) -> None:
        self.path, self.unseen = begin(sample.take(np.flatnonzero(~is_unseen))), sample.take(np.flatnonzero(is_unseen))

    def losses(self, penalty: float | None = None) -> np.ndarray:
        """Those of the path's model, or of one on the same terms at another `penalty`."""
        path, model = self.path, self.path.model
        if penalty:
            model = logistic.fit(path.sample.only(path.terms), penalty, model.coefficients)
        return logistic.predict(self.unseen.only(path.terms), model.coefficients)[0]


def rarer_rows(sample: Sample) -> int:
    """How many rows are outside the largest class, whatever they weigh."""
    return int(len(sample) - np.bincount(sample.classes).max())


def folds_to_test(sample: Sample) -> int:
    """Many rows need fewer than all `FOLDS`, and too few rows have none."""
    rarer = rarer_rows(sample)
    return min(FOLDS, math.ceil(ENOUGH_UNSEEN * FOLDS / rarer)) if rarer >= FOLDS else 0


def choose_size(sample: Sample, begin: Callable[[Sample], Path], out_of_time: Callable[[], bool], seed: int) -> Size:
    """The fewest features that do as well on unseen rows as any more, and surely nearly as well as all.

    Few positives make the standard errors wide, and so the size larger. `begin` starts a path on some of the rows.
    """
    if not (count := folds_to_test(sample)):
        return Size(MOST_FEATURES, False)
    places = sample.folds(FOLDS, seed)
    folds = [Fold(sample, places == fold, begin) for fold in range(count)]
    weights, least = np.concatenate([fold.unseen.weights for fold in folds]), folds[0].path.size
    blind = np.concatenate([fold.losses() for fold in folds])
    with_all, penalty = (blind, None) if out_of_time() else _losses_with_all(folds)
    gain_of_all, error = mean_and_error(blind - with_all, weights)
    all_gain = gain_of_all > SURE_OF_ALL * error

    sizes, gains, suffices = [least], [0.0], [not all_gain]
    for size in _sizes(least):
        for fold in folds:
            fold.path.grow(size, out_of_time)
        if out_of_time():
            return Size(MOST_FEATURES, False)
        losses = np.concatenate([fold.losses() for fold in folds])
        if all_gain:  # or a subset could trail all features by its penalty alone
            losses = min(losses, np.concatenate([fold.losses(penalty) for fold in folds]), key=weights.dot)
        gain, error = mean_and_error(blind - losses, weights)
        is_near_all = gain - mean_and_error(with_all - losses, weights)[1] >= KEPT_OF_ALL * gain_of_all
        suffices.append(is_near_all if all_gain else gain > SURE_OF_SUBSET * error)
        sizes.append(size)
        gains.append(gain)
        best = max(np.compress(suffices, gains), default=np.inf)
        chosen = next((at for at, own in enumerate(gains) if suffices[at] and own >= KEPT_OF_BEST * best), None)
        is_spent = not any(fold.path.fitting(len(fold.path.units.owners)).any() for fold in folds)
        if is_spent or (chosen is not None and len(sizes) - chosen > PATIENCE and size >= least + 16):
            break
    if chosen is None:
        return Size(max(size, MOST_FEATURES), is_spent)
    return Size(sizes[chosen], True) if is_spent or size > sizes[chosen] else Size(max(size, MOST_FEATURES), False)


def _sizes(least: int) -> Iterator[int]:
    added = 0
    while added < LARGEST_TRIED:
        added = min(added + max(1, added // 3), LARGEST_TRIED)
        yield least + added


def _losses_with_all(folds: list[Fold]) -> tuple[np.ndarray, float | None]:
    """With all that a path may take, and so with nothing unpaid. Also the penalty, which the first fold chooses."""
    losses, penalty = [], None
    for fold in folds:
        path, owners = fold.path, fold.path.units.owners
        is_offered = np.append(path.fitting(len(owners)), False)
        terms = np.append(path.terms, np.flatnonzero(is_offered[owners]))
        training, unseen = path.sample.only(terms), fold.unseen.only(terms)
        model = logistic.fit(training, penalty) if penalty else logistic.tune(training, unseen)
        penalty = model.penalty
        losses.append(logistic.predict(unseen, model.coefficients)[0])
    return np.concatenate(losses), penalty
