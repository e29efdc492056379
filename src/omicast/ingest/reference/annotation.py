"""Transcripts from a GFF3 or GTF annotation, and the one dialect of GFF3 that both VEP and bcftools read."""

from collections.abc import Collection, Iterator
from itertools import batched
from pathlib import Path

import polars as pl

from omicast.cohort.streams import open_bytes
from omicast.errors import InputError
from omicast.ingest.genes import COLUMNS, attribute
from omicast.ingest.reference.contigs import renaming

BLOCK_LINES = 200_000
PARTS = ("exon", "CDS", "stop_codon")
KEY = ("chrom", "key")
"""A transcript's id may be on both X and Y."""


def annotation_lines(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as (stream, _):
        yield from (line.rstrip() for line in stream if not line.startswith(b"#") and line.count(b"\t") >= 8)


def read_transcripts(path: Path) -> pl.DataFrame:
    """`transcript`, `gene_id`, `gene_name`, `biotype` and `canonical`."""
    return _transcripts(_features(path), path)


def write_gff(path: Path, contigs: Collection[str], output: Path) -> None:
    """Keeps each gene's canonical transcript or, where none is marked, all of them, as bcftools knows no such mark."""
    features = _features(path)
    names = renaming(features["chrom"].unique(maintain_order=True).to_list(), path, contigs)
    kept = _transcripts(features, path).filter(
        pl.col("chrom").is_in(names),
        pl.col("canonical") | ~pl.col("canonical").any().over("chrom", "gene_id"),
        pl.col("gene_name").is_not_null() | pl.col("gene_name").is_null().all(),
    )
    parts = features.filter(pl.col("type").is_in(PARTS)).join(kept, KEY, "semi")
    exons, coding = _merged(parts), _with_phases(_merged(parts.filter(pl.col("type") != "exon")))
    if coding.is_empty():
        raise InputError(f"{path}: no transcript has a CDS, so no consequence can be told. Give a full annotation.")
    parts = pl.concat(
        [exons.with_columns(type=pl.lit("exon"), phase=None), coding, _untranslated(exons, coding)],
        how="diagonal_relaxed",
    )
    lines = _lines(kept, parts).with_columns(pl.col("chrom").replace_strict(names)).sort("chrom", "start", "level")
    blank = {"source": pl.lit("."), "score": pl.lit("."), "phase": pl.col("phase").cast(pl.String).fill_null(".")}
    with output.open("wb") as file:
        file.write(b"##gff-version 3\n")
        table = lines.with_columns(**blank).select(COLUMNS)
        table.write_csv(file, separator="\t", include_header=False, quote_style="never")


def _features(path: Path) -> pl.DataFrame:
    """A row per line and parent. `key` is the transcript of an exon or CDS, and the own id of anything else."""
    is_part, blocks = pl.col("type").is_in(PARTS), []
    for block in batched(annotation_lines(path), BLOCK_LINES, strict=False):
        cells = pl.Series([line.decode(errors="replace") for line in block]).str.splitn("\t", 9)
        table = cells.struct.rename_fields(COLUMNS).struct.unnest()
        own = pl.when(is_part).then(attribute("Parent")).otherwise(attribute("ID"))
        blocks.append(
            table.select(
                "chrom",
                "type",
                "strand",
                pl.col("start", "end", "phase").cast(pl.Int64, strict=False),
                key=pl.coalesce(own, attribute("transcript_id")).str.split(","),
                parent=pl.when(~is_part).then(attribute("Parent")),
                gene_id=attribute("gene_id"),
                gene_name=attribute("gene_name", "gene"),
                name=attribute("Name"),
                biotype=attribute("transcript_biotype", "transcript_type", "biotype"),
                canonical=pl.col("attributes").str.contains(r"Ensembl_canonical|RefSeq Select|MANE Select"),
            ).explode("key")
        )
    if not blocks:
        raise InputError(f"{path}: no gene was found. Give an annotation in GFF3 or GTF format.")
    return pl.concat(blocks).drop_nulls(["key", "start", "end"])


def _transcripts(features: pl.DataFrame, path: Path) -> pl.DataFrame:
    first = pl.col("parent", "gene_id", "gene_name", "name", "biotype").drop_nulls().first()
    has_parts = pl.col("type").is_in(PARTS).any().alias("has_parts")
    things = features.group_by(KEY, maintain_order=True).agg(first, pl.col("canonical").any(), has_parts)
    genes = things.select("chrom", parent="key", symbol=pl.coalesce("gene_name", "name"))
    transcripts = things.filter("has_parts").join(genes, ["chrom", "parent"], "left", maintain_order="left")
    if transcripts.is_empty():
        raise InputError(f"{path}: no transcript has an exon. Give a full annotation in GFF3 or GTF format.")

    def bare(names: pl.Expr) -> pl.Expr:
        return names.str.replace(r"^(gene|transcript):|^(gene|rna)-", "")

    return transcripts.select(
        *KEY,
        "biotype",
        "canonical",
        transcript=bare(pl.col("key")),
        gene_id=bare(pl.coalesce("gene_id", "parent", "key")),
        gene_name=pl.coalesce("gene_name", "symbol"),
    )


def _merged(parts: pl.DataFrame) -> pl.DataFrame:
    """Touching parts as one, which puts a GTF's stop codon into the CDS, where GFF3 has it."""
    parts = parts.sort(*KEY, "start")
    apart = (pl.col("start") > pl.col("end").cum_max().shift().over(KEY) + 1).fill_null(True)
    phases = pl.col("phase").sort_by(pl.when(pl.col("strand") == "-").then(-pl.col("end")).otherwise("start"))
    pieces = parts.with_columns(piece=apart.cum_sum()).group_by(*KEY, "piece", maintain_order=True)
    return pieces.agg(pl.col("strand").first(), pl.col("start").min(), pl.col("end").max(), phases.first()).drop(
        "piece"
    )


def _with_phases(coding: pl.DataFrame) -> pl.DataFrame:
    """Counted on from the first, since many files leave them out and bcftools stops at a wrong one."""
    length = pl.col("end") - pl.col("start") + 1
    ordered = coding.sort(*KEY, pl.when(pl.col("strand") == "-").then(-pl.col("start")).otherwise("start"))
    phase = (pl.col("phase").first().fill_null(0) - (length.cum_sum() - length)) % 3
    return ordered.with_columns(type=pl.lit("CDS"), phase=phase.over(KEY))


def _untranslated(exons: pl.DataFrame, coding: pl.DataFrame) -> pl.DataFrame:
    spans = exons.drop("phase").join(coding.group_by(KEY).agg(low=pl.min("start"), high=pl.max("end")), KEY)
    before = spans.with_columns(end=pl.min_horizontal("end", pl.col("low") - 1), leads=pl.col("strand") != "-")
    after = spans.with_columns(start=pl.max_horizontal("start", pl.col("high") + 1), leads=pl.col("strand") == "-")
    kind = pl.when("leads").then(pl.lit("five_prime_UTR")).otherwise(pl.lit("three_prime_UTR"))
    both = pl.concat([before, after]).filter(pl.col("start") <= pl.col("end"))
    return both.select(*KEY, "strand", "start", "end", type=kind)


def _lines(transcripts: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
    span = pl.col("strand").first(), pl.min("start"), pl.max("end")
    coding, decayed = pl.col("coding"), pl.col("biotype").eq_missing("nonsense_mediated_decay")
    biotype = pl.when(coding & ~decayed).then(pl.lit("protein_coding")).otherwise("biotype")

    def unique(name: str) -> pl.Expr:
        elsewhere = pl.col("chrom").n_unique().over(name) > 1
        return pl.when(elsewhere).then(pl.format("{}_{}", name, "chrom")).otherwise(name).alias(name)

    transcripts = (
        transcripts.join(parts.group_by(KEY).agg(*span, coding=(pl.col("type") == "CDS").any()), KEY)
        .with_columns(pl.coalesce("gene_name", "gene_id"), biotype=biotype.fill_null("processed_transcript"))
        .with_columns(pl.col("transcript", "gene_id", "gene_name", "biotype").str.replace_all(r"[\s;=,|&]", "_"))
        .with_columns(unique("transcript"), unique("gene_id"))
        .sort("coding", "transcript", descending=[True, False])
    )
    genes = transcripts.group_by("chrom", "gene_id", maintain_order=True).agg(*span, pl.first("gene_name", "biotype"))
    levels = [
        genes.with_columns(
            type=pl.lit("gene"),
            attributes=pl.format("ID=gene:{};Name={};biotype={}", "gene_id", "gene_name", "biotype"),
        ),
        transcripts.with_columns(
            type=pl.when(coding).then(pl.lit("mRNA")).otherwise(pl.lit("transcript")),
            attributes=pl.format("ID=transcript:{};Parent=gene:{};biotype={}", "transcript", "gene_id", "biotype"),
        ),
        parts.join(transcripts.select(*KEY, "transcript"), KEY).with_columns(
            attributes=pl.format("Parent=transcript:{}", "transcript")
        ),
    ]
    return pl.concat([one.with_columns(level=level) for level, one in enumerate(levels)], how="diagonal_relaxed")
