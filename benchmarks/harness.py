"""Timing whole processes, and the generated data that they read."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "PYSPARK_PYTHON": sys.executable,
    "SPARK_LOCAL_IP": "127.0.0.1",
}


@dataclass(frozen=True)
class Run:
    """Wall seconds, and peak resident megabytes: of all processes, the main Python one, the JVM and any one worker."""

    seconds: float
    total: float
    driver: float
    jvm: float
    worker: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.total:,.0f} MB"


def run(command: Sequence[object], *, repeat: int = 1, limit: float | None = None, **environment: str) -> Run | None:
    """Return the median of `repeat` runs, or None if the command outlasts `limit` seconds or the machine's memory."""
    runs = [_run_once([str(word) for word in command], limit, environment) for _ in range(repeat)]
    return None if None in runs else sorted(runs, key=lambda own: own.seconds)[repeat // 2]


def _run_once(command: list[str], limit: float | None, environment: dict[str, str]) -> Run | None:
    peaks = dict.fromkeys(("total", "driver", "jvm", "worker"), 0.0)
    with tempfile.TemporaryFile() as log, ThreadPoolExecutor(1) as waiting:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | ENVIRONMENT | environment)
        root, ended = psutil.Process(process.pid), waiting.submit(process.wait)
        while not wait([ended], 0.1).done:
            family = _note_memory(root, peaks)
            if (limit and time.perf_counter() - start > limit) or psutil.virtual_memory().available < 2 << 30:
                for member in family:
                    with contextlib.suppress(psutil.Error):
                        member.kill()
                return None
        seconds = time.perf_counter() - start
        if status := ended.result():
            log.seek(0)
            error = subprocess.CalledProcessError(status, command)
            error.add_note(log.read().decode(errors="replace")[-3000:])
            raise error
    return Run(seconds, **peaks)


def _note_memory(process: psutil.Process, peaks: dict[str, float]) -> list[psutil.Process]:
    family, total = [process], 0.0
    with contextlib.suppress(psutil.Error):
        family += process.children(recursive=True)
    for member in family:
        with contextlib.suppress(psutil.Error):
            size, words = member.memory_info().rss / 1e6, member.cmdline()
            kind = "jvm" if words and words[0].endswith("java") else "worker" if "pyspark.daemon" in words else "driver"
            if not (kind == "jvm" and member != process and process.name() == "java"):  # a fork on its way to exec
                peaks[kind], total = max(peaks[kind], size), total + size
    peaks["total"] = max(peaks["total"], total)
    return family


def sparsefs(command: str, *words: object, out: object) -> list[object]:
    return ["sparsefs", command, *words, "--out", out, "--overwrite"]


def submit(script: Path, *words: object, conf: Sequence[str] = ()) -> list[object]:
    """The one spark-submit line that our job and Spark's selector both get."""
    settings = [word for item in conf for word in ("--conf", item)]
    return ["spark-submit", "--master", "local[*]", "--driver-memory", "2g", *settings, script, *words]


def job(*words: object, out: object, conf: Sequence[str] = (), checkout: Path = ROOT) -> list[object]:
    return submit(checkout / "jobs/select_features.py", *words, "--out", out, "--overwrite", conf=conf)


def code_of(checkout: Path) -> dict[str, str]:
    """The environment in which to import that checkout. Spark's workers would look in the current folder first."""
    return {"PYTHONPATH": str(checkout), "PYTHONSAFEPATH": "1"}


def cold(command: Sequence[object], checkout: Path, repeat: int = 1) -> Run:
    """Run a checkout's code with no kernel cached: each run gets an empty cache, for its driver and its workers."""
    subprocess.run([sys.executable, "-m", "compileall", "-q", checkout / "sparsefs_spark"], check=True)  # as pip does
    runs = []
    for _ in range(repeat):
        with tempfile.TemporaryDirectory() as cache:
            runs.append(run(command, NUMBA_CACHE_DIR=cache, **code_of(checkout)))
    return sorted(runs, key=lambda own: own.seconds)[repeat // 2]


def peer(name: str, *words: object) -> list[object]:
    script = ROOT / "benchmarks/peers.py"
    return submit(script, name, *words) if name == "spark" else [sys.executable, script, name, *words]


def generated(folder: Path, rows: int, *options: object) -> Path:
    """Generate a data set once, and read it so that every contender finds it in the page cache."""
    data = folder / "_".join(str(word).lstrip("-") for word in ("rows", rows, *options))
    if not (data / "_SUCCESS").exists():
        run(sparsefs("generate", "--rows", rows, *options, out=data))
        os.sync()
    subprocess.run(["cat", *data.glob("part-*")], stdout=subprocess.DEVNULL, check=True)
    return data


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=lambda path: Path(path).resolve(), help="where to keep generated data")
    return parser


def add_against(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--against", type=lambda path: Path(path).resolve(), help="another checkout, to time as well")


def line(*cells: object) -> None:
    """Print a line of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    line(*cells)
    print("|---" * len(cells) + "|")
