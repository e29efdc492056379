"""Runs one job's script after another in the same interpreter, since most jobs take less time than their imports.

Snakemake has no setting for this, so its class for Python scripts is replaced. A job that needs a process of its
own, for its threads, its GPU or its environment, gets one from Snakemake as usual.
"""

import atexit
import json
import os
import subprocess
import sys
from queue import Empty, SimpleQueue

import snakemake.script

THREAD_VARIABLES = (*(f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL")), "VECLIB_MAXIMUM_THREADS")


class Worker:
    """The other end is `worker_loop`, which ends with its input, and so with this process."""

    def __init__(self, temporary: str) -> None:
        environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | {"TMPDIR": temporary}
        reading, writing = os.pipe()
        command = [sys.executable, "-P", "-m", "omicast.workflow.worker_loop", str(writing)]
        self.process = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, env=environment, pass_fds=[writing])
        self.answers = os.fdopen(reading, "rb", buffering=0)
        os.close(writing)
        atexit.register(self.process.communicate)

    def run(self, script: str) -> int | None:
        """None if it takes another script. Else it has ended, as after a failure, with this shell status."""
        assert self.process.stdin
        self.process.stdin.write(f"{json.dumps(script)}\n".encode())
        if self.answers.read(1):
            return None
        return status if (status := self.process.wait()) >= 0 else 128 - status


class ScriptInWorker(snakemake.script.PythonScript):  # type: ignore[misc]
    def execute_script(self, fname: str, edit: bool = False) -> None:
        apart = (self.conda_env, self.container_img, self.env_modules, self.shadow_dir, self.bench_record)
        if self.threads > 1 or self.resources.get("gpu") or any(apart):
            super().execute_script(fname, edit)
            return
        temporary = self.resources.get("tmpdir", "")
        idle = _IDLE.setdefault(temporary, SimpleQueue())
        try:
            while (worker := idle.get_nowait()).process.poll() is not None:
                pass  # The system killed it while it waited.
        except Empty:
            worker = Worker(temporary)
        if (status := worker.run(fname)) is None:
            idle.put(worker)
        elif status:
            # Snakemake prints the traceback of an error that is raised anywhere but in its own code.
            self._execute_cmd(f"exit {status}")


_IDLE: dict[str, SimpleQueue[Worker]] = {}


def share_interpreters() -> None:
    snakemake.script.PythonScript = ScriptInWorker
