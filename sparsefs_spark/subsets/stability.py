"""How often a search chooses the same features again from half of its rows (Meinshausen and Bühlmann, 2010)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sparsefs_spark.errors import InputError
from sparsefs_spark.models.sampling import Drawn
from sparsefs_spark.subsets.distinct import patterns_of
from sparsefs_spark.subsets.methods.registry import measure_name
from sparsefs_spark.subsets.options import SearchOptions, Subset
from sparsefs_spark.subsets.patterns import Patterns
from sparsefs_spark.subsets.search import search


def patterns_for(drawn: Drawn, options: SearchOptions) -> Patterns:
    """The rows as the search's measure takes them."""
    if measure_name(options) == "logistic":
        return patterns_of(drawn, balanced=False, merged=False).in_own_rows()
    return patterns_of(drawn, options.balanced)


def chosen_again(drawn: Drawn, options: SearchOptions, chosen: Subset, count: int) -> Iterator[np.ndarray]:
    """For each of `count` random halves of the rows, which `chosen` columns a search for as many chooses.

    Halves vary about as much as fresh rows would. Rows drawn with replacement do too, but favour what luck favoured.
    """
    if np.sort(drawn.taken)[-2] < 2:
        raise InputError("--resamples needs two classes with at least two rows each")
    options = replace(options, size=max(1, options.size_of(chosen)))
    for number in range(count):
        halves = drawn.sample.folds(2, options.seed + 1 + number // 2)
        half = drawn.sample.take(np.flatnonzero(halves == number % 2))
        found = search(patterns_for(Drawn(half, (drawn.rows + 1) // 2), options), options)
        yield np.isin(chosen, found.columns)
