"""Single features' distributions, for `show` and `distributions`."""

import re
from dataclasses import dataclass

import numpy as np

from sparsefs_spark.counts.table import Table
from sparsefs_spark.data.storage import Location
from sparsefs_spark.errors import InputError, quoted
from sparsefs_spark.scoring.classes import Classes
from sparsefs_spark.scoring.distributions import distributions
from sparsefs_spark.selection.eligibility import IdSet
from sparsefs_spark.selection.result import Selection
from sparsefs_spark.settings import CRITERIA

MOST_FOLDERS = 100_000


@dataclass(frozen=True)
class Feature:
    """One feature. `counts[c][i]` is the weight of the rows of class c whose value is `values[i]`.

    `rank` is its place in the selection, from 1, or None.
    """

    id: int
    name: str
    rank: int | None
    scores: dict[str, float]
    values: list[float]
    counts: dict[str, list[float]]


def describe(selection: Selection, feature: int | str) -> Feature:
    """Look up a feature by its id or, if it is in `selected.csv`, by its name."""
    names = {line["id"]: line["name"] for line in selection.best()}
    found = [int(feature)] if re.fullmatch("[0-9]+", str(feature)) else [i for i in names if names[i] == feature]
    if len(found) != 1:
        raise InputError(f"{quoted(str(feature))} is not an id, or the name of exactly one selected feature")
    scores, ids = selection.score_columns, np.array([found[0] % 2**64], np.uint64)
    place, is_seen = scores.find(ids)
    if not is_seen[0] or found[0] >= 2**64:
        raise InputError(f"no row has feature {found[0]}")
    classes = selection.scored_classes
    x, n = next(distributions(next(selection.table.read(ids)), classes)).of(0)
    return Feature(
        id=found[0],
        name=names.get(found[0], ""),
        rank=selection.features.index(found[0]) + 1 if found[0] in selection.features else None,
        scores={name: float(scores.column(name, place)[0]) for name in (*CRITERIA, "log_p")},
        values=x.tolist(),
        counts=dict(zip(classes.names, (n / classes.scale).tolist(), strict=True)),
    )


def write_distributions(table: Table, classes: Classes, only: IdSet | None, folder: Location) -> int:
    """Write the paper's two files for each feature (its Figures 2 and 3), and return the number of features."""
    if classes.positive is None:
        raise InputError(f"there are {len(classes)} classes; name the one that converts with --positive")
    ids = None
    if only is not None:
        seen = np.unique(np.concatenate([np.unique(piece.cells["feature"]) for piece in table.read()]))
        ids = seen[only.contains(seen)]
    count = table.features if ids is None else len(ids)
    if not 0 < count <= MOST_FOLDERS:
        raise InputError(f"{count:,} features would get a folder; choose 1 to {MOST_FOLDERS:,} with --only-ids")
    for d in (d for piece in table.read(ids) for d in distributions(piece, classes)):
        for place, feature in enumerate(d.features.tolist()):
            x, n = d.of(place)
            for name, counts in zip(("non_convert.txt", "converts.txt"), n / classes.scale, strict=True):
                lines = [f"{v!r}, {c:.15g}\n" for v, c in zip(x.tolist(), counts.tolist(), strict=True) if c or v == 0]
                (folder / f"feature{feature}" / name).write("".join(lines).encode())
    return count
