"""`search`: score, shortlist, gather, search, validate, and save an ordinary selection."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sparsefs_spark.commands.common.idle_settings import refuse_idle
from sparsefs_spark.commands.common.inputs import Inputs, read_inputs
from sparsefs_spark.commands.common.job import Job
from sparsefs_spark.commands.common.results import save_selection
from sparsefs_spark.commands.crosses import find_crosses, with_crosses
from sparsefs_spark.commands.validation import (
    NAIVE_BAYES,
    Training,
    gather,
    label_relevance,
    set_aside,
    validator,
)
from sparsefs_spark.data.sources import Data
from sparsefs_spark.data.storage.listing import COUNTS
from sparsefs_spark.data.storage.location import Location
from sparsefs_spark.data.tables.roles import some_columns
from sparsefs_spark.errors import InputError, plural, quoted
from sparsefs_spark.models.baseline import find_baseline
from sparsefs_spark.models.budget import most_lines
from sparsefs_spark.models.experiment import TRAINING
from sparsefs_spark.models.sampling import Drawn
from sparsefs_spark.runtime.progress import progress
from sparsefs_spark.scoring.scores import SCORES
from sparsefs_spark.selection.cuts import DEFAULT_BY, Choice
from sparsefs_spark.selection.eligibility import IdSet
from sparsefs_spark.selection.names import names_among
from sparsefs_spark.selection.result import Selection
from sparsefs_spark.selection.scored import Scored, selection_of
from sparsefs_spark.settings.sections import Gathering, Searching, Settings, Testing, count_of
from sparsefs_spark.subsets.checkpoint import Checkpoint
from sparsefs_spark.subsets.columns import by_column
from sparsefs_spark.subsets.costs import prices_of, read_costs
from sparsefs_spark.subsets.findings import Findings
from sparsefs_spark.subsets.logistic.model_csv import write_model
from sparsefs_spark.subsets.logistic.refitting import model_on_all_rows
from sparsefs_spark.subsets.logistic.sizing import FOLDS, folds_to_test
from sparsefs_spark.subsets.methods.complete import require_within_reach
from sparsefs_spark.subsets.methods.registry import can_resume, looks_past_shortlist, measure_name, shortlist_size
from sparsefs_spark.subsets.options import Outcome, SearchOptions, Step, Subset
from sparsefs_spark.subsets.patterns import Patterns
from sparsefs_spark.subsets.search import search
from sparsefs_spark.subsets.shortlist import read_groups, shortlist, with_unseen
from sparsefs_spark.subsets.stability import chosen_again, patterns_for

BINNED = ("information", "consistency", "mrmr", "jmi", "cmim")  # the measures that count levels
MOST_COMMON = 200_000  # features outside the shortlist that a logistic search is offered


def run(job: Job, estimator: Any = None) -> Selection:
    _require_consistent(job.settings, estimator)
    if (measure := measure_name(_options(job.settings, estimator, features=1))) not in BINNED:
        refuse_idle(job.wishes, [("bins", f"with {measure}; it serves {', '.join(BINNED)}")])
    with Checkpoint(job.out) as checkpoint, job.publishing() as draft:
        selection = _search(read_inputs(job), draft.folder, checkpoint, estimator)
    return replace(selection, folder=job.published(draft))


class _Gathered(NamedTuple):
    """All that a search starts from. `columns` are the data's, if it is to choose among those."""

    inputs: Inputs
    whole: Scored
    training: Training
    ids: np.ndarray
    options: SearchOptions
    columns: dict[str, Subset]
    seen: Drawn
    held_out: Drawn | None
    notes: list[str]


def _gather(inputs: Inputs, folder: Location, estimator: Any) -> _Gathered:
    """Two passes: one counts the rows into `folder`, and one samples them."""
    job, data, settings, test = inputs.job, inputs.data, inputs.job.settings, inputs.job.test_data()
    _require_columns(inputs, test)
    job.engine.pin(data.only_rows("search"))
    groups = read_groups(settings, inputs.rules, job.engine.locate)
    costs = read_costs(job.engine.locate(settings.costs), settings.budget or 0) if settings.costs else []

    whole, training = set_aside(job, data, test, folder)
    inputs, baseline = _without_baseline(inputs, whole)
    ids, options = _candidates(inputs, whole, training, _options(settings, estimator, len(whole.scores)), groups)
    options = replace(options, prices=prices_of(costs, ids, whole.table, inputs.rules) if costs else ())
    columns, notes = {}, []
    if settings.unit == "column":
        columns = by_column(ids, whole.table, inputs.rules.names, options.lucky)
        options = replace(options, groups=tuple(columns.values()), size=_options(settings, None, len(columns)).size)
        if (count := len(ids) - len(options.lucky)) < inputs.rules.masks(whole.scores)[1].sum():
            notes.append(f"The columns lack their rarest values, since only {count:,} features could be searched.")
    seen, held_out, sample_notes = gather(job, training, ids, baseline)
    return _Gathered(inputs, whole, training, ids, options, columns, seen, held_out, sample_notes + notes)


def _gather_crossed(inputs: Inputs, folder: Location) -> _Gathered:
    plain = _gather(inputs, folder, None)
    crosses = find_crosses(plain.inputs, plain.whole, patterns_for(plain.seen, plain.options), plain.ids, plain.options)
    if not crosses:
        return plain._replace(notes=[*plain.notes, "--crosses found no pair of columns that gains on unseen rows."])
    del plain
    for name in (COUNTS, SCORES, TRAINING):
        folder.storage.delete((folder / name).path)
    crossed = _gather(with_crosses(inputs, crosses), folder, None)
    note = f"These crosses gain on unseen rows, and joined the search: {some_columns([own.column for own in crosses])}."
    return crossed._replace(notes=[*crossed.notes, note])


def _search(inputs: Inputs, folder: Location, checkpoint: Checkpoint, estimator: Any) -> Selection:
    """The saved counts and scores are those of all rows, whichever of them the search saw."""
    job, settings = inputs.job, inputs.job.settings
    start = _gather_crossed(inputs, folder) if settings.crosses else _gather(inputs, folder, estimator)
    inputs, whole, training, ids, options, members, gathered, held_out, sample_notes = start
    rules, is_logistic = inputs.rules, measure_name(options) == "logistic"
    patterns = patterns_for(gathered, options)
    with validator(inputs, training, patterns if is_logistic else gathered.sample, held_out, ids) as validate:
        outcome, notes = _run(patterns, options, checkpoint, quiet=settings.quiet)
        columns = np.array(outcome.columns, np.int64)
        validation = validate(columns)

    names = names_among(ids, rules.names, whole.table)
    if is_logistic:
        model = validation.model or model_on_all_rows(patterns, options, columns)
        write_model(folder, *model, columns, ids, names, training.scored.classes)
    labels = label_relevance(job, gathered, held_out, outcome.columns) if settings.relevance and held_out else {}
    findings = Findings(outcome, ids, names, labels, {own[0]: title for title, own in members.items()})
    findings.write_tables(folder)
    details = {
        "method": options.method,
        "optimal": bool(outcome.optimal) and not gathered.sampled,
        "sampled": gathered.sampled or outcome.sampled,
        **findings.details(),
        **({"cost": options.cost(outcome.columns)} if settings.costs else {}),
        "validation": validation.figures,
    }
    folder.storage.delete((folder / TRAINING).path)
    notes = [*training.notes, *sample_notes, *notes, *_outcome_notes(outcome, options, len(ids)), *validation.notes]
    if is_logistic and options.size is None and options.tolerance is None and not folds_to_test(patterns):
        notes.append(f"No size can be tested with under {FOLDS} rows outside the largest class. Give --top for fewer.")
    if not is_logistic or labels:
        notes += inputs.data.space.notes_on_codes(ids, "--relevance" if is_logistic else "This search")
    if settings.relevance and not labels:
        notes.append("With no rows held out, relevance could not be labelled.")
    used = replace(settings, top=settings.top or "auto", method=options.method)
    sections = Searching, Gathering, Testing
    selection = selection_of(whole, Choice(ids[columns], notes), rules, used, {"search": details}, sections)
    if settings.resamples and len(columns):
        shares = _stability(gathered, options, outcome.columns, settings)
        selection.details["search"]["stability"] = shares.tolist()
    return save_selection(inputs, whole, selection)


def _require_columns(inputs: Inputs, test: Data | None) -> None:
    settings, data = inputs.job.settings, inputs.data
    if settings.crosses and not data.space.is_table:
        raise InputError("--crosses pairs the columns of a raw table, but the input's features are already encoded")
    if settings.unit == "column" and not (data.space.is_table or inputs.rules.names):
        raise InputError("--unit column needs a raw table, or features with names such as site=news; see --names")
    if data.baseline and test and not test.baseline:
        raise InputError(f"--test has no column {quoted(data.baseline)}, which --baseline-column names")


def _without_baseline(inputs: Inputs, whole: Scored) -> tuple[Inputs, np.uint64 | str | None]:
    """Exclude the feature that holds a baseline's probabilities. Return its id too, or the column that holds them."""
    if (name := inputs.job.settings.baseline_column) is None:
        return inputs, None
    if whole.classes.positive is None:
        raise InputError("--baseline-column is the probability of one class; name it with --positive")
    if inputs.data.baseline:
        return inputs, inputs.data.baseline
    baseline, related = find_baseline(name, whole, inputs.rules)
    if inputs.rules.keep.contains(related).any():
        raise InputError("--baseline-column is what the features are added to, so it cannot be in --keep")
    return replace(inputs, rules=replace(inputs.rules, exclude=inputs.rules.exclude + IdSet(related))), baseline


def _candidates(
    inputs: Inputs, whole: Scored, training: Training, options: SearchOptions, groups: list[IdSet]
) -> tuple[np.ndarray, SearchOptions]:
    """The ids of the columns, and the options with what they say of those."""
    settings, rules = inputs.job.settings, inputs.rules
    count = shortlist_size(options, settings.candidates)
    if options.method == "exhaustive" and options.size and not settings.keep:  # as soon as the features are known
        require_within_reach(min(count, int(rules.masks(whole.scores)[1].sum())), options.size)
    room = most_lines(len(whole.classes), settings.memory) // 8  # the solver keeps copies of the coefficients
    common = max(1, min(MOST_COMMON, room)) if looks_past_shortlist(options) else 0
    found = shortlist(whole.scores, training.scored.scores, settings.by or DEFAULT_BY, rules, count, groups, common)
    options = replace(options, keep=found.keep, groups=found.groups, shortlisted=found.shortlisted, lucky=found.lucky)
    return with_unseen(found.ids, whole.scores, rules, common) if options.unit == "column" else found.ids, options


def _stability(gathered: Drawn, options: SearchOptions, chosen: Subset, settings: Settings) -> np.ndarray:
    times = np.zeros(len(chosen))
    with progress("resampling", settings.resamples, unit="search", quiet=settings.quiet) as bar:
        for is_chosen in chosen_again(gathered, options, chosen, settings.resamples):
            times += is_chosen
            bar.update()
    return times / settings.resamples


def _options(settings: Settings, estimator: Any, features: int) -> SearchOptions:
    return SearchOptions(
        size=None if settings.top is None or settings.top == "auto" else count_of(settings.top, features),
        method=settings.method or SearchOptions.method,
        measure=settings.measure,
        estimator=estimator,
        unit=settings.unit,
        tolerance=settings.tolerance,
        time_limit=settings.time_limit,
        balanced=not settings.unbalanced,
        budget=settings.budget,
        bins=settings.bins,
        seed=settings.seed,
    )


def _require_consistent(settings: Settings, estimator: Any) -> None:
    """Refuse what can be refused before a row is read."""
    options = _options(settings, estimator, features=1)
    if settings.group or settings.groups:  # their columns are not known yet, so an empty group stands for them
        options = replace(options, groups=((),))
    shortlist_size(options, settings.candidates)
    if settings.crosses and not looks_past_shortlist(options):
        raise InputError("--crosses goes with the default search: --method forward and --measure logistic")
    if settings.unit == "column" and (options.groups or settings.relevance):
        raise InputError("--unit column cannot go with --group, --groups or --relevance, which are about features")
    if settings.baseline_column and (measure_name(options) != "logistic" or settings.model in NAIVE_BAYES):
        raise InputError("--baseline-column goes with the logistic model, in --measure and in --model")
    if settings.all_rows and settings.test:
        raise InputError("--all-rows skips validation, and with --test the search sees all rows anyway; give one")
    if settings.all_rows and settings.relevance:
        raise InputError("--relevance is judged on rows that the search never saw, so it cannot go with --all-rows")


def _run(
    patterns: Patterns, options: SearchOptions, checkpoint: Checkpoint, *, quiet: bool
) -> tuple[Outcome, list[str]]:
    resumes = can_resume(options)
    saved, notes = checkpoint.resume(patterns, options) if resumes else ([], [])
    advance = "remove" if options.method.endswith("backward") else "add"
    total = options.size
    if options.size and advance == "remove":
        total = max(0, patterns.width - options.size)

    def distance(step: Step) -> int:
        return options.size_of(step.columns) * (1 if step.action in (advance, "keep") else -1)

    with progress("searching", total, unit=options.unit, quiet=quiet) as bar:

        def on_step(step: Step) -> None:
            if resumes:
                checkpoint.add(step)
            bar.set_postfix_str(f"value {step.value:.4g}", refresh=False)
            bar.update(distance(step))

        bar.update(sum(map(distance, saved)))
        return search(patterns, options, on_step=on_step, resume=saved), notes


def _outcome_notes(outcome: Outcome, options: SearchOptions, candidates: int) -> list[str]:
    notes, chosen = [], options.size_of(outcome.columns)
    if outcome.sampled:
        notes.append(f"To bound its time, {options.method} judged the candidates on a sample of the gathered rows.")
    if outcome.stopped == "time limit":
        notes.append("The time ran out, so this is the best subset found until then. See --time-limit.")
    if options.budget is not None:
        notes.append(f"The selection costs {options.cost(outcome.columns):g}, of a budget of {options.budget:g}.")
    if outcome.stopped == "most features":
        notes.append(f"More than these {chosen:,} features may still gain. Give --top to take more.")
    if not chosen:
        notes.append(f"{options.method} selected none of the {candidates:,} candidates. {_remedy(outcome, options)}")
    elif options.size and chosen < options.size:
        cause = f" It had only {plural(candidates, 'candidate')}." if candidates < options.size else ""
        notes.append(f"The search ended with {chosen:,} of the {options.size:,} {options.unit}s asked for.{cause}")
    return notes


def _remedy(outcome: Outcome, options: SearchOptions) -> str:
    """What to change after a search that selected nothing."""
    if outcome.stopped == "time limit":
        return "Raise --time-limit."
    if outcome.stopped == "no improvement":
        return "On these rows, none surely does better than chance. Give --top to take the best all the same."
    if options.tolerance:
        return "Lower --tolerance."
    return "Raise --top, or use smaller groups." if options.groups and options.size else "Try another --method."
