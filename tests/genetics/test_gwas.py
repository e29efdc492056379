"""Association tests against plink2."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from filesets import built, plink, read_fileset, spaced, stored, write_fileset
from scipy.stats import spearmanr

from omicast.stats.gwas import Trait
from omicast.stats.hardy_weinberg import in_equilibrium
from omicast.stats.regression import FIRTH


@pytest.fixture(scope="module")
def layer(shared, tmp_path_factory):
    """Real genotypes with X and missing calls."""
    return built(tmp_path_factory.mktemp("layer"), shared / "data" / "gwas_null" / "genotypes")[0]


def both(program, prefix, folder, target, covariates):
    """Our trait, our effects, and plink2's table with its effects turned to the counted allele."""
    genotypes, fam, binary = stored(prefix), read_fileset(prefix)[2], len(np.unique(target)) == 2
    ids = {"#FID": fam.family, "IID": fam.id}
    pd.DataFrame(ids | {"y": target + binary}).to_csv(folder / "y", sep="\t", index=False)
    pd.DataFrame(ids | {f"c{at}": one for at, one in enumerate(covariates.T)}).to_csv(
        folder / "c", sep="\t", index=False
    )
    words = ["--covar", folder / "c"] * bool(covariates.size) + ["--pheno", folder / "y", "--out", folder / "glm"]
    plink(program, "--bfile", prefix, *words, "--glm", "allow-no-covars", "hide-covar", "omit-ref", "cols=+beta")
    theirs = spaced(next(folder.glob("glm.y.glm.*")))
    trait = Trait(genotypes, np.arange(len(fam)), target, binary, covariates)
    return trait, trait.fit(np.arange(len(theirs))), theirs


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize("binary", [True, False])
def test_effects_and_p_values_agree_to_three_digits(binary, count, layer, tool, tmp_path):
    rng, people = np.random.default_rng(0), len(stored(layer).ids)
    covariates = rng.normal(size=(people, count))
    target = covariates.sum(axis=1) / 2 + rng.normal(size=people)
    target = (target > 0).astype(float) if binary else target
    trait, ours, theirs = both(tool("plink2"), layer, tmp_path, target, covariates)
    assert trait.stored.on_x.sum() > 50
    assert (ours.people == theirs.OBS_CT).all()
    assert np.isclose(ours.beta, theirs.BETA, rtol=1e-3, atol=1e-4).mean() > 0.99
    # Debian's plink2 2.00a3.5 finishes a logistic fit soundly only for a multiple of four people.
    sound = ((ours.people % 4 == 0) & (ours.model != FIRTH)) | (not binary)
    np.testing.assert_allclose(ours.beta[sound], theirs.BETA[sound], rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(ours.error[sound], theirs.SE[sound], rtol=1e-3)
    np.testing.assert_allclose(ours.p[sound], theirs.P[sound], rtol=1e-3)

    screened = trait.screen()
    assert spearmanr(screened, -ours.p).statistic > 0.995
    assert set(np.argsort(ours.p)[:100]) <= set(np.argsort(-screened)[:170])


def test_p_values_agree_with_r_for_any_number_of_missing_calls(layer, tool, tmp_path):
    rng, copies = np.random.default_rng(0), read_fileset(layer)[0][:300]
    covariates = rng.normal(size=(copies.shape[1], 2))
    target = 1.0 * (covariates[:, 0] + rng.logistic(size=len(covariates)) > 0)
    np.savetxt(tmp_path / "d", np.column_stack([target, covariates, copies.T]))
    script = """d <- read.table("d"); d[-(1:3)][d[-(1:3)] < 0] <- NA
    for (g in d[-(1:3)]) cat(coef(summary(glm(d$V1 ~ g + d$V2 + d$V3, binomial, epsilon = 1e-12)))[2, 4], "")"""
    theirs = subprocess.run([tool("Rscript"), "-"], input=script, cwd=tmp_path, capture_output=True, text=True).stdout
    ours = Trait(stored(layer), np.arange(len(target)), target, True, covariates).fit(np.arange(300))
    plain = ours.model != FIRTH
    np.testing.assert_allclose(ours.p[plain], np.array(theirs.split(), float)[plain], rtol=1e-4)


@pytest.mark.parametrize("count", [0, 2])
def test_separation_gets_firths_estimate(count, tool, tmp_path):
    rng, target = np.random.default_rng(1), np.arange(200) % 2.0
    copies = rng.binomial(2, 0.3, (5, 200)).astype(np.int8)
    copies[0] *= target == 1
    copies[1] = (np.arange(200) < 12) & (target == 0)
    copies[2] = np.where(target == 1, 2, np.minimum(copies[2], 1))
    copies[4] = 0
    prefix = write_fileset(tmp_path / "g", copies)
    _, ours, theirs = both(tool("plink2"), prefix, tmp_path, target, rng.normal(size=(200, count)))
    assert (ours.model[:4] == FIRTH).tolist() == [True, True, True, False]
    np.testing.assert_allclose(ours.beta, theirs.BETA, rtol=2e-3)
    # Releases of plink2 differ in how they weight Firth's information.
    np.testing.assert_allclose(ours.error, theirs.SE, rtol=0.08)
    assert np.nanmax(np.abs(ours.beta)) < 10 and np.isnan(ours.p[4])


def test_hardy_weinberg_agrees_with_plink(shared, tool, tmp_path):
    source = shared / "data" / "hapmap3" / "genotypes"
    plink(tool("plink1.9"), "--bfile", source, "--hardy", "--out", tmp_path / "h")
    theirs, genotypes = spaced(tmp_path / "h.hwe").query("TEST.str.startswith('ALL')"), stored(source)
    everyone = np.arange(len(genotypes.ids))
    ours = in_equilibrium(genotypes, np.arange(len(theirs)), everyone, everyone)[1]
    np.testing.assert_allclose(ours, theirs.P, rtol=1e-3)
