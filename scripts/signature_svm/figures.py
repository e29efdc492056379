"""The signature SVM's own results: the sweep, each class against the rest, and the signature."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from omicast.evaluation.claims import Claims
from omicast.evaluation.design import Design
from omicast.evaluation.fitting import load_fits
from omicast.evaluation.runs import MAIN_RUN
from omicast.evaluation.saved_model import Model
from omicast.figures import Exhibit, save_exhibits, use_figure_style
from omicast.methods.signature_svm.method import listed_genes
from omicast.report.svm_classes import ClassScore, class_figure
from omicast.report.svm_signature import ListTest, Signature, SweepPoint, signature_figure, sweep_figure, sweep_points
from omicast.stats.enrichment import Background, gene_symbols
from omicast.tsv import write_tsv
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake), use_figure_style():
    design, patterns = Design.load(Path(snakemake.input.design)), snakemake.params.patterns
    data = design.data(snakemake.input.layers)
    claims = Claims.load(Path(snakemake.input.claims))
    fits = load_fits(snakemake.input.folds)[MAIN_RUN]
    wanted = listed_genes(snakemake.params.gene_list, snakemake.input.gene_sets)
    symbols = {name: gene_symbols(layer.features, patterns[name]) for name, layer in data.layers.items()}
    exhibits, points, classes, tests = list[Exhibit](), list[SweepPoint](), list[ClassScore](), list[ListTest]()
    genes = list[dict[str, object]]()
    for name, pipeline in Model.load(Path(snakemake.input.model)).pipelines.items():
        outcome, own = design.samples.outcomes[name], [fit for fit in fits if fit["outcome"] == name]
        kept = pipeline.transform(data.take(np.arange(1))).layers
        signature = Signature.of(pipeline, {key: layer.features for key, layer in kept.items()}, patterns)
        measured = (gene for key in kept for gene in symbols.get(key, ()))
        own_points = sweep_points(outcome, own, signature.model)
        own_tests = list(signature.list_tests(outcome, Background(measured, {"list": wanted})))
        roc, own_classes = class_figure(outcome, own, design)
        if cause := claims.get_interpretation_warning("signature_svm", name):
            finding = f"No signature is claimed. {cause}"
            exhibits.append(Exhibit("signature", f"The signature for {name}", finding, verdict=(name, finding)))
        else:
            exhibits.append(signature_figure(outcome, signature, own_tests, bool(wanted)))
        exhibits += [sweep_figure(own_points, own_tests, [fit["exhibits"]["genes"] for fit in own]), roc]
        points, classes, tests = points + own_points, classes + own_classes, tests + own_tests
        genes += [row | {"supported": "no" if cause else "yes"} for row in signature.rows(outcome, own)]
    save_exhibits(exhibits, Path(snakemake.output.figures))
    write_tsv(Path(snakemake.output.sweep), SweepPoint._fields, points)
    write_tsv(Path(snakemake.output.classes), ("outcome", "class", *ClassScore._fields[2:]), classes)
    write_tsv(Path(snakemake.output.gene_list), ListTest._fields, tests)
    header = list(dict.fromkeys(key for row in genes for key in row))
    write_tsv(Path(snakemake.output.signature), header, ([row.get(key) for key in header] for row in genes))
