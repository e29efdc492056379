"""From omics files to disease models whose scores can be trusted."""

import os

from omicast.threads import get_requested_thread_count

__version__ = "0.3.0"

# Snakemake tells a job its threads through the variables of OpenMP and BLAS. These libraries have their own.
if _thread_count := get_requested_thread_count():
    for _library in ("POLARS_MAX", "RAYON_NUM", "NUMBA_NUM"):
        os.environ.setdefault(f"{_library}_THREADS", str(_thread_count))
