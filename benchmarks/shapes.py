"""The shapes of data that the benchmarks read, and the same rows in other forms."""

import gzip
import itertools
import pickle
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from harness import generated
from scipy import sparse

import sparsefs_spark

GENERATED = {  # the larger number of rows, and the options of `sparsefs generate`
    "short rows": (40_000_000,),
    "long rows": (1_000_000, "--row-length", 200, "--features", 100_000),
    "real values": (10_000_000, "--real-values"),
    "hashed ids": (10_000_000, "--features", 5_000_000, "--hashed-ids"),
    "100 classes": (40_000_000, "--classes", 100, "--positive-rate", 0.99),
}


def as_small_files(data: Path, folder: Path) -> None:
    for part in data.glob("part-*"):
        with part.open("rb") as lines:
            for number, piece in enumerate(iter(lambda: b"".join(itertools.islice(lines, 5000)), b"")):
                (folder / f"{part.stem}-{number:04d}.libsvm").write_bytes(piece)


def as_gzip(data: Path, folder: Path) -> None:
    for part in data.glob("part-*"):
        with part.open("rb") as source, gzip.open(folder / f"{part.name}.gz", "wb", compresslevel=4) as target:
            shutil.copyfileobj(source, target)


def as_parquet(data: Path, folder: Path) -> None:
    """The same rows as Spark vectors."""
    everything = sparsefs_spark.select(data, top="100%", quiet=True)
    sparsefs_spark.apply(everything, data, out=folder, format="parquet", renumber=True, overwrite=True, quiet=True)


def as_matrix(vectors: Path) -> tuple[sparse.csr_matrix, np.ndarray]:
    table = pq.read_table(vectors)
    features = table["features"].combine_chunks()
    indices, values = features.field("indices"), features.field("values")
    arrays = (np.array(array) for array in (values.values, indices.values, indices.offsets))
    return sparse.csr_matrix(tuple(arrays)), table["label"].to_numpy()


def as_pickled_matrix(data: Path, folder: Path) -> Path:
    as_parquet(data, folder / "vectors")
    with (file := folder / "matrix.pickle").open("wb") as target:
        pickle.dump(as_matrix(folder / "vectors"), target, protocol=5)
    shutil.rmtree(folder / "vectors")
    return file


CONVERTED = {"small files": as_small_files, "gzip parts": as_gzip, "Parquet": as_parquet}  # from the short rows


def converted(data: Path, convert: Callable[[Path, Path], None]) -> Path:
    """Convert once, into a folder beside the data."""
    folder = data.with_name(f"{data.name}_{convert.__name__}")
    if not (folder / "_SUCCESS").exists():
        folder.mkdir(exist_ok=True)
        convert(data, folder)
        (folder / "_SUCCESS").touch()
    return folder


def sizes_of_shape(name: str, folder: Path, scale: int) -> dict[str, Path]:
    rows, *options = GENERATED.get(name, GENERATED["short rows"])
    sets = {f"{size:,}": generated(folder, size, *options) for size in (scale * rows // 10, scale * rows)}
    return {size: converted(data, CONVERTED[name]) if name in CONVERTED else data for size, data in sets.items()}


def sizes_of_real_set(file: Path, folder: Path) -> dict[str, Path]:
    """Its text, once and ten times over."""
    text, sets = gzip.decompress(file.read_bytes()), {}
    for times in (1, 10):
        (data := folder / f"{times}-{file.stem}").write_bytes(text * times)
        sets[f"{times * len(text.splitlines()):,}"] = data
    return sets
