"""The rows of the table, in the order in which they run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.speed.harness import Bench, Comparison
from benchmarks.speed.jobs import autoencoder, boruta, cox, fastq, fuzzy, genotypes, iemoif, stack, svm, table, vcf


@dataclass(frozen=True)
class Row:
    name: str
    job: str
    peer: str
    target: float
    """The least that the peer's time over ours should be."""
    compare: Callable[[Bench], Comparison]
    memory: float = float("inf")
    """The most bytes that ours should take."""


def _genotypes(name: str, shape: tuple[int, int]) -> list[Row]:
    size = "{:,} x {:,}".format(*shape)
    scan, filters = partial(genotypes.scans, shape), partial(genotypes.filters, shape)
    return [
        Row(f"filters-{name}", f"Genotype filters, {size}", "plink2", 1, filters, 2e9),
        Row(f"scan-{name}", f"One fold's scan, {size}", "`plink2 --glm`", 10, partial(scan, 0)),
        Row(f"adjusted-{name}", f"The scan with 6 covariates, {size}", "`cc-residualize`", 5, partial(scan, 6)),
    ]


ROWS = [
    *_genotypes("few", (384, 487_037)),
    *_genotypes("many", (4992, 200_000)),
    Row("boruta-py", "Boruta, 272 x 3,000", "BorutaPy", 10, partial(boruta.compare, boruta.py)),
    Row("boruta-bankai", "Boruta, 272 x 3,000", "bankai-boruta", 2, partial(boruta.compare, boruta.bankai)),
    Row("cox", "Univariate Cox, 419 x 20,000", "R's `coxph.fit`", 20, cox.compare),
    Row("fuzzy", "Fuzzy c-means, 20,000 x 672", "scikit-fuzzy", 3, fuzzy.compare),
    Row("svm", "The SVM sweep of one split", "`GridSearchCV`", 10, svm.compare),
    Row("autoencoder", "i-Modern's autoencoder, 335 x 93,300", "A plain torch loop", 20, autoencoder.compare),
    Row("iemoif", "IE-MOIF on ROSMAP, five folds", "One ViT of the paper's size", 50, iemoif.compact),
    Row("gpu", "IE-MOIF's `paper` preset on a GPU", "One ViT at a time, in float32", 3, iemoif.on_gpu),
    *(
        Row(f"table-{side}", f"Reading 1,000 x 100,000, samples in {side}", "pandas", 3, compare, 1.2e9)
        for side in ("columns", "rows")
        for compare in [partial(table.compare, side)]
    ),
    Row("vcf", "Gene scores, 672 x a million variants", "`bcftools +split-vep`, pandas", 2, vcf.compare),
    *(
        Row(f"stack-{name}", f"Tables to a scored `stack`, {name}", "flexynesis", 3, partial(stack.compare, name))
        for name in ("rosmap", "lgg", "brca")
    ),
    *(
        Row(f"fastq-{caller}", f"FASTQ to VCF with {caller}", "The commands in turn", 1, partial(fastq.compare, caller))
        for caller in ("gatk", "bcftools")
    ),
]
