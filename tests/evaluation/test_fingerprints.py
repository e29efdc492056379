"""A saved model identifies its training samples, and no others."""

from dataclasses import replace

import numpy as np
import pytest
from building import loaded, simulated
from filesets import read_fileset, write_fileset

from omicast.evaluation.compatibility import check_values
from omicast.evaluation.fingerprints import DISCLOSURE
from omicast.evaluation.saved_model import Model
from omicast.methods.registry import make_method
from omicast.simulate.assays import Assay
from omicast.stats.hamming import BIT_COUNT, WORD_COUNT, find_nearest

TRAINING_SIZE = 80
IS_TRAINING = np.arange(2 * TRAINING_SIZE) < TRAINING_SIZE
OUTCOMES = {"onset": {"number": "onset_age"}}


def fit_on_first_half(directory, assays, **keys):
    """Return the reloaded model, and the path of a cohort file with its training samples and as many new ones."""
    keys |= {"donors": 2 * TRAINING_SIZE, "outcomes": OUTCOMES}
    training_ids = [f"S{number:04d}" for number in range(1, TRAINING_SIZE + 1)]
    training = loaded(simulated(directory, assays, where={"sample": training_ids}, **keys))
    Model.fit("linear", make_method("linear", {}), *training).save(directory / "model")
    return Model.load(directory / "model"), simulated(directory, assays, apply={"saved": "model"}, **keys)


def identify(model, data):
    return model.training_samples(data)["onset"]


def drop_features(values):
    return np.where(np.arange(values.shape[1]) % 4 == 0, np.float32(np.nan), values)


@pytest.mark.parametrize("kind", ["expression", "counts", "methylation", "numeric", "cnv", "mutation"])
def test_training_samples_are_identified_after_changes_and_new_samples_are_not(tmp_path, kind):
    model, path = fit_on_first_half(tmp_path, {"x": Assay(kind, 200, "F")})
    data = loaded(path)[0]
    changes = [np.copy, drop_features]
    if kind not in ("cnv", "mutation"):
        changes += [lambda values: values.round(1), lambda values: 1.05 * values + 0.1]
    for change in changes:
        changed = data.with_values({"x": change(data.layers["x"].values)})
        np.testing.assert_array_equal(identify(model, changed), IS_TRAINING)
    for row in range(0, len(data), 16):
        assert identify(model, data.take(np.array([row]))) == IS_TRAINING[row]
    assert DISCLOSURE in model.card["keeps_training_values"]


def test_samples_with_few_mutations_match_only_in_a_cohort_of_training_samples(tmp_path):
    data, design = loaded(simulated(tmp_path, {"x": Assay("mutation", 100, "F")}, donors=150, outcomes=OUTCOMES))
    rng = np.random.default_rng(0)
    mutations = (rng.random((2, 150, 100)) < 0.02).astype(np.float32)
    training, new = (data.with_values({"x": values}) for values in mutations)
    model = Model.fit("linear", make_method("linear", {}), training, design)
    assert identify(model, training).all()
    assert not identify(model, new).any()
    is_low_burden = mutations[0].sum(axis=1) <= 1
    for row in np.flatnonzero(is_low_burden)[:20]:
        assert not identify(model, training.take(np.array([row]))).any()
    mixed = replace(data.take(np.tile(np.arange(150), 2)), donors=np.arange(300)).with_values(
        {"x": mutations.reshape(300, 100)}
    )
    assert not identify(model, mixed)[150:][mutations[1].sum(axis=1) == 0].any()
    assert "profile that new samples also have" in check_values("m", model, mixed)[1]


def test_genotypes_are_identified_with_swapped_alleles_and_missing_variants(tmp_path):
    model, path = fit_on_first_half(tmp_path, {}, variants=2000)
    is_training = IS_TRAINING & model.training_samples(loaded(path)[0])["onset"]
    assert is_training.sum() >= TRAINING_SIZE - 2  # QC can drop a person from training.
    copies, bim, fam = read_fileset(tmp_path / "snps")
    copies[::2] = np.where(copies[::2] < 0, -1, 2 - copies[::2])
    bim.loc[bim.index[::2], ["counted", "other"]] = bim[["other", "counted"]].to_numpy()[::2]
    is_kept = np.arange(len(bim)) % 3 > 0
    write_fileset(tmp_path / "snps", copies[is_kept], bim[is_kept], fam)
    np.testing.assert_array_equal(identify(model, loaded(path)[0]), is_training)


def test_samples_with_too_few_features_are_reported_as_unchecked(tmp_path):
    model, path = fit_on_first_half(tmp_path, {"x": Assay("numeric", 200, "F")})
    data = loaded(path)[0].take(~IS_TRAINING)
    data.layers["x"].values[:3, 20:] = np.nan
    assert check_values("m", model, data)[0].startswith("3 of 80 samples lack too many features")


def test_nearest_neighbours_equal_those_of_an_exhaustive_search():
    rng = np.random.default_rng(0)
    references = rng.integers(0, 2**64, (2500, WORD_COUNT), np.uint64)
    queries = references[-300:] ^ np.uint64(5)
    all_distances = np.bitwise_count(queries[:, None] ^ references).sum(axis=2).clip(max=BIT_COUNT // 2)
    nearest, distances = find_nearest(queries, references, 4)
    np.testing.assert_array_equal(nearest, np.arange(2200, 2500))
    np.testing.assert_array_equal(distances, np.sort(all_distances, axis=1)[:, :4])
    other_distances = find_nearest(queries, references, 3, (nearest, np.arange(2500)))[1]
    np.testing.assert_array_equal(other_distances, distances[:, 1:])


def test_low_dimensional_layer_with_missing_features_is_reported_as_unchecked(tmp_path):
    data, design = loaded(simulated(tmp_path, {"x": Assay("numeric", 60, "F")}, donors=150, outcomes=OUTCOMES))
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(150, 3)) @ rng.normal(size=(3, 60))).astype(np.float32)
    model = Model.fit("linear", make_method("linear", {}), data.with_values({"x": values}), design)
    notes = check_values("m", model, data.with_values({"x": drop_features(values)}))
    assert any("lack too many features" in note for note in notes)
