"""The model of a search that held no rows out."""

import numpy as np

from sparsefs_spark.models import logistic
from sparsefs_spark.models.terms import Terms, encoded
from sparsefs_spark.subsets.distinct import distinct_columns
from sparsefs_spark.subsets.logistic.fold_fits import FoldFits
from sparsefs_spark.subsets.logistic.path import Path, Units, caution
from sparsefs_spark.subsets.logistic.sizing import FOLDS, Fold, folds_to_test
from sparsefs_spark.subsets.options import SearchOptions
from sparsefs_spark.subsets.patterns import Patterns


@logistic.on_one_thread()
def model_on_all_rows(patterns: Patterns, options: SearchOptions, columns: np.ndarray) -> tuple[Terms, logistic.Model]:
    """Fit the chosen columns.

    The rows that chose them would favour too small a penalty. So it is found by choosing as many columns again
    without a fold of the rows, and testing on that fold. A few whole columns owe little to luck, so they stay.
    """
    (terms, sample), penalty = encoded(patterns), caution(patterns)
    if len(columns) and options.unit == "column":
        fits = FoldFits.blind(sample, options.seed).adding(0, sample.only(terms.of(columns)).matrix)
        penalty = fits.models[0].penalty
    elif len(columns) and folds_to_test(patterns):
        free = sorted(set(range(patterns.width)) - set(options.keep) - set(options.lucky))
        units = Units.of([(column,) for column in distinct_columns(patterns, options.keep, free)], terms)
        fold = Fold(sample, sample.folds(FOLDS, options.seed) == 0, lambda rows: Path(rows, units, options.keep))
        fold.path.grow(len(columns))
        training, unseen = (rows.only(fold.path.terms) for rows in (fold.path.sample, fold.unseen))
        penalty = logistic.tune(training, unseen, fold.path.model).penalty
    return terms, logistic.fit(sample.only(terms.of(columns)), penalty)
