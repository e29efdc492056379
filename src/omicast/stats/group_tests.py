"""Whether each feature differs between groups of samples. `members` is samples by groups, one-hot, none empty."""

import numpy as np
from numba import njit
from scipy.special import chdtrc, gammaln

from omicast.arrays import Array
from omicast.threads import in_blocks

BLOCK = 2048
MIN_EXPECTED = 5


def mid_ranks(values: Array) -> Array:
    """The ranks within each row, centred on zero. Ties share their mean rank."""
    values = np.ascontiguousarray(values)
    return _ranks(values, values.argsort(axis=1))


@njit(cache=True, nogil=True)
def _ranks(values: Array, order: Array) -> Array:
    ranks, count = np.empty(values.shape), values.shape[1]
    for row in range(len(values)):
        start = 0
        for end in range(1, count + 1):
            if end == count or values[row, order[row, end]] != values[row, order[row, start]]:
                for tied in range(start, end):
                    ranks[row, order[row, tied]] = (start + end - count) / 2
                start = end
    return ranks


def rank_sum_test(values: Array, members: Array) -> tuple[Array, Array]:
    """Kruskal and Wallis's statistic and its p-value; for two groups this is Wilcoxon's rank-sum test."""

    def statistics(columns: slice) -> Array:
        ranks = mid_ranks(values[:, columns].T)
        between = (np.square(ranks @ members) / members.sum(axis=0)).sum(axis=1)
        return (len(values) - 1) * between / np.einsum("ij,ij->i", ranks, ranks).clip(1e-12)

    statistic = np.concatenate(in_blocks(statistics, values.shape[1], BLOCK))
    return statistic, chdtrc(members.shape[1] - 1, statistic)


def independence_test(carriers: Array, members: Array) -> tuple[Array, Array]:
    """Pearson's chi-square of true-or-false features, with Fisher's exact p-value where a cell expects under five.

    Of more than two groups, Fisher's test takes each against the rest, with Bonferroni's correction.
    """
    sizes, counts = members.sum(axis=0), members.T.astype(np.float32) @ carriers.astype(np.float32)
    totals = counts.sum(axis=0, dtype=np.float64)
    share = totals / len(carriers)
    expected = np.outer(sizes, share)
    statistic = (np.square(counts - expected) / (expected * (1 - share)).clip(1e-12)).sum(axis=0)
    p, sparse = chdtrc(len(sizes) - 1, statistic), sizes.min() * np.minimum(share, 1 - share) < MIN_EXPECTED
    for total in np.unique(totals[sparse]):
        own = totals == total
        exact = [
            _fisher(len(carriers), int(size), int(total))[inside.astype(np.int64)]
            for size, inside in zip(sizes, counts[:, own], strict=True)
        ]
        p[own] = (np.min(exact, axis=0) * (len(sizes) if len(sizes) > 2 else 1)).clip(max=1)
    return statistic, p


def _fisher(samples: int, group: int, carriers: int) -> Array:
    """The two-sided p-value of each number of carriers in the group."""
    inside = np.arange(carriers + 1)
    cells = np.array([inside, group - inside, carriers - inside, samples - group - carriers + inside])
    logs = -gammaln(cells + 1).sum(axis=0)
    chances = np.exp(logs - logs.max())
    rising = np.sort(chances)
    return rising.cumsum()[np.searchsorted(rising, chances * (1 + 1e-7), side="right") - 1] / chances.sum()
