"""Random search."""

import math
from itertools import accumulate, combinations

import numpy as np

from sparsefs_spark.subsets.measures.base import without
from sparsefs_spark.subsets.methods.kinds import Shortlist, Strategy
from sparsefs_spark.subsets.methods.run import ROUNDING, Ending, Run
from sparsefs_spark.subsets.options import Subset

TRIES_PER_CANDIDATE = 77  # so many failures in a row, for each candidate, end the draws
MOST_LISTED = 20_000  # subsets; if no more than these could still win, each is tried


class _Best:
    """The best subset so far. No value counts for more than `enough`, and of equals the smaller subset wins."""

    def __init__(self, run: Run) -> None:
        self._run, self._enough = run, math.inf
        if run.measure.monotone:
            self._enough = run.measure.value(run.everything) - (run.options.tolerance or 0)
        self.columns = run.everything[: run.size]
        self._value = min(run.measure.value(self.columns), self._enough)

    @property
    def room(self) -> int:
        """The most columns that a winner can add to the kept ones."""
        is_enough = self._value >= self._enough - ROUNDING
        most = len(self.columns) - 1 if is_enough else min(self._run.size, len(self._run.everything))
        return most - len(self._run.kept)

    def is_beaten_by(self, added: Subset) -> bool:
        """Try the kept columns with these, and take them if they win."""
        columns = self._run.kept + added
        value = min(self._run.measure.value(columns), self._enough)
        wins = value > self._value + ROUNDING or (value >= self._value - ROUNDING and len(columns) < len(self.columns))
        if wins:
            self.columns, self._value = columns, value
        return wins


def las_vegas(run: Run) -> Ending:
    """Draw random subsets until many in a row bring no improvement (Liu and Setiono, 1996).

    With a monotone measure this is LVF: the smallest subset as good as all candidates, less the tolerance. With any
    other it is LVW: the best subset, or of equals the smaller. Ours draws a size first, and only sizes that could
    win, where theirs tosses a coin for each feature. Until a subset within the size is good enough, LVF keeps the best.
    Draws repeat and miss, so once few subsets could win, ours tries them all. Only then has it "finished".
    """
    random, best, failures = np.random.default_rng(run.options.seed), _Best(run), 0
    free = without(run.everything, run.kept)
    counts = accumulate(math.comb(len(free), size) for size in range(1, len(free) + 1))
    listable = next((size for size, count in enumerate(counts) if count > MOST_LISTED), len(free))
    while best.room > listable:
        if run.out_of_time():
            return run.finish(best.columns, "time limit", optimal=False)
        if failures >= TRIES_PER_CANDIDATE * len(free):
            return run.finish(best.columns, "no improvement", optimal=False)
        drawn = random.choice(free, random.integers(1, best.room + 1), replace=False)
        failures = 0 if best.is_beaten_by(tuple(drawn.tolist())) else failures + 1
    for size in range(1, best.room + 1):
        for added in combinations(free, size):
            if size > best.room:
                break
            if run.out_of_time():
                return run.finish(best.columns, "time limit", optimal=False)
            best.is_beaten_by(added)
    return run.finish(best.columns, "finished", optimal=True)


LAS_VEGAS = Strategy(las_vegas, Shortlist(24, 2, 2000), "consistency", stepwise=False)
