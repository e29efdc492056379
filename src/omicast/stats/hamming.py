"""Exact nearest neighbours among bit strings, in memory that is linear in their number."""

import numpy as np
from numba import njit

from omicast.arrays import Array
from omicast.bits import popcount
from omicast.threads import in_blocks

WORD_COUNT = 8
BIT_COUNT = 64 * WORD_COUNT
QUERY_BLOCK_SIZE = 256
REFERENCE_BLOCK_SIZE = 2048
"""Keeps a block of references in the CPU cache while a block of queries is compared with it."""


def find_nearest(
    queries: Array, references: Array, neighbour_count: int, groups: tuple[Array, Array] | None = None
) -> tuple[Array, Array]:
    """Return each query's nearest reference, and its `neighbour_count` smallest distances in ascending order.

    Both arrays have `WORD_COUNT` uint64 columns. Distances are capped at `BIT_COUNT / 2`, the expected distance of
    unrelated strings. `groups` labels the queries and the references; pairs with equal labels are skipped.
    """
    query_groups, reference_groups = groups or (np.zeros(len(queries), np.int64), np.ones(len(references), np.int64))
    nearest = np.zeros(len(queries), np.int64)
    distances = np.full((len(queries), neighbour_count), BIT_COUNT // 2, np.int64)
    words = np.ascontiguousarray(references.T)

    def search_block(block: slice) -> None:
        _search(queries[block], words, query_groups[block], reference_groups, nearest[block], distances[block])

    in_blocks(search_block, len(queries), QUERY_BLOCK_SIZE)
    return nearest, distances


@njit(cache=True, nogil=True)
def _search(
    queries: Array, words: Array, query_groups: Array, reference_groups: Array, nearest: Array, distances: Array
) -> None:
    totals = np.empty(REFERENCE_BLOCK_SIZE, np.int64)
    for start in range(0, words.shape[1], REFERENCE_BLOCK_SIZE):
        size = min(REFERENCE_BLOCK_SIZE, words.shape[1] - start)
        for query in range(len(queries)):
            totals[:] = 0
            for word in range(WORD_COUNT):
                query_word = queries[query, word]
                reference_words = words[word, start : start + size]
                for offset in range(size):
                    totals[offset] += popcount(query_word ^ reference_words[offset])
            smallest = distances[query]
            for offset in range(size):
                if totals[offset] >= smallest[-1] or query_groups[query] == reference_groups[start + offset]:
                    continue
                rank = len(smallest) - 1
                while rank > 0 and smallest[rank - 1] > totals[offset]:
                    smallest[rank] = smallest[rank - 1]
                    rank -= 1
                smallest[rank] = totals[offset]
                if rank == 0:
                    nearest[query] = start + offset
