"""How well a logistic regression does on what `apply` writes for a raw table, beside the usual encoding by hand.

    python benchmarks/table_encoding.py FOLDER [TABLE ...]

FOLDER has talkingdata.csv.gz, amazon_access.csv.gz, criteo_10k.tsv.gz and census.csv.gz. Either way `select` picks 512
features on two thirds of the rows, and the figure is the share of the log loss that the model saves on the rest.
"""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OneHotEncoder

import sparsefs_spark as sparsefs

TOP = 512
PENALTIES = (0.03, 0.1, 0.3, 1, 3, 10)

Side = tuple[scipy.sparse.csr_matrix, np.ndarray]


@dataclass(frozen=True)
class Task:
    """Columns are named from 1 if there is no header. By hand, `amounts` go into buckets and `times` are left out."""

    file: str
    label: str
    ignored: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    times: tuple[str, ...] = ()

    @property
    def has_header(self) -> bool:
        return not self.label.isdigit()

    @property
    def reading(self) -> dict[str, Any]:
        return {"label_column": self.label, "ignore_columns": self.ignored, "no_header": not self.has_header}


TASKS = {
    "talkingdata": Task("talkingdata.csv.gz", "is_attributed", ("attributed_time",), times=("click_time",)),
    "amazon_access": Task("amazon_access.csv.gz", "ACTION"),
    "criteo_10k": Task("criteo_10k.tsv.gz", "1", amounts=tuple(map(str, range(2, 15)))),
    "census": Task("census.csv.gz", "42", ("25",), ("6", "17", "18", "19")),  # 25 is the survey's weight
}


def saved_loss(training: Side, test: Side) -> float:
    """Values grow by their logarithm, and the penalty is loosened for as long as that helps."""
    sides = [scipy.sparse.csr_matrix(rows, dtype=float, copy=True) for rows, _ in (training, test)]
    for rows in sides:
        rows.data = np.sign(rows.data) * np.log2(1 + abs(rows.data))
    losses = [np.inf]
    for penalty in PENALTIES:
        model = LogisticRegression(
            alpha=1 / penalty, solver="liblinear", intercept_scaling=10, tol=1e-3, random_state=0
        )
        losses.append(log_loss(test[1], model.fit(sides[0], training[1]).predict_proba(sides[1])))
        if losses[-1] > losses[-2]:
            break
    return 1 - min(losses) / log_loss(test[1], np.full(len(test[1]), training[1].mean()))


def flags_of(task: Task, cells: pd.DataFrame) -> tuple[scipy.sparse.csr_matrix, np.ndarray]:
    """The encoding by hand, and the column that each flag is from."""
    columns = cells.drop(columns=[task.label, *task.ignored, *task.times])
    for name in task.amounts:
        columns[name] = np.floor(np.log2(1 + pd.to_numeric(columns[name]).clip(lower=0))).map(str)
    return OneHotEncoder().fit_transform(columns), np.repeat(columns.columns.to_numpy(), columns.nunique(dropna=False))


def by_hand(task: Task, cells: pd.DataFrame, labels: np.ndarray, sides: list[np.ndarray]) -> float:
    flags, _ = flags_of(task, cells)
    chosen = sparsefs.select(flags[sides[0]], labels=labels[sides[0]], top=TOP, quiet=True).features
    return saved_loss(*((flags[rows][:, chosen], labels[rows]) for rows in sides))


def written(task: Task, cells: pd.DataFrame, sides: list[np.ndarray], work: Path) -> list[Path]:
    files = [work / "training.csv", work / "test.csv"]
    for rows, file in zip(sides, files, strict=True):
        cells.iloc[rows].to_csv(file, header=task.has_header, index=False)
    return files


def by_apply(task: Task, cells: pd.DataFrame, sides: list[np.ndarray], work: Path) -> float:
    files = written(task, cells, sides, work)
    selection = sparsefs.select(files[0], top=TOP, quiet=True, **task.reading)
    for file in files:
        sparsefs.apply(selection, file, out=work / file.stem, quiet=True)
    loaded = [sparsefs.load_matrix(work / file.stem) for file in files]
    return saved_loss(*((own["data"], own["label"]) for own in loaded))


def read_task(task: Task, folder: Path) -> tuple[pd.DataFrame, np.ndarray, list[np.ndarray]]:
    """The cells, the labels, and the rows to train and to test on."""
    options = {"sep": "\t" if ".tsv" in task.file else ",", "header": 0 if task.has_header else None}
    cells = pd.read_csv(folder / task.file, dtype=str, keep_default_na=False, **options)
    if not task.has_header:
        cells.columns = [str(place + 1) for place in cells.columns]
    labels = (cells[task.label] == cells[task.label].value_counts().idxmin()).to_numpy(int)
    return cells, labels, train_test_split(np.arange(len(cells)), test_size=1 / 3, stratify=labels, random_state=0)


def compare(task: Task, folder: Path) -> tuple[float, float]:
    cells, labels, sides = read_task(task, folder)
    with tempfile.TemporaryDirectory() as work:
        return by_hand(task, cells, labels, sides), by_apply(task, cells, sides, Path(work))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("| table | by hand | `apply` | ratio |\n|---|---|---|---|")
    for name in sys.argv[2:] or TASKS:
        hand, ours = compare(TASKS[name], Path(sys.argv[1]))
        print(f"| {name} | {hand:.4f} | {ours:.4f} | {ours / hand:.1%} |", flush=True)
