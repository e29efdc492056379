"""Finds a model's variants on another chip, whose ids, allele order and strands may all differ."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.genetics.packed import count_genotypes
from omicast.genetics.strands import MIN_ANCHORS, Frequencies, infer_strands
from omicast.genetics.variants import BASES, is_palindromic


@dataclass(frozen=True)
class Alignment:
    """Arrays with one value per variant of a model's panel."""

    rows: Array
    """The row in the fileset; -1 if the variant is absent or its strand is unresolved."""
    is_swapped: Array
    """Whether that row counts the other allele."""
    is_flipped_by_frequency: Array
    is_unresolved: Array


@dataclass(frozen=True)
class Matches:
    """What ids, positions and allele letters determine, per variant of a model's panel."""

    rows: Array
    is_swapped: Array
    is_palindromic: Array
    has_consensus: bool
    """Whether all non-palindromic sites are on one strand, which `is_swapped` then assumes for palindromic sites."""


def match_variants(panel: pl.DataFrame, variants: pl.DataFrame) -> Matches:
    """Variants match by id, else by position, and must have the same alleles on either strand."""
    ours = panel.with_row_index("index").with_columns(palindromic=is_palindromic(panel))
    theirs = variants.with_row_index("row").rename({"counted": "first", "other": "second"})
    placed = ours.filter((pl.col("pos") > 0) & (pl.col("chrom") != "0"))
    kept = ["index", "row", "palindromic", "counted", "other", "first", "second"]
    pairs = pl.concat(
        side.join(theirs, on=keys, maintain_order="left_right").select(*kept, by_place=pl.lit(side is placed))
        for side, keys in ((ours, ["id"]), (placed, ["chrom", "pos"]))
    )
    counted, other = pl.col("counted"), pl.col("other")
    opposite = counted.replace_strict(BASES, default=""), other.replace_strict(BASES, default="")
    ways = [(counted, other), (other, counted), opposite, opposite[::-1]]
    pairs = pairs.with_columns(way=pl.coalesce(pl.when(_fits(*alleles)).then(way) for way, alleles in enumerate(ways)))
    # An insertion and a deletion at one place have the same alleles in opposite orders.
    pairs = (
        pairs.drop_nulls("way")
        .sort("by_place", "way", maintain_order=True)
        .unique("index", keep="first", maintain_order=True)
    )
    index, row, way, palindromic = (pairs[name].to_numpy() for name in ("index", "row", "way", "palindromic"))
    swapped = way % 2 == 1
    is_other_strand = way[~palindromic] >= 2
    has_consensus = len(is_other_strand) >= MIN_ANCHORS and bool(is_other_strand.all() or not is_other_strand.any())
    if has_consensus:
        swapped[palindromic] ^= is_other_strand[0]
    rows = np.full(len(panel), -1)
    rows[index] = row
    is_swapped = np.zeros(len(panel), bool)
    is_swapped[index] = swapped
    return Matches(rows, is_swapped, is_palindromic(panel), has_consensus)


def resolve_strands(
    matches: Matches, training_means: Array, training_size: int, packed: Array, person_count: int
) -> Alignment:
    """Test each palindromic site's allele frequency among all people of the fileset against `training_means`."""
    is_flipped = np.zeros(len(matches.rows), bool)
    is_unresolved = np.zeros(len(matches.rows), bool)
    matched = np.flatnonzero(matches.rows >= 0)
    if matches.is_palindromic[matched].any():
        counts = count_genotypes(packed, matches.rows[matched], [np.arange(person_count)])[:, 0]
        counts = np.where(matches.is_swapped[matched, None], counts[:, ::-1], counts)
        frequencies = Frequencies.from_counts(counts, training_means[matched], training_size)
        flipped, resolved = infer_strands(
            frequencies, matches.is_palindromic[matched], has_consensus=matches.has_consensus
        )
        is_flipped[matched] = flipped
        is_unresolved[matched] = ~resolved
    rows = np.where(is_unresolved, -1, matches.rows)
    return Alignment(rows, matches.is_swapped ^ is_flipped, is_flipped, is_unresolved)


def _fits(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    """PLINK writes 0 for an allele that nobody in the file carries."""
    known = [pl.col("first") != "0", pl.col("second") != "0"]
    same = [pl.col("first") == first, pl.col("second") == second]
    return (same[0] | ~known[0]) & (same[1] | ~known[1]) & (known[0] | known[1])
