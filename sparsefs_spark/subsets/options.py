"""What a search is asked, and what it answers."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sparsefs_spark.errors import InputError
from sparsefs_spark.settings.sections import Searching

Subset = tuple[int, ...]
Stop = Literal["size", "tolerance", "time limit", "no candidates left", "no improvement", "most features", "finished"]


class Price(NamedTuple):
    """One amount that pays for any number of these columns."""

    columns: Subset
    amount: float


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """The settings of a search. Features are named by their column in the patterns.

    Attributes
    ----------
    size : int, optional
        The most features to choose, those in `keep` included. Without it the method decides.
    method : str
        A key of `METHODS`.
    measure : str, optional
        A key of `MEASURES`. Each method has its own default.
    estimator : scikit-learn classifier, optional
        Replaces the built-in classifier of the `error` measure.
    tolerance : float, optional
        A gain of at most this much does not justify a feature; 0 if there is no `size` either. In
        `approximate-branch-and-bound`, how far below the bound a node may be and still be searched.
    time_limit : float, optional
        Seconds, after which the best subset so far is the answer.
    keep : tuple of int
        Columns that must stay.
    groups : tuple of tuple of int
        Columns that are taken together or not at all.
    unit : {"feature", "column"}
        With "column", the `groups` are the data's columns. Only they are chosen, and `size` counts them.
    shortlisted : int, optional
        How many of the columns, from the first, are good alone. Only those are told apart as redundant.
    lucky : tuple of int
        Columns that are here only for their labels in these rows, so that no fold of the rows can judge them fairly.
    prices : tuple of Price
        A column without one is free.
    budget : float, optional
        The most that the chosen columns may cost.
    balanced : bool
        Whether the classes weigh equally, rather than by their rows.
    bins : int
        The most levels of a feature's non-zero values, for the measures and methods that count them.
    seed : int
    """

    size: int | None = None
    method: str = "forward"
    measure: str | None = None
    estimator: Any = None
    tolerance: float | None = None
    time_limit: float | None = None
    keep: Subset = ()
    groups: tuple[Subset, ...] = ()
    unit: str = Searching.unit
    shortlisted: int | None = None
    lucky: Subset = ()
    prices: tuple[Price, ...] = ()
    budget: float | None = None
    balanced: bool = True
    bins: int = Searching.bins
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("size", 1), ("tolerance", 0), ("time_limit", 0), ("bins", 1), ("seed", 0)):
            value = getattr(self, name)
            if value is not None and not value >= least:
                raise InputError(f"the {name.replace('_', ' ')} must be at least {least}, not {value}")

    def size_of(self, columns: Subset) -> int:
        """What `size` would count in these."""
        own = set(columns)
        return sum(group[0] in own for group in self.groups) if self.unit == "column" else len(own)

    def cost(self, columns: Subset) -> float:
        own = set(columns)
        return math.fsum(price.amount for price in self.prices if not own.isdisjoint(price.columns))


@dataclass(frozen=True)
class Step:
    """One move: a feature or a group, the change in the measure, and the measure afterwards. Higher is better.

    A method that takes several steps at once measures the last of them, and estimates the others.
    """

    action: Literal["keep", "add", "remove"]
    columns: Subset
    gain: float
    value: float
    is_measured: bool = True


@dataclass(frozen=True)
class Redundancy:
    """A dropped candidate, the chosen feature that it is most correlated with, and their r²."""

    column: int
    kept: int
    r_squared: float


@dataclass(frozen=True)
class Outcome:
    """The answer of a search.

    Attributes
    ----------
    columns : tuple of int
        The chosen candidates: those that had to stay, then the others in the order of choice.
    measure : str
        What the steps' gains and values are in.
    steps : tuple of Step
    stopped : str
        Why the search ended. "finished" means that the method ran to its own end.
    optimal : bool
        Whether it is proven that no other subset of the distinct candidates is better by the method's goal.
    redundant : tuple of Redundancy
        One for each dropped candidate, unless nothing was chosen.
    sampled : bool
        Whether the method judged by a sample of the patterns, to bound its time.
    """

    columns: Subset
    measure: str
    steps: tuple[Step, ...]
    stopped: Stop
    optimal: bool
    redundant: tuple[Redundancy, ...]
    sampled: bool
