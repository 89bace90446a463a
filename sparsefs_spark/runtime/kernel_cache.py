"""Compiled kernels on disk. Only this module and `compiler` use Numba's private interfaces.

Numba's own cache notices edits to a kernel's file only, and fails on a file that is damaged or cannot be written.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import time
import types
import uuid
from collections.abc import Callable, Iterator
from importlib import resources
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_LIBRARIES = {"llvmlite", "numba", "numpy", "scipy", *sys.stdlib_module_names}
_VERSIONS = numba.__version__, llvmlite.__version__, np.__version__
_CHECKSUM_SIZE = hashlib.sha256().digest_size

SENT = "sent_kernels"  # in a copy of this package on an executor, the folder of the kernels that the driver compiled
LONGEST_WAIT = 60  # seconds, for another process that is compiling the same kernel and may have been suspended


@functools.cache
def cache_folder() -> Path | None:
    """The folder that Numba would choose, if there is any to write in."""
    try:
        return Path(FunctionCache(_digest).cache_path)
    except (RuntimeError, OSError):
        return None


def target() -> tuple[str, ...]:
    """What must be the same in two processes, if one is to use the other's kernels."""
    return *_VERSIONS, str(sys.implementation.cache_tag), llvmlite.binding.get_host_cpu_features().flatten()


def stored_kernels() -> list[Path]:
    folder = cache_folder()
    return sorted(folder.glob("*.nbc")) if folder else []


def keep_on_disk(kernel: Any, options: object) -> None:
    """Cache a kernel that is compiled with `options`. With no folder to write in, each process compiles for itself."""
    with contextlib.suppress(RuntimeError, OSError):
        if folder := cache_folder():
            files = _KernelFiles(folder, kernel.py_func, options)
            kernel._cache = _Cache(kernel.py_func, files)
            kernel.compile = functools.partial(_in_turn, files.lock, kernel.compile)


def _in_turn(lock: Path, load_or_compile: Callable[[Any], Any], signature: Any) -> Any:
    """Let one process at a time at a kernel, so that the others load what it has compiled."""
    with global_compiler_lock, contextlib.ExitStack() as held:
        with contextlib.suppress(OSError, ImportError):  # without locks, the work is merely done twice
            _wait_for(held.enter_context(lock.open("a")))
        return load_or_compile(signature)


def _wait_for(lock: Any) -> None:
    import fcntl

    for _ in range(LONGEST_WAIT * 50):
        with contextlib.suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(1 / 50)


class _Cache(FunctionCache):
    def __init__(self, function: Any, files: "_KernelFiles") -> None:
        super().__init__(function)
        self._cache_file = files

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, which takes longer than counting a small file."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next run some time, and this one nothing
            super().save_overload(signature, compiled)


class _KernelFiles:
    """A file for each signature of a kernel, named after all that went into its code. No index can fall out of step."""

    def __init__(self, folder: Path, function: Any, options: object) -> None:
        self._folder, self._function, self._options = folder, function, options
        self._name = f"{function.__module__}.{function.__qualname__}.{sys.implementation.cache_tag}"
        self.lock = folder / f"{self._name}.lock"

    def _stem(self) -> str:
        return f"{self._name}-{_digest(*_ingredients([self._function, self._options], set()))}"

    def _path(self, key: object) -> Path:
        return self._folder / f"{self._stem()}-{_digest(repr((key, _VERSIONS)))}.nbc"

    def load(self, key: object) -> Any:
        """Return None if the file is missing or damaged, so that the kernel is compiled and saved again."""
        path = self._path(key)
        for file in (path, resources.files(__package__) / SENT / path.name):
            with contextlib.suppress(OSError):
                stored = file.read_bytes()
                checksum, content = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
                if hashlib.sha256(content).digest() == checksum:
                    return pickle.loads(content)
        return None

    def save(self, key: object, compiled: Any) -> None:
        content, stem, draft = dumps(compiled), self._stem(), self._folder / f"{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            os.replace(draft, self._path(key))
        finally:
            draft.unlink(missing_ok=True)
        for file in self._folder.glob(f"{self._name}-*.nbc"):
            if not file.name.startswith(stem):
                file.unlink(missing_ok=True)


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:20]


def _ingredients(value: Any, seen: set[int]) -> Iterator[str]:
    """Describe a value, and for a function all the code and constants that it reaches, in whichever module."""
    value = getattr(value, "__wrapped__", value)  # the function behind a kernel or an instruction
    if isinstance(value, types.FunctionType | type) and value.__module__.partition(".")[0] not in _LIBRARIES:
        yield value.__qualname__
        if id(value) not in seen:
            seen.add(id(value))
            yield from _ingredients(_members(value) if isinstance(value, type) else _reached(value), seen)
    elif isinstance(value, types.CodeType):
        yield value.co_code.hex()
        yield from _ingredients([value.co_consts, value.co_names, value.co_varnames], seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, list | tuple | dict):
        yield f"{type(value).__name__} {len(value)}"
        for item in value.items() if isinstance(value, dict) else value:
            yield from _ingredients(item, seen)
    elif isinstance(value, set | frozenset):
        yield from sorted(map(repr, value))
    elif isinstance(value, types.ModuleType | types.FunctionType):
        yield value.__name__
    else:
        yield repr(value)


def _members(kind: type) -> list[Any]:
    """What a kernel can see of a class: a named tuple's fields and defaults, or an enumeration's values."""
    return [getattr(kind, name, None) for name in ("_fields", "_field_defaults", "__members__")]


def _reached(function: types.FunctionType) -> list[Any]:
    names = sorted(_names(function.__code__))
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    found += [cell.cell_contents for cell in function.__closure__ or ()]
    opened = set()
    for value in found:  # it grows, for `package.module.CONSTANT`
        is_own = isinstance(value, types.ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES
        if is_own and value not in opened:
            opened.add(value)
            found.extend(vars(value)[name] for name in names if name in vars(value))
    return [function.__code__, function.__defaults__, function.__kwdefaults__, found]


def _names(code: types.CodeType) -> set[str]:
    inner = (_names(own) for own in code.co_consts if isinstance(own, types.CodeType))
    return set(code.co_names).union(*inner)
