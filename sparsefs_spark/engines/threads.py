"""The engine for one machine: a pool of threads, and no JVM. The kernels release the GIL."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from sparsefs_spark.data.ledger import Ledger
from sparsefs_spark.data.splits import Rows, StopReading, pack
from sparsefs_spark.data.storage.location import Location, locate
from sparsefs_spark.engines.base import Bundle, Engine, Form, Key, Merged, Note, Pass, Result, Stored, Value
from sparsefs_spark.errors import SparseFSError
from sparsefs_spark.runtime.progress import progress
from sparsefs_spark.runtime.threads import in_order
from sparsefs_spark.settings.sections import Running


def thread_count(settings: Running) -> int:
    return settings.threads or (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )


@dataclass
class InMemory(Merged[Key, Value]):
    pairs: dict[Any, Value]
    settings: Running

    def collect(self) -> dict[Key, Value]:
        return self.pairs

    def again(self) -> Merged[Key, Value]:
        return InMemory(dict(self.pairs), self.settings)

    def finish(
        self,
        group: Callable[[Iterable[tuple[Key, Value]]], Iterable[Bundle]],
        function: Callable[[Bundle], Result],
        form: Form[Bundle],
        *,
        title: str,
        bulky: bool,
    ) -> Iterator[Result]:
        with progress(title, len(self.pairs), unit="block", quiet=self.settings.quiet) as bar:
            groups = group((key, self.pairs.pop(key)) for key in sorted(self.pairs))
            for result in in_order((functools.partial(function, own) for own in groups), thread_count(self.settings)):
                bar.update(bar.total - len(self.pairs) - bar.n if not bar.disable else 0)
                yield result


class ThreadEngine(Engine):
    def locate(self, url: str) -> Location:
        return locate(url)

    def _scan(
        self, rows: Rows, job: Pass, stored: Sequence[Stored], ledger: Ledger, advance: Callable[[int], Any]
    ) -> Merged:
        stopped, threads, split_size = threading.Event(), thread_count(self.settings), job.reader.reading.split_size

        def tick(size: int) -> None:
            if stopped.is_set():
                raise StopReading
            advance(size)

        def read(splits: list) -> tuple[dict, list[Note]]:
            notes: list[Note] = []
            try:
                return merge_into({}, job.merge, job.run(splits, notes.append, tick)), notes
            except SparseFSError as error:  # a bad row before it is named first
                return {}, [*notes, error]

        def load(items: list[tuple[int, Stored]]) -> tuple[dict, list[Note]]:
            return merge_into({}, job.merge, (pair for _, item in items for pair in item.load(item.file.read()))), []

        tasks = [
            functools.partial(function, task)
            for function, items in ((read, rows.splits), (load, stored))
            for task in pack(enumerate(items), split_size / 4, split_size * (4 if job.writes else 64), threads)
        ]
        total: dict = {}
        absorb = functools.partial(merge_into, total, job.merge)
        # Merging in the order of the input makes sums of weights repeat to the last bit.
        results = in_order(tasks, threads, stopped.set)
        with ThreadPoolExecutor(threads) as merging:
            try:
                for pairs, notes in results:
                    for note in notes:
                        ledger.enter(note)
                    items = list(pairs.items())  # each key once, so the threads never meet
                    list(merging.map(absorb, [items[first::threads] for first in range(threads)]))
            finally:
                results.close()
        return InMemory(total, self.settings)


def merge_into(total: dict, merge: Callable[[Any, Any], Any], pairs: Iterable[tuple[Any, Any]]) -> dict:
    for key, value in pairs:
        total[key] = merge(total[key], value) if key in total else value
    return total
