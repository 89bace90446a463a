"""The failures that users can act on, which the command line prints without a traceback, and their wording."""

import re
from collections.abc import Callable, Sequence


class SparseFSError(Exception):
    """A failure with a known cause, such as a full disk."""

    exit_status = 1


class InputError(SparseFSError, ValueError):
    """Bad data, a bad setting or bad usage."""

    exit_status = 2


class StorageError(SparseFSError):
    """A failure of a disk or a store that may pass, such as a lost connection. Another try is worthwhile."""


class OverlapError(SparseFSError):
    """The new selection shares too little with the previous one."""

    exit_status = 3


class LeakError(SparseFSError):
    """A selected feature all but gives the label away, and `--fail-on-leak` is set."""

    exit_status = 3


# A secret key may hold a slash, but in hdfs://host:8020/a@b the @ is part of the path.
CREDENTIALS = r"[^\s/@]*:(?:[^\s/@]*@)+|(?<!hdfs://)[^\s/@]*:[^\s@]*@"


def scrub(text: str) -> str:
    """Remove the passwords and query strings of any URLs in `text`, and the parameters of Spark Connect's."""
    text = re.sub(r"(\bsc://[^\s;]*);[^\s'\"]*", r"\1", text)
    text = re.sub(r"(?i)(?:;|(\bsc://[^\s/]*/))token=[^\s'\"]*", r"\1", text)  # in a mistyped URL
    text = re.sub(f"(?<=://)(?:{CREDENTIALS})", "", text)
    return re.sub(r"(://.*?)\?\w+=[^\s'\"]*", r"\1", text)


def quoted(text: str) -> str:
    """Show users' text in a message: short, on one line, and with no control characters or credentials."""
    text = scrub(text[:2000])  # once it is cut short, a password could no longer be told
    return repr(text if len(text) <= 60 else text[:57] + "...")


def first_few(texts: Sequence[str], most: int, show: Callable[[str], str] = str) -> str:
    """A list for a message, which trails off if it is long."""
    return ", ".join(map(show, texts[:most])) + ", ..." * (len(texts) > most)


def plural(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" and "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
