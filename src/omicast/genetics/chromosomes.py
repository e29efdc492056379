"""One spelling of chromosome names."""

from collections.abc import Iterable

import polars as pl

HUMAN_SPECIES = {"homo_sapiens", "human"}
HUMAN_CODES = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}
"""PLINK's numeric codes for human data. In cattle, dogs and many other species these numbers are autosomes."""
ALIASES = {"M": "MT", "PAR1": "XY", "PAR2": "XY"}
NON_HUMAN_AUTOSOMES = {str(number) for number in range(27, 100)}
HAPLOID = ["Y", "MT"]
NOT_AUTOSOMAL = ["X", "XY", *HAPLOID]


def normalise_chromosomes(names: pl.Expr) -> pl.Expr:
    """`chr1` is `1` and `chrM` is `MT`, in every species."""
    return names.str.to_uppercase().str.strip_prefix("CHR").replace(ALIASES)


def uses_human_codes(species: str, genomes: Iterable[Iterable[str]]) -> bool:
    """Whether 23 to 26 stand for X, Y, XY and MT.

    `genomes` holds the normalised chromosome names of each sample or annotation. They decide if `species` is empty: no
    human genome has a chromosome above 26, or both 23 and X.
    """
    if species:
        return species in HUMAN_SPECIES
    name_sets = map(set, genomes)
    return not any(names & NON_HUMAN_AUTOSOMES or names >= {"23", "X"} for names in name_sets)


def decode_human_codes(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col("chrom").replace(HUMAN_CODES))


def describe_numbering(table: pl.DataFrame) -> list[str]:
    """A note for the layer's QC if any of 23 to 26 was left as an autosome."""
    if not table["chrom"].is_in(list(HUMAN_CODES)).any():
        return []
    return ["Chromosomes 23 to 26 are read as autosomes, since the species or the chromosome names are not human."]


def list_chromosomes_by_sample(table: pl.DataFrame) -> list[list[str]]:
    """Files that are merged from several sources may spell X differently in each sample."""
    return table.group_by("sample").agg(pl.col("chrom").unique())["chrom"].to_list()
