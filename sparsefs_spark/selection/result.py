"""A saved selection."""

import html
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsefs_spark.counts.table import Table, open_table
from sparsefs_spark.data.feature_space import FeatureSpace, match_spaces
from sparsefs_spark.data.results.contents import copy_files, files_of, folder_of
from sparsefs_spark.data.results.csv_files import first_lines, from_cell, read_csv, write_csv
from sparsefs_spark.data.results.drafts import open_result, publishing
from sparsefs_spark.data.results.json_files import read_json, up_to_date, versioned, write_json
from sparsefs_spark.data.results.pinned import pinned
from sparsefs_spark.data.storage.listing import COUNTS
from sparsefs_spark.data.storage.location import Location, in_memory, locate
from sparsefs_spark.data.target import Target
from sparsefs_spark.errors import InputError, plural
from sparsefs_spark.scoring.classes import Classes, classes_of
from sparsefs_spark.scoring.scores import Scores, scores_file
from sparsefs_spark.selection.encoding.later_tables import Vocabulary, names_by_rank
from sparsefs_spark.selection.encoding.reduction import factors_of
from sparsefs_spark.selection.names import names_among, stored_names
from sparsefs_spark.selection.target_lists import TARGETS, TargetList, columns_of, read_lists
from sparsefs_spark.settings.sections import Formulas

if TYPE_CHECKING:
    import pandas as pd
    import scipy.sparse

SELECTION, SELECTED, NAMES, COLUMNS = "selection.json", "selected.csv", "names.csv", "columns.csv"


@dataclass(frozen=True, repr=False)
class Selection:
    """The chosen features, and the way to all else in a result.

    Attributes
    ----------
    features : list of int
        The ids, best first.
    rows : int
    classes : dict
        The rows of each label.
    positive : str or None
        The positive class, unless there are more than two.
    features_seen, nonzeros : int
    skipped_rows : int
        The bad rows that were dropped. `first_skipped` says where the first few are, and why.
    width : int or None
        The number of columns, if the ids are column positions from 0. None for ids from libsvm files.
    target : Target
        The label's column, the class of `--positive`, and how the rows were divided into `targets`.
    excluded : dict or None
        The `ids`, `ranges` and `names` that `--exclude` came to. Format version 1 did not record them.
    names_file : str or None
        The file in `folder` that holds the names, if they are not the data's own.
    slots : list of int
        Each feature's id under `apply --renumber`, from 1 to `slot_count`.
    settings : dict
    notes : list of str
        What to know before relying on the selection.
    details : dict
        What `--previous`, `--top auto` or a search found, under "changes", "auto" and "search".
        "excluded_columns" lists those that `--exclude` left nothing of.
    """

    folder: Location
    features: list[int]
    rows: int
    classes: dict[str, int]
    positive: str | None
    features_seen: int
    nonzeros: int
    skipped_rows: int
    first_skipped: list[str]
    width: int | None
    target: Target
    excluded: dict[str, list] | None
    names_file: str | None
    slots: list[int]
    slot_count: int
    settings: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def save(self) -> None:
        content = {item.name: getattr(self, item.name) for item in fields(self)[1:]}
        write_json(self.folder / SELECTION, content | {"target": asdict(self.target)})

    def __getstate__(self) -> dict[str, Any]:
        return versioned({"files": files_of((self.copy_to(in_memory()) if self._own_list else self).folder)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(read_selection(folder_of(up_to_date("result", state, "the pickle")["files"]))))

    def copy_to(self, folder: Location) -> "Selection":
        """Copy the result's files, and return the selection in its new place."""
        copy_files(self.folder, folder)
        copy = replace(self, folder=folder)
        if self._own_list:
            write_csv(folder / SELECTED, columns_of([self._own_list], self.names))
            copy.save()
        return copy

    @cached_property
    def target_lists(self) -> dict[str, TargetList]:
        """The lines of `targets.csv` and `by_target.csv`, by target."""
        has_lists = (self.target.per or self.target.each_label) and (self.folder / TARGETS).stat()
        return read_lists(self.folder) if has_lists else {}

    @cached_property
    def targets(self) -> dict[str, "Selection"]:
        """Each target's own selection, if this is the shared one of `--per` or `--each-label`."""
        selections = {}
        for name, own in self.target_lists.items() if self.target.is_divided else ():
            table = self.table.of_target(name)
            selections[name] = selection = replace(
                self,
                features=own.ids.tolist(),
                rows=own.rows,
                classes=table.totals.rows,
                features_seen=own.features_seen,
                target=self.target.named(name),
                slots=own.lines["slot"].tolist(),
                slot_count=own.slot_count,
                notes=[own.note] * bool(own.note),
            )
            vars(selection).update(table=table, target_lists={name: own})
        return selections

    @property
    def _own_list(self) -> TargetList | None:
        """If this is one of the `targets` of another, whose files it shares."""
        return self.target_lists.get(self.target.name) if self.target.name else None

    def write(self, out: str | os.PathLike | Location, *, overwrite: bool = False) -> "Selection":
        """Save the selection as a result folder that the commands read, and return the saved one."""
        folder = out if isinstance(out, Location) else locate(os.fspath(out))
        with publishing(folder, "select", overwrite=overwrite, inputs=[self.folder]) as draft:
            self.copy_to(draft.folder)
        return replace(self, folder=pinned(folder, draft.run))

    @cached_property
    def ids(self) -> np.ndarray:
        """`features` as a uint64 array."""
        return np.array(self.features, np.uint64)

    def ids_in(self, space: FeatureSpace, first_id: int | None = None, *, reorders: bool = True) -> np.ndarray:
        """The ids that the features have in other data, best first. `first_id` is the libsvm id of column 0."""
        titles = "the selection", "the data"
        renumbering = match_spaces(self.space, space, titles, first_id=first_id, crosses=True, reorders=reorders)
        for feature in (min(self.features), max(self.features)) if self.features else ():
            if not (space.has(new := feature + renumbering.shift) or self.space.marks_missing(feature)):
                width = "" if space.width is None else f", and the data has {space.width:,} columns"
                raise InputError(f"with --first-id {first_id}, the selected feature {feature} would be {new}{width}")
        return renumbering(self.ids)

    @cached_property
    def space(self) -> FeatureSpace:
        """What the ids mean."""
        return self.table.origin.space.named(self.all_names)

    @cached_property
    def table(self) -> Table:
        """The frequency table."""
        return open_table(self.folder / COUNTS).of_target(self.target.name)

    @property
    def snapshots(self) -> list[dict[str, Any]]:
        """The `table`, `format` and `version` of each Delta or Iceberg snapshot that the counts are from."""
        return self.table.origin.snapshots

    @cached_property
    def score_columns(self) -> Scores:
        if not self._own_list:
            return Scores(self.folder)
        folder, formulas = in_memory(), Formulas(**{item.name: self.settings[item.name] for item in fields(Formulas)})
        files_of_part = partial(scores_file, self.scored_classes, formulas, self.space.columns)
        for place, piece in enumerate(self.table.read(named=True)):
            for path, content in files_of_part(piece, f"part-{place:05d}.parquet").items():
                (folder / path).write(content)
        return Scores(folder)

    @cached_property
    def scored_classes(self) -> Classes:
        return classes_of(self.table.origin, self.target.positive)

    @property
    def scores(self) -> "pd.DataFrame":
        """All features' scores, by ascending id."""
        return self.score_columns.to_arrow(named=True).to_pandas().astype({"feature": np.uint64})

    @property
    def columns(self) -> "pd.DataFrame":
        """The lines of `columns.csv`, best first. Only tables and data with `field=value` names have any."""
        import pandas as pd

        titles = ["column", "kind", "values", "gain", "information_value", "selected", "leak"]
        return pd.DataFrame(self.column_lines(), columns=titles)

    def column_lines(self) -> list[dict[str, Any]]:
        if not (self.folder / COLUMNS).stat():
            return []
        lines = read_csv(self.folder / COLUMNS, ("column", "kind", "leak")).to_pylist()
        figures = ("gain", "information_value")
        return [own | {"column": from_cell(own["column"])} | {at: float(own[at]) for at in figures} for own in lines]

    def best(self, count: int | None = None) -> list[dict[str, Any]]:
        """The first lines of `selected.csv` or, for one of `targets`, its lines of `by_target.csv`."""
        if self._own_list:
            return first_lines(columns_of([self._own_list], self.names), count)
        lines = read_csv(self.folder / SELECTED, ("name", "points_to", "leak"), ("id",), count).to_pylist()
        return [line | {"name": from_cell(line["name"]), "points_to": from_cell(line["points_to"])} for line in lines]

    @cached_property
    def all_names(self) -> Mapping[int, str]:
        """Those of vectors or of a names file. A raw table has too many to hold; ask `table.names_of`."""
        return stored_names(self.folder / self.names_file) if self.names_file else self.table.origin.space.names

    @cached_property
    def names(self) -> dict[int, str]:
        """The names of the selected features, for those that have one."""
        return names_among(self.ids, self.all_names, self.table)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The columns and values of the features, if they are from a raw table."""
        return Vocabulary.of(self.table, self.ids)

    @property
    def output_names(self) -> list[str]:
        """The name of each column that `transform` gives, or "" if it has none."""
        by_slot = dict(zip(self.slots, names_by_rank(self), strict=True))
        return [by_slot.get(slot + 1, "") for slot in range(self.slot_count)]

    def transform(self, source: Any, **settings: Any) -> "scipy.sparse.csr_matrix":
        """Return the selected features of a table, a matrix or files, in the columns that `apply` gives Parquet.

        A raw table needs no label. `settings` are `first_id`, `threads` and those of reading.
        """
        from sparsefs_spark.selection.encoding.in_memory import transform  # which needs SciPy

        return transform(self, source, factors_of(self.folder, self.ids), **settings)

    def __repr__(self) -> str:
        return f"Selection({len(self.features):,} of {plural(self.features_seen, 'feature')}, from {self.rows:,} rows)"

    def _repr_html_(self) -> str:
        import pandas as pd

        notes = "".join(f"<p>{html.escape(line)}</p>" for line in (repr(self), *self.notes))
        return notes + pd.DataFrame(self.best(10)).to_html(index=False, float_format="{:.4g}".format)


def read_selection(folder: Location) -> Selection:
    content = read_json(folder / SELECTION)
    try:
        content["target"] = Target(**content["target"])
        return Selection(folder, **{item.name: content[item.name] for item in fields(Selection)[1:]})
    except KeyError as error:
        raise InputError(f"{folder / SELECTION} is damaged: it lacks {error}") from None


def open_selection(folder: Location) -> Selection:
    """Open a whole result that holds a selection."""
    folder = folder.parent if folder.name == SELECTION else folder
    marker = open_result(folder)
    if not (folder / SELECTION).stat():
        raise InputError(f"{folder} holds the output of `sparsefs {marker['command']}`, not a selection")
    return read_selection(pinned(folder, marker.get("run")))
