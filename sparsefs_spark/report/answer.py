"""The first screen's answer, in sentences: what to keep, and what that gains or costs."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from sparsefs_spark.data.results.csv_files import first_lines
from sparsefs_spark.errors import plural
from sparsefs_spark.models.advice import KEPT_GAIN, MODEL_TITLES, gain
from sparsefs_spark.report import formats
from sparsefs_spark.report.curves import Line, advised_line, metrics_of
from sparsefs_spark.report.overview import flags
from sparsefs_spark.report.spreads import MOST_LISTED
from sparsefs_spark.scoring.criteria import BY_NAME
from sparsefs_spark.selection.changes import what_stayed
from sparsefs_spark.selection.columns.ranking import ColumnRanking
from sparsefs_spark.selection.result import Selection
from sparsefs_spark.selection.selected_csv import Lines

SLIGHT = 0.95  # a loss is slight if this share of the gain is kept
MOST_COLUMNS = 6
CUTS = ("threshold", "fpr", "fdr", "fwe")
STOPS = {
    "size": "It stopped at the size that you asked for.",
    "tolerance": "It stopped when no step gained more than the tolerance.",
    "time limit": "It stopped when its time ran out.",
    "no candidates left": "It stopped when no candidate was left to take.",
    "no improvement": "It stopped when more features no longer predicted unseen rows better.",
    "most features": "It stopped at the most features that it takes unasked.",
    "finished": "It ran to its end.",
}


@dataclass(frozen=True)
class Measured:
    """How a model did on test rows with the features to keep (`ours`), and with all. `lines` has any other sets."""

    model: str
    rows: int
    positives: int
    ours: Line
    whole: Line
    lines: dict[str, Line]


def measured_in(details: dict[str, Any]) -> Measured | None:
    """That of an evaluation, or of a search's validation."""
    if evaluation := details.get("evaluation"):
        lines = {line["criterion"]: line for line in evaluation["lines"]}
        test = evaluation["test_rows"], evaluation["test_positives"]
        return Measured(evaluation["model"], *test, advised_line(details), lines["all"], lines)
    if validation := details.get("search", {}).get("validation"):
        lines = {line["criterion"]: line for line in validation["lines"]}
        whole = lines.get("all") or lines["candidates"]
        return Measured(validation["model"], validation["rows"], validation["positives"], lines["search"], whole, lines)
    return None


def headline(selection: Selection, ranking: ColumnRanking) -> str:
    kept, seen = len(selection.features), plural(selection.features_seen, "feature")
    if not kept:
        return f"None of the {seen} was selected"
    if chosen := selection.details.get("search", {}).get("columns"):
        return f"Keep {len(chosen):,} of {plural(len(ranking.lines['column']), 'column')}"
    return f"Keep all {seen}" if 1 < kept == selection.features_seen else f"Keep {kept:,} of {seen}"


def what_to_keep(selection: Selection, columns: Lines, ranking: ColumnRanking) -> list[str]:
    sentences = [_how_chosen(selection), *_columns_to_keep(selection, ranking)]
    if "columns" not in selection.details.get("search", {}):
        sentences += first_features(columns, ranking.leaks)
    return sentences + ([what_stayed(selection)] if "changes" in selection.details else [])


def first_features(columns: Lines, leaking_columns: Container[str] = ()) -> list[str]:
    """A sentence that names the best few, if there are any. A leak is never held up as one of them."""
    lines = first_lines(columns, MOST_LISTED)
    sound = [line for line in lines if not (line["leak"] or line["name"].partition("=")[0] in leaking_columns)]
    if not (best := sound[: formats.MOST_NAMED]):
        return []
    lead = "The list" if best == lines[: len(best)] else "Leaks aside, the list"
    titles = [formats.feature_title(line["id"], line["name"]) for line in best]
    return [Markup("{} starts with {}.").format(lead, formats.some_names(titles))]


def _columns_to_keep(selection: Selection, ranking: ColumnRanking) -> list[str]:
    """A column with no feature of its own may still be needed for a cross."""
    if not ranking.lines:
        return []
    counts = dict(zip(ranking.lines["column"], ranking.lines["selected"].tolist(), strict=True))
    used = [column for column, count in counts.items() if count]
    crossed = {part for role in selection.table.origin.space.roles if role.column in used for part in role.parts}
    idle = [
        column for column, count in counts.items() if not (count or column in crossed or column in ranking.excluded)
    ]
    sentences: list[str] = []
    if used:
        names = formats.some_names(sorted(used, key=ranking.leaks.__contains__), MOST_COLUMNS)
        sentences.append(Markup("They come from {}: {}.").format(plural(len(used), "column"), names))
    if idle:
        sentences.append(
            Markup("They do without {}: {}.").format(plural(len(idle), "column"), formats.some_names(idle))
        )
    return sentences


def _how_chosen(selection: Selection) -> str:
    details, settings = selection.details, selection.settings
    if search := details.get("search"):
        how = "as whole columns" if "columns" in search else f"among {plural(search['candidates'], 'candidate')}"
        budget = ", within the budget" * ("cost" in search)
        return f"The features that the {search['method']} search chose {how}{budget}. {STOPS[search['stopped']]}"
    if weights := details.get("weights"):
        return f"The features that the {weights['method']} method weighs above 0, the heaviest first."
    if auto := details.get("auto"):
        if auto["all"]:
            return "No smaller set that was tried is sure to do as well."
        return f"The fewest features tried that keep {KEPT_GAIN:.0%} of the best gain, ranked by {auto['by']}."
    cuts = Markup(" and ").join(map(_code, flags({name: settings.get(name) for name in ("top", *CUTS)})))
    return Markup("The features that each tell most about the label, ranked by {} and cut at {}.").format(
        settings["by"], cuts
    )


def why_none(selection: Selection) -> list[str]:
    """The reason for an empty selection. A search has its own among the notes."""
    details, settings = selection.details, selection.settings
    if "search" in details:
        return [_how_chosen(selection)]
    if "weights" in details:
        return [f"The {details['weights']['method']} method weighs no feature above 0. Try another method."]
    limits = {name: settings.get(name) for name in (*CUTS, "exclude")}
    limits["min_rows"] = settings["min_rows"] if settings["min_rows"] > 1 else None
    sentences: list[str] = [
        Markup("No feature gets past {}.").format(Markup(" and ").join(map(_code, flags(limits) or ["--exclude"])))
    ]
    if settings.get("threshold") is not None and (criterion := BY_NAME.get(by := settings["by"])):
        scores = selection.score_columns.column(by)
        sentences.append(f"The best {by} of any feature is {formats.figure(scores[criterion.merit(scores).argmax()])}.")
    return [*sentences, Markup("Loosen the cut, or give only a size such as {}.").format(_code("--top 100"))]


def what_it_gains(selection: Selection, columns: Lines, measured: Measured | None) -> list[str]:
    share = formats.percent(min(1, int(np.asarray(columns["rows"]).sum()) / selection.nonzeros))
    is_cut_short = len(columns["rows"]) < len(selection.features)
    size = f"The selection holds {'at least ' * is_cut_short}{share} of the data's non-zero values."
    if measured is None:
        words = Markup("<b>Not measured:</b> no model was tested. {} tests one with these features and with all.")
        return [words.format(_code("sparsefs evaluate --selection")), size]
    metric = metrics_of(measured.ours)[0]
    ours, whole = (metric.show(line[metric.key]) for line in (measured.ours, measured.whole))
    rival = "all features" if "all" in measured.lines else f"all {measured.whole['features']:,} candidates"
    model = MODEL_TITLES[measured.model]
    has_baseline = bool(selection.settings.get("baseline_column"))
    loss = "the baseline's log loss" if has_baseline else "the log loss"
    does = f"saves {ours} of {loss}" if metric.key == "log_loss_saved" else f"has a ROC AUC of {ours}"
    figures = f"On test rows, {model} {does} with this selection"
    if measured.ours["features"] == measured.whole["features"]:
        sentences = [f"{figures}."]
    else:
        sentences = [Markup("<b>{}</b> {}, and {} with {}.").format(_verdict(measured), figures, whole, rival)]
        if has_baseline:
            sentences.append("Both models start from the baseline. The verdict compares them with each other.")
    if selection.positive and 2 * measured.positives <= measured.rows:  # a tenth cannot hold much of a majority
        caught = [formats.percent(line["recall_at_10pct"]) for line in (measured.ours, measured.whole)]
        against = f", against {caught[1]}" * (measured.ours is not measured.whole)
        sentences.append(f"The tenth of the rows that it scores highest holds {caught[0]} of the positives{against}.")
    if saved := measured.lines.get("selection"):
        sentences.append(
            f"The saved selection of {plural(saved['features'], 'feature')} gives {metric.show(saved[metric.key])}."
        )
    return [*sentences, size]


def _verdict(measured: Measured) -> str:
    """A difference on the same rows has an interval of its own. Without one, only the two figures can be compared."""
    ours, metric = measured.ours, metrics_of(measured.ours)[0]
    if "saved_over_all" in ours:
        low, high = ours["saved_over_all_low"], ours["saved_over_all_high"]
    else:
        low, high = (end - measured.whole[metric.key] for end in metric.of(ours)[1:])
    if low <= 0 <= high or metric.show(ours[metric.key]) == metric.show(measured.whole[metric.key]):
        return "No clear difference."
    return "Better." if low > 0 else "Slightly worse." if gain(ours) >= SLIGHT * gain(measured.whole) else "Worse."


def _code(text: str) -> Markup:
    return Markup("<code>{}</code>").format(text)
