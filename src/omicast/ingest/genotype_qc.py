"""Genotype QC that needs no outcome, in the usual order and with PLINK's definitions."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.cohort.schema import GenotypeQC
from omicast.genetics.chromosomes import HAPLOID
from omicast.genetics.packed import COPIES, count_by_person, count_genotypes, decode, mean_copies
from omicast.threads import blocks

MIN_X_CALLS = 15
"""A woman must be expected to be heterozygous this often, or chance alone could make her look like a man."""
MIN_PEOPLE = 20
"""Fewer give no frequencies or spread to judge a person by."""
SLACK = 1e-12
"""A rate that equals its threshold passes, whatever the rounding."""


@dataclass
class Screened:
    """Variants and people are positions in the fileset; measures have a value for each of its people."""

    variants: Array
    people: Array
    dropped_variants: dict[str, Array]
    dropped_people: dict[str, Array]
    call_rate: Array
    heterozygosity: Array
    x_inbreeding: Array

    def drop_variants(self, failing: Array, reason: str) -> None:
        self.dropped_variants[reason], self.variants = self.variants[failing], self.variants[~failing]

    def drop_people(self, failing: Array, reason: str) -> None:
        """`failing` has a flag for each of the fileset's people."""
        failing = failing[self.people]
        self.dropped_people[reason], self.people = self.people[failing], self.people[~failing]


def screen(
    packed: Array, variants: pl.DataFrame, people: Array, sexes: Array, founders: Array, qc: GenotypeQC
) -> Screened:
    blank = np.full(len(sexes), np.nan)
    kept = Screened(np.arange(len(variants)), people, {}, {}, blank, blank, blank)
    on_x, on_y = ((variants["chrom"] == name).to_numpy() for name in ("X", "Y"))
    male = sexes == 1
    kept.drop_variants(variants["counted"].str.contains(",").to_numpy(), "more than two alleles")
    kept.drop_variants((variants["pos"] < 0).to_numpy()[kept.variants], "excluded by a negative position")

    missing = _missing(packed, kept.variants, people)
    y, men = on_y[kept.variants], people[male[people]]
    missing[y] = _missing(packed, kept.variants[y], men)
    kept.drop_variants(missing > qc.variant_missing + SLACK, f"missing in over {qc.variant_missing:.4g} of the people")

    y = on_y[kept.variants]
    tallied = kept.variants[~y]
    tally, tally_y = (np.array(count_by_person(packed, part))[:, : len(sexes)] for part in (tallied, kept.variants[y]))
    kept.call_rate = 1 - (tally[0] + male * tally_y[0]) / np.maximum((~y).sum() + male * y.sum(), 1)
    kept.drop_people(
        1 - kept.call_rate > qc.sample_missing + SLACK, f"over {qc.sample_missing:.4g} of the calls missing"
    )

    # Frequencies are those of the founders. A man has one X, and only men have a Y.
    basis = kept.people[founders[kept.people]] if founders[kept.people].any() else kept.people
    frequency = mean_copies(count_genotypes(packed, kept.variants, [basis])[:, 0]) / 2
    for on, his, hers in ((on_x, 0.5, 1), (on_y, 1, 0)):
        here = on[kept.variants]
        counts = count_genotypes(packed, kept.variants[here], [basis[male[basis]], basis[~male[basis]]])
        frequency[here] = mean_copies(his * counts[:, 0] + hers * counts[:, 1]) / 2
    rare = np.minimum(frequency, 1 - frequency) < qc.maf - SLACK
    kept.drop_variants(rare, f"minor allele frequency under {qc.maf:.4g}")
    frequency = frequency[~rare]

    diploid = np.zeros(len(variants), bool)
    diploid[kept.variants] = True
    diploid &= ~variants["chrom"].is_in(["X", *HAPLOID]).to_numpy()
    if diploid.any():
        # On a chip, far fewer variants have to be taken out of the first tally than would have to be counted again.
        absent, heterozygous = tally - np.array(count_by_person(packed, tallied[~diploid[tallied]]))[:, : len(sexes)]
        kept.heterozygosity = heterozygous / np.maximum(diploid.sum() - absent, 1)
    if len(kept.people) < MIN_PEOPLE:
        return kept
    x = on_x[kept.variants]
    kept.x_inbreeding = _inbreeding(packed, kept.variants[x], frequency[x], len(sexes))
    if qc.heterozygosity:
        rates = kept.heterozygosity[kept.people]
        unusual = np.abs(kept.heterozygosity - rates.mean()) > qc.heterozygosity * rates.std(ddof=1)
        kept.drop_people(unusual, f"heterozygosity beyond {qc.heterozygosity:g} SD")
    mismatched = (male & (kept.x_inbreeding <= qc.male_f)) | ((sexes == 2) & (kept.x_inbreeding >= qc.female_f))
    kept.drop_people(mismatched & qc.sex, "the X chromosome does not confirm the recorded sex")
    return kept


def _missing(packed: Array, variants: Array, people: Array) -> Array:
    none, one, two = count_genotypes(packed, variants, [people])[:, 0].T
    return 1 - (none + one + two) / max(len(people), 1)


def _inbreeding(packed: Array, variants: Array, frequency: Array, people: int) -> Array:
    """One less observed over expected heterozygous calls: near 1 on a man's X, and near 0 on a woman's."""
    expected, rates = np.zeros(people), (2 * frequency * (1 - frequency)).astype(np.float32)
    for part in blocks(len(variants), 256):
        expected += rates[part] @ decode(packed, variants[part], np.arange(people), np.isfinite(COPIES))
    return 1 - count_by_person(packed, variants)[1][:people] / np.where(expected >= MIN_X_CALLS, expected, np.nan)
