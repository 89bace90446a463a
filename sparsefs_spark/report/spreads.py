"""A feature's distribution by class, reduced to a few bars."""

from dataclasses import dataclass

import numpy as np

from sparsefs_spark.report.formats import clipped
from sparsefs_spark.scoring.classes import Classes, Ranges
from sparsefs_spark.scoring.distributions import Distributions
from sparsefs_spark.selection.value_ranges import Ends, range_ends, range_names, range_starts
from sparsefs_spark.settings.labels import is_numeric

MOST_LISTED = 100  # features that have a full row on the page, with bars
MOST_RANGES = 5
MOST_BARS = 6


@dataclass(frozen=True)
class Spread:
    """`shares[k, i]` is the share of the rows of `classes[k]` whose value is in `ranges[i]`. The rest are zeros.

    A number that most rows have tells by its size. It also has the `rates` of the class `rated`, by ascending value.
    """

    classes: list[str]
    ranges: list[str]
    shares: np.ndarray
    rated: str
    rates: dict[str, float]


class Spreads(dict[int, Spread]):
    """Those of a selection's first features. They are taken from a reading of the counts that is made anyway."""

    def __init__(self, classes: Classes) -> None:
        self.classes = classes

    def add(self, d: Distributions, lines: np.ndarray, rated: np.ndarray) -> None:
        """`lines` are the features' places in `selected.csv`, and `rated` the classes that their lifts are about."""
        for place in np.flatnonzero(lines < MOST_LISTED).tolist():
            self[int(d.features[place])] = _spread(*d.of(place), self.classes, int(rated[place]))


def _spread(x: np.ndarray, n: np.ndarray, classes: Classes, rated: int) -> Spread:
    """Pool the non-zero values into ranges, and the classes that have the feature least into one."""
    zeros, x, n, sizes = n[:, x == 0].sum(1), x[x != 0], n[:, x != 0], classes.weights
    starts = range_starts(x, (1 / sizes) @ n, MOST_RANGES)
    n, ends = np.add.reduceat(n, starts, axis=1), range_ends(x, starts)
    ranges = range_names(ends)
    rates = _rates(ends, ranges, n, zeros, rated) if len(x) > 1 and n.sum() > zeros.sum() else {}
    if len(classes) <= MOST_BARS or isinstance(classes, Ranges):
        shown, others = np.array([1, 0] if classes.positive else range(len(classes))), np.arange(0)
    else:
        shown, others = np.split(np.argsort(-n.sum(1) / sizes, kind="stable"), [MOST_BARS - 1])
    names, shares = [_class_title(classes, code) for code in shown], n[shown] / sizes[shown, None]
    if len(others):
        names.append(f"{len(others):,} others")
        shares = np.vstack([shares, n[others].sum(0) / sizes[others].sum()])
    return Spread(names, ranges, shares, _class_title(classes, rated), rates)


def _rates(ends: Ends, ranges: list[str], n: np.ndarray, zeros: np.ndarray, rated: int) -> dict[str, float]:
    """The zeros join a range that has both signs, or else stand alone in their place."""
    groups, place = list(zip(ranges, n.T, strict=True)), sum(high < 0 for _, high in ends)
    if place < len(ends) and ends[place][0] < 0:
        groups[place] = ranges[place], n[:, place] + zeros
    else:
        groups.insert(place, ("0", zeros))
    return {name: float(own[rated] / own.sum()) for name, own in groups if own.any()}


def _class_title(classes: Classes, code: int) -> str:
    """A bare number beside a bar would pass for a value."""
    name = classes.names[code]
    return f"amount {name}" if isinstance(classes, Ranges) else f"class {name}" if is_numeric(name) else clipped(name)
