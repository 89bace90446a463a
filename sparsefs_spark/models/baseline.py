"""The probabilities of a model that is already in use, as the offsets of a logistic model."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from sparsefs_spark.data.tables.ids import column_key, number_id
from sparsefs_spark.errors import InputError, plural, quoted
from sparsefs_spark.models.sample import Sample
from sparsefs_spark.selection.eligibility import Rules, ids_by_name, meaning_of
from sparsefs_spark.selection.scored import Scored

OPTION = "--baseline-column"


def find_baseline(name: str, scored: Scored, rules: Rules) -> tuple[np.uint64, np.ndarray]:
    """The feature that holds the probabilities, and all features that come from its column."""
    table, space = scored.table, scored.table.origin.space
    if column_key(name) in map(column_key, space.columns):
        found, related = [int(number_id(name))], table.ids_in_columns([name])
    else:
        try:
            meaning = meaning_of(name, OPTION, ids_by_name(rules.names), rules.space)
        except InputError as error:
            raise InputError(f"{error}. It must be a column of the table, or one of the features") from None
        found = list(meaning)
        related = np.array(found, np.uint64)
    if len(found) != 1 or not scored.scores.find(feature := np.array(found, np.uint64))[1].all():
        raise InputError(f"{OPTION} {quoted(name)} is not one column of numbers that the rows have")
    for piece in table.read(feature):
        require_probabilities(piece.cells["value"])
    return feature[0], related


def require_probabilities(values: np.ndarray) -> None:
    if len(wrong := values[(values < 0) | (values > 1)]):
        raise InputError(f"{OPTION} must hold probabilities from 0 to 1, and has {wrong[0]:g}")


def with_offsets(samples: list[Sample]) -> tuple[list[Sample], list[str]]:
    """Turn the last column of each sample into its offsets. Return the samples, and any notes.

    Certainty has no log odds, and a missing probability reads as 0. So rows with 0, and rows with 1, get the log odds
    that such rows have in the first sample.
    """
    columns = [sample.matrix[:, [sample.width - 1]].toarray().ravel() for sample in samples]
    first, odds = samples[0], []
    for chance in (0, 1):
        negative, positive = np.bincount(first.classes, first.weights * (columns[0] == chance), 2) + 0.5
        odds.append(np.log(positive / negative))
    moved = []
    for sample, chances in zip(samples, columns, strict=True):
        require_probabilities(chances)
        offsets = np.select([chances == 0, chances == 1], odds, logit(chances.clip(1e-9, 1 - 1e-9)))
        moved.append(replace(sample.narrowed(slice(-1)), offsets=offsets))
    notes = [f"The search's gains, and the model in model.csv, are on top of the log odds of {OPTION}."]
    if certain := int(np.isin(columns[0], (0, 1)).sum()):
        notes.append(
            f"The baseline is missing, 0 or 1 in {plural(certain, 'row')} of the search, which got the positive rate "
            "of such rows in its place."
        )
    return moved, notes
