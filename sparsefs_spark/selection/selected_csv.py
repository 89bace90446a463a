"""`selected.csv`: the chosen features as people want to read them."""

from collections.abc import Callable, Mapping

import numpy as np

from sparsefs_spark.data.id_index import IdIndex
from sparsefs_spark.scoring.classes import Classes
from sparsefs_spark.scoring.distributions import Distributions
from sparsefs_spark.scoring.from_cells import distributions
from sparsefs_spark.selection.leaks import find_leaks
from sparsefs_spark.selection.scored import Scored
from sparsefs_spark.settings.sections import SCORE_NAMES

MOST_LISTED = 100_000
Z_95 = 1.959964

Lines = dict[str, np.ndarray | list[str]]


def wilson_interval(rate: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% score interval of a proportion."""
    extra = Z_95**2 / rows
    margin = np.sqrt(extra * rate * (1 - rate) + extra**2 / 4)
    return ((rate + extra / 2 - margin) / (1 + extra)).clip(0), ((rate + extra / 2 + margin) / (1 + extra)).clip(max=1)


def profile(d: Distributions, classes: Classes) -> dict[str, np.ndarray]:
    """The class that each feature points to, and the rate and share of one class among the rows that have it.

    A feature points to the class in which it is most often present or, if most rows have it, largest on average.
    The rate is that of the `rated` class: the positive one or, with many classes, the one pointed to.
    """
    present, sizes = d.sum(d.n * (d.x != 0)), classes.weights[:, None]
    means = d.sum(d.n * (d.x / d.each(d.max(abs(d.x))))) / sizes
    points_to = np.where(2 * present.sum(0) > sizes.sum(), means, present / sizes).argmax(0)
    target = np.ones_like(points_to) if classes.positive else points_to
    hits = present[target, np.arange(len(target))]
    return {
        "points_to": points_to,
        "rated": target,
        "rate": hits / present.sum(0),
        "base": classes.weights[target] / sizes.sum(),
        "share": hits / classes.weights[target],
    }


def selected_columns(
    features: np.ndarray,
    names: Mapping[int, str],
    scored: Scored,
    watch: Callable[[Distributions, np.ndarray, np.ndarray], None] | None = None,
) -> Lines:
    """The columns of `selected.csv`. `watch` is shown the features' distributions, lines and `rated` classes."""
    table, scores, classes = scored.table, scored.scores, scored.classes
    places, is_scored = scores.find(features[:MOST_LISTED])
    places = places[is_scored]
    ids, stored = scores.features[places], scores.columns(["nonzero_rows", *SCORE_NAMES], places)
    rows = stored.pop("nonzero_rows")
    found = {name: np.zeros(len(ids)) for name in ("points_to", "rate", "base", "share")}
    index, leaks = IdIndex.of(ids), dict[int, str]()
    spellings, found_names = table.origin.space.columns, table.origin.space.missing_names(ids.tolist())
    for piece in table.read(ids, named=True):
        if piece.names is not None:
            found_names.update(zip(piece.names.ids.tolist(), piece.names.spelled(spellings).to_pylist(), strict=True))
        for d in distributions(piece, classes):
            own, lines = profile(d, classes), index.find(d.features)
            leaks |= find_leaks(d, classes)
            if watch:
                watch(d, lines, own["rated"])
            for name, column in found.items():
                column[lines] = own[name]
    rate, base = found["rate"], found["base"]
    low, high = wilson_interval(rate, rows)
    figures = {"rate": rate, "lift": rate / base, "lift_low": low / base, "lift_high": high / base}
    figures["share_of_positives"] = found["share"]
    columns: Lines = {
        "rank": np.flatnonzero(is_scored) + 1,
        "id": ids,
        "name": [found_names.get(feature) or names.get(feature, "") for feature in ids.tolist()],
        "rows": rows,
        "points_to": [classes.names[code] for code in found["points_to"].astype(int).tolist()],
    }
    columns |= {name: values.astype(np.float32) for name, values in figures.items()}
    return columns | stored | {"leak": [leaks.get(feature, "") for feature in ids.tolist()]}
