"""Fuzzy c-means of 20,000 genes in 672 samples: 9 clusters and 20 rounds from one start.

Each side reads the matrix in the precision that it works in.
"""

import numpy as np

from benchmarks.speed.harness import Bench, Comparison

SAMPLES, CLUSTERS, ROUNDS, FUZZINESS = 672, 9, 20, 1.1


def ours(memberships):
    from omicast.stats.fuzzy import fuzzy_c_means

    def work():
        genes, weights = np.load("genes32.npy"), (memberships**FUZZINESS).astype(np.float32)
        return fuzzy_c_means(genes, weights @ genes / weights.sum(axis=1)[:, None], FUZZINESS, ROUNDS).memberships

    return work


def scikit_fuzzy(memberships):
    from skfuzzy import cmeans

    return lambda: cmeans(np.load("genes64.npy").T, CLUSTERS, FUZZINESS, 0, ROUNDS, init=memberships)[1]


def compare(bench: Bench) -> Comparison:
    rng, count = np.random.default_rng(0), bench.size(20_000, 500)
    modules = rng.normal(0, 0.5, (CLUSTERS, SAMPLES))[rng.integers(CLUSTERS, size=count)]
    genes = (modules + rng.standard_normal((count, SAMPLES))).astype(np.float32)
    np.save(bench.folder / "genes32.npy", genes)
    np.save(bench.folder / "genes64.npy", genes.astype(np.float64))
    memberships = rng.dirichlet(np.ones(CLUSTERS), count).T
    own, peer = bench.time(ours, memberships, runs=4), bench.time_peer(scikit_fuzzy, memberships, runs=4)
    gap = np.abs(own.answer - peer.answer).max()
    return Comparison(own, peer, gap < 1e-2, f"Memberships differ by at most {gap:.1g}")
