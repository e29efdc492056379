"""Hardy-Weinberg's test must drop faults of genotyping and keep the loci of a common disease."""

from dataclasses import replace

import numpy as np
import pytest
from filesets import stored, write_fileset

from omicast.stats.hardy_weinberg import in_equilibrium


@pytest.mark.parametrize(("prevalence", "mode"), [(0.5, "additive"), (0.3, "additive"), (0.2, "recessive")])
def test_a_strong_locus_passes_and_a_fault_of_genotyping_does_not(tmp_path, prevalence, mode):
    rng = np.random.default_rng(0)
    copies = rng.binomial(2, 0.4, (4, 60_000)).astype(np.int8)
    liability = 3.5 * (copies[0] if mode == "additive" else copies[0] == 2) + rng.logistic(size=60_000)
    ill = liability > np.quantile(liability, 1 - prevalence)
    copies = copies[:, np.r_[np.flatnonzero(~ill)[:10_000], np.flatnonzero(ill)[:10_000]]]
    lost = (copies == 1) & (rng.random(copies.shape) < 0.1)
    copies[2, lost[2]] = 0
    copies[3, :10_000][lost[3, :10_000]] = 0
    genotypes = replace(stored(write_fileset(tmp_path / "g", copies)), hwe=1e-6)
    passes, p_values = in_equilibrium(genotypes, np.arange(4), np.arange(10_000), np.arange(20_000))
    assert (p_values < 1e-6).tolist() == [True, False, True, True]
    assert passes.tolist() == [True, True, False, False]
