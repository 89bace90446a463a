"""The one experiment behind `evaluate` and `select --top auto`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsefs_spark.commands.common.inputs import Inputs
from sparsefs_spark.errors import InputError
from sparsefs_spark.models.advice import advise
from sparsefs_spark.models.experiment import Division, doublings, nest_of, paper_shares, ranked_nests, run_experiment
from sparsefs_spark.selection.cuts import DEFAULT_BY
from sparsefs_spark.selection.scored import Scored
from sparsefs_spark.settings.sections import RANKINGS, count_of


@dataclass(frozen=True)
class Tested:
    """`figures` are as the report takes them."""

    figures: dict[str, Any]
    advice: dict[str, Any]
    notes: list[str]


def model_for(inputs: Inputs) -> str:
    """Counts do not say which features share a row, so only Naive Bayes can learn from them."""
    model, tables = inputs.job.settings.model, inputs.data.tables
    if tables and model == "logistic":
        raise InputError(f"{tables[0]} holds saved counts, but --model logistic needs the rows themselves")
    return model or ("bernoulli" if tables else "logistic")


def try_sets(
    inputs: Inputs, model: str, training: Scored, division: Division, saved: np.ndarray | None = None
) -> Tested:
    """Judge the top features of each ranking, all features, and the ids of a `saved` selection."""
    engine, settings = inputs.job.engine, inputs.job.settings
    rankings = [settings.by] if settings.by else sorted(RANKINGS, key=lambda by: by != DEFAULT_BY)
    features, shares = len(training.scores), paper_shares(len(training.scores))
    sizes = doublings(features) if model == "logistic" else [count_of(f"{share}%", features) for share in shares]
    nests = ranked_nests(training, inputs.rules, rankings, sizes)
    if saved is not None:
        nests["selection"] = nest_of(training, saved)
    if model != "logistic":
        figures = run_experiment(engine, training, division, nests, model)
        for line, share in zip(figures["lines"], shares * len(rankings), strict=False):
            line["share"] = share
        notes = training.table.origin.space.notes_on_codes(training.scores.features, "Multinomial Naive Bayes")
        return Tested(figures, advise(figures), notes if model == "multinomial" else [])

    # SciPy's solver takes long to import, and a plain `select` does not need it.
    from sparsefs_spark.models.comparison import compare, positives_of
    from sparsefs_spark.models.folds import draw_folds

    drawn = draw_folds(engine, training, division, nests, inputs.rules.masks(training.scores)[0], settings)
    figures = {
        "model": model,
        "test": division.description + f" in each of {len(drawn.folds)} folds" * (len(drawn.folds) > 1),
        "test_rows": int(drawn.rows.sum()),
        "test_positives": positives_of(drawn.rows),
        "lines": compare(drawn, nests, features),
    }
    return Tested(figures, advise(figures), drawn.notes)
