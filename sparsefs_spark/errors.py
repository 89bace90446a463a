"""The failures that users can act on. The command line prints them without a traceback."""


class SparseFSError(Exception):
    """A failure with a known cause, such as a full disk."""

    exit_status = 1


class InputError(SparseFSError, ValueError):
    """Bad data, a bad setting or bad usage."""

    exit_status = 2


class OverlapError(SparseFSError):
    """The new selection shares too little with the previous one."""

    exit_status = 3
