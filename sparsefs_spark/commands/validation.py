"""The rows that a search may see, and what the others say about its answer."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sparsefs_spark.commands.common.inputs import Inputs
from sparsefs_spark.commands.common.job import Job
from sparsefs_spark.counts.divided import build_divided
from sparsefs_spark.data.later_rows import LaterRows
from sparsefs_spark.data.sources import Data
from sparsefs_spark.data.splits import Rows
from sparsefs_spark.data.storage.location import Location
from sparsefs_spark.errors import InputError
from sparsefs_spark.models.advice import rarest_rows
from sparsefs_spark.models.baseline import with_offsets
from sparsefs_spark.models.bayes.naive_bayes import Nest
from sparsefs_spark.models.budget import TooManyClassesError, require_room
from sparsefs_spark.models.comparison import positives_of
from sparsefs_spark.models.experiment import TRAINING, Division, divide, nest_of, run_experiment, too_few_classes
from sparsefs_spark.models.logistic import Model, on_one_thread
from sparsefs_spark.models.sample import Sample
from sparsefs_spark.models.sampling import Drawn, Sampler
from sparsefs_spark.models.terms import Terms, encoded
from sparsefs_spark.models.trial import Judged, Trial
from sparsefs_spark.runtime.threads import map_ahead
from sparsefs_spark.selection.cuts import DEFAULT_BY
from sparsefs_spark.selection.eligibility import Rules
from sparsefs_spark.selection.scored import Scored, count_and_score, score_counted
from sparsefs_spark.subsets.distinct import patterns_of
from sparsefs_spark.subsets.logistic.sizing import FOLDS
from sparsefs_spark.subsets.options import Subset
from sparsefs_spark.subsets.relevance import Relevance, relevance

NAIVE_BAYES = ("multinomial", "bernoulli")
MOST_LABELLED = 2_000
FEWEST_TESTED = 10  # rows of a class; the intervals are estimated from their spread, and one row has none
ONE_SIDED = (
    "All selected features point to one class. Multinomial Naive Bayes compares only their proportions, so the "
    "validation may understate them. Check with --model bernoulli."
)


@dataclass(frozen=True)
class Training:
    """The rows that the shortlist and the search see, and their scores. Without a `division` there are no others."""

    rows: Rows
    scored: Scored
    division: Division | None
    notes: list[str]


@dataclass(frozen=True)
class Validation:
    """The figures as a result stores them, any caveats, and the subset's logistic model if that gave the figures."""

    figures: dict[str, Any] | None = None
    notes: Sequence[str] = ()
    model: tuple[Terms, Model] | None = None


def set_aside(job: Job, data: Data, test: Data | None, folder: Location) -> tuple[Scored, Training]:
    """Score all rows into `folder`, and hold some out unless `test` has others, `--all-rows` is set or rows are few."""
    engine, settings = job.engine, job.settings
    division = None if settings.all_rows else divide(data, test, settings)
    if division is None or division.hold_out is None:
        whole = count_and_score(engine, data, folder, settings)
        return whole, Training(data.rows, whole, division, [])
    every, rest = build_divided(engine, data, division.hold_out)
    whole = score_counted(engine, every, folder, settings)
    if isinstance(division.hold_out, LaterRows):
        _require_both_sides(every.origin.totals.rows, rest.origin.totals.rows, division.hold_out)
    with contextlib.suppress(InputError):  # all rows could be scored, so these lack a class or have no feature
        scored = score_counted(engine, rest, folder / TRAINING, settings)
        seen = dict(zip(scored.classes.names, scored.classes.rows, strict=True))
        rows = np.array([seen.get(name, 0) for name in whole.classes.names])
        can_size = rows.sum() - rows.max() >= FOLDS or isinstance(division.hold_out, LaterRows)
        if can_size and rows.all() and (rows < whole.classes.rows).sum() >= 2:
            return whole, Training(division.training.rows, scored, division, [])
    note = "A class has too few rows to hold some out, so the search used all rows and is not validated."
    return whole, Training(data.rows, whole, None, [note])


def _require_both_sides(every: Mapping[str, int], earlier: Mapping[str, int], later: LaterRows) -> None:
    """The user asked for this very test, so the search may not go on without it."""
    if not any(earlier.values()):
        raise InputError("no row is left to train on; give --test-after a later value")
    held = {label: count - earlier.get(label, 0) for label, count in every.items()}
    if sum(count > 0 for count in held.values()) < 2:
        raise too_few_classes(held, later)


def gather(
    job: Job, training: Training, ids: np.ndarray, baseline: np.uint64 | str | None
) -> tuple[Drawn, Drawn | None, list[str]]:
    """Samples of the rows that the search sees and of any others, and notes. A `baseline` is a feature or a column."""
    carried = baseline if isinstance(baseline, str) else None
    wanted = ids if baseline is None or carried else np.append(ids, baseline)
    sampler = Sampler(job.engine, training.scored, wanted, job.settings, job.settings.seed, carried)
    drawn = [*sampler.draw_divided(training.division)] if training.division else [sampler.draw(training.rows)]
    notes = drawn[0].notes
    if baseline is not None:
        samples, more = with_offsets([own.sample for own in drawn])
        drawn, notes = [replace(own, sample=new) for own, new in zip(drawn, samples, strict=True)], notes + more
    return drawn[0], drawn[1] if training.division else None, notes


@contextlib.contextmanager
def validator(
    inputs: Inputs, training: Training, seen: Sample, held_out: Drawn | None, ids: np.ndarray
) -> Iterator[Callable[[np.ndarray], Validation]]:
    """Give a function that judges the chosen columns against as many from the plain ranking, and against all.

    The ranking is the order of `ids`. With two classes, the logistic model on all columns is fitted while the block
    searches. With more, that fit would double the memory, and a search that ends early would wait minutes for it.
    """
    job, by = inputs.job, inputs.job.settings.by or DEFAULT_BY

    def validate(chosen: np.ndarray) -> Validation:
        if held_out is None or not len(chosen):
            return Validation()
        try:
            if with_all is None:
                return _by_naive_bayes(job, training, inputs.rules, {"search": ids[chosen], by: ids[: len(chosen)]})
            is_all = len(ids) >= inputs.rules.masks(training.scored.scores)[1].sum()
            names = "search", by, "all" if is_all else "candidates"
            return _by_logistic_model(*with_all(), chosen, names, held_out.rows)
        except TooManyClassesError as error:
            return Validation(notes=[f"The subset is not validated: {error}."])

    with on_one_thread(), ThreadPoolExecutor(1) as pool:  # once for all fits, which would undo each other's limit
        with_all: Callable[[], tuple[Trial, Judged]] | None = None
        if held_out and job.settings.model not in NAIVE_BAYES:
            with_all = partial(_judge_all, seen, held_out.sample)
            if seen.class_count == 2:
                encoded(seen)  # now, or both threads would
                with_all = pool.submit(with_all).result
        yield validate


def _judge_all(seen: Sample, unseen: Sample) -> tuple[Trial, Judged]:
    trial = Trial(seen, unseen)
    return trial, trial.judge(np.arange(seen.width))


def _by_logistic_model(
    trial: Trial, whole: Judged, chosen: np.ndarray, names: Sequence[str], rows: np.ndarray
) -> Validation:
    """`rows` are the held-out rows of each class, before sampling."""
    ours, ranked = map_ahead(trial.judge, [chosen, np.arange(len(chosen))])
    lines = [
        {"criterion": name, "features": len(own.columns), **trial.figures(own)}
        | trial.saved("saved_over_all", own, whole)
        for name, own in zip(names, (ours, ranked, whole), strict=True)
    ]
    positives = positives_of(rows)
    figures = {"model": "logistic", "rows": int(rows.sum()), "positives": positives, "lines": lines}
    return Validation(figures, _too_few(positives, int(rows.sum())), (trial.terms, ours.model))


def _by_naive_bayes(job: Job, training: Training, rules: Rules, subsets: dict[str, np.ndarray]) -> Validation:
    scored = training.scored
    require_room(len(scored.scores), len(scored.classes), job.settings.memory)
    nests = {name: nest_of(scored, ids) for name, ids in subsets.items()}
    if training.division is None or not all(len(nest.places) for nest in nests.values()):
        return Validation()
    allowed = np.flatnonzero(rules.masks(scored.scores)[1])
    nests["all"] = Nest(allowed, [len(allowed)])
    figures = run_experiment(job.engine, scored, training.division, nests, job.settings.model)
    ours, *others = (line["roc_auc"] for line in figures["lines"])
    is_blind = figures["model"] == "multinomial" and ours < max(others) and _one_sided(scored, nests["search"].places)
    validation = {"rows": figures["test_rows"], "positives": figures["test_positives"], "lines": figures["lines"]}
    notes = ([ONE_SIDED] if is_blind else []) + _too_few(figures["test_positives"], figures["test_rows"])
    return Validation({"model": figures["model"], **validation}, notes)


def _too_few(positives: int, rows: int) -> list[str]:
    rarest = rarest_rows(positives, rows)
    note = (
        f"A class has only {rarest} of the validation's rows, too few to trust its figures or their intervals. "
        "See --hold-out and --test."
    )
    return [note] if rarest < FEWEST_TESTED else []


def _one_sided(scored: Scored, places: np.ndarray) -> bool:
    """Whether there are two classes, and all these features are more common in the same one."""
    if not scored.classes.positive:
        return False
    positive, present = (scored.scores.column(name)[places] for name in ("positive_rows", "nonzero_rows"))
    leaning = positive / present - scored.classes.rows[1] / sum(scored.classes.rows)
    return bool((leaning > 0).all() or (leaning < 0).all())


def label_relevance(job: Job, seen: Drawn, held_out: Drawn, chosen: Subset) -> dict[int, Relevance]:
    """Label the chosen columns and the best of the others, `MOST_LABELLED` in all."""
    balanced = not job.settings.unbalanced
    columns = sorted(list(dict.fromkeys([*chosen, *range(seen.sample.width)]))[:MOST_LABELLED])
    cut = (replace(own, sample=own.sample.narrowed(columns)) for own in (seen, held_out))
    labels = relevance(*(patterns_of(own, balanced) for own in cut), seed=job.settings.seed, balanced=balanced)
    return dict(zip(columns, labels, strict=True))
