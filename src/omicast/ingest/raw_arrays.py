"""Raw microarrays, once Bioconductor has normalised them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from omicast.cohort.array_files import check_whole
from omicast.cohort.array_list import ArraySet
from omicast.cohort.parts import layer_parts
from omicast.cohort.schema import LayerSpec
from omicast.errors import InputError, collecting
from omicast.ingest.grid import Grid
from omicast.ingest.matching import Roster
from omicast.ingest.platforms import ProbeMap
from omicast.ingest.table import Table, table_of
from omicast.ingest.table_samples import TableSamples

METHODS = {
    ("affymetrix", 1): "RMA",
    ("agilent", 1): "limma's normexp correction, quantile normalisation and log2",
    ("agilent", 2): "log2 ratios after limma's normexp correction and loess normalisation",
    ("illumina", 1): "limma's normexp correction, quantile normalisation and log2",
}


def check_arrays(spec: LayerSpec) -> None:
    """Finds the files that are cut short, without R."""
    sets = ((part.origin, part.fields) for part in layer_parts(spec))
    files = (arrays.scans[name].file for arrays, used in sets if isinstance(arrays, ArraySet) for name in used)
    problems: list[str] = []
    for file in dict.fromkeys(files):
        with collecting(problems):
            check_whole(file)
    if problems:
        raise InputError(*problems)


def normalised_file(folder: Path, layer: str, part: int | str) -> Path:
    """Its columns are `probe`, `gene`, and one for each array that `Part.fields` lists."""
    return folder / "arrays" / layer / f"{part}.tsv"


def read_normalised(
    file: Path, arrays: ArraySet, ids: list[str], roster: Roster, samples: TableSamples
) -> tuple[Table, list[ProbeMap]]:
    """The table of probes, and the genes that the raw files themselves give them."""
    schema = {"id": pl.String, "gene": pl.String} | {str(at): pl.Float32 for at in range(len(ids))}
    with file.open("rb") as stream:
        rows = pl.read_csv(stream, separator="\t", has_header=False, skip_rows=1, schema=schema, quote_char=None)
    signs = np.array([arrays.scans[name].sign for name in ids], np.float32)
    values = np.column_stack([np.full(len(rows), np.nan, np.float32), rows.drop("id", "gene").to_numpy() * signs])
    grid = Grid.of(arrays.path, ["probe", *ids], [rows["id"].to_list()], values)
    table = table_of(grid, "numeric", "columns", roster, ())
    table = replace(
        table,
        orientation="a file per array",
        normalisation=METHODS[arrays.maker, arrays.channels],
        samples_in_file=len(arrays.scans),
        dropped=list(dict.fromkeys(samples.dropped + table.dropped)),
    )
    absent = pl.lit(None, pl.String)
    return table, [ProbeMap(arrays.path, "", rows.select("id", "gene", address=absent, name=absent))]
