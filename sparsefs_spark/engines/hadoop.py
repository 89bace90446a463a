"""Paths that only Hadoop can open. The driver goes through its FileSystem, and Spark feeds the tasks."""

import contextlib
import functools
import itertools
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark import RDD, SparkContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from sparsefs_spark.data import storage
from sparsefs_spark.data.libsvm import parse
from sparsefs_spark.data.rows import Rows, Split
from sparsefs_spark.data.screening import RawRows
from sparsefs_spark.data.storage import Entry, Location, MemoryStorage
from sparsefs_spark.data.text_files import TextSplit, codec_of, whole_lines
from sparsefs_spark.errors import InputError, scrub
from sparsefs_spark.settings import Reading

LARGEST_WHOLE_FILE = 128 << 20  # Spark hands smaller files over whole, which is fastest, and larger ones line by line
LARGEST_ARRAY = (1 << 31) - 16
_CODECS = (".gz", ".bz2")  # those of ours that every Hadoop unpacks
_OBJECT_STORES = ("s3", "s3a", "s3n", "gs", "wasb", "wasbs", "abfs", "abfss", "oss", "cos")


@contextlib.contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        cause = error.java_exception.toString() if isinstance(error, Py4JJavaError) else str(error)
        raise OSError(cause.splitlines()[0]) from None


@contextlib.contextmanager
def naming_read_failures() -> Iterator[None]:
    """Turn a Spark job that failed on a file into a one-line error."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        file = re.search(r"(?:reading file|[Ff]ile) (\w+:/\S+?)\.?(?:\s|$)", str(error))
        causes = re.findall(
            r"(?:EOF|FileNotFound|AccessControl|AccessDenied|Checksum|Zip|\.IO)Exception: (.*)", str(error)
        )
        if not causes or not (file or "org.apache.hadoop.io.compress." in str(error)):
            raise
        name = file[1] if file else "one of the compressed files"  # Spark 3.5 does not say which
        raise InputError(scrub(f"cannot read {name}: {causes[-1]}")) from None


@dataclass(frozen=True, eq=False)
class HadoopStorage:
    """One Hadoop FileSystem, from the driver. Bytes pass through a local file, which is far faster than Py4J."""

    files: Any
    make_path: Callable[[str], Any]
    prefix: str
    direct = False

    @property
    def renames(self) -> bool:
        return self.prefix.partition(":")[0] not in _OBJECT_STORES

    def _path(self, path: str) -> Any:
        return self.make_path(self.prefix + path)

    def stat(self, path: str) -> Entry | None:
        with _as_os_errors():
            own = self._path(path)
            return _entry(path, self.files.getFileStatus(own)) if self.files.exists(own) else None

    def list(self, path: str) -> list[Entry]:
        with _as_os_errors():
            statuses = self.files.listStatus(self._path(path))
            return [_entry(f"{path.rstrip('/')}/{status.getPath().getName()}", status) for status in statuses]

    def open(self, path: str) -> pa.NativeFile:
        with _as_os_errors(), tempfile.TemporaryDirectory() as scratch:
            self.files.copyToLocalFile(False, self._path(path), self.make_path(f"file://{scratch}/copy"), True)
            return pa.OSFile(f"{scratch}/copy")

    @contextlib.contextmanager
    def create(self, path: str) -> Iterator[pa.NativeFile]:
        with _as_os_errors(), tempfile.TemporaryDirectory() as scratch:
            with pa.OSFile(f"{scratch}/copy", "wb") as file:
                yield file
            self.files.copyFromLocalFile(False, True, self.make_path(f"file://{scratch}/copy"), self._path(path))

    def move(self, path: str, target: str) -> None:
        with _as_os_errors():
            if not self.files.exists(parent := self._path(target).getParent()):
                self.files.mkdirs(parent)
            # Hadoop would move a folder into an existing one.
            if self.files.exists(self._path(target)) or not self.files.rename(self._path(path), self._path(target)):
                raise OSError(f"Hadoop did not move {path} to {target}")

    def delete(self, path: str) -> None:
        with _as_os_errors():
            self.files.delete(self._path(path), True)


def _entry(path: str, status: Any) -> Entry:
    return Entry(path, status.isDirectory(), status.getLen(), status.getModificationTime() * 1_000_000)


def locate(context: SparkContext, url: str, direct_schemes: Sequence[str]) -> Location:
    """Return the place that `url` means to Spark. Arrow opens it if told to, or if Hadoop has no connector for it."""
    jvm: Any = context._jvm
    scheme, settings, hadoop = storage.scheme_of(url), context._jsc.hadoopConfiguration(), jvm.org.apache.hadoop
    default_scheme = storage.scheme_of(settings.get("fs.defaultFS", "file:///"))
    if scrub(url) != url and scheme not in (*storage.ARROW_SCHEMES, "file", ""):
        raise InputError(f"{scrub(url)}: Hadoop takes credentials and options from its settings, not from the URL")
    if (scheme or default_scheme) == "file" or scheme in direct_schemes or scrub(url) != url or not url:
        return storage.locate(url)
    try:
        with _as_os_errors():
            files = hadoop.fs.Path(url).getFileSystem(settings)
            uri = files.makeQualified(hadoop.fs.Path(url)).toUri()
    except OSError as error:
        if scheme in storage.ARROW_SCHEMES and re.search("No FileSystem for scheme|ClassNotFound", str(error)):
            return storage.locate(url)
        raise InputError(f"Spark cannot open {url}: {scrub(str(error))}") from None
    prefix = f"{uri.getScheme()}://{uri.getAuthority() or ''}"
    if uri.getScheme() in direct_schemes:
        return storage.locate(prefix + uri.getPath())
    return Location(HadoopStorage(files, hadoop.fs.Path, prefix), uri.getPath(), prefix)


def _literal(file: Location) -> str:
    """Spark takes a path as a glob."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", str(file))


def _is_listable(file: Location) -> bool:
    """Whether Hadoop finds the file in a list of paths. It skips hidden names, and counts even escaped braces."""
    is_hidden, braces = file.name.startswith(("_", ".")), re.sub("[^{}]", "", file.path)
    return isinstance(file.storage, HadoopStorage) and not is_hidden and not braces.replace("{}", "")


def whole_files(context: SparkContext, tags: Mapping[Location, Any]) -> RDD:
    """Return an RDD of each file's tag and content. The driver reads those that Spark cannot be asked for."""
    parts: list[RDD] = []
    if by_driver := [(tag, file.read()) for file, tag in tags.items() if not _is_listable(file)]:
        parts.append(context.parallelize(by_driver, len(by_driver)))
    if listed := list(filter(_is_listable, tags)):
        by_url = context.broadcast({str(file).replace(":///", ":/"): tags[file] for file in listed})
        paths = ",".join(_literal(file).replace(",", "{\\,}") for file in listed)
        files = context.binaryFiles(paths, context.defaultParallelism)
        parts.append(files.map(lambda pair: (by_url.value[pair[0].replace(":///", ":/")], pair[1])))
    return functools.reduce(RDD.union, parts)


def divide(spark: SparkSession, rows: Rows, task: Callable[[Iterable], Iterable]) -> tuple[list, list[RDD]]:
    """Return the numbered splits that tasks can open themselves, and `task` mapped over all the others."""
    direct: list[tuple[int, Split]] = []
    small, fed = {}, []
    sizes = {str(file.location): file.size for file in rows.files}
    for origin, group in itertools.groupby(enumerate(rows.splits), lambda pair: pair[1].origin):
        splits: list[tuple[int, Any]] = list(group)
        file = getattr(splits[0][1], "file", None)
        if file is None or file.storage.direct:
            direct += splits
            continue
        splits = [(number, replace(split, file=replace(file, storage=MemoryStorage()))) for number, split in splits]
        by_lines = isinstance(splits[0][1], TextSplit) and (not codec_of(file.name) or file.name.endswith(_CODECS))
        if sizes[origin] <= (LARGEST_WHOLE_FILE if by_lines else LARGEST_ARRAY):
            small[file] = splits
        elif by_lines:
            fed.append(_over_lines(spark, file, splits, rows.reader.reading.split_size, task))
        else:
            raise InputError(
                f"{file} is over 2 GB, too large for Spark to hand over; split it, or use --direct-schemes"
            )
    if small:
        files = whole_files(spark.sparkContext, small)
        fed.append(files.mapPartitions(lambda own: task(itertools.chain.from_iterable(itertools.starmap(_held, own)))))
    return direct, fed


def _held(splits: list[tuple[int, Any]], content: bytes) -> Iterator[tuple[int, Split]]:
    """Point a file's splits at its content."""
    memory = MemoryStorage()
    memory.files[splits[0][1].file.path] = pa.py_buffer(content)
    return ((number, replace(split, file=replace(split.file, storage=memory))) for number, split in splits)


@dataclass(frozen=True)
class _FedLines:
    """A split whose lines come from Spark's text reader."""

    origin: str
    batches: Iterable[pa.RecordBatch]

    def read(self, reading: Reading, tick: Callable[[int], None]) -> Iterator[RawRows]:
        return parse(whole_lines(map(_as_text, self.batches)), reading)


def _as_text(batch: pa.RecordBatch) -> bytes:
    lines = batch.column(0).cast(pa.large_binary())
    offsets = np.frombuffer(lines.buffers()[1], np.int64)[lines.offset :][: len(lines) + 1]
    text = np.frombuffer(lines.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    return np.insert(text, offsets[1:] - offsets[0], ord("\n")).tobytes()


def _over_lines(
    spark: SparkSession, file: Location, splits: list[tuple[int, Any]], split_size: int, task: Callable
) -> RDD:
    """Map `task` over a large file's splits. Spark is made to cut the file where we do, one split a partition."""
    session, first_number, origin = spark.newSession(), splits[0][0], str(file)
    size = split_size if len(splits) > 1 else 1 << 60
    for name, value in {"maxPartitionBytes": size, "openCostInBytes": size, "minPartitionNum": 1}.items():
        session.conf.set(f"spark.sql.files.{name}", str(value))
    for name in ("ignoreCorruptFiles", "ignoreMissingFiles"):
        session.conf.set(f"spark.sql.files.{name}", "false")
    session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "30000")
    lines = session.read.text(_literal(file))
    frame = lines.selectExpr("cast(value as binary)", "_metadata.file_block_start")
    pairs = frame.mapInArrow(functools.partial(_run_on_lines, task, origin, first_number, size), "pair binary")
    return pairs.rdd.map(lambda row: pickle.loads(row[0]))


def _run_on_lines(
    task: Callable, origin: str, first_number: int, size: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    by_start = itertools.groupby(batches, lambda batch: batch.column(1)[0].as_py())
    for pair in task((first_number + start // size, _FedLines(origin, own)) for start, own in by_start):
        yield pa.record_batch({"pair": pa.array([pickle.dumps(pair, 5)], pa.binary())})
