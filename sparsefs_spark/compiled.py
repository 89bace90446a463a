"""How hot loops are compiled: the one place that holds Numba's options."""

import functools
import os
import tempfile
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL and with IEEE arithmetic, and keep the code on disk."""
    jit: Any = functools.partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        cached = jit(cache=True)
        # For code in a zip archive, Numba would only find out at the first call that it cannot write there.
        os.makedirs(cached.stats.cache_path, exist_ok=True)
        tempfile.TemporaryFile(dir=cached.stats.cache_path).close()
    except (RuntimeError, OSError):
        return jit()  # no writable cache folder, as under a read-only home: each process compiles for itself
    return cached


def step(function: Function) -> Function:
    """Compile a small part of a kernel into its callers.

    Keep a step in the file of the kernels that call it: Numba's cache only notices edits to a kernel's own file.
    """
    return cast(Function, numba.njit(error_model="numpy", forceinline=True)(function))
