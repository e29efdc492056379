"""Genes and their places, from a GFF3 or GTF annotation."""

from pathlib import Path

import polars as pl

from omicast.cohort.streams import open_bytes
from omicast.errors import InputError
from omicast.genetics.chromosomes import decode_human_codes, normalise_chromosomes, uses_human_codes

GENES = (b"gene", b"ncRNA_gene", b"pseudogene")
NAMES = ("gene_name", "Name", "gene", "gene_id", "ID")
"""The attributes that name a gene, best first."""
COLUMNS = ("chrom", "source", "type", "start", "end", "score", "strand", "phase", "attributes")


def attribute(*names: str) -> pl.Expr:
    """The first of these that a line has, in GFF3's notation or GTF's."""
    return pl.coalesce(pl.col("attributes").str.extract(rf'(?:^|;)\s*{name}[= ]"?([^";]+)') for name in names)


def read_genes(path: Path, species: str = "") -> pl.DataFrame:
    """`gene`, `chrom`, `strand`, and `start` and `end` counted from 1 with both included.

    An annotation without gene lines, such as UCSC's GTF, gives each gene the span of its transcripts or exons.
    """
    found: dict[bytes, list[list[str]]] = {}
    with open_bytes(path) as (stream, _):
        for line in stream:
            cells = line.rstrip().split(b"\t", 8)
            kind = b"" if len(cells) < 9 or line.startswith(b"#") else b"gene" if cells[2] in GENES else cells[2]
            if kind == b"gene" or (kind in (b"transcript", b"exon") and b"gene" not in found):
                found.setdefault(kind, []).append([cell.decode() for cell in cells])
    rows = found.get(b"gene") or found.get(b"transcript") or found.get(b"exon", [])
    genes = pl.DataFrame(rows, dict.fromkeys(COLUMNS, pl.String), orient="row").select(
        attribute(*NAMES).str.strip_prefix("gene:").alias("gene"),
        normalise_chromosomes(pl.col("chrom")),
        "strand",
        pl.col("start", "end").cast(pl.Int64, strict=False),
    )
    if genes.drop_nulls().is_empty():
        raise InputError(f"{path}: no gene was found. Give an annotation in GFF3 or GTF format.")
    if uses_human_codes(species, [genes["chrom"].unique()]):
        genes = decode_human_codes(genes)
    spans = pl.col("start").min(), pl.col("end").max()
    return genes.drop_nulls().group_by("gene", "chrom", "strand", maintain_order=True).agg(*spans)
