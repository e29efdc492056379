"""A cohort of the shape that MOALS was published on: tissues of few controls and many cases, and one planted pathway.

Genes are co-expressed in modules, most of which hold a pathway of their own that has nothing to do with the disease.
A donor falls ill by either of two routes, a disturbed module or rare damaging variants in the planted pathway, so
each layer shows some of the cases.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.simulate.cohort import OUTCOMES
from omicast.simulate.files import write_cohort_file, write_gene_sets, write_truth
from omicast.tsv import write_frame, write_tsv

PLANTED = "Planted pathway"
MODULES = 12
TISSUES = ("motor cortex", "frontal cortex", "cervical cord", "lumbar cord", "cerebellum")
VARIANT_SCORES = (2, 3, 5)


@dataclass(frozen=True)
class Shape:
    """The defaults are the paper's."""

    samples: int = 672
    cases: int = 593
    """Among the samples."""
    samples_per_donor: float = 2.5
    genes: int = 20_000
    variant_genes: int = 7699
    pathway_genes: int = 150
    sets: int = 300


PAPER_SHAPE = Shape()


def write_pathway_cohort(path: Path, shape: Shape = PAPER_SHAPE, seed: int = 0, **keys: Any) -> Path:
    """Write the cohort file `path`, its data and `truth.json`. `keys` go into the cohort file, over the defaults."""
    folder, rng = path.parent, np.random.default_rng(seed)
    donor_of, case = _donors(shape, rng)
    genetic = case & (rng.random(len(case)) < 0.5)
    disturbance = np.where(case, np.where(genetic, 0.7, 2.8), 0) + rng.standard_normal(len(case))
    load = np.where(genetic, rng.uniform(0.5, 1.5, len(case)), 0)
    names = np.strings.mod("GENE%05d", np.arange(1, shape.genes + 1))
    module_of = rng.integers(2 * MODULES, size=shape.genes)
    sets = _gene_sets(module_of, shape, rng)
    tissues = rng.integers(len(TISSUES), size=shape.samples)
    sheet = {
        "sample": np.strings.mod("S%04d", np.arange(1, shape.samples + 1)),
        "tissue": np.array(TISSUES)[tissues],
    } | {key: column[donor_of] for key, column in _clinic(case, disturbance, load, rng).items()}
    write_tsv(folder / "samples.tsv", list(sheet), zip(*sheet.values(), strict=True))
    _write(folder / "rna.tsv", names, sheet["sample"], _counts(disturbance, donor_of, tissues, module_of, rng))
    columns, scores = _variant_scores(load, sets[PLANTED], shape, rng)
    _write(folder / "variants.tsv", names[columns], np.unique(sheet["patient"]), scores)
    write_gene_sets(folder / "pathways.gmt", {name: names[genes] for name, genes in sorted(sets.items())})
    truth = {"pathway": PLANTED, "module": names[module_of == 0].tolist()}
    write_truth(folder, truth)
    content = {
        "samples": "samples.tsv",
        "layers": {
            "rna": {"table": "rna.tsv", "kind": "counts"},
            "variants": {"table": "variants.tsv", "id_column": "patient"},
        },
        "outcomes": OUTCOMES,
        "covariates": ["sex"],
        "donor": "patient",
        "gene_sets": ["pathways.gmt"],
        "methods": ["linear", "moals"],
    }
    return write_cohort_file(path, content | keys)


def _donors(shape: Shape, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each sample's donor, and whether each donor is a case."""
    donor_of, case = list[int](), list[bool]()
    for ill, samples in ((True, shape.cases), (False, shape.samples - shape.cases)):
        own = np.arange(len(case), len(case) + round(samples / shape.samples_per_donor))
        donor_of += [*own, *rng.choice(own, samples - len(own))]
        case += [ill] * len(own)
    order = rng.permutation(len(case))
    return np.sort(np.argsort(order)[donor_of]), np.array(case)[order]


def _clinic(case: Array, disturbance: Array, load: Array, rng: np.random.Generator) -> dict[str, Array]:
    """Per donor. Both routes bring onset forward and shorten survival; controls have neither outcome."""
    severity = 0.6 * disturbance + 2 * load
    severity = (severity - severity[case].mean()) / severity[case].std()
    death, last_seen = 1100 * rng.weibull(1.5, len(case)) * np.exp(-0.8 * severity), rng.uniform(400, 4000, len(case))
    of_cases = {
        "onset_age": (58 - 8 * severity + rng.normal(0, 5, len(case))).round(1),
        "os_days": np.minimum(death, last_seen).round(),
        "os_event": death <= last_seen,
    }
    return {
        "patient": np.strings.mod("P%04d", np.arange(1, len(case) + 1)),
        "sex": rng.choice(["female", "male"], len(case)),
        "diagnosis": np.where(case, "case", "control"),
    } | {key: np.where(case, column, np.nan) for key, column in of_cases.items()}


def _gene_sets(module_of: Array, shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
    """A pathway has half of its genes in its module. The planted one's is module 0; the other sets are random."""
    sets = {}
    for number in range(shape.sets):
        size = shape.pathway_genes if number < MODULES else rng.integers(10, 2 * shape.pathway_genes)
        inside = rng.permutation(np.flatnonzero(module_of == number))[: size // 2 if number < MODULES else 0]
        genes = np.union1d(inside, rng.choice(shape.genes, size - len(inside), replace=False))
        sets[f"Pathway {number:03d}" if number else PLANTED] = genes
    return sets


def _counts(disturbance: Array, donor_of: Array, tissues: Array, module_of: Array, rng: np.random.Generator) -> Array:
    """Half of the genes follow no module. Much of the noise is the donor's, which makes splitting a donor a leak."""
    samples, genes, donors = len(donor_of), len(module_of), len(disturbance)
    of_donor = np.column_stack([disturbance - disturbance.mean(), rng.standard_normal((donors, MODULES - 1))])
    activity = of_donor[donor_of] + 0.5 * rng.standard_normal((samples, MODULES))
    levels = activity[:, module_of % MODULES] * rng.uniform(0.2, 0.7, genes) * (module_of < MODULES)
    levels += 0.6 * rng.standard_normal((donors, genes))[donor_of] + 0.7 * rng.standard_normal((samples, genes))
    levels += rng.normal(0, 0.3, (len(TISSUES), genes))[tissues]
    return rng.poisson(np.exp2(rng.normal(7, 1.5, genes) + 0.5 * levels) * rng.uniform(0.6, 1.6, (samples, 1)))


def _variant_scores(load: Array, pathway: Array, shape: Shape, rng: np.random.Generator) -> tuple[Array, Array]:
    """The genes that have variants, and each donor's score in them. A fifth of the pathway's genes carry the risk."""
    risky = rng.permutation(pathway)[: len(pathway) // 5]
    others = rng.permutation(np.setdiff1d(np.arange(shape.genes), risky))[: shape.variant_genes - len(risky)]
    columns = np.union1d(risky, others)
    carried = rng.random((len(load), len(columns))) < rng.gamma(1, 0.012, len(columns))
    carried[rng.integers(len(load), size=len(columns)), np.arange(len(columns))] |= ~carried.any(axis=0)
    damaging = np.isin(columns, risky) & (rng.random(carried.shape) < 0.3 * load[:, None])
    return columns, np.where(damaging, VARIANT_SCORES[-1], carried * rng.choice(VARIANT_SCORES, carried.shape))


def _write(path: Path, genes: Array, ids: Array, values: Array) -> None:
    write_frame(path, pl.DataFrame({"gene": genes} | dict(zip(ids.tolist(), values, strict=True))))
