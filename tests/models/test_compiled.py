import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ENVIRONMENT, ROOT, run

import earmark
from earmark.compiled import cpu_features
from earmark.models.kernels.vectors import LANES

JOB = """
import numpy as np
from earmark.models.kernels.dropout import drop
values = np.ones(64, np.float32)
drop(values, 0.5, 7, values)
print(sum(drop.stats.cache_hits.values()), values.tobytes().hex())
"""


@pytest.fixture
def kernels(tmp_path):
    """A copy of the kernels with nothing compiled."""
    source, copy = (
        root / "earmark/models/kernels" for root in (Path(earmark.__path__[0]).parent, tmp_path)
    )
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source.parents[1] / "compiled.py", copy.parents[1])
    for package in (copy.parent, copy.parent.parent):
        (package / "__init__.py").touch()
    return copy


def run_jobs(root, count=1):
    """Each job's (cache hits, result)."""
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    environment |= {"HOME": str(root / "home"), "XDG_CACHE_HOME": str(root / "home")}
    command = [sys.executable, "-c", JOB]
    jobs = [
        subprocess.Popen(command, cwd=root, env=environment, stdout=subprocess.PIPE, text=True)
        for _ in range(count)
    ]
    outputs = [tuple(job.communicate()[0].split()) for job in jobs]
    assert [job.returncode for job in jobs] == [0] * count
    return outputs


def test_jobs_that_start_together_leave_a_cache_that_any_edit_retires(kernels, tmp_path):
    (result,) = {result for _, result in run_jobs(tmp_path, 3)}
    assert run_jobs(tmp_path) == [("1", result)]
    with (kernels / "vectors.py").open("a") as source:
        source.write("# edited\n")
    assert run_jobs(tmp_path) == [("0", result)]


def test_kernels_run_where_no_cache_can_be_written(kernels, tmp_path):
    for folder in (kernels / "__pycache__", tmp_path / "home"):
        folder.touch()  # a file in the way stops root too
    assert run_jobs(tmp_path)[0][0] == "0"


def test_the_kernels_equal_torch_without_avx512_too():
    narrow = ENVIRONMENT | {"NUMBA_CPU_FEATURES": cpu_features().replace("+avx512", "-avx512")}
    lanes = "from earmark.models.kernels.vectors import LANES; print(LANES)"
    assert run(sys.executable, "-c", lanes, env=narrow).stdout == "8\n"
    if LANES != 8:  # or else this run covers them already
        tests = ["tests/models/test_recurrent.py", "tests/models/test_fused.py"]
        run(sys.executable, "-m", "pytest", "-q", *tests, env=narrow, cwd=ROOT)
