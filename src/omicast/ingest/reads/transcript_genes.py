"""Each transcript's gene: from a table, from the names in a FASTA file, or from an annotation."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from omicast.cohort.labels import MISSING, some
from omicast.cohort.records import cells_of, read_records
from omicast.cohort.streams import open_bytes
from omicast.cohort.titles import plain_title
from omicast.errors import InputError
from omicast.ingest.reference.annotation import read_transcripts

MAX_UNMATCHED = 0.25
"""Ensembl's cDNA has 10 to 20% of its transcripts on patches that its annotation lacks."""
COLUMNS = dict.fromkeys(("transcript", "gene_id", "gene_name"), pl.String)
TITLES = {
    "gene_id": r"(ensembl|ens)?gene(stable)?(id)?(version)?",
    "gene_name": r"(external|ext|hgnc)?(gene)?(name|symbol)|extgene",
}


def genes_of(transcripts: pl.Series, path: Path, sources: Mapping[str, Path]) -> tuple[pl.DataFrame, list[str]]:
    """`gene_id` and `gene_name` for each of the `transcripts` in `path`; null where unknown.

    `sources` may have `tx2gene`, which then decides, and `transcripts` and `annotation`.
    """
    tried = []
    for source, known in _maps(transcripts, path, sources):
        genes = _joined(transcripts, known)
        unmatched = transcripts.filter(genes["gene_id"].is_null())
        count = f"{len(unmatched):,} of {len(transcripts):,} transcripts ({len(unmatched) / len(transcripts):.1%})"
        if len(unmatched) <= MAX_UNMATCHED * len(transcripts):
            return genes, [f"{source.name} gives no gene for {count}: {some(unmatched, 3)}."] * bool(len(unmatched))
        if len(known):
            tried.append(f"{source} gives no gene for {count}, such as {some(unmatched.head(2))}; it has ")
            tried[-1] += f"{some(known['transcript'].head(2))}."
    cause = " ".join(tried) or f"nothing says which gene a transcript such as {transcripts[0][:60]} belongs to."
    raise InputError(f"{path}: {cause} Give a 'tx2gene' table of the release that the reads were quantified against.")


def transcript_names(fasta: Path) -> pl.Series:
    """Whole header lines."""
    with open_bytes(fasta) as (stream, _):
        names = [line[1:].decode().strip() for line in stream if line.startswith(b">")]
    if not names:
        raise InputError(f"{fasta}: this is not FASTA, which starts with '>' and a name. Give transcript sequences.")
    return pl.Series(names)


def _maps(transcripts: pl.Series, path: Path, sources: Mapping[str, Path]) -> Iterator[tuple[Path, pl.DataFrame]]:
    if "tx2gene" in sources:
        yield sources["tx2gene"], _table(sources["tx2gene"], transcripts)
        return
    yield path, _from_names(transcripts)
    if "transcripts" in sources:
        yield sources["transcripts"], _from_names(transcript_names(sources["transcripts"]))
    if "annotation" in sources:
        yield sources["annotation"], read_transcripts(sources["annotation"]).select(*COLUMNS)


def _from_names(headers: pl.Series) -> pl.DataFrame:
    """GENCODE's `id|gene|...|symbol|`, Ensembl's `gene:` and `gene_symbol:`, and gffread's `gene=`."""
    text = pl.col("text")
    gencode = r"^[^|\s]+\|(ENS[^|]+)\|(?:[^|]*\|){3}([^|]+)"
    return (
        headers.to_frame("text")
        .select(
            transcript=text.str.extract(r"^(\S+)"),
            gene_id=pl.coalesce(text.str.extract(gencode), text.str.extract(r"[\s\[]gene[:=]([^\s\]]+)")),
            gene_name=pl.coalesce(text.str.extract(gencode, 2), text.str.extract(r"\sgene_(?:symbol|name)[:=](\S+)")),
        )
        .drop_nulls("gene_id")
    )


def _table(path: Path, transcripts: pl.Series) -> pl.DataFrame:
    """The transcripts' column is the one that holds them. Titles name the genes' columns, or else they follow it."""
    with open_bytes(path) as (stream, ending):
        delimiter, records = read_records(stream, ending, path)
        rows = [cells_of(record.text, delimiter) for record in records if not record.text.startswith("#")]
    width = max((length for length, count in Counter(map(len, rows)).items() if 10 * count >= len(rows)), default=0)
    if width < 2:
        raise InputError(f"{path}: this table needs a column of transcripts and a column of genes.")
    columns = [
        pl.Series(
            [row[at] if at < len(row) and row[at].lower() not in MISSING else None for row in rows], dtype=pl.String
        )
        for at in range(width)
    ]
    known = _bare(pl.lit(transcripts)).implode()
    hits = [pl.select(_bare(pl.lit(column)).is_in(known).sum()).item() for column in columns]
    first = hits.index(max(hits))
    if not (at := _titled(rows, width, first)):
        at = {"gene_id": (first + 1) % width}
        if (first, width) == (0, 3) and _are_symbols(columns[2], columns[1]):
            at["gene_name"] = 2
    names = columns[at["gene_name"]] if "gene_name" in at else None
    ids = columns[at["gene_id"]] if "gene_id" in at else names
    table = pl.DataFrame({"transcript": columns[first], "gene_id": ids, "gene_name": names}, COLUMNS)
    return table.drop_nulls(["transcript", "gene_id"])


def _titled(rows: list[list[str]], width: int, transcripts: int) -> dict[str, int]:
    for row in rows[:20]:
        # R leaves out the title of its row names.
        titles = [(at, plain_title(text)) for at, text in enumerate(row[:width], max(width - len(row), 0))]
        found = {
            key: at for key in TITLES for at, text in titles if at != transcripts and re.fullmatch(TITLES[key], text)
        }
        if found and len(row) >= max(width - 1, 2):
            return found
    return {}


def _are_symbols(column: pl.Series, genes: pl.Series) -> bool:
    """A gene has one symbol and few genes share it, unlike a biotype, a chromosome or a remark."""
    pairs = pl.DataFrame({"gene": genes, "symbol": column}).drop_nulls().unique()
    return pairs["gene"].n_unique() >= 0.9 * len(pairs) and 2 * pairs["symbol"].n_unique() >= len(pairs)


def _bare(names: pl.Expr, *, version: bool = False) -> pl.Expr:
    names = names.str.extract(r"^(?:transcript:|rna-)?([^|]*)")
    return names if version else names.str.replace(r"\.\d+(_PAR_Y)?$", "$1")


def _joined(transcripts: pl.Series, known: pl.DataFrame) -> pl.DataFrame:
    """By the whole id first: in plants, what follows the dot is the isoform, not a version."""
    found = []
    for version in (True, False):
        key = _bare(pl.col("transcript"), version=version)
        pairs = known.select(key, "gene_id", pl.coalesce("gene_name", "gene_id").alias("gene_name"))
        # An id that is listed under two genes says nothing.
        pairs = pairs.unique(["transcript", "gene_id"], keep="first").unique("transcript", keep="none")
        found.append(
            transcripts.to_frame("transcript").select(key).join(pairs, "transcript", "left", maintain_order="left")
        )
    return pl.DataFrame({name: found[0][name].fill_null(found[1][name]) for name in ("gene_id", "gene_name")})
