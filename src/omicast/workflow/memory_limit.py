"""The memory that this process may use: the least of the machine's, its cgroup's and its Slurm allocation's."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def get_memory_limit_mb() -> int:
    limits_in_bytes = [psutil.virtual_memory().total, *_read_cgroup_limits()]
    limit_mb = min(limits_in_bytes) // 2**20
    return min(limit_mb, _get_slurm_limit_mb() or limit_mb)


def _read_cgroup_limits() -> Iterator[int]:
    """In bytes, of this process's cgroup and its ancestors, for cgroup v1 and v2."""
    for line in _read_text(CGROUP_MEMBERSHIP).splitlines():
        _, controllers, group_path = line.split(":", 2)
        if not controllers:
            mount_point = CGROUP_ROOT
            file_name = "memory.max"
        elif "memory" in controllers.split(","):
            mount_point = CGROUP_ROOT / "memory"
            file_name = "memory.limit_in_bytes"
        else:
            continue
        # A container may have its own cgroup at the mount point, which is the last ancestor.
        group = PurePosixPath(group_path.lstrip("/"))
        for ancestor in (group, *group.parents):
            limit = _read_text(mount_point / ancestor / file_name).strip()
            if limit.isdecimal():
                yield int(limit)


def _get_slurm_limit_mb() -> int:
    """0 outside an allocation, and for `--mem=0`, which requests all of a node's memory."""
    per_node_mb = _get_integer_variable("SLURM_MEM_PER_NODE")
    return per_node_mb or _get_integer_variable("SLURM_MEM_PER_CPU") * _get_integer_variable("SLURM_CPUS_ON_NODE")


def _get_integer_variable(name: str) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else 0


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
