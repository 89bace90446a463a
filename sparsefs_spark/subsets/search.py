"""Subset search on patterns in memory, by any of the methods."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import accumulate

from sparsefs_spark.errors import InputError
from sparsefs_spark.models.logistic import on_one_thread
from sparsefs_spark.subsets.distinct import distinct_columns
from sparsefs_spark.subsets.measures.correlation import redundancies
from sparsefs_spark.subsets.methods.kinds import Selector
from sparsefs_spark.subsets.methods.picks import check_request
from sparsefs_spark.subsets.methods.registry import measure_of, method_of, shortlist_size
from sparsefs_spark.subsets.methods.run import Ending, Run
from sparsefs_spark.subsets.options import Outcome, SearchOptions, Step
from sparsefs_spark.subsets.patterns import Patterns

SELF_LIMIT = 40.0  # seconds, for a method that could otherwise run for years


@on_one_thread()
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
    method = method_of(options)
    shortlist_size(options, options.shortlisted or patterns.width)
    if not patterns.width or (patterns.class_rows > 0).sum() < 2:
        raise InputError("a search needs at least one candidate, and rows of at least two classes")
    if isinstance(method, Selector):
        name = options.method
        ending, steps = _select(method, patterns, options)
        sampled = len(patterns.weights) > method.most_patterns or patterns.matrix.nnz > method.most_non_zeros
        if on_step:
            for step in steps:
                on_step(step)
    else:
        default_limit = math.inf if method.stepwise else SELF_LIMIT
        deadline = time.monotonic() + (default_limit if options.time_limit is None else options.time_limit)
        name, measure = measure_of(method, options)
        run = Run(patterns, options, measure(patterns, options), deadline, on_step, resume)
        ending = method.search(run)
        steps, sampled = run.steps, run.measure.sampled
    compared = ending.columns if options.unit == "feature" else ()
    redundant = redundancies(patterns, compared, options.balanced, options.shortlisted)
    optimal = ending.optimal and not sampled
    return Outcome(ending.columns, name, tuple(steps), ending.stopped, optimal, redundant, sampled)


def _select(method: Selector, patterns: Patterns, options: SearchOptions) -> tuple[Ending, list[Step]]:
    """Run the method on the kept columns and those that are no exact copy of another."""
    _, kept = check_request(patterns, options.size, options.keep)
    offered = sorted(kept + distinct_columns(patterns, tuple(kept), sorted(set(range(patterns.width)) - set(kept))))
    distinct, keep = patterns.with_columns(offered), [offered.index(column) for column in kept]
    choice = method.choose(distinct, size=options.size, keep=keep, seed=options.seed, balanced=options.balanced)
    columns = tuple(offered[column] for column in choice.columns)
    steps = [
        Step("keep" if column in options.keep else "add", (column,), gain, value)
        for column, gain, value in zip(columns, choice.gains, accumulate(choice.gains), strict=True)
    ]
    return Ending(columns, "size" if len(steps) == options.size else "finished", choice.optimal), steps
