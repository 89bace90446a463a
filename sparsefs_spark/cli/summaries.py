"""What the commands print when they end."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sparsefs_spark.errors import plural, scrub
from sparsefs_spark.settings.labels import ALL_ROWS

if TYPE_CHECKING:
    from sparsefs_spark.commands.apply import Applied
    from sparsefs_spark.counts.table import Table
    from sparsefs_spark.data.ledger import Totals
    from sparsefs_spark.models.evaluation import Evaluation
    from sparsefs_spark.selection.feature import Feature, Matches
    from sparsefs_spark.selection.result import Selection

MOST_VALUES = 20  # lines of a feature's rows by value


def shown(text: object) -> str:
    """Users' text with no credentials, and no control characters for a terminal to act on."""
    return "".join(character if character.isprintable() else "?" for character in scrub(str(text)))


def columns(header: Sequence[str], lines: Sequence[Sequence[Any]], *, left: Sequence[str] = ()) -> str:
    """Lay out a table. Columns are flush right, but for those named in `left`."""
    cells = [list(header), *([_cell(value) for value in line] for line in lines)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [str.ljust if name in left else str.rjust for name in header]
    return "\n".join(
        "  ".join(align(cell, width) for cell, width, align in zip(line, widths, aligns, strict=True)).rstrip()
        for line in cells
    )


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.4g}"
    return shown(value) if len(str(value)) <= 40 else shown(value)[:37] + "..."


def of_rows(totals: "Totals", positive: str | None = None) -> str:
    classes = [f"{shown(name)}: {rows:,}" + " positive" * (name == positive) for name, rows in totals.rows.items()]
    listed = ", ".join(classes) if len(classes) <= 6 else f"{len(classes):,} classes"
    targets = f" for {plural(len(totals.targets), 'target')}" * bool(totals.targets)
    lines = [
        f"Read {plural(sum(totals.rows.values()), 'row')}{f' ({listed})' * (ALL_ROWS not in totals.rows)}{targets}."
    ]
    if totals.skipped_rows:
        lines.append(f"Skipped {plural(totals.skipped_rows, 'bad row')}:")
        lines += [f"  {shown(fault)}" for fault in totals.first_skipped]
    return "\n".join(lines)


def _of_snapshots(records: Sequence[dict[str, Any]]) -> list[str]:
    """Counts of many days are from many snapshots, which only the result lists."""
    if len(records) != 1 or (own := records[0])["version"] is None:
        return []
    word = "version" if own["format"] == "delta" else "snapshot"
    return [f"The table {shown(own['table'])} was read at {word} {own['version']}."]


def of_table(table: "Table") -> str:
    place = f"The counts of {plural(table.features, 'feature')} are in {shown(table.folder)}."
    return "\n".join(
        [of_rows(table.totals), *_of_snapshots(table.origin.snapshots), *_of_notes(table.origin.all_notes), place]
    )


def of_selection(selection: "Selection", lines: int = 10) -> str:
    by = selection.settings.get("method") or selection.settings["by"]
    parts = [
        of_rows(replace(selection.table.totals, rows=selection.classes), selection.positive),
        *_of_snapshots(selection.snapshots),
        f"Selected {len(selection.features):,} of {plural(selection.features_seen, 'feature')} by {by}.",
    ]
    parts += _of_columns(selection, lines)
    if best := selection.best(lines):
        score = next(name for name in (by, "net_info", "mutual_info", "gain") if name in best[0])
        figures = [name for name in ("rows", "targets", "points_to", "lift", score) if name in best[0]]
        has_ids = not selection.table.origin.space.is_table  # a table's are hashes
        header = ["rank", *["id"] * has_ids, *["name"] * any(line["name"] for line in best), *figures]
        cells = [[str(line[name]) if name == "id" else line[name] for name in header] for line in best]
        parts += ["", columns(header, cells, left=["name"]), ""]
    if selection.target.is_divided:
        parts += [_of_targets(selection, lines), ""]
    if search := selection.details.get("search"):
        parts.append(_of_search(search, selection))
    if "weights" in selection.details:
        parts.append("weights.csv has every feature's weight, which apply multiplies the values by.")
    if changes := selection.details.get("changes"):
        parts.append(_of_changes(selection, changes))
    if auto := selection.details.get("auto"):
        parts.append(auto["reason"])
    return "\n".join([*parts, *_of_notes(selection.notes), f"The result is in {shown(selection.folder)}."])


def _of_targets(selection: "Selection", lines: int) -> str:
    from statistics import median

    from sparsefs_spark.selection.target_lists import kept_shares

    lists = sorted(selection.target_lists.values(), key=lambda own: -own.positives)
    kept = kept_shares(lists)
    cells = [[own.name, own.rows, own.positives, len(own.ids), f"{own.kept:.0%}"] for own in lists[:lines]]
    return (
        f"That list is shared. It keeps {median(kept):.0%} of the median target's gain, and {kept[0]:.0%} at "
        "least. by_target.csv has each target's own list.\n\n"
    ) + columns(["target", "rows", "positives", "features", "kept"], cells, left=["target"])


def _of_columns(selection: "Selection", most: int) -> list[str]:
    excluded = set(selection.details.get("excluded_columns", ()))
    lines = [line for line in selection.column_lines() if line["column"] not in excluded]
    if not lines:
        return []
    useful = sum(line["gain"] > 0 for line in lines)
    lead = f"Columns with a gain, the share of the log loss that one saves alone: {useful:,} of {len(lines):,}."
    return ["", lead, _column_table(lines[:most])]


def _column_table(lines: list[dict[str, Any]]) -> str:
    header = [
        "column",
        "kind",
        "values",
        "gain",
        "information_value",
        "selected",
        *["leak"] * any(own["leak"] for own in lines),
    ]
    worded = [line | {"gain": f"{line['gain']:.2%}", "leak": "leak?" * bool(line["leak"])} for line in lines]
    return columns(header, [[line[name] for name in header] for line in worded], left=["column", "kind"])


def _of_notes(notes: Sequence[str]) -> list[str]:
    return [f"Note: {shown(note)}" for note in notes]


def _of_search(search: dict[str, Any], selection: "Selection") -> str:
    from sparsefs_spark.report.answer import STOPS

    proof = "proven optimal among them" if search["optimal"] else "not proven optimal"
    lines = [
        f"Searched {plural(search['candidates'], 'candidate')} by {search['measure']}. {STOPS[search['stopped']]} "
        f"The subset is {proof}."
    ]
    if chosen := search.get("columns"):
        lines.append(f"It chose {plural(len(chosen), 'column')}: {', '.join(map(shown, chosen))}.")
    if labels := search.get("relevance"):
        lines.append(f"In relevance.csv: {', '.join(f'{count:,} {label}' for label, count in labels.items())}.")
    if tested := search["validation"]:
        count = tested["positives"]
        positives = plural(count, "positive") if selection.positive else f"{count:,} in the smallest class"
        model = "Logistic regression" if tested.get("model") == "logistic" else "Naive Bayes"
        lines.append(f"{model} on {tested['rows']:,} rows ({positives}) that the search never saw:")
        lines += [f"  {of_figures(line)}" for line in tested["lines"]]
    return "\n".join(lines)


def _of_changes(selection: "Selection", changes: dict[str, Any]) -> str:
    from sparsefs_spark.selection.changes import changed_titles, how_drifted, what_stayed

    lines = [what_stayed(selection)]
    for title in ("entered", "left"):
        if items := changes[title]:
            listed = ", ".join(map(_cell, changed_titles(selection, title, 8)))
            lines.append(f"  {len(items):,} {title}: {listed}{', ...' * (len(items) > 8)}")
    pairs = zip(changed_titles(selection, "drifted", 5), changes["drifted"], strict=False)
    if drifted := [f"    {_cell(title)}: {shown(how_drifted(item))}" for title, item in pairs]:
        lines += ["  These drifted most:", *drifted]
    return "\n".join(lines)


def of_evaluation(evaluation: "Evaluation") -> str:
    from sparsefs_spark.models.advice import MODEL_TITLES, rarest_rows
    from sparsefs_spark.report.curves import main_lines
    from sparsefs_spark.report.failure import NO_REPORT

    has_loss, by_size = evaluation.model == "logistic", dict[int, dict[str, str]]()
    ranked = [line for line in evaluation.lines if line["criterion"] not in ("all", "selection")]
    for line in ranked:
        figure = f"{line['log_loss_saved']:z.1%}" if has_loss else f"{line['roc_auc']:.4f}"
        by_size.setdefault(line["features"], {})[line["criterion"]] = figure
    rankings = list(dict.fromkeys(line["criterion"] for line in ranked))
    cells = [[size, *(figures.get(by, "") for by in rankings)] for size, figures in sorted(by_size.items())]
    parts = [
        f"Tested {MODEL_TITLES[evaluation.model]} on {evaluation.test}: {evaluation.test_rows:,} rows, with "
        f"{rarest_rows(evaluation.test_positives, evaluation.test_rows):,} in the smallest class. "
        "Another model may gain more or less.",
        "",
        f"The {'share of the log loss saved' if has_loss else 'ROC AUC'} with the top features of each ranking:",
        columns(["features", *rankings], cells),
        "",
        *map(of_figures, main_lines({"evaluation": vars(evaluation), "auto": evaluation.advice})),
        evaluation.advice["reason"],
        *_of_notes(evaluation.notes),
    ]
    page = " and report.html" * (not any(note.startswith(NO_REPORT) for note in evaluation.notes))
    return "\n".join([*parts, f"The figures{page} are in {shown(evaluation.folder)}."])


def of_figures(line: dict[str, Any]) -> str:
    saved = f"saves {line['log_loss_saved']:z.1%} of the log loss, " if "log_loss_saved" in line else ""
    return (
        f"{line['criterion']} ({plural(line['features'], 'feature')}): {saved}ROC AUC {line['roc_auc']:.4f} "
        f"({line['roc_auc_low']:.4f} to {line['roc_auc_high']:.4f}), average precision {line['average_precision']:.4f}"
        f", {line['recall_at_1pct']:.1%} of the positives in the top 1% of rows"
    )


def of_applied(applied: "Applied") -> str:
    size = f"{plural(applied.rows, 'row')} with {plural(applied.features, 'feature')}"
    skipped = f", skipping {plural(applied.skipped_rows, 'bad row')}" * bool(applied.skipped_rows)
    lines = [f"Wrote {size} to {shown(applied.folder)}{skipped}.", f"The width is {applied.width:,}. To load it:"]
    lines += [f"  {library + ':':13} {shown(call)}" for library, call in applied.load.items()]
    return "\n".join(lines + _of_notes(applied.notes))


def of_distributions(out: str, features: int) -> str:
    return f"Wrote the distributions of {plural(features, 'feature')} to {shown(out)}."


def of_generated(out: str, planted: Sequence[Any]) -> str:
    return f"Wrote {shown(out)}. _planted.csv lists its {plural(len(planted), 'informative feature')}."


def of_feature(feature: "Feature") -> str:
    standing = f"rank {feature.rank:,} of the selection" if feature.rank else "not selected"
    if feature.from_counts:
        standing = "scored with the default settings"
    pools = feature.pooled(MOST_VALUES).items()
    lines = [[value, *(round(count) if count.is_integer() else count for count in own)] for value, own in pools]
    return "\n\n".join(
        [
            f"Feature {shown(feature.title)}: {standing}.",
            columns(list(feature.scores), [list(feature.scores.values())]),
            columns(["value", *(f"class {shown(name)}" for name in feature.counts)], lines),
        ]
    )


def of_matches(matches: "Matches") -> str:
    header = list(matches.best[0])
    cells = [["" if cell is None else cell for cell in line.values()] for line in matches.best]
    lead = f"{shown(matches.term)} stands for {plural(matches.count, 'feature')}. The best by net_info:"
    parts = [_column_table([matches.column])] if matches.column else []
    return "\n\n".join([*parts, lead, columns(header, cells, left=["name"])])


def of_anything(result: Any) -> str:
    summaries: dict[str, Any] = {
        "Table": of_table,
        "Evaluation": of_evaluation,
        "Feature": of_feature,
        "Matches": of_matches,
    }
    return summaries.get(type(result).__name__, lambda selection: of_selection(selection, 25))(result)
