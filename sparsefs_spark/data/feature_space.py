"""What a feature's id means, and how the ids of two inputs correspond."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from sparsefs_spark.data.tables.roles import MISSING, Role
from sparsefs_spark.errors import InputError, quoted
from sparsefs_spark.settings.parsers import Number

_MEANINGS = {"ids": "libsvm ids", "positions": "column positions from 0", "hashes": "the columns and values of a table"}


def in_ranges(features: np.ndarray, ranges: Sequence[tuple[int, int]]) -> np.ndarray:
    """Which uint64 ids lie in some ranges, which ascend and leave out their ends."""
    return np.searchsorted(np.array(ranges, np.uint64).ravel(), features, "right") % 2 == 1


@dataclass(frozen=True)
class FeatureSpace:
    """Ids are as written, like those of libsvm, or are positions from 0 among `width` columns, if that is known.

    Or they are hashes of a table's columns and values. Its `roles` say how each column is read, and the names of its
    features are with the counts.

    Other `names` came with the data, unless they `are_given` by a names file. A user may reword those at any time.

    The id `width` + p stands for "column p is missing". The columns in the ranges of `codes`, which ascend and leave
    out their ends, hold category codes and not amounts.
    """

    kind: Literal["ids", "positions", "hashes"] = "ids"
    width: int | None = None
    names: Mapping[int, str] = field(default_factory=dict, repr=False)
    are_given: bool = False
    roles: tuple[Role, ...] = field(default=(), repr=False)
    codes: tuple[tuple[int, int], ...] = field(default=(), repr=False)

    @classmethod
    def of_columns(cls, width: int | None, names: Mapping[int, str] | None = None) -> "FeatureSpace":
        return cls("positions", width, names or {})

    @classmethod
    def of_table(cls, roles: Iterable[Role]) -> "FeatureSpace":
        return cls("hashes", roles=tuple(roles))

    @property
    def is_table(self) -> bool:
        return self.kind == "hashes"

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of a table's columns, in the order of the roles."""
        return tuple(role.column for role in self.roles)

    @property
    def is_positional(self) -> bool:
        return self.kind == "positions"

    @property
    def first_id(self) -> int:
        """The id of the feature that the first line of a names file names."""
        return 0 if self.is_positional else 1

    def has(self, feature: int) -> bool:
        return 0 <= feature < (2**64 if self.width is None else self.width)

    def marks_missing(self, feature: int) -> bool:
        return self.width is not None and self.width <= feature < 2 * self.width

    def missing_names(self, features: Iterable[int]) -> dict[int, str]:
        """The names of those features that stand for a column's missing values."""
        columns = {feature: feature - (self.width or 0) for feature in features if self.marks_missing(feature)}
        return {feature: f"{self.names.get(column, column)}={MISSING}" for feature, column in columns.items()}

    def are_codes(self, features: np.ndarray) -> np.ndarray:
        return in_ranges(features, self.codes)

    def notes_on_codes(self, features: np.ndarray, taker: str) -> list[str]:
        """For a method that knows only amounts, if it is given any codes."""
        note = f"{taker} takes category codes as amounts. To judge each code apart, give the data as a raw table."
        return [note] if self.codes and self.are_codes(features).any() else []

    def with_codes(self, ranges: Iterable[tuple[int, int]]) -> "FeatureSpace":
        merged: list[tuple[int, int]] = []
        for first, end in sorted([*self.codes, *ranges]):
            if merged and first <= merged[-1][1]:
                first, end = merged[-1][0], max(end, merged.pop()[1])
            merged.append((first, end))
        return replace(self, codes=tuple(merged))

    def with_categorical(self, terms: Iterable[str]) -> "FeatureSpace":
        """The same with codes in the columns that `--categorical` gives by name, position or range of positions."""
        places, ranges = {name: at for at, name in self.names.items()}, []
        for term in terms:
            for item in [term] if term in places else filter(None, map(str.strip, term.split(","))):
                if item in places and not isinstance(term, Number):
                    ranges.append((places[item], places[item] + 1))
                elif (span := re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", item)) and self.has(int(span[2] or span[1])):
                    first, last = sorted([int(span[1]), int(span[2] or span[1])])
                    ranges.append((first, last + 1))
                else:
                    raise InputError(f"--categorical: {quoted(item)} is none of the {self.width:,} columns")
        return self.with_codes(ranges)

    def named(self, names: Mapping[int, str]) -> "FeatureSpace":
        """The same with the names of a names file, unless the data has its own."""
        return replace(self, names=names, are_given=True) if names and not self.names else self

    def stored(self) -> dict[str, Any]:
        names, roles = {str(at): name for at, name in self.names.items()}, [role.stored() for role in self.roles]
        return {"kind": self.kind, "width": self.width, "names": names, "roles": roles, "codes": self.codes}

    @classmethod
    def from_stored(cls, content: Mapping[str, Any]) -> "FeatureSpace":
        names = {int(at): name for at, name in content["names"].items()}
        roles, codes = map(Role.from_stored, content.get("roles", ())), map(tuple, content.get("codes", ()))
        return cls(content["kind"], content["width"], names, roles=tuple(roles), codes=tuple(codes))


@dataclass(frozen=True, eq=False)
class Renumbering:
    """Turns the ids of one space into those of another: the id i becomes `order[i]`, if there is one, plus `shift`."""

    order: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    shift: int = 0

    def __bool__(self) -> bool:
        """Whether any id changes."""
        return bool(self.shift or len(self.order))

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        if len(self.order):
            ids = np.where(ids < len(self.order), self.order.take(ids.view(np.int64), mode="clip"), ids)
        return ids + np.uint64(self.shift % 2**64) if self.shift else ids

    def of_keys(self, by_id: Mapping[int, str]) -> dict[int, str]:
        return dict(zip(self(np.fromiter(by_id, np.uint64, len(by_id))).tolist(), by_id.values(), strict=True))


def match_spaces(
    source: FeatureSpace,
    target: FeatureSpace,
    titles: tuple[str, str],
    *,
    first_id: int | None = None,
    crosses: bool = False,
    reorders: bool = True,
) -> Renumbering:
    """Return the ids in `target` for those in `source`, or say why the two, called `titles`, do not match.

    Columns with names are matched by name, unless the caller `reorders` none. Only a caller that `crosses` between
    ids and positions may do so, by `first_id`, the id of column 0. That is never guessed, since a wrong guess would
    shift every feature by one.
    """
    shift = 0
    if source.kind != target.kind:
        clash = f"{titles[0]} has {_MEANINGS[source.kind]} and {titles[1]} has {_MEANINGS[target.kind]}"
        if not crosses or source.is_table or target.is_table:
            raise InputError(f"{clash}; give both in one format")
        if first_id is None:
            raise InputError(
                f"{clash}; give the libsvm id of column 0 as --first-id (first_id in Python). "
                "Spark's libsvm reader makes it 1"
            )
        shift = -first_id if target.is_positional else first_id
    if source.width is not None and target.width not in (None, source.width):
        raise InputError(f"{titles[0]} has {source.width:,} columns and {titles[1]} has {target.width:,}")
    if not (source.names and target.names) or (source.names == target.names and not shift):
        return Renumbering(shift=shift)
    moves = _moves(source, target, titles, shift)
    can_reorder = reorders and source.is_positional and target.is_positional
    if moves and not (can_reorder and moves.keys() == set(moves.values())):
        at, to = next(iter(moves.items()))
        place = "in column" if target.is_positional else "as id"
        raise InputError(
            f"{titles[0]} has {quoted(source.names[at])} {place} {at + shift}, and {titles[1]} {place} {to}"
        )
    if width := source.width or target.width:
        moves |= {at + width: to + width for at, to in moves.items()}  # "missing" moves with its column
    order = np.arange(max(moves, default=-1) + 1, dtype=np.uint64)
    order[list(moves)] = list(moves.values())
    return Renumbering(order, shift)


def _moves(source: FeatureSpace, target: FeatureSpace, titles: tuple[str, str], shift: int) -> dict[int, int]:
    """The ids of `source` whose name stands elsewhere in `target`, with the id that it has there."""
    ours, theirs = Counter(source.names.values()), Counter(target.names.values())
    places, moves = {name: at for at, name in target.names.items()}, {}
    for at, name in source.names.items():
        if (other := target.names.get(at + shift)) == name:
            continue
        if ours[name] == theirs[name] == 1:
            moves[at] = places[name]
        elif other is not None and not (source.are_given or target.are_given):
            cause = "so they cannot be told apart" if theirs[name] else f"and has {quoted(other)} in its place"
            lack = "has it elsewhere, and one of them has it twice" if theirs[name] else "lacks it"
            raise InputError(f"{titles[0]} has the column {quoted(name)}, but {titles[1]} {lack}, {cause}")
    return moves
