"""A saved model on a layer in another unit, from another platform, or with a site on the other strand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from building import edit_table, loaded, simulated
from filesets import read_fileset, write_fileset

from omicast.check import check_cohort
from omicast.cohort.file import load_cohort
from omicast.errors import InputError
from omicast.evaluation.external import apply_model
from omicast.evaluation.saved_model import Model
from omicast.evaluation.scale_references import ScaleReferences
from omicast.methods.registry import make_method
from omicast.simulate.assays import Assay
from omicast.simulate.genotypes import Chip, write_gwas_cohort

ASSAYS = {"rna": Assay("expression", 300, "GENE")}
KEYS = {"donors": 160, "effect": 2, "outcomes": {"diagnosis": {"class": "diagnosis"}}}
IDS = [f"S{number:04d}" for number in range(1, 161)]


@pytest.fixture
def model(tmp_path):
    training = loaded(simulated(tmp_path, ASSAYS, where={"sample": IDS[:100]}, **KEYS))
    Model.fit("linear", make_method("linear", {}), *training).save(tmp_path / "model")
    return Model.load(tmp_path / "model")


def write_new_cohort(directory, sample_ids=IDS[100:], **keys):
    return simulated(directory, ASSAYS, where={"sample": sample_ids}, apply={"saved": "model"}, **KEYS | keys)


def score_cohort(model, path, change=np.copy, shifts=None):
    data, design = loaded(path)
    changed = data.with_values({"rna": change(data.layers["rna"].values).astype(np.float32)})
    scores = apply_model("saved", model, changed, design, shifts)
    return scores.predictions["diagnosis"].values[:, 1], " ".join(scores.notes)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda values: values + 2, r"multiplied by (3\.9|4)"),
        (lambda values: values - 1, r"multiplied by 0\.(49|5)"),
        (lambda values: values * np.log(2), "natural logarithms in place of log2"),
        (lambda values: values * np.log10(2), "log10 in place of log2"),
    ],
)
def test_other_unit_is_refused_with_its_cause_and_aligned_on_request(tmp_path, model, change, cause):
    path = write_new_cohort(tmp_path)
    expected, notes = score_cohort(model, path)
    assert "rescaled" not in notes
    for refusing_model in (model, replace(model, scales=ScaleReferences())):
        with pytest.raises(InputError, match=cause + r".*'shifts: \{rna: accept\}'.*'shifts: \{rna: align\}'"):
            score_cohort(refusing_model, path, change)
    actual, notes = score_cohort(model, path, change, {"rna": "align"})
    assert np.mean((actual > 0.5) == (expected > 0.5)) >= 0.95
    assert "60 of 60 samples" in notes


def test_other_platform_is_aligned_identically_alone_and_in_a_cohort(tmp_path, model):
    offsets = np.random.default_rng(0).normal(-1.5, 0.6, 300)
    in_cohort, notes = score_cohort(model, write_new_cohort(tmp_path), lambda values: values + offsets)
    assert "rescaled on its own" in notes
    expected = score_cohort(model, write_new_cohort(tmp_path), lambda values: values + offsets + 3.5)[0]
    np.testing.assert_allclose(in_cohort, expected, atol=1e-4)
    alone = score_cohort(model, write_new_cohort(tmp_path, IDS[100:101]), lambda values: values + offsets)[0]
    np.testing.assert_allclose(alone, in_cohort[:1], atol=1e-6)


def test_cohort_with_a_third_of_its_samples_in_another_unit_is_refused(tmp_path, model):
    with pytest.raises(InputError, match="20 of 60 samples"):
        score_cohort(model, write_new_cohort(tmp_path), lambda values: values + 2 * (np.arange(60) < 20)[:, None])


@pytest.mark.usefixtures("model")
def test_check_refuses_another_unit_unless_the_cohort_file_accepts_it(tmp_path):
    def check_scaled_table(**keys):
        path = write_new_cohort(tmp_path, **keys)
        edit_table(tmp_path / "rna.tsv", lambda table: pd.concat([table.feature, table[IDS].astype(float) * 4], axis=1))
        return " ".join(check_cohort(load_cohort(path), read_values=True))

    with pytest.raises(InputError, match="'rna': it is on another scale"):
        check_scaled_table()
    assert "'rna' is used as given" in check_scaled_table(shifts={"rna": "accept"})


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize(
    ("shifts", "message"), [({"mrna": "accept"}, "no such layer or covariate"), ({"age": "align"}, "does not apply")]
)
def test_invalid_shifts_are_refused(tmp_path, shifts, message):
    with pytest.raises(InputError, match=message):
        check_cohort(load_cohort(write_new_cohort(tmp_path, shifts=shifts)), read_values=False)


def test_strand_flip_that_leaves_the_bim_unchanged_is_corrected_and_reported(tmp_path):
    path = write_gwas_cohort(tmp_path / "cohort.yaml", Chip(400), people=400)
    copies, bim, fam = read_fileset(tmp_path / "genotypes")
    row = len(bim) // 2
    is_case = loaded(path)[1].samples.outcomes["status"].codes == 1
    copies[row] = np.random.default_rng(0).binomial(2, 0.3 + 0.3 * (is_case - is_case.mean()))
    bim.loc[row, ["counted", "other"]] = ["A", "T"]
    write_fileset(tmp_path / "genotypes", copies, bim, fam)
    model = Model.fit("linear", make_method("linear", {}), *loaded(path))
    expected = apply_model("saved", model, *loaded(path))
    assert not any("A/T or C/G" in note for note in expected.notes)
    copies[row] = 2 - copies[row]
    write_fileset(tmp_path / "genotypes", copies, bim, fam)
    actual = apply_model("saved", model, *loaded(path))
    np.testing.assert_allclose(actual.predictions["status"].values, expected.predictions["status"].values)
    assert f"read from the other strand, as their allele frequencies indicate: snp{row}." in actual.notes[-1]
