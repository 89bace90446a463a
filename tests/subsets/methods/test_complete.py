"""Exhaustive search, the two branch and bounds, Focus and Las Vegas."""

import itertools
import math

import pytest
from sklearn.tree import DecisionTreeClassifier

from sparsefs_spark.errors import InputError
from sparsefs_spark.subsets.measures.base import Measure
from sparsefs_spark.subsets.methods.registry import MEASURES
from sparsefs_spark.subsets.options import SearchOptions
from sparsefs_spark.subsets.search import search
from tests.subsets.problems import corral, monks, parity
from tests.subsets.random_patterns import random_patterns

PROBLEMS = {
    "parity": parity(4, copies=2, noise=4),
    "corral": corral(copies=2, noise=3),
    **{f"monks-{rule}": monks(rule, copies=2, noise=2) for rule in (1, 2, 3)},
}


def run(patterns, **options):
    return search(patterns, SearchOptions(**options))


@pytest.fixture
def measured(monkeypatch):
    """The subsets whose value a search asks for."""
    subsets = []

    def counting(kind):
        class Counting(Measure):
            monotone = kind.monotone

            def __init__(self, patterns, options):
                self.own = kind(patterns, options)

            def value(self, columns):
                subsets.append(columns)
                return self.own.value(columns)

        return Counting

    for name in ("distance", "error"):
        monkeypatch.setitem(MEASURES, name, counting(MEASURES[name]))
    return subsets


def best_value(patterns, measure, size, keep=()):
    subsets = [subset for subset in itertools.combinations(range(patterns.width), size) if set(keep) <= set(subset)]
    return max(map(MEASURES[measure](patterns, SearchOptions()).value, subsets))


@pytest.mark.parametrize("measure", ["distance", "information", "consistency"])
@pytest.mark.parametrize("seed", range(9))
def test_branch_and_bound_equals_exhaustive_search(measure, seed):
    patterns = random_patterns("binary" if seed % 2 else "count", width=9, class_count=2 + seed % 3, seed=seed)
    size, keep = 1 + seed, (4,) if seed % 4 == 0 else ()
    expected = best_value(patterns, measure, size, keep)
    for method in ("exhaustive", "branch-and-bound", "approximate-branch-and-bound"):
        outcome = run(patterns, method=method, measure=measure, size=size, keep=keep)
        assert (len(outcome.columns), outcome.optimal, outcome.stopped) == (size, True, "finished")
        assert outcome.steps[-1].value == pytest.approx(expected)


@pytest.mark.parametrize("measure", ["error", "dependency"])
def test_exhaustive_search_takes_any_measure(measure):
    patterns = random_patterns(width=9)
    outcome = run(patterns, method="exhaustive", measure=measure, size=4)
    assert outcome.steps[-1].value == pytest.approx(best_value(patterns, measure, 4))


@pytest.mark.parametrize("size", [6, 12, 18])
def test_branch_and_bound_measures_under_a_tenth_of_the_subsets_of_24(size, measured):
    outcome = run(random_patterns("real", rows=500, width=24), method="branch-and-bound", size=size)
    assert outcome.optimal
    assert 0 < len(measured) < math.comb(24, size) / 10


def test_exhaustive_search_refuses_with_the_count():
    with pytest.raises(InputError, match=f"{math.comb(60, 20):,} ways"):
        run(random_patterns(width=60), method="exhaustive", size=20)


def test_a_wider_tolerance_prunes_less_and_in_the_end_proves_the_answer(measured):
    patterns = random_patterns(width=10)
    options = {"method": "approximate-branch-and-bound", "size": 3}
    tight = run(patterns, **options, tolerance=0)
    by_tight = len(measured)
    loose = run(patterns, **options, tolerance=100)
    assert 0 < by_tight < len(measured) - by_tight
    assert (tight.optimal, loose.optimal) == (False, True)
    assert loose.steps[-1].value == pytest.approx(best_value(patterns, "error", 3))


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("method", ["exhaustive", "branch-and-bound"])
def test_the_best_subset_of_the_right_size_is_the_relevant_one(name, method):
    problem = PROBLEMS[name]
    outcome = run(problem.patterns, method=method, measure="information", size=len(problem.relevant))
    assert problem.is_solved_by(outcome.columns)


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("method", ["focus", "las-vegas"])
def test_the_smallest_consistent_subset_is_the_relevant_one(name, method):
    outcome = run(PROBLEMS[name].patterns, method=method)
    assert PROBLEMS[name].is_solved_by(outcome.columns)
    assert (outcome.optimal, outcome.steps[-1].value) == (True, pytest.approx(1))


@pytest.mark.parametrize("seed", range(6))
def test_focus_equals_brute_force_on_noisy_rows(seed):
    patterns = random_patterns(rows=40, width=9, seed=seed)
    target = best_value(patterns, "consistency", 9) - 1e-9
    smallest = next(size for size in range(1, 10) if best_value(patterns, "consistency", size) >= target)
    outcome = run(patterns, method="focus")
    assert len(outcome.columns) == smallest
    assert outcome.steps[-1].value >= target


def test_focus_claims_nothing_when_the_size_is_too_small():
    outcome = run(PROBLEMS["parity"].patterns, method="focus", size=2)
    assert (len(outcome.columns), outcome.stopped, outcome.optimal) == (2, "size", False)


@pytest.mark.parametrize(("method", "size"), [("approximate-branch-and-bound", 2), ("las-vegas", None)])
def test_wrappers_find_parity_with_a_tree(method, size):
    problem = parity(2, noise=2)
    assert problem.is_solved_by(
        run(problem.patterns, method=method, size=size, estimator=DecisionTreeClassifier()).columns
    )


def test_las_vegas_is_seeded_and_says_when_it_gave_up():
    first, again, other = (run(random_patterns(width=24), method="las-vegas", size=5, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert (first.stopped, first.optimal) == ("no improvement", False)


@pytest.mark.parametrize("seed", range(20))
def test_las_vegas_finds_the_only_right_subset_among_few(seed):
    problem = parity(3, rows=300, noise=9)
    outcome = run(problem.patterns, method="las-vegas", size=3, seed=seed)
    assert problem.is_solved_by(outcome.columns)
    assert outcome.stopped == "finished"


@pytest.mark.parametrize(
    "method", ["exhaustive", "branch-and-bound", "approximate-branch-and-bound", "focus", "las-vegas"]
)
def test_a_search_cut_short_answers_but_proves_nothing(method):
    outcome = run(random_patterns(width=12), method=method, size=5, time_limit=0)
    assert (len(outcome.columns), outcome.stopped, outcome.optimal) == (5, "time limit", False)
