"""The sample that an evaluation fits its models on, divided once or, if the positives are few, several times."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, vstack

from sparsefs_spark.data.hold_out import HoldOut
from sparsefs_spark.data.sources import open_data
from sparsefs_spark.data.storage.location import in_memory
from sparsefs_spark.engines.base import Engine
from sparsefs_spark.engines.factory import open_engine
from sparsefs_spark.models.bayes.naive_bayes import Nest
from sparsefs_spark.models.budget import most_lines
from sparsefs_spark.models.experiment import Division, too_few_classes
from sparsefs_spark.models.sample import Sample
from sparsefs_spark.models.sampling import Sampler
from sparsefs_spark.models.trial import Trial
from sparsefs_spark.selection.ranking import best_first, standing
from sparsefs_spark.selection.scored import Scored, count_and_score
from sparsefs_spark.settings.sections import RANKINGS, Formulas, Settings

ENOUGH_UNSEEN = 1_000  # test rows outside the largest class; with fewer, more folds are tested
MOST_FOLDS = 5
ROW_WORK = 5  # a row costs a fit as much as so many of its entries
# For each of --sample-rows: the rows that are taken, and their work × classes. An evaluation makes many fits.
ROWS_SHARE, WORK_SHARE, FEWEST_OUTPUTS = 0.4, 75, 15


@dataclass(frozen=True)
class Fold:
    """`orders` has the trial's columns in each nest's order, with -1 for a feature that the sample lacks."""

    trial: Trial
    orders: Mapping[str, np.ndarray]

    def columns(self, nest: str, size: int) -> np.ndarray:
        first = self.orders[nest][:size]
        return np.sort(first[first >= 0])


@dataclass(frozen=True)
class Folds:
    """`rows` are the test rows of each class that the folds stand for. Their weights were divided by `unit`."""

    folds: list[Fold]
    rows: np.ndarray
    unit: float
    notes: list[str]


def draw_folds(
    engine: Engine, scored: Scored, division: Division, nests: Mapping[str, Nest], kept: np.ndarray, settings: Settings
) -> Folds:
    """One pass over the rows. The first fold is the `division`. `kept` says which features are in every set."""
    places = np.union1d(nests["all"].places, nests.get("selection", nests["all"]).places)
    budget = replace(settings, sample_rows=_affordable_rows(scored, settings.sample_rows))
    drawn = Sampler(engine, scored, scored.scores.features[places], budget, settings.seed).draw_divided(division)
    notes, (training, test) = [], (own.sample for own in drawn)
    if drawn[0].sampled or drawn[1].sampled:
        notes.append(
            f"The models were fitted on a sample of {len(training):,} rows and tested on one of {len(test):,}, rare "
            "classes first. On all rows, more features may gain. Raise --sample-rows to use more."
        )
    # A feature that no training row has would get the coefficient 0.
    entries = np.bincount(training.matrix.indices, minlength=training.width)
    room = most_lines(max(8, training.class_count), settings.memory) // 8  # the solver copies the coefficients
    used = np.sort(np.argsort(-entries, kind="stable")[: min(room, np.count_nonzero(entries))])
    if len(used) < np.count_nonzero(entries):
        notes.append(f"The models use only the {room:,} commonest features. Raise --memory to use more.")
    # The penalties that are tried suit rows that weigh about 1.
    unit = float((training.class_rows / np.maximum(drawn[0].taken, 1))[drawn[0].taken > 0].min())
    training, test = (replace(own.narrowed(used), weights=own.weights / unit) for own in (training, test))
    column_of = np.full(len(scored.scores), -1, np.int32)
    column_of[places[used]] = np.arange(len(used))
    orders = {name: column_of[nest.places] for name, nest in nests.items()}

    folds, rows = [], np.zeros(training.class_count)
    if _has_two_classes(test):
        folds, rows = [Fold(Trial(training, test), orders)], rows + drawn[1].rows
    for seen, unseen in _further_folds(training, test, division, settings.seed):
        folds.append(Fold(Trial(seen, unseen), _ranked_again(seen, orders, kept[places[used]], settings)))
        rows += np.bincount(unseen.classes, minlength=len(rows)) * drawn[0].rows / np.maximum(drawn[0].taken, 1)
    if not folds:
        raise too_few_classes(dict(zip(scored.classes.names, drawn[1].rows.tolist(), strict=True)), division.hold_out)
    return Folds(folds, rows.round().astype(np.int64), unit, notes)


def _affordable_rows(scored: Scored, sample_rows: int) -> int:
    entries = sum(part.nonzeros for part in scored.table.parts) / scored.classes.rows.sum()
    work = max(FEWEST_OUTPUTS, len(scored.classes)) * (entries + ROW_WORK)
    return math.ceil(sample_rows * min(ROWS_SHARE, WORK_SHARE / work))


def _has_two_classes(sample: Sample) -> bool:
    return int(np.count_nonzero(sample.class_rows)) >= 2


def _further_folds(training: Sample, test: Sample, division: Division, seed: int) -> Iterator[tuple[Sample, Sample]]:
    """Parts of the training rows take the place of a random hold-out in turn. Rows that the user chose never do."""
    rarer = len(test) - np.bincount(test.classes).max()
    if not isinstance(division.hold_out, HoldOut) or rarer >= ENOUGH_UNSEEN:
        return
    parts = max(1, round(1 / division.hold_out.share) - 1)
    places = np.append(training.folds(parts, seed), np.full(len(test), -1))
    classes, weights = np.append(training.classes, test.classes), np.append(training.weights, test.weights)
    both = replace(training, matrix=vstack([training.matrix, test.matrix], "csr"), classes=classes, weights=weights)
    for part in range(min(parts, MOST_FOLDS - 1, ENOUGH_UNSEEN // max(1, int(rarer)))):
        seen, unseen = both.take(np.flatnonzero(places != part)), both.take(np.flatnonzero(places == part))
        if _has_two_classes(seen) and _has_two_classes(unseen) and seen.matrix.nnz:
            yield seen, unseen


def _ranked_again(
    seen: Sample, orders: Mapping[str, np.ndarray], kept: np.ndarray, settings: Settings
) -> dict[str, np.ndarray]:
    """The first fold's rankings have seen this fold's test rows, so it makes its own."""
    plain = Settings(
        **vars(settings.only(Formulas)), categorical=tuple(map(str, seen.code_columns)), threads=1, quiet=True
    )
    with open_engine(plain, None) as engine:
        data = open_data([csr_array(seen.matrix)], engine.locate, plain, labels=seen.classes, weights=seen.weights)
        scores = count_and_score(engine, data, in_memory(), plain).scores
    again = dict(orders)
    for by in orders.keys() & set(RANKINGS):
        order = scores.features[best_first(standing(scores, by))].astype(np.int64)
        again[by] = np.append(np.flatnonzero(kept), order[np.isin(order, orders["all"]) & ~kept[order]])
    return again
