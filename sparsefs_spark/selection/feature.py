"""Single features' distributions, for `show` and `distributions`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsefs_spark.counts.cells import Cells
from sparsefs_spark.counts.table import Table
from sparsefs_spark.data.feature_space import FeatureSpace
from sparsefs_spark.data.tables.ids import column_key
from sparsefs_spark.errors import InputError, quoted
from sparsefs_spark.scoring.classes import Classes, classes_of
from sparsefs_spark.scoring.from_cells import distributions
from sparsefs_spark.scoring.scores import score
from sparsefs_spark.selection.eligibility import ids_by_name, meaning_of
from sparsefs_spark.selection.names import field_of, names_among, title_of
from sparsefs_spark.selection.result import Selection
from sparsefs_spark.selection.table_terms import ids_of_terms, table_meaning
from sparsefs_spark.selection.value_ranges import range_ends, range_names, range_starts
from sparsefs_spark.settings.parsers import texts
from sparsefs_spark.settings.sections import SCORE_NAMES, Formulas

SHOWN_SCORES = (*SCORE_NAMES, "log_p")
MOST_MATCHES = 25


@dataclass(frozen=True)
class Feature:
    """One feature. `counts[c][i]` is the weight of the rows of class c whose value is `values[i]`.

    `rank` is its place in the selection, from 1, or None. One that is `from_counts` belongs to no selection, and was
    scored with the default settings. `title` is what to call it.
    """

    id: int
    name: str
    rank: int | None
    scores: dict[str, float]
    values: list[float]
    counts: dict[str, list[float]]
    from_counts: bool = False
    title: str = ""

    def pooled(self, most: int) -> dict[str, list[float]]:
        """The classes' rows by value or, if there are over `most`, by about that many ranges. Zero stands alone."""
        values, counts = np.array(self.values), np.array(list(self.counts.values()))
        if len(values) <= most:
            return dict(zip(map(repr, self.values), counts.T.tolist(), strict=True))
        around_zero = np.flatnonzero(np.diff(np.sign(values))) + 1
        starts = np.union1d(range_starts(values, counts.sum(0) * (values != 0), most), around_zero)
        pools = np.add.reduceat(counts, starts, axis=1)
        return dict(zip(range_names(range_ends(values, starts)), pools.T.tolist(), strict=True))


@dataclass(frozen=True)
class Matches:
    """The `count` features of a column or a pattern, with the `name`, `rank`, `rows` and `net_info` of the `best`.

    `column` is the column's line of `columns.csv`, if there is one.
    """

    term: str
    count: int
    best: list[dict[str, Any]]
    column: dict[str, Any] | None


def describe(selection: Selection, feature: int | str) -> Feature | Matches:
    """Look up a feature by its id or its name, or the features of a column."""
    (term,), table, names, classes = texts(feature), selection.table, selection.all_names, selection.scored_classes
    if not isinstance(own := _meant(term, names, selection.space, table), int):
        return _matches(term, own, names, table, classes, selection)
    piece, stored = _cells_of(table, own), selection.score_columns
    place, _ = stored.find(np.array([own], np.uint64))
    columns = stored.columns([name for name in SHOWN_SCORES if name in stored.names], place)
    scores = {name: float(column[0]) for name, column in columns.items()}
    rank = selection.features.index(own) + 1 if own in selection.features else None
    name, title = _name_and_title(own, names, table)
    return Feature(own, name, rank, scores, *_distribution(piece, classes), title=title)


def describe_counted(table: Table, feature: int | str) -> Feature | Matches:
    """Look up a feature or a column of saved counts, and score it."""
    (term,), space, classes = texts(feature), table.origin.space, classes_of(table.origin, None)
    if not isinstance(own := _meant(term, space.names, space, table), int):
        return _matches(term, own, space.names, table, classes, None)
    piece = _cells_of(table, own)
    columns = score(piece, classes, Formulas())
    scores = {name: float(columns[name][0]) for name in SHOWN_SCORES}
    name, title = _name_and_title(own, space.names, table)
    return Feature(own, name, None, scores, *_distribution(piece, classes), from_counts=True, title=title)


def _name_and_title(feature: int, names: Mapping[int, str], table: Table) -> tuple[str, str]:
    name = names_among(np.array([feature], np.uint64), names, table).get(feature, "")
    return name, title_of(feature, name, table.origin.space)


def _meant(term: str, names: Mapping[int, str], space: FeatureSpace, table: Table) -> int | np.ndarray:
    """One feature's id, or the ids of a column or a pattern. The name of a column's number means that feature."""
    if space.is_table:
        if isinstance(terms := table_meaning(term, "show", space), int):
            return terms
        if exact := table.ids_named(terms[:1] * (len(terms) == 1)):
            return exact[terms[0]]
        if not len(ids := ids_of_terms(table, terms)[0]):
            raise InputError(f"no row has a feature {quoted(term)}")
        return ids
    found = meaning_of(term, "show", ids_by_name(names), space)
    if isinstance(found, list):
        found = [own for own in found if names.get(own) == term] or found
        if field_of(names.get(found[0], "")) and names[found[0]] != term and len(found) > 1:
            return np.array(found, np.uint64)
    if isinstance(found, tuple) or len(found) != 1:
        raise InputError(f"{quoted(term)} is not an id, or the name of exactly one feature")
    return found[0]


def _matches(
    term: str, ids: np.ndarray, names: Mapping[int, str], table: Table, classes: Classes, selection: Selection | None
) -> Matches:
    pieces = [score(piece, classes, Formulas()) for piece in table.read(ids)]
    if not pieces:
        raise InputError(f"no row has a feature {quoted(term)}")
    ids, rows, merits = (
        np.concatenate([own[name] for own in pieces]) for name in ("feature", "nonzero_rows", "net_info")
    )
    order = np.lexsort((ids, -merits))[:MOST_MATCHES]
    found, ranks = names_among(ids[order], names, table), selection.features if selection else []
    best = [
        {"name": found[own], "rank": ranks.index(own) + 1 if own in ranks else None, "rows": count, "net_info": merit}
        for own, count, merit in zip(*(column[order].tolist() for column in (ids, rows, merits)), strict=True)
    ]
    lines = selection.column_lines() if selection else []
    return Matches(
        term, len(ids), best, next((own for own in lines if column_key(own["column"]) == column_key(term)), None)
    )


def _cells_of(table: Table, feature: int) -> Cells:
    if (piece := next(table.read(np.array([feature], np.uint64)), None)) is None:
        raise InputError(f"no row has feature {feature}")
    return piece


def _distribution(piece: Cells, classes: Classes) -> tuple[list[float], dict[str, list[float]]]:
    """The `values` and `counts` of the one feature in `piece`."""
    x, n = next(distributions(piece, classes)).of(0)
    return x.tolist(), dict(zip(classes.names, (n / classes.scale).tolist(), strict=True))
