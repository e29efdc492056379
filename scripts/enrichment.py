"""Gene set enrichment of every method's features."""

from pathlib import Path
from typing import TYPE_CHECKING

import networkx as nx

from omicast.evaluation.claims import Claims
from omicast.evaluation.design import Design
from omicast.evaluation.enrichment import GSEA, OVER_REPRESENTATION, Analysis, analyses, backgrounds
from omicast.evaluation.fitting import load_fits
from omicast.evaluation.gene_correlation import estimate_layer_correlations
from omicast.evaluation.runs import MAIN_RUN
from omicast.evaluation.scores import Scores
from omicast.figures import Exhibit, save_exhibits, use_figure_style
from omicast.report.enrichment import enrichment_exhibits, enrichment_map
from omicast.stats.enrichment import read_gene_sets
from omicast.tsv import write_tsv
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

UNMATCHED = (
    "No layer's features are named as the genes in the sets are, so nothing was tested. Give sets with the layer's "
    "kind of name, or a 'gene_pattern' that finds the symbol in each feature's name."
)

with logged(snakemake), use_figure_style():
    design, patterns = Design.load(Path(snakemake.input.design)), snakemake.params.patterns
    claims = Claims.load(Path(snakemake.input.claims))
    gene_sets = read_gene_sets(snakemake.input.gene_sets)
    data = design.data(snakemake.input.layers)
    measured = backgrounds(data, patterns, gene_sets)
    correlations = {
        name: estimate_layer_correlations(data, outcome, measured, patterns)
        for name, outcome in design.samples.outcomes.items()
    }
    del data
    exhibits = [] if measured else [Exhibit("sets", "Gene sets", UNMATCHED)]
    found, maps = list[Analysis](), [nx.Graph()]
    for path in map(Path, snakemake.input.scores):
        scores = Scores.load(path)
        fits = load_fits(file for file in snakemake.input.folds if Path(file).is_relative_to(path.parent))[MAIN_RUN]
        for name in scores.predictions:
            outcome, folds = design.samples.outcomes[name], [fit for fit in fits if fit["outcome"] == name]
            own = list(
                analyses(scores.method, outcome, folds, measured, correlations[name], patterns, gene_sets, design.seed)
            )
            if own:
                own_maps = [enrichment_map(one, gene_sets) for one in own]
                exhibits += enrichment_exhibits(own, own_maps, claims.get_interpretation_warning(scores.method, name))
                found, maps = found + own, maps + own_maps
    save_exhibits(exhibits, Path(snakemake.output.figures))
    nx.write_graphml(nx.disjoint_union_all(maps), snakemake.output.map)
    for test, effect in ((OVER_REPRESENTATION, "odds_ratio"), (GSEA, "nes")):
        rows = (
            (one.method, one.outcome, one.layer, one.label, *term[:-1], ";".join(term.genes))
            for one in found
            if one.test == test
            for term in one.terms
        )
        header = ("method", "outcome", "layer", "class", "set", "size", effect, "p", "fdr", "genes")
        write_tsv(Path(snakemake.output[test]), header, rows)
