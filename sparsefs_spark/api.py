"""The commands as Python calls.

Each takes the command's settings as keywords, with underscores for dashes, and also:

config : path
    A TOML file of settings.
spark : SparkSession
    Run on this session, which is neither changed nor stopped.
labels, weights : array
    Those of the rows, if the input is a matrix.
"""

import functools
from dataclasses import replace
from typing import Any

from sparsefs_spark.counts.building import build, save
from sparsefs_spark.counts.table import Table
from sparsefs_spark.data.listing import COUNTS
from sparsefs_spark.data.synthetic import make_world, write_part
from sparsefs_spark.engines.threads import in_order, thread_count
from sparsefs_spark.errors import InputError
from sparsefs_spark.job import Job, Path, start
from sparsefs_spark.progress import progress
from sparsefs_spark.selection.cuts import choose, require_testable
from sparsefs_spark.selection.eligibility import read_rules
from sparsefs_spark.selection.listing import write_csv
from sparsefs_spark.selection.result import Selection
from sparsefs_spark.selection.selecting import count_and_score, write_selection
from sparsefs_spark.settings import Generating


def select(*inputs: Any, out: Path | None = None, **settings: Any) -> Selection:
    """Score every feature by the six criteria, and choose the best.

    Parameters
    ----------
    *inputs : paths, a Spark DataFrame or a matrix
        Paths may be files, globs, folders and saved counts.
    out : path, optional
        The folder to write. Without it the result stays in memory.
    """
    with start("select", inputs, out, settings) as job:
        with job.publishing() as draft:
            previous, data = _previous(job), job.data()
            rules = read_rules(job.settings, job.engine.locate, data.names)
            require_testable(job.settings, weighted=data.weighted)
            scored = count_and_score(job.engine, data, draft.folder, job.settings)
            require_testable(job.settings, weighted=scored.table.origin.weighted)
            choice = choose(scored.scores, job.settings, rules)
            selection = write_selection(scored, choice, rules.names, job.settings, previous=previous)
        return replace(selection, folder=job.out)


def _previous(job: Job) -> Selection | None:
    if job.settings.previous is None and job.settings.min_overlap is not None:
        raise InputError("--min-overlap needs --previous")
    return job.selection(job.settings.previous) if job.settings.previous else None


def count(*inputs: Any, out: Path, **settings: Any) -> Table:
    """Save the frequency table of the inputs, for `select` to add up with others."""
    with start("count", inputs, out, settings) as job:
        with job.publishing() as draft:
            table = save(job.engine, build(job.engine, job.data()), draft.folder)
        return replace(table, folder=job.out / COUNTS)


def generate(*, out: Path, **settings: Any) -> list[int]:
    """Write seeded libsvm data of the paper's shape, and return the ids of the informative features."""
    with start("generate", (), out, settings) as job, job.publishing() as draft:
        if job.settings.rows is None:
            raise InputError("generate needs --rows")
        world = make_world(job.settings, job.settings.seed)
        calls = (functools.partial(write_part, world, draft.folder, part) for part in range(world.parts))
        with progress("generating", world.parts, unit="part", quiet=job.settings.quiet) as bar:
            for _ in in_order(calls, thread_count(job.settings)):
                bar.update()
        planted = world.ids[world.planted]
        write_csv(draft.folder / "_planted.csv", {"feature": planted, "class": world.favours, "lift": world.lifts})
        draft.facts.update(job.settings.recorded(Generating), seed=job.settings.seed, planted=planted.tolist())
        return planted.tolist()
