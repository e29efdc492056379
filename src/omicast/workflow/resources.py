"""Memory and time that follow the size of a job's input, and grow when it is tried again."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from omicast.workflow.memory_limit import get_memory_limit_mb

type Resource = Callable[[Any, Any, int], int]


def share_memory(workflow: Any) -> None:
    """On one machine, Snakemake would start a job on every core, whatever memory they need together.

    Only a cluster run has a number of nodes. A profile cannot set this, since it would replace a cluster's resources.
    """
    is_local = workflow.is_main_process and workflow.nodes is None
    if is_local and not any(name.startswith("mem") for name in workflow.global_resources):
        workflow.register_resource("mem_mb", get_memory_limit_mb())


def working_mb(input: Any) -> float:
    """The size of the inputs that are copied in memory. Genotypes stay packed, so they count for a tenth."""
    return sum(Path(path).stat().st_size / 2**20 / (10 if path.endswith(".bed") else 1) for path in input)


def memory(base_mb: int, per_input_mb: float) -> Resource:
    return lambda wildcards, input, attempt: round(attempt * (base_mb + per_input_mb * working_mb(input)))


def minutes(base: int) -> Resource:
    """`base` minutes, and as many again for each 500 MB of input."""
    return lambda wildcards, input, attempt: round(attempt * base * (1 + input.size_mb / 500))
