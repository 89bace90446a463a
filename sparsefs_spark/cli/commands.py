"""The commands. Each imports its work when it runs, so that `--help` is instant."""

from typing import Any

import click

import sparsefs_spark as calls
from sparsefs_spark.cli import options, summaries
from sparsefs_spark.errors import plural


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(calls.__version__)
def sparsefs() -> None:
    """Feature selection for huge, sparse, imbalanced data."""


@sparsefs.command()
@options.inputs
@options.out
@options.settings_of("select")
def select(inputs: tuple[str, ...], out: str, **flags: Any) -> None:
    """Score every feature by six criteria and choose the best.

    INPUT is a libsvm or Parquet file, a glob, a folder, or saved counts.
    """
    with options.running("select", flags) as (settings, say):
        selection = calls.select(*inputs, out=out, **settings)
        say(lambda: summaries.of_selection(selection))


@sparsefs.command()
@options.inputs
@options.out
@options.settings_of("count")
def count(inputs: tuple[str, ...], out: str, **flags: Any) -> None:
    """Save the frequency table, for select to add up with others."""
    with options.running("count", flags) as (settings, say):
        table = calls.count(*inputs, out=out, **settings)
        say(lambda: summaries.of_table(table))


@sparsefs.command()
@options.inputs
@options.out
@options.settings_of("evaluate")
def evaluate(inputs: tuple[str, ...], out: str, **flags: Any) -> None:
    """Measure each criterion and size with Naive Bayes on test rows."""
    with options.running("evaluate", flags) as (settings, say):
        evaluation = calls.evaluate(*inputs, out=out, **settings)
        say(lambda: summaries.of_evaluation(evaluation))


@sparsefs.command()
@options.inputs
@options.out
@options.settings_of("search")
def search(inputs: tuple[str, ...], out: str, **flags: Any) -> None:
    """Choose features that are good together, not copies of the best one.

    Rows that the search never saw score the subset beside the plain ranking. If a search is killed, run the same
    command again to resume it.
    """
    with options.running("search", flags) as (settings, say):
        selection = calls.search(*inputs, out=out, **settings)
        say(lambda: summaries.of_selection(selection))


@sparsefs.command()
@options.inputs
@options.out
@options.settings_of("weigh")
def weigh(inputs: tuple[str, ...], out: str, **flags: Any) -> None:
    """Give each feature a weight from 0 to 1, for apply to multiply by."""
    with options.running("weigh", flags) as (settings, say):
        selection = calls.weigh(*inputs, out=out, **settings)
        say(lambda: summaries.of_selection(selection))


@sparsefs.command()
@options.result
@options.inputs
@options.out
@options.settings_of("apply")
def apply(result: str, inputs: tuple[str, ...], out: str, **flags: Any) -> None:
    """Write the data with only the features that RESULT selects."""
    with options.running("apply", flags) as (settings, say):
        applied = calls.apply(result, *inputs, out=out, **settings)
        say(lambda: summaries.of_applied(applied))


@sparsefs.command()
@options.result
@click.argument("feature", required=False)
@options.settings_of("show")
def show(result: str, feature: str | None, **flags: Any) -> None:
    """Print a result, or the distributions and scores of one FEATURE (an id or a name)."""
    with options.running("show", flags) as (settings, _):
        click.echo(summaries.of_anything(calls.show(result, feature, **settings)))


@sparsefs.command()
@options.result
@options.out
@options.settings_of("distributions")
def distributions(result: str, out: str, **flags: Any) -> None:
    """Write each feature's converts.txt and non_convert.txt, as in the paper."""
    with options.running("distributions", flags) as (settings, say):
        features = calls.distributions(result, out=out, **settings)
        say(lambda: f"Wrote the distributions of {plural(features, 'feature')} to {summaries.shown(out)}.")


@sparsefs.command()
@options.out
@options.settings_of("generate")
def generate(out: str, **flags: Any) -> None:
    """Write seeded libsvm data with planted informative features."""
    with options.running("generate", flags) as (settings, say):
        planted = plural(len(calls.generate(out=out, **settings)), "informative feature")
        say(lambda: f"Wrote {summaries.shown(out)}. _planted.csv lists its {planted}.")
