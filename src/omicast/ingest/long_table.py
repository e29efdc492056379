"""Tables with a row per record, such as a mutation, a segment or a probe, whose columns are known by title."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import batched
from pathlib import Path

import polars as pl

from omicast.cohort.cells import Cells, read_cells
from omicast.cohort.labels import MISSING, some
from omicast.cohort.numbers import column_numbers
from omicast.cohort.records import HELD, Record
from omicast.cohort.streams import open_bytes
from omicast.cohort.titles import plain_title
from omicast.errors import InputError

type Titles = Mapping[str, tuple[str, ...]]
"""Per column, the titles that it may have, best first."""

BLOCK_RECORDS = 20_000
MAX_RECORDS = 50_000_000


def read_columns(
    path: Path, titles: Titles, needed: Collection[str], numbers: Collection[str] = (), *, by_program: bool = False
) -> pl.DataFrame:
    """A file written `by_program` may have no rows, but is damaged if just one of them is short."""

    def is_header(row: list[str]) -> bool:
        return places(row, titles).keys() >= set(needed)

    with open_bytes(path) as (stream, ending):
        cells = read_cells(stream, ending, path, is_header, may_be_empty=by_program)
        return picked_columns(replace(cells, records=_whole(cells)) if by_program else cells, titles, needed, numbers)


def _whole(cells: Cells) -> Iterator[Record]:
    """Several short rows come from a program that leaves out blanks at the end."""
    short: list[Record] = []
    for record in cells.records:
        if len(short) < 2 and record.text.count(cells.delimiter) + 1 < len(cells.header):
            short.append(record)
        yield record
    if len(short) == 1:
        cells.fitted(short[0], pad=False)


def places(header: list[str], titles: Titles) -> dict[str, int]:
    plain = list(map(plain_title, header))
    found = {name: [plain.index(one) for one in map(plain_title, titles[name]) if one in plain] for name in titles}
    return {name: indices[0] for name, indices in found.items() if indices}


def picked_columns(
    cells: Cells, titles: Titles, needed: Collection[str], numbers: Collection[str] = ()
) -> pl.DataFrame:
    """`line` and each of `titles`, null where a cell is missing or the file lacks the column.

    A column called `sample` stays as typed, since `NA` can be an id.
    """
    path, at = cells.path, places(cells.header, titles)
    if absent := [f"'{titles[name][0]}'" for name in needed if name not in at]:
        raise InputError(
            f"{path}, line {cells.header_line}: there is no column {some(absent)}; the header has "
            f"{some(filter(None, cells.header), 8)}. Add or rename it, or check that this is the right file."
        )
    picked = [pl.col("cells").list.get(index).alias(name) for name, index in at.items()]
    blocks = [pl.DataFrame(schema={"line": pl.Int64} | dict.fromkeys(at, pl.String))]
    for block in batched(cells.records, BLOCK_RECORDS, strict=False):
        if len(blocks) * BLOCK_RECORDS > MAX_RECORDS:
            raise InputError(f"{path}: over {MAX_RECORDS:,} rows is too many. Keep the cohort's samples only.")
        texts = [cells.fitted(record, pad=True) for record in block]
        frame = pl.DataFrame({"line": [record.line for record in block], "cells": texts})
        blocks.append(frame.with_columns(pl.col("cells").str.split(cells.delimiter)).select("line", *picked))
    rows = pl.concat(blocks).with_columns(pl.col(*at).str.replace_all(HELD, cells.delimiter).str.strip_chars())
    # Files that were joined with `cat` repeat their header.
    rows = rows.filter(~pl.all_horizontal(pl.col(name) == cells.header[index] for name, index in at.items()))
    for name in titles:
        if name not in at:
            rows = rows.with_columns(pl.lit(None, pl.Float64 if name in numbers else pl.String).alias(name))
        elif name in numbers:
            rows = rows.with_columns(_numbers(rows, name, cells.header[at[name]], cells.delimiter, path))
        else:
            missing = pl.col(name) == "" if name == "sample" else pl.col(name).str.to_lowercase().is_in(MISSING)
            rows = rows.with_columns(pl.when(~missing).then(name))
    return rows.select("line", *titles)


def _numbers(rows: pl.DataFrame, name: str, title: str, delimiter: str, path: Path) -> pl.Series:
    values = column_numbers(
        rows[name], delimiter, lambda at: f"{path}, line {rows['line'][int(at[0])]}, column '{title}'"
    )
    return pl.Series(name, values, nan_to_null=True)


def require(rows: pl.DataFrame, path: Path, titles: Titles, *names: str) -> pl.DataFrame:
    """`rows`, if each has a value in these columns."""
    for name in names:
        if len(lines := rows.filter(pl.col(name).is_null())["line"]):
            raise InputError(f"{path}, line {lines[0]}: there is no '{titles[name][0]}'. Add it, or remove the row.")
    return rows
