import numpy as np
import pandas as pd
import pytest
from building import edit_table, loaded, simulated, table

from omicast.errors import InputError
from omicast.evaluation.design import Design


def test_one_sample_under_two_ids_is_reported_and_shares_a_fold(tmp_path):
    path = simulated(tmp_path, validation={"folds": 5, "repeats": 4}, batch="none")
    edit_table(tmp_path / "rna.tsv", lambda rna: rna.assign(S0050=rna["S0003"]))
    design = loaded(path)[1]
    assert len(design.cautions) == 1
    assert "S0003 and S0050" in design.cautions[0]
    assert all((2 in split.test) == (49 in split.test) for split in design.splits.by_protocol["held_out"])


def test_the_outcome_among_the_features_is_reported(tmp_path):
    path = simulated(tmp_path, batch="none")
    case = table(tmp_path / "samples.tsv").set_index("sample")["diagnosis"].eq("case").astype(int)
    row = pd.DataFrame([{"feature": "group", **case}])
    edit_table(tmp_path / "protein.tsv", lambda protein: pd.concat([protein, row[protein.columns]]))
    assert loaded(path)[1].cautions == [
        "The layer 'protein' holds the outcome 'diagnosis' itself, as group. No model of that outcome may use it."
    ]


def test_a_batch_that_follows_the_class_is_reported(tmp_path):
    path = simulated(tmp_path, batch="site")
    assert loaded(path)[1].cautions == []
    edit_table(tmp_path / "samples.tsv", lambda sheet: sheet.assign(site=np.where(sheet.diagnosis == "case", "a", "b")))
    (caution,) = loaded(path)[1].cautions
    assert caution.startswith("'diagnosis' is confounded with batch, which alone predicts it with AUC 1.00")


def test_a_donor_level_layer_serves_all_its_samples_and_keeps_them_together(tmp_path):
    layers = {"rna": {"table": "rna.tsv", "kind": "counts"}, "genome": {"table": "genome.tsv", "id_column": "patient"}}
    path = simulated(tmp_path, second_samples=0.5, layers=layers, donor=None)
    patients = table(tmp_path / "samples.tsv")["patient"]
    genome = pd.DataFrame({"id": patients.unique(), "number": np.arange(1, 91)})
    genome[::-1].to_csv(tmp_path / "genome.tsv", sep="\t", index=False)
    data, design = loaded(path)
    assert data.layers["genome"].values[:, 0].tolist() == patients.str[1:].astype(int).tolist()
    assert len(set(zip(design.samples.donors, patients, strict=True))) == len(set(design.samples.donors)) == 90


def test_a_design_survives_saving(tmp_path):
    design = loaded(simulated(tmp_path, where={"site": ["north", "south"]}))[1]
    design.save(tmp_path / "design")
    assert repr(Design.load(tmp_path / "design")) == repr(design)
    assert len(design.samples.ids) == table(tmp_path / "samples.tsv")["site"].ne("west").sum()


def test_a_covariate_that_recodes_an_outcome_is_reported(tmp_path):
    path = simulated(tmp_path, covariates=["age", "arm", "diagnosis"], batch="none")
    edit_table(tmp_path / "samples.tsv", lambda sheet: sheet.assign(arm=np.where(sheet.diagnosis == "case", "x", "y")))
    assert loaded(path)[1].cautions == [
        "The covariate 'arm' is the outcome 'diagnosis' in another form. No model of that outcome may use it."
    ]


def test_studies_that_predict_the_outcome_must_be_named_as_batches(tmp_path):
    layers = {"rna": {"table": ["first.tsv", "second.tsv"], "kind": "counts"}}
    path = simulated(tmp_path, layers=layers, outcomes={"diagnosis": {"class": "diagnosis"}})
    rna, sheet = table(tmp_path / "rna.tsv").set_index("feature"), table(tmp_path / "samples.tsv")

    def divide(first):
        for name, own in (("first", first), ("second", ~first)):
            rna[sheet["sample"][own]].to_csv(tmp_path / f"{name}.tsv", sep="\t")

    divide(sheet.index < 45)
    assert "'study'" not in loaded(path)[1].confounders["diagnosis"]
    divide(sheet.diagnosis == "case")
    with pytest.raises(InputError, match=r"the study alone predicts 'diagnosis'.*Add 'batch: study'"):
        loaded(path)
    path.write_text(path.read_text() + "batch: study\n")
    assert loaded(path)[1].confounded == ["diagnosis"]


def test_a_cohort_of_constant_features_is_refused_before_any_fit(tmp_path):
    path = simulated(tmp_path, layers={"protein": {"table": "protein.tsv"}})
    edit_table(tmp_path / "protein.tsv", lambda protein: protein.assign(**dict.fromkeys(protein.columns[1:], "2.5")))
    with pytest.raises(InputError, match="Every feature of protein is constant"):
        loaded(path)
