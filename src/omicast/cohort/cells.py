"""Finds the header of a sheet or table, and gives the rows below it, all of one width."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

from omicast.cohort.labels import MISSING, counted
from omicast.cohort.records import Record, cells_of, read_records
from omicast.cohort.titles import names_features, names_samples
from omicast.errors import InputError

ID_TITLE = re.compile(r"(?i)(?<!ac)(?<!lip)(?<!o)id$")
"""As ADNI's RID, ROSMAP's projid and UK Biobank's eid, but not a measurement of an acid, a lipid or a steroid."""
ROW_NUMBER = re.compile(r"0|[1-9]\d{0,5}")
"""Beside another column of numeric ids, a longer number or one with leading zeros is an id itself."""
HEAD_RECORDS = 100
HEAD_CELLS = 60
"""The header is recognised by the top left corner, so that a wide table costs no more than a narrow one."""
NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Cells:
    """A file whose rows are still to be read."""

    path: Path
    delimiter: str
    header: list[str]
    header_line: int
    records: Iterator[Record]

    def fitted(self, record: Record, *, pad: bool) -> str:
        """The record with as many cells as the header. Blanks fill a short one only if `pad`."""
        width, found = len(self.header), record.text.count(self.delimiter) + 1
        if found > width:
            text, *extra = record.text.rsplit(self.delimiter, found - width)
            if not "".join(extra).strip():
                return text
        elif found == width or pad:
            return record.text + self.delimiter * (width - found)
        remedy = "Quote cells that hold the delimiter" if found > width else "Complete or remove the row"
        raise InputError(
            f"{self.path}, line {record.line}: {counted(found, 'cell')}, but the header on line "
            f"{self.header_line} has {width:,}. {remedy}."
        )


def read_cells(
    stream: IO[bytes],
    ending: str,
    path: Path,
    is_header: Callable[[list[str]], bool] | None = None,
    *,
    may_be_empty: bool = False,
) -> Cells:
    """`is_header` knows the header of a format whose titles are fixed, whatever lies above it."""
    delimiter, records = read_records(stream, ending, path)
    head: list[Record] = []
    for record in islice(records, HEAD_RECORDS):
        head.append(record)
        if sum(len(one.text) > 100_000 for one in head) > 5:
            break
    if not head:
        raise InputError(f"{path}: the file is empty. It needs a header and at least one row.")
    at = next((at for at, one in enumerate(head) if is_header and is_header(cells_of(one.text, delimiter))), None)
    if at is None:
        at = _header_index([cells_of(record.text, delimiter, HEAD_CELLS) for record in head])
    else:
        _check_above(head[: at + 1], delimiter, path)
    header, body = cells_of(head[at].text, delimiter), head[at + 1 :]
    if not body and not may_be_empty:
        raise InputError(f"{path}: there is nothing below the header on line {head[at].line}. Add the rows.")
    # R leaves out the header cell above its row names.
    longer = [one.text for one in body if one.text.count(delimiter) == len(header)]
    if 2 * len(longer) > len(body) and any(text.rpartition(delimiter)[2].strip() for text in longer):
        header.insert(0, "")
    if not header[-1]:
        # Excel keeps columns that once held something.
        del header[max(_used_width(one.text, delimiter) for one in head[at:]) :]
    rows = (one for one in chain(body, records) if len(header) < 2 or not _is_comment(one.text, delimiter))
    return Cells(path, delimiter, header, head[at].line, rows)


def _check_above(records: list[Record], delimiter: str, path: Path) -> None:
    """Sorting a file moves its header down, and the rows above it must not pass for titles."""
    *above, header = (cells_of(record.text, delimiter) for record in records)
    for record, row in zip(records, above, strict=False):
        filled = sum(map(bool, row))
        is_row = len(row) == len(header) > 1 and (all(row) or 2 * filled > max(len(header), 5))
        if is_row and not row[0].startswith(("#", "!", "@")):
            raise InputError(
                f"{path}, line {record.line}: this row is above the header on line {records[-1].line}. "
                "Move the header to the top."
            )


def _used_width(text: str, delimiter: str) -> int:
    return text.rstrip(delimiter + " \xa0").count(delimiter) + 1


def _is_comment(text: str, delimiter: str) -> bool:
    return text.startswith(("#", "!")) and delimiter not in text.rstrip(delimiter)


def _header_index(rows: list[list[str]]) -> int:
    """The first row that is neither a title nor a comment."""
    filled = [sum(map(bool, row)) for row in rows]
    is_comment = [row[0].startswith(("#", "!")) and row[0] != "#" for row in rows]
    data = [count for count, comment in zip(filled, is_comment, strict=True) if not comment] or filled
    width = sorted(data)[len(data) * 3 // 4]
    wide_comments = sum(comment and count >= width for count, comment in zip(filled, is_comment, strict=True))
    for index, row in enumerate(rows[:-1]):
        below = rows[index + 1]
        if is_comment[index]:
            # PLINK and QIIME start their header with '#'; cBioPortal puts several such rows above its own.
            if filled[index] >= width and wide_comments == 1 and not row[0].startswith(("# ", "##", "!")):
                return index
            continue
        is_full = filled[index] >= max(width, min(2, filled[index + 1]))
        is_most = 2 * filled[index] >= width
        if is_full or (is_most and not (row[0] and _looks_like_header(below, rows[index + 2 :]))):
            return index
    return len(rows) - 1 if len(rows) > 1 and filled[-1] > filled[0] else 0


def _looks_like_header(row: list[str], below: list[list[str]]) -> bool:
    """Whether `row`, under one that is not quite full, is the header rather than the first row of data."""
    if any(cell.lower() == "sample" for cell in row) or sum(map(bool, row)) < 2:
        return True
    names = [cell for cell in row[1:] if cell]
    if any(NUMBER.fullmatch(cell) or cell.lower() in MISSING for cell in names):
        return False
    # A name does not come again in its own column, as a label does.
    return not any(cell and cell == other for later in below for cell, other in zip(row, later, strict=False))


def is_row_counter(titles: Sequence[str], column: Sequence[str], following: Sequence[str]) -> bool:
    """Whether a column only numbers the rows, as pandas and R do, ahead of the column that names them."""
    own, title = titles
    if own.lower() not in {"", "unnamed: 0", "...1", "x", "index", "#"} or not all(map(str.isdecimal, column)):
        return False
    is_titled = names_samples(title) or names_features(title)
    if all(map(str.isdecimal, following)):
        is_titled = is_titled or (ID_TITLE.search(title) is not None and len(set(following)) == len(following))
        return is_titled and all(map(ROW_NUMBER.fullmatch, column))
    if is_titled:
        return True
    is_text = not all(NUMBER.fullmatch(cell) or cell.lower() in MISSING for cell in following)
    return is_text and 2 * len(set(following)) > len(following)
