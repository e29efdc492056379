from itertools import combinations

import numpy as np
import pytest

from omicast.simulate.assays import in_units
from omicast.stats.duplicate_samples import find_duplicate_samples
from omicast.stats.sample_profiles import compute_profiles


def find_pairs(groupings=(), genomes=(), **values_by_kind):
    layers = {
        kind: compute_profiles(values.astype(np.float32), kind, np.arange(len(values)))
        for kind, values in values_by_kind.items()
    }
    return list(find_duplicate_samples(layers, groupings, genomes=genomes))


def list_pairs(sources):
    return [
        (first, second) for first, second in combinations(range(len(sources)), 2) if sources[first] == sources[second]
    ]


def draw_arm_events(rng, sample_count, noise):
    """Return 40 arms of 10 genes each; a third of the genomes have no event."""
    rates = 0.08 * rng.lognormal(-0.5, 1, 40) * (rng.random((sample_count, 1)) > 1 / 3)
    arms = (rng.random(rates.shape) < rates) * rng.choice([-1, 1], 40)
    return np.repeat(arms, 10, axis=1) + rng.normal(0, noise, (sample_count, 400))


def test_a_remeasured_sample_is_a_duplicate_but_a_tight_study_is_not():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 300)) + np.repeat([0, 30], 30)[:, None]
    values[41] = values[35] + rng.normal(0, 0.1, 300)
    values[7] = values[2]
    assert find_pairs(numeric=values) == [(2, 7), (35, 41)]


@pytest.mark.parametrize("shape", [(60, 6), (8, 300)])
def test_an_exact_copy_is_found_in_a_small_panel_or_cohort(shape):
    values = np.random.default_rng(0).normal(size=shape)
    values[5] = values[3]
    values[:2] = np.nan
    assert find_pairs(numeric=values) == [(3, 5)]


@pytest.mark.parametrize("copy_count", [2, 3, 6])
def test_replicates_of_every_sample_are_found(copy_count):
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(20), copy_count)
    values = rng.normal(size=(20, 400))[sources] + rng.normal(0, 0.4, (len(sources), 400))
    assert find_pairs(expression=values) == list_pairs(sources)


def test_libraries_resequenced_at_another_depth_are_found():
    rng = np.random.default_rng(0)
    sources = np.concatenate([np.arange(40), np.arange(15)])
    rates = in_units(0.5 * rng.normal(size=(40, 1000)), "counts", rng)[sources]
    counts = rng.poisson(rates * rng.uniform(0.05, 0.5, (len(sources), 1)))
    assert find_pairs(counts=np.log2(1 + 1e6 * counts / counts.sum(axis=1, keepdims=True))) == list_pairs(sources)


@pytest.mark.parametrize("kind", ["mutation", "numeric"])
@pytest.mark.parametrize("dropout", [0, 0.15])
def test_copies_in_a_sparse_layer_are_found(kind, dropout):
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(60), 2)
    calls = in_units(rng.normal(size=(60, 500)), "mutation", rng)[sources]
    assert find_pairs(**{kind: calls & (rng.random(calls.shape) >= dropout)}) == list_pairs(sources)


def test_profiles_with_little_information_are_not_duplicates():
    rng = np.random.default_rng(0)
    mutations = rng.random((60, 100)) < 0.005
    mutations[:2, :2] = True
    assert find_pairs(mutation=mutations) == []
    assert find_pairs(numeric=rng.integers(0, 3, (200, 6))) == []
    assert find_pairs(numeric=rng.lognormal(0, 1.5, (200, 60))) == []
    imputed = rng.normal(size=(60, 200))
    imputed[:3] = np.median(imputed, axis=0)
    imputed[3:5] = -3
    assert find_pairs(numeric=imputed) == []


@pytest.mark.parametrize("kind", ["cnv", "numeric"])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_similar_copy_number_profiles_are_not_duplicates(kind, noise):
    assert find_pairs(**{kind: draw_arm_events(np.random.default_rng(0), 166, noise)}) == []


@pytest.mark.parametrize("kind", ["cnv", "numeric"])
def test_equal_profiles_of_a_few_long_segments_are_not_duplicates(kind):
    segments = np.random.default_rng(0).choice([-1, 0, 1, 2], (330, 4), p=[0.1, 0.5, 0.3, 0.1])
    assert find_pairs(**{kind: np.repeat(segments, [500, 350, 60, 1], axis=1)}) == []


def test_a_different_informative_layer_or_genome_rejects_a_similar_pair_but_not_an_exact_copy():
    rng = np.random.default_rng(0)
    protein = rng.normal(size=(60, 200))
    protein[1] = protein[0] + rng.normal(0, 0.5, 200)
    protein[3] = protein[2]
    assert find_pairs(protein=protein, mutation=rng.random((60, 50)) < 0.01) == [(0, 1), (2, 3)]
    assert find_pairs(protein=protein, expression=rng.normal(size=(60, 500))) == [(2, 3)]
    assert find_pairs(protein=protein, genomes=[np.arange(60)]) == [(2, 3)]


def test_evidence_is_summed_over_layers():
    rng = np.random.default_rng(0)
    layers = {kind: rng.normal(size=(60, 14)) for kind in ("protein", "mirna", "expression", "numeric")}
    for values in layers.values():
        values[1] = values[0] + rng.normal(0, 0.45, 14)
    assert [find_pairs(numeric=values) for values in layers.values()] == [[]] * 4
    assert find_pairs(**layers) == [(0, 1)]


def test_a_small_class_is_not_one_sample():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, 500))
    values[:3] += rng.normal(0, 1.5, 500)
    assert find_pairs(expression=values) == [(0, 1), (0, 2), (1, 2)]
    assert find_pairs([np.where(np.arange(40) < 3, "rare", "common")], expression=values) == []


def test_the_search_of_a_large_cohort_finds_the_same_pairs(monkeypatch):
    monkeypatch.setattr("omicast.stats.duplicate_samples.MAX_EXACT_SAMPLES", 50)
    monkeypatch.setattr("omicast.stats.duplicate_samples.MAX_DISTANCES", 1000)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, 600))
    values[90] = values[4] + rng.normal(0, 0.4, 600)
    assert find_pairs(expression=values) == [(4, 90)]


@pytest.mark.parametrize("shape", [(1, 5), (3, 5), (4, 1), (30, 1), (30, 2)])
def test_a_tiny_layer_has_no_duplicates(shape):
    assert find_pairs(numeric=np.random.default_rng(0).normal(size=shape), cnv=np.zeros(shape)) == []
