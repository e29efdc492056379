"""Gene sets, and their over-representation in a list of genes.

Symbols are matched whatever their case, as collections write both C9orf72 and C9ORF72.
"""

import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from omicast.arrays import Array
from omicast.cohort.streams import open_bytes
from omicast.errors import InputError

type GeneSets = Mapping[str, frozenset[str]]

GMT = "A GMT file has a line per set: its name, a description and its genes, with tabs between them."


def read_gene_sets(paths: Iterable[str | Path]) -> dict[str, frozenset[str]]:
    """The sets of GMT files, by name. A name that a later file gives to other genes gains that file's name."""
    sets: dict[str, frozenset[str]] = {}
    for path in map(Path, paths):
        for name, genes in _read_gmt(path).items():
            sets[name if sets.get(name, genes) == genes else f"{name} ({path.name})"] = genes
    return sets


def _read_gmt(path: Path) -> dict[str, frozenset[str]]:
    sets: dict[str, frozenset[str]] = {}
    with open_bytes(path) as (stream, _):
        for number, line in enumerate(io.TextIOWrapper(stream, encoding="utf-8-sig"), 1):
            if not line.strip():
                continue
            name, *rest = (cell.strip().strip('"') for cell in line.split("\t"))
            if not name or not rest:
                raise InputError(f"{path}, line {number}: this is not a gene set. {GMT}")
            # Enrichr's collections put a weight after a comma.
            genes = frozenset(cell.partition(",")[0] for cell in rest[1:]) - {""}
            if genes and sets.setdefault(name, genes) != genes:
                raise InputError(f"{path}, line {number}: an earlier set is also named '{name[:80]}'. Rename one.")
    if not sets:
        raise InputError(f"{path}: no set in this file has any genes. {GMT}")
    return sets


def gene_symbols(features: Array, pattern: str | None) -> Array:
    """Each feature's gene: the group of the layer's `gene_pattern`, or the name itself where that finds none."""
    if not pattern:
        return features
    search = re.compile(pattern).search
    return np.array([((found := search(name)) and found[1]) or name for name in features.tolist()], np.str_)


@dataclass(frozen=True)
class Enrichment:
    """A value per gene set that has a gene in the background, in the order in which the sets were given."""

    names: Array
    size: Array
    """The set's genes in the background."""
    overlap: Array
    p: Array
    fdr: Array
    """Benjamini-Hochberg over all these sets, those without overlap included."""
    odds_ratio: Array
    """With half a gene added to each cell, so that it is finite."""
    combined_score: Array
    """Enrichr's: the odds ratio times -ln p."""


class Background:
    """Gene sets cut down to the measured genes. Build it once to test many lists."""

    def __init__(self, genes: Iterable[str], gene_sets: GeneSets) -> None:
        from scipy.sparse import csr_array

        spelling = {gene.upper(): str(gene) for gene in genes}
        self.genes = np.array(list(spelling.values()), np.str_)
        self._column = {key: column for column, key in enumerate(spelling)}
        found = {name: columns for name, members in gene_sets.items() if (columns := self._columns(members))}
        self.names = np.array(list(found), np.str_)
        self.size = np.array([len(columns) for columns in found.values()], np.int64)
        flat = np.array([column for own in found.values() for column in own], np.int64)
        self.members = csr_array(
            (np.ones(len(flat), np.int32), flat, np.append(0, self.size.cumsum())), (len(found), len(self.genes))
        )
        """Sets by genes; 1 for a member."""

    def _columns(self, genes: Iterable[str]) -> list[int]:
        return sorted({self._column.get(gene.upper(), -1) for gene in genes} - {-1})

    def get_gene_indices(self, genes: Iterable[str]) -> Array:
        """Return each gene's index in `self.genes`, or -1."""
        return np.array([self._column.get(gene.upper(), -1) for gene in genes], np.int64)

    def get_member_indices(self, row: int) -> Array:
        """Return the indices in `self.genes` of the set at `row`."""
        return np.asarray(self.members.indices[self.members.indptr[row] : self.members.indptr[row + 1]])

    def mask(self, genes: Iterable[str]) -> Array:
        """Per background gene, whether it is one of these."""
        mask = np.zeros(len(self.genes), bool)
        mask[self._columns(genes)] = True
        return mask

    def test(self, genes: Iterable[str]) -> Enrichment:
        """The hypergeometric, or Fisher's one-sided, test. Genes outside the background do not count."""
        from scipy.stats import false_discovery_control, hypergeom

        mask = self.mask(genes)
        total, drawn, size, overlap = len(mask), int(mask.sum()), self.size, self.members @ mask.astype(np.int32)
        # Thousands of sets share a few hundred tables.
        tables, table_of = np.unique(overlap * (total + 1) + size, return_inverse=True)
        p = hypergeom.sf(tables // (total + 1) - 1, total, tables % (total + 1), drawn)[table_of]
        p = p.clip(np.finfo(np.float64).tiny, 1)
        neither = total - size - drawn + overlap
        odds = (overlap + 0.5) * (neither + 0.5) / ((size - overlap + 0.5) * (drawn - overlap + 0.5))
        return Enrichment(self.names, size, overlap, p, false_discovery_control(p), odds, np.abs(np.log(p)) * odds)
