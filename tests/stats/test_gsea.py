import numpy as np
import pytest

from omicast.stats import gsea

GENES = np.strings.mod("Gene%d", np.arange(600))
SCORES = np.sort(np.random.default_rng(0).normal(size=600))[::-1]


def sets(decoys=30):
    rng = np.random.default_rng(1)
    planted = {"top; 5%": GENES[:60:3], "bottom": np.strings.upper(GENES[-60::3]), "small": GENES[:9]}
    drawn = {f"random {number}": rng.choice(GENES, 25, replace=False) for number in range(decoys)}
    return {name: frozenset(genes.tolist()) | {"UNMEASURED"} for name, genes in (planted | drawn).items()}


def test_scores_are_the_peaks_of_the_running_sum_and_only_planted_sets_are_significant():
    order = np.random.default_rng(2).permutation(600)
    found = gsea.preranked(GENES[order], SCORES[order], sets(), seed=0)
    assert {one.name for one in found if one.fdr < 0.05} == {"top; 5%", "bottom"}
    assert len(found) == 32
    for one in found:
        hit = np.isin(np.strings.upper(GENES), [gene.upper() for gene in sets()[one.name]])
        running = np.cumsum(np.where(hit, np.abs(SCORES) / np.abs(SCORES[hit]).sum(), -1 / (~hit).sum()))
        assert one.es == pytest.approx(running[np.abs(running).argmax()], abs=1e-4)
        assert one.size == hit.sum()
    assert set(next(one for one in found if one.name == "top; 5%").leading_edge) == set(GENES[:60:3])


def test_blocks_of_sets_and_a_rerun_give_the_same_scores(monkeypatch):
    whole = gsea.preranked(GENES, SCORES, sets(), seed=0)
    assert whole == gsea.preranked(GENES, SCORES, sets(), seed=0)
    monkeypatch.setattr(gsea, "MAX_CELLS", 600 * 7)
    assert {one.name: one.es for one in gsea.preranked(GENES, SCORES, sets(), 0)} == {one.name: one.es for one in whole}


def test_ties_leave_the_terminal_quiet(capfd):
    assert gsea.preranked(GENES, SCORES.round(1), sets(), seed=0)[0].name in ("top; 5%", "bottom")
    assert capfd.readouterr().err == ""


def test_a_ranking_that_no_set_fits_gives_nothing():
    assert gsea.preranked(GENES[:5], SCORES[:5], sets(), seed=0) == []
    assert gsea.preranked(np.strings.add("x", GENES), SCORES, sets(), seed=0) == []


def test_the_map_joins_sets_that_share_enough():
    members = [frozenset("abcd"), frozenset("cdef"), frozenset("fghijk")]
    assert list(gsea.overlaps(members)) == [(0, 1, 2, pytest.approx((2 / 6 + 2 / 4) / 2))]
