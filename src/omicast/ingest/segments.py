"""Copy-number segments, as a mean per gene, or per bin where there is no annotation."""

from pathlib import Path

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.cohort.cells import NUMBER, read_cells
from omicast.cohort.labels import some
from omicast.cohort.streams import open_bytes
from omicast.cohort.titles import plain_title
from omicast.errors import InputError
from omicast.genetics.chromosomes import (
    HUMAN_CODES,
    decode_human_codes,
    describe_numbering,
    list_chromosomes_by_sample,
    normalise_chromosomes,
    uses_human_codes,
)
from omicast.ingest.genes import read_genes
from omicast.ingest.grid import check_size
from omicast.ingest.long_table import Titles, places, read_columns, require
from omicast.ingest.matching import Roster
from omicast.ingest.qc import Dropped
from omicast.ingest.table import Table
from omicast.ingest.table_samples import match_names

COPIES = "Copy_Number"
TITLES = {
    "sample": ("Sample", "ID", "sample_id", "sample_name", "Tumor_Sample_Barcode", "barcode", "GDC_Aliquot"),
    "chrom": ("Chromosome", "chrom", "chr", "seqnames", "contig"),
    "start": ("Start", "loc.start", "Start.bp", "Start_Position", "chromStart", "startpos"),
    "end": ("End", "loc.end", "End.bp", "End_Position", "chromEnd", "endpos", "stop"),
    "value": ("Segment_Mean", "seg.mean", "Seg.CN", "log2", "log2_ratio", "mean_log2_copy_ratio", COPIES),
}
BIN = 1_000_000
MAX_POSITION = 2**32 - 2
PAST_THE_END = {
    "GRCh37": {"17": 81_195_210, "18": 78_077_248, "20": 63_025_520},
    "GRCh38": {"9": 138_394_717, "10": 133_797_422, "21": 46_709_983},
}
"""The lengths of the chromosomes that are over a megabase longer in the other build."""


def seg_ids(paths: list[Path], roster: Roster) -> list[str]:
    return sorted(match_names(sorted(_segments(paths)["sample"].unique()), roster, paths[0]).kept)


def read_segments(paths: list[Path], annotation: Path | None, roster: Roster, species: str = "") -> Table:
    path, segments = paths[0], _segments(paths)
    names = sorted(segments["sample"].unique())
    samples = match_names(names, roster, path)
    segments = segments.drop_nulls("value")
    if segments.is_empty():
        raise InputError(f"{path}: no segment has a value. Check that the file was saved with its values.")
    if annotation:
        genes = read_genes(annotation, species)
        segments = _decode_chromosomes(segments, species, genes)
        regions = _genes(annotation, genes, segments, path)
    else:
        segments = _decode_chromosomes(segments, species, None)
        regions = _bins(segments, path)
    features = regions["gene"].unique(maintain_order=True).to_list()
    check_size(path, len(samples.kept), len(features))

    # With the chromosomes end to end, one pass over a sample serves them all.
    offsets = {chrom: rank << 32 for rank, chrom in enumerate(sorted({*segments["chrom"], *regions["chrom"]}))}
    placed = pl.col("start", "end") + pl.col("chrom").replace_strict(offsets, return_dtype=pl.Int64)
    spans = regions.select(placed).to_numpy()
    columns = regions["gene"].replace_strict(features, range(len(features))).to_numpy()
    by_name = segments.with_columns(placed).partition_by("sample", as_dict=True)
    means = {
        name: _means(by_name[names[index],], spans, columns)
        for name, index in sorted(samples.kept.items())
        if (names[index],) in by_name
    }
    means = {name: row for name, row in means.items() if not np.isnan(row).all()}
    empty = [Dropped("sample", name, "every value is missing") for name in sorted(samples.kept.keys() - means)]
    binned = f"{path.name} is averaged per megabase. Name an 'annotation' under 'reference' to get genes."
    return Table(
        path=path,
        orientation="a row per segment",
        ids=list(means),
        features=features,
        values=np.array(list(means.values()), np.float32).reshape(-1, len(features)),
        normalisation=f"the mean of the segments over each {'gene' if annotation else 'megabase'}, weighted by overlap",
        samples_in_file=len(names),
        features_in_file=features,
        dropped=samples.dropped + empty,
        notes=samples.notes + describe_numbering(segments) + [binned] * (not annotation),
    )


def _segments(paths: list[Path]) -> pl.DataFrame:
    parts, scales = [], {}
    for path in paths:
        titles = _titles(path)
        scales[plain_title(titles["value"][0]) == plain_title(COPIES)] = path
        rows = read_columns(path, titles, titles, numbers=("start", "end", "value"), by_program=True)
        rows = require(rows, path, titles, "sample", "chrom", "start", "end")
        whole = pl.all_horizontal(pl.col("start", "end") % 1 == 0)
        sound = whole & pl.col("start").is_between(0, pl.col("end")) & (pl.col("end") <= MAX_POSITION)
        for row in rows.filter(~sound).head(1).iter_rows(named=True):
            raise InputError(
                f"{path}, line {row['line']}: {row['start']:.10g} to {row['end']:.10g} is not a segment. "
                "Give whole positions in bases, with the start before the end."
            )
        parts.append(rows.drop("line"))
    if len(scales) > 1:
        raise InputError(
            f"{scales[True]} gives numbers of copies, but {scales[False]} gives log ratios. Make each a layer."
        )
    if not any(map(len, parts)):
        raise InputError(f"{paths[0]}: there is nothing below the header. Add the segments.")
    rows = pl.concat(parts).with_columns(normalise_chromosomes(pl.col("chrom")), pl.col("start", "end").cast(pl.Int64))
    return rows.unique().sort(pl.all())


def _titles(path: Path) -> Titles:
    """The file's own titles. IGV's format leaves them free: it has the first four columns and the last."""
    with open_bytes(path) as (stream, ending):
        cells = read_cells(stream, ending, path, lambda row: len(places(row, TITLES)) == len(TITLES), may_be_empty=True)
    header, found = cells.header, places(cells.header, TITLES)
    fixed = dict(zip(TITLES, (0, 1, 2, 3, len(header) - 1), strict=True))
    in_place = all(fixed[name] == at for name, at in found.items() if name != "value")
    if ending in {".seg", ".cbs"} and len(header) > 4 and in_place and not NUMBER.fullmatch(header[2]):
        found = fixed | found
    return {name: (header[found[name]],) if name in found else titles for name, titles in TITLES.items()}


def _decode_chromosomes(segments: pl.DataFrame, species: str, genes: pl.DataFrame | None) -> pl.DataFrame:
    """Without `species`, an annotation decides: its 23 to 26 are autosomes, since `read_genes` decodes human ones."""
    if species or genes is None:
        is_human = uses_human_codes(species, list_chromosomes_by_sample(segments))
    else:
        is_human = not genes["chrom"].is_in(list(HUMAN_CODES)).any()
    if not is_human:
        return segments
    return decode_human_codes(segments).unique().sort(pl.all())


def _genes(annotation: Path, genes: pl.DataFrame, segments: pl.DataFrame, path: Path) -> pl.DataFrame:
    shared = genes.filter(pl.col("chrom").is_in(segments["chrom"].unique().to_list()))
    if shared.is_empty():
        raise InputError(
            f"{path}: its chromosomes ({some(sorted(set(segments['chrom'])), 3)}) are not those of {annotation} "
            f"({some(sorted(set(genes['chrom'])), 3)}). Name them alike."
        )
    ours, theirs = _possible_builds(segments), _possible_builds(genes)
    if ours and theirs and not ours & theirs:
        raise InputError(
            f"{path}: the ends of its chromosomes fit {some(ours)}, but those of {annotation} fit {some(theirs)}. "
            "Give the annotation of the segments' build."
        )
    return shared


def _possible_builds(regions: pl.DataFrame) -> set[str]:
    ends = dict(regions.group_by("chrom").agg(pl.col("end").max()).iter_rows())
    return {build for build, last in PAST_THE_END.items() if all(ends.get(one, 0) <= last[one] for one in last)}


def _bins(segments: pl.DataFrame, path: Path) -> pl.DataFrame:
    """Fixed bins, so that they depend on no sample and a saved model finds them in another cohort."""
    extents = segments.group_by("chrom").agg(index=(pl.col("end").max() - 1).clip(0) // BIN + 1)
    check_size(path, 1, int(extents["index"].sum()))
    bins = (
        extents.with_columns(index=pl.int_ranges("index")).explode("index").sort(pl.col("chrom").str.zfill(2), "index")
    )
    bins = bins.select("chrom", start=pl.col("index") * BIN + 1, end=(pl.col("index") + 1) * BIN)
    return bins.with_columns(gene=pl.format("chr{}:{}-{}", "chrom", "start", "end"))


def _means(segments: pl.DataFrame, spans: Array, columns: Array) -> Array:
    """Per feature, from the running sums of coverage and of value along the genome. NaN where nothing overlaps."""
    edges = np.concatenate([segments["start"].to_numpy() - 1, segments["end"].to_numpy()])
    order = np.argsort(edges, kind="stable")
    edges = edges[order]

    def within_features(heights: Array) -> Array:
        level = np.cumsum(np.concatenate([heights, -heights])[order])
        running = np.concatenate([[0], np.cumsum(level[:-1] * np.diff(edges))])
        return np.bincount(columns, np.interp(spans[:, 1], edges, running) - np.interp(spans[:, 0] - 1, edges, running))

    covered, total = within_features(np.ones(len(segments))), within_features(segments["value"].to_numpy())
    # Rounding removes the sums' noise, which would turn a flat gene into one that varies.
    return np.round(total / np.where(covered > 0.5, covered, np.nan), 6).astype(np.float32)
