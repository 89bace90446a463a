"""What is predicted."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from sparsefs_spark.errors import InputError, first_few, quoted
from sparsefs_spark.settings.labels import folded, target_order

MOST_TARGETS = 20_000
TOO_MANY_TARGETS = f"there are more than {MOST_TARGETS:,} targets; does the column hold row ids, or amounts?"
NO_TARGET = ""  # that of the counts of all rows, beside those of each label


@dataclass(frozen=True)
class Target:
    """The label's column, which libsvm files and matrices lack, and the class that is set against the others.

    A table's target has a `positive` class only if multi-label rows were reduced to it.
    Rows may be divided into many targets: `per` value of a column, or one for `each_label`. `name` is then that of the
    one which was taken out, if any. A label that is an amount was counted by its first `digits`.
    """

    label_column: str | None = None
    positive: str | None = None
    per: str | None = None
    each_label: bool = False
    name: str | None = None
    digits: int | None = None

    @property
    def is_divided(self) -> bool:
        return bool(self.per or self.each_label) and self.name is None

    @property
    def division(self) -> str:
        """The options that divide the rows so."""
        columns = sorted(self.label_column.split(",")) if self.label_column and "," in self.label_column else []
        options = [f"--per {self.per.casefold()}"] if self.per else ["--each-label"] * self.each_label
        options += [f"--label-column {name.strip().casefold()}" for name in columns if self.each_label]
        return " ".join(options + [f"--target {self.name}"] * bool(self.name)) or "neither --per nor --each-label"

    def named(self, name: str | None) -> "Target":
        """One of the targets. Letter case counts in a campaign, and not in a label."""
        return replace(self, name=folded(name) if name and self.each_label else name)


def require_target(name: str, target: Target, names: Collection[str]) -> str:
    """Return the one of `names` that `--target` means."""
    if (own := target.named(name).name) is None or own not in names:
        found = first_few(sorted(set(names), key=target_order), 10)
        raise InputError(f"there is no target {quoted(name)}; the targets are {found}")
    return own


def match_targets(first: Target, second: Target, titles: tuple[str, str]) -> Target:
    """Return what both predict, or say how the two, called `titles`, differ. Either may leave a part open."""
    for what, ours, theirs in (
        ("label columns", first.label_column, second.label_column),
        ("--positive labels", first.positive, second.positive),
    ):
        if ours and theirs and set(ours.casefold().split(",")).isdisjoint(theirs.casefold().split(",")):
            raise InputError(f"{titles[0]} and {titles[1]} have different {what}: {quoted(ours)} and {quoted(theirs)}")
    if bool(first.digits) != bool(second.digits):
        raise InputError(f"of {titles[0]} and {titles[1]}, only one has --numeric-label")
    digits = first.digits and min(first.digits, second.digits or 0)
    label_column, positive = first.label_column or second.label_column, first.positive or second.positive
    return replace(first, label_column=label_column, positive=positive, digits=digits)
