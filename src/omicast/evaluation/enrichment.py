"""Which gene sets a method's features fall in: over-representation of its leaders, and GSEA of its ranking."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.evaluation.features import rank_features
from omicast.stats.correlated_null import adjust_over_representation, compute_correlated_p, compute_mean_score_z
from omicast.stats.enrichment import Background, GeneSets, gene_symbols
from omicast.stats.gsea import MIN_SIZE, RankedSet, preranked
from omicast.stats.set_correlation import SetCorrelations

LEADERS, LEADING_SHARE = 200, 0.1
"""Over-representation tests a method's most important genes: this many, or this share of those measured."""
FDR = 0.05
OVER_REPRESENTATION, GSEA = "over_representation", "gsea"


class Term(NamedTuple):
    name: str
    size: int
    effect: float
    """The odds ratio, or GSEA's normalised score."""
    p: float
    """Adjusted for the correlation between the set's genes."""
    fdr: float
    genes: tuple[str, ...]
    """The leaders in the set, or GSEA's leading edge."""


@dataclass(frozen=True)
class Analysis:
    method: str
    outcome: str
    layer: str
    test: str
    label: str
    """The class, where the method gives each its own signed ranking."""
    genes: Array
    """Those that were tested or ranked."""
    terms: list[Term]
    """Least p first."""

    @property
    def significant(self) -> list[Term]:
        return [term for term in self.terms if term.fdr < FDR]


def backgrounds(data: Data, patterns: Mapping[str, str | None], gene_sets: GeneSets) -> dict[str, Background]:
    """The measured genes of each layer whose features the sets know by name."""
    each = {
        name: Background(gene_symbols(one.features, patterns[name]), gene_sets) for name, one in data.layers.items()
    }
    return {name: one for name, one in each.items() if len(np.unique(one.members.indices)) >= MIN_SIZE}


def analyses(
    method: str,
    outcome: Outcome,
    fits: Sequence[dict[str, Any]],
    measured: Mapping[str, Background],
    correlations: Mapping[str, SetCorrelations],
    patterns: Mapping[str, str | None],
    gene_sets: GeneSets,
    seed: int,
) -> Iterator[Analysis]:
    """From the main run's fits of one outcome. `correlations` is per layer, for that outcome."""
    features = rank_features(outcome.name, [fit["importance"] for fit in fits])
    for layer, background in measured.items():
        own = [one for one in features if one.layer == layer and one.importance > 0]
        if not own:
            continue
        names, importance = np.array([one.feature for one in own]), np.array([one.importance for one in own])
        genes, scores = _per_gene(names, importance, patterns[layer])
        leaders = genes[: min(LEADERS, max(round(LEADING_SHARE * len(background.genes)), 1))]
        terms = _over(leaders, background, correlations[layer])
        yield Analysis(method, outcome.name, layer, OVER_REPRESENTATION, "", leaders, terms)
        signed = {label: _per_gene(*one, patterns[layer]) for label, one in _by_class(outcome, fits, layer).items()}
        for label, (ranked, values) in (signed or {"": (genes, scores)}).items():
            ranked_sets = preranked(ranked, values, gene_sets, seed)
            mean_z = compute_mean_score_z(background, ranked, values, is_signed=bool(signed))
            terms = _adjust_gsea(ranked_sets, mean_z, background, correlations[layer], is_signed=bool(signed))
            yield Analysis(method, outcome.name, layer, GSEA, label, ranked, terms)


def _per_gene(features: Array, scores: Array, pattern: str | None) -> tuple[Array, Array]:
    """Each gene with the score of its strongest feature, the strongest first."""
    order = np.argsort(-np.abs(scores), kind="stable")
    genes = gene_symbols(features[order], pattern)
    first = np.sort(np.unique(np.strings.upper(genes), return_index=True)[1])
    return genes[first], scores[order][first]


def _by_class(outcome: Outcome, fits: Sequence[dict[str, Any]], layer: str) -> dict[str, tuple[Array, Array]]:
    """Signed importance, as a mean over folds, from methods that exhibit one. Of two classes, the positive one's."""
    folds = [shown for fit in fits if (shown := fit["exhibits"].get("class_importance"))]
    if not any((fold["layers"] == layer).any() for fold in folds):
        return {}
    names = np.concatenate([fold["features"][fold["layers"] == layer] for fold in folds])
    scores = np.hstack([fold["scores"][:, fold["layers"] == layer] for fold in folds])
    features, positions = np.unique(names, return_inverse=True)
    classes = list(enumerate(outcome.classes))[len(outcome.classes) == 2 :]
    return {label: (features, np.bincount(positions, scores[code]) / len(folds)) for code, label in classes}


def _adjust_gsea(
    ranked_sets: Sequence[RankedSet],
    mean_z: Array,
    background: Background,
    correlations: SetCorrelations,
    *,
    is_signed: bool,
) -> list[Term]:
    """Return the terms, least p first, with p-values that allow for correlation and are never below GSEA's own.

    GSEA's p-value has a floor, which correlation would raise too far for the strongest sets. So a set can also pass by
    `mean_z`, the z-score of its mean score, which has none.
    """
    from scipy.stats import false_discovery_control

    row_by_name = {name: row for row, name in enumerate(background.names.tolist())}
    results = [result for result in ranked_sets if result.name in row_by_name]
    rows = np.array([row_by_name[result.name] for result in results], np.int64)
    gsea_p = np.array([result.p for result in results])
    ranked_sizes = np.array([result.size for result in results])
    directions = np.sign([result.es for result in results])
    correlation = (correlations.signed if is_signed else correlations.unsigned)[rows]
    p_by_gsea = compute_correlated_p(-ndtri(gsea_p / 2), ranked_sizes, correlation, is_signed=is_signed)
    p_by_mean = compute_correlated_p(directions * mean_z[rows], background.size[rows], correlation, is_signed=is_signed)
    p_values = np.maximum(gsea_p, np.minimum(p_by_gsea, p_by_mean))
    terms = [
        Term(result.name, result.size, result.nes, p, fdr, result.leading_edge)
        for result, p, fdr in zip(results, p_values.tolist(), false_discovery_control(p_values).tolist(), strict=True)
        # Where importance has no sign, the bottom of the ranking is merely unimportant.
        if is_signed or result.es > 0
    ]
    return sorted(terms, key=lambda term: term.p)


def _over(leaders: Array, background: Background, correlations: SetCorrelations) -> list[Term]:
    from scipy.stats import false_discovery_control

    chosen = np.flatnonzero(background.mask(leaders))
    found = background.test(leaders)
    p_values = adjust_over_representation(found, correlations.unsigned, len(chosen) / len(background.genes))
    fdrs = false_discovery_control(p_values)
    hits, terms = background.members[:, chosen], []
    for row in np.lexsort((-found.odds_ratio, p_values)):
        genes = background.genes[chosen[hits.indices[hits.indptr[row] : hits.indptr[row + 1]]]].tolist()
        odds, p, fdr = (float(values[row]) for values in (found.odds_ratio, p_values, fdrs))
        terms += [Term(str(found.names[row]), int(found.size[row]), odds, p, fdr, tuple(genes))] if genes else []
    return terms
