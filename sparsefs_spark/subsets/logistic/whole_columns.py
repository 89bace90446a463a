"""The search of `--unit column`. Its units are the groups, one for each of the data's columns."""

from collections.abc import Iterator
from itertools import chain
from typing import cast

import numpy as np
from scipy.sparse import csr_array

from sparsefs_spark.errors import InputError, plural
from sparsefs_spark.subsets.logistic.buying import require_affordable
from sparsefs_spark.subsets.logistic.fold_fits import FoldFits
from sparsefs_spark.subsets.logistic.measure import LogisticLoss
from sparsefs_spark.subsets.logistic.path import Units
from sparsefs_spark.subsets.logistic.sizing import (
    FOLDS,
    KEPT_OF_BEST,
    SURE_OF_ALL,
    SURE_OF_SUBSET,
    folds_to_test,
    rarer_rows,
)
from sparsefs_spark.subsets.methods.kinds import WIDE, Strategy
from sparsefs_spark.subsets.methods.run import Ending, Run
from sparsefs_spark.subsets.options import Step, Stop

# The columns that are fitted for one step. With few rows their estimates are poor, and their fits are cheap.
FEWEST_CONTESTANTS, MOST_CONTESTANTS, ROWS_OF_CONTESTANTS = 4, 12, 200_000
KEPT = -1  # the owner of the terms that must stay
PLACE_PRICE = 0.05  # a share of the budget that is added to each price, so that free columns go by their gain too


class Walk:
    """Adds the column that gains most on unseen rows, or most for its price. At the end it looks for one to drop."""

    def __init__(self, run: Run, units: Units, blind: FoldFits, start: FoldFits, *, by_price: bool = False) -> None:
        self.run, self.units, self.blind, self.fits, self.by_price = run, units, blind, start, by_price
        self.terms = cast(LogisticLoss, run.measure).sample.by_column
        self.marks = self.terms.T @ np.random.default_rng(0).random(self.terms.shape[0])  # equal for equal terms
        self.taken: list[int] = []
        self.value = start.gain_over(blind)[0]
        self.stopped: Stop = "time limit"
        self.kept_terms = units.terms.of(np.array(run.kept, np.int64))
        kept, options = set(run.kept), run.options
        self.room = (options.size or len(options.groups)) - sum(group[0] in kept for group in options.groups)
        if self.room < 0:
            stay = plural((options.size or 0) - self.room, "column")
            raise InputError(f"{stay} must stay, which is more than --top {options.size}")
        unpaid = [price for price in options.prices if price.columns and kept.isdisjoint(price.columns)]
        owners = [np.unique(units.owners[units.terms.starts[list(price.columns)]]) for price in unpaid]
        starts, shape = np.cumsum([0, *map(len, owners)]), (len(unpaid), len(units.sizes) + 1)
        self.covers = csr_array((np.ones(starts[-1]), np.fromiter(chain(*owners), np.int64), starts), shape)[:, :-1]
        self.amounts = np.array([price.amount for price in unpaid], float)
        self.budget = np.inf if options.budget is None else options.budget - options.cost(run.kept)

    def steps(self) -> Iterator[Step]:
        best_by_size = {0: self.value}
        while not self.run.out_of_time():
            if addition := self._addition():
                unit, fits = addition
                self.taken.append(unit)
                yield self._step("add", unit, fits)
            elif removal := self._removal(best_by_size.get(len(self.taken) - 1, np.inf)):
                unit, fits = removal
                self.taken.remove(unit)
                yield self._step("remove", unit, fits)
            else:
                return
            best_by_size[len(self.taken)] = max(self.value, best_by_size.get(len(self.taken), -np.inf))
        self.stopped = "time limit"

    def _step(self, action: str, unit: int, fits: FoldFits) -> Step:
        before, self.fits, self.value = self.value, fits, fits.gain_over(self.blind)[0]
        return Step("add" if action == "add" else "remove", self.units.columns[unit], self.value - before, self.value)

    def _addition(self) -> tuple[int, FoldFits] | None:
        is_open = ~np.isin(np.arange(len(self.units.sizes)), self.taken)
        is_paid = self.covers @ ~is_open > 0
        prices = self.covers.T @ (self.amounts * ~is_paid)
        is_open &= prices + self.amounts[is_paid].sum() <= self.budget * (1 + 1e-12)
        if len(self.taken) >= self.room or not is_open.any():
            self.stopped = "size" if self.run.options.size and len(self.taken) >= self.room else "no candidates left"
            return None
        divisors = prices + (PLACE_PRICE * self.budget or 1) if self.by_price else np.ones(len(prices))
        worths = self.fits.estimator()(self.terms, self.units.owners, len(prices) + 1)[:-1] / divisors
        best, most = None, -np.inf
        is_open &= self._are_new()
        count = np.clip(ROWS_OF_CONTESTANTS // self.terms.shape[0], FEWEST_CONTESTANTS, MOST_CONTESTANTS)
        for unit in np.flatnonzero(is_open)[np.argsort(-worths[is_open], kind="stable")][:count].tolist():
            fits = self.fits.adding(unit, self.terms[:, self.units.terms_of([unit])])
            gain, error = fits.gain_over(self.fits)
            if gain > self._least_gain(error) and gain / divisors[unit] > most + 1e-12:
                best, most = (unit, fits), gain / divisors[unit]
        self.stopped = "no improvement" if self.run.options.tolerance is None else "tolerance"
        return best

    def _are_new(self) -> np.ndarray:
        """Whether each column has a term that the model lacks. A copy would gain only by weakening the penalty."""
        owners = self.units.owners
        held = np.append(np.flatnonzero(np.isin(owners, self.taken)), self.kept_terms)
        return np.isin(np.arange(len(self.units.sizes)), owners[~np.isin(self.marks, self.marks[held])])

    def _least_gain(self, error: float) -> float:
        if self.run.options.size or self.run.options.tolerance is not None:
            return self.run.tolerance
        # Even a perfect column gains only about √n standard errors from n positives.
        first = np.clip(np.sqrt(rarer_rows(self.blind.sample) / 2), SURE_OF_SUBSET, SURE_OF_ALL)
        return max((SURE_OF_SUBSET if self.taken else first) * error, (1 - KEPT_OF_BEST) * self.value, 1e-10)

    def _removal(self, to_beat: float) -> tuple[int, FoldFits] | None:
        """A column without which the others beat every earlier subset of as many, and lose next to nothing."""
        slight = (1 - KEPT_OF_BEST) * abs(self.value)
        for unit in self.taken[:-1]:
            if self.run.out_of_time():
                break
            fits = self.fits.without(unit)
            if fits.gain_over(self.blind)[0] > max(to_beat + slight, self.value - slight):
                return unit, fits
        return None


def whole_columns(run: Run) -> Ending:
    """With a budget, it walks once by gain and once by gain for the price, and tells the better walk."""
    measure = cast(LogisticLoss, run.measure)
    require_affordable(run.kept, run.options)
    if not folds_to_test(measure.sample):
        raise InputError(f"--unit column needs at least {FOLDS} rows outside the largest class")
    kept = set(run.kept)
    units = Units.of([group for group in run.options.groups if group[0] not in kept], measure.terms)
    start = blind = FoldFits.blind(measure.sample, run.options.seed)
    if run.kept:
        start = blind.adding(KEPT, measure.sample.by_column[:, measure.terms.of(np.array(run.kept))])
    walk = Walk(run, units, blind, start)
    if run.kept:
        run.take_or_replay(Step("keep", run.kept, walk.value, walk.value))
    steps = walk.steps()
    if run.options.budget is not None:
        walks = [(own, list(own.steps())) for own in (walk, Walk(run, units, blind, start, by_price=True))]
        walk, taken = max(walks, key=lambda own: own[0].value)
        steps = iter(taken)
    for step in steps:
        run.take_or_replay(step)
    return Ending(run.columns, walk.stopped)


WHOLE_COLUMNS = Strategy(whole_columns, WIDE, "logistic")
