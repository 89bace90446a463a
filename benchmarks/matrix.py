"""Every shape at two sizes through every door: each cell's time, peak memory and ratio to its fastest peer."""

import functools
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from harness import ROOT, Run, arguments, header, job, line, peer, run, sparsefs, submit
from shapes import CONVERTED, GENERATED, as_pickled_matrix, sizes_of_real_set, sizes_of_shape

import sparsefs_spark

DOORS = ("select", "count", "evaluate", "apply", "search", "weigh", "show", "spark-submit", "estimator", "selector")
PEERS = {"polars": "Polars", "sklearn": "scikit-learn", "spark": "Spark"}
SCRIPT = ROOT / "benchmarks/doors.py"
PATIENCE = 330  # seconds, after which a peer is stopped
SHORT = 10  # seconds, under which a figure is the median of three runs


@dataclass(frozen=True)
class Unfinished:
    """A run that took at least `seconds`, or that cannot read the data at all."""

    cause: str
    seconds: float = float("inf")

    def __str__(self) -> str:
        return self.cause


Outcome = Run | Unfinished


def measured(command: Sequence[object], limit: float | None = None) -> Outcome:
    start = time.perf_counter()
    if not (first := run(command, limit=limit)):
        took = time.perf_counter() - start
        return Unfinished("stopped" if limit and took > limit else "out of memory", took)
    runs = [first, *(run(command) for _ in range(2 * (first.seconds < SHORT)))]
    return sorted(runs, key=lambda own: own.seconds)[len(runs) // 2]


def attempted(command: Sequence[object]) -> Outcome:
    """Run what starts with a peer's reader, which refuses some data."""
    try:
        return measured(command, PATIENCE)
    except subprocess.CalledProcessError:
        return Unfinished("cannot read it")


@dataclass
class Cells:
    """The doors to one data set. Each gives its own outcome and those of its peers."""

    data: Path
    out: Path
    peers: list[str]

    @functools.cached_property
    def select(self) -> Outcome:
        return measured(sparsefs("select", self.data, out=self.out / "select"))

    @functools.cached_property
    def features(self) -> np.ndarray:
        return sparsefs_spark.select(self.data, quiet=True).score_columns.features

    @functools.cached_property
    def spark(self) -> dict[str, Outcome]:
        return {"Spark": attempted(peer("spark", self.data, self.features.max()))} if "spark" in self.peers else {}

    def through(self, door: str) -> tuple[Outcome, dict[str, Outcome]]:
        if door == "select":
            return self.select, {PEERS[own]: attempted(peer(own, self.data)) for own in self.peers if own != "spark"}
        if door == "spark-submit":
            return measured(job(self.data, out=self.out / "job")), self.spark
        if door == "estimator":
            return attempted(submit(SCRIPT, door, self.data, self.features.max())), self.spark
        if door == "selector":
            matrix = self.saved_matrix()
            ours, theirs = (measured([sys.executable, SCRIPT, name, matrix]) for name in ("selector", "f_classif"))
            return ours, {"scikit-learn": theirs}
        peers = {"`select`": self.select}  # no other tool does what these commands do
        return measured(self.command(door)), peers

    def command(self, name: str) -> list[object]:
        if name == "show":
            return ["sparsefs", name, self.out / "select", self.features[0]]
        before = [self.out / "select"] if name == "apply" else []
        after = {"search": ["--top", 50], "weigh": ["--method", "class-probabilities"]}.get(name, [])
        return sparsefs(name, *before, self.data, *after, out=self.out / "command")

    def saved_matrix(self) -> Path:
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # so that the contenders get all the memory
            return apart.submit(as_pickled_matrix, self.data, self.out).result()


def ratio(own: Run, name: str, other: Outcome) -> str:
    if isinstance(other, Run):
        return f"{other.seconds / own.seconds:.2f}× {name}"
    if other.seconds == float("inf"):
        return f"{name} {other}"
    return f"over {other.seconds / own.seconds:.1f}× {name} ({other})"


def report(shape: str, sets: dict[str, Path], folder: Path, doors: list[str], peers: list[str]) -> None:
    smaller: dict[str, float] = {}
    for size, data in sets.items():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            cells = Cells(data, Path(scratch), peers)
            for door in doors:
                own, others = cells.through(door)
                if isinstance(own, Unfinished):
                    line(shape, size, door, own, "", "")
                    continue
                ratios = [ratio(own, *pair) for pair in sorted(others.items(), key=lambda pair: pair[1].seconds)]
                growth = f"{own.seconds / smaller[door]:.1f}×" if door in smaller else ""
                line(shape, size, door, own, ", ".join(ratios), growth)
                smaller[door] = own.seconds


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--shapes", nargs="*", choices=[*GENERATED, *CONVERTED], default=[*GENERATED, *CONVERTED])
    parser.add_argument("--doors", nargs="+", choices=DOORS, default=DOORS)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--real", nargs="*", type=Path, default=[], metavar="FILE", help="gzipped libsvm files")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the rows of the generated shapes")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    header("shape", "rows", "door", "run", "speed against peers, fastest first", "time against a tenth of the rows")
    for name in options.shapes:
        doors = [door for door in options.doors if door != "selector" or name in GENERATED]  # a matrix has no files
        report(name, sizes_of_shape(name, options.folder, options.scale), options.folder, doors, options.peers)
    for file in options.real:
        sets = sizes_of_real_set(file, options.folder)
        report(file.name.partition(".")[0], sets, options.folder, options.doors, options.peers)
