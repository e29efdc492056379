"""The threads and the memory that a run may use."""

import os
import subprocess
import sys

import pytest

from omicast.threads import thread_count
from omicast.workflow import memory_limit

MB = 2**20


@pytest.mark.parametrize(("value", "expected"), [("3", 3), ("4,2", 4), (" 2 ", 2), ("", 7), ("0", 7), ("auto", 7)])
def test_the_thread_count_is_the_outermost_openmp_value_or_else_the_cpu_count(monkeypatch, value, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 7)
    assert thread_count() == expected


def test_other_libraries_get_one_number_from_a_nested_openmp_value():
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    program = "import os, omicast, polars; print(polars.thread_pool_size(), os.environ['NUMBA_NUM_THREADS'])"
    output = subprocess.check_output([sys.executable, "-c", program], env=environment | {"OMP_NUM_THREADS": "3,2"})
    assert output.split() == [b"3", b"3"]


@pytest.mark.parametrize(
    ("membership", "limit_files", "variables", "expected_mb"),
    [
        ("0::/\n", {"memory.max": 300 * MB}, {}, 300),
        ("0::/job/step\n", {"job/step/memory.max": "max", "job/memory.max": 200 * MB}, {}, 200),
        ("4:memory:/docker/id\n1:cpu:/\n", {"memory/memory.limit_in_bytes": 250 * MB}, {}, 250),
        ("4:memory:/job\n", {"memory/job/memory.limit_in_bytes": 2**63 - 4096}, {}, None),
        ("", {}, {"SLURM_MEM_PER_NODE": "400"}, 400),
        ("", {}, {"SLURM_MEM_PER_CPU": "100", "SLURM_CPUS_ON_NODE": "3"}, 300),
        ("", {}, {"SLURM_MEM_PER_NODE": "0"}, None),
        ("0::/\n", {"memory.max": 300 * MB}, {"SLURM_MEM_PER_NODE": "400"}, 300),
    ],
)
def test_the_memory_limit_is_the_least_that_applies(
    tmp_path, monkeypatch, membership, limit_files, variables, expected_mb
):
    for name, content in ({"cgroup": membership} | limit_files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}")
    monkeypatch.setattr(memory_limit, "CGROUP_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory_limit, "CGROUP_ROOT", tmp_path)
    for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"):
        monkeypatch.setenv(name, variables.get(name, ""))
    machine_mb = memory_limit.psutil.virtual_memory().total // MB
    assert memory_limit.get_memory_limit_mb() == (expected_mb or machine_mb)
