"""The own results of MOALS: the genes that it kept, those that it leans on, its latent space and its comparisons."""

from pathlib import Path
from typing import TYPE_CHECKING

from omicast.evaluation.design import Design
from omicast.evaluation.fitting import load_fits
from omicast.evaluation.genes import with_genes
from omicast.evaluation.runs import MAIN_RUN
from omicast.evaluation.saved_model import Model
from omicast.evaluation.scores import Scores
from omicast.figures import save_exhibits, use_figure_style
from omicast.methods.moals.pathways import PathwayGenes
from omicast.report import moals, moals_network, moals_pathways
from omicast.tsv import write_tsv
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake), use_figure_style():
    given, params, out = snakemake.input, snakemake.params, {k: Path(v) for k, v in snakemake.output.items()}
    design, scores = Design.load(Path(given.design)), Scores.load(Path(given.scores))
    data = with_genes(design.data(given.layers), given.gene_sets, params.gene_patterns)
    fits, outcomes = load_fits(given.folds)[MAIN_RUN], list(design.samples.outcomes.values())
    folds = [fit for fit in fits if fit["repeat"] == 1 and fit["outcome"] == outcomes[0].name]
    steps = Model.load(Path(given.model)).pipelines[outcomes[0].name].steps
    selection = next(step for step in steps if isinstance(step, PathwayGenes))

    enrichment = moals_pathways.enrichment_rows(selection, folds)
    leading = moals_pathways.leading_sets(enrichment, selection.fdr)
    set_map, mapped = moals_pathways.gene_set_map(data.gene_sets, leading, params.projection, design.seed)
    genes = moals_network.rank_genes(fits, data)
    network, links = moals_network.gene_network(genes, data, list(map(Path, given.links)), design.seed)
    latent, points = moals.latent_space(folds, design)
    compared = [moals.comparison_rows(scores, outcome, data.names) for outcome in outcomes]

    exhibits = [moals_pathways.enrichment_table(selection, leading, len(folds)), *set_map, *network, latent]
    exhibits += moals.prediction_figures(scores, design)
    exhibits += [moals.comparison_table(rows) for rows in compared if rows and params.compare]
    save_exhibits(exhibits, out["figures"])
    write_tsv(out["enrichment"], moals_pathways.Enriched._fields, enrichment)
    write_tsv(out["gene_sets"], moals_pathways.MappedSet._fields, mapped)
    write_tsv(out["genes"], moals_network.Gene._fields, genes)
    write_tsv(out["network"], ("gene", "other_gene", "score"), links)
    write_tsv(out["latent"], ("sample", "fold", "x", "y"), points)
    write_tsv(out["comparisons"], moals.Compared._fields, (row for rows in compared for row in rows))
