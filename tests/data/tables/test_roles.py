"""What each kind of column becomes, and how days that look different add up."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sparsefs_spark as sparsefs
from sparsefs_spark.data.tables import raw_table
from sparsefs_spark.errors import InputError
from tests.data.tables.logs import assert_same, encoded, in_polars, log, rows_by_name, scores_of, scores_of_matrix

RANDOM = np.random.default_rng(0)


def table(values):
    return pa.table({"x": values, "click": np.arange(len(values)) % 2, "other": ["o"] * len(values)})


def features(values, **settings):
    found = rows_by_name(table(values), **settings)
    return {name: rows for name, rows in found.items() if name != "other=o"}


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_duration_is_its_seconds_in_any_unit(unit):
    seconds = [61, 0, None, -5, 61, 200 * 86_400]
    waits = pa.array(seconds, pa.duration("s")).cast(pa.duration(unit))
    assert features(waits) == features(seconds)
    assert features(waits)["x=61"] == 2


def test_a_durations_fraction_is_kept():
    waits = pa.array([1_500, -250, None, 2_000] * 2, pa.duration("ms"))
    selection = sparsefs.select(table(waits), label_column="click", columns="x", top="100%")
    later = selection.transform(table(waits.cast(pa.duration("ns")))).toarray()
    assert later[:4, selection.output_names.index("x")].tolist() == [1.5, -0.25, 0, 2]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.cut([1, 1, 7, 20], [0, 5, 10]), {"x=(0, 5]": 2, "x=(5, 10]": 1, "x=(missing)": 1}),
        (pd.arrays.IntervalArray.from_tuples([(0, 5)] * 3 + [(5, 9)]), {"x=(0, 5]": 3, "x=(5, 9]": 1}),
        (
            pd.PeriodIndex(["2026Q1", "2026Q1", None, "2026Q3"], freq="Q"),
            {"x=2026Q1": 2, "x=2026Q3": 1, "x=(missing)": 1},
        ),
    ],
)
def test_intervals_and_periods_of_pandas_are_their_text(column, expected):
    assert rows_by_name(pd.DataFrame({"x": column, "click": [0, 1, 0, 1]})) == expected


def kind_of(values, name="x"):
    counted = sparsefs.count(table(values).rename_columns([name, "click", "other"]), label_column="click")
    return counted.origin.space.roles[0].kind.value


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1", "2", "unknown", "?"], "whole number"),
        (["1.0", "2.0", ""], "whole number"),
        ([1.0, 2.0, np.nan], "whole number"),
        (["1.5", "2", "NA", "1e-3"], "number"),
        (["007", "7"], "category"),
        (["1e5", "2e3"], "category"),
        (["10.1", "10.2", "10.2.1"], "category"),
        ([2**60, 2**60 + 1], "category"),
        (pa.array([3, 4]).dictionary_encode(), "category"),
        ([True, False], "category"),
        ([None, None], "empty"),
        ([{"a": 1}, {"a": 2}], "unreadable"),
        ([b"\xff", b"\xfe"], "unreadable"),
        (np.arange(500), "row id"),
        (RANDOM.permutation(500), "row id"),
        ([f"{number:x}" for number in RANDOM.integers(2**40, size=500)], "row id"),
        (RANDOM.integers(2**40, size=500), "number"),
        (RANDOM.random(500), "number"),
        ([f"r{row}" if row % 4 == 0 else None for row in range(500)], "category"),
        ([f"2026-01-05 10:{row // 60:02d}:{row % 60:02d}" for row in range(500)], "time"),
    ],
)
def test_kinds(values, kind):
    assert kind_of(values) == kind


def test_random_numbers_are_ids_if_their_name_says_so():
    assert [kind_of(RANDOM.integers(2**40, size=500), name) for name in ("user_id", "bid")] == ["row id", "number"]


def test_a_row_id_is_left_out_with_a_note_unless_it_is_pinned():
    ids = [f"r{row}" for row in range(200)]
    assert features(ids) == {}
    assert "hardly ever repeat: 'x'" in " ".join(sparsefs.select(table(ids), label_column="click").notes)
    assert len(features(ids, categorical="x")) == 200


def test_pins_choose_between_codes_and_amounts():
    assert features([3, 3, 0, None], categorical="x") == {"x=3": 2, "x=0": 1, "x=(missing)": 1}
    assert features([3, 3, 0, None], numeric="x") == {"x": 2, "x=(missing)": 1}


def test_spellings_of_one_value_are_one_feature():
    values = ["caf\u00e9", "cafe\u0301 ", "TRUE", "true", "7.0", "7", "07.0", "Ж"]
    assert features(values) == {"x=caf\u00e9": 2, "x=true": 2, "x=7": 2, "x=07.0": 1, "x=Ж": 1}


def test_lists_and_maps():
    lists = [["a", "b", "a"], [], None, ["b", None]]
    assert features(lists) == {"x=a": 1, "x=b": 2, "x=(missing)": 2}
    pairs = [[("a", 2.0), ("b", 1.0), ("a", 0.5)], [("a", 0.0)], None, [("b", 3.0), ("c", None)]]
    matrix = pd.DataFrame({"x=a": [2.5, 0, 0, 0], "x=b": [1, 0, 0, 3], "x=(missing)": [0, 0, 1, 0]})
    expected = scores_of_matrix(matrix.assign(**{"x=c=(missing)": [0, 0, 0, 1], "other=o": 1}), [0, 1, 0, 1])
    as_map = table(pa.array(pairs, pa.map_(pa.string(), pa.float64())))
    as_list = table([own and [{"key": key, "value": value} for key, value in own] for own in pairs])
    as_dicts = as_map.to_pandas().assign(x=[{"a": 2.5, "b": 1}, {"a": 0}, None, {"b": 3, "c": None}])
    for source in (as_map, as_list, as_dicts, as_map.to_pandas(), in_polars(as_list)):
        assert_same(scores_of(source, split_size=50), expected)
    assert features(pa.array([[("os", "ios")], []], pa.map_(pa.string(), pa.string()))) == {"x=os=ios": 1}


def test_a_time_is_read_on_its_own_clock():
    expected = {"x=hour 23": 2, "x=Monday": 2}
    assert features(pd.to_datetime(["2026-01-05 23:30"] * 2).tz_localize("-05:00")) == expected
    assert features(["2026-01-05T23:30:00-05:00"] * 2) == expected
    assert features([datetime.date(2026, 1, 6)] * 2) == features(["2026-01-06"] * 2) == {"x=hour 00": 2, "x=Tuesday": 2}


def test_pairs_of_columns():
    frame = pd.DataFrame({"a": ["x+y", "x", "x", None], "b": ["z", "y+z", "y+z", "z"], "click": [0, 1, 0, 1]})
    expected = {r"a+b=x\+y+z": 1, r"a+b=x+y\+z": 2, "a+b=(missing)+z": 1}
    assert rows_by_name(frame, cross="a,b", ignore_columns="a,b") == expected
    with_time = frame.assign(a="2026-01-05 09:30")
    assert rows_by_name(with_time, cross="b,a")["b+a=z+hour 09"] == 2
    with pytest.raises(InputError, match="'a' does not hold codes"):
        rows_by_name(with_time, cross="b,a", columns="b")


@pytest.fixture
def short_look(monkeypatch):
    monkeypatch.setattr(raw_table, "LOOK_ROWS", 2)
    monkeypatch.setattr(raw_table, "FEWEST_LOOK_ROWS", 2)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "1", "2.5", "007", "a1"], {"x": 4, "x=1": 2, "x=2.5": 1, "x=007": 1, "x=a1": 1}),
        (["0.5", "1", "unknown"], {"x": 2, "x=unknown": 1}),
        ([0.5, 1, np.inf], {"x": 2, "x=inf": 1}),
        (["", "", "3", "2026-01-05 09:00"], {"x=(missing)": 2, "x": 1, "x=3": 1, "x=hour 09": 1, "x=Monday": 1}),
    ],
)
def test_later_values_of_another_kind_are_kept(values, expected, short_look):
    assert features(values) == expected


@pytest.mark.parametrize(
    "values", [["0.5", "1", "1.2.3"], ["13/01/2026 09:00", "14/01/2026 09:00", "01/15/2026 09:00"]]
)
def test_a_later_value_that_cannot_be_read_makes_a_bad_row(values, short_look):
    with pytest.raises(InputError, match=f"row 2 of the table: the column 'x' holds .* but '{values[2]}' is not"):
        features(values)
    assert features(values, skip_bad_rows=1) == features(values[:2])


@pytest.mark.parametrize(
    "change",
    [
        lambda day: day.assign(site=None, price=None, seen=None, visits=None),
        lambda day: day.drop(columns=["site", "price", "seen"]),
        lambda day: day.assign(price=day.price.round(), zip="7"),
        lambda day: day.assign(request="r"),
    ],
    ids=["all missing", "no such column", "whole numbers", "an id on one day"],
)
@pytest.mark.parametrize("order", [1, -1])
def test_days_add_up(change, order):
    days = [change(log(300, 1)), log(300, 2)]
    whole = pd.concat([day.dropna(axis=1, how="all") for day in days], ignore_index=True)
    expected, (first, second) = scores_of_matrix(encoded(whole), whole.click), days[::order]
    counted = [sparsefs.count(day, label_column="click") for day in (first, second)]
    assert_same(scores_of(*counted), expected)
    if first is days[1]:
        assert_same(scores_of(counted[0], second), expected)


def test_saved_counts_can_be_pinned():
    counted = sparsefs.count(table([3, 3, 0, None]), label_column="click")
    assert rows_by_name(counted, numeric="x", ignore_columns="other") == {"x": 2, "x=(missing)": 1}


def test_days_that_cannot_add_up_are_refused():
    counted = [sparsefs.count(table(values), label_column="click") for values in (["a", "b"], [0.5, 1.5])]
    with pytest.raises(InputError, match="the column 'x' is a category in one and a number in the other"):
        sparsefs.select(*counted)


def test_new_rows_take_the_recorded_roles(tmp_path):
    first = sparsefs.select(table(["a", "b"]), label_column="click", out=tmp_path / "first")
    assert rows_by_name(first, table([0.5, 7])).keys() == {"x=a", "x=b", "x=0.5", "x=7", "other=o"}
    assert features([0.5, 7], previous=tmp_path / "first") == {"x=0.5": 1, "x=7": 1}


def test_a_currency_sign_leaves_a_whole_number_whole():
    assert features(["$5", "5 €", "$1,200", "-$3", "$0"]) == {"x": 4, "x=5": 2, "x=1200": 1, "x=-3": 1, "x=0": 1}
    assert features(["5%", "7%"]) == {"x": 2}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("clear", ["13/04/2024", "2024-04-13", datetime.date(2024, 4, 13)])
def test_the_days_of_the_week_are_counted_for_all_rows_or_for_none(clear, order):
    days = [table([clear] * 2), table(["03/04/2024"] * 2)][::order]
    first, second = (sparsefs.count(day, label_column="click") for day in days)
    assert rows_by_name(first, second) == {"x=hour 00": 4, "other=o": 4}
    assert "No day of the week was taken from 'x'" in " ".join(sparsefs.select(first, second).notes)
    weekdays = {"x=Saturday": 2, "x=Wednesday": 2} if (clear, order) == ("13/04/2024", 1) else {}
    assert rows_by_name(first, days[1]) == {"x=hour 00": 4, "other=o": 4} | weekdays


def test_dates_that_start_with_the_year_do_not_tell_the_order_of_later_ones():
    selection = sparsefs.select(table(["2024-04-03", "2024-03-04"]), label_column="click", top=5)
    with pytest.raises(InputError, match="whether the day or the month is first"):
        selection.transform(table(["03/04/2024"] * 2))
    assert (selection.transform(table(["17/04/2024"])) != selection.transform(table(["2024-04-17"]))).nnz == 0


@pytest.mark.parametrize("values", [["46045.05", "46044.43"], [46045, None], [1767225600, 1767229200]])
def test_times_that_are_numbers_get_a_note_and_never_pass_for_known_times(values):
    def notes(name, **settings):
        named = table(values).rename_columns([name, "click", "other"])
        return " ".join(sparsefs.count(named, label_column="click", **settings).origin.all_notes)

    assert "taken from 'click_time', whose times seem to be numbers" in notes("click_time")
    assert notes("budget") == notes("click_time", numeric="click_time") == ""
    first = sparsefs.select(table(["2026-01-22 10:00", "2026-01-23 11:00"]), label_column="click", top=5)
    for read in (first.transform, lambda day: scores_of(first, day), lambda day: scores_of(day, previous=first)):
        with pytest.raises(InputError, match="the column 'x' holds times"):
            read(table(values))
