"""`weigh`: a weight for every feature, and the selection of those above 0."""

from dataclasses import replace

import numpy as np

from sparsefs_spark.commands.common.inputs import Inputs, read_inputs
from sparsefs_spark.commands.common.job import Job
from sparsefs_spark.commands.common.results import save_selection
from sparsefs_spark.data.id_index import IdIndex
from sparsefs_spark.data.results.csv_files import write_csv
from sparsefs_spark.data.storage.location import Location
from sparsefs_spark.errors import InputError
from sparsefs_spark.models.budget import require_room
from sparsefs_spark.models.sampling import Sampler
from sparsefs_spark.scoring.from_cells import distributions
from sparsefs_spark.selection.cuts import DEFAULT_BY, Choice
from sparsefs_spark.selection.encoding.reduction import WEIGHTS
from sparsefs_spark.selection.names import names_among
from sparsefs_spark.selection.result import Selection
from sparsefs_spark.selection.scored import Scored, count_and_score, selection_of
from sparsefs_spark.selection.selected_csv import MOST_LISTED, Lines
from sparsefs_spark.settings.methods import ROW_WEIGHTINGS, WEIGHTINGS, loaded
from sparsefs_spark.settings.sections import Gathering, Weighing
from sparsefs_spark.subsets.distinct import patterns_of
from sparsefs_spark.subsets.shortlist import shortlist
from sparsefs_spark.subsets.weights import class_probability_weights

FROM_ROWS = loaded(ROW_WEIGHTINGS)
CANDIDATES, MOST_CANDIDATES = 2_000, 20_000  # of the weightings that read rows


def run(job: Job) -> Selection:
    if job.settings.method not in WEIGHTINGS:
        raise InputError(f"weigh needs --method with one of {', '.join(WEIGHTINGS)}")
    with job.publishing() as draft:
        selection = _weigh(read_inputs(job), draft.folder)
    return replace(selection, folder=job.published(draft))


def _weigh(inputs: Inputs, folder: Location) -> Selection:
    """Features outside the shortlist weigh 0, and those of `--keep` weigh 1."""
    job, data, rules = inputs.job, inputs.data, inputs.rules
    settings, method, balanced = job.settings, job.settings.method, not job.settings.unbalanced
    if method in FROM_ROWS:
        if (settings.candidates or 0) > MOST_CANDIDATES:
            raise InputError(f"{method} takes at most {MOST_CANDIDATES:,} candidates, not {settings.candidates:,}")
        job.engine.pin(data.only_rows(f"--method {method}"))
    scored = count_and_score(job.engine, data, folder, settings)
    count = settings.candidates or (CANDIDATES if method in FROM_ROWS else len(scored.scores) + len(rules.keep.ids))
    candidates = shortlist(scored.scores, scored.scores, settings.by or DEFAULT_BY, rules, count)
    ids, notes, sampled = candidates.ids, [], False
    if method in FROM_ROWS:
        gathered = Sampler(job.engine, scored, ids, settings, settings.seed).draw(data.rows)
        weights = FROM_ROWS[method](patterns_of(gathered, balanced), seed=settings.seed, balanced=balanced)
        notes, sampled = gathered.notes + data.space.notes_on_codes(ids, "This weighting"), gathered.sampled
    else:
        require_room(len(ids), len(scored.classes), settings.memory)
        weights = class_probability_weights(_present(scored, ids), scored.classes.weights, balanced=balanced)
    weights[list(candidates.keep)] = 1

    order = np.argsort(-weights, kind="stable")
    others = np.setdiff1d(scored.scores.features, ids, assume_unique=True)
    features = np.append(ids[order], others)
    listed: Lines = {"feature": features, "weight": np.append(weights[order], np.zeros(len(others)))}
    if names := names_among(first := features[:MOST_LISTED], rules.names, scored.table):
        listed["name"] = [names.get(feature, "") for feature in first.tolist()] + [""] * (len(features) - len(first))
    write_csv(folder / WEIGHTS, listed)
    if len(others):
        notes.append(f"The {len(others):,} features that are not among the {len(ids):,} candidates weigh 0.")
    choice = Choice(ids[order[weights[order] > 0]], notes)
    details = {"weights": {"method": method, "candidates": len(ids), "sampled": sampled}}
    used = replace(settings, top="auto")
    selection = selection_of(scored, choice, rules, used, details, (Weighing, Gathering))
    return save_selection(inputs, scored, selection, weights=weights[order])


def _present(scored: Scored, ids: np.ndarray) -> np.ndarray:
    """The weight of each class's rows that have each of `ids`."""
    present, index = np.zeros((len(scored.classes), len(ids))), IdIndex.of(ids)
    for piece in scored.table.read(ids):
        for d in distributions(piece, scored.classes):
            present[:, index.find(d.features)] = d.sum(d.n * (d.x != 0))
    return present
