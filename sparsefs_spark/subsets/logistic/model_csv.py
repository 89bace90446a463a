"""`model.csv`: a logistic model's intercept and coefficients, with all that it takes to compute its terms."""

from collections.abc import Iterator, Mapping

import numpy as np

from sparsefs_spark.data.results.csv_files import write_csv
from sparsefs_spark.data.storage.location import Location
from sparsefs_spark.models.logistic import Model
from sparsefs_spark.models.terms import Terms
from sparsefs_spark.scoring.classes import Classes

MODEL = "model.csv"
TEXTS = ("class", "feature", "name", "term", "centre", "scale", "above", "up_to", "code")


def write_model(
    folder: Location,
    terms: Terms,
    model: Model,
    columns: np.ndarray,
    ids: np.ndarray,
    names: Mapping[int, str],
    classes: Classes,
) -> None:
    """A line for each term of `columns`, for the positive class or for each class in turn."""
    lines: list[dict[str, object]] = [{"term": "intercept"}]
    for column, feature in zip(columns.tolist(), ids[columns].tolist(), strict=True):
        lines += [{"feature": feature, "name": names.get(feature, "")} | term for term in _described(terms, column)]
    labels = classes.names if classes.positive is None else [classes.positive]
    lines = [{"class": label} | line for label in labels for line in lines]
    texts = {key: [str(line.get(key, "")) for line in lines] for key in TEXTS}
    write_csv(folder / MODEL, {**texts, "coefficient": model.coefficients.T.flatten()})


def _described(terms: Terms, column: int) -> Iterator[dict[str, object]]:
    if column in terms.codes:
        yield {"term": "present"}
        for code in terms.codes[column].tolist():
            yield {"term": "code", "code": str(code).removesuffix(".0")}
        return
    yield {"term": "value", "centre": float(terms.centres[column]), "scale": float(terms.scales[column])}
    if edges := [edge for edge in terms.edges[column].tolist() if np.isfinite(edge)]:
        for above, up_to in zip(["", *edges], [*edges, ""], strict=True):
            yield {"term": "range", "above": above, "up_to": up_to}
