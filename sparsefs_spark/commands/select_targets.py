"""`select` with `--per` or `--each-label`: a list for each target, and the shared one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sparsefs_spark.commands.common.inputs import Inputs
from sparsefs_spark.commands.common.results import checked_leaks
from sparsefs_spark.counts.counted import build
from sparsefs_spark.counts.table import Table
from sparsefs_spark.data.arrow import parquet_bytes, to_arrow
from sparsefs_spark.data.results.csv_files import write_csv
from sparsefs_spark.data.storage.location import Location
from sparsefs_spark.errors import InputError, OverlapError, first_few, plural, quoted
from sparsefs_spark.report.failure import noting_failure
from sparsefs_spark.report.targets import write_targets_report
from sparsefs_spark.scoring.scores import SCORES, Scores
from sparsefs_spark.selection.changes import assign_slots
from sparsefs_spark.selection.cuts import DEFAULT_BY, Choice, tests_significance, top_of
from sparsefs_spark.selection.names import write_names
from sparsefs_spark.selection.result import SELECTED, Selection
from sparsefs_spark.selection.scored import Scored, selection_of
from sparsefs_spark.selection.selected_csv import Lines
from sparsefs_spark.selection.target_lists import TargetList, write_lists
from sparsefs_spark.settings.sections import CRITERIA, Formulas, Settings, Sharing, count_of
from sparsefs_spark.subsets.costs import Cost, prices_of, read_costs
from sparsefs_spark.targets.changes import following, previous_lists
from sparsefs_spark.targets.classes import target_classes
from sparsefs_spark.targets.leaks import with_leaks
from sparsefs_spark.targets.lists import Chosen, lines_of, offer_of, own_lists
from sparsefs_spark.targets.own_scores import HeldScores, OwnScores
from sparsefs_spark.targets.pairs import PairScoring, save_and_score
from sparsefs_spark.targets.shared_list import Market, Offer, affordable, shared_list

MOST_NAMED = 5


def select_targets(inputs: Inputs, folder: Location) -> Selection:
    job, rules, settings, target = inputs.job, inputs.rules, inputs.job.settings, inputs.data.target
    borrow = bool(target.per) and not settings.alone
    wanted = _wanted_scores(settings, borrow=borrow)
    costs = read_costs(job.engine.locate(settings.costs), settings.budget or 0) if settings.costs else []
    counted = build(job.engine, inputs.data)
    classes = target_classes(counted.origin, settings.positive, by_rows=borrow)
    scoring = PairScoring(classes, wanted, settings.only(Formulas), target.each_label, borrow)
    table, pairs = save_and_score(job.engine, counted, folder, scoring)
    scores = OwnScores(table, pairs, scoring)
    inputs = replace(inputs, rules=rules.in_table(table))
    chosen = own_lists(scores, classes, settings, inputs.rules)
    lists, shared, notes = _settled(inputs, chosen, scores, table, costs)
    lists = with_leaks(lists, table, classes.positive)

    overall = {"feature": scores.features, "nonzero_rows": scores.rows, "gain": chosen.gains}
    content = parquet_bytes({name: to_arrow(column) for name, column in overall.items()}, {"feature": "PLAIN"})
    (folder / SCORES / "part-00000.parquet").write(content)
    scored = Scored(folder, table, HeldScores(overall), classes)
    selection = selection_of(scored, Choice(shared, notes), rules, settings, {}, (Sharing,))
    if old := inputs.previous:
        slots, slot_count = assign_slots(shared, old.ids, old.selection.slots, old.selection.slot_count)
        selection = replace(selection, slots=slots, slot_count=slot_count)
    return _save(inputs, selection, lists, scored.scores)


def _wanted_scores(settings: Settings, *, borrow: bool) -> list[str]:
    """Refuse a cut that cannot be made for each target, and return the scores that any other needs."""
    by, tests = settings.by or DEFAULT_BY, tests_significance(settings)
    if settings.top == "auto":
        raise InputError("--top auto sizes one list; give a size, or choose one target with --target")
    if borrow and (by != DEFAULT_BY or tests):
        raise InputError(f"campaigns borrow from each other by {DEFAULT_BY}; for another --by, or a test, add --alone")
    return list(dict.fromkeys([DEFAULT_BY, *(CRITERIA if by == "consensus" else [by]), *["log_p"] * tests]))


def _settled(
    inputs: Inputs, chosen: Chosen, scores: OwnScores, table: Table, costs: list[Cost]
) -> tuple[list[TargetList], np.ndarray, list[str]]:
    """Hold the lists that changed too much, and choose the shared one. Return all lists, that one, and notes."""
    settings, rules, least = inputs.job.settings, inputs.rules, inputs.job.settings.min_overlap
    old = previous_lists(inputs.previous.selection, rules.space) if inputs.previous else {}
    lists = [following(own, old.get(own.name), least) for own in chosen.lists]
    if all(own.held for own in lists):
        raise OverlapError(
            f"every target's overlap with --previous is below --min-overlap {least:g}. Nothing was written"
        )
    offers = [
        offer_of(own, own.ids, own.lines["gain"]) if own.held else offer
        for own, offer in zip(lists, chosen.offers, strict=True)
    ]
    shared, notes = _shared(inputs, offers, scores, table, costs)
    for place, lack in chosen.unscored.items():
        if not lists[place].held:
            lines, note = lines_of(scores.of(place), shared, 0, settings), f"It has {lack}, and gets the shared list."
            lines["gain"][:] = 0
            own = replace(chosen.lists[place], lines=lines, slot_count=len(shared), note=note)
            lists[place] = following(own, old.get(own.name), None)
    lists = [replace(own, kept=own.share_in(shared)) for own in lists]
    lacking = [lists[place].name for place in chosen.unscored if not lists[place].held]
    notes += _about(lacking, "The shared list goes to {}, for want of positive rows, negative rows or features.")
    notes += _about([own.name for own in lists if own.held], "--min-overlap holds the previous list for {}.")
    notes += _about(sorted(old.keys() - {own.name for own in lists}), "The input no longer has {} of --previous.")
    return lists, shared, notes


def _shared(
    inputs: Inputs, offers: Sequence[Offer], scores: OwnScores, table: Table, costs: list[Cost]
) -> tuple[np.ndarray, list[str]]:
    """The shared list, and a note on its cost. A budget takes the place of the default size."""
    settings, keep = inputs.job.settings, inputs.rules.keep
    market = Market.of(offers, np.union1d(keep.ids, scores.features[keep.contains(scores.features)]))
    top = settings.top if costs else top_of(settings)
    size = table.features if top is None else count_of(top, table.features)
    if not costs:
        return shared_list(market, size), []
    prices = prices_of(costs, market.ids, table, inputs.rules)
    is_useful = np.bincount(market.items, market.shares, len(market.ids)) > 0
    shared = shared_list(market, size, affordable(market, prices, settings.budget or 0) & is_useful)
    places = set(np.searchsorted(market.ids, shared).tolist())
    cost = sum(price.amount for price in prices if not places.isdisjoint(price.columns))
    return shared, [f"The shared list costs {cost:g}, of a budget of {settings.budget:g}."]


def _about(targets: Sequence[str], sentence: str) -> list[str]:
    named = first_few(targets, MOST_NAMED, quoted)
    return [sentence.format(f"{plural(len(targets), 'target')} ({named})")] if targets else []


def _save(inputs: Inputs, selection: Selection, lists: Sequence[TargetList], scores: Scores) -> Selection:
    folder, names = selection.folder, inputs.rules.names
    if selection.table.origin.space.is_table:
        ids = np.unique(np.concatenate([selection.ids, *(own.ids for own in lists)]))
        names = dict(zip(ids.tolist(), selection.table.names_of(ids), strict=True))
    leaks = {
        feature: f"for the target {quoted(own.name)}, {reason}"
        for own in reversed(lists)
        for feature, reason in own.leaks.items()
    }
    leak_notes = checked_leaks(inputs, scores, leaks, names)
    if selection.names_file:
        write_names(folder / selection.names_file, inputs.rules.names)
    columns = _shared_columns(selection.ids, lists, scores, names, leaks)
    write_csv(folder / SELECTED, columns)
    write_lists(folder, lists, names)
    faults: list[str] = []
    if inputs.job.saves:
        with noting_failure(faults):
            write_targets_report(selection, columns, lists, names, leaks)  # which has a place of its own for leaks
    selection = replace(selection, notes=leak_notes + selection.notes + faults)
    selection.save()
    return selection


def _shared_columns(
    ids: np.ndarray, lists: Sequence[TargetList], scores: Scores, names: Mapping[int, str], leaks: Mapping[int, str]
) -> Lines:
    """The columns of `selected.csv`. A feature points to the target that has the largest share of its gain from it."""
    counts, best, owners = np.zeros(len(ids), np.int64), np.zeros(len(ids)), np.full(len(ids), "", object)
    for own in lists:
        _, lines, places = np.intersect1d(ids, own.ids, assume_unique=True, return_indices=True)
        shares = offer_of(own, own.ids, own.lines["gain"]).shares[places]
        counts[lines] += shares > 0
        owners[lines[shares > best[lines]]] = own.name
        best[lines] = np.maximum(best[lines], shares)
    places, is_scored = scores.find(ids)
    return {
        "rank": np.arange(1, len(ids) + 1),
        "id": ids,
        "name": [names.get(feature, "") for feature in ids.tolist()],
        "rows": scores.column("nonzero_rows", places) * is_scored,
        "targets": counts,
        "points_to": owners.tolist(),
        "gain": (scores.column("gain", places) * is_scored).astype(np.float32),
        "leak": [leaks.get(feature, "") for feature in ids.tolist()],
    }
