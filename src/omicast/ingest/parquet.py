"""Tables in Parquet."""

from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from omicast.cohort.numbers import parse_numbers
from omicast.errors import InputError
from omicast.ingest.grid import HEAD_ROWS, LEADING, Extent, Grid, check_size


def read_parquet(stream: IO[bytes], ending: str, path: Path, extent: Extent) -> Grid:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(stream)
        check_size(path, file.metadata.num_rows, file.metadata.num_columns)
        # pandas stores the names of its rows last.
        stored = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        names = list(dict.fromkeys([name for name in stored if isinstance(name, str)] + file.schema_arrow.names))
        if extent == "head":
            table = pa.Table.from_batches(islice(file.iter_batches(HEAD_ROWS), 1), file.schema_arrow)
        else:
            table = file.read(names[:LEADING] if extent == "names" else None)
        frame = pl.DataFrame(table)
        leading = [_as_text(frame[name]).str.strip_chars().to_list() for name in names[:LEADING]]
        header = ["" if name.startswith("__index_level_") else name.strip() for name in names]
        values = np.empty((0 if extent == "names" else frame.height, len(names)), np.float32, order="F")
        grid = Grid.of(path, header, leading, values)
        for index, name in enumerate([] if extent == "names" else names):
            _fill(grid, index, frame[name])
    except (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path}: cannot read this as a Parquet table ({cause}). Write it again.") from None
    values[np.isinf(values)] = np.nan
    return grid


def _as_text(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).fill_null("")


def _fill(grid: Grid, index: int, column: pl.Series) -> None:
    if column.dtype.is_numeric():
        grid.values[:, index] = column.cast(pl.Float32).to_numpy()
        return
    cells = _as_text(column)
    numbers = parse_numbers(cells, "")
    grid.values[:, index] = numbers.values
    # A typed format has no reason for decimal commas, so they count as text.
    if len(text := np.union1d(numbers.text, numbers.other_mark)):
        grid.text[index] = len(text)
        grid.first_text[index] = (int(text[0]) + 1, cells[int(text[0])])
