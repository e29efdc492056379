from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
import yaml
from building import classes, layer, loaded, numbers, survival

from omicast.check import built_layer
from omicast.cohort.file import load_cohort
from omicast.cohort.layer_file import read_layer, write_layer
from omicast.stats.target_leakage import covariate_is_outcome, find_outcome_copies
from omicast.steps.prepare import Prepare

SAMPLE_COUNT = 90
SAMPLE_IDS = [f"s{index:03d}" for index in range(SAMPLE_COUNT)]


def find_copy_names(outcome, kind="numeric", **columns):
    features = layer(np.column_stack(list(columns.values())), kind, list(columns))
    return set(features.features[find_outcome_copies(features, outcome)])


def swap_two_samples(values):
    swapped = values.copy()
    rows = [values.argmin(), values.argmax()]
    swapped[rows] = values[rows[::-1]]
    return swapped


def write_cohort(directory, kind, tables, outcome_specification, **sheet_columns):
    for name, table in tables.items():
        table.rename_axis("sample").to_csv(directory / f"{name}.tsv", sep="\t")
    pd.DataFrame({"sample": SAMPLE_IDS, **sheet_columns}).to_csv(directory / "samples.tsv", sep="\t", index=False)
    cohort = {
        "samples": "samples.tsv",
        "outcomes": {"y": outcome_specification},
        "layers": {"omics": {"table": [f"{name}.tsv" for name in tables], "kind": kind}},
    }
    (directory / "cohort.yaml").write_text(yaml.safe_dump(cohort))
    return directory / "cohort.yaml"


def draw_table(rng, **columns):
    """Fractional counts with unequal library sizes."""
    values = rng.gamma(5, 40, (SAMPLE_COUNT, 50)) * rng.uniform(0.5, 2, (SAMPLE_COUNT, 1))
    return pd.DataFrame(values, SAMPLE_IDS).add_prefix("gene").assign(**columns)


def assert_dropped(path, expected):
    data, design = loaded(path)
    training_rows = np.arange(10, SAMPLE_COUNT)
    step = Prepare().fit(data.take(training_rows), design.samples.outcomes["y"].take(training_rows))
    assert set(data.layers["omics"].features) - set(step.features_["omics"]) == set(expected)
    assert any("holds the outcome" in caution for caution in design.cautions)


@pytest.mark.parametrize("kind", ["counts", "expression", "numeric"])
@pytest.mark.parametrize("class_count", [2, 3])
def test_class_copies_in_a_table_are_dropped_and_a_perfect_marker_is_kept(tmp_path, kind, class_count):
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.arange(SAMPLE_COUNT) % class_count)
    copies = {"from_zero": codes, "from_one": codes + 1, "edited": swap_two_samples(codes + 1), "indicator": codes == 1}
    table = draw_table(rng, **copies, marker=codes * rng.poisson(300, SAMPLE_COUNT)).astype(float)
    labels = np.array(["a", "b", "c"])[codes]
    assert_dropped(write_cohort(tmp_path, kind, {"omics": table}, {"class": "label"}, label=labels), copies)


@pytest.mark.parametrize("kind", ["counts", "expression"])
def test_survival_copies_in_a_table_are_dropped(tmp_path, kind):
    rng = np.random.default_rng(0)
    days = rng.integers(10, 4000, SAMPLE_COUNT)
    events = rng.integers(0, 2, SAMPLE_COUNT)
    copies = {"months": days / 30.4, "edited": swap_two_samples(days), "status": swap_two_samples(events)}
    table = draw_table(rng, **copies, marker=days * rng.lognormal(0, 0.15, SAMPLE_COUNT))
    path = write_cohort(tmp_path, kind, {"omics": table}, {"time": "days", "event": "died"}, days=days, died=events)
    assert_dropped(path, copies)


def test_copy_is_dropped_when_only_one_study_is_logged(tmp_path):
    codes = np.arange(SAMPLE_COUNT) % 2
    linear = draw_table(np.random.default_rng(0))
    tables = {"linear": linear.assign(code=codes + 1)[:44], "logged": np.log2(linear).assign(code=codes + 1)[44:]}
    assert_dropped(write_cohort(tmp_path, "expression", tables, {"class": "label"}, label=codes), ["code"])


@pytest.mark.parametrize("library_size", [1e3, 1e6, 2e8])
def test_copy_is_found_at_any_sequencing_depth(library_size):
    codes = np.arange(SAMPLE_COUNT) % 3
    log_scales = 1e6 / (library_size * np.random.default_rng(0).uniform(0.5, 1.5, SAMPLE_COUNT))
    counts = layer(np.log2(1 + log_scales * (codes + 1))[:, None], "counts")
    assert find_outcome_copies(replace(counts, log_scales=log_scales), classes(codes)).all()


def test_layer_file_stores_log_scales(tmp_path):
    table = draw_table(np.random.default_rng(0))
    path = write_cohort(tmp_path, "counts", {"omics": table}, {"class": "label"}, label=np.arange(SAMPLE_COUNT) % 2)
    write_layer(built_layer(load_cohort(path), "omics")[0], tmp_path / "omics.h5ad")
    expected = 1e6 / table.sum(axis=1)
    np.testing.assert_allclose(read_layer(tmp_path / "omics.h5ad").log_scales, expected, rtol=1e-6)
    np.testing.assert_allclose(anndata.read_h5ad(tmp_path / "omics.h5ad").obs["log_scale"], expected, rtol=1e-6)


def test_class_is_found_under_any_coding_and_by_name():
    rng = np.random.default_rng(0)
    codes = np.arange(60) % 3
    incomplete = np.where(rng.random(60) < 0.2, np.nan, codes)
    copies = {"recoded": np.array([7, -1, 2])[codes], "incomplete": incomplete, "Y": rng.random(60)}
    others = {"marker": codes + rng.normal(0, 0.01, 60), "constant": np.ones(60)}
    assert find_copy_names(classes(codes), **copies, **others) == set(copies)


def test_calls_that_nearly_define_a_class_are_kept():
    subtypes = np.arange(300) % 3
    is_mutant = subtypes > 0
    driver = is_mutant & (np.arange(300) >= 9)
    assert find_copy_names(classes(subtypes), "mutation", driver=driver, label=is_mutant) == {"label"}
    assert find_copy_names(classes(is_mutant), "mutation", driver=driver, edited=swap_two_samples(is_mutant)) == {
        "edited"
    }
    assert find_copy_names(classes(subtypes), "cnv", codeletion=-1.0 * (subtypes == 1), label=subtypes) == {"label"}


def test_covariate_must_be_an_exact_copy():
    codes = np.arange(60) % 2
    labels = np.array(["no", "yes"])
    assert covariate_is_outcome("treated", labels[codes], classes(codes))
    assert not covariate_is_outcome("treated", labels[swap_two_samples(codes)], classes(codes))


@pytest.mark.parametrize("sample_count", [8, 12, 20, 40])
@pytest.mark.parametrize("rate", [0.05, 0.5, 50])
def test_chance_matches_are_not_copies(sample_count, rate):
    rng = np.random.default_rng(0)
    values = rng.poisson(rate, (sample_count, 5000)).astype(float)
    values[rng.random(values.shape) < 0.1] = np.nan
    codes = np.arange(sample_count) % 2
    for outcome in (classes(codes), survival(rng.exponential(size=sample_count), codes)):
        assert not find_outcome_copies(layer(values, "counts"), outcome).any()


def test_numbers_times_and_events_are_found_in_other_units():
    rng = np.random.default_rng(0)
    days = rng.uniform(10, 4000, 80)
    events = rng.random(80) < 0.5
    copies = {"months": (days / 30.4).round(), "logged": np.log2(1 + days), "logit": np.log(days / (4001 - days))}
    others = {"clock": days + rng.normal(0, 100, 80), "constant": np.ones(80)}
    assert find_copy_names(numbers(days), **copies, **others, status=events) == set(copies)
    assert find_copy_names(survival(days, events), **copies, **others, status=1 + events) == {*copies, "status"}


def test_edited_copy_of_a_discrete_number_is_found():
    grades = np.arange(80) % 4
    assert find_copy_names(numbers(grades), edited=swap_two_samples(grades)) == {"edited"}


def test_copy_among_continuous_features_is_found_in_a_small_training_fold():
    values = np.random.default_rng(0).normal(size=(12, 5000))
    codes = np.arange(12) % 2
    values[:, 7] = codes
    assert np.flatnonzero(find_outcome_copies(layer(values), classes(codes))).tolist() == [7]
