import os
import signal
import subprocess
import sys

import pytest

from omicast.workflow.memory_limit import get_memory_limit_mb
from omicast.workflow.workers import Worker

SNAKEFILE = """
from omicast.workflow.workers import share_interpreters

share_interpreters()

rule all:
    input: "a.1", "b.1", "c.2"

rule job:
    input: lambda w: {"a": [], "b": "a.1", "c": "b.1"}[w.name]
    output: "{name}.{threads}"
    threads: lambda w: int(w.threads)
    script: "job.py"
"""
JOB = """
import os, pathlib
pathlib.Path(snakemake.output[0]).write_text(f"{os.getpid()} {os.environ['OMP_NUM_THREADS']}")
"""


def test_jobs_of_one_thread_share_an_interpreter_that_ends_with_the_run(tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    (tmp_path / "job.py").write_text(JOB)
    subprocess.run([sys.executable, "-m", "snakemake", "--cores", "2"], cwd=tmp_path, check=True)
    a, b, c = ((tmp_path / name).read_text().split() for name in ("a.1", "b.1", "c.2"))
    assert a == b != c
    assert (a[1], c[1]) == ("1", "2")
    with pytest.raises(ProcessLookupError):
        os.kill(int(a[0]), 0)


@pytest.mark.parametrize("options", [["--jobs", "2"], ["--cores", "2", "--resources", "mem_mb=500"]])
def test_a_job_gets_at_most_the_memory_of_the_machine_or_of_the_user(tmp_path, options):
    rule = 'rule a:\n    output: "a"\n    resources: mem_mb=10**9\n    shell: "echo {resources.mem_mb} > a"\n'
    start = "from omicast.workflow.resources import share_memory\nshare_memory(workflow)\n"
    (tmp_path / "Snakefile").write_text(start + rule)
    subprocess.run([sys.executable, "-m", "snakemake", *options], cwd=tmp_path, check=True)
    assert int((tmp_path / "a").read_text()) == (500 if options[2:] else get_memory_limit_mb())


@pytest.mark.parametrize(
    ("code", "status"),
    [("raise SystemExit(2)", 2), ("1 / 0", 1), ("import os; os.kill(os.getpid(), 9)", 128 + signal.SIGKILL)],
)
def test_a_job_fails_with_the_status_that_it_would_have_alone(tmp_path, code, status):
    (script := tmp_path / "a job.py").write_text(code)
    assert Worker(str(tmp_path)).run(str(script)) == status


def test_an_interrupted_worker_ends_without_a_traceback(tmp_path, capfd):
    (script := tmp_path / "job.py").write_text("import signal; signal.signal(2, signal.default_int_handler)")
    worker = Worker(str(tmp_path))
    assert worker.run(str(script)) is None
    worker.process.send_signal(signal.SIGINT)
    assert (worker.process.wait(), capfd.readouterr().err) == (128 + signal.SIGINT, "")


def test_a_worker_that_holds_much_memory_takes_no_other_job(tmp_path):
    (small := tmp_path / "small.py").write_text("")
    (large := tmp_path / "large.py").write_text("import os; os.held = b'x' * 900 * 2**20")
    worker = Worker(str(tmp_path))
    assert [worker.run(str(small)), worker.run(str(large))] == [None, 0]
