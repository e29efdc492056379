"""Each gene's variants, ranked. They wait on disk, so that memory does not grow with their number."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import polars as pl

from omicast.arrays import Array
from omicast.ingest.reference.ploidy import ONE_COPY, ONE_IN_MEN

BATCH_BYTES = 4_000_000
DESCRIPTION: dict[str, Any] = {
    **{"chrom": pl.String, "pos": pl.Int64},
    **dict.fromkeys(("ref", "alt", "id", "consequence", "transcript", "protein"), pl.String),
    **{"score": pl.Float64, "frequency": pl.Float64},
}
COLUMNS = {"gene": pl.String, "variant": pl.String, **DESCRIPTION}
COLUMNS |= {"ploidy": pl.Int8, "donors": pl.Float64, "called": pl.Float64, "carriers": pl.String}
"""Of the tab-separated lines that are ranked, one per record, allele and gene.

`variant` is the same however a file spells it. `donors` and `called` count the layer's donors in the file and their
called alleles. `carriers` has the layer's row of each copy, between spaces.
"""
KEY = ["gene", "variant"]


@contextmanager
def in_batches(lines: Iterable[tuple[str, str]]) -> Iterator[Iterator[pl.DataFrame]]:
    """Takes in all `lines`, each with its gene, and gives them back in tables of whole genes."""

    def batches() -> Iterator[pl.DataFrame]:
        batch, size, last = list[str](), 0, ""
        for gene, text in database.execute("SELECT * FROM waiting ORDER BY gene"):
            if size >= BATCH_BYTES and gene != last:
                yield _table(batch)
                batch, size = [], 0
            batch.append(text)
            size, last = size + len(text), gene
        yield _table(batch)

    # An empty name is SQLite's temporary file, which goes when it is closed or the process dies.
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE waiting (gene, text)")
        database.executemany("INSERT INTO waiting VALUES (?, ?)", lines)
        yield batches()


def _table(lines: list[str]) -> pl.DataFrame:
    text = "".join(["\t".join(COLUMNS), "\n", *lines]).encode()
    return pl.read_csv(text, separator="\t", schema=COLUMNS, quote_char=None)


def ranked(batch: pl.DataFrame, weights: Array, men: Array, cohort_limit: float | None) -> pl.DataFrame:
    """A row per variant and carrier. A variant may be in the files of many samples, or twice in one.

    With `cohort_limit`, frequencies are counted among the layer's rows, by their `weights`, and must lie under it.
    """
    records = batch.lazy().with_row_index("record")
    records = records.with_columns(sample=pl.col("carriers").str.split(" ").cast(pl.List(pl.Int64)))
    records = records.with_columns(first=pl.col("record").min().over(KEY))
    if cohort_limit is not None:
        # A donor whose file lacks the site has the reference twice.
        alleles = pl.sum("called") + 2 * (weights.sum() - pl.sum("donors")).clip(0)
        carried = pl.col("sample").list.eval(pl.element().replace_strict(dict(enumerate(weights.tolist())))).list.sum()
        records = records.with_columns(frequency=(carried.sum() / alleles).round(12).over("first"))
        records = records.filter(pl.col("frequency") < cohort_limit)
    copies = records.select("first", "record", "sample").drop_nulls().explode("sample")
    copies = copies.group_by("first", "record", "sample").len().group_by("first", "sample").agg(copies=pl.max("len"))
    variants = (
        records.filter(pl.col("record") == pl.col("first"))
        .join(copies, "first", "semi")
        .sort("gene", -pl.col("score"), pl.col("frequency").fill_null(0), "chrom", "pos", "ref", "alt")
        .select("first", "gene", (pl.int_range(pl.len()).over("gene") + 1).alias("rank"), *DESCRIPTION, "ploidy")
    )
    # Most callers write a single copy as 1/1.
    single = (pl.col("ploidy") == ONE_COPY) | ((pl.col("ploidy") == ONE_IN_MEN) & pl.col("sample").is_in(men.tolist()))
    rows = variants.join(copies, "first").with_columns(copies=pl.when(single).then(1).otherwise("copies"))
    return rows.sort("gene", "rank", "sample").drop("first", "ploidy").collect()
