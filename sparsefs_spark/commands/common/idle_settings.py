"""When a setting can have no effect. A user who gives it all the same is told so.

The functions `by_…` yield the names of some settings, with the reason why they are idle. A new setting joins one of
them or, if only its command can tell, that calls `refuse_idle` itself.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from sparsefs_spark.counts.table import Origin, open_table
from sparsefs_spark.data.libsvm.text_files import TextSplit
from sparsefs_spark.data.parquet.reader import PARQUET_SUFFIXES
from sparsefs_spark.data.sources import Data
from sparsefs_spark.engines.factory import is_connect, other_master, uses_connect
from sparsefs_spark.errors import InputError, quoted, scrub
from sparsefs_spark.settings.commands import UNUSED
from sparsefs_spark.settings.methods import ROW_WEIGHTINGS
from sparsefs_spark.settings.sections import Settings, flag

_OF_COLUMNS = "columns ignore_columns categorical numeric cross"

Idle = Iterator[tuple[str, str]]


def unmet(wishes: Collection[str], idle: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Those of a job's `wishes` that are idle, each with its reason."""
    return {name: reason for names, reason in idle for name in names.split() if name in wishes}


def refuse_idle(wishes: Collection[str], idle: Iterable[tuple[str, str]]) -> None:
    for name, reason in unmet(wishes, idle).items():
        raise InputError(f"{flag(name)} has no effect {reason}")


def by_other_settings(command: str, settings: Settings, spark: Any, *, has_out: bool) -> Idle:
    """`spark` is the caller's session, if there is one."""
    if spark is None and settings.master is None:
        yield "direct_schemes", "without Spark"
    elif command != "generate":
        yield "threads", "on Spark, whose executors set the number of cores"
    if uses_connect(settings, spark):
        yield "direct_schemes", "on Spark Connect, where Arrow opens every path"
    if spark is not None and settings.master and (is_connect(spark) or settings.master != spark.sparkContext.master):
        yield "master", "with a Spark session or DataFrame, which has its own"
    elif spark is None and settings.master and (running := other_master(settings.master)):
        yield "master", f"while Spark is running on {scrub(running)} in this process; stop that, or pass it as spark="
    if not has_out:
        yield "overwrite", "without an output folder"
    for name, reason in UNUSED.get(command, {}).items():
        yield name, f"on {command}, which {reason}"
    if command == "select" and settings.top != "auto":
        yield "hold_out test_after model", "without --top auto; to measure a selection, use evaluate"
        yield "sample_rows memory", "without --top auto, since a ranking needs no sample"
    if command == "select" and (settings.per or settings.each_label) and not settings.target:
        yield "seed", "on the lists of many targets, which draw nothing at random"
    if command in ("select", "evaluate") and settings.model not in (None, "logistic"):
        yield "sample_rows memory", "with Naive Bayes, which learns from the counts of all rows"
    if command == "generate" and settings.table:
        yield "features classes informative row_length real_values hashed_ids", "with --table"
    elif command == "generate":
        yield "wide file_type", "without --table"
    if settings.table:
        yield "campaigns", "with --table, whose columns are fixed"
    if settings.test:
        yield "hold_out test_after", "with --test, whose rows take the place of a hold-out"
    elif settings.test_after:
        yield "hold_out", "with --test-after, whose rows take the place of a hold-out"
    if settings.all_rows:
        yield "hold_out test_after model", "with --all-rows, which skips validation"
    if command == "weigh" and settings.method not in (None, *ROW_WEIGHTINGS):
        yield "sample_rows memory seed", f"with --method {settings.method}, which gathers no rows"


def by_input(data: Data, settings: Settings, *, is_matrix: bool) -> Idle:
    first = next(iter(data.rows.splits), None)
    if first is not None and not data.table:
        idle = _OF_COLUMNS.replace("categorical", "") if data.space.is_positional else _OF_COLUMNS
        yield idle, "unless the input is a raw table; for data with a features column, add --columns"
    if first is not None and not (data.table and data.table.is_text):
        yield "no_header", "unless the input is CSV; if it is, and its name does not say so, add --input-format csv"
    if first is not None and not data.rows.files:
        yield "input_format", "unless the input is files"
    if first is None:
        if data.tables:
            yield from _by_counts(open_table(data.tables[0]).origin, settings)
        if settings.where and any({*open_table(own).origin.where} != {*settings.where} for own in data.tables):
            yield "where", "on saved counts, and these were not all made with it"
    elif isinstance(first, TextSplit):
        yield "label_column features_column", "on libsvm files, which have no columns"
    elif is_matrix and not data.table:
        yield "label_column features_column weight_column", "on a matrix; use labels= and weights="
        yield "bare_ids", "on a matrix, whose features are its columns"
        if not data.weighted:
            yield "weighted", "on a matrix without weights="
    elif data.space.is_positional or not getattr(getattr(first, "columns", None), "bare_ids", False):
        yield "bare_ids", "unless the features are libsvm text or lists of whole numbers"


def _by_counts(origin: Origin, settings: Settings) -> Idle:
    """Settings that say how the counts were made are no mistake: `count` and `select` may share their flags."""
    if (settings.per or "").casefold() != (origin.target.per or "").casefold():
        yield "per", f"on saved counts, and these were made with {origin.target.division}"
    if not origin.target.each_label:
        yield "each_label", "on saved counts, and these were made without it"
    if not origin.space.is_table:
        yield f"{_OF_COLUMNS} no_header", "on saved counts, and these were not made from a raw table"
    if not origin.weighted:
        yield "weighted weight_column", "on saved counts, and these were made without weights"
    if not origin.target.digits:
        yield "numeric_label", "on saved counts, and these were made without it"
    else:
        yield "positive", "on saved counts of an amount"
    if not origin.bare_ids:
        yield "bare_ids", "on saved counts, and these were made without it"
    if label := origin.target.label_column:
        if label.casefold() != settings.label_column.casefold():
            yield "label_column", f"on saved counts, and these were made with {quoted(label)}"
    elif not origin.passes and not any(source.lower().endswith(PARQUET_SUFFIXES) for source in origin.sources):
        yield "label_column features_column weight_column", "on saved counts of libsvm files, which have no columns"
