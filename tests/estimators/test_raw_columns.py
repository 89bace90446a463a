"""Both estimators take raw columns, missing values and category codes."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mutual_info_score
from sklearn.pipeline import make_pipeline

import sparsefs_spark as sparsefs
from sparsefs_spark.errors import InputError
from sparsefs_spark.settings.sections import SCORE_NAMES
from sparsefs_spark.sklearn import SparseSelector
from tests.data.tables.logs import encoded, log

TODAY, LATER = log().drop(columns="request"), log(200, seed=1).drop(columns=["request", "click"])
X, Y = TODAY.drop(columns="click"), TODAY.click


def expected(names):
    return encoded(LATER).reindex(columns=names, fill_value=0).to_numpy()


def shops(count=200, rows=20_000):
    """A shop's code that tells much, and a flag that tells a little."""
    random = np.random.default_rng(0)
    shop, flag = random.integers(0, count, rows), random.random(rows) < 0.5
    y = random.random(rows) < random.choice([0.1, 0.4], count)[shop] + 0.08 * flag
    return np.column_stack([shop, flag]).astype(float), y * 1


def with_gaps():
    """Column 1 tells by being missing, column 2 by that and by its values, and column 3 a little."""
    random = np.random.default_rng(0)
    y, x = random.integers(0, 2, 2000), random.integers(0, 2, (2000, 4)).astype(float)
    x[:, 1], x[:, 2], x[:, 3] = 0, 1 + 3 * y, random.random(2000) < 0.4 + 0.2 * y
    for column in (1, 2):
        x[random.random(2000) < 0.05 + 0.6 * y, column] = np.nan
    return x, y


def test_a_mixed_frame():
    pipeline = make_pipeline(SparseSelector(12), LogisticRegression()).fit(X, Y)
    selector = pickle.loads(pickle.dumps(pipeline))[0]
    names = selector.get_feature_names_out()
    assert len(names) == 12
    assert "site=news" in names
    assert X.columns[selector.scores_.argmax()] == "site"
    assert set(X.columns[selector.get_support()]) == {name.partition("=")[0] for name in names}
    assert (selector.transform(LATER[LATER.columns[::-1]]).toarray() == expected(names)).all()
    assert list(selector.set_output(transform="pandas").transform(LATER)) == list(names)
    assert (SparseSelector.from_selection(selector.selection_).transform(LATER).toarray() == expected(names)).all()
    stepwise = SparseSelector(12)
    for rows in (slice(400), slice(400, None)):
        stepwise = pickle.loads(pickle.dumps(stepwise.partial_fit(X[rows], Y[rows])))
    assert list(stepwise.get_feature_names_out()) == list(names)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array, lambda x: pd.DataFrame(x).astype("Sparse[float]")])
def test_nan_is_a_feature_of_its_own(form):
    x, y = with_gaps()
    selector = SparseSelector(3, by="mutual_info", bandwidth=0).fit(form(x), y)
    assert selector.get_support(indices=True).tolist() == [1, 2, 3]
    assert selector.scores_[1] == pytest.approx(mutual_info_score(np.isnan(x[:, 1]), y))
    np.testing.assert_array_equal(scipy.sparse.csr_array(selector.transform(form(x))).toarray(), x[:, 1:])


def test_an_excluded_column_is_not_selected_for_being_missing():
    assert SparseSelector(2, exclude=[1]).fit(*with_gaps()).get_support(indices=True).tolist() == [2, 3]


def test_missing_moves_with_its_column(tmp_path):
    x, y = with_gaps()
    frame = pd.DataFrame(x, columns=list("abcd"))
    selection = sparsefs.select(frame, labels=y, top=3)
    assert selection.output_names == ["c", "b=(missing)", "c=(missing)"]
    assert {line["name"] for line in selection.best()} == set(selection.output_names)
    rows = np.column_stack([np.nan_to_num(x[:, 2]), np.isnan(x[:, 1:3])])
    assert (selection.transform(frame[list("cdab")]).toarray() == rows).all()
    sparsefs.apply(selection, frame, labels=y, out=tmp_path / "out")
    assert (sparsefs.load_matrix(tmp_path / "out")["data"].toarray()[:, [2, 5, 6]] == rows).all()


@pytest.mark.parametrize("count", [200, 3000])
def test_codes_are_not_magnitudes(count):
    x, y = shops(count, 100 * count)
    assert SparseSelector(1).fit(x, y).get_support().tolist() == [False, True]
    selector = SparseSelector(1, categorical=[0]).fit(x, y)
    assert selector.get_support().tolist() == [True, False]
    assert selector.selection_.space.codes == ((0, 1),)
    scores = selector.selection_.scores
    assert scores.mutual_info[0] == pytest.approx(mutual_info_score(x[:, 0].astype(int), y))
    x[:, 0] = np.append(0, 1 + np.random.default_rng(1).permutation(count - 1))[x[:, 0].astype(int)]
    halves = [sparsefs.count(x[half::2], labels=y[half::2], categorical=0) for half in (0, 1)]
    np.testing.assert_allclose(sparsefs.select(*halves).scores[[*SCORE_NAMES]], scores[[*SCORE_NAMES]], rtol=1e-6)
    with pytest.raises(InputError, match="none of the 2 columns"):
        SparseSelector(categorical=[2]).fit(x, y)


@pytest.mark.parametrize("settings", [{"top": 1, "method": "forward"}, {"top": "auto", "by": "net_info"}])
def test_the_logistic_model_takes_codes_one_by_one(settings):
    x, y = shops(200, 20_000)
    assert SparseSelector(**settings, categorical=[0]).fit(x, y).get_support()[0]


def test_the_model_of_codes_is_scikit_learns_on_one_hot_columns(tmp_path):
    (x, y), (later, truth) = ((x[half::2], y[half::2]) for x, y in [shops(200, 40_000)] for half in (0, 1))
    for name, rows, labels in (("seen", x, y), ("later", later, truth)):
        pd.DataFrame({"features": list(rows), "label": labels}).to_parquet(tmp_path / f"{name}.parquet")
    given = {"test": tmp_path / "later.parquet", "categorical": 0, "top": 1, "out": tmp_path / "out"}
    line = sparsefs.search(tmp_path / "seen.parquet", **given).details["search"]["validation"]["lines"][0]
    seen, unseen = (np.column_stack([own[:, 0] > 0, own[:, :1] == np.arange(1, 200)]) for own in (x, later))
    peer = LogisticRegression(alpha=line["penalty"], tol=1e-8, max_iter=2000).fit(seen, y)
    assert line["log_loss"] == pytest.approx(log_loss(truth, peer.predict_proba(unseen)), rel=1e-3)
    model = pd.read_csv(tmp_path / "out/model.csv")
    assert model.term[:3].tolist() == ["intercept", "present", "code"]
    assert model.code[2:].tolist() == [*range(1, 200)]
    np.testing.assert_allclose(model.coefficient[2:], peer.coef_[0, 1:], atol=0.03)


def test_many_codes_of_noise_lose_to_a_weak_flag():
    x, y = shops(200, 20_000)
    x[:, 0] = np.random.default_rng(5).integers(3000, size=len(x))
    assert SparseSelector(1, method="forward", categorical=[0]).fit(x, y).get_support().tolist() == [False, True]


def test_a_measure_of_amounts_says_that_it_was_given_codes():
    x, y = shops(200, 2_000)
    for categorical, count in ((0, 1), (None, 0)):
        notes = sparsefs.search(x, labels=y, top=1, measure="information", categorical=categorical).notes
        assert sum("codes as amounts" in note for note in notes) == count


def frame_of(spark, frame):
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return spark.createDataFrame([[*map(plain, row)] for row in cells], list(frame))


def plain(cell):
    return cell.to_pydatetime() if isinstance(cell, pd.Timestamp) else cell


def test_input_cols(spark, tmp_path):
    from pyspark.ml.feature import VectorAssembler

    from sparsefs_spark.ml import SparseFeatureSelector, SparseFeatureSelectorModel

    selector = SparseFeatureSelector(inputCols=list(X), labelCol="click", outputCol="out", selectionThreshold=12)
    selector.fit(frame_of(spark, TODAY)).save(str(tmp_path / "model"))
    model = SparseFeatureSelectorModel.load(str(tmp_path / "model"))
    later = VectorAssembler(inputCols=["is_new"], outputCol="features").transform(frame_of(spark, LATER))
    result = model.transform(later.withColumn("a.b", later["zip"]))
    names = [own["name"] for own in result.schema["out"].metadata["ml_attr"]["attrs"]["numeric"]]
    assert names == list(SparseSelector(12).fit(X, Y).get_feature_names_out())
    rows = result.collect()
    assert (np.array([row.out.toArray() for row in rows]) == expected(names)).all()
    assert [(row["a.b"], row.features[0]) for row in rows] == list(zip(LATER.zip, LATER.is_new, strict=True))
    assert {row.name for row in model.scores.where("selected").collect()} == set(names)
    assert len(model.recut(selectionMode="percentile", selectionThreshold=1).selectedFeatures) == model.scores.count()


def test_vectors_with_codes_gaps_and_another_width(spark):
    from pyspark.ml.linalg import Vectors

    from sparsefs_spark.ml import SparseFeatureSelector

    def vectors(x, y):
        rows = [(float(label), Vectors.dense(row)) for row, label in zip(x, y, strict=True)]
        return spark.createDataFrame(rows, ["label", "features"])

    frame, selector = vectors(*shops()), SparseFeatureSelector(outputCol="out", selectionThreshold=1)
    nominal = frame.withMetadata("features", {"ml_attr": {"attrs": {"nominal": [{"idx": 0}]}, "num_attrs": 2}})
    assert selector.fit(nominal).selectedFeatures == [0]
    model = selector.fit(frame, {selector.featureType: "categorical"})
    assert model.selectedFeatures == [0]
    with pytest.raises(InputError, match="has 2 columns and the data has 3"):
        model.transform(vectors([[1, 2, 3]], [0]))
    with pytest.raises(Exception, match="size 2 but got 3"):
        model.transform(vectors([[1, 2], [1, 2, 3]], [0, 0])).collect()
    gaps = vectors(*with_gaps())
    model = selector.setSelectionThreshold(3).fit(gaps)
    np.testing.assert_array_equal([row.out for row in model.transform(gaps).collect()], with_gaps()[0][:, 1:])
