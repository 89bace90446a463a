"""The `logistic` measure."""

from collections.abc import Sequence

import numpy as np

from sparsefs_spark.models import logistic
from sparsefs_spark.models.terms import encoded
from sparsefs_spark.subsets.logistic.path import MOST_RELATED_TERMS, Path, Units, caution
from sparsefs_spark.subsets.measures.base import Measure
from sparsefs_spark.subsets.options import SearchOptions, Subset
from sparsefs_spark.subsets.patterns import Patterns


class LogisticLoss(Measure):
    """The log loss, in nats a row, that ridge logistic regression saves on the training rows, less its penalty.

    Classes always count by their rows, since the probabilities are to be true ones.
    """

    def __init__(self, patterns: Patterns, options: SearchOptions) -> None:
        self.terms, self.sample = encoded(patterns)
        self.blind_goal = self._goal(())

    def value(self, columns: Subset) -> float:
        return self.blind_goal - self._goal(columns) if columns else 0.0

    def promising(self, columns: Subset, units: Sequence[Subset]) -> Sequence[Subset]:
        path = Path(self.sample, Units.of(units, self.terms), columns, divisors=np.ones(len(units)))
        return [units[unit] for unit, _ in path.propose(len(self.terms.scales))]

    def _goal(self, columns: Subset) -> float:
        chosen = self.sample.only(self.terms.of(np.array(sorted(columns), np.int64)))
        start, root, penalty = logistic.guess(chosen), None, caution(self.sample)
        if chosen.width <= MOST_RELATED_TERMS:
            root = logistic.curvature_root(chosen, penalty, logistic.predict(chosen, start)[1])
        model = logistic.fit(chosen, penalty, start, root)
        return logistic.goal(chosen, model, logistic.predict(chosen, model.coefficients)[0]) / chosen.weights.sum()
