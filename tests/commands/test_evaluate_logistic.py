"""`evaluate` and `--top auto` under the logistic model, against scikit-learn's."""

import csv

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import sparsefs_spark as sparsefs
from sparsefs_spark.errors import InputError


def flags(seed, rows, classes=2, width=24, intercept=-2.5):
    """Flags, of which the first six move the odds."""
    x = np.random.default_rng(seed).random((rows, width)) < 0.15
    effects = np.random.default_rng(0).choice([-1.5, 1.5, 2], (6, classes - 1))
    chances = special.softmax(np.column_stack([np.zeros(rows), intercept + x[:, :6] @ effects]), axis=1)
    return sparse.csr_matrix(x * 1.0), (np.random.default_rng(seed + 99).random((rows, 1)) > chances.cumsum(1)).sum(1)


def save(path, x, y):
    dump_svmlight_file(x, y, str(path), zero_based=True)
    return path


@pytest.mark.parametrize("classes", [2, 4])
def test_figures_equal_scikit_learns_for_the_same_features_and_penalty(tmp_path, classes):
    (x, y), (test, truth) = flags(1, 3000, classes), flags(2, 2000, classes)
    result = sparsefs.evaluate(save(tmp_path / "a", x, y), test=save(tmp_path / "b", test, truth))
    blind = -np.log(np.bincount(y) / len(y))[truth]

    def chances(line):
        by = "net_info" if line["criterion"] == "all" else line["criterion"]
        columns = sparsefs.select(x, labels=y, by=by, top=line["features"]).features
        peer = LogisticRegression(alpha=line["penalty"], tol=1e-8, max_iter=1000).fit(x[:, columns], y)
        return peer.predict_proba(test[:, columns])

    with_all = -np.log(chances(result.lines[-1])[np.arange(2000), truth])
    lines = [line for line in result.lines if line["criterion"] in ("net_info", "fisher", "all")]
    assert (result.model, len(lines)) == ("logistic", 11)
    for line in lines:
        peer = chances(line)
        saved = (with_all + np.log(peer[np.arange(2000), truth])) / blind.mean()
        assert line["log_loss"] == pytest.approx(log_loss(truth, peer), rel=1e-3)
        assert line["log_loss_saved"] == pytest.approx(1 - log_loss(truth, peer) / blind.mean(), abs=1e-3)
        assert line["saved_over_all_low"] == pytest.approx(saved.mean() - 1.96 * saved.std() / 2000**0.5, abs=1e-3)
        if classes == 2:
            assert line["roc_auc"] == pytest.approx(roc_auc_score(truth, peer[:, 1]), abs=3e-3)


def test_a_sample_gives_the_log_loss_of_all_rows(tmp_path):
    (x, y), (test, truth) = flags(1, 40_000, intercept=-5), flags(2, 40_000, intercept=-5)
    result = sparsefs.evaluate(x, labels=y, test=sparse_file(tmp_path, test, truth), sample_rows=25_000)
    assert "a sample of" in result.notes[0]
    wanted = log_loss(truth, LogisticRegression().fit(x, y).predict_proba(test))
    assert (result.test_rows, result.lines[-1]["log_loss"]) == (40_000, pytest.approx(wanted, rel=0.02))


def sparse_file(folder, x, y):
    pd.DataFrame({"label": y, "features": list(x.toarray())}).to_parquet(folder / "test.parquet")
    return folder / "test.parquet"


def test_evaluate_and_auto_try_the_same_sets_and_agree_on_any_engine(tmp_path, engine):
    rows = save(tmp_path / "rows", *flags(1, 6000))
    evaluation = sparsefs.evaluate(rows, split_size=40_000, out=tmp_path / "out")
    selection = sparsefs.select(rows, top="auto", split_size=40_000, **engine)
    assert selection.details["evaluation"]["lines"] == evaluation.lines
    assert selection.details["auto"] == evaluation.advice
    assert set(range(6)) <= set(selection.features)
    assert len(selection.features) == evaluation.advice["features"] == 8
    assert "not those of this very list" in selection.notes[0]
    assert {"log_loss", "log_loss_saved"} < set(next(csv.reader((tmp_path / "out/evaluation.csv").open())))


def test_few_positives_get_folds_and_very_few_get_all_features():
    x, y = flags(1, 1500)
    evaluation = sparsefs.evaluate(x, labels=y)
    assert (evaluation.test_rows, evaluation.test_positives) == (1500, y.sum())
    assert "5 folds" in evaluation.test
    few = np.append(np.flatnonzero(y)[:12], np.flatnonzero(y == 0))
    assert len(sparsefs.select(x[few], labels=y[few], top="auto").features) == 24


def test_no_fold_ranks_by_its_own_test_rows():
    """The best of 2,000 features of noise would seem to predict any rows that had chosen them."""
    random = np.random.default_rng(0)
    x, y = random.random((300, 2000)) < 0.1, random.integers(0, 2, 300)
    selection = sparsefs.select(x, labels=y, top="auto", by="net_info")
    assert max(line["roc_auc"] for line in selection.details["evaluation"]["lines"]) < 0.62
    assert len(selection.features) == 2000


def test_one_sided_features_are_seen_from_rows_and_from_counts(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("".join(f"1 {row % 5 + 1}:1\n0\n0\n" for row in range(200)))
    counts = sparsefs.count(tmp_path / "a")
    for source, model in ((tmp_path / "a", "logistic"), (counts, "bernoulli")):
        evaluation = sparsefs.evaluate(source, test=tmp_path / "b")
        assert (evaluation.model, evaluation.lines[-1]["roc_auc"], evaluation.advice["features"]) == (model, 1, 5)
    with pytest.raises(InputError, match="--model logistic needs the rows"):
        sparsefs.evaluate(counts, test=tmp_path / "b", model="logistic")


def test_a_saved_selection_is_judged_and_shown(tmp_path, cli):
    (x, y), (test, truth) = flags(1, 3000), flags(2, 2000)
    chosen = sparsefs.select(save(tmp_path / "a", x, y), top=3, out=tmp_path / "result").features
    words = "--test", save(tmp_path / "b", test, truth), "--selection", tmp_path / "result", "--out", tmp_path / "e"
    _, said, _ = cli("evaluate", tmp_path / "a", *words)
    line = sparsefs.show(tmp_path / "e").lines[-1]
    peer = LogisticRegression(alpha=line["penalty"]).fit(x[:, chosen], y)
    assert line["log_loss"] == pytest.approx(log_loss(truth, peer.predict_proba(test[:, chosen])), rel=1e-3)
    assert f"selection (3 features): saves {line['log_loss_saved']:.1%} of the log loss" in said
    assert cli("show", tmp_path / "e")[1] == said


def days():
    """Ten days, on the last three of which the other site converts."""
    random = np.random.default_rng(0)
    day, site = random.integers(1, 11, 1200), random.choice(["news", "shop"], 1200)
    time = pd.Timestamp("2026-02-28 09:30") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"When": time, "number": day, "site": site, "label": ((site == "shop") == (day <= 7)) * 1})


@pytest.mark.parametrize(
    ("kind", "after"),
    [("csv", "when=2026-03-07"), ("parquet", "When=2026-03-07T12:00"), ("csv", "number=7"), ("parquet", "number=7.5")],
)
def test_later_rows_are_the_test_rows(tmp_path, kind, after):
    table = days()
    getattr(table, f"to_{kind}")(file := tmp_path / f"rows.{kind}", index=False)
    evaluation = sparsefs.evaluate(file, test_after=after, columns="site")
    assert (evaluation.test_rows, evaluation.lines[-1]["roc_auc"]) == ((table.number > 7).sum(), 0)


@pytest.mark.parametrize(
    ("spelling", "after"), [("%m/%d/%Y %H:%M", "3/7/2026"), ("%d %b %Y", "2026-03-07"), ("%d.%m.%Y", "7.3.2026")]
)
def test_dates_in_other_spellings(spelling, after):
    table = days().assign(When=lambda own: own.When.dt.strftime(spelling))
    assert sparsefs.evaluate(table, test_after=f"When={after}", columns="site").test_rows == (table.number > 7).sum()


def test_dates_that_may_be_read_in_two_ways_are_refused():
    with pytest.raises(InputError, match="the day or the month"):
        sparsefs.evaluate(
            days().assign(When=lambda own: own.When.dt.strftime("%m/%d/%Y")), test_after="When=2026-03-07"
        )


def test_search_and_auto_test_on_later_rows(tmp_path, engine):
    table = days()
    table.to_csv(tmp_path / "rows.csv", index=False)
    settings = {"test_after": "When=2026-03-07", "columns": "site", **engine}
    auto = sparsefs.select(tmp_path / "rows.csv", top="auto", **settings)
    validation = sparsefs.search(tmp_path / "rows.csv", top=1, **settings).details["search"]["validation"]
    assert auto.details["evaluation"]["test_rows"] == validation["rows"] == (table.number > 7).sum()
    assert (auto.rows, validation["lines"][0]["roc_auc"]) == (1200, 0)


@pytest.mark.parametrize(
    ("after", "message"),
    [
        ("When", "a column and a date"),
        ("When=soon", "a column and a date"),
        ("When=2026-13-01", "a column and a date"),
        ("dya=3", "dya"),
        ("site=3", "which is not a number"),
        ("number=2026-03-01", "which is not a date"),
        ("number=10", "an earlier value"),
        ("number=0", "--test-after"),
    ],
)
def test_a_bad_test_after_is_explained(after, message):
    with pytest.raises(InputError, match=message):
        sparsefs.evaluate(days(), test_after=after)


def test_both_estimators_take_the_size_of_auto(spark):
    from pyspark.ml.linalg import Vectors

    from sparsefs_spark.ml import SparseFeatureSelector
    from sparsefs_spark.sklearn import SparseSelector

    x, y = flags(1, 6000)
    frame = spark.createDataFrame(zip(y.tolist(), map(Vectors.dense, x.toarray()), strict=True), ["label", "features"])
    by_spark = SparseFeatureSelector(selectionMode="auto", outputCol="kept").fit(frame).selectedFeatures
    for columns in (by_spark, SparseSelector("auto").fit(x, y).get_support(indices=True)):
        assert set(range(6)) <= set(columns)
        assert len(columns) == 8


@pytest.mark.parametrize(("year", "remedy"), [(2030, "an earlier value"), (2020, "a later value")])
def test_a_search_needs_rows_on_both_sides_of_test_after(year, remedy):
    with pytest.raises(InputError, match=f"give --test-after {remedy}"):
        sparsefs.search(days(), test_after=f"When={year}-01-01", columns="site")
