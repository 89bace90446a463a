"""Forward search by the logistic measure, which adds several units for each fit of the model."""

import time
from functools import partial
from typing import cast

import numpy as np

from sparsefs_spark.subsets.logistic.buying import begin, require_affordable
from sparsefs_spark.subsets.logistic.measure import LogisticLoss
from sparsefs_spark.subsets.logistic.path import Path, Units
from sparsefs_spark.subsets.logistic.sizing import choose_size
from sparsefs_spark.subsets.methods.kinds import WIDE, Strategy
from sparsefs_spark.subsets.methods.run import Ending, Run
from sparsefs_spark.subsets.options import Step, Stop


def forward_by_rounds(run: Run) -> Ending:
    """The value after a round is measured, and is shared out among the round's steps by their estimated gains."""
    measure = cast(LogisticLoss, run.measure)
    require_affordable(run.kept, run.options)
    units = Units.of(run.units, measure.terms)
    most, stop = _size(run, measure)
    path = begin(measure.sample, units, run.kept, run.options)
    if run.kept:
        value = measure.blind_goal - path.goal
        run.take_or_replay(Step("keep", run.kept, value, value))
    while not run.out_of_time():
        picks = _saved_round(run, path, most) or path.propose(most)
        if not picks:
            is_full = path.size == run.options.size or path.fitting(len(units.owners)).any()
            return Ending(run.columns, stop if is_full else "no candidates left")
        taken, shares = [unit for unit, _ in picks], np.cumsum([gain + 1e-300 for _, gain in picks])
        path.add(taken)
        values = np.interp(shares, [0, shares[-1]], [run.value, measure.blind_goal - path.goal]).round(12).tolist()
        for unit, value in zip(taken, values, strict=True):
            is_new = len(run.steps) >= len(run.saved)
            if is_new and run.options.tolerance is not None and value - run.value <= run.tolerance:
                return Ending(run.columns, "tolerance")
            run.take_or_replay(
                Step("add", units.columns[unit], value - run.value, value, is_measured=unit == taken[-1])
            )
    return Ending(run.columns, "time limit")


def _size(run: Run, measure: LogisticLoss) -> tuple[int, Stop]:
    """The most columns to take, and the reason to stop there. Finding it may take two thirds of the time."""
    if run.options.size is not None or run.options.tolerance is not None:
        return run.size, "size"
    deadline = (time.monotonic() + 2 * run.deadline) / 3
    lucky = set(run.options.lucky)
    units = Units.of([unit for unit in run.units if unit[0] not in lucky], measure.terms)
    start = partial(begin, units=units, kept=run.kept, options=run.options)
    size = choose_size(measure.sample, start, lambda: time.monotonic() >= deadline, run.options.seed)
    if size.is_enough:
        return size.features, "no improvement"
    return size.features, "time limit" if time.monotonic() >= deadline else "most features"


def _saved_round(run: Run, path: Path, most: int) -> list[tuple[int, float]]:
    """The units of the next round, if all of it was saved."""
    left = run.saved[len(run.steps) :]
    steps = left[: next((count for count, step in enumerate(left, 1) if step.is_measured), 0)]
    if not steps:
        return []
    places = {run.units[unit]: unit for unit in np.flatnonzero(path.fitting(most)).tolist()}
    run.require_fit(all(step.columns in places for step in steps))
    return [(places[step.columns], 1.0) for step in steps]


FORWARD = Strategy(forward_by_rounds, WIDE, "logistic")
