"""Imports point one way."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "sparsefs_spark"

# A module may import from its own layer and from those before it.
LAYERS = [
    {"", "errors", "compiled", "intrinsics", "pool", "progress", "labels", "parsers", "config", "settings"},
    {"data"},
    {"engines"},
    {"counts"},
    {"scoring"},
    {"selection"},
    {"job", "report"},
    {"evaluation", "applying"},
    {"search"},
    {"api"},
    {"estimating"},
    {"cli", "ml", "ml_params", "sklearn"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}
FRONTS = {PACKAGE / "__init__.py", PACKAGE / "search/__init__.py"}  # these only pass calls on to `api`
MODULES = sorted(path.relative_to(PACKAGE) for path in set(PACKAGE.rglob("*.py")) - FRONTS)


def imports(nodes):
    """The modules that are imported on loading, or within functions, but not just for type annotations."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            yield from imports(ast.iter_child_nodes(node))


@pytest.mark.parametrize("module", MODULES, ids=str)
def test_imports_point_down(module):
    own = module.parts[0].removesuffix(".py")
    for name in imports(ast.parse((PACKAGE / module).read_text()).body):
        package, _, rest = name.partition(".")
        if package == "sparsefs_spark":
            assert LEVELS.get(rest.partition(".")[0], 0) <= LEVELS[own], f"{module} imports {name}"
        assert package not in ("pyspark", "py4j") or own in ("engines", "ml", "ml_params"), f"{module} imports {name}"
