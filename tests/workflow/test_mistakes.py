"""Each mistake gets one message, from every way in, before any job starts."""

import pytest
from building import edit_table, run, simulated

from omicast.cli import snakemake_arguments
from omicast.errors import InputError
from omicast.paths import WORKFLOW
from omicast.simulate.demo import write_demo
from omicast.workflow.settings import load_cohorts

MISTAKES = {
    "misspelt key": ({"covariats": ["age"]}, None, "unknown key 'covariats'. Did you mean 'covariates'?"),
    "missing file": ({"samples": "sample.tsv"}, None, "sample.tsv does not exist. Did you mean 'samples.tsv'?"),
    "other ids": ({}, lambda sheet: sheet.assign(sample="id" + sheet["sample"]), "idS0001"),
    "one class": ({}, lambda sheet: sheet.assign(diagnosis="case"), "only one class"),
    "misspelt method": ({"methods": ["lineer"]}, None, "There is no method 'lineer'. Did you mean 'linear'?"),
}
WAYS_IN = {
    "check": ("omicast", "check", "cohort.yaml"),
    "run": ("omicast", "run", "cohort.yaml"),
    "snakemake": ("snakemake", "--snakefile", WORKFLOW / "Snakefile", "--config", "cohort=cohort.yaml"),
}


@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize("mistake", MISTAKES)
def test_one_message_and_no_job(tmp_path, mistake, way):
    keys, change, message = MISTAKES[mistake]
    simulated(tmp_path, **keys)
    if change:
        edit_table(tmp_path / "samples.tsv", change)
    printed = run(tmp_path, *WAYS_IN[way][1:], program=WAYS_IN[way][0], status=2)
    (error,) = [line for line in printed.splitlines() if line.startswith("omicast: error:")]
    assert message in error
    assert "Traceback" not in printed and '  File "' not in printed
    assert not (tmp_path / "results").exists()


def test_a_target_of_a_method_that_is_not_run_is_explained(tmp_path):
    simulated(tmp_path)
    printed = run(tmp_path, "run", "cohort.yaml", "results/cohort/linear/model", status=2)
    assert "The cohort does not run 'linear'. Add it to 'methods'" in printed


def test_check_lists_every_problem_at_once(tmp_path):
    simulated(tmp_path, methods={"forest": {"tres": 5}}, outcomes={"y": {"class": "diagnsis"}})
    printed = run(tmp_path, "check", "cohort.yaml", status=2)
    assert "Did you mean 'trees'?" in printed and "Did you mean 'diagnosis'?" in printed


def test_check_says_what_would_run(tmp_path):
    simulated(tmp_path, methods=["forest", "stack"])
    printed = run(tmp_path, "check", "cohort.yaml")
    assert "Methods: chance, clinical, forest, stack; scored by stratified 3-fold cross-validation." in printed
    assert printed.endswith("cohort.yaml: ready to run.\n")


@pytest.mark.parametrize(
    ("config", "message"),
    [({}, "No cohort is named"), ({"cohorts": "x"}, "Did you mean 'cohort'"), ({"cohort": ["P", "P"]}, "would share")],
)
def test_a_wrong_config_is_explained(tmp_path, config, message):
    path = str(simulated(tmp_path))
    with pytest.raises(InputError, match=message):
        load_cohorts({key: [path] * len(value) for key, value in config.items()})


def test_the_users_own_config_does_not_displace_the_cohort(tmp_path):
    words = snakemake_arguments([tmp_path / "a.yaml"], ["--config=methods=[linear]", "-n"])
    assert words[2:] == ["--config", f'cohort=["{tmp_path}/a.yaml"]', "methods=[linear]", "-n"]


def test_the_demo_overwrites_nothing(tmp_path):
    (tmp_path / "samples.tsv").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        write_demo(tmp_path)
    assert (tmp_path / "samples.tsv").read_text() == "mine"
