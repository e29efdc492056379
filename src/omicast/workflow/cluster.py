"""What the profiles need to know of the cluster at hand. They are templates that call these functions."""

import os
import re
import subprocess
import sys
from functools import cache
from typing import Any, NamedTuple

from omicast.methods.registry import ALWAYS, METHODS, method_class
from omicast.paths import WORKFLOW

MOST_CORES = 16
ACCOUNT, PARTITION, GPU_PARTITION = "SBATCH_ACCOUNT", "SBATCH_PARTITION", "OMICAST_GPU_PARTITION"


class Node(NamedTuple):
    memory_mb: int
    cores: int
    minutes: int
    """Its partition's time limit."""


def profile(name: str) -> dict[str, Any]:
    import yte

    with (WORKFLOW / "profiles" / name / "config.yaml").open(encoding="utf-8") as file:
        return yte.process_yaml(file, require_use_yte=True)


def status_command() -> str:
    """sacct is installed even where accounting is off, and Snakemake would then wait for ever."""
    return "sacct" if "accounting_storage/slurmdbd" in _ask("scontrol", "show", "config") else "squeue"


def site() -> dict[str, str] | None:
    """sbatch reads these variables itself, but the plugin's guesses would override them."""
    names = {"slurm_account": ACCOUNT, "slurm_partition": PARTITION}
    return {key: repr(os.environ[name]) for key, name in names.items() if os.environ.get(name)} or None


def most_cores() -> int | str:
    """Snakemake cuts each job's threads to this, so on a cluster it must not be the login node's count."""
    return min(node.cores, MOST_CORES) if _submits() and (node := _largest_node()) else "all"


def most_memory() -> dict[str, int] | None:
    """Slurm refuses a request that no node can meet, as a doubled one might be."""
    return {"mem_mb": node.memory_mb} if (node := _largest_node()) else None


def within_time_limit(minutes: int) -> int:
    """A job that asks for longer than its partition allows waits for ever.

    A profile cannot say so, since Snakemake would share that time out among all running jobs.
    """
    return min(minutes, node.minutes) if _submits() and (node := _largest_node()) else minutes


def gpu_resources() -> dict[str, dict[str, str]]:
    """A GPU for the jobs that train networks, and for no others."""
    trains = f"wildcards.method in {[name for name in METHODS if method_class(name).networks]}"
    resources = {"gpu": f"int({trains})"}
    if partition := os.environ.get(GPU_PARTITION):
        resources["slurm_partition"] = f"{partition!r} if {trains} else {os.environ.get(PARTITION, '')!r}"
    return dict.fromkeys(("fit_folds", "fit_model"), resources)


def baseline_group(wildcards: Any) -> str | None:
    """On a cluster, the baselines that take a second run in the job that prepares their data."""
    return "prepare" if wildcards.method in ALWAYS else None


def _submits() -> bool:
    words = [os.environ.get("SNAKEMAKE_PROFILE", ""), *sys.argv[1:]]
    return any(re.search(r"(^|[/=])slurm(-gpu)?/?$", word) for word in words)


def _largest_node() -> Node | None:
    """In the partition that jobs go to."""
    rows = [line.split() for line in _ask("sinfo", "--noheader", "--exact", "--format=%P %m %c %l").splitlines()]
    named = os.environ.get(PARTITION, "").split(",")
    chosen = [row for row in rows if row[0].rstrip("*") in named] or [row for row in rows if row[0].endswith("*")]
    return max((Node(int(memory), int(cores), _minutes(limit)) for _, memory, cores, limit in chosen), default=None)


def _minutes(limit: str) -> int:
    """From sinfo's `2-00:00:00`, `4:00:00`, `30:00` or `infinite`."""
    if not (found := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
        return sys.maxsize
    days, hours, minutes = map(int, found.groups("0"))
    return (24 * days + hours) * 60 + minutes


@cache
def _ask(*command: str) -> str:
    """Nothing where there is no Slurm, so that a dry run works anywhere."""
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=30, check=False).stdout
    except OSError, subprocess.TimeoutExpired:
        return ""
