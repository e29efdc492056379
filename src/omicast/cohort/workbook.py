"""The rows of a workbook, as text."""

import datetime
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from omicast.cohort.ods import Range, merged_ranges
from omicast.errors import InputError

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
HEAD_ROWS = 100
THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*")
DECIMAL = re.compile(r"\s*[-+]?\d*\.\d+\s*")

type Rows = list[list[Any]]


def workbook_rows(stream: IO[bytes], ending: str, path: Path) -> Iterator[list[str]]:
    """Of the first visible worksheet that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(content := io.BytesIO(stream.read()))
        visible = (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible)
        rows: Rows = []
        for name in visible:
            sheet = book.get_sheet_by_name(name, load_merged_cells=ending != ".ods")
            found: Rows = sheet.to_python(skip_empty_area=False)
            _fill_merged(found, [*merged_ranges(content, name)] if ending == ".ods" else sheet.merged_cell_ranges)
            # A cover page of a few lines in one column gives way to a table.
            if sum(_width(row) > 1 for row in found[:HEAD_ROWS]) > 1:
                rows = found
                break
            rows = rows or found
    except (CalamineError, KeyError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{path}: cannot read the workbook ({error}). "
            "Save it again as .xlsx or, if it is really text, rename it to .tsv."
        ) from None
    _check_points(rows, path)
    return (list(map(_as_text, row)) for row in rows)


def _width(row: list[Any]) -> int:
    return len(row) - row.count("")


def _header(rows: Rows) -> int:
    """About where the header is: the first of the fullest rows at the top."""
    return max(range(len(rows[:HEAD_ROWS])), key=lambda at: _width(rows[at]), default=0)


def _fill_merged(rows: Rows, ranges: list[Range]) -> None:
    """A merged cell holds for all that it covers, except that a title or a note does not become a row of cells."""
    ranges = [one for one in ranges if one[0][0] < len(rows) and one[0][1] < len(rows[0])]
    for (top, left), (bottom, _) in ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left] = rows[top][left]
    header = _header(rows)
    for (top, left), (bottom, right) in ranges:
        for row in rows[top : bottom + 1] if top > header else []:
            if _width(row) > 1:
                row[left : right + 1] = [row[left]] * len(row[left : right + 1])


def _check_points(rows: Rows, path: Path) -> None:
    """Text such as 1.200 among numbers may have been pasted from a language that writes thousands so."""
    header = _header(rows)
    texts = [
        (line, at, cell)
        for line, row in enumerate(rows[header + 1 :], header + 2)
        if str in map(type, row[1:])
        for at, cell in enumerate(row)
        if at and isinstance(cell, str) and DECIMAL.fullmatch(cell)
    ]
    if not all(THOUSANDS.fullmatch(cell) for _, _, cell in texts):
        return
    for at, (line, cell) in {at: (line, cell) for line, at, cell in reversed(texts)}.items():
        if any(isinstance(row[at], float | int) or str(row[at]).isdecimal() for row in rows[header + 1 :]):
            raise InputError(
                f"{path}, line {line}, column '{rows[header][at] or at + 1}': the point in the text '{cell.strip()}' "
                "could mark decimals or thousands. Store it as a number."
            )


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).replace("\n", " ")
