"""The values of a GEO series."""

from dataclasses import replace

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.cohort.cells import Cells
from omicast.cohort.geo import Series
from omicast.cohort.labels import some
from omicast.cohort.records import Record
from omicast.cohort.soft import MATRIX, entities
from omicast.errors import InputError
from omicast.ingest.delimited import grid_of
from omicast.ingest.grid import Grid, check_size
from omicast.ingest.long_table import picked_columns
from omicast.ingest.platforms import cells_below


def series_grid(series: Series) -> Grid:
    """Probes by samples."""
    path, probes, columns = series.path, pl.Series(dtype=pl.String), dict[str, Array]()
    with entities(path) as found:
        for entity in found:
            if entity.kind in {MATRIX, "dataset"} and (header := next(entity.table, None)):
                return grid_of(_samples_only(cells_below(header, entity, path), series), "all")
            if entity.kind == "sample" and entity.name in series.fields and (header := next(entity.table, None)):
                titles = {"probe": ("ID_REF",), "value": ("VALUE",)}
                rows = picked_columns(cells_below(header, entity, path), titles, titles, ["value"]).drop_nulls("probe")
                probes, columns[entity.name] = _in_order(probes, rows)
                check_size(path, len(probes), len(columns))
    values = np.full((len(probes), 1 + len(series.fields)), np.nan, np.float32)
    for at, name in enumerate(series.fields, 1):
        column = columns.pop(name, np.empty(0))
        values[: len(column), at] = column
    return Grid.of(path, ["ID_REF", *series.fields], [probes.to_list()], values)


def _samples_only(cells: Cells, series: Series) -> Cells:
    """A dataset's table can go on with columns of annotation."""
    if absent := sorted(series.fields.keys() - set(cells.header)):
        raise InputError(
            f"{cells.path}, line {cells.header_line}: the table has no column for {some(absent, 3)}. "
            "Download the file again, and use 'exclude' to leave samples out."
        )
    if cells.header[0] in series.fields:
        raise InputError(f"{cells.path}, line {cells.header_line}: the first column is not ID_REF. Download it again.")
    width = 1 + max(at for at, title in enumerate(cells.header) if title in series.fields)
    if width == len(cells.header):
        return cells
    mark = cells.delimiter
    records = (Record(line, mark.join(text.split(mark, width)[:width])) for line, text in cells.records)
    return replace(cells, header=cells.header[:width], records=records)


def _in_order(probes: pl.Series, rows: pl.DataFrame) -> tuple[pl.Series, Array]:
    """One sample's values in the order of `probes`, which grows by those that are new."""
    if not probes.equals(rows["probe"]):
        rows = rows.group_by("probe", maintain_order=True).agg(pl.col("value").mean())
        probes = pl.concat([probes, rows["probe"]]).unique(maintain_order=True)
        rows = probes.to_frame("probe").join(rows, on="probe", how="left", maintain_order="left")
    return probes, rows["value"].to_numpy().astype(np.float32)
