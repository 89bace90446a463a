"""Features so good that they may leak the label."""

from typing import Any

from sparsefs_spark.report.formats import percent
from sparsefs_spark.scoring.classes import Classes

FEWEST_ROWS = 20


def leak_warning(line: dict[str, Any], classes: Classes) -> str | None:
    """Say why the feature on a line of `selected.csv` may have been derived from the label, or return None.

    A feature is flagged if one of these holds:

    - It marks a class. At least 90% of its rows are of that class, by the lower end of the 95% interval, and it either
      covers 80% of the class at a lift of 1.5, or 10% of it at a lift of 100. The second case is a page that only
      buyers reach, in data where buyers are rare.
    - One threshold separates the classes: `bayes_error` is 0.05 or less.
    - The class fixes its value: `fisher` is 9 or more, so the class explains 90% of its variance.

    The last two need `FEWEST_ROWS` rows in every class, since among many features some do as well by chance.
    """
    rate, lift, share = line["rate"], line["lift"], line["share_of_positives"]
    is_pure = lift > 0 and rate * line["lift_low"] / lift >= 0.9
    if is_pure and ((share >= 0.8 and lift >= 1.5) or (share >= 0.1 and lift >= 100)):
        return f"{percent(rate)} of its rows are of one class, and it covers {percent(share)} of that class"
    if classes.rows.min() < FEWEST_ROWS:
        return None
    if line["bayes_error"] <= 0.05:
        return f"one threshold on it separates the classes, with a mean error of {percent(line['bayes_error'])}"
    return "the class all but fixes its value" if line["fisher"] >= 9 else None
