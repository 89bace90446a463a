"""The searches that can prove their answer: exhaustive search, branch and bound, and Focus."""

import math
from itertools import combinations

import numpy as np

from sparsefs_spark.errors import InputError
from sparsefs_spark.subsets.measures.base import without
from sparsefs_spark.subsets.methods.kinds import FEW, Strategy
from sparsefs_spark.subsets.methods.run import ROUNDING, Ending, Run
from sparsefs_spark.subsets.options import Subset

MOST_SUBSETS = 3_000_000
DEFAULT_SLACK = 0.01


def require_within_reach(candidates: int, size: int) -> None:
    if (count := math.comb(candidates, size)) > MOST_SUBSETS:
        raise InputError(
            f"there are {count:,} ways to choose {size} of {candidates} candidates, and exhaustive search tries "
            f"{MOST_SUBSETS:,} at most: take fewer candidates, or use branch-and-bound"
        )


def exhaustive(run: Run) -> Ending:
    """Measure every subset of the size. When time runs out, the answer is at least as good as forward search's."""
    free = without(run.everything, run.kept)
    wanted = min(run.size - len(run.kept), len(free))
    require_within_reach(len(free), wanted)
    best, bound = _greedy_subset(run)
    for positions in combinations(range(len(free) - 1), wanted - 1) if wanted else ():
        if run.out_of_time():
            return run.finish(best, "time limit", optimal=False)
        start, last_units = run.kept + tuple(free[p] for p in positions), run.units[max(positions, default=-1) + 1 :]
        values = run.measure.values_with(start, last_units)
        if values.max() > bound + ROUNDING:
            best, bound = start + last_units[values.argmax()], values.max()
    return run.finish(best, "finished", optimal=True)


def branch_and_bound(run: Run) -> Ending:
    """The best subset of the size by a monotone measure (Narendra and Fukunaga, 1977).

    Ours takes its first bound from forward search, and jumps along paths that do not branch (Yu and Yuan, 1993).
    """
    best, finished, _ = _branch(run, slack=-ROUNDING)
    return run.finish(best, "finished" if finished else "time limit", optimal=finished)


def approximate_branch_and_bound(run: Run) -> Ending:
    """AMB&B (Foroutan and Sklansky, 1987): prune only the nodes that are below the bound by more than the tolerance.

    Theirs seeks the smallest subset under a fixed error, and ours the best of a size, bounded by the best so far.
    The answer is proven only if the measure is monotone or nothing was pruned.
    """
    best, finished, pruned = _branch(run, DEFAULT_SLACK if run.options.tolerance is None else run.options.tolerance)
    optimal = finished and (run.measure.monotone or not pruned)
    return run.finish(best, "finished" if finished else "time limit", optimal)


def focus(run: Run) -> Ending:
    """The smallest subset as consistent as all the candidates, by rising size (Almuallim and Dietterich, 1991).

    Theirs needs noiseless data; ours aims at the value of all candidates, less the tolerance. Features that no such
    subset can do without are fixed first, and backward elimination gives the answer to beat if time runs out.
    """
    best = run.everything
    target = run.measure.value(best) - (run.options.tolerance or 0) - ROUNDING
    needed = run.kept
    for unit in reversed(run.units):
        if run.out_of_time():
            return run.finish(best, "time limit", optimal=False)
        if run.measure.value(without(best, unit)) >= target:
            best = without(best, unit)
        elif run.measure.value(without(run.everything, unit)) < target:
            needed += unit
    free = without(run.everything, needed)
    for count in range(min(len(best), run.size + 1) - len(needed)):
        for added in combinations(free, count):
            if run.out_of_time():
                return run.finish(best, "time limit", optimal=False)
            if run.measure.value(needed + added) >= target:
                return run.finish(needed + added, "finished", optimal=True)
    return run.finish(best, "finished", optimal=True)


def _greedy_subset(run: Run) -> tuple[Subset, float]:
    columns = run.kept + tuple(column for (column,), _ in run.greedy_order(run.everything))
    return columns, run.measure.value(columns)


def _branch(run: Run, slack: float) -> tuple[Subset, bool, bool]:
    """Search the tree of removals. Return the best leaf, whether the search finished, and whether it pruned."""
    best, bound = _greedy_subset(run)
    pruned = False
    nodes = [(run.everything, run.units, math.inf)] if len(run.everything) > run.size else []
    while nodes and not run.out_of_time():
        columns, removable, value = nodes.pop()
        surplus = len(columns) - run.size
        if not surplus:
            if value > bound + ROUNDING:
                best, bound = columns, value
        elif value < bound - slack:
            pruned = True
        elif surplus == len(removable):
            leaf = without(columns, tuple(column for (column,) in removable))
            nodes.append((leaf, [], run.measure.value(leaf)))
        else:
            # The costliest removals head the largest subtrees, which are the likeliest to be pruned, and come last.
            values = run.measure.values_without(columns, removable)
            order = np.argsort(values, kind="stable")
            removable = [removable[index] for index in order]
            for place in range(len(removable) - surplus + 1):
                nodes.append((without(columns, removable[place]), removable[place + 1 :], values[order[place]]))
    return best, not nodes, pruned


EXHAUSTIVE = Strategy(exhaustive, FEW, "distance", stepwise=False, needs_size=True)
BRANCH_AND_BOUND = Strategy(branch_and_bound, FEW, "distance", stepwise=False, needs_size=True, needs_monotone=True)
APPROXIMATE_BRANCH_AND_BOUND = Strategy(approximate_branch_and_bound, FEW, stepwise=False, needs_size=True)
FOCUS = Strategy(focus, FEW, "consistency", stepwise=False, needs_monotone=True)
