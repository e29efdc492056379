"""A cohort's layers in memory, without Snakemake."""

from pathlib import Path

from omicast.cohort.data import Data, join_layers
from omicast.cohort.file import load_cohort
from omicast.evaluation.design import Design, make_design
from omicast.ingest.layers import build_layer


def load(path: Path) -> tuple[Design, Data]:
    cohort = load_cohort(path)
    layers = {name: build_layer(cohort, name)[0] for name in cohort.layers}
    design = make_design(cohort, layers)
    return design, join_layers(design.samples, layers)
