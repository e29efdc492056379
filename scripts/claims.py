"""Writes claims.tsv."""

from pathlib import Path
from typing import TYPE_CHECKING

from omicast.evaluation.claims import COLUMNS, evaluate_claims
from omicast.evaluation.contest import build_contests
from omicast.evaluation.design import Design
from omicast.evaluation.scores import Scores
from omicast.tsv import write_tsv
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake):
    design = Design.load(Path(snakemake.input.design))
    scores = [Scores.load(Path(path)) for path in snakemake.input.scores]
    claims = evaluate_claims(build_contests(design, scores, snakemake.params.saved_models), design)
    claims.save(Path(snakemake.output.claims))
    write_tsv(Path(snakemake.output.table), COLUMNS, ([getattr(row, name) for name in COLUMNS] for row in claims.rows))
