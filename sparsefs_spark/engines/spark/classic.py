"""The engine for scale. Tasks read their own byte ranges, `reduceByKey` merges, and a pandas UDF finishes."""

import contextlib
import functools
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark import RDD, AccumulatorParam, StorageLevel
from pyspark.sql import DataFrame, Row, SparkSession, functions
from pyspark.sql.types import BinaryType

from sparsefs_spark.data.ledger import Ledger
from sparsefs_spark.data.splits import Rows
from sparsefs_spark.data.storage.listing import DataFile
from sparsefs_spark.data.storage.location import Location
from sparsefs_spark.engines.base import Bundle, Form, Key, Merged, Note, Pass, Result, Stored, Value
from sparsefs_spark.engines.spark import bundles, hadoop, internals, notes
from sparsefs_spark.engines.spark.base import MOST_REDUCERS, SessionEngine, can_write
from sparsefs_spark.engines.spark.deployment import on_each_core, prepare_executors
from sparsefs_spark.engines.spark.frames.dataframes import Decoding
from sparsefs_spark.engines.spark.frames.parquet_scan import scanned_files
from sparsefs_spark.engines.spark.frames.rdd_frames import RddFeed, first_rows
from sparsefs_spark.errors import SparseFSError
from sparsefs_spark.runtime.progress import progress
from sparsefs_spark.settings.sections import Running

MOST_COLLECTED = 64 << 20  # bytes; more come to the driver a partition at a time
BYTES_A_REDUCER = 512 << 20  # of input. If its triples all differ, Spark spills them to disk.


class _Appending(AccumulatorParam):
    def zero(self, value: list) -> list:
        return []

    def addInPlace(self, value1: list, value2: list) -> list:
        value1.extend(value2)
        return value1


class SparkEngine(SessionEngine):
    def __init__(self, spark: SparkSession, settings: Running) -> None:
        super().__init__(spark, settings)
        self.context = spark.sparkContext
        master = str(self.context.master)
        self.is_local = master.partition("[")[0] == "local"
        self.retries = not self.is_local or bool(re.search(r",\s*\d", master))  # as in local[2,4]

    def prepare(self) -> None:
        prepare_executors(self.context, is_local=self.is_local)

    @property
    def cores(self) -> int:
        return self.context.defaultParallelism

    @functools.cached_property
    def _hadoop(self) -> hadoop.Hadoop:
        return hadoop.Hadoop(*internals.hadoop_of(self.spark))

    def locate(self, url: str) -> Location:
        place = hadoop.locate(self._hadoop, url, self.settings.direct_schemes)
        if hadoop.is_hadoop(place):
            internals.resume_jit()
        return place

    def feed(self, plain: DataFrame, decoding: Decoding) -> RddFeed:
        internals.resume_jit()
        return RddFeed(plain, decoding)

    def files_of(self, frame: DataFrame) -> Sequence[DataFile]:
        return scanned_files(frame, self.locate)

    def first_rows(self, plain: DataFrame, rows: int) -> Iterable[pa.RecordBatch]:
        return first_rows(plain, rows)

    def writes_to(self, folder: Location) -> bool:
        if self.is_local or not folder.is_local:
            return folder.storage.direct
        return self.in_background(lambda: can_write(folder, functools.partial(on_each_core, self.context)))

    def finishes_in(self, folder: Location) -> bool:
        """A cluster may share no disk, and a UDF has no gateway to Hadoop."""
        return folder.storage.direct and (self.is_local or not folder.is_local) and not hadoop.is_hadoop(folder)

    def _scan(
        self, rows: Rows, job: Pass, stored: Sequence[Stored], ledger: Ledger, advance: Callable[[int], Any]
    ) -> Merged:
        cost = sum(split.cost for split in rows.splits) + sum(item.cost for item in stored)
        reducers = min(MOST_REDUCERS, self.cores * max(1, cost // BYTES_A_REDUCER // self.cores))

        def shuffle(announce: Callable[[Note], None]) -> tuple[RDD, list]:
            def sending(task: notes.Task) -> Callable[[Iterable], Iterable]:
                return functools.partial(notes.with_receipts, task, reducers, announce, self.retries)

            reading = sending(lambda own, report: job.run(own, report, lambda size: None))
            pairs = [self._over_splits(rows, reading, job)]
            if stored:
                pairs.append(self._over_stored(stored, job.reader.reading.split_size, sending(_load)))
            merge = functools.partial(notes.merged, job.merge)
            merged = self._union(pairs).reduceByKey(merge, reducers, partitionFunc=notes.reducer_of)
            # The scores need the class totals, so the map stage runs now. Later jobs reuse its shuffle files.
            return merged, self.context.runJob(merged, _receipt_and_size, [0])

        with ThreadPoolExecutor(1) as pool:
            pool.submit(internals.warm_up_sql, self.spark)  # for the UDF's query, which names any fault itself
            merged, (receipt, size) = self._watch(shuffle, Ledger(rows), advance)
        receipt.require_no_repeats()
        for note in receipt.notes:
            ledger.enter(note)
        pairs = merged.mapPartitions(functools.partial(notes.without_receipts, receipt.checksum))
        return _Shuffled(pairs, self, reducers, size * reducers)

    def _over_splits(self, rows: Rows, task: hadoop.Task, job: Pass) -> RDD:
        """Map a task's function over all splits: those that tasks open themselves, or those that Spark feeds."""
        needs_hadoop = any(hadoop.is_hadoop(file.location) for file in rows.files) or (job.writes and self._hadoop.used)
        around, task = self._hadoop.for_tasks(task) if needs_hadoop else (lambda rdd: rdd, task)
        if rows.feed:
            return around(rows.feed(task))
        tasks = self._pack(enumerate(rows.splits), rows.reader.reading.split_size, writes=job.writes)
        return around(self._spread(tasks)).flatMap(task)

    def _over_stored(self, stored: Sequence[Stored], split_size: int, load: hadoop.Task) -> RDD:
        """The driver reads those files that are in its memory."""
        packed = self._pack(enumerate(stored), split_size)
        tasks = [[(item.load, _reader(item.file)) for _, item in task] for task in packed]
        if not any(hadoop.is_hadoop(item.file) for item in stored):
            return self._spread(tasks).flatMap(load)
        around, load = self._hadoop.for_tasks(load)
        return around(self._spread(tasks)).flatMap(load)

    def _spread(self, tasks: list) -> RDD:
        return self.context.parallelize(tasks, max(1, len(tasks)))

    def _union(self, parts: list[RDD]) -> RDD:
        return parts[0] if len(parts) == 1 else self.context.union(parts)

    def _watch(
        self, action: Callable[[Callable[[Note], None]], Result], ledger: Ledger, advance: Callable[[int], Any]
    ) -> Result:
        """Run `action`, whose tasks announce their notes, to show progress and to cancel it at the first failure."""
        announced = self.context.accumulator([], _Appending())
        seen = 0

        def enter_notes() -> None:
            nonlocal seen
            fresh, done = announced.value[seen:], ledger.bytes_done
            seen += len(fresh)
            for note in fresh:
                ledger.enter(note)
            advance(ledger.bytes_done - done)

        return self.in_background(lambda: action(lambda note: announced.add([note])), enter_notes)

    def _in_group(self, group: str, action: Callable[[], Result]) -> Callable[[], Result]:
        pool_name = self.context.getLocalProperty("spark.scheduler.pool")

        def run() -> Result:
            self.context.setJobGroup(group, "sparsefs")
            self.context.setLocalProperty("spark.scheduler.pool", pool_name)  # type: ignore[arg-type]
            with hadoop.naming_read_failures(), notes.naming_task_failures():
                return action()

        return run

    def _cancel(self, group: str) -> None:
        self.context.cancelJobGroup(group)


def _reader(file: Location) -> Callable[[], bytes]:
    return file.read if file.storage.direct else functools.partial(bytes, file.read())


def _load(items: Iterable[tuple[Callable, Callable[[], bytes]]], report: Callable[[Note], None]) -> Iterator[tuple]:
    return (pair for decode, read in items for pair in decode(read()))


def _receipt_and_size(pairs: Iterable[tuple[int, Any]]) -> list:
    receipt, size = notes.Receipt(0, []), 0
    for key, value in pairs:
        if key < 0:
            receipt = value
        else:
            size += len(pickle.dumps(value, 5))
    return [receipt, size]


@dataclass
class _Shuffled(Merged[Key, Value]):
    pairs: RDD
    engine: SparkEngine
    reducers: int
    size: int  # in bytes, judged by the first partition

    def collect(self) -> dict[Key, Value]:
        return dict(self.engine.in_background(self.pairs.collect))

    def stream(self) -> Iterator[Value]:
        with notes.naming_task_failures():
            yield from self.pairs.values().toLocalIterator(prefetchPartitions=True)

    def finish(
        self,
        group: Callable[[Iterable[tuple[Key, Value]]], Iterable[Bundle]],
        function: Callable[[Bundle], Result],
        form: Form[Bundle],
        *,
        title: str,
        bulky: bool,
    ) -> Iterator[Result]:
        done, retries = self.engine.context.accumulator(0), self.engine.retries

        def typed_rows(pairs: Iterable[tuple[Any, Value]]) -> Iterator[tuple]:
            for bundle in group(pairs):
                yield from bundles.rows_of(form.kinds, form.to_columns(bundle))
            done.add(1)

        def outcome(columns: dict[str, pa.Array]) -> bytes:
            try:
                return pickle.dumps(function(form.from_columns(columns)), 5)
            except SparseFSError as error:
                return pickle.dumps(notes.failure(error, retries))

        def finish_bundles(batches: Iterator[pd.DataFrame]) -> Iterator[pd.Series]:
            return bundles.map_bundles(form.kinds, outcome, batches)

        def run() -> Iterable[Row]:
            schema = bundles.schema_of(form.kinds)
            rows = self.pairs.mapPartitions(typed_rows)
            typed = cleanup.enter_context(internals.frame_in_turn(self.engine.spark, rows, schema))
            udf = functions.pandas_udf(finish_bundles, BinaryType()).asNondeterministic()  # type: ignore[call-overload]
            frame = typed.select(udf(functions.struct(*schema.names)).alias("outcome")).where("outcome is not null")
            if not bulky or self.size < MOST_COLLECTED:
                return frame.collect()
            results = frame.persist(StorageLevel.DISK_ONLY)
            cleanup.callback(results.unpersist)
            results.count()  # all partitions at once, where the iterator would work them out one by one
            return results.toLocalIterator()

        with contextlib.ExitStack() as cleanup:
            with progress(title, self.reducers, unit="task", quiet=self.engine.settings.quiet) as bar:
                outcomes = self.engine.in_background(run, lambda: bar.update(done.value - bar.n))
            cleanup.enter_context(notes.naming_task_failures())
            for (row,) in outcomes:
                if isinstance(result := pickle.loads(row), SparseFSError):
                    raise result
                yield result
