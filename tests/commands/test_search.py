"""`search` as users call it."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.tree import DecisionTreeClassifier

import sparsefs_spark as sparsefs
from sparsefs_spark.data.hold_out import HoldOut
from sparsefs_spark.errors import InputError
from sparsefs_spark.subsets.measures import bayes_loss
from tests.subsets.files import copies_and_noise, read_table, write_rows


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("search") / "rows.libsvm", *copies_and_noise())


def test_the_result_is_an_ordinary_selection_with_steps_and_redundancies(rows, tmp_path, cli):
    names, out = tmp_path / "names.txt", tmp_path / "out"
    names.write_text("\n".join(["=best", *(f"word{feature}" for feature in range(2, 16))]))
    status, printed, _ = cli("search", rows, "--out", out, "--top", "20%", "--names", names)
    selection = sparsefs.show(out)
    assert (status, sorted(selection.features)) == (0, [1, 4, 5])
    assert "never saw" in printed
    assert [int(line["feature"]) for line in read_table(out / "steps.csv")] == selection.features
    copies = [
        (line["name"], line["kept_name"], float(line["r_squared"])) for line in read_table(out / "redundancy.csv")
    ]
    assert copies[:2] == [("word2", "'=best", pytest.approx(1)), ("word3", "'=best", pytest.approx(1))]
    assert selection.rows == 1500
    assert selection.scores.equals(sparsefs.select(rows, names=names).scores)
    assert (out / "report.html").exists()
    assert not (out / "_training").exists()
    assert sparsefs.apply(out, rows, out=tmp_path / "applied").features == 3


def test_spark_finds_what_threads_find(rows, spark):
    assert sparsefs.search(rows, top=3, spark=spark).details == sparsefs.search(rows, top=3).details


@pytest.mark.parametrize("with_test", [False, True])
def test_validation_is_scikit_learns_on_the_unseen_rows(rows, tmp_path, with_test):
    values, labels = copies_and_noise()
    held = HoldOut(0.2, 0).holds(0, 0, len(labels)) & (not with_test)
    test, answers = copies_and_noise(400, seed=1) if with_test else (values[held], labels[held])
    file = write_rows(tmp_path / "test", test, answers) if with_test else None
    selection = sparsefs.search(rows, top=4, test=file, model="multinomial")
    found = selection.details["search"]["validation"]
    assert (found["rows"], found["positives"]) == (len(answers), answers.sum())
    assert [line["criterion"] for line in found["lines"]] == ["search", "net_info", "all"]
    logistic = sparsefs.search(rows, top=4, test=file).details["search"]["validation"]
    assert (logistic["rows"], logistic["positives"]) == (len(answers), answers.sum())
    subsets = [selection.features, [1, 2, 3, 4], range(1, 16)]
    for line, ids in zip(logistic["lines"], subsets, strict=True):
        columns = np.array(ids) - 1
        model = LogisticRegression(alpha=line["penalty"]).fit(values[~held][:, columns], labels[~held])
        assert line["log_loss"] == pytest.approx(log_loss(answers, model.predict_proba(test[:, columns])), rel=0.002)
    for line, ids in zip(found["lines"], subsets, strict=True):
        columns = np.array(ids) - 1
        model = MultinomialNB().fit(values[~held][:, columns], labels[~held])
        odds = model.predict_joint_log_proba(test[:, columns]) @ [-1, 1]
        assert line["roc_auc"] == pytest.approx(roc_auc_score(answers, odds.round(9)), abs=0.005)


def test_held_out_rows_reach_neither_the_shortlist_nor_the_search():
    values, labels = copies_and_noise()
    held = HoldOut(0.5, 0).holds(0, 0, len(labels))
    values[:, :5] = 0
    values[:, 14] = labels * held
    settings = {"labels": labels, "top": 1, "hold_out": 0.5}
    assert sparsefs.search(values, candidates=1, **settings).features != [14]
    assert sparsefs.search(values, **settings).features != [14]
    on_all = sparsefs.search(values, all_rows=True, labels=labels, top=1)
    assert (on_all.features, on_all.details["search"]["validation"]) == ([14], None)


@pytest.mark.parametrize("seed", range(4))
def test_too_few_rows_to_hold_out_get_a_note(seed):
    values = np.array([[1, 0], [0, 1], [0, 1], [0, 1]])
    selection = sparsefs.search(values, labels=[1, 0, 0, 0], top=1, relevance=True, hold_out=0.5, seed=seed)
    assert selection.details["search"]["validation"] is None
    assert "not validated" in selection.notes[0]


def test_rules_and_groups_shape_the_shortlist(rows, tmp_path):
    assert sparsefs.search(rows, top=3, keep="9,77", exclude="1-2").features == [9, 77, 3]
    assert sparsefs.search(rows, top=1, min_rows=10, candidates=4, measure="error").details["search"]["candidates"] == 4
    (tmp_path / "groups").write_text("# one a line\n1,14,15\n\n8-9\n")
    for groups in ({"group": ["1,14,15", "8-9"]}, {"groups": tmp_path / "groups"}):
        for way in ({"candidates": 1, "measure": "error"}, {"exclude": "2-5"}):
            selection = sparsefs.search(rows, top=3, **way, **groups)
            assert [sorted(step["features"]) for step in selection.details["search"]["steps"]] == [[1, 14, 15]]


def test_an_estimator_and_relevance_see_parity(tmp_path):
    values = np.random.default_rng(0).integers(2, size=(1500, 4))
    selection = sparsefs.search(
        values,
        labels=values[:, 1] ^ values[:, 3],
        out=tmp_path / "out",
        method="backward",
        estimator=DecisionTreeClassifier(),
        relevance=True,
    )
    assert sorted(selection.features) == [1, 3]
    labels = {line["feature"]: line["relevance"] for line in read_table(tmp_path / "out" / "relevance.csv")}
    assert labels == {"0": "irrelevant", "1": "strongly relevant", "2": "irrelevant", "3": "strongly relevant"}


def test_a_method_may_select_nothing(rows, tmp_path, cli):
    status, printed, _ = cli("search", rows, "--out", tmp_path / "out", "--method", "mdl", "--exclude", "1-5")
    assert (status, sparsefs.show(tmp_path / "out").features) == (0, [])
    assert "selected none" in printed
    assert read_table(tmp_path / "out" / "steps.csv") == []


def test_the_result_says_when_it_rests_on_a_sample(rows, monkeypatch):
    def facts(**settings):
        selection = sparsefs.search(rows, top=2, **settings)
        found = selection.details["search"]
        return found["sampled"], found["optimal"], any("sample" in note for note in selection.notes)

    assert facts(method="exhaustive") == (False, True, False)
    assert facts(method="exhaustive", sample_rows=300) == (True, False, True)
    monkeypatch.setattr(bayes_loss, "MOST_JUDGED_PATTERNS", 50)
    assert facts(measure="error") == (True, False, True)


def test_a_previous_selection_is_compared(rows, tmp_path):
    sparsefs.select(rows, top=3, out=tmp_path / "old")
    changes = sparsefs.search(rows, top=3, previous=tmp_path / "old").details["changes"]
    assert (sorted(changes["entered"]), changes["left"]) == ([4, 5], [2, 3])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method best", "unknown method"),
        ("--method mrmr --measure error", "takes no measure"),
        ("--method relief --group 1,2", "takes no groups"),
        ("--method exhaustive", "needs --top"),
        ("--method focus --top 300", "at most 200 candidates, too few for --top 300"),
        ("--method backward --candidates 5000", "at most 2,000"),
        ("--all-rows --relevance", "cannot go with --all-rows"),
        ("--group 1,2 --group 2,3", "feature 2 is in more than one group"),
        ("--exclude 1-15", "leave no feature"),
        ("--top 1 --keep 1,2", "must stay"),
    ],
)
def test_bad_usage_gets_one_message_and_leaves_nothing(rows, tmp_path, cli, flags, message):
    status, _, error = cli("search", rows, "--out", tmp_path / "out", *flags.split())
    assert (status, error.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert message in error


def test_search_is_a_call_before_and_after_its_package_is_imported():
    program = """
import sparsefs_spark
from sparsefs_spark import search
import sparsefs_spark.subsets.options
assert callable(search) and callable(sparsefs_spark.search)
try:
    sparsefs_spark.search(nonsense=1)
except sparsefs_spark.errors.InputError as error:
    print(error)
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "is not a setting of search" in printed


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"estimator": MultinomialNB}, r"such as MultinomialNB\(\)"), ({"group": [1, 4]}, "1 is one feature")],
)
def test_slips_in_python_are_explained(rows, settings, message):
    with pytest.raises(InputError, match=message):
        sparsefs.search(rows, **settings)


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [({"time_limit": 0}, "--time-limit"), ({"tolerance": 9}, "--tolerance"), ({"top": 2, "group": "1-15"}, "--top")],
)
def test_an_empty_result_names_its_cause(rows, settings, remedy):
    selection = sparsefs.search(rows, **settings)
    assert selection.features == []
    assert remedy in selection.notes[-1]


@pytest.mark.parametrize(("model", "is_blind"), [("multinomial", True), ("bernoulli", False), (None, False)])
def test_a_note_says_when_validation_cannot_see_the_subset(model, is_blind):
    labels = np.arange(2000) % 2
    rates = np.array([[0.02, 0.02, 0.5, 0.5], [0.8, 0.8, 0.5, 0.5]])
    values = np.random.default_rng(0).random((2000, 4)) < rates[labels]
    selection = sparsefs.search(values, labels=labels, top=2, measure="information", model=model)
    assert sorted(selection.features) == [0, 1]
    assert (selection.details["search"]["validation"]["lines"][0]["roc_auc"] < 0.9) == is_blind
    assert any("point to one class" in note for note in selection.notes) == is_blind


@pytest.mark.parametrize(("positives", "is_warned"), [(9, True), (10, False)])
def test_a_note_says_when_validation_has_too_few_rows_of_a_class(rows, tmp_path, positives, is_warned):
    values, _ = copies_and_noise(100)
    test = write_rows(tmp_path / "test", values, (np.arange(100) < positives).astype(int))
    notes = sparsefs.search(rows, top=2, test=test).notes
    assert any(f"only {positives} of the validation's rows" in note for note in notes) == is_warned


def test_a_short_result_says_when_the_candidates_ran_out(rows):
    assert sparsefs.search(rows, top=10, exclude="5-15").notes[0].endswith("It had only 4 candidates.")


def test_relevance_blames_test_rows_of_one_class(rows, tmp_path):
    test = write_rows(tmp_path / "test", np.eye(2), [0, 0])
    with pytest.raises(InputError, match="the test rows must hold two classes"):
        sparsefs.search(rows, top=2, test=test, relevance=True)
