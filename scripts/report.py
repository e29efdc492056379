"""Writes report.html and verdict.txt."""

from pathlib import Path
from typing import TYPE_CHECKING

from omicast.cohort.schema import Cohort
from omicast.evaluation.claims import Claims
from omicast.evaluation.design import Design
from omicast.evaluation.scores import Scores
from omicast.figures import load_exhibits, use_figure_style
from omicast.ingest.qc import LayerQC
from omicast.report.findings import Findings
from omicast.report.page import write_report
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake), use_figure_style():
    cohort = Cohort.model_validate_json(snakemake.params.cohort)
    design = Design.load(Path(snakemake.input.design))
    data = design.data(snakemake.input.layers)
    scores = [Scores.load(Path(path)) for path in snakemake.input.scores]
    claims = Claims.load(Path(snakemake.input.claims)) if scores else Claims([])
    findings = Findings(cohort, design, scores, claims)
    qc = [LayerQC.load(Path(path)) for path in snakemake.input.qc]
    papers = {Path(path).parent.name: load_exhibits(Path(path)) for path in snakemake.input.figures}
    write_report(findings, data, qc, papers, Path(snakemake.output.page), Path(snakemake.output.verdict))
