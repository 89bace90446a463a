"""Gathering what the page shows, and writing it."""

import base64
import functools
import hashlib
from collections.abc import Mapping
from importlib import resources
from typing import Any

import jinja2

from sparsefs_spark import __version__
from sparsefs_spark.data.results.csv_files import first_lines
from sparsefs_spark.data.storage.location import Location
from sparsefs_spark.errors import plural
from sparsefs_spark.models.advice import MODEL_TITLES
from sparsefs_spark.report import answer, curves, formats, overview
from sparsefs_spark.report.agreement import agreement
from sparsefs_spark.report.doubts import doubts
from sparsefs_spark.report.features import best_features
from sparsefs_spark.report.spreads import Spread
from sparsefs_spark.selection.changes import changed_titles, how_drifted, what_stayed
from sparsefs_spark.selection.columns.ranking import ColumnRanking
from sparsefs_spark.selection.cuts import BARELY_SEEN
from sparsefs_spark.selection.result import Selection
from sparsefs_spark.selection.selected_csv import Lines
from sparsefs_spark.settings.sections import CRITERIA

REPORT = "report.html"
MOST_COLUMNS = 300


def write_report(
    selection: Selection,
    columns: Lines,
    spreads: Mapping[int, Spread],
    ranking: ColumnRanking,
    folder: Location | None = None,
) -> None:
    """Write `report.html` about a selection whose best features have these `columns`, into its folder or another."""
    measured = answer.measured_in(selection.details)
    found = doubts(selection, columns, ranking, measured)
    is_told = any(doubt.key == "barely-seen" for doubt in found)
    cards = (
        {"Why": answer.why_none(selection)}
        if not selection.features
        else {
            "What to keep": answer.what_to_keep(selection, columns, ranking),
            "What that gains or costs": answer.what_it_gains(selection, columns, measured),
        }
    )
    write_page(
        "page.html",
        selection,
        folder or selection.folder,
        headline=answer.headline(selection, ranking),
        cards=cards,
        doubts=found,
        notes=[note for note in selection.notes if not (is_told and note.startswith(BARELY_SEEN))],
        is_saved=folder is None,
        tiles=overview.tiles(selection),
        classes=overview.largest_classes(selection),
        agreement=agreement(selection),
        **_best_columns(ranking),
        **best_features(selection, columns, spreads),
    )


def write_page(template: str, selection: Selection, folder: Location, **content: Any) -> None:
    script, page = _package_file("page.js"), _environment().get_template(template)
    text = page.render(
        selection=selection,
        version=__version__,
        style=_package_file("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **overview.provenance(selection),
        **content,
    )
    (folder / REPORT).write(text.encode(errors="replace"))


def _package_file(name: str) -> str:
    return resources.files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_package_file),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # folding constants takes longer than the one rendering that it would speed up
    )
    environment.filters.update(
        whole=formats.count, figure=formats.figure, percent=formats.percent, clipped=formats.clipped, plural=plural
    )
    environment.globals.update(
        Comparison=curves.Comparison,
        metrics_of=curves.metrics_of,
        main_lines=curves.main_lines,
        listed_steps=curves.listed_steps,
        steps_plot=curves.steps_plot,
    )
    environment.globals.update(changed_titles=changed_titles, how_drifted=how_drifted, what_stayed=what_stayed)
    environment.globals.update(CRITERIA=CRITERIA, MODEL_TITLES=MODEL_TITLES, STOPS=answer.STOPS)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def _best_columns(ranking: ColumnRanking) -> dict[str, Any]:
    """A leak would dwarf the others, so the bars are scaled to the best column that is neither that nor excluded."""
    excluded = set(ranking.excluded)
    lines = [line | {"is_excluded": line["column"] in excluded} for line in first_lines(ranking.lines, MOST_COLUMNS)]
    best = max((line["gain"] for line in lines if not (line["leak"] or line["is_excluded"])), default=0) or 1
    for line in lines:
        line["bar"] = 0 if line["is_excluded"] else round(min(1, line["gain"] / best), 3)
    return {"column_lines": lines, "more_columns": len(ranking.lines.get("column", ())) - len(lines)}
