"""`select` and `search` beside L1, LightGBM's gain and abess at 8 to 512 features, under two judges.

DATA is a folder as public_tasks.py describes it. CACHE keeps a file for each task and selector: delete those of a
selector that has changed. It needs the `benchmarks` extra, and some minutes.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import abess
import lightgbm
import numpy as np
import pandas as pd
from harness import header, line
from public_tasks import FAMILIAR, FRESH, JUDGES, TREES, Rows, divided, gain, liblinear

import sparsefs_spark

SIZES = (8, 16, 32, 64, 128, 256, 512)
ABESS_CANDIDATES, ABESS_LARGEST = 1_024, 64  # past these it takes longer than all the others together

Choices = list[np.ndarray]  # the columns for each size


def _starts(order: np.ndarray | list[int], sizes: list[int]) -> Choices:
    return [np.asarray(order[:size]) for size in sizes]


def _largest(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]


def by_search(rows: Rows, sizes: list[int]) -> Choices:
    found = sparsefs_spark.search(rows.matrix, labels=rows.labels, top=sizes[-1], all_rows=True, quiet=True)
    return _starts(found.features, sizes)


def by_select(rows: Rows, sizes: list[int]) -> Choices:
    return _starts(sparsefs_spark.select(rows.matrix, labels=rows.labels, top=sizes[-1], quiet=True).features, sizes)


def by_l1(rows: Rows, sizes: list[int]) -> Choices:
    """Relax the penalty until a size is reached, and drop the surplus that moves the log odds least."""
    matrix, choices = rows.logarithms(), []
    lengths = np.sqrt(np.bincount(matrix.indices, matrix.data**2, matrix.shape[1]))
    first = 1 / abs(matrix.T @ (rows.labels - rows.labels.mean())).max()  # up to this C no feature is in
    for inverse_penalty in np.exp(np.arange(np.log(first), np.log(1_000), 0.3)):
        order = _largest(
            abs(liblinear(l1_ratio=1, alpha=1 / inverse_penalty).fit(matrix, rows.labels).coef_[0]) * lengths
        )
        choices += [order[:size] for size in sizes[len(choices) :] if size <= len(order)]
        if len(choices) == len(sizes):
            break
    return choices + [order] * (len(sizes) - len(choices))


def by_lightgbm(rows: Rows, sizes: list[int]) -> Choices:
    model = lightgbm.train(TREES | {"learning_rate": 0.08}, lightgbm.Dataset(rows.logarithms(), rows.labels), 150)
    return _starts(_largest(model.feature_importance("gain")), sizes)


def by_abess(rows: Rows, sizes: list[int]) -> Choices:
    """Best subsets with a ridge, among the features that are most correlated with the label."""
    matrix, choices = rows.logarithms().tocsc(), []
    spreads = np.asarray(matrix.power(2).mean(axis=0) - np.square(matrix.mean(axis=0))).ravel()
    correlations = abs(matrix.T @ (rows.labels - rows.labels.mean())) / np.sqrt(spreads + 1e-9)
    candidates = _largest(correlations)[:ABESS_CANDIDATES]
    for size in (size for size in sizes if size <= ABESS_LARGEST):
        model = abess.LogisticRegression(support_size=[size], alpha=[0.5], approximate_Newton=True)
        choices.append(candidates[np.flatnonzero(model.fit(matrix[:, candidates], rows.labels).coef_)])
    return choices


SELECTORS = {"search": by_search, "select": by_select, "L1": by_l1, "LightGBM": by_lightgbm, "abess": by_abess}


def _cached(file: Path, compute: Callable[[], list[dict]]) -> list[dict]:
    if not file.exists():
        file.write_text(json.dumps(compute()))
    return json.loads(file.read_text())


def measure(data: Path, folder: Path, task: str) -> Iterator[dict]:
    """Each selector's gain at each size up to a quarter of the features, as a share of the gain of all features."""
    sides = cache(lambda: divided((FAMILIAR | FRESH)[task](data)))

    def gains(selector: str) -> list[dict]:
        training, test = sides()
        width = training.matrix.shape[1]
        sizes = [width] if selector == "all" else [size for size in SIZES if size <= width / 4]
        choices = [np.arange(width)] if selector == "all" else SELECTORS[selector](training, sizes)
        return [
            {"size": size, "judge": judge, "gain": gain(judge, training.only(columns), test.only(columns))}
            for size, columns in zip(sizes, choices, strict=False)
            for judge in JUDGES
        ]

    found = {name: _cached(folder / f"{task}.{name}.json", partial(gains, name)) for name in ("all", *SELECTORS)}
    whole = {own["judge"]: own["gain"] for own in found.pop("all")}
    for selector, lines in found.items():
        yield from (
            own | {"task": task, "selector": selector, "share": own["gain"] / whole[own["judge"]]} for own in lines
        )


def features_needed(curve: pd.Series, share: float) -> float:
    """The size at which straight lines through a selector's shares first reach `share`; infinite if they never do."""
    sizes, shares = np.append(0, curve.index), np.append(0, curve)
    after = int(np.argmax(shares >= share))
    if not after:
        return np.inf if share > 0 else 0.0
    return float(np.interp(share, shares[after - 1 : after + 1], sizes[after - 1 : after + 1]))


def times_more(shares: pd.DataFrame, selector: str) -> float:
    """The median over tasks and sizes of the features that `selector` needs for the search's gain, over the search's.

    The two largest sizes of a task are left out, so that every ratio up to 4 can be seen.
    """
    ratios = [
        features_needed(curves[selector], share) / size
        for curves in (own.droplevel("task") for _, own in shares.groupby("task"))
        for size, share in curves["search"].iloc[:-2].items()
    ]
    return float(np.median(ratios))


def report(title: str, lines: pd.DataFrame) -> None:
    shares = lines.pivot_table("share", ["task", "size"], "selector")[list(SELECTORS)]
    for level in ("task", "size"):
        header(title, *SELECTORS)
        for name, own in shares.groupby(level).mean().iterrows():
            line(name, *(f"{share:.3f}" for share in own))
    header(title, "mean share", "the search's at the same sizes", "tasks where it leads", "features for its gain")
    for selector in list(SELECTORS)[1:]:
        pair = shares[[selector, "search"]].dropna()
        means, times = pair.groupby("task").mean(), times_more(pair, selector)
        leads = f"{(means['search'] > means[selector]).sum()} of {len(means)}"
        line(selector, *(f"{share:.3f}" for share in means.mean()), leads, "over 4×" if times > 4 else f"{times:.1f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=[*FRESH, *FAMILIAR], default=[*FRESH, *FAMILIAR])
    given = parser.parse_args()
    given.cache.mkdir(parents=True, exist_ok=True)
    for kind, tasks in (("fresh", FRESH), ("familiar", FAMILIAR)):
        measured = [own for task in given.tasks if task in tasks for own in measure(given.data, given.cache, task)]
        for judge in JUDGES if measured else ():
            report(f"{kind} tasks, judged by {judge}", pd.DataFrame([own for own in measured if own["judge"] == judge]))
