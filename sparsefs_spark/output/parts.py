"""The pass that writes the `part-*` files."""

import contextlib
import itertools
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pyarrow as pa

from sparsefs_spark.counts.parts import ATTEMPTS, commit
from sparsefs_spark.data.batch import Batch
from sparsefs_spark.data.ledger import Totals
from sparsefs_spark.data.libsvm.parser import has_qid
from sparsefs_spark.data.libsvm.writer import render, text_sink
from sparsefs_spark.data.parquet.writer import RowColumns, parquet_sink, records_sink
from sparsefs_spark.data.splits import Rows
from sparsefs_spark.data.storage.location import Location, in_memory
from sparsefs_spark.engines.base import Engine
from sparsefs_spark.errors import InputError, SparseFSError, quoted
from sparsefs_spark.output.labels import LabelNumbers
from sparsefs_spark.selection.encoding.reduction import Reduction
from sparsefs_spark.settings.sections import CODECS

if TYPE_CHECKING:  # only tables need it, and it takes long to import
    from sparsefs_spark.output.pooled import Pooling

FEATURE_MAP, CARRIED = "_feature_map.csv", "_carried"


@dataclass(frozen=True)
class Layout:
    """How the parts are encoded. `width` and `columns` matter to Parquet only, and `pooling` to a table."""

    format: str
    codec: str | None
    width: int | None
    columns: RowColumns
    label_numbers: LabelNumbers | None = None
    pooling: "Pooling | None" = None

    def names(self, stem: str) -> list[str]:
        """A part's files. libsvm has no place for carried columns, so they get a file of their own."""
        if self.format != "libsvm":
            return [f"{stem}.parquet"]
        beside = [f"{CARRIED}/{stem}.parquet"] if self.columns.carried else []
        return [f"{stem}.libsvm{CODECS.get(self.codec or '', '')}", *beside]

    @contextlib.contextmanager
    def open(self, files: list[Location], reduction: Reduction) -> Iterator[Callable[[Batch], bool]]:
        """Give a function that writes a batch, and says whether it has a selected feature."""
        with contextlib.ExitStack() as stack:
            if pooling := self.pooling:
                fields = [column.field for column in pooling.columns]
                put = stack.enter_context(records_sink(files[0], self.codec))
            elif self.format == "parquet":
                put_rows = stack.enter_context(parquet_sink(files[0], self.width, self.columns, self.codec))
            else:
                sink = stack.enter_context(text_sink(files[0], self.codec))
                put = stack.enter_context(records_sink(files[1], None)) if files[1:] else lambda records: None

                def put_rows(rows: Batch) -> None:
                    sink.write(render(rows).data)

            def write(batch: Batch) -> bool:
                batch, occurs = self.label_numbers(batch) if self.label_numbers else batch, False
                if pooling:
                    for own, arrays, has_any in pooling(batch):
                        occurs |= has_any
                        put(self.columns.around(own, fields, arrays))
                else:
                    for own in reduction(batch):
                        occurs |= len(own.ids) > 0
                        put_rows(own)
                if files[1:]:
                    put(pa.record_batch(self.columns.carried_by(batch)))
                return occurs

            yield write


@dataclass(frozen=True)
class Written:
    """One part. Each of its `files` has the name that it was put aside under or, for the driver to write, its bytes."""

    has_features: bool
    has_qid: bool
    carried: pa.Schema | None
    files: dict[str, str | pa.Buffer]


@dataclass(frozen=True)
class _Writer:
    reduction: Reduction
    layout: Layout
    aside: Location | None
    digits: int

    def __call__(self, batches: Iterable[Batch]) -> Iterator[tuple[int, Written]]:
        """Write one part for each run of neighbouring splits, named after the first, so that names keep the order."""
        first = last = -2

        def run_start(batch: Batch) -> int:
            nonlocal first, last
            first, last = first if 0 <= batch.split - last <= 1 else batch.split, batch.split
            return first

        return ((split, self._write(split, own)) for split, own in itertools.groupby(batches, run_start))

    def _write(self, split: int, batches: Iterable[Batch]) -> Written:
        """No two attempts share a file, so a late one, even of an earlier pass, can replace nothing."""
        folder, has_features, is_ranked, carried = self.aside or in_memory(), False, False, None
        files = {name: folder / uuid.uuid4().hex for name in self.layout.names(f"part-{split:0{self.digits}d}")}
        with self.layout.open([*files.values()], self.reduction) as write:
            for batch in batches:
                if columns := self.layout.columns.carried_by(batch.between(0, 0)):
                    carried = _one_schema(carried, pa.record_batch(columns).schema)
                has_features |= write(batch)
                is_ranked |= has_qid(batch)
        found = {name: file.name if self.aside else pa.py_buffer(file.read()) for name, file in files.items()}
        return Written(has_features, is_ranked, carried, found)


def _one_schema(known: pa.Schema | None, found: pa.Schema | None) -> pa.Schema | None:
    for ours, theirs in zip(known or (), found or (), strict=False):
        if ours.type != theirs.type:
            raise InputError(
                f"--carry: the column {quoted(ours.name)} holds {ours.type} in one file and {theirs.type} in another, "
                "or is not there; apply the selection to them one at a time"
            )
    return found


def write_parts(
    engine: Engine, rows: Rows, reduction: Reduction, layout: Layout, folder: Location
) -> tuple[list[Written], Totals]:
    aside = folder / ATTEMPTS if engine.writes_to(folder) else None
    writer = _Writer(reduction, layout, aside, max(5, len(str(len(rows.splits)))))
    merged, totals = engine.scan(
        rows.read_by(verbatim=True, by_column=True), writer, lambda first, second: first, title="applying", writes=True
    )
    parts, carried = [], None
    for part in merged.collect().values() if aside else merged.stream():
        carried = _one_schema(carried, part.carried)
        for name, content in () if aside else part.files.items():
            (folder / name).write(content)
        parts.append(part if aside else replace(part, files=dict.fromkeys(part.files, "")))
    if layout.format == "parquet" and not layout.columns.qid and any(part.has_qid for part in parts):
        for name in () if aside else (name for part in parts for name in part.files):
            folder.storage.delete((folder / name).path)
        with_qid = replace(layout, columns=replace(layout.columns, qid=True))  # all parts need the column
        return write_parts(engine, rows, reduction, with_qid, folder)
    if aside and parts:
        drafts = [(name, str(draft)) for part in parts for name, draft in part.files.items()]
        found = {entry.name for entry in aside.list()} if aside.stat() else set()
        if lost := next((name for name, draft in drafts if draft not in found), None):
            raise SparseFSError(f"a task wrote {lost}, but it is not in {folder}")
        commit(aside, drafts, folder)
    return parts, totals
