"""A logistic model that grows by rounds: estimate every unit's gain, take the best few, and fit again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from sparsefs_spark.models import logistic
from sparsefs_spark.models.curvature import curvature
from sparsefs_spark.models.sample import Sample
from sparsefs_spark.models.terms import Terms
from sparsefs_spark.subsets.logistic.gains import Contest, Slopes
from sparsefs_spark.subsets.options import Subset

ENOUGH_RARE_ROWS, MOST_CAUTION = 400, 2.0
GROWTH, GROWTH_ON_MANY_ROWS = 0.25, 0.6  # a round adds this share of the units so far
MOST_A_ROUND = 400
CONTESTANTS, CONTESTANTS_A_PLACE = 40, 3
MOST_RELATED_TERMS = 2_500  # of the model, and of a contest, whose curvature is computed in full
MOST_TERMS_OF_CONTESTANT = 200
# Late gains are mostly luck, so a unit's gain counts for more if it also gains on its own: up to 1.7 times as much, to
# the power of the caution.
CHANCE_GAIN, SURE_GAIN, LEANING = 5.0, 200.0, 0.15
LONE_ROW_TRUST = 1e-6  # one row is no evidence, so a feature with no more comes after all others


def caution(sample: Sample) -> float:
    """The penalty while choosing. With few rows outside the largest class, more of each gain is luck."""
    rarer = sample.class_rows.sum() - sample.class_rows.max()
    return float(np.clip(ENOUGH_RARE_ROWS / max(rarer, 1), 1, MOST_CAUTION))


@dataclass(frozen=True)
class Units:
    """What a move may add: columns, and their terms.

    Attributes
    ----------
    sizes, lengths : int arrays, shape (units,)
        How many columns and how many terms each unit has.
    owners : int array, shape (terms,)
        Each term's unit, or the number of units if it is in none.
    prices : array, shape (units,)
    """

    columns: Sequence[Subset]
    terms: Terms
    sizes: np.ndarray
    lengths: np.ndarray
    owners: np.ndarray
    prices: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Subset], terms: Terms, prices: np.ndarray | None = None) -> "Units":
        sizes = np.fromiter(map(len, columns), np.int64, len(columns))
        by_column = np.full(len(terms.scales), len(columns))
        by_column[np.fromiter(chain.from_iterable(columns), np.int64)] = np.repeat(np.arange(len(columns)), sizes)
        owners = np.repeat(by_column, np.diff(terms.starts))
        lengths = np.bincount(owners, minlength=len(columns) + 1)[:-1]
        return cls(columns, terms, sizes, lengths, owners, np.zeros(len(columns)) if prices is None else prices)

    def terms_of(self, units: Sequence[int] | np.ndarray) -> np.ndarray:
        return self.terms.of(np.fromiter(chain.from_iterable(self.columns[unit] for unit in units), np.int64))


class Path:
    """The model on the `kept` columns and the units `taken` so far. The columns of `sample` are terms.

    `goal` is its penalised log loss for a row, and `budget` is what is left to spend on units. Those that are
    `offered` compete by their gain over their `divisors`, by default their sizes.
    """

    def __init__(
        self,
        sample: Sample,
        units: Units,
        kept: Subset,
        *,
        offered: np.ndarray | None = None,
        budget: float = np.inf,
        divisors: np.ndarray | None = None,
    ) -> None:
        self.sample, self.units, self.budget, self.size = sample, units, budget, len(kept)
        matrix = sample.by_column
        self._squares = None if (matrix.data == 1).all() else replace(sample, matrix=logistic.squared(matrix))
        rows = np.bincount(units.owners, np.diff(matrix.indptr), len(units.sizes) + 1)[:-1]
        weights = np.bincount(units.owners, abs(matrix).sign().T @ sample.weights, len(units.sizes) + 1)[:-1]
        self._appeal = np.where((rows < 2) & (weights < 2), LONE_ROW_TRUST, 1.0)
        self._appeal /= units.sizes if divisors is None else divisors
        self._is_open = np.ones(len(units.sizes), bool) if offered is None else offered.copy()
        self._related: tuple[np.ndarray, np.ndarray] | None = None
        self.taken: list[int] = []
        self.terms = units.terms.of(np.array(kept, np.int64))
        chosen, penalty = sample.only(self.terms), caution(sample)
        self._settle(chosen, logistic.fit(chosen, penalty))
        self._appeal *= (self._rough_gains()[1] + CHANCE_GAIN).clip(max=SURE_GAIN) ** (LEANING * penalty)

    def _rough_gains(self) -> tuple[Slopes, np.ndarray]:
        slopes = Slopes(self.sample, self._squares, self._chances, self.model.penalty)
        return slopes, slopes.rough_gains(self.units.owners, len(self.units.sizes) + 1)[:-1]

    def fitting(self, most: int) -> np.ndarray:
        """Which units could still be added, with `most` columns in all."""
        units = self.units
        return self._is_open & (units.sizes <= most - self.size) & (units.prices <= self.budget * (1 + 1e-12))

    def grow(self, most: int, out_of_time: Callable[[], bool] = lambda: False) -> None:
        while not out_of_time() and (picks := self.propose(most)):
            self.add([unit for unit, _ in picks])

    def propose(self, most: int) -> list[tuple[int, float]]:
        """The next round's units, each with its estimated gain after those before it. There are none if none fits."""
        units, is_open = self.units, self.fitting(most)
        if not is_open.any():
            return []
        growth = GROWTH if len(self.sample) < logistic.MANY_ROWS else GROWTH_ON_MANY_ROWS
        places = int(np.clip(len(self.taken) * growth, 1, min(MOST_A_ROUND, most - self.size)))
        slopes, rough = self._rough_gains()
        ranked = np.flatnonzero(is_open)[np.argsort(-(rough * self._appeal)[is_open], kind="stable")]
        small = ranked[units.lengths[ranked] <= MOST_TERMS_OF_CONTESTANT][: CONTESTANTS + CONTESTANTS_A_PLACE * places]
        inside = small[np.cumsum(units.lengths[small]) <= MOST_RELATED_TERMS]
        outside = ranked[: len(inside) + 1][~np.isin(ranked[: len(inside) + 1], inside)][:1]
        bar = (rough * self._appeal)[outside].max(initial=0)
        picks = self._contest(slopes, np.sort(inside), places, most - self.size, bar) if len(inside) else []
        if len(outside) and (not picks or picks[0][1] * self._appeal[picks[0][0]] < bar):
            return [(int(outside[0]), rough[outside[0]])]
        return picks

    def _contest(self, slopes: Slopes, inside: np.ndarray, places: int, room: int, bar: float) -> list:
        """Fill the places from the units `inside`, but stop early once one outside might do better than any."""
        units, budget = self.units, self.budget
        picks: list[tuple[int, float]] = []
        terms = units.terms_of(inside)
        related = np.append(self.terms if len(self.terms) <= MOST_RELATED_TERMS else self.terms[:0], terms)
        whole = curvature(self.sample.by_column[:, related], slopes.amounts, self.model.penalty)
        self._related = related, whole
        contest, is_open = Contest(slopes, terms, units.lengths[inside], whole), np.ones(len(inside), bool)
        while len(picks) < places and is_open.any():
            gains = contest.gains()
            worths = np.where(is_open, gains * self._appeal[inside], -1)
            best = int(np.argmax(worths >= worths.max() * (1 - 1e-9)))
            if picks and worths[best] < bar / 2:
                break
            contest.take(best)
            picks.append((unit := int(inside[best]), float(gains[best])))
            room, budget, is_open[best] = room - units.sizes[unit], budget - units.prices[unit], False
            is_open &= (units.sizes[inside] <= room) & (units.prices[inside] <= budget * (1 + 1e-12))
        return picks

    def add(self, taken: list[int]) -> None:
        new = self.units.terms_of(taken)
        self.terms, self.taken = np.append(self.terms, new), self.taken + taken
        self.size += int(self.units.sizes[taken].sum())
        self.budget -= self.units.prices[taken].sum()
        self._is_open[taken] = False
        chosen, start = self.sample.only(self.terms), np.pad(self.model.coefficients, ((0, len(new)), (0, 0)))
        self._settle(chosen, logistic.fit(chosen, self.model.penalty, start, self._root(chosen)))

    def _root(self, chosen: Sample) -> np.ndarray | None:
        """The Cholesky factor of the curvature of the terms, at the model before the last of them came."""
        related, self._related = self._related, None
        if len(self.terms) > MOST_RELATED_TERMS:
            return None
        if related and np.isin(self.terms, related[0]).all():
            order = np.argsort(related[0])
            places = np.append(0, 1 + order[np.searchsorted(related[0][order], self.terms)])
            return np.linalg.cholesky(related[1][np.ix_(places, places)])
        return logistic.curvature_root(chosen, self.model.penalty, self._chances)

    def _settle(self, chosen: Sample, model: logistic.Model) -> None:
        losses, self._chances = logistic.predict(chosen, model.coefficients)
        self.model, self.goal = model, logistic.goal(chosen, model, losses) / chosen.weights.sum()
