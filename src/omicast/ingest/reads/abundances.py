"""kallisto's and Salmon's transcript abundances, summed per gene as tximport sums them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.cohort.labels import counted, some
from omicast.cohort.streams import open_bytes
from omicast.errors import InputError
from omicast.ingest.grid import check_size
from omicast.ingest.long_table import read_columns, require
from omicast.ingest.qc import Dropped
from omicast.ingest.reads.transcript_genes import genes_of
from omicast.ingest.table import Table
from omicast.ingest.table_features import date_notes
from omicast.threads import in_blocks
from omicast.tsv import write_frame

FILE_NAMES = ("abundance.tsv", "abundance.tsv.gz", "quant.sf", "quant.sf.gz")
TITLES = {
    "transcript": ("target_id", "Name"),
    "counts": ("est_counts", "NumReads"),
    "tpm": ("tpm",),
    "lengths": ("eff_length", "EffectiveLength"),
}
MEASURES = ("counts", "tpm", "lengths")
MAX_VALUE = 1e15
FILES_PER_TASK = 16


def find_abundances(folder: Path) -> dict[str, Path]:
    """Each sample's file, by the name of its folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Name the folder that holds a folder for each sample.")
    found = {}
    for sample in sorted(path for path in folder.iterdir() if path.is_dir()):
        if path := next((sample / name for name in FILE_NAMES if (sample / name).is_file()), None):
            found[sample.name] = path
        elif (sample / "abundance.h5").exists():
            raise InputError(f"{sample} has only abundance.h5. Write abundance.tsv with 'kallisto h5dump'.")
    if not found:
        deeper = sorted({path.parents[1].name for name in FILE_NAMES for path in folder.glob(f"*/*/{name}")})
        remedy = f"Name one of its folders: {some(deeper)}." if deeper else "Name the folder of the samples' folders."
        raise InputError(f"{folder}: no folder in it holds abundance.tsv or quant.sf. {remedy}")
    return found


def sum_genes(files: Mapping[str, Path], sources: Mapping[str, Path], prefix: Path) -> Table:
    """log2(1 + TPM) per gene symbol. Also writes each measure per gene id, to `prefix`.MEASURE.tsv."""
    if not (ids := sorted(files)):
        raise InputError(f"Layer '{prefix.name}': none of its samples is left. Check 'where', or remove the layer.")
    first = _read(files[ids[0]])["transcript"]
    genes, notes = genes_of(first, files[ids[0]], sources)
    named = genes.drop_nulls("gene_id").unique("gene_id", keep="first").sort("gene_id").select("gene_id", "gene_name")
    check_size(files[ids[0]], len(ids), len(named))
    mapped = genes["gene_id"].is_not_null().to_numpy()
    gene = genes["gene_id"].drop_nulls().rank("dense").to_numpy().astype(np.intp) - 1
    sums = {measure: np.zeros((len(ids), len(named))) for measure in MEASURES}
    lost = np.zeros(len(ids))

    def add(rows: slice) -> Array:
        """Gives each gene's summed lengths."""
        summed = np.zeros(len(named))
        for row, name in enumerate(ids[rows], rows.start):
            table = _in_order(_read(files[name]), first, files[name], files[ids[0]])
            counts, tpm, lengths = (table[measure].to_numpy()[mapped] for measure in MEASURES)
            for measure, weights in zip(MEASURES, (counts, tpm, tpm * lengths), strict=True):
                sums[measure][row] = np.bincount(gene, weights, len(named))
            summed += np.bincount(gene, lengths, len(named))
            lost[row] = 1 - counts.sum() / total if (total := float(table["counts"].sum())) else 0
        return summed

    plain = np.sum(in_blocks(add, len(ids), FILES_PER_TASK), axis=0) / (len(ids) * np.bincount(gene))
    sums["lengths"] = _lengths(sums["lengths"], sums["tpm"], plain)
    for measure, values in sums.items():
        write_frame(Path(f"{prefix}.{measure}.tsv"), named.hstack(pl.DataFrame(values.T, ids, orient="row")))
    if not mapped.all():
        notes.append(f"The transcripts without a gene hold up to {lost.max():.1%} of a sample's reads.")

    symbols, column = np.unique(named["gene_name"].to_numpy().astype(np.str_), return_inverse=True)
    notes += date_notes(symbols.tolist(), sources.get("tx2gene", files[ids[0]]))
    if shared := len(named) - len(symbols):
        notes.append(f"Summed {counted(shared, 'gene')} into others of the same symbol.")
    has_reads = sums["counts"].any(axis=1)
    if not has_reads.any():
        raise InputError(f"{files[ids[0]]}: no read maps to a gene. Check the transcripts and the species.")
    empty = [name for name, has in zip(ids, has_reads, strict=True) if not has]
    notes += [f"No read of {some(empty)} maps to a gene, so the layer lacks them."] * bool(empty)
    return Table(
        path=files[ids[0]],
        orientation="a file per sample",
        ids=[name for name, has in zip(ids, has_reads, strict=True) if has],
        features=symbols.tolist(),
        values=np.array([np.log2(1 + np.bincount(column, row)) for row in sums["tpm"][has_reads]], np.float32),
        normalisation="log2(1 + transcripts per million), summed per gene",
        samples_in_file=len(ids),
        features_in_file=symbols.tolist(),
        dropped=[Dropped("sample", name, "no read maps to a gene") for name in empty],
        notes=notes,
    )


def _read(path: Path) -> pl.DataFrame:
    # The programs' own files are plain, and polars reads those twenty times as fast as the forgiving reader does.
    try:
        with open_bytes(path) as (stream, _):
            table = pl.read_csv(stream.read(), separator="\t", infer_schema=False)
        table = table.select(pl.nth(0).alias("transcript"), **{name: _column(table, name) for name in MEASURES})
    except pl.exceptions.PolarsError:
        table = pl.DataFrame()
    if table.is_empty() or any(table.null_count().row(0)):
        table = require(read_columns(path, TITLES, TITLES, MEASURES, by_program=True), path, TITLES, *TITLES)
    # kallisto writes NaN for a sample without reads.
    table = table.with_columns(pl.col(MEASURES).fill_nan(0))
    if len(odd := table.filter(~pl.all_horizontal(pl.col(MEASURES).is_between(0, MAX_VALUE)))) or table.is_empty():
        cause = f"{odd['transcript'][0][:60]} has a negative or endless value" if len(odd) else "it has no transcript"
        raise InputError(f"{path}: {cause}. Restore the file that kallisto or Salmon wrote.")
    return table


def _column(table: pl.DataFrame, measure: str) -> pl.Expr:
    titles = [title.lower() for title in TITLES[measure]]
    return pl.col(next((name for name in table.columns if name.lower() in titles), measure)).cast(pl.Float64)


def _in_order(table: pl.DataFrame, transcripts: pl.Series, path: Path, first: Path) -> pl.DataFrame:
    if table["transcript"].equals(transcripts):
        return table
    if not table["transcript"].sort().equals(transcripts.sort()):
        raise InputError(
            f"{path}: its {len(table):,} transcripts are not the {len(transcripts):,} of {first}. "
            "Check that neither file is cut short, and quantify all samples against one index."
        )
    return table.sort("transcript")[transcripts.rank("ordinal") - 1]


def _lengths(weighted: Array, tpm: Array, plain: Array) -> Array:
    """Weighted by abundance. Where a gene is silent, the geometric mean of other samples, or else of no weights."""
    with np.errstate(all="ignore"):
        lengths = weighted / tpm
        typical = np.exp(np.nansum(np.log(lengths), axis=0) / (tpm > 0).sum(axis=0))
    return np.where(tpm > 0, lengths, np.where((tpm > 0).any(axis=0), typical, plain))
