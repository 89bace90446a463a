"""`show` and `distributions`."""

import re

import numpy as np
import pytest

import sparsefs_spark
from sparsefs_spark.errors import InputError


@pytest.fixture
def result(tmp_path):
    (tmp_path / "rows").write_text("1 1:2 2:1\n0 1:2\n0 1:0.5\n0\n1 2:1\n")
    (tmp_path / "names").write_text("price\nclicked\n")
    sparsefs_spark.select(tmp_path / "rows", out=tmp_path / "result", names=tmp_path / "names", top=1)
    return tmp_path / "result"


def test_a_feature_by_id_or_name(result, cli):
    feature = sparsefs_spark.show(result, 1)
    assert (feature.values, feature.counts, feature.rank) == ([0, 0.5, 2], {"0": [1, 1, 1], "1": [1, 0, 1]}, None)
    assert "Feature 2 (clicked): rank 1" in cli("show", result, "clicked")[1]
    assert "Selected 1 of 2 features" in cli("show", result)[1]
    assert cli("show", result, "9")[::2] == (2, "sparsefs: error: no row has feature 9\n")


def test_many_values_are_printed_as_ranges_that_hold_all_their_rows(tmp_path, cli):
    random = np.random.default_rng(0)
    values, labels = random.integers(-100, 100, 3000) * (random.random(3000) < 0.6), random.integers(0, 2, 3000)
    sparsefs_spark.select(values[:, None], labels=labels, out=tmp_path / "result", top=1)
    lines = [line.split() for line in cli("show", tmp_path / "result", 0)[1].split("\n\n")[-1].splitlines()[1:]]
    assert 15 <= len(lines) <= 22
    assert ["0"] in [line[:-2] for line in lines]
    printed = np.array([[int(count) for count in line[-2:]] for line in lines])
    for line, counts in zip(lines, printed, strict=True):
        ends = [int(end) for end in re.findall(r"-?\d+", " ".join(line[:-2]))]
        assert np.array_equal(counts, np.bincount(labels[(ends[0] <= values) & (values <= ends[-1])], minlength=2))
    assert printed.sum() == 3000


def test_a_result_saved_before_a_criterion_was_added(result, monkeypatch):
    monkeypatch.setattr("sparsefs_spark.selection.feature.SHOWN_SCORES", ("bayes_error", "newer"))
    assert list(sparsefs_spark.show(result, 2).scores) == ["bayes_error"]


def test_a_feature_of_saved_counts(result, tmp_path, cli):
    sparsefs_spark.count(tmp_path / "rows", out=tmp_path / "day")
    feature = sparsefs_spark.show(tmp_path / "day", 2)
    assert (feature.values, feature.counts) == ([0, 1], {"0": [3, 0], "1": [0, 2]})
    assert feature.scores == pytest.approx(sparsefs_spark.show(result, 2).scores)  # those that `select` stored
    assert "Feature 2: scored with the default settings" in cli("show", tmp_path / "day", 2)[1]
    for unknown, says in ((9, "no row has"), (2**64, "not an id"), ("clicked", "without --names")):
        with pytest.raises(InputError, match=says):
            sparsefs_spark.show(tmp_path / "day", unknown)


def test_counts_without_a_feature_have_no_distributions(tmp_path):
    (tmp_path / "rows").write_text("0 1:0\n1 1:0\n")
    sparsefs_spark.count(tmp_path / "rows", out=tmp_path / "day")
    with pytest.raises(InputError, match="0 features"):
        sparsefs_spark.distributions(tmp_path / "day", out=tmp_path / "out", only_ids=1)


def test_the_papers_files_include_zeros(result, tmp_path):
    assert sparsefs_spark.distributions(result, out=tmp_path / "out") == 2
    files = {str(file.relative_to(tmp_path / "out")): file.read_text() for file in tmp_path.glob("out/*/*")}
    assert files == {
        "feature1/converts.txt": "0.0, 1\n2.0, 1\n",
        "feature1/non_convert.txt": "0.0, 1\n0.5, 1\n2.0, 1\n",
        "feature2/converts.txt": "0.0, 0\n1.0, 2\n",
        "feature2/non_convert.txt": "0.0, 3\n",
    }


def test_many_classes_need_a_positive(tmp_path):
    (tmp_path / "rows").write_text("0 1:1\n1 1:1\n2 1:3 4:1\n")
    sparsefs_spark.count(tmp_path / "rows", out=tmp_path / "day")
    with pytest.raises(InputError, match="--positive"):
        sparsefs_spark.distributions(tmp_path / "day", out=tmp_path / "out")
    assert sparsefs_spark.distributions(tmp_path / "day", out=tmp_path / "out", positive=2, only_ids=1) == 1
    assert (tmp_path / "out/feature1/non_convert.txt").read_text() == "1.0, 2\n"
