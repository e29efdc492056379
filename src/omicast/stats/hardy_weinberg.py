"""The exact test of Hardy-Weinberg equilibrium (Wigginton et al. 2005), and the variants that fail it."""

import numpy as np
from numba import njit

from omicast.arrays import Array
from omicast.cohort.genotypes import StoredGenotypes
from omicast.genetics.chromosomes import HAPLOID
from omicast.genetics.packed import count_genotypes
from omicast.threads import in_blocks

NEGLIGIBLE = 1e-12
CERTAIN = 1e280
CONFIRMING_P = 1e-3


def in_equilibrium(stored: StoredGenotypes, variants: Array, controls: Array, everyone: Array) -> tuple[Array, Array]:
    """Whether each variant passes, and its p-value among the controls.

    Taking the cases of a common disease away leaves the controls out of equilibrium at a strong locus. Putting them
    back undoes that, or overshoots if they were oversampled. A fault of genotyping stays, so a variant fails only if
    cases and controls together depart from equilibrium in the same direction.
    """
    counts = _diploid_counts(stored, variants, controls)
    p_values = np.concatenate([np.empty(0), *in_blocks(lambda part: hardy_weinberg(counts[part]), len(counts), 20_000)])
    passes = p_values >= stored.hwe
    doubted = np.flatnonzero(~passes)
    together = _diploid_counts(stored, variants[doubted], everyone)
    turned = _heterozygous_excess(together) != _heterozygous_excess(counts[doubted])
    passes[doubted] = turned | (hardy_weinberg(together) >= max(CONFIRMING_P, stored.hwe))
    return passes, p_values


def _diploid_counts(stored: StoredGenotypes, variants: Array, people: Array) -> Array:
    """Of the women alone on X, and of nobody on Y and MT."""
    counts = count_genotypes(stored.packed, variants, [people, people[stored.sexes[people] == 2]])
    counts = counts[np.arange(len(variants)), stored.on_x[variants].astype(np.int64)]
    counts[stored.variants["chrom"].gather(variants).is_in(HAPLOID).to_numpy()] = 0
    return counts


def _heterozygous_excess(counts: Array) -> Array:
    return np.square(counts[:, 1], dtype=np.float64) > 4.0 * counts[:, 0] * counts[:, 2]


@njit(cache=True, nogil=True)
def hardy_weinberg(counts: Array) -> Array:
    """Per row of people with 0, 1 and 2 copies, the chance of a table no likelier than this one."""
    p_values = np.empty(len(counts))
    for variant in range(len(counts)):
        # Each table's chance is taken relative to the observed one, walking away from it in both directions.
        total = tail = 1.0
        for more in (True, False):
            first, mixed, second = counts[variant, 0] * 1.0, counts[variant, 1] * 1.0, counts[variant, 2] * 1.0
            chance = 1.0
            while NEGLIGIBLE < chance < CERTAIN:
                if more:
                    chance *= 4 * first * second / ((mixed + 1) * (mixed + 2))
                    first, mixed, second = first - 1, mixed + 2, second - 1
                else:
                    chance *= mixed * (mixed - 1) / (4 * (first + 1) * (second + 1))
                    first, mixed, second = first + 1, mixed - 2, second + 1
                total += chance
                tail += chance if chance <= 1 + 1e-9 else 0.0
        p_values[variant] = tail / total
    return p_values
