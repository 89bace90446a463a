"""The way in to subset search, and the registries of its methods and measures."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

from sparsefs_spark.errors import InputError
from sparsefs_spark.search import mdl, neighbours, poe_acc, tree
from sparsefs_spark.search.bayes_loss import BayesLoss
from sparsefs_spark.search.choice import Choice, check_request
from sparsefs_spark.search.complete import approximate_branch_and_bound, branch_and_bound, exhaustive, focus
from sparsefs_spark.search.correlation import Dependency, Distance, redundancies
from sparsefs_spark.search.estimator_accuracy import EstimatorAccuracy, require_classifier
from sparsefs_spark.search.las_vegas import las_vegas
from sparsefs_spark.search.measure import Measure
from sparsefs_spark.search.options import Outcome, SearchOptions, Step
from sparsefs_spark.search.pairwise import Cmim, Jmi, Mrmr
from sparsefs_spark.search.partition import Consistency, Information
from sparsefs_spark.search.patterns import Patterns
from sparsefs_spark.search.relief import relief
from sparsefs_spark.search.run import Ending, Run, distinct_columns
from sparsefs_spark.search.sequential import backward, forward

SELF_LIMIT = 40.0  # seconds, for a method that could otherwise run for years


@dataclass(frozen=True)
class Shortlist:
    """The candidates that a method takes: `per_feature` times the size but at least `least`, and never over `most`."""

    least: int
    per_feature: int
    most: int


@dataclass(frozen=True)
class Strategy:
    """A method that searches by a measure.

    Attributes
    ----------
    measure : str or class
        The name of its default measure, or the only measure that it works with.
    stepwise : bool
        Whether it moves a step at a time. If so it can resume and take groups; if not it ends by `SELF_LIMIT`.
    """

    search: Callable[[Run], Ending]
    shortlist: Shortlist
    measure: str | type[Measure] = "error"
    stepwise: bool = True
    needs_size: bool = False
    needs_monotone: bool = False


@dataclass(frozen=True)
class Selector:
    """A method that is one function with a measure of its own, and takes no tolerance or time limit.

    Past `most_patterns` or `most_non_zeros` it works on a sample.
    """

    choose: Callable[..., Choice]
    shortlist: Shortlist
    most_patterns: int
    most_non_zeros: int


MEASURES: dict[str, type[Measure]] = {
    "distance": Distance,
    "information": Information,
    "dependency": Dependency,
    "consistency": Consistency,
    "error": BayesLoss,
}

WIDE, NARROW, FEW = Shortlist(1000, 5, 100_000), Shortlist(100, 2, 2000), Shortlist(24, 2, 200)
_whole = partial(Strategy, shortlist=FEW, stepwise=False)

METHODS: dict[str, Strategy | Selector] = {
    "forward": Strategy(forward, WIDE),
    "backward": Strategy(backward, NARROW),
    "floating-forward": Strategy(partial(forward, floating=True), WIDE),
    "floating-backward": Strategy(partial(backward, floating=True), NARROW),
    "mrmr": Strategy(forward, WIDE, Mrmr),
    "jmi": Strategy(forward, WIDE, Jmi),
    "cmim": Strategy(forward, WIDE, Cmim),
    "exhaustive": _whole(exhaustive, measure="distance", needs_size=True),
    "branch-and-bound": _whole(branch_and_bound, measure="distance", needs_size=True, needs_monotone=True),
    "approximate-branch-and-bound": _whole(approximate_branch_and_bound, needs_size=True),
    "focus": _whole(focus, measure="consistency", needs_monotone=True),
    "las-vegas": _whole(las_vegas, measure="consistency", shortlist=Shortlist(24, 2, 2000)),
    "relief": Selector(relief, Shortlist(500, 4, 20_000), neighbours.QUERY_LIMIT, neighbours.POOL_NON_ZEROS),
    "decision-tree": Selector(tree.decision_tree, Shortlist(1000, 4, 20_000), tree.PATTERN_LIMIT, tree.NON_ZERO_LIMIT),
    "mdl": Selector(mdl.mdl, NARROW, mdl.PATTERN_LIMIT, mdl.NON_ZERO_LIMIT),
    "poe-acc": Selector(poe_acc.poe_acc, Shortlist(1000, 4, 20_000), poe_acc.PATTERN_LIMIT, poe_acc.NON_ZERO_LIMIT),
}


def shortlist_size(options: SearchOptions, requested: int | None = None) -> int:
    """How many candidates to gather: the method's default, or the `requested` number if the method can take it.

    Bad options are refused here too, so that a caller learns of them before reading any rows.
    """
    shortlist = _method(options).shortlist
    if requested is None:
        default = max(shortlist.least, shortlist.per_feature * (options.size or 0))
        requested = max(min(default, shortlist.most), options.size or 0)
    if requested > shortlist.most:
        raise InputError(f"{options.method} takes at most {shortlist.most:,} candidates, not {requested:,}")
    return requested


def can_resume(options: SearchOptions) -> bool:
    method = _method(options)
    return isinstance(method, Strategy) and method.stepwise


def search(
    patterns: Patterns,
    options: SearchOptions,
    *,
    on_step: Callable[[Step], None] | None = None,
    resume: Sequence[Step] = (),
) -> Outcome:
    """Choose a subset of the candidates.

    Parameters
    ----------
    on_step : callable, optional
        Called with each new step. A method that is not stepwise tells its steps when it ends.
    resume : sequence of Step
        The steps of an interrupted search with the same patterns and options. The answer is that of an uninterrupted
        one. A method that is not stepwise starts again.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.sparse import csr_array
    >>> matrix = csr_array([[1.0, 1, 0], [1, 1, 1], [0, 0, 1], [0, 0, 0]])
    >>> patterns = Patterns(matrix, np.array([1, 1, 1, 0], np.int32), np.full(4, 10.0), 2)
    >>> search(patterns, SearchOptions(size=2, measure="information")).columns
    (0, 2)
    """
    method = _method(options)
    shortlist_size(options, patterns.width)
    if not patterns.width or (patterns.class_rows > 0).sum() < 2:
        raise InputError("a search needs at least one candidate, and rows of at least two classes")
    if isinstance(method, Selector):
        name, evaluated = options.method, 0
        ending, steps = _select(method, patterns, options)
        sampled = len(patterns.weights) > method.most_patterns or patterns.matrix.nnz > method.most_non_zeros
        if on_step:
            for step in steps:
                on_step(step)
    else:
        unlimited = math.inf if method.stepwise else SELF_LIMIT
        deadline = time.monotonic() + (unlimited if options.time_limit is None else options.time_limit)
        name, measure = _measure(method, options)
        run = Run(patterns, options, measure(patterns, options), deadline, on_step, resume)
        ending = method.search(run)
        steps, evaluated, sampled = run.steps, run.evaluated, run.measure.sampled
    redundant = redundancies(patterns, ending.columns, options.balanced)
    optimal = ending.optimal and not sampled
    return Outcome(ending.columns, name, tuple(steps), ending.stopped, optimal, evaluated, redundant, sampled)


def _select(method: Selector, patterns: Patterns, options: SearchOptions) -> tuple[Ending, list[Step]]:
    """Run the method on the kept columns and those that are no exact copy of another."""
    _, kept = check_request(patterns, options.size, options.keep)
    offered = sorted(kept + distinct_columns(patterns, tuple(kept), sorted(set(range(patterns.width)) - set(kept))))
    distinct = patterns if len(offered) == patterns.width else replace(patterns, matrix=patterns.matrix[:, offered])
    keep = [offered.index(column) for column in kept]
    choice = method.choose(distinct, size=options.size, keep=keep, seed=options.seed, balanced=options.balanced)
    choice = replace(choice, columns=tuple(offered[column] for column in choice.columns))
    steps = [
        Step("keep" if column in options.keep else "add", (column,), gain, value)
        for column, gain, value in zip(choice.columns, choice.gains, accumulate(choice.gains), strict=True)
    ]
    return Ending(choice.columns, "size" if len(steps) == options.size else "finished", choice.optimal), steps


def _measure(method: Strategy, options: SearchOptions) -> tuple[str, type[Measure]]:
    if not isinstance(method.measure, str):
        return options.method, method.measure
    name = options.measure or (method.measure if options.estimator is None else "error")
    if name not in MEASURES:
        raise InputError(f"unknown measure {name!r}: choose from {', '.join(MEASURES)}")
    if options.estimator is not None and name != "error":
        raise InputError(f"an estimator goes with the error measure, not with {name}")
    return name, MEASURES[name] if options.estimator is None else EstimatorAccuracy


def _method(options: SearchOptions) -> Strategy | Selector:
    """Look the method up, and refuse the options that it cannot honour."""
    if options.method not in METHODS:
        raise InputError(f"unknown method {options.method!r}: choose from {', '.join(METHODS)}")
    method = METHODS[options.method]
    if isinstance(method, Selector):
        refused = ["measure", "estimator", "groups", "tolerance", "time_limit"]
    else:
        refused = [] if isinstance(method.measure, str) else ["measure", "estimator"]
        refused += [] if method.stepwise else ["groups"]
        name, measure = _measure(method, options)
        if method.needs_size and options.size is None:
            raise InputError(f"{options.method} needs a size")
        if method.needs_monotone and not measure.monotone:
            monotone = ", ".join(other for other in MEASURES if MEASURES[other].monotone)
            raise InputError(f"{options.method} needs a monotone measure ({monotone}), and {name} is not one")
    for setting in refused:
        if (value := getattr(options, setting)) is not None and (setting != "groups" or len(value)):
            raise InputError(f"{options.method} takes no {setting.replace('_', ' ')}")
    if options.estimator is not None:
        require_classifier(options.estimator)
    return method
