"""The page of a result with many targets."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from sparsefs_spark.data.results.csv_files import first_lines
from sparsefs_spark.errors import plural
from sparsefs_spark.report import formats
from sparsefs_spark.report.answer import first_features
from sparsefs_spark.report.doubts import Doubt, leaks_among
from sparsefs_spark.report.features import (
    MOST_HELD,
    POINTS_TO,
    Heading,
    Listing,
    held,
    leak_flag,
    listing,
    names_and_ids,
)
from sparsefs_spark.report.page import write_page
from sparsefs_spark.report.spreads import MOST_LISTED
from sparsefs_spark.selection.result import Selection
from sparsefs_spark.selection.selected_csv import Lines
from sparsefs_spark.selection.target_lists import TargetList, kept_shares

MOST_SHOWN = 5  # of each target's features
COMMON = 0.5  # a feature is common if this share of the targets has it
POORLY_SERVED = 0.5  # the share of its gain that such a target keeps in the shared list
FEW_POSITIVES = 20


def write_targets_report(
    selection: Selection,
    columns: Lines,
    lists: Sequence[TargetList],
    names: Mapping[int, str],
    leaks: Mapping[int, str],
) -> None:
    """`columns` are those of the shared list."""
    holders = _Holders(lists, names)
    size, kept = len(selection.features), kept_shares(lists)
    per = selection.target.per
    cards = {
        "What to keep": [
            Markup("One list that all targets share. A target is {}. Each also has its own, in by_target.csv.").format(
                Markup("a value of {}").format(formats.some_names([per])) if per else "one of the labels"
            ),
            *first_features(columns),
        ],
        "What that gains or costs": [
            f"For the median target, the shared list keeps {np.median(kept):.0%} of what its own list tells about the "
            f"label. For the worst served, it keeps {kept[0]:.0%}.",
            "That is from the counts: no model was tested.",
        ],
    }
    tiles = [
        (formats.count(selection.rows), "rows"),
        (formats.count(len(lists)), "targets"),
        (formats.count(np.median([own.positives for own in lists])), "positives in the median target"),
        (formats.count(selection.features_seen), "features seen"),
        (formats.count(int((holders.counts >= holders.common).sum())), "features are common"),
        (formats.count(int((holders.counts == 1).sum())), "belong to one target"),
    ]
    write_page(
        "targets.html",
        selection,
        selection.folder,
        headline=f"Keep {size:,} of {plural(selection.features_seen, 'feature')} for {plural(len(lists), 'target')}",
        cards=cards if size else {"Why": ["The shared list is empty: no feature gets past the cuts for any target."]},
        doubts=[doubt for doubt in (leaks_among(selection, {}, leaks, names), *_doubts(lists)) if doubt],
        notes=selection.notes + [f"Skipped {place}" for place in selection.first_skipped],
        tiles=tiles,
        targets=_targets(lists, holders),
        features=_shared(selection, columns, holders),
    )


class _Holders:
    """In how many lists each feature has a gain."""

    def __init__(self, lists: Sequence[TargetList], names: Mapping[int, str]) -> None:
        self.ids, self.counts = np.unique(np.concatenate([*map(_useful, lists)]), return_counts=True)
        self.names, self.common = names, max(2, COMMON * len(lists))

    def title(self, feature: int) -> str:
        return formats.clipped(self.names.get(feature, "")) or str(feature)

    def chip(self, title: str, count: int) -> Markup:
        kind = "own" if count == 1 else "common" if count >= self.common else "some"
        return Markup('<bdi class="chip {}" title="in {}">{}</bdi>').format(kind, plural(count, "list"), title)

    def chips(self, features: np.ndarray) -> Markup:
        counts = self.counts[np.searchsorted(self.ids, features)].tolist()
        return Markup(" ").join(map(self.chip, map(self.title, features.tolist()), counts))


def _useful(own: TargetList) -> np.ndarray:
    return own.ids[own.lines["gain"] > 0]


def _doubts(lists: Sequence[TargetList]) -> list[Doubt]:
    found = []
    poor = [
        own.name for own in sorted(lists, key=lambda own: own.kept) if own.kept < POORLY_SERVED and len(_useful(own))
    ]
    if poor:
        text = Markup("It keeps under {:.0%} of the gain of {}.").format(POORLY_SERVED, formats.some_names(poor))
        found.append(Doubt("poorly-served", f"The shared list serves {plural(len(poor), 'target')} poorly.", text))
    if small := sum(own.positives < FEW_POSITIVES for own in lists):
        title = f"With fewer than {FEW_POSITIVES} positives: {plural(small, 'target')}."
        found.append(Doubt("few-positives", title, "Their own lists are rough."))
    return found


def _targets(lists: Sequence[TargetList], holders: _Holders) -> Listing:
    """The targets with the most positives come first."""
    first = sorted(lists, key=lambda own: -own.positives)[:MOST_HELD]
    best, features = [_useful(own)[:MOST_SHOWN] for own in first], Heading("best features", "words", "low")
    texts = {
        Heading("target", "name", "low"): [formats.clipped(own.name) for own in first],
        Heading("rows"): [formats.count(own.rows) for own in first],
        Heading("positives"): [formats.count(own.positives) for own in first],
        Heading("kept", best="low"): [formats.percent(own.kept) for own in first],
    }
    if any(own.overlap is not None for own in lists):
        texts[Heading("overlap", best="low")] = [
            "new" if own.overlap is None else formats.percent(own.overlap) for own in first
        ]
    pairs = list(zip(first, best, strict=True))
    texts[features] = [f"{', '.join(map(holders.title, ids.tolist()))} {own.note}" for own, ids in pairs]
    chips = [Markup("{} <small>{}</small>").format(holders.chips(ids), own.note) for own, ids in pairs[:MOST_LISTED]]
    return listing(texts, {features: chips}, len(lists))


def _shared(selection: Selection, columns: Lines, holders: _Holders) -> Listing:
    texts = names_and_ids(selection, columns)
    name, lines = list(texts)[1], first_lines(columns, MOST_LISTED)
    texts[POINTS_TO] = held(columns, "points_to", formats.clipped)
    texts |= {Heading(title): held(columns, title, formats.count) for title in ("targets", "rows")}
    texts[Heading("gain")] = held(columns, "gain", formats.figure)
    chips = [
        holders.chip(title, line["targets"]) + leak_flag(line) for title, line in zip(texts[name], lines, strict=False)
    ]
    return listing(texts, {name: chips}, len(selection.features))
