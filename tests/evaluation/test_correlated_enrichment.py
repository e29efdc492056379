"""Enrichment p-values allow for the correlation between a set's genes."""

from dataclasses import replace

import numpy as np
import pytest
from building import classes, data_of, layer, numbers, survival

from omicast.evaluation.enrichment import FDR, GSEA, OVER_REPRESENTATION, analyses, backgrounds
from omicast.evaluation.gene_correlation import estimate_layer_correlations
from omicast.stats.set_correlation import SetCorrelations

SAMPLE_COUNT = 100
SET_SIZE = 30
NULL_SET_COUNT = 30
COHORT_COUNT = 20
GENES = np.strings.mod("G%04d", np.arange(2000))
SET_NAMES = [f"null{index}" for index in range(NULL_SET_COUNT)] + ["planted"]
GENE_SETS = {
    name: frozenset(GENES[index * SET_SIZE : (index + 1) * SET_SIZE].tolist()) for index, name in enumerate(SET_NAMES)
}
PATTERNS = {"rna": None}
LABELS = np.arange(SAMPLE_COUNT) % 2


def simulate_expression(seed):
    """Sets have correlation 0.1, 0.3 and 0.6 in turn. In odd sets, each gene has a random sign."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(SAMPLE_COUNT, len(GENES)))
    for index in range(len(SET_NAMES)):
        correlation = (0.1, 0.3, 0.6)[index % 3]
        signs = rng.choice([-1, 1], SET_SIZE) if index % 2 else 1
        members = values[:, index * SET_SIZE : (index + 1) * SET_SIZE]
        members *= np.sqrt(1 - correlation)
        members += np.sqrt(correlation) * rng.normal(size=(SAMPLE_COUNT, 1)) * signs
    values[:, np.isin(GENES, list(GENE_SETS["planted"]))] += 0.6 * LABELS[:, None]
    return values


def estimate_correlations(values, outcome, **data_fields):
    data = replace(data_of(rna=layer(values, features=GENES.tolist())), **data_fields)
    measured = backgrounds(data, PATTERNS, GENE_SETS)
    return measured, estimate_layer_correlations(data, outcome, measured, PATTERNS)


def run_enrichment(values, *, is_signed, is_adjusted):
    """Return each test's terms, for a method whose importance is a gene's correlation with the class."""
    outcome = classes(LABELS)
    measured, correlations = estimate_correlations(values, outcome)
    if not is_adjusted:
        correlations = {"rna": SetCorrelations(np.zeros(len(SET_NAMES)), np.zeros(len(SET_NAMES)))}
    scores = (LABELS - 0.5) @ (values / values.std(axis=0))
    class_importance = {"layers": np.full(len(GENES), "rna"), "features": GENES, "scores": np.array([-scores, scores])}
    fit = {
        "importance": {"rna": (GENES, np.abs(scores))},
        "exhibits": {"class_importance": class_importance} if is_signed else {},
    }
    results = analyses("method", outcome, [fit], measured, correlations, PATTERNS, GENE_SETS, seed=0)
    return {analysis.test: analysis.terms for analysis in results}


@pytest.mark.parametrize(("is_signed", "tests"), [(False, [OVER_REPRESENTATION, GSEA]), (True, [GSEA])])
def test_coexpressed_null_sets_keep_the_nominal_rate_and_the_planted_set_is_found(is_signed, tests):
    cohorts = [simulate_expression(seed) for seed in range(COHORT_COUNT)]
    for is_adjusted in (False, True):
        results = [run_enrichment(values, is_signed=is_signed, is_adjusted=is_adjusted) for values in cohorts]
        for test in tests:
            terms = [term for result in results for term in result[test]]
            false_count = sum(term.p < 0.01 for term in terms if term.name != "planted")
            false_rate = false_count / (COHORT_COUNT * NULL_SET_COUNT)
            power = sum(term.fdr < FDR for term in terms if term.name == "planted") / COHORT_COUNT
            print(f"{test}, {is_signed=}, {is_adjusted=}: {false_rate=:.3f}, {power=:.2f}")
            assert false_rate <= 0.02 if is_adjusted else false_rate > 0.03
            assert power >= 0.9


def test_anticorrelated_genes_count_only_for_unsigned_scores():
    correlations = estimate_correlations(simulate_expression(0), classes(LABELS))[1]["rna"]
    assert correlations.signed[[2, 5]] == pytest.approx([0.6, 0], abs=0.1)
    assert correlations.unsigned[[2, 5]] == pytest.approx([0.6, 0.6], abs=0.1)


@pytest.mark.parametrize(
    "outcome", [classes(LABELS), numbers(LABELS), survival(2.0 - LABELS, LABELS)], ids=lambda outcome: outcome.kind
)
def test_outcome_batches_and_missing_values_do_not_count_as_correlation(outcome):
    values = np.random.default_rng(0).normal(size=(SAMPLE_COUNT, len(GENES)))
    is_first_batch = np.arange(SAMPLE_COUNT) < 40
    values[:, :SET_SIZE] += 3 * LABELS[:, None]
    values[:, SET_SIZE : 2 * SET_SIZE] += 3 * is_first_batch[:, None]
    values[:, 100] = np.nan
    values[:, 101] = 7.3
    values[::9, 102] = np.nan
    correlations = estimate_correlations(values, outcome, batches=np.where(is_first_batch, "a", "b"))[1]["rna"]
    assert correlations.signed.max() < 0.03
    assert correlations.unsigned.max() < 0.06
