import pytest
from building import edit_table, simulated

from omicast.cohort.file import load_cohort
from omicast.cohort.schema import Cohort
from omicast.errors import InputError
from omicast.workflow.layer_plan import LayerPlan


def load_with_job_copy(path):
    cohort = load_cohort(path)
    return cohort, Cohort.model_validate_json(LayerPlan(cohort, path.parent / "results").design_part())


def test_none_unsets_the_key_and_turns_off_its_inference(tmp_path):
    for cohort in load_with_job_copy(simulated(tmp_path, donor="None")):
        assert (cohort.donor, cohort.infers_donor, cohort.infers_batch) == (None, False, True)
    for cohort in load_with_job_copy(simulated(tmp_path, batch="none")):
        assert (cohort.batch, cohort.infers_donor, cohort.infers_batch) == (None, True, False)


def test_none_names_a_column_if_the_sheet_has_one(tmp_path):
    path = simulated(tmp_path, donor="none")
    edit_table(tmp_path / "samples.tsv", lambda sheet: sheet.rename(columns={"patient": "None"}))
    for cohort in load_with_job_copy(path):
        assert (cohort.donor, cohort.infers_donor) == ("none", True)


def test_the_flags_are_not_keys_of_the_cohort_file(tmp_path):
    with pytest.raises(InputError, match="unknown key 'infers_donor'"):
        load_cohort(simulated(tmp_path, infers_donor=False))
