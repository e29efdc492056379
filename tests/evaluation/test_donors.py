from dataclasses import replace

import numpy as np
import pytest
from building import classes, edit_table, loaded, samples_of, simulated, table

from omicast.cohort.file import load_cohort
from omicast.cohort.layer_file import StoredLayer
from omicast.cohort.schema import Cohort
from omicast.errors import InputError
from omicast.evaluation.donors import merge_donors
from omicast.report.hidden_ids import HiddenIds
from omicast.simulate.studies import draw_studies

FEATURE_COUNT = 300


def merge_simulated(values, labels, columns, donors=None, groups=None, **keys):
    columns = {header: np.asarray(column).astype(str) for header, column in columns.items()}
    samples = samples_of(classes(labels), donors, groups=groups)
    samples = replace(samples, layer_rows={"rna": np.arange(len(values))}, undeclared_columns=columns)
    features = np.arange(FEATURE_COUNT).astype(str)
    layer = StoredLayer(samples.ids, features, values.astype(np.float32), "expression", np.full(len(values), ""))
    cohort = Cohort.model_validate({"outcomes": {"y": {"class": "y"}}} | keys)
    return merge_donors(cohort, samples, {"rna": layer})


def draw_values(rng, *groupings, deviation=0.4):
    """Return unit noise plus an effect with the standard deviation `deviation` per group of each grouping."""
    values = rng.normal(size=(len(groupings[0]), FEATURE_COUNT))
    for groups in groupings:
        values += rng.normal(0, deviation, (groups.max() + 1, FEATURE_COUNT))[groups]
    return values


def is_same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.mark.parametrize("sizes", [[3] * 40, [1, 2, 3, 8] * 8, [2] * 12 + [1] * 80, [12] * 12])
def test_a_numeric_column_with_a_weak_donor_effect_is_inferred(sizes):
    rng = np.random.default_rng(0)
    donors = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    columns = {"age": rng.integers(30, 80, len(sizes))[donors], "x": rng.permutation(len(sizes))[donors]}
    samples, cautions = merge_simulated(draw_values(rng, donors), donors % 2, columns)
    assert samples.inferred_donor_columns == ("x",)
    assert is_same_partition(samples.donors, donors)
    assert len(cautions) == 1
    assert "'x'" in cautions[0]
    assert "'donor: none'" in cautions[0]


@pytest.mark.parametrize("header", ["host_subject_id", "x"])
def test_large_unbalanced_donors_with_a_blank_are_inferred(header):
    rng = np.random.default_rng(0)
    donors = np.repeat(np.arange(12), rng.integers(5, 45, 12))
    labels = np.append(donors[:-1].astype(str), "")
    assert merge_simulated(draw_values(rng, donors), donors % 2, {header: labels})[0].inferred_donor_columns == (
        header,
    )


def test_four_named_patients_are_too_few_to_split():
    donors = np.repeat(np.arange(4), 20)
    with pytest.raises(InputError, match="too few donors"):
        merge_simulated(draw_values(np.random.default_rng(0), donors), donors % 2, {"patient": donors})


def test_blanks_and_placeholders_are_in_no_group():
    donors = np.concatenate([np.repeat(np.arange(15), 2), np.arange(15, 75)])
    pairs = np.where(donors < 15, donors.astype(str), np.where(donors % 2, "", "Unknown"))
    samples = merge_simulated(draw_values(np.random.default_rng(0), donors), donors % 2, {"x": pairs})[0]
    assert is_same_partition(samples.donors, donors)


def test_groups_that_share_only_a_class_a_plate_or_a_smooth_covariate_are_not_donors():
    rng = np.random.default_rng(0)
    labels = np.arange(150) % 2
    plates = rng.integers(0, 6, 150)
    ages = rng.integers(20, 85, 150)
    values = draw_values(rng, labels, plates, deviation=1)
    values += np.column_stack([(ages - 50) / 15, np.sin(ages / 8)]) @ rng.normal(size=(2, FEATURE_COUNT))
    columns = {
        "age": ages,
        "age_text": [f"{age} y" for age in ages],
        "plate": plates,
        "ward": rng.permutation(50)[2 * rng.integers(0, 25, 150) + labels],
        "box": rng.permutation(48)[8 * plates + rng.integers(0, 8, 150)],
        "bmi": rng.normal(26, 4, 150).round(1),
    }
    samples, cautions = merge_simulated(values, labels, columns)
    assert cautions == []
    assert len(set(samples.donors)) == 150


def test_duplicates_do_not_make_age_a_donor_column():
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(75), 2)
    values = rng.normal(size=(75, FEATURE_COUNT))[sources]
    samples = merge_simulated(values, sources % 2, {"age": rng.integers(30, 80, 75)[sources]})[0]
    assert samples.inferred_donor_columns == ()
    assert is_same_partition(samples.donors, sources)


def test_an_array_redeposited_in_a_study_with_another_baseline_is_merged():
    drawn = draw_studies([{"case": 8, "control": 8}] * 3, 1000, effect=4, seed=0)
    values = drawn.values.astype(np.float32)
    values[40] = values[3] - values[:16].mean(axis=0) + values[32:].mean(axis=0)
    values[32:] += np.random.default_rng(0).normal(0, 3, 1000)
    samples = replace(samples_of(classes(np.arange(48) % 2)), layer_rows={"rna": np.arange(48)})
    layer = StoredLayer(samples.ids, np.arange(1000).astype(str), values, "expression", drawn.studies)
    donors = merge_donors(Cohort.model_validate({}), samples, {"rna": layer})[0].donors
    assert donors[3] == donors[40]
    assert len(set(donors)) == 47


def test_a_family_column_is_added_to_declared_donors_only_if_families_are_alike():
    rng = np.random.default_rng(0)
    donors = np.repeat(np.arange(60), 2)
    families = donors // 3
    for groupings, expected in (((donors,), donors), ((donors, families), families)):
        samples = merge_simulated(draw_values(rng, *groupings), families % 2, {"x": families}, donors, donor="id")[0]
        assert is_same_partition(samples.donors, expected)


def test_crossed_columns_do_not_chain():
    rng = np.random.default_rng(0)
    cages = np.repeat(np.arange(30), 4)
    litters = rng.permutation(cages)
    samples = merge_simulated(draw_values(rng, cages, litters), cages % 2, {"cage": cages, "litter": litters})[0]
    assert len(set(samples.donors)) == 30


def test_donor_column_that_leaves_nothing_to_train_on_is_refused():
    donors = np.repeat(np.arange(30), 2)
    values = draw_values(np.random.default_rng(0), donors)
    with pytest.raises(InputError, match=r"leaves too few donors to split.*'donor: none'"):
        merge_simulated(values, donors % 2, {"patient": donors}, groups="ab" * 30, validation={"leave_out": "visit"})


def test_an_undeclared_donor_column_groups_the_splits_and_its_ids_can_be_hidden(tmp_path):
    path = simulated(tmp_path, second_samples=0.5, donor=None, hide_ids=True)
    design = loaded(path)[1]
    patients = table(tmp_path / "samples.tsv")["patient"].to_numpy()
    assert design.samples.inferred_donor_columns == ("patient",)
    for split in design.splits.by_protocol["held_out"]:
        assert set(patients[split.train]).isdisjoint(patients[split.test])
    hidden = HiddenIds.of(load_cohort(path), design.samples.ids.tolist(), [], design.samples.inferred_donor_columns)
    assert hidden.notes(design.cautions) == design.cautions
    assert hidden.text("Left out: P0001.") == "Left out (ids hidden)."


def test_donor_none_infers_no_column_but_still_merges_duplicates(tmp_path):
    path = simulated(tmp_path, donor="None", batch="NONE")
    edit_table(tmp_path / "rna.tsv", lambda rna: rna.assign(S0050=rna["S0003"]))
    assert len(set(loaded(path)[1].samples.donors)) == 89
    samples = loaded(simulated(tmp_path, second_samples=0.5, donor="none"))[1].samples
    assert samples.inferred_donor_columns == ()
    assert len(set(samples.donors)) > 90
