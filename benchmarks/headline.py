"""Whole processes on the paper's shape, side by side with Polars and with Spark's own selector."""

import tempfile
from pathlib import Path

from harness import arguments, generated, header, job, line, peer, run, sparsefs


def on_threads(data: Path, out: Path) -> None:
    run(sparsefs("select", data, out=out / "select"))  # compiles the kernels
    polars, select = run(peer("polars", data), repeat=3), run(sparsefs("select", data, out=out / "select"), repeat=3)
    header("on one machine", "run", "against Polars")
    line("Polars, counting only", polars, "")
    line("`select`", select, f"{polars.seconds / select.seconds:.1f}× as fast")
    cold = run(sparsefs("select", data, out=out / "select"), NUMBA_CACHE_DIR=str(out / "cold-threads"))
    line("`select`, compiling its kernels", cold, f"{polars.seconds / cold.seconds:.1f}× as fast")
    header("command", "run", "against one `select`")
    for title, command in {
        "`evaluate`": sparsefs("evaluate", data, out=out / "evaluate"),
        "`apply`": sparsefs("apply", out / "select", data, out=out / "apply"),
        "`search --top 200`": sparsefs("search", data, "--top", 200, out=out / "search"),
    }.items():
        own = run(command, repeat=3)
        line(title, own, f"{own.seconds / select.seconds:.1f}× the time")


def on_spark(data: Path, out: Path) -> None:
    selector = run(peer("spark", data, 8903))
    header("by spark-submit", "run", "against Spark's selector")
    line("libsvm reader and `UnivariateFeatureSelector`", selector, "")
    links = [
        f"spark.hadoop.fs.viewfs.mounttable.lake.link./{name}={to.as_uri()}"
        for name, to in (("in", data), ("out", out))
    ]
    for title, own in {
        "the job": lambda: run(job(data, out=out / "job"), repeat=3),
        "the job, compiling its kernels": lambda: run(
            job(data, out=out / "job"), NUMBA_CACHE_DIR=str(out / "cold-job")
        ),
        "the job through `viewfs://`": lambda: run(job("viewfs://lake/in", out="viewfs://lake/out/viewfs", conf=links)),
        "the same, from one file": lambda: run(job(one_file(data, out), out="viewfs://lake/out/viewfs", conf=links)),
    }.items():
        line(title, measured := own(), f"{selector.seconds / measured.seconds:.1f}× as fast")


def one_file(data: Path, out: Path) -> str:
    with (out / "whole.libsvm").open("wb") as whole:
        for part in sorted(data.glob("part-*")):
            whole.write(part.read_bytes())
    return "viewfs://lake/out/whole.libsvm"


def on_a_small_file(file: Path, out: Path) -> None:
    ours, theirs = run(sparsefs("select", file, out=out / "small"), repeat=9), run(peer("sklearn", file), repeat=9)
    header(file.name, "run", "against scikit-learn")
    line("scikit-learn: load, `f_classif`, `chi2`", theirs, "")
    line("`select`", ours, f"{theirs.seconds / ours.seconds:.2f}× as fast")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--small", type=Path, help="a small libsvm file, to time start-up")
    parser.add_argument("--only", choices=["threads", "spark"])
    options = parser.parse_args()
    rows = generated(options.folder, options.rows)
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        if options.only != "spark":
            on_threads(rows, Path(scratch))
        if options.small:
            on_a_small_file(options.small, Path(scratch))
        if options.only != "threads":
            on_spark(rows, Path(scratch))
