"""From the table's labels to the classes that are scored against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparsefs_spark.counts.table import Origin
from sparsefs_spark.data.amounts import RANGES, bounds, rounded, spelled
from sparsefs_spark.errors import InputError, first_few, quoted
from sparsefs_spark.settings.labels import label_order

REST = "(rest)"
ROWS_A_RANGE = 20  # of amounts, at least, on average


@dataclass(frozen=True)
class Classes:
    """The classes in order. Of two, the positive one is last.

    `weights` are the classes' sizes. They include `scale`, which lifts a mean row weight below 1 to 1.
    """

    names: tuple[str, ...]
    rows: np.ndarray
    weights: np.ndarray
    scale: float
    merges_rest: bool

    def __len__(self) -> int:
        return len(self.names)

    @property
    def positive(self) -> str | None:
        return self.names[1] if len(self) == 2 else None

    def owners(self, labels: Sequence[Any]) -> np.ndarray:
        """The row of `rows` and `weights` that goes with each label. Only the classes of many targets have several."""
        return np.zeros(len(labels), np.int64)

    def codes(self, labels: Sequence[Any]) -> np.ndarray:
        """The class of each label, or -1 if it has none."""
        places = {name: place for place, name in enumerate(self.names)}
        return np.array([places.get(label, 0 if self.merges_rest else -1) for label in labels], np.int64)


@dataclass(frozen=True)
class Ranges(Classes):
    """The classes of an amount, ascending. Each but the first starts at one of the `edges`, in labels of `digits`."""

    edges: np.ndarray
    digits: int

    def codes(self, labels: Sequence[Any]) -> np.ndarray:
        return np.searchsorted(self.edges, rounded(np.array(labels, float), self.digits), "right")


def classes_of(origin: Origin, positive: str | None) -> Classes:
    """Choose the classes, and the positive one if the user did not."""
    if origin.target.is_divided:
        raise InputError(f"the counts are those of {origin.target.division}; choose one target with --target")
    rows, weights = origin.totals.rows, origin.totals.weights
    labels = sorted(rows, key=label_order)
    if labels and (digits := origin.target.digits):
        return _ranges_of(origin, labels, digits)
    positive = positive_of(origin, positive)
    if positive is not None and positive not in rows:
        found = first_few(labels, 10)
        raise InputError(f"no row has the label {quoted(positive)} of --positive; the labels are {found}")
    if not labels:
        raise InputError("no row is left to train on; give more rows, a smaller --hold-out or a later --test-after")
    if len(labels) < 2:
        raise InputError(f"every row has the label {quoted(labels[0])}, and scoring needs two classes or more")
    if positive is not None:
        groups = [[label for label in labels if label != positive], [positive]]
    elif len(labels) == 2 and labels not in (["0", "1"], ["-1", "1"]):
        groups = [[label] for label in sorted(labels, key=lambda label: -weights[label])]
    else:
        groups = [[label] for label in labels]
    scale = _scale(origin)
    return Classes(
        names=tuple(group[0] if len(group) == 1 else REST for group in groups),
        rows=np.array([sum(rows[label] for label in group) for group in groups]),
        weights=np.array([sum(weights[label] for label in group) for group in groups], float) * scale,
        scale=scale,
        merges_rest=positive is not None,
    )


def positive_of(origin: Origin, positive: str | None) -> str | None:
    """Counts that were reduced to a label allow no other. Those of label columns have it as 1, and need none."""
    if not (counted_with := origin.target.positive):
        return positive
    if positive not in (None, counted_with):
        raise InputError(f"the multi-label rows were counted with --positive {counted_with}, not {positive}")
    return None if origin.target.each_label else counted_with


def shared_ranges(part: Origin, whole: Origin) -> Classes | None:
    """The ranges of all rows with their sizes in some, unless these have no row in one."""
    ranges, totals = classes_of(whole, None), part.totals
    codes, scale = ranges.codes(list(totals.rows)), _scale(part)
    rows, weights = (
        np.bincount(codes, [own[label] for label in totals.rows], len(ranges)) for own in (totals.rows, totals.weights)
    )
    return replace(ranges, rows=rows.astype(np.int64), weights=weights * scale, scale=scale) if rows.all() else None


def _scale(origin: Origin) -> float:
    return max(1.0, sum(origin.totals.rows.values()) / sum(origin.totals.weights.values()))


def _ranges_of(origin: Origin, labels: list[str], digits: int) -> Ranges:
    """Zero is a class of its own. The other amounts fall into classes of about equal weight, none of both signs."""
    amounts, places = np.unique(rounded(np.array(labels, float), digits), return_inverse=True)
    rows, weights = (
        np.bincount(places, [own[label] for label in labels]) for own in (origin.totals.rows, origin.totals.weights)
    )
    if len(amounts) < 2:
        raise InputError(f"every row has the amount {spelled(amounts[0])}, and scoring needs two or more")
    count = int(np.clip(rows[amounts != 0].sum() // ROWS_A_RANGE, 2, RANGES))
    signs = np.flatnonzero(np.diff(np.sign(amounts))) + 1
    starts = np.union1d(signs, _even_starts(weights * (amounts != 0), count))
    near, far = bounds(amounts, digits)
    lows, highs = np.minimum(near, far)[starts], np.maximum(near, far)[np.append(starts[1:], len(amounts)) - 1]
    names = tuple(" to ".join(dict.fromkeys(map(spelled, ends))) for ends in zip(lows, highs, strict=True))
    # Test rows may have amounts that these lack, and even the least that is above zero is not zero.
    edges = np.where(np.isin(starts, signs), np.sign(amounts[starts]) * np.finfo(float).tiny, amounts[starts])[1:]
    sizes = np.add.reduceat(rows, starts).astype(np.int64), np.add.reduceat(weights, starts) * _scale(origin)
    return Ranges(names, *sizes, _scale(origin), False, edges, digits)


def _even_starts(weights: np.ndarray, count: int) -> list[int]:
    """Each run takes an even part of what is left, so that one common amount does not use up the runs."""
    totals, starts = np.append(0, np.cumsum(weights)), [0]
    for left in range(count, 1, -1):
        goal = totals[starts[-1]] + (totals[-1] - totals[starts[-1]]) / left
        start = max(starts[-1] + 1, int(abs(totals - goal).argmin()))
        starts += [start] * (start < len(weights))
    return starts
