"""The state of one search: what may be chosen, the steps so far, and the clock."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sparsefs_spark.errors import InputError
from sparsefs_spark.subsets.distinct import distinct_columns
from sparsefs_spark.subsets.measures.base import Measure, without
from sparsefs_spark.subsets.methods.picks import check_request
from sparsefs_spark.subsets.options import SearchOptions, Step, Stop, Subset
from sparsefs_spark.subsets.patterns import Patterns

ROUNDING = 1e-10  # values of a measure that are this close count as equal


class Ending(NamedTuple):
    """What a strategy returns."""

    columns: Subset
    stopped: Stop
    optimal: bool = False


class Run:
    """What every strategy works with.

    Attributes
    ----------
    kept : tuple of int
        The columns that must stay, with the rest of their groups.
    units : list of tuple of int
        What a move may add or remove: each other group and lone column, but no exact copy of an earlier one.
    size : int
        The most columns in the answer.
    tolerance : float
        The gain that a unit must exceed.
    saved : sequence of Step
        The steps to resume from.
    columns, value
        The subset after the steps so far, and its measure.
    """

    def __init__(
        self,
        patterns: Patterns,
        options: SearchOptions,
        measure: Measure,
        deadline: float,
        on_step: Callable[[Step], None] | None,
        saved: Sequence[Step],
    ) -> None:
        self.options, self.measure, self.deadline, self._on_step = options, measure, deadline, on_step
        self.kept, self.units = _units(patterns, options)
        self.size, _ = check_request(patterns, options.size if options.unit == "feature" else None, self.kept)
        unset = 0.0 if options.size is None else -math.inf
        self.tolerance = (unset if options.tolerance is None else options.tolerance) + ROUNDING
        self.saved = saved
        self.steps: list[Step] = []
        self.columns: Subset = ()
        self.value = measure.value(())

    @property
    def everything(self) -> Subset:
        """All the columns in play."""
        return self.kept + tuple(column for unit in self.units for column in unit)

    def out_of_time(self) -> bool:
        return time.monotonic() >= self.deadline

    def best_addition(self, columns: Subset, units: Sequence[Subset]) -> tuple[Subset, float]:
        """The unit that is best to add, or of equals the first, and the value with it."""
        units = self.measure.promising(columns, units)
        values = self.measure.values_with(columns, units)
        best = int(np.argmax(values >= values.max() - ROUNDING))
        return units[best], float(values[best])

    def best_removal(self, columns: Subset, units: Sequence[Subset]) -> tuple[Subset, float]:
        """The unit that is best to remove, or of equals the last, and the value without it."""
        values = self.measure.values_without(columns, units)
        best = np.flatnonzero(values >= values.max() - ROUNDING)[-1]
        return units[best], float(values[best])

    def addable(self, most: int) -> list[Subset]:
        """The units outside the subset that would leave it with `most` columns at most."""
        inside, room = set(self.columns), most - len(self.columns)
        return [unit for unit in self.units if len(unit) <= room and unit[0] not in inside]

    def removable(self) -> list[Subset]:
        """The units inside the subset."""
        inside = set(self.columns)
        return [unit for unit in self.units if unit[0] in inside]

    def start_from(self, columns: Subset) -> None:
        self.columns, self.value = columns, self.measure.value(columns)

    def add(self, unit: Subset, value: float) -> None:
        self._take(Step("add", unit, value - self.value, value))

    def remove(self, unit: Subset, value: float) -> None:
        self._take(Step("remove", unit, value - self.value, value))

    def add_kept(self) -> None:
        """Begin an empty subset with the columns that must stay."""
        if self.kept and not self.steps:
            value = self.measure.value(self.kept)
            self._take(Step("keep", self.kept, value - self.value, value))

    def greedy_order(self, columns: Subset) -> list[tuple[Subset, float]]:
        """The additions by which forward search, held to these lone columns, would fill the size."""
        chosen, units, moves = self.kept, [unit for unit in self.units if unit[0] in columns], []
        while units and len(chosen) < self.size:
            unit, value = self.best_addition(chosen, units[:1] if self.out_of_time() else units)
            chosen += unit
            units.remove(unit)
            moves.append((unit, value))
        return moves

    def finish(self, columns: Subset, stopped: Stop, optimal: bool) -> Ending:
        """Tell a subset that was found whole as steps, its most useful feature first, and cut it to the size."""
        self.add_kept()
        for move in self.greedy_order(columns):
            self.add(*move)
        if len(columns) > self.size and stopped == "finished":
            return Ending(self.columns, "size")
        return Ending(self.columns, stopped, optimal)

    def replay(self, step: Step, most: int) -> None:
        """Take a saved step again, without measuring it or telling the caller. It may leave `most` columns."""
        unit = tuple(step.columns)
        if step.action == "keep":
            fits = unit == self.kept and not self.columns
        else:
            moves = self.addable(most) if step.action == "add" else self.removable()
            fits = unit in moves and set(self.kept) <= set(self.columns)
        self.require_fit(fits)
        self._apply(replace(step, columns=unit))

    def require_fit(self, fits: bool) -> None:
        if not fits:
            number = len(self.steps) + 1
            raise InputError(f"saved step {number} is not from a search with these candidates and settings")

    def take_or_replay(self, step: Step) -> None:
        """Take a step or, while saved steps are left, the next of those, which must be the same move."""
        if len(self.steps) >= len(self.saved):
            self._take(step)
        else:
            saved = self.saved[len(self.steps)]
            self.require_fit((saved.action, saved.columns) == (step.action, step.columns))
            self._apply(saved)

    def _apply(self, step: Step) -> None:
        self.columns = without(self.columns, step.columns) if step.action == "remove" else self.columns + step.columns
        self.value = step.value
        self.steps.append(step)

    def _take(self, step: Step) -> None:
        self._apply(step)
        if self._on_step:
            self._on_step(step)


def _units(patterns: Patterns, options: SearchOptions) -> tuple[Subset, list[Subset]]:
    """Sort the columns into those that stay and the units, which are in the order of their first columns."""
    groups = [tuple(sorted(set(map(int, group)))) for group in options.groups if len(group)]
    grouped = [column for group in groups for column in group]
    if outside := [column for column in grouped if not 0 <= column < patterns.width]:
        raise InputError(f"cannot group column {outside[0]}: there are {patterns.width} candidates, counted from 0")
    if len(set(grouped)) < len(grouped):
        raise InputError(f"column {np.bincount(grouped).argmax()} is in more than one group")
    group_of = {column: group for group in groups for column in group}
    _, wanted = check_request(patterns, None, options.keep)
    kept = tuple(dict.fromkeys(member for column in wanted for member in group_of.get(column, (column,))))
    lone = distinct_columns(
        patterns, kept, sorted(set(range(patterns.width)) - set(grouped) - set(kept)), options.prices
    )
    return kept, sorted([(column,) for column in lone] + [group for group in groups if group[0] not in kept])
