"""Compiled kernels on the threads that a job was given."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

GPU = "OMICAST_JOB_HAS_GPU"
"""The variable that is set in a job that was given a GPU."""


def thread_count() -> int:
    """The job's share of threads, or else the number of CPUs in this process's affinity mask."""
    return get_requested_thread_count() or os.process_cpu_count() or 1


def get_requested_thread_count() -> int | None:
    """From `OMP_NUM_THREADS`, which Snakemake sets for each job. None if it is unset or not a positive integer.

    In a list such as `4,2`, the first value is that of the outermost parallel region.
    """
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return int(outermost)
    return None


def blocks(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + max(size, 1), count)) for start in range(0, count, max(size, 1)))


def in_blocks[T](work: Callable[[slice], T], count: int, size: int) -> list[T]:
    """`work` on each block of `range(count)`. Blocks do not depend on the threads, so neither do results."""
    if count <= size or thread_count() == 1:
        return [work(block) for block in blocks(count, size)]
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, blocks(count, size)))
