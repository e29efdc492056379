"""Simulated genotypes, with linkage, ancestry and planted loci, as a PLINK fileset."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from omicast.arrays import Array
from omicast.cohort.genotypes import MAGIC, beside
from omicast.genetics.packed import pack_copies
from omicast.simulate.files import write_cohort_file, write_truth
from omicast.threads import blocks
from omicast.tsv import write_tsv

LINKED = 4
"""Variants come in runs of this many, each of which mostly copies the run's first."""
ALLELES = np.array(["A\tG", "G\tA", "C\tT", "T\tC", "A\tC", "G\tT", "A\tT", "C\tG"])


@dataclass(frozen=True)
class Chip:
    variants: int
    missing: float = 0.005
    divergence: float = 0.02
    """Fst between the two ancestries, which each give half of the people."""


def draw_loci(people: int, count: int, rng: np.random.Generator) -> Array:
    """Copies at common loci that may be planted, as loci by people."""
    return rng.binomial(2, rng.uniform(0.3, 0.5, (count, 1)), (count, people)).astype(np.int8)


def write_fileset(
    prefix: Path, ids: Array, male: Array, loci: Array, chip: Chip, rng: np.random.Generator
) -> list[str]:
    """Autosomes and X for these people, with `loci` spread over the autosomes. Returns the ids of the loci."""
    count, people = chip.variants, len(ids)
    chromosomes = np.arange(count) * 23 // count + 1
    planted = (np.arange(len(loci)) + 0.5) * (chromosomes < 23).sum() / max(len(loci), 1) // LINKED * LINKED
    ancestry = np.arange(people) % 2
    with beside(prefix, ".bed").open("wb") as file:
        file.write(MAGIC)
        for part in blocks(count, LINKED * (1 + 1_000_000 // people)):
            runs = -(-(part.stop - part.start) // LINKED)
            usual = rng.beta(0.7, 2, (runs, 1))
            shares = usual + np.sqrt(chip.divergence * usual * (1 - usual)) * rng.standard_normal((runs, 2))
            limits = (256 * shares.clip(0, 0.99)).astype(np.uint8)[:, None, ancestry]
            first, second = rng.integers(0, 256, (2, runs, LINKED, people), np.uint8) < limits
            first, second = (np.where(rng.random((LINKED, people)) < 0.7, one[:, :1], one) for one in (first, second))
            on_x = (chromosomes[part] == 23)[:, None] & male
            first, second = (one.reshape(-1, people)[: len(on_x)].view(np.int8) for one in (first, second))
            copies = first + np.where(on_x, first, second)
            inside = (planted >= part.start) & (planted < part.stop)
            copies[planted[inside].astype(np.int64) - part.start] = loci[inside]
            copies.flat[rng.integers(copies.size, size=round(chip.missing * copies.size))] = -1
            file.write(pack_copies(copies).data)
    positions = (np.arange(count) - np.searchsorted(chromosomes, chromosomes) + 1) * 5000
    rows = enumerate(zip(chromosomes.tolist(), positions.tolist(), rng.choice(ALLELES, count).tolist(), strict=True))
    lines = (f"{chromosome}\tsnp{row}\t0\t{position}\t{alleles}\n" for row, (chromosome, position, alleles) in rows)
    beside(prefix, ".bim").write_text("".join(lines), encoding="utf-8")
    lines = (f"{name}\t{name}\t0\t0\t{2 - is_male}\t-9\n" for name, is_male in zip(ids, male.tolist(), strict=True))
    beside(prefix, ".fam").write_text("".join(lines), encoding="utf-8")
    return [f"snp{row:.0f}" for row in planted]


def write_gwas_cohort(path: Path, chip: Chip, *, people: int, effect: float = 1.0, seed: int = 0, **keys: Any) -> Path:
    """Cases and controls with two strong loci, four weak ones and a pair that acts only together.

    `truth.json` names them. `effect` scales all of them, and `keys` go into the cohort file.
    """
    rng, ids = np.random.default_rng(seed), np.strings.mod("P%05d", np.arange(1, people + 1))
    loci, male, age = draw_loci(people, 8, rng), rng.random(people) < 0.5, rng.normal(72, 6, people).round()
    liability = np.array([2.2, 2.2, 0.4, 0.4, 0.4, 0.4]) @ loci[:6] + 2.0 * ((loci[6] > 0) & (loci[7] > 0))
    liability = effect * (liability - liability.mean()) + 0.04 * (age - 72) + rng.logistic(size=people)
    path.parent.mkdir(parents=True, exist_ok=True)
    names = write_fileset(path.with_name("genotypes"), ids, male, loci, chip, rng)
    truth = {"strong": names[:2], "weak": names[2:6], "pair": names[6:]}
    write_truth(path.parent, truth)
    rows = zip(ids, np.where(liability > 0, "case", "control"), liability.round(2), age, strict=True)
    write_tsv(path.with_name("samples.tsv"), ("sample", "status", "severity", "age"), rows)
    content = {
        "samples": "samples.tsv",
        "layers": {"snps": {"plink": "genotypes"}},
        "outcomes": {"status": {"class": "status", "positive": "case"}},
        "methods": ["widedeep"],
    }
    return write_cohort_file(path, content | keys)
