"""Which class is the positive one."""

import pytest
from pandas.testing import assert_frame_equal

import sparsefs_spark
from tests.data.samples import mixed_text, write


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ("1 1 0", "1"),
        ("+1 +1 -1", "1"),
        ("2 2 1", "1"),
        ("ham spam spam", "ham"),
        ("10 9", "10"),
        ("b a", "b"),
        ("0 1 2", None),
    ],
)
def test_the_positive_class_is_one_or_the_rarer_or_the_later(tmp_path, labels, positive):
    path = write(tmp_path / "rows.svm", "".join(f"{label} 1:1\n" for label in labels.split()))
    assert sparsefs_spark.select(path).positive == positive


def test_one_class_against_the_rest_scores_as_two_classes(tmp_path):
    text = mixed_text(300)
    two = "".join(str(int(line[0] == "2")) + line[1:] for line in text.splitlines(keepends=True))
    actual = sparsefs_spark.select(write(tmp_path / "a", text), positive="2.0").scores
    assert_frame_equal(actual, sparsefs_spark.select(write(tmp_path / "b", two)).scores)
