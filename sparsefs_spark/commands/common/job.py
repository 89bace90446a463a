"""What every command starts with: its settings, an engine, its input and a folder to write in."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sparsefs_spark.commands.common.idle_settings import by_input, by_other_settings, refuse_idle, unmet
from sparsefs_spark.counts.counted import aligned
from sparsefs_spark.counts.table import Table
from sparsefs_spark.data.amounts import FIRST_DIGITS
from sparsefs_spark.data.lakes.catalog import is_catalog_table, may_overlap
from sparsefs_spark.data.lakes.partitions import left_open
from sparsefs_spark.data.lakes.snapshots import Snapshots
from sparsefs_spark.data.later_rows import later_rows
from sparsefs_spark.data.results.drafts import Draft, publishing
from sparsefs_spark.data.results.pinned import pinned
from sparsefs_spark.data.sources import Data, is_frame, is_path, open_data
from sparsefs_spark.data.storage.listing import COUNTS
from sparsefs_spark.data.storage.location import Location, in_memory
from sparsefs_spark.data.target import Target, require_target
from sparsefs_spark.engines.base import Engine
from sparsefs_spark.engines.factory import open_engine, uses_connect
from sparsefs_spark.errors import InputError
from sparsefs_spark.runtime.ahead import compiling_ahead
from sparsefs_spark.selection.result import Selection, open_selection
from sparsefs_spark.settings.commands import resolve
from sparsefs_spark.settings.sections import Settings

Path = str | os.PathLike


@dataclass(frozen=True)
class Job:
    """One run of a command.

    Attributes
    ----------
    given : frozenset of str
        The settings that came as flags or keywords, and not from a file or a default.
    out : Location
        Where the result will be once the job ends. It is in memory unless the job `saves`.
    selections : dict
        Those of the settings `previous` and `selection` that are open already.
    wishes : frozenset of str
        The settings that must take effect. They differ from their defaults, and are not from the top of a file.
    digits : int
        The digits by which labels that are amounts are counted.
    snapshots : Snapshots
        The Delta and Iceberg tables that it has opened, which stay as they were then.
    """

    command: str
    settings: Settings
    given: frozenset[str]
    engine: Engine
    inputs: Sequence[Any]
    out: Location
    saves: bool
    labels: Any = None
    weights: Any = None
    selections: Mapping[str, Selection] = field(default_factory=dict)
    wishes: frozenset[str] = frozenset()
    digits: int = FIRST_DIGITS
    snapshots: Snapshots = field(default_factory=Snapshots)

    def data(self, *, needs_label: bool = True) -> Data:
        data = self._open(self.inputs, needs_label=needs_label, labels=self.labels, weights=self.weights)
        idle = [*by_input(data, self.settings, is_matrix=self.labels is not None)] if self.wishes else []
        if wishes := unmet(self.wishes, idle):
            test = self.test_data()  # which the same options serve
            refuse_idle(unmet(wishes, by_input(test, self.settings, is_matrix=False)) if test else wishes, idle)
        data = aligned(data)
        if (later := later_rows(self.settings)) and not data.tables:
            data = data.carrying([later.column], "--test-after")
        return data

    def test_data(self) -> Data | None:
        """`--where` holds for the test rows too, but for a column whose partition their paths name."""
        if not (test := self.settings.test):
            return None
        where = left_open(self.settings.where, test)
        for training, held in itertools.product(filter(is_catalog_table, self.inputs), filter(is_catalog_table, test)):
            if may_overlap(training, self.settings.where, held, where):
                raise InputError(f"rows of {held} may be both training rows and --test; give each its own partitions")
        return self.changed(where=where)._open(test)

    def _open(self, inputs: Sequence[Any], **held: Any) -> Data:
        held |= {"read_frame": self.engine.read_frame, "snapshots": self.snapshots}
        data = open_data(inputs, self.engine.locate, self.settings, **held)
        return data.with_amounts(self.digits) if self.settings.numeric_label else data

    def selection(self, result: Path | Selection) -> Selection:
        """Open a selection or, with `--target`, that target's own."""
        own = result if isinstance(result, Selection) else open_selection(self.engine.locate(os.fspath(result)))
        name, target = self.settings.target, own.target
        if name and target.is_divided:
            return own.targets[require_target(name, target, own.targets)]
        if (
            name
            and target.named(name) != target
            and (target.name or not (self.settings.per or self.settings.each_label))
        ):
            raise InputError(f"--target {name}: {own.folder} was selected with {target.division}")
        return own

    def selection_of(self, setting: str) -> Selection | None:
        """The selection that `--previous` or `--selection` names."""
        result = self.selections.get(setting) or getattr(self.settings, setting)
        return self.selection(result) if result else None

    @property
    def has_previous(self) -> bool:
        return bool(self.settings.previous) or "previous" in self.selections

    def changed(self, **settings: Any) -> "Job":
        return replace(self, settings=replace(self.settings, **settings))

    def for_target_of(self, selection: Selection) -> "Job":
        """The same job with the selection's label column and `--positive`, unless it has its own."""
        own, target = self.settings, selection.target
        has_column = "label_column" in self.given or own.label_column != Settings.label_column
        label_column = own.label_column if has_column else target.label_column
        job = self.changed(positive=own.positive or target.positive, label_column=label_column)
        job = job.changed(numeric_label=True) if target.digits else job
        if self.command != "apply":
            return job.divided_as(target) if target.name or target.each_label else job
        # All rows are written, unless the job has a `--per` of its own. One label column is enough, or none.
        if target.each_label and label_column and "," in (target.label_column or ""):
            column = (target.name or label_column.split(",")[0]) if "," in label_column else label_column
            return job.changed(label_column=column, each_label=False, target=None)
        if target.each_label or own.each_label:
            return job.divided_as(target)
        return job.changed(target=(own.target or target.name) if own.per else None)

    def divided_as(self, target: Target) -> "Job":
        """The same job with a saved result's `--per`, `--each-label` and `--target`, unless it has its own."""
        own = self.settings
        if own.per or own.each_label or not (target.per or target.each_label):
            return self.changed(target=own.target or target.name)
        label_column = target.label_column if target.each_label and target.label_column else own.label_column
        division = {"per": target.per, "each_label": target.each_label, "label_column": label_column}
        return self.changed(**division, target=own.target or target.name)

    @contextlib.contextmanager
    def publishing(self, *also_read: Location) -> Iterator[Draft]:
        paths = [own for own in (*self.inputs, *self.settings.test) if is_path(own) and not is_catalog_table(own)]
        read = [*(self.engine.locate(os.fspath(path)) for path in paths), *also_read]
        with publishing(self.out, self.command, overwrite=self.settings.overwrite, inputs=read) as draft:
            yield draft
            if self.snapshots.records:
                draft.facts["snapshots"] = self.snapshots.records

    def published(self, draft: Draft) -> Location:
        """Where the draft is once it is published, for as long as no other run replaces it."""
        return pinned(self.out, draft.run)


@contextlib.contextmanager
def start(command: str, inputs: Sequence[Any], out: Path | None, options: Mapping[str, Any]) -> Iterator[Job]:
    """Start a command. Beside settings, `options` may hold `config`, `spark`, and a matrix's `labels` and `weights`."""
    options = dict(options)
    config, spark, labels, weights = (options.pop(name, None) for name in ("config", "spark", "labels", "weights"))
    if target := next((own.target.name for own in inputs if isinstance(own, Selection)), None):
        options["target"] = options.get("target") or target  # one of `targets` shares its counts with the others
    selections = {name: own for name in ("previous", "selection") if isinstance(own := options.get(name), Selection)}
    folders = {name: str(own.folder) for name, own in selections.items()}
    settings, wishes = resolve(command, options | folders, config)
    given = frozenset(name for name, value in options.items() if value is not None)
    if len(inputs) == 1 and isinstance(inputs[0], list | tuple) and all(map(_is_stored, inputs[0])):
        inputs = inputs[0]
    if out is None and command in ("apply", "distributions", "generate"):
        raise InputError(f"{command} needs an output folder")
    if not inputs and (labels is not None or weights is not None):
        raise InputError(f"labels= and weights= go with a matrix, and {command} was given none")
    spark = spark or next((source.sparkSession for source in inputs if is_frame(source)), None)
    with contextlib.ExitStack() as running:
        running.enter_context(_rehearsing(command, inputs, settings, spark))  # before anything loads PySpark
        refuse_idle(wishes, by_other_settings(command, settings, spark, has_out=out is not None))
        engine = running.enter_context(open_engine(settings, spark))
        folder = in_memory() if out is None else engine.locate(os.fspath(out))
        sources = [*map(_as_source, inputs)]
        yield Job(
            command, settings, given, engine, sources, folder, out is not None, labels, weights, selections, wishes
        )


def _rehearsing(
    command: str, inputs: Sequence[Any], settings: Settings, spark: Any
) -> contextlib.AbstractContextManager:
    """Compile kernels while Spark starts. No file can be opened yet, so the input's form is a guess."""
    is_classic = (spark or settings.master) and not uses_connect(settings, spark)
    if not is_classic or command in ("apply", "distributions", "generate", "show"):
        return contextlib.nullcontext()
    names = " ".join(os.fspath(source).lower() for source in inputs if is_path(source))
    if re.search(r"\.(csv|tsv)\b", names) or (settings.names_columns and settings.input_format != "libsvm"):
        form = "csv"
    else:
        form = settings.input_format or ("libsvm" if names and "parquet" not in names else "parquet")
    return compiling_ahead(f"{__package__}.rehearsal", "count" if command == "count" else "select", form)


def _is_stored(source: Any) -> bool:
    return is_path(source) or isinstance(source, Selection | Table)


def _as_source(source: Any) -> Any:
    """A result stands for the folder of its counts."""
    if isinstance(source, Selection):
        return source.folder / COUNTS
    return source.folder if isinstance(source, Table) else source
