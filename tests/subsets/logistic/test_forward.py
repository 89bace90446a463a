"""Forward search by the logistic model, as users call it."""

import numpy as np
import pytest
from scipy.sparse import csc_array
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import sparsefs_spark as sparsefs
from sparsefs_spark.commands import search as command
from sparsefs_spark.data.hold_out import HoldOut
from sparsefs_spark.models.curvature import curvature
from sparsefs_spark.subsets.logistic import path
from tests.subsets.files import flags, read_table


@pytest.mark.parametrize("density", [0.05, 0.9])
def test_the_curvature_is_the_weighted_product_of_the_terms(density):
    random = np.random.default_rng(0)
    values, amounts = random.normal(size=(300, 40)) * (random.random((300, 40)) < density), random.random(300)
    with_ones = np.column_stack([np.ones(300), values])
    expected = with_ones.T * amounts @ with_ones + np.diag([0] + [3] * 40)
    np.testing.assert_allclose(curvature(csc_array(values), amounts, 3), expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize(("positives", "penalty"), [(None, 1), (250, 1.6), (150, 2)])
def test_the_steps_are_those_of_refitting_scikit_learn_for_every_candidate(positives, penalty):
    values, labels = flags([2.5, -2, 1.5, 1, 0.7], width=8)
    rows = np.append(np.flatnonzero(labels == 0), np.flatnonzero(labels)[:positives])
    values, labels = values[rows], labels[rows]
    values[:, 5] = values[:, 0] * (np.arange(len(values)) % 10 > 0)

    def saved(columns):
        model = LogisticRegression(alpha=penalty, tol=1e-8).fit(values[:, columns], labels)
        loss = log_loss(labels, model.predict_proba(values[:, columns]))
        loss += penalty * (model.coef_**2).sum() / 2 / len(labels)
        return log_loss(labels, np.full(len(labels), labels.mean())) - loss

    chosen = []
    for step in sparsefs.search(values, labels=labels, top=5, all_rows=True).details["search"]["steps"]:
        values_with = {column: saved([*chosen, column]) for column in range(8) if column not in chosen}
        chosen += step["features"]
        assert step["value"] == pytest.approx(values_with[chosen[-1]], rel=1e-3)
        if positives:  # the stronger leaning may settle a near tie the other way
            assert step["value"] == pytest.approx(max(values_with.values()), rel=1e-2)
        else:
            assert step["features"] == [max(values_with, key=values_with.get)]


@pytest.mark.parametrize("most_related", [2500, 8])
def test_a_round_takes_no_near_copy_beside_its_original(monkeypatch, most_related):
    monkeypatch.setattr(path, "MOST_RELATED_TERMS", most_related)
    values, labels = flags([1.2, -1.2] * 10, rows=12_000)
    values[50:, 20:40] = values[50:, :20]
    chosen = sparsefs.search(values, labels=labels, top=20).features
    assert max(chosen) < 40
    assert len({column % 20 for column in chosen}) == 20


def test_a_feature_that_is_useless_alone_gets_in_from_outside_the_shortlist():
    random = np.random.default_rng(0)
    values, labels = flags([0.5] * 5, width=20)
    values[:, 19] = random.normal(size=len(labels))
    values[:, 18] = values[:, 19] + labels
    assert sparsefs.search(values, labels=labels, top=2, candidates=3).features == [18, 19]


def test_a_valley_beats_noise_with_many_values():
    random = np.random.default_rng(0)
    values = random.normal(size=(3000, 30))
    assert sparsefs.search(values, labels=random.random(3000) < expit(values[:, 7] ** 2 - 2), top=1).features == [7]


def test_features_of_one_row_come_last():
    values, labels = flags([], rows=600, width=10)
    values = np.column_stack([values, np.eye(600)[:, np.flatnonzero(labels)[:20]]])
    assert sorted(sparsefs.search(values, labels=labels, top=10, all_rows=True).features) == list(range(10))


def test_without_a_size_it_takes_the_useful_features_and_few_others():
    values, labels = flags([1.5, -1.5] * 3, width=300)
    selection = sparsefs.search(values, labels=labels)
    assert set(range(6)) <= set(selection.features)
    assert (len(selection.features) <= 10, selection.details["search"]["stopped"]) == (True, "no improvement")


def test_strong_features_in_few_rows_need_no_noise_to_make_up_for_the_search_s_penalty():
    random = np.random.default_rng(0)
    values = 1.0 * (random.random((6000, 1500)) < 0.003)
    labels = random.random(6000) < expit(7 * values[:, :8].sum(axis=1) - 6)
    chosen = sparsefs.search(values, labels=labels).features
    assert (sorted(chosen[:8]), len(chosen) < 40) == (list(range(8)), True)


def test_it_takes_room_for_all_useful_features_but_not_everything_when_no_size_is_sure():
    values, labels = flags([1.5] * 3 + [0.25, -0.25] * 8, rows=1000, width=30, seed=2)
    selection = sparsefs.search(values, labels=labels, all_rows=True)
    assert set(range(3)) <= set(selection.features)
    assert (19 <= len(selection.features) < 30, selection.details["search"]["stopped"]) == (True, "no improvement")


@pytest.mark.parametrize("common", [1000, 20])
@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_select_next_to_nothing(monkeypatch, seed, common):
    monkeypatch.setattr(command, "MOST_COMMON", common)
    values, labels = flags([2, 2], rows=1000, width=400, seed=seed)
    labels = np.random.default_rng(seed).permutation(labels)
    assert len(sparsefs.search(values, labels=labels, candidates=20).features) <= 2


def test_a_copy_of_the_label_needs_no_company():
    values, labels = flags([1, 1], rows=2000, width=40)
    values[:, 7] = labels
    selection = sparsefs.search(values, labels=labels)
    assert (selection.features[0], len(selection.features) <= 5) == (7, True)


def term_of(line, values):
    """A line of model.csv, as the manual defines it."""
    if line["term"] == "intercept":
        return np.ones(len(values))
    own = values[:, int(line["feature"])]
    if line["term"] == "range":
        return (own != 0) & (float(line["above"] or "-inf") < own) & (own <= float(line["up_to"] or "inf"))
    distances = own - float(line["centre"])
    return (own != 0) * np.sign(distances) * np.log2(1 + abs(distances) / float(line["scale"]))


@pytest.mark.parametrize("class_count", [2, 3])
def test_the_saved_model_has_the_log_loss_that_the_validation_gives(tmp_path, class_count):
    random = np.random.default_rng(0)
    values = random.normal(size=(4000, 6)) * (random.random((4000, 6)) < [1, 0.6, 0.3, 1, 0.5, 0.5])
    odds = np.column_stack([values[:, 0], 2 * abs(values[:, 1]) - 1, 2 * values[:, 2]])[:, :class_count]
    labels = (odds + random.gumbel(size=odds.shape)).argmax(axis=1)
    selection = sparsefs.search(values, labels=labels, top=class_count, out=tmp_path / "out")
    assert sorted(selection.features) == list(range(class_count))
    held, lines = HoldOut(0.2, 0).holds(0, 0, len(labels)), read_table(tmp_path / "out" / "model.csv")
    odds = np.zeros((held.sum(), class_count))
    for line in lines:
        odds[:, int(line["class"])] += float(line["coefficient"]) * term_of(line, values[held])
    assert {line["term"] for line in lines} == {"intercept", "value", "range"}
    ours = selection.details["search"]["validation"]["lines"][0]
    assert ours["log_loss"] == pytest.approx(log_loss(labels[held], softmax(odds, axis=1)))


def test_noise_gets_a_large_penalty_even_with_no_rows_held_out(tmp_path):
    values, labels = flags([], rows=1000, width=300)
    sparsefs.search(values, labels=labels, top=20, all_rows=True, out=tmp_path / "out")
    assert max(abs(float(line["coefficient"])) for line in read_table(tmp_path / "out" / "model.csv")[1:]) < 0.3


def test_many_classes_are_refused_or_left_unvalidated():
    values, _ = flags([], rows=3000, width=10)
    settings = {"labels": np.arange(3000) % 300, "top": 2, "memory": 1, "hold_out": 0.1}
    with pytest.raises(sparsefs.errors.InputError, match="with 300 classes"):
        sparsefs.search(values, **settings)
    assert any("not validated" in note for note in sparsefs.search(values, measure="distance", **settings).notes)
