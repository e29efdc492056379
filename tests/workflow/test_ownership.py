"""Which cohort files may write to an existing results directory."""

import shutil

import pytest
import yaml

from omicast.cohort.file import load_cohort
from omicast.errors import InputError
from omicast.workflow.ownership import Ownership


def write_cohort(path, data_label=None, **keys):
    """With `data_label`, also writes a sheet and a table whose content is specific to that label."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if data_label:
        path.with_name("samples.csv").write_text(f"sample\n{data_label}\n")
        path.with_name("rna.csv").write_text(f"gene,{data_label}\nG,1\n")
    path.write_text(yaml.safe_dump({"samples": "samples.csv", "layers": {"rna": {"table": "rna.csv"}}} | keys))
    return path


def record_run(path, results_directory):
    ownership = Ownership(path, load_cohort(path), results_directory)
    ownership.record_owner()
    (ownership.cohort_directory / "verdict.txt").write_text(str(path))


def assert_accepted(path, results_directory):
    record_run(path, results_directory)
    assert (results_directory / "cohort" / "verdict.txt").read_text() == str(path)


def assert_refused(path, results_directory):
    with pytest.raises(InputError, match="holds the results of another cohort file"):
        record_run(path, results_directory)


@pytest.fixture
def project(tmp_path):
    """A project in which als/cohort.yaml has been run."""
    project = tmp_path / "project"
    record_run(write_cohort(project / "als" / "cohort.yaml", "als"), project / "results")
    return project


@pytest.mark.parametrize("keys", [{}, {"name": "cohort"}])
def test_another_cohort_with_the_same_name_is_refused(project, keys):
    assert_refused(write_cohort(project / "ra" / "cohort.yaml", "ra", **keys), project / "results")


def test_another_cohort_is_refused_after_the_first_was_deleted(project):
    shutil.rmtree(project / "als")
    assert_refused(write_cohort(project / "ra" / "cohort.yaml", "ra"), project / "results")


def test_a_default_name_is_refused_on_the_same_data_even_in_a_moved_project(project):
    write_cohort(project / "ra" / "cohort.yaml", "als", where={"sample": "als"})
    assert_refused(project / "ra" / "cohort.yaml", project / "results")
    moved = project.rename(project.with_name("moved"))
    assert_refused(moved / "ra" / "cohort.yaml", moved / "results")


def test_the_same_file_is_accepted_with_other_data_in_a_moved_or_copied_project(project):
    assert_accepted(write_cohort(project / "als" / "cohort.yaml", "edited"), project / "results")
    moved = project.rename(project.with_name("moved"))
    assert_accepted(write_cohort(moved / "als" / "cohort.yaml", "edited again"), moved / "results")
    copied = shutil.copytree(moved, project.with_name("copied"))
    assert_accepted(copied / "als" / "cohort.yaml", copied / "results")


def test_a_renamed_cohort_directory_is_accepted_and_stays_the_only_owner(project):
    (project / "als").rename(project / "renamed")
    assert_accepted(project / "renamed" / "cohort.yaml", project / "results")
    assert_refused(write_cohort(project / "ra" / "cohort.yaml", "als"), project / "results")


def test_an_explicit_name_on_the_same_data_shares_the_directory_with_the_first_file(project):
    assert_accepted(write_cohort(project / "als" / "variant.yaml", name="cohort", audit=True), project / "results")
    assert_accepted(project / "als" / "cohort.yaml", project / "results")


@pytest.mark.parametrize("deleted_file", [".omicast/owners.json", "verdict.txt"])
def test_a_directory_without_a_record_or_without_results_is_taken_over(project, deleted_file):
    (project / "results" / "cohort" / deleted_file).unlink()
    assert_accepted(write_cohort(project / "ra" / "cohort.yaml", "ra"), project / "results")
    assert_refused(project / "als" / "cohort.yaml", project / "results")
