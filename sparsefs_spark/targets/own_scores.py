"""Each target's scores of the features, one target at a time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparsefs_spark.counts.cells import joined, run_bounds
from sparsefs_spark.counts.table import Table
from sparsefs_spark.scoring.classes import Classes
from sparsefs_spark.scoring.equal_features import group_twins
from sparsefs_spark.scoring.from_cells import distributions
from sparsefs_spark.scoring.scores import Scores, score_distributions
from sparsefs_spark.settings.labels import ALL_ROWS
from sparsefs_spark.targets.classes import TargetClasses
from sparsefs_spark.targets.mixture import Trials, expected_worth, fit
from sparsefs_spark.targets.pairs import CERTAIN, DOUBTFUL, FLAGGED, Columns, PairScoring, all_rows_of


class HeldScores(Scores):
    """Scores in memory. The column `feature` ascends."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self.names = columns, list(columns)
        self._sorting = columns["feature"], np.empty(0, np.int32)

    def column(self, name: str, places: np.ndarray | None = None) -> np.ndarray:
        return self._columns[name] if places is None else self._columns[name][places]

    def columns(self, names: Sequence[str], places: np.ndarray) -> Columns:
        return {name: self.column(name, places) for name in names}


class OwnScores:
    """`features` are all that any target scores, in ascending order, and `rows` the rows that have each."""

    def __init__(self, table: Table, pairs: Columns, scoring: PairScoring) -> None:
        features, targets = pairs["feature"], pairs["target"].astype(np.uint16)
        starts = run_bounds(features)
        self._pairs = _with_borrowed_scores(pairs, scoring.classes) if scoring.borrow else pairs
        self._order = np.argsort(targets, kind="stable")
        self._starts = np.append(0, np.cumsum(np.bincount(targets, minlength=len(scoring.classes.targets))))
        self._others = _WithoutPositives(table, scoring) if scoring.each_label else None
        self.features = self._others.features if self._others else features[starts[:-1]]
        self.rows = self._others.rows if self._others else np.add.reduceat(pairs["nonzero_rows"], starts[:-1])

    def of(self, place: int) -> Scores:
        """The scores of the features in the rows of the target at `place`."""
        own = self._order[self._starts[place] : self._starts[place + 1]]
        columns = {name: column.take(own) for name, column in self._pairs.items() if name != "target"}
        return HeldScores(self._others.around(columns, place) if self._others else columns)


def _with_borrowed_scores(pairs: Columns, classes: TargetClasses) -> Columns:
    """Campaigns with only one class neither lend nor borrow."""
    pairs, scored = dict(pairs), slice(None) if classes.have_both.all() else classes.have_both[pairs["target"]]
    targets, starts = pairs["target"][scored], run_bounds(pairs["feature"][scored])
    flagged = np.stack([pairs.pop(name)[scored] for name in FLAGGED])
    trials, rows = Trials.of(starts, targets, flagged, classes.weights.T.take(targets, 1)), classes.rows.sum(1)[targets]
    borrowed, own = expected_worth(trials, fit(trials, len(classes.targets))) / rows, pairs["net_info"][scored]
    trust, gains = ((2 * rows * own - DOUBTFUL) / (CERTAIN - DOUBTFUL)).clip(0, 1), np.zeros(len(pairs["target"]))
    gains[scored] = trust * own + (1 - trust) * borrowed
    return pairs | {"net_info": gains}


class _WithoutPositives:
    """The scores of features that no row with a label has. Those with the same counts in all rows score the same."""

    def __init__(self, table: Table, scoring: PairScoring) -> None:
        pieces = (replace(all_rows_of(own, scoring.classes), labels=(ALL_ROWS,)) for own in table.read())
        features, times, distinct = group_twins(joined(pieces, (ALL_ROWS,)))
        rows, weights = (np.array([own[ALL_ROWS]]) for own in (table.totals.rows, table.totals.weights))
        order, self._scoring = np.argsort(features), scoring
        self.features, self._twins = features[order], np.repeat(np.arange(len(times)), times)[order]
        self.rows = np.add.reduceat(distinct.cells["rows"], distinct.feature_starts()[:-1])[self._twins]
        self._all_rows = list(distributions(distinct, Classes((ALL_ROWS,), rows, weights.astype(float), 1.0, False)))

    def around(self, own: Columns, place: int) -> Columns:
        """Add all other features to the columns of those that the label at `place` occurs with."""
        classes, names, chunks = self._scoring.classes, self._scoring.scores, []
        for d in self._all_rows:
            rest, positives = d.n[0] * classes.factors[place, 0], classes.weights[place, 1] * (d.x == 0)
            n = np.stack([(rest - positives).clip(0), positives])
            chunks.append(score_distributions(replace(d, n=n), self._scoring.formulas, names))
        columns = {name: np.concatenate([chunk[name] for chunk in chunks])[self._twins] for name in names}
        columns["positive_rows"] = np.zeros_like(self.rows)
        places = np.searchsorted(self.features, own["feature"])
        for name, column in columns.items():
            column[places] = own[name]
        return columns | {"feature": self.features, "nonzero_rows": self.rows}
