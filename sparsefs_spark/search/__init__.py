"""Subset search and feature weights. Calling this package runs `sparsefs_spark.api.search`."""

import sys
from types import ModuleType
from typing import Any


class _CallablePackage(ModuleType):
    """Importing a subpackage binds its name in the parent, so `sparsefs_spark.search` is both it and the call."""

    def __call__(self, *inputs: Any, **settings: Any) -> Any:
        from sparsefs_spark.api import search

        return search(*inputs, **settings)


sys.modules[__name__].__class__ = _CallablePackage
