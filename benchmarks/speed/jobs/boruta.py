"""Boruta on 272 people's one-hot genotypes at 1,000 variants, of which the first five are real.

boruta-fru 0.1.0 has no row: on this input it rejects the real variants too, and then stops with an error.
"""

import numpy as np

from benchmarks.speed.harness import CORES, Bench, Comparison, Side

PEOPLE, VARIANTS, PLANTED = 272, 1000, 5


def read():
    saved = np.load("boruta.npz")
    return saved["flags"], saved["codes"]


def ours(trees, rounds, depth):
    from omicast.stats.boruta import boruta

    return lambda: boruta(*read(), np.random.default_rng(0), trees=trees, rounds=rounds).decision == 1


def py(trees, rounds, depth):
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(max_depth=depth, n_jobs=CORES)
    return lambda: BorutaPy(forest, trees, max_iter=rounds, random_state=0).fit(*read()).support_


def bankai(trees, rounds, depth):
    """With its own default forest, which is its native path."""
    from bankai_boruta import BankaiBoruta

    def work():
        flags, codes = read()
        selector = BankaiBoruta(n_estimators=trees, max_iter=rounds, random_state=0)
        return selector.fit(flags.astype(np.float32), codes).support_

    return work


def compare(side: Side, bench: Bench) -> Comparison:
    from omicast.methods.widedeep.ranking import one_hot
    from omicast.stats.boruta import DEPTH

    rng, variants = np.random.default_rng(0), bench.size(VARIANTS, 20)
    copies = rng.binomial(2, rng.uniform(0.2, 0.5, variants), (PEOPLE, variants)).astype(np.float32)
    liability = 1.5 * copies[:, :PLANTED].sum(axis=1) + rng.logistic(size=PEOPLE)
    np.savez(bench.folder / "boruta.npz", flags=one_hot(copies) > 0.5, codes=1 * (liability > np.median(liability)))
    settings = bench.size(500, 50), 100, DEPTH
    own, peer = bench.time(ours, *settings, runs=4), bench.time_peer(side, *settings, runs=1)
    confirmed = [np.unique(np.flatnonzero(one.answer) // 3) for one in (own, peer)]
    (real, their_real), (false, their_false) = np.transpose([np.bincount(v >= PLANTED, minlength=2) for v in confirmed])
    note = f"Confirms {real} of {PLANTED} real variants and {false} others; it confirms {their_real} and {their_false}"
    # Forests are random, so the lists need not be equal.
    return Comparison(own, peer, real >= their_real and false <= their_false + 2, note)
