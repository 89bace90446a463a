"""Which features are flagged as possible leaks."""

import pytest

CASES = {
    "copy of the label": (["1 1:1"] * 50 + ["0"] * 200, True),
    "inverse of the label": (["1"] * 50 + ["0 1:1"] * 200, True),
    "threshold on a dense feature": (["1 1:9", "1 1:8", "0 1:1", "0 1:2"] * 30, True),
    "page that only rare buyers reach": (["1 1:1"] * 40 + ["1"] * 110 + ["0"] * 20_000, True),
    "copy of one class of three": (["a 1:1", "b", "c"] * 50, True),
    "number of the class": ([f"{label} 1:{label}" for label in range(1, 9)] * 30, True),
    "word that only some spam has": (["1 1:1"] * 100 + ["1"] * 600 + ["0"] * 4000, False),
    "strong but imperfect": (["1 1:1"] * 80 + ["1"] * 20 + ["0 1:1"] * 40 + ["0"] * 860, False),
    "perfect on three rows": (["1 1:1"] * 3 + ["0"] * 200, False),
    "in every row, nearly all positive": (["1 1:1"] * 980 + ["0 1:1"] * 20, False),
}


@pytest.mark.parametrize(("lines", "is_leak"), CASES.values(), ids=CASES)
def test_flag(select, read_page, lines, is_leak):
    page = read_page(select(lines))
    assert page.texts("*[@id='best']//*[@class='flag']") == ["leak?"] * is_leak
    assert page.texts("*[@id='leaks']//bdi") == ["feature 1"] * is_leak
