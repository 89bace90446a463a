"""How hot loops are compiled: the one place that holds Numba's options."""

import functools
import os
import tempfile
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: bool) -> Function:
    """Compile on first use, without the GIL and with IEEE arithmetic, and keep the code on disk."""
    jit: Any = functools.partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        cached = jit(cache=True)
        # For code in a zip archive, Numba would only find out at the first call that it cannot write there.
        os.makedirs(cached.stats.cache_path, exist_ok=True)
        tempfile.TemporaryFile(dir=cached.stats.cache_path).close()
    except (RuntimeError, OSError):
        return jit()  # no writable cache folder, as under a read-only home: each process compiles for itself
    return cached


def borrowing_kernel(function: Function) -> Function:
    """Compile a kernel that makes no array, and so needs no reference counts, nor do its steps.

    Numba cannot prune the atomic counts from branching code that passes arrays on: they slow the tokenizer twentyfold.
    """
    return kernel(function, _nrt=False)


def step(function: Function) -> Function:
    """Compile a small part of a kernel into its callers.

    Keep a step in the file of the kernels that call it: Numba's cache only notices edits to a kernel's own file.
    """
    return cast(Function, numba.njit(error_model="numpy", forceinline=True)(function))


def _prefetch(context: Any, array: Any, index: Any) -> Any:
    """Within a kernel, `prefetch(array, index)` starts loading an item into the cache. It never faults."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(items, [arguments[1]]), cgutils.voidptr_t)
        options = [ir.IntType(32)(value) for value in (1, 3, 1)]  # for writing, into every level, as data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(option.type for option in options)])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *options])
        return context.get_dummy_value()

    return numba.void(array, numba.uint64), emit


prefetch: Any = intrinsic(_prefetch)
