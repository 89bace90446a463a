"""The logistic search when the rows are little evidence, whatever they weigh."""

import numpy as np
import pytest

import sparsefs_spark as sparsefs
from tests.subsets.logistic.logs import visits

TABLE, _ = visits(1500)


def with_positives(count):
    """Only `flag` tells the label, and it does so perfectly."""
    label = np.arange(len(TABLE)) < count
    return TABLE.assign(label=label.astype(int), flag=np.where(label, "yes", "no"))


@pytest.mark.parametrize("weight", [0.125, 4, 1024])
def test_the_scale_of_the_weights_changes_nothing(weight):
    plain, weighted = sparsefs.search(TABLE), sparsefs.search(TABLE.assign(w=weight), weight_column="w")
    assert weighted.features == plain.features != []


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("count", [4, 5, 8])
def test_a_perfect_column_is_found_from_a_handful_of_positives(count, seed):
    table = with_positives(count)
    assert sparsefs.search(table, unit="column", seed=seed).details["search"]["columns"] == ["flag"]
    assert 1 <= len(sparsefs.search(table, seed=seed).features) <= 5


def test_too_few_positives_for_any_fold_are_named():
    assert any("No size can be tested" in note for note in sparsefs.search(with_positives(3)).notes)


def test_a_search_of_many_classes_that_chooses_nothing_fits_no_model_on_all_features(monkeypatch):
    fitted = []
    monkeypatch.setattr("sparsefs_spark.commands.validation._judge_all", lambda *rows: fitted.append(rows))
    assert sparsefs.search(TABLE.assign(label=np.arange(len(TABLE)) % 5), tolerance=10).features == []
    assert fitted == []
