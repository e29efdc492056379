"""What every job shares: timing a side, watching its memory, and the shape of a comparison."""

import contextlib
import os
import pickle
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
PEERS = ROOT / "benchmarks/peers/.pixi/envs/default/bin/python"
OMICAST = Path(sys.executable).with_name("omicast")
CORES = 2
LIMIT_SECONDS = 360
"""For one side, so that a side that hangs costs only its own row."""

type Side = Callable[..., Callable[[], Any]]


class Unavailable(Exception):
    """The row cannot run on this machine."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    """The median of the runs after the first, or the only run."""
    start_up: float
    """Imports, and what the first run took longer: compiling, or loading compiled kernels."""
    peak: int
    """Bytes, with the interpreter's."""
    answer: Any


@dataclass(frozen=True)
class Comparison:
    ours: Timing
    peer: Timing
    agree: bool | None
    """None where the answers could not be compared."""
    note: str
    """What was compared, and anything that was scaled."""
    lower_score: bool = False
    """For a target that holds only at no lower score."""


@dataclass(frozen=True)
class Bench:
    folder: Path
    """Holds the inputs, which rows may share. Sides run in it."""
    log: Path
    cohorts: Path
    tiny: bool

    def size[T](self, full: T, tiny: T) -> T:
        return tiny if self.tiny else full

    def cohort(self, name: str) -> Path:
        if not (path := self.cohorts / f"{name}.yaml").exists():
            raise Unavailable(f"no {path.name} in COHORTS")
        return path

    def need(self, *programs: str) -> None:
        if missing := [program for program in programs if not shutil.which(program)]:
            raise Unavailable(f"the PATH lacks {', '.join(missing)}")

    def time(self, side: Side, *arguments: object, runs: int) -> Timing:
        """In omicast's environment."""
        return self._time(sys.executable, side, arguments, runs)

    def time_peer(self, side: Side, *arguments: object, runs: int) -> Timing:
        """In the peers' environment."""
        if not PEERS.exists():
            raise Unavailable("the peers are not installed; `make bench` installs them")
        return self._time(PEERS, side, arguments, runs)

    def _time(self, python: str | Path, side: Side, arguments: Sequence[object], runs: int) -> Timing:
        request = self.folder / "side.pickle"
        request.write_bytes(pickle.dumps((side.__module__, side.__name__, arguments, runs)))
        search = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        variables = os.environ | {"PYTHONPATH": search, "PYTHONHASHSEED": "0"}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)
        with self.log.open("a") as log:
            command = [python, "-m", "benchmarks.speed.side", request]
            # Sampling slows a process a little, and the side knows its own peak and that of a lone child.
            shared = watch(command, LIMIT_SECONDS, 3, cwd=self.folder, env=variables, stdout=log, stderr=log)
        with request.open("rb") as file:
            imports, (first, *later), peak, answer = pickle.load(file)
        seconds = statistics.median(later or [first])
        return Timing(seconds, imports + max(first - seconds, 0), max(peak, shared), answer)


def watch(command: Sequence[str | Path], limit: float | None = None, least: int = 1, **options: Any) -> int:
    """Runs a command, and gives the peak of its processes' proportional set sizes.

    They are sampled twice a second, while there are `least` of them.
    """
    import psutil

    start, peak = time.monotonic(), 0
    run = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0, **options)
    try:
        while run.poll() is None:
            if limit and time.monotonic() - start > limit:
                raise subprocess.TimeoutExpired(Path(command[0]).name, limit)
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(run.pid)
                family = [process, *process.children(recursive=True)]
                if len(family) >= least:
                    peak = max(peak, sum(one.memory_full_info().pss for one in family))
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.wait(0.5)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, Path(command[0]).name)
    return peak


def call(*words: object, **options: Any) -> None:
    subprocess.run(list(map(str, words)), check=True, **options)


def printed(*words: object) -> str:
    return subprocess.check_output(list(map(str, words)), text=True)
