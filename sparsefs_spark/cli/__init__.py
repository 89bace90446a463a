"""The `sparsefs` command."""

import atexit
import gc
import sys
import warnings
from collections.abc import Sequence

import click

from sparsefs_spark.cli.commands import sparsefs
from sparsefs_spark.errors import SparseFSError, scrub
from sparsefs_spark.runtime.signals import ending_on_signals


def main(arguments: Sequence[str] | None = None, *, master: str | None = None) -> None:
    """Run a command and exit with its status. `master` is the default of `--master`."""
    gc.set_threshold(1_000_000)  # collecting among the libraries' objects takes a fifth of a small job
    atexit.register(gc.freeze)
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # all that we use of it works
    try:
        with ending_on_signals(lambda: _fail("interrupted", 130)):
            status = sparsefs.main(arguments, "sparsefs", standalone_mode=False, obj=master)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except click.ClickException as error:
        status = _fail(error.format_message(), error.exit_code)
    except SparseFSError as error:
        status = _fail(str(error), error.exit_status)
    except click.Abort as error:
        if isinstance(error.__cause__, EOFError):  # Click takes any file that ends early for the user's Ctrl-D
            raise error.__cause__ from None
        status = _fail("interrupted", 130)
    sys.exit(status)


def _fail(message: str, status: int) -> int:
    click.echo(f"sparsefs: error: {scrub(message)}", err=True)
    return status
