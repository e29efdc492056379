"""Methylation probes, averaged over the promoter of each gene."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from omicast.cohort.labels import counted, some
from omicast.errors import InputError
from omicast.ingest.long_table import read_columns
from omicast.ingest.probe_means import gene_means
from omicast.ingest.table import Table

TITLES = {
    "probe": ("IlmnID", "probeID", "probe", "ID", "Composite Element REF", "cpg", "Name"),
    "gene": ("UCSC_RefGene_Name", "geneNames", "gene", "gene_name", "Gene_Symbol", "symbol"),
    "region": ("UCSC_RefGene_Group", "region", "group", "feature"),
    "distance": ("distToTSS", "Position_to_TSS", "distance_to_tss", "tss_distance"),
}
UPSTREAM = 1500
PROMOTER = ["TSS200", "TSS1500", "PROMOTER"]


def read_promoters(path: Path) -> pl.DataFrame:
    """A row per `probe` and `gene` whose promoter it is in. A manifest that gives no places lists promoters only."""
    rows = read_columns(path, TITLES, ("probe", "gene")).drop_nulls(["probe", "gene"])
    place = next((name for name in ("region", "distance") if rows[name].is_not_null().any()), None)
    rows = rows.with_columns(pl.col("gene", "region", "distance").str.split(";"))
    if place:
        rows = rows.drop_nulls(place)
        # One gene may stand for all the transcripts whose places are listed.
        repeated = pl.col("gene").list.first().repeat_by(pl.col(place).list.len())
        rows = rows.with_columns(gene=pl.when(pl.col("gene").list.len() == 1).then(repeated).otherwise("gene"))
        if len(lines := rows.filter(pl.col("gene").list.len() != pl.col(place).list.len())["line"]):
            raise InputError(
                f"{path}, line {lines[0]}: the lists of genes and of their places differ in length. "
                "Give one place for each gene, or use the maker's manifest."
            )
        rows = rows.explode("gene", place).with_columns(pl.col(place).str.strip_chars())
        upstream = pl.col(place).cast(pl.Float64, strict=False).is_between(-UPSTREAM, 0)
        rows = rows.filter(pl.col(place).str.to_uppercase().is_in(PROMOTER) if place == "region" else upstream)
    else:
        rows = rows.explode("gene")
    pairs = rows.select("probe", pl.col("gene").str.strip_chars()).filter(pl.col("gene") != "")
    # EPIC v2 adds the design to each probe's name, as in cg00000029_TC21, and many tables drop it.
    pairs = pl.concat([pairs, pairs.with_columns(pl.col("probe").str.replace(r"_[TB][CO][12]\d+$", ""))]).unique(
        maintain_order=True
    )
    if pairs.is_empty():
        raise InputError(
            f"{path}: no probe is in a promoter. Mark those that are as TSS200 or TSS1500, "
            f"or with a distance from -{UPSTREAM} to 0."
        )
    return pairs


def promoter_means(table: Table, pairs: pl.DataFrame, manifest: Path) -> Table:
    """`table` holds M-values, and they are overwritten. Betas are averaged, as they are shares of molecules."""
    for row in table.values:
        row[:] = 1 / (1 + np.exp2(-np.clip(row, -20, 20)))
    genes, betas = gene_means(table.values, table.features, pairs)
    if not genes:
        raise InputError(
            f"{table.path}: none of its features, such as {some(table.features, 3)}, is a promoter probe of "
            f"{manifest}, such as {some(pairs['probe'][:3])}. Give this array's manifest, or remove 'manifest'."
        )
    used = pl.Series(table.features).is_in(pairs["probe"].implode()).sum()
    note = (
        f"{used:,} of the {counted(len(table.features), 'probe')} of {table.path.name} "
        f"lie in the promoters of {counted(len(genes), 'gene')}."
    )
    return replace(
        table,
        features=genes,
        values=np.log2(betas / (1 - betas)),
        normalisation=f"{table.normalisation}, averaged as betas over each gene's promoter",
        notes=[*table.notes, note],
    )
