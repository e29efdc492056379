"""Results follow replaced inputs, and never look current when they are not. Every path here contains braces."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import yaml
from building import command, run, simulated

from omicast.cohort.file import load_cohort
from omicast.simulate.cohort import OUTCOMES
from omicast.simulate.reads import write_read_cohort
from omicast.workflow.plan import Plan

pytestmark = pytest.mark.xdist_group("stale")
COHORT = "als {cohort} {/cohort.yaml"
OLD_TIME = (1e9, 1e9)
SUMMARIES = {"report.html", "verdict.txt", "metrics.tsv", "claims.tsv"}


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    """A finished project and a backup of it."""
    project = tmp_path_factory.mktemp("stale") / "project {x}"
    outcomes = {"diagnosis": OUTCOMES["diagnosis"]}
    simulated((project / COHORT).parent, donors=40, methods=["linear"], outcomes=outcomes)
    assert "Report: " in run(project, "run", COHORT, "-c1")
    return project, shutil.copytree(project, project.with_name("backup"))


@pytest.fixture
def project(finished_project):
    """Restored at its own path, since a cohort's absolute paths are parameters of its jobs."""
    project, backup = finished_project
    shutil.rmtree(project)
    return shutil.copytree(backup, project)


def replace_with_older_file(path, content=None):
    """By default swaps the names of two samples, which keeps the size."""
    if content is None:
        content = path.read_text().replace("S0001", "\0").replace("S0002", "S0001").replace("\0", "S0002")
    replacement = path.with_name("replacement")
    replacement.write_text(content)
    os.utime(replacement, OLD_TIME)
    replacement.replace(path)


def get_input(project, name):
    return (project / COHORT).with_name(name)


def list_planned_layers(project):
    return set(re.findall(r"wildcards: .*layer=(\w+)", run(project, "run", COHORT, "-n")))


def list_current_summaries(project):
    return {name for name in SUMMARIES if (project / "results" / "cohort" / name).exists()}


def test_an_older_table_reruns_its_layer_after_a_dry_run(project):
    table_path = get_input(project, "rna.tsv")
    predictions_path = project / "results/cohort/linear/predictions.tsv"
    previous_predictions = predictions_path.read_text()
    replace_with_older_file(table_path)
    replace_with_older_file(get_input(project, "protein.tsv"), get_input(project, "protein.tsv").read_text())
    ctime_ns = table_path.stat().st_ctime_ns
    assert list_planned_layers(project) == {"rna"}
    assert list_current_summaries(project) == SUMMARIES
    assert f"Updated input files: {table_path}" in run(project, "run", COHORT, "-c1")
    assert predictions_path.read_text() != previous_predictions
    assert list_current_summaries(project) == SUMMARIES
    assert not list(project.rglob("*.outdated"))
    assert table_path.stat().st_ctime_ns == ctime_ns
    assert "Nothing to be done" in run(project, "run", COHORT)


def test_an_upstream_target_outdates_the_summaries_and_leaves_other_jobs_pending(project):
    replace_with_older_file(get_input(project, "samples.tsv"))
    run(project, "run", COHORT, "results/cohort/layers/rna.h5ad")
    assert list_current_summaries(project) == set()
    assert {path.stem for path in project.rglob("*.outdated")} == SUMMARIES
    assert list_planned_layers(project) == {"protein"}


def test_a_killed_run_keeps_the_rerun_pending(project):
    replace_with_older_file(get_input(project, "rna.tsv"))
    with subprocess.Popen([command("omicast"), "run", COHORT, "-c1"], cwd=project, start_new_session=True) as process:
        while list_current_summaries(project) and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    assert list_current_summaries(project) == set()
    assert list_planned_layers(project) == {"rna"}


def test_a_failed_job_leaves_no_current_summary(project):
    table_path = get_input(project, "rna.tsv")
    (project / "results/cohort/claims.tsv").write_text("claim\n")
    header, first_row, *rows = table_path.read_text().splitlines(keepends=True)
    negative_row = re.sub(r"\t\d+", "\t-5", first_row)
    replace_with_older_file(table_path, "".join([header, negative_row, *rows]))
    assert "layer=rna failed" in run(project, "run", COHORT, "-c1", status=1)
    assert list_current_summaries(project) == set()
    assert not (project / "results/cohort/claims.tsv").exists()


def test_a_replaced_input_that_fails_the_check_leaves_no_current_summary(project):
    replace_with_older_file(get_input(project, "samples.tsv"), "sample\nunknown\n")
    run(project, "run", COHORT, "-n", status=2)
    assert list_current_summaries(project) == SUMMARIES
    run(project, "run", COHORT, status=2)
    assert list_current_summaries(project) == set()


def test_a_target_that_no_summary_depends_on_leaves_them_current(project):
    assert "rule splits" in run(project, "run", COHORT, "results/cohort/splits.tsv", "--force")
    assert list_current_summaries(project) == SUMMARIES


def test_touch_accepts_a_replaced_input(project):
    replace_with_older_file(get_input(project, "rna.tsv"))
    run(project, "run", COHORT, "--touch")
    assert "Nothing to be done" in run(project, "run", COHORT, "-n")


def test_results_without_records_are_kept_and_tracked_from_then_on(project):
    shutil.rmtree(project / "results/cohort/.omicast")
    assert "Nothing to be done" in run(project, "run", COHORT)
    replace_with_older_file(get_input(project, "protein.tsv"))
    assert list_planned_layers(project) == {"protein"}


def test_an_older_saved_model_is_applied_again(project):
    model_directory = shutil.copytree(project / "results/cohort/linear/model", project / "model")
    content = yaml.safe_load((project / COHORT).read_text()) | {"apply": {"saved": str(model_directory)}}
    del content["methods"]
    cohort_path = get_input(project, "scored.yaml")
    cohort_path.write_text(yaml.safe_dump(content))
    arguments = ["run", cohort_path, "results/scored/saved/predictions.tsv", "-c1"]
    run(project, *arguments)
    for path in (project / "results/cohort/clinical/model").glob("[!.]*"):
        os.utime(shutil.copy(path, model_directory), OLD_TIME)
    assert re.findall(r"^rule (\w+):", run(project, *arguments, "-n"), re.MULTILINE) == ["apply_model"]


@pytest.mark.parametrize("subcommand", ["check", "run"])
def test_another_cohort_with_the_default_name_is_refused(project, subcommand):
    simulated(project / "ra", donors=40, seed=1)
    output = run(project, subcommand, "ra/cohort.yaml", status=2)
    assert f"results/cohort holds the results of another cohort file, {project / COHORT}." in output
    assert "'name: ra'" in output
    assert list_current_summaries(project) == SUMMARIES


@pytest.mark.parametrize(
    "arguments", [("check", COHORT, "--results", "out{x}"), ("run", COHORT, "--config", "results=out{x}")]
)
def test_a_results_directory_with_braces_is_refused(project, arguments):
    assert "The results directory 'out{x}' contains '{'" in run(project, *arguments, status=2)
    assert not (project / "out{x}").exists()


def test_an_older_fastq_file_reruns_the_jobs_of_its_own_sample(tmp_path):
    cohort_path = write_read_cohort(tmp_path / "reads {x}", people=12, genes=4, depth=1)
    layer = Plan(load_cohort(cohort_path), Path("results")).sequenced["variants"]
    first_sample, second_sample, *_ = layer.samples
    arguments = ["run", cohort_path, *layer.counted(first_sample), *layer.counted(second_sample), "-c1"]
    run(tmp_path, *arguments)
    fastq_path = layer.samples[first_sample].files[0]
    os.utime(shutil.copy(layer.samples[second_sample].files[0], fastq_path), OLD_TIME)
    assert re.findall(r"wildcards: .*sample=(\w+)", run(tmp_path, *arguments, "-n")) == [first_sample]
