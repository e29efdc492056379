"""Tables in delimited text and workbooks.

Blocks of rows are parsed as one long column, so the cost per value is the same for wide and tall tables.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.cohort.cells import Cells, read_cells
from omicast.cohort.numbers import Numbers, parse_numbers
from omicast.cohort.records import Record, cells_of
from omicast.ingest.grid import HEAD_ROWS, LEADING, MAX_VALUES, Extent, Grid, check_size

BLOCK_CHARACTERS = 12_000_000
"""Each block costs some milliseconds of calls into polars, and takes about six times its size while it is parsed."""
MAX_THREADS = 4


class Block(NamedTuple):
    records: list[Record]
    numbers: Numbers


def read_delimited(stream: IO[bytes], ending: str, path: Path, extent: Extent) -> Grid:
    return grid_of(read_cells(stream, ending, path), extent)


def grid_of(cells: Cells, extent: Extent) -> Grid:
    path, width = cells.path, len(cells.header)
    check_size(path, 1, width)
    leading: list[list[str]] = [[] for _ in range(min(width, LEADING))]
    grid = Grid.of(path, cells.header, leading, np.empty((0, width), np.float32))
    grid = replace(grid, delimiter=cells.delimiter)
    if extent == "head":
        cells = replace(cells, records=islice(cells.records, HEAD_ROWS))
    blocks = _blocks(cells, grid)
    if extent == "names":
        deque(blocks, maxlen=0)
        return grid
    values, rows = grid.values, 0
    for block in _in_parallel(islice(blocks, 1 if extent == "head" else None), cells):
        start, rows = rows, rows + len(block.records)
        if rows > len(values):
            # Rows that are never written take no memory, so spare ones are free, whereas a copy is not.
            likely = _likely_rows(path, block.records, width) if extent == "all" else 0
            values = _with_room(values, start, 3 * rows, likely)
        values[start:rows] = block.numbers.values.reshape(-1, width)
        _note_oddities(grid, block)
    leading = [column[:rows] for column in leading]
    return replace(grid, leading=leading, lines=grid.lines[:rows], values=values[:rows])


def _blocks(cells: Cells, grid: Grid) -> Iterator[list[Record]]:
    """Blocks of records, whose names and lines are added to `grid` on the way."""
    count = len(grid.leading)
    while block := _next_block(cells.records):
        names = (record.text.split(cells.delimiter, count)[:count] for record in block)
        # The row of blanks makes up for short records, which are refused once they are parsed.
        for column, more in zip(grid.leading, zip_longest([""] * count, *names, fillvalue=""), strict=True):
            column += cells_of(cells.delimiter.join(more[1:]), cells.delimiter)
        grid.lines.extend(record.line for record in block)
        check_size(grid.path, len(grid.lines), len(grid.header))
        yield block


def _next_block(records: Iterator[Record]) -> list[Record]:
    block, size = [], 0
    for record in records:
        block.append(record)
        if (size := size + len(record.text)) > BLOCK_CHARACTERS:
            break
    return block


def _in_parallel(blocks: Iterator[list[Record]], cells: Cells) -> Iterator[Block]:
    """Parsed blocks in order, with few in memory at a time."""
    threads = min(pl.thread_pool_size(), MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Block]] = deque()
        for block in blocks:
            pending.append(pool.submit(_parse, block, cells))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _parse(records: list[Record], cells: Cells) -> Block:
    width = len(cells.header)
    rows = pl.Series([record.text for record in records]).str.split(cells.delimiter)
    if (rows.list.len() != width).any():
        rows = pl.Series([cells.fitted(record, pad=False) for record in records]).str.split(cells.delimiter)
    return Block(records, parse_numbers(rows.explode(), cells.delimiter, pl.Float32))


def _with_room(values: Array, used: int, least: int, likely: int) -> Array:
    """A tall table of known size is laid out by column, as its samples probably are, which spares a copy later."""
    by_column = likely > max(least, values.shape[1])
    larger = np.empty((max(least, likely), values.shape[1]), np.float32, order="F" if by_column else "C")
    larger[:used] = values[:used]
    return larger


def _likely_rows(path: Path, some: list[Record], width: int) -> int:
    """A little over the rows of a plain file; too few for a compressed one."""
    rows = 1.2 * path.stat().st_size * len(some) / sum(len(record.text) for record in some)
    return min(int(rows), MAX_VALUES // width)


def _note_oddities(grid: Grid, block: Block) -> None:
    width, numbers = len(grid.header), block.numbers
    np.add.at(grid.text, numbers.text % width, 1)
    grid.usual_mark[numbers.usual_mark.reshape(-1, width).any(axis=0)] = True
    grid.surely_decimal[numbers.surely_decimal % width] = True
    cells = cache(lambda row: cells_of(block.records[row].text, grid.delimiter))
    for found, seen in ((numbers.text, grid.first_text), (numbers.other_mark, grid.first_other_mark)):
        first = np.full(width, len(block.records))
        np.minimum.at(first, found % width, found // width)
        for column in set(np.flatnonzero(first < len(block.records)).tolist()) - seen.keys():
            seen[column] = (block.records[first[column]].line, cells(first[column])[column])
