"""How hot loops are compiled: the one place that holds Numba's options."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL and with IEEE arithmetic, and keep the code on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # With no writable cache folder, as under a read-only home, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def step(function: Function) -> Function:
    """Compile a small part of a kernel into its callers.

    Keep a step in the file of the kernels that call it: Numba's cache only notices edits to a kernel's own file.
    """
    return numba.njit(error_model="numpy", forceinline=True)(function)
