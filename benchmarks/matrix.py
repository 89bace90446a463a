"""Every shape at two sizes through every door: each cell's time, peak memory and ratio to its fastest peer."""

import gzip
import itertools
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import ROOT, Run, arguments, generated, header, job, line, peer, run, sparsefs, submit
from interfaces import as_parquet

Shape = tuple[int, tuple[object, ...], Callable[[Path], Path] | None]  # the larger size, options, and a conversion


def converted(suffix: str, convert: Callable[[Path, Path], None]) -> Callable[[Path], Path]:
    def make(data: Path) -> Path:
        folder = data.with_name(f"{data.name}_{suffix}")
        if not (folder / "_SUCCESS").exists():
            folder.mkdir(exist_ok=True)
            for part in data.glob("part-*"):
                convert(part, folder)
            (folder / "_SUCCESS").touch()
        return folder

    return make


def cut_small(part: Path, folder: Path) -> None:
    with part.open("rb") as lines:
        for number, piece in enumerate(iter(lambda: b"".join(itertools.islice(lines, 5000)), b"")):
            (folder / f"{part.stem}-{number:04d}.libsvm").write_bytes(piece)


def zip_up(part: Path, folder: Path) -> None:
    with part.open("rb") as source, gzip.open(folder / f"{part.name}.gz", "wb", compresslevel=4) as target:
        shutil.copyfileobj(source, target)


SHAPES: dict[str, Shape] = {
    "short rows": (40_000_000, (), None),
    "long rows": (1_000_000, ("--row-length", 200, "--features", 100_000), None),
    "real values": (10_000_000, ("--real-values",), None),
    "hashed ids": (10_000_000, ("--features", 5_000_000, "--hashed-ids"), None),
    "100 classes": (40_000_000, ("--classes", 100, "--positive-rate", 0.99), None),
    "small files": (40_000_000, (), converted("small", cut_small)),
    "gzip parts": (40_000_000, (), converted("gzip", zip_up)),
    "Parquet": (40_000_000, (), as_parquet),
}
DOORS = ("select", "count", "evaluate", "apply", "search", "weigh", "spark-submit", "estimator", "selector")


def cells(shape: str, data: Path, out: Path, doors: list[str], peers: list[str]) -> Iterator[tuple[str, Run, dict]]:
    """Yield each door's run with the runs of its peers. Commands other than `select` are held against `select`."""
    unable = {"hashed ids": ("sklearn", "spark", "estimator", "selector"), "Parquet": ("sklearn", "selector")}.get(
        shape, ()
    )
    rivals = {
        name: run(peer(name, data), limit=600) for name in ("polars", "sklearn") if name in peers and name not in unable
    }
    select = run(sparsefs("select", data, out=out / "select"), repeat=3)
    commands = {
        "count": ("count", data),
        "evaluate": ("evaluate", data),
        "apply": ("apply", out / "select", data),
        "search": ("search", data, "--top", 50),
        "weigh": ("weigh", data, "--method", "class-probabilities"),
    }
    width, doors_script = largest_id(out / "select"), ROOT / "benchmarks/doors.py"
    if "spark" in peers and "spark" not in unable and {"spark-submit", "estimator"} & set(doors):
        spark = {"spark": run(peer("spark", data, width), limit=1800)}
    else:
        spark = {}
    for door in (door for door in doors if door not in unable):
        if door == "select":
            yield door, select, rivals
        elif door in commands:
            yield door, run(sparsefs(*commands[door], out=out / door)), {"select": select}
        elif door == "selector":
            yield door, run([sys.executable, doors_script, door, data]), {"sklearn": rivals.get("sklearn")}
        else:
            command = job(data, out=out / "job") if door == "spark-submit" else submit(doors_script, door, data, width)
            yield door, run(command), spark


def largest_id(result: Path) -> int:
    import sparsefs_spark

    return int(sparsefs_spark.show(result).score_columns.features.max())


def report(shape: str, sets: list[tuple[str, Path]], out: Path, doors: list[str], peers: list[str]) -> None:
    smaller: dict[str, float] = {}
    for size, data in sets:
        for door, own, rivals in cells(shape, data, out, doors, peers):
            finished = sorted((other.seconds, name) for name, other in rivals.items() if other)
            ratios = ", ".join(f"{seconds / own.seconds:.2f}× {name}" for seconds, name in finished) if own else ""
            growth = f"{own.seconds / smaller[door]:.1f}×" if own and door in smaller else ""
            line(shape, size, door, own, ratios, growth)
            smaller[door] = own.seconds if own else float("nan")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--doors", nargs="+", choices=DOORS, default=list(DOORS))
    parser.add_argument("--peers", nargs="*", default=["polars", "sklearn", "spark"])
    parser.add_argument("--real", type=Path, help="a folder of *.libsvm.gz files")
    options = parser.parse_args()
    header("shape", "rows", "door", "run", "speed against peers, fastest first", "time against a tenth of the rows")
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        for name in options.shapes:
            rows, flags, convert = SHAPES[name]
            sizes = [(f"{n:,}", (convert or Path)(generated(options.folder, n, *flags))) for n in (rows // 10, rows)]
            report(name, sizes, Path(scratch), options.doors, options.peers)
        for file in sorted(options.real.glob("*.libsvm.gz")) if options.real else ():
            report(file.name.partition(".")[0], [("", file)], Path(scratch), options.doors, options.peers)
