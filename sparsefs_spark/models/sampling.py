"""The pass that brings a bounded sample of the rows into memory, with every row of a rare class."""

import functools
import operator
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sparsefs_spark.data.batch import Batch
from sparsefs_spark.data.hold_out import row_draws
from sparsefs_spark.data.id_index import IdIndex
from sparsefs_spark.data.ledger import Totals
from sparsefs_spark.data.splits import Rows
from sparsefs_spark.engines.base import Engine
from sparsefs_spark.errors import InputError
from sparsefs_spark.models.budget import FEW_CLASSES, equal_claims
from sparsefs_spark.models.experiment import Division, require_apart, rows_to_score, too_few_classes
from sparsefs_spark.models.sample import Sample, scale_classes
from sparsefs_spark.runtime.compiled import kernel
from sparsefs_spark.scoring.classes import Classes
from sparsefs_spark.selection.scored import Scored
from sparsefs_spark.settings.sections import Gathering

SAMPLE_STREAM = 1  # keeps a row's draw for the sample apart from that for the hold-out
ROW_BYTES, ENTRY_BYTES, CLASS_BYTES = 20, 12, 9
FEWEST_EXPECTED = 30  # rows of a class, whatever the budget, so that no class is lost to chance


@dataclass(frozen=True)
class Drawn:
    """A sample whose weights add up, class by class, to those of all `rows`."""

    sample: Sample
    rows: np.ndarray

    @property
    def taken(self) -> np.ndarray:
        """The sample's own rows of each class."""
        return np.bincount(self.sample.classes, minlength=len(self.rows))

    @property
    def sampled(self) -> bool:
        return bool((self.taken < self.rows).any())

    @property
    def notes(self) -> list[str]:
        if not self.sampled:
            return []
        return [
            f"The rows passed the budget, so {self.taken.sum():,} of {self.rows.sum():,} were sampled, rare classes "
            "first. Raise --sample-rows and --memory to use more."
        ]


class Piece(NamedTuple):
    """The rows drawn from one batch. Each weight is already divided by its row's chance of being drawn."""

    first_row: int
    lengths: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    classes: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Sampler:
    """Draws rows with a column for each of `ids`. `scored` is of the training rows, and gives the classes.

    A row's fate follows from the seed, its place and the totals, so neither the engine nor the order of tasks matters.
    The numbers of a `carried` column follow as a last column.
    """

    engine: Engine
    scored: Scored
    ids: np.ndarray
    budget: Gathering
    seed: int
    carried: str | None = None

    def draw(self, rows: Rows) -> Drawn:
        """A sample of the rows that were scored, in one pass."""
        return self._draw(rows, self.scored.table.totals, [False])[0]

    def draw_divided(self, division: Division) -> tuple[Drawn, Drawn]:
        """Samples of the training and the test rows.

        Both sides of a hold-out come from one pass, at the same rates. Another input is counted, and then drawn from.
        """
        require_apart(self.scored, division)
        if division.hold_out:
            training, test = self._draw(division.training.rows, self.scored.table.totals, [False, True])
        else:
            _, totals = self.engine.scan(division.test, _read_through, operator.add, title="counting")
            rows_to_score(totals, self.scored.classes, division)
            training, (test,) = self.draw(division.training.rows), self._draw(division.test, totals, [False])
        return training, test

    def _draw(self, rows: Rows, totals: Totals, sides: list[bool]) -> list[Drawn]:
        """`totals` are those of the rows that are not held out. `sides` says of each sample if it is of the others."""
        classes = self.scored.classes
        class_rows, class_weights = _by_class(totals.rows, classes), _by_class(totals.weights, classes)
        row_bytes = ROW_BYTES + ENTRY_BYTES * self._entries_a_row()
        row_bytes = np.maximum(row_bytes, CLASS_BYTES * len(classes) * (len(classes) > FEW_CLASSES))
        costs = np.maximum(row_bytes / (self.budget.memory << 20), 1 / self.budget.sample_rows)
        rates = sampling_rates(class_rows, costs)
        # Within a class, a row's chance is in proportion to its weight.
        chances = np.where(rates < 1, rates * class_rows / np.where(class_rows > 0, class_weights, 1), np.inf)

        # The batches come with both sides of a hold-out, so that only the rows that are drawn are ever copied.
        work = functools.partial(_pieces, IdIndex.of(self.ids), classes, chances, self.seed, sides, self.carried)
        merged, read = self.engine.scan(rows.read_by(held=None), work, operator.add, title="gathering")
        by_key, drawn = merged.collect(), []
        for held in sides:
            keys = sorted(key for key in by_key if key % 2 == held)
            pieces = [piece for key in keys for piece in sorted(by_key.pop(key), key=lambda piece: piece.first_row)]
            if not pieces and held:
                raise too_few_classes({}, rows.reader.hold_out)
            if not pieces:
                raise InputError("there are no rows of the classes to gather")
            own = _less(read, totals) if held else totals
            sample = self._joined(pieces, _by_class(own.weights, classes) if (rates < 1).any() else None)
            drawn.append(Drawn(sample, _by_class(own.rows, classes).astype(np.int64)))
        return drawn

    def _joined(self, pieces: list[Piece], class_weights: np.ndarray | None) -> Sample:
        _, *fields = zip(*pieces, strict=True)
        lengths, columns, values, classes, weights = map(np.concatenate, fields)
        starts = np.append(0, np.cumsum(lengths)).astype(np.int32 if len(values) < 2**31 else np.int64)
        width = len(self.ids) + bool(self.carried)
        columns[columns < 0] = width - 1
        matrix = csr_array((values, columns, starts), (len(classes), width))
        matrix.eliminate_zeros()
        weights = weights if class_weights is None else scale_classes(classes, weights, class_weights)
        known, space = self.scored.classes, self.scored.table.origin.space
        are_codes = np.pad(space.are_codes(self.ids), (0, width - len(self.ids))) if space.codes else None
        return Sample(matrix, classes, weights * known.scale, len(known), self.budget.memory, are_codes=are_codes)

    def _entries_a_row(self) -> np.ndarray:
        """How many of the ids a row of each class has on average."""
        classes = self.scored.classes
        entries = np.zeros(len(classes))
        for piece in self.scored.table.read(self.ids):
            codes = classes.codes(piece.labels)[piece.cells["label"]]
            entries += np.bincount(codes, piece.cells["rows"], len(entries))
        return entries / classes.rows


def sampling_rates(rows: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The share to take of each class, if one of its rows `costs` so much of a budget of 1."""
    needs = rows * costs
    allowed = np.maximum(equal_claims(needs, 1.0) / costs * (1 + 1e-9), FEWEST_EXPECTED)
    return np.minimum(1, allowed / np.maximum(rows, 1))


def _by_class(figures: dict, classes: Classes) -> np.ndarray:
    """Sum the labels' figures by class, without the labels that are of no class."""
    return np.bincount(classes.codes(list(figures)) + 1, list(figures.values()), len(classes) + 1)[1:].astype(float)


def _less(whole: Totals, part: Totals) -> Totals:
    rows, weights = Counter(whole.rows) - Counter(part.rows), whole.weights
    return Totals(dict(rows), {label: weights[label] - part.weights.get(label, 0) for label in rows})


def _read_through(batches: Iterable[Batch]) -> Iterable[tuple[int, int]]:
    """A pass that is made for its totals."""
    return [(0, sum(map(len, batches)))]


def _pieces(
    index: IdIndex,
    classes: Classes,
    chances: np.ndarray,
    seed: int,
    sides: list[bool],
    carried: str | None,
    batches: Iterable[Batch],
) -> Iterator[tuple[int, tuple[Piece]]]:
    """A piece's key is twice its split's number, plus 1 if it is held out."""
    split = first_row = -1
    for batch in batches:
        if batch.split != split:
            split, first_row = batch.split, 0
        codes, draws = classes.codes(batch.label_names), row_draws((seed, split, SAMPLE_STREAM), first_row, len(batch))
        weights = np.empty(0) if batch.weights is None else batch.weights
        drawn, weights = _draw(draws, batch.labels, np.where(codes < 0, 0, chances[codes]), weights)
        is_held = np.zeros(len(drawn), bool) if batch.held is None else batch.held[drawn]
        for held in sides:
            if (is_own := is_held == held).any():
                own, columns = index.restrict(batch.take(drawn[is_own]))
                labels = codes[own.labels].astype(np.int32)
                piece = Piece(first_row, np.diff(own.indptr), columns, own.values, labels, weights[is_own])
                yield 2 * split + held, (_with_carried(piece, own, carried) if carried else piece,)
        first_row += len(batch)


def _with_carried(piece: Piece, rows: Batch, name: str) -> Piece:
    """End each row with its number in the carried column, in the column -1. A missing one is 0."""
    assert rows.carried is not None
    numbers = rows.carried.column(name).cast("float64", safe=False).fill_null(0).to_numpy()
    columns, values = np.insert(piece.columns, rows.indptr[1:], -1), np.nan_to_num(numbers)
    return piece._replace(
        lengths=piece.lengths + 1, columns=columns, values=np.insert(piece.values, rows.indptr[1:], values)
    )


@kernel
def _draw(
    draws: np.ndarray, labels: np.ndarray, chances: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose draw is below their chance, and their corrected weights. No `weights` means all 1."""
    rows, corrected, found = np.empty(len(draws), np.int64), np.empty(len(draws)), 0
    for row, draw in enumerate(draws):
        weight = weights[row] if len(weights) else 1.0
        chance = min(chances[labels[row]] * weight, 1.0)
        if draw < chance:
            rows[found], corrected[found] = row, weight / chance
            found += 1
    return rows[:found], corrected[:found].copy()
