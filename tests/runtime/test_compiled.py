"""The kernel cache never runs stale code, and never fails a run."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

SOURCES = {
    "outer": """
import far
from middle import doubled
from sparsefs_spark.runtime.compiled import kernel

@kernel
def answer():
    return doubled() + far.ADDED

print(answer(), sum(answer.stats.cache_hits.values()))
""",
    "middle": """
from far import FACTORS
from inner import number, zero
from sparsefs_spark.runtime.compiled import step

@step
def doubled():
    return FACTORS[0] * number() + zero()
""",
    "inner": """
from numba import types
from sparsefs_spark.runtime.compiled import instruction, step

@step
def number():
    return 1

@instruction
def zero(typing):
    return types.int64(), lambda context, *rest: context.get_constant(types.int64, 0)
""",
    "far": "import numpy as np\nFACTORS, ADDED, UNUSED = np.array([2]), 10, 5\n",
}


@pytest.fixture
def run(tmp_path):
    """Give the kernel's answer in a new process, and whether it came from the cache."""
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)

    def run(first=""):
        command = [sys.executable, "-B", "-c", f"{first}\nimport outer"]
        cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return tuple(map(int, subprocess.check_output(command, cwd=tmp_path, env=os.environ | cache).split()))

    return run


def test_a_kernel_is_compiled_again_only_after_an_edit_to_what_it_uses(tmp_path, run):
    assert run() == (12, 0)
    for name, old, new, expected in [
        ("far", "10, 5", "10, 6", (12, 1)),
        ("inner", "return 1", "return 4", (18, 0)),
        ("far", "[2]), 10", "[3]), 10", (22, 0)),
        ("far", "10, 6", "20, 6", (32, 0)),
        ("inner", "int64, 0", "int64, 1", (33, 0)),
    ]:
        file = tmp_path / f"{name}.py"
        file.write_text(file.read_text().replace(old, new))
        assert run() == expected
    assert len(list(tmp_path.glob("cache/*/*.nbc"))) == 1


def test_a_cache_that_is_full_or_damaged_heals(tmp_path, run):
    assert run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))") == (12, 0)
    assert [file.suffix for file in tmp_path.glob("cache/*/*")] == [".lock"]
    assert run() == (12, 0)
    (file,) = tmp_path.glob("cache/*/*.nbc")
    file.write_bytes(file.read_bytes()[:-50])
    assert [run(), run()] == [(12, 0), (12, 1)]


def test_a_stored_kernel_is_loaded_without_the_compilers_libraries(run):
    report = "import atexit, sys; atexit.register(lambda: print(int('numba.np.arraymath' in sys.modules)))"
    assert [run(report), run(report)] == [(12, 0, 1), (12, 1, 0)]


def test_processes_that_start_together_compile_a_kernel_once(run):
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(run, ["", ""])) == [(12, 0), (12, 1)]


def test_a_step_gets_no_machine_code_of_its_own(run):
    count = """
from numba.core.codegen import JITCPUCodegen
add, added = JITCPUCodegen._add_module, []
JITCPUCodegen._add_module = lambda self, module: added.append(module.name) or add(self, module)
import outer
print(added.count("answer"), added.count("doubled"))
"""
    assert run(count) == (12, 0, 1, 0)
