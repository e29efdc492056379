"""A worker: runs the scripts whose paths arrive on its input, and answers each with a byte."""

import gc
import json
import os
import runpy
import sys

import psutil

MOST_IDLE_BYTES = 800 * 2**20
"""Snakemake counts no memory for a worker between jobs, so one that holds more ends."""


def serve(answers: int) -> None:
    os.set_inheritable(answers, False)
    search_path = sys.path.copy()
    for line in sys.stdin:
        runpy.run_path(json.loads(line), run_name="__main__")
        sys.path[:] = search_path
        sys.stdout.flush()
        gc.collect()
        # Mapped libraries, such as torch's CUDA ones, are shared between workers and can be evicted.
        memory = psutil.Process().memory_info()
        if memory.rss - getattr(memory, "shared", 0) > MOST_IDLE_BYTES:
            return
        os.write(answers, b".")


if __name__ == "__main__":
    try:
        serve(int(sys.argv[1]))
    except KeyboardInterrupt:
        sys.exit(130)  # Ctrl-C reaches every worker, and each would print a traceback.
    os._exit(0)  # Unloading the libraries would take up to a second.
