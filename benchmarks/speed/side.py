"""Times one side of a row. It runs in a process of its own, in either environment, so it needs only Python.

A side is a function that does its imports and returns the work: a function from the input files to the answer.
"""

import importlib
import pickle
import re
import resource
import sys
import time
from pathlib import Path


def main(request: Path) -> None:
    start = time.perf_counter()
    module, name, arguments, runs = pickle.loads(request.read_bytes())
    work = getattr(importlib.import_module(module), name)(*arguments)
    imports, seconds, answer = time.perf_counter() - start, [], None
    for _ in range(runs):
        del answer
        start = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - start)
    # This process's own ru_maxrss would start from its parent's.
    own = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    peak = 1024 * max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    with request.open("wb") as file:
        pickle.dump((imports, seconds, peak, answer), file, protocol=5)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
