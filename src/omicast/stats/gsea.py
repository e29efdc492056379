"""Pre-ranked GSEA (Subramanian et al. 2005) on gseapy, and the enrichment map (Merico et al. 2010)."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from itertools import combinations
from typing import NamedTuple

import numpy as np

from omicast.arrays import Array
from omicast.stats.enrichment import Background, GeneSets
from omicast.threads import blocks, thread_count

MIN_SIZE, MAX_SIZE = 10, 500
"""Of a set, counting only its ranked genes."""
LEAST_P = 1e-10
MAX_CELLS = 4_000_000
"""gseapy keeps a running sum per set and gene, so it is given the sets in blocks."""
MIN_SIMILARITY = 0.375


class RankedSet(NamedTuple):
    name: str
    size: int
    es: float
    nes: float
    p: float
    fdr: float
    """Benjamini-Hochberg."""
    leading_edge: tuple[str, ...]


def preranked(genes: Array, scores: Array, gene_sets: GeneSets, seed: int) -> list[RankedSet]:
    """The sets that gather at either end of a ranking of distinct genes, least p first."""
    import gseapy
    import pandas as pd
    from scipy.stats import false_discovery_control

    # Ties fall at random, since related genes have neighbouring names.
    order = np.lexsort((np.random.default_rng(seed).random(len(genes)), -scores))
    background = Background(genes[order], gene_sets)
    tested = np.flatnonzero((background.size >= MIN_SIZE) & (background.size <= min(MAX_SIZE, len(genes) - 1)))
    tested = tested[np.argsort(background.size[tested], kind="stable")]
    # Genes and sets go by number, so that gseapy's own reading of names plays no part.
    ranking, found = pd.Series(scores[order], np.strings.mod("G%d", np.arange(len(genes))), np.float64), []
    members = np.split(background.members.indices, background.members.indptr[1:-1])
    for block in blocks(len(tested), MAX_CELLS // max(len(genes), 1)):
        sets = {f"S{row}": [f"G{column}" for column in members[row]] for row in tested[block]}
        options = {"min_size": MIN_SIZE, "max_size": MAX_SIZE, "eps": LEAST_P, "threads": thread_count(), "seed": seed}
        with _errors_to_log():
            table = gseapy.prerank(ranking, sets, method="multilevel", ascending=None, **options).res2d
        found += table[["Term", "ES", "NES", "NOM p-val", "Lead_genes"]].to_numpy().tolist()
    # A set has no p where almost no permutation gave a score of its sign.
    p = np.nan_to_num(np.array([row[3] for row in found], np.float64), nan=1.0)
    results = []
    for (key, es, nes, _, edge), own, fdr in zip(found, p.tolist(), false_discovery_control(p).tolist(), strict=True):
        row, leading = int(key[1:]), tuple(str(background.genes[int(gene[1:])]) for gene in edge.split(";") if gene)
        results.append(RankedSet(str(background.names[row]), int(background.size[row]), es, nes, own, fdr, leading))
    return sorted(results, key=lambda one: (one.p, -abs(one.es), one.name))


@contextmanager
def _errors_to_log() -> Iterator[None]:
    """gseapy writes its remarks straight to the terminal, from Python and from compiled code."""
    terminal = os.dup(2)
    with tempfile.TemporaryFile("w+") as remarks:
        os.dup2(remarks.fileno(), 2)
        try:
            with redirect_stderr(remarks):
                yield
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
            remarks.seek(0)
            if text := remarks.read().strip():
                logging.getLogger(__name__).warning("gseapy: %s", text)


def overlaps(members: Sequence[frozenset[str]]) -> Iterator[tuple[int, int, int, float]]:
    """The map's edges: two sets, their shared genes, and the mean of their Jaccard and overlap coefficients."""
    for (first, one), (second, other) in combinations(enumerate(members), 2):
        if shared := len(one & other):
            similarity = (shared / len(one | other) + shared / min(len(one), len(other))) / 2
            if similarity >= MIN_SIMILARITY:
                yield first, second, shared, similarity
