"""Turns delimited text or a workbook into records, free of quotes, that a plain split cuts into cells.

A record stays one string because a table can have a hundred million cells, too many for Python objects.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from omicast.cohort.workbook import WORKBOOKS, workbook_rows
from omicast.errors import InputError

MAX_LINE = 64_000_000
HEAD_LINES = 100
HEAD_CHARACTERS = 4_000_000
HELD = "\x1f"
"""Stands for a delimiter inside a cell."""
QUOTED = re.compile(r'"[^"]*"')


class Record(NamedTuple):
    line: int
    text: str


def cells_of(text: str, delimiter: str, limit: int = -1) -> list[str]:
    """A record's cells, or its first `limit`, without their padding."""
    cells = text.split(delimiter, limit)[: limit if limit > 0 else None]
    return list(map(str.strip, [cell.replace(HELD, delimiter) for cell in cells] if HELD in text else cells))


def read_records(stream: IO[bytes], ending: str, path: Path) -> tuple[str, Iterator[Record]]:
    """The delimiter, and every record that is not blank."""
    if ending in WORKBOOKS:
        texts = ("\t".join(cell.replace("\t", HELD) for cell in row) for row in workbook_rows(stream, ending, path))
        return "\t", (Record(number, text) for number, text in enumerate(texts, start=1) if text.strip())
    lines = _lines(stream, path)
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line.text)
        if len(head) >= HEAD_LINES or (size > HEAD_CHARACTERS and len(head) > 5):
            break
    if any("\0" in line.text for line in head):
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel).")
    delimiter = _delimiter([line.text for line in head], ending)
    return delimiter, _unquoted(chain(head, lines), delimiter, path)


def _lines(stream: IO[bytes], path: Path) -> Iterator[Record]:
    with io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), start=1):
            if len(line) == MAX_LINE:
                raise InputError(f"{path}, line {number}: over {MAX_LINE:,} characters. Transpose the table.")
            yield Record(number, line.removesuffix("\n"))


def _delimiter(lines: list[str], ending: str) -> str:
    """The one that cuts most lines into equally many cells. Commas lose a tie, as they may be decimal."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    bare = [QUOTED.sub("q", line) for line in lines]

    def agreement(delimiter: str) -> int:
        counts = Counter(count for line in bare if (count := line.count(delimiter)))
        return max(counts.values(), default=0) if 2 * counts.total() > len(bare) else 0

    if agreement(best := max("\t;,", key=agreement)):
        return best
    if 2 * agreement("|") > len(bare):
        return "|"
    # R's write.table separates by spaces unless told otherwise, whatever the file is called.
    if agreement(" ") and (ending not in {".csv", ".tsv"} or any('" "' in line for line in lines[:2])):
        return " "
    return max("\t;,", key=lambda delimiter: sum(delimiter in line for line in bare))


def _unquoted(lines: Iterator[Record], delimiter: str, path: Path) -> Iterator[Record]:
    for number, text in lines:
        if delimiter == " ":
            text = re.sub(" {2,}", " ", text.strip())
        if '"' in text:
            text = _without_quotes(Record(number, text), lines, delimiter, path)
        if text.lstrip(delimiter + " \t\xa0\x1a"):
            yield Record(number, text)


def _without_quotes(record: Record, following: Iterator[Record], delimiter: str, path: Path) -> str:
    unclosed = InputError(f"{path}, line {record.line}: a quote opens and never closes. Close or remove it.")

    further: list[str] = []

    def continuation() -> Iterator[str]:
        for line in following:
            further.append(" " + line.text)
            yield further[-1]
        raise unclosed

    text = record.text
    if '\\"' in text:
        # R's write.table puts a backslash before a quote. One that ends a cell may belong to a Windows folder.
        text = re.sub(r'\\"(?=.)' if delimiter == " " else rf'\\"(?=[^{delimiter}])', '""', text)
    # R quotes only the names, so the numbers after the last quote need not be cut up here.
    end = text.find(delimiter, text.rfind('"'))
    if end < 0 or text.count('"', 0, end) % 2:
        end = len(text)
    try:
        cells = next(csv.reader(chain([text[:end]], continuation()), delimiter=delimiter, skipinitialspace=True))
        if further:
            # A stray quote pairs up with one in a later row, and would swallow the rows between them.
            next(csv.reader([text[:end], *further], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise unclosed from None
    if further and delimiter == "\t" and any("\t" in cell for cell in cells):
        raise unclosed
    return delimiter.join(cell.replace(delimiter, HELD) for cell in cells) + text[end:]
