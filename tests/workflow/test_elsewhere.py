"""The workflow on Slurm, from a wheel, and inside another workflow."""

import os
import resource
import subprocess
import sys
import zipfile

import pytest
from building import command, run, simulated, table
from conftest import lacking

from omicast.paths import WORKFLOW
from omicast.simulate.cohort import OUTCOMES

pytestmark = pytest.mark.xdist_group("elsewhere")


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """Two cohorts with the same layer names, run together."""
    folder = tmp_path_factory.mktemp("local")
    keys = {"outcomes": {"diagnosis": OUTCOMES["diagnosis"]}, "methods": ["linear"]}
    paths = [simulated(folder / f"{name} $HOME", name=name, seed=seed, **keys) for seed, name in enumerate("ab")]
    run(folder, "run", *paths)
    return folder, paths


def same_results(first, second):
    return all((first / name).read_text() == (second / name).read_text() for name in ("metrics.tsv", "splits.tsv"))


def test_a_second_run_does_nothing_and_one_cohort_leaves_the_other_alone(local):
    folder, paths = local
    assert not table(folder / "results/a/metrics.tsv").equals(table(folder / "results/b/metrics.tsv"))
    assert "Nothing to be done" in run(folder, "run", *paths)
    paths[1].with_name("rna.tsv").write_text(paths[1].with_name("rna.tsv").read_text() + "\n")
    printed = run(folder, "run", *paths, "-n")
    assert "cohort=b" in printed and "cohort=a" not in printed


def test_runs_that_cannot_write_fail_and_two_at_once_then_finish_with_the_same_results(local, tmp_path):
    folder, paths = local

    def inputs():
        files = [file for path in paths for file in path.parent.rglob("*")]
        return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in files}

    def start(path, most_bytes=resource.RLIM_INFINITY):
        return subprocess.Popen(
            [command("omicast"), "run", path, "--cores", "1"],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        )

    before = inputs()
    # A limit on file sizes fails a write halfway, as a full disk does: here in a layer, and in a method's scores.
    for path, most_bytes in zip(paths, (30_000, 150_000), strict=True):
        failing = start(path, most_bytes)
        printed = failing.communicate()[0]
        assert failing.returncode == 1 and "File too large" in printed, printed
        assert not [file for file in (tmp_path / "results").rglob("*") if file.stat().st_size == most_bytes]
    for running in [start(path) for path in paths]:
        printed = running.communicate()[0]
        assert running.returncode == 0, printed
    assert all(same_results(tmp_path / "results" / name, folder / "results" / name) for name in "ab")
    assert inputs() == before


def test_slurm_gives_the_scores_of_a_local_run(local, shared, tool, tmp_path):
    tool("slurmctld"), tool("conda")
    if os.geteuid():
        lacking("root, to start Slurm")
    words = ["--profile", "slurm", "--directory", tmp_path, "--config", f"cohort={local[1][0]}"]
    # This Slurm has no network, like many compute nodes, and no accounting.
    run(WORKFLOW, *words, "--conda-create-envs-only", program="snakemake")
    listing = 'squeue --states all --noheader --format "%T %P %k" > "$0"'
    script = ["bash", "-c", f'"$@" && {listing}', tmp_path / "jobs", command("snakemake"), *words]
    script += ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]
    environment = os.environ | {"SBATCH_PARTITION": "main"}
    done = subprocess.run(
        [shared / "tools" / "with_slurm.sh", *script], cwd=WORKFLOW, env=environment, capture_output=True, timeout=900
    )
    assert done.returncode == 0, done.stderr.decode()
    assert same_results(tmp_path / "results" / "a", local[0] / "results" / "a")
    jobs = (tmp_path / "jobs").read_text().splitlines()
    assert len(jobs) == 4 and all(job.startswith("COMPLETED main") for job in jobs)


def test_the_wheel_carries_the_workflow_and_another_workflow_can_import_it(local, tmp_path, monkeypatch):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=WORKFLOW, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    (tmp_path / "Snakefile").write_text(
        f"""from omicast.paths import WORKFLOW
assert "bundled" in WORKFLOW.parts
module models:
    snakefile: WORKFLOW / "Snakefile"
    config: {{"cohort": {str(local[1][0])!r}}}
use rule * from models as omicast_*
"""
    )
    run(tmp_path, "--cores", "2", program="snakemake")
    assert same_results(tmp_path / "results" / "a", local[0] / "results" / "a")
    assert "bundled/profiles/slurm" in run(tmp_path, "run", local[1][0], "-n", "--profile", "slurm-gpu")
