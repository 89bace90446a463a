"""The table of the selected features."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup, escape

from sparsefs_spark.data.results.csv_files import first_lines
from sparsefs_spark.report import formats
from sparsefs_spark.report.bars import bars, trend
from sparsefs_spark.report.spreads import MOST_LISTED, Spread
from sparsefs_spark.scoring.criteria import BY_NAME
from sparsefs_spark.selection.result import Selection
from sparsefs_spark.selection.selected_csv import Lines
from sparsefs_spark.settings.sections import SCORE_NAMES

MOST_HELD = 3_000  # rows of a table that the page can search and sort
MOST_DRAWN = 12
MOST_CLASSES = 12

Line = dict[str, Any]


@dataclass(frozen=True)
class Heading:
    """A column of a table. Its `kind` is its cells' class, and `best` the end, high or low, that sorts first."""

    title: str
    kind: str = ""
    best: str = "high"


@dataclass(frozen=True)
class Listing:
    """A table of `count` lines. The first are `rows` of HTML, and some `further` ones are texts for the script."""

    headings: list[Heading]
    rows: list[Markup]
    further: list[tuple[str, ...]]
    count: int

    @property
    def held(self) -> int:
        return len(self.rows) + len(self.further)


def listing(texts: Mapping[Heading, list[str]], rich: Mapping[Heading, list[Markup]], count: int) -> Listing:
    """`texts` has every column. `rich` has HTML for the first cells of some, and then their texts may be missing."""
    cells = []
    for heading, own in texts.items():
        start = f'<td class="{heading.kind}">' if heading.kind else "<td>"
        cells.append([f"{start}{cell}</td>" for cell in rich.get(heading) or map(escape, own[:MOST_LISTED])])
    rows = [Markup(f"<tr>{''.join(row)}</tr>") for row in zip(*cells, strict=True)]
    further = zip(*(own[MOST_LISTED:] for own in texts.values() if own), strict=True)
    return Listing(list(texts), rows, list(further), count)


def held(columns: Lines, name: str, show: Callable[[Any], str] = str) -> list[str]:
    """The texts of a column, as far as the page holds them. Many are alike, and each is worded once."""
    own = columns[name][:MOST_HELD]
    values = own if isinstance(own, list) else own.tolist()
    worded = {value: show(value) for value in set(values)}
    return [worded[value] for value in values]


def names_and_ids(selection: Selection, columns: Lines) -> dict[Heading, list[str]]:
    """The columns that say which feature a row is about. A raw table's ids are hashes, and are left out."""
    ids, names = held(columns, "id"), held(columns, "name", formats.clipped)
    is_named, flags = any(names), held(columns, "leak", lambda reason: " leak?" * bool(reason))
    titles = [name or f"feature {own}" for own, name in zip(ids, names, strict=True)] if is_named else ids
    flags[:MOST_LISTED] = [""] * len(flags[:MOST_LISTED])  # these get a `leak_flag`
    texts = {RANK: held(columns, "rank"), FEATURE if is_named else BARE_ID: [*map(str.__add__, titles, flags)]}
    return texts | {ID: ids} if is_named and not selection.table.origin.space.is_table else texts


def leak_flag(line: Line) -> Markup:
    return Markup(' <span class="flag" title="{}">leak?</span>').format(line["leak"]) if line["leak"] else Markup()


RANK, FEATURE = Heading("rank", best="low"), Heading("feature", "name", "low")
ID, BARE_ID = Heading("id", "id", "low"), Heading("feature", "name id", "low")
POINTS_TO, LIFT = Heading("points to", "class", "low"), Heading("lift")


def best_features(selection: Selection, columns: Lines, spreads: Mapping[int, Spread]) -> dict[str, Any]:
    lines, texts = first_lines(columns, MOST_LISTED), names_and_ids(selection, columns)
    name, own = list(texts)[1], [spreads[line["id"]] for line in lines]
    plots = [*map(bars, own)]
    if "weight" in columns:
        texts[Heading("weight")] = held(columns, "weight", formats.figure)
    texts[POINTS_TO] = held(columns, "points_to", formats.clipped)
    texts[Heading("rows")] = held(columns, "rows", formats.count)
    is_everywhere = (np.asarray(columns["rows"][:MOST_HELD]) == selection.rows).tolist()
    lifts = held(columns, "lift", lambda lift: f"{formats.ratio(lift)}×")
    texts[LIFT] = ["in every row" if is_so else lift for lift, is_so in zip(lifts, is_everywhere, strict=True)]
    texts[Heading("covers")] = held(columns, "share_of_positives", formats.percent)
    if "stability" in columns:
        texts[Heading("stability")] = held(columns, "stability", "{:.0%}".format)
    opening = Markup("<details><summary><bdi>{}</bdi>{}</summary>{}</details>")
    rich = {
        name: [
            opening.format(title, leak_flag(line), plot)
            for title, line, plot in zip(texts[name], lines, plots, strict=False)
        ],
        LIFT: [*map(_lift, lines, own)],
    }
    for score in sorted(SCORE_NAMES, key=lambda score: score != selection.settings["by"]):
        is_lower = score in BY_NAME and BY_NAME[score].lower_is_better
        is_used = score == selection.settings["by"] and not selection.settings.get("method")
        heading = Heading(score, "by" if is_used else "score", "low" if is_lower else "high")
        texts[heading], rich[heading] = [], [_exact(line[score], formats.figure(line[score])) for line in lines]
    return {
        "features": listing(texts, rich, len(selection.features)),
        "drawn": [
            (line["rank"], formats.feature_title(line["id"], line["name"]), plot)
            for line, plot in zip(lines[:MOST_DRAWN], plots, strict=False)
        ],
        "pointed_to": Counter(columns["points_to"]).most_common(MOST_CLASSES),
        "has_rates": any(spread.rates for spread in own),
        "falling": [name for name, criterion in BY_NAME.items() if criterion.lower_is_better],
    }


def _lift(line: Line, spread: Spread) -> Markup:
    """Having a number that most rows have says little, so its cell tells what the number's size does."""
    if spread.rates:
        return _exact(line["lift"], escape(trend(spread)))
    lift, low, high = (formats.ratio(line[name]) for name in ("lift", "lift_low", "lift_high"))
    return _exact(line["lift"], f"{lift}× <small>{low}–{high}</small>")


def _exact(value: float, html: str) -> Markup:
    """A figure with its unrounded value, to sort by."""
    return Markup(f'<data value="{value:.9g}">{html}</data>')
