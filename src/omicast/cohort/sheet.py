"""The sample sheet: one row of text per sample."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort import tcga
from omicast.cohort.cells import is_row_counter, read_cells
from omicast.cohort.labels import MISSING, column_key, counted, label_key, one_spelling, some
from omicast.cohort.pedigree import FAM, read_pedigree
from omicast.cohort.records import cells_of
from omicast.cohort.schema import Cohort
from omicast.cohort.streams import open_bytes, plain_name
from omicast.cohort.titles import names_samples
from omicast.errors import InputError, suggestion

MAX_ROWS = 1_000_000
MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class Sheet:
    path: Path
    delimiter: str
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    """0 for a row that is in no file."""
    id_index: int
    notes: tuple[str, ...] = ()
    derived: frozenset[str] = frozenset()
    """The columns that come from the layers."""

    @property
    def ids(self) -> Array:
        return np.array([row[self.id_index] for row in self.rows], dtype=np.str_)

    @property
    def is_plink(self) -> bool:
        return [title.upper() for title in self.header[:2]] == ["FID", "IID"] or self.header[0].upper() == "IID"

    def has(self, name: str) -> bool:
        return bool(self._indices(name))

    def column(self, name: str) -> Array:
        """Text, empty where missing."""
        if self.index(name) == self.id_index:
            return self.ids
        return np.array(["" if cell.lower() in MISSING else cell for cell in self.as_typed(name)], dtype=np.str_)

    def labels(self, name: str) -> Array:
        """The column with one spelling per label, so that `AD` and `ad` are one group."""
        return np.array(one_spelling(self.column(name).tolist()), dtype=np.str_)

    def as_typed(self, name: str) -> list[str]:
        """The column with nothing taken as missing, for ids: `NA` can be one."""
        index = self.index(name)
        return [row[index] for row in self.rows]

    def layer_keys(self, id_column: str | None) -> list[str]:
        """Per row, the id under which a layer holds it."""
        return self.as_typed(id_column) if id_column else self.ids.tolist()

    def at(self, rows: Sequence[int] | Array, column: str) -> str:
        """The start of a message about some cells of a column."""
        lines = sorted(self.lines[row] for row in rows)
        if 0 in lines or column_key(column) in self.derived:
            return f"The field '{column}' of {some(self.rows[row][self.id_index] for row in rows)}"
        return f"{self.path}, line{'s' if len(lines) > 1 else ''} {some(lines)}, column '{column}'"

    def take(self, rows: Sequence[int], *notes: str) -> Self:
        kept = [self.rows[row] for row in rows]
        return replace(self, rows=kept, lines=[self.lines[row] for row in rows], notes=self.notes + notes)

    def _indices(self, name: str) -> list[int]:
        exact = [index for index, title in enumerate(self.header) if title == name]
        return exact or [index for index, title in enumerate(self.header) if column_key(title) == column_key(name)]

    def index(self, name: str) -> int:
        found = self._indices(name)
        if not found:
            raise InputError(f"{self.path}: there is no column '{name}'. {suggestion(name, filter(None, self.header))}")
        if any(row[index] != row[found[0]] for index in found[1:] for row in self.rows):
            columns = some(index + 1 for index in found)
            raise InputError(f"{self.path}: columns {columns} are all called '{name}'. Rename all but one.")
        return found[0]


def read_whole_sheet(path: Path) -> Sheet:
    if plain_name(path).suffix.lower() == ".fam":
        people = read_pedigree(path)
        rows = [[one.family, one.id, one.father, one.mother, str(one.sex), one.phenotype] for one in people]
        return _by_individual(Sheet(path, "\t", FAM, rows, [one.line for one in people], 0))
    with open_bytes(path) as (stream, ending):
        cells = read_cells(stream, ending, path)
        limit = min(MAX_ROWS, MAX_CELLS // len(cells.header))
        records = list(islice(cells.records, limit + 1))
    if len(records) > limit:
        raise InputError(f"{path}: over {limit:,} rows is too many for a sample sheet. Is this a layer's table?")
    rows = [cells_of(cells.fitted(record, pad=True), cells.delimiter) for record in records]
    sheet = Sheet(path, cells.delimiter, cells.header, rows, [record.line for record in records], 0)
    if sheet.has("sample"):
        return replace(sheet, id_index=sheet.index("sample"))
    if (plink := replace(sheet, header=[title.removeprefix("#") for title in sheet.header])).is_plink:
        return _by_individual(plink)
    first = next((index for index, title in enumerate(cells.header) if title or any(row[index] for row in rows)), 0)
    leading = list(zip(*(row[first : first + 2] for row in rows), strict=True))
    counter = (
        len(leading) == 2
        and len(set(leading[1])) == len(rows)
        and is_row_counter(cells.header[first : first + 2], *leading)
    )
    if counter and _may_both_be_ids(*leading) and not names_samples(title := cells.header[first + 1]):
        raise InputError(
            f"{sheet.path}: cannot tell whether the ids are in the first column ({some(leading[0], 3)}) or in "
            f"'{title}' ({some(leading[1], 3)}). Title the right one 'sample'."
        )
    return replace(sheet, id_index=first + counter)


def _may_both_be_ids(first: Sequence[str], second: Sequence[str]) -> bool:
    """Row numbers that do not run from 0 or 1 without a gap look just like ids."""
    start = int(first[0] != "0")
    return all(map(str.isdecimal, second)) and list(map(int, first)) != list(range(start, start + len(first)))


def _by_individual(sheet: Sheet) -> Sheet:
    """In PLINK's files the first column is the family. Individual ids that repeat across families become FID_IID."""
    ids = sheet.as_typed("IID")
    if len(set(ids)) == len(ids) or not sheet.has("FID"):
        return replace(sheet, id_index=sheet.index("IID"))
    rows = [[*row, f"{fid}_{iid}"] for row, fid, iid in zip(sheet.rows, sheet.as_typed("FID"), ids, strict=True)]
    return replace(sheet, header=[*sheet.header, "sample"], rows=rows, id_index=len(sheet.header))


def chosen_rows(sheet: Sheet, cohort: Cohort, *, whole: bool = True) -> Sheet:
    """The rows that belong to the cohort, each with an id of its own.

    A sheet that is not `whole` has yet to gain the layers' columns and rows, and `where` waits for those.
    """
    may_grow = not whole and any(spec.describes_samples for spec in cohort.layers.values())
    later = [column for column in cohort.where if not whole and not sheet.has(column)]
    for column, wanted in cohort.where.items():
        if column not in later:
            sheet = _where(sheet, column, wanted, may_be_empty=may_grow)
    if cohort.sample_ids == "tcga" and (dropped := tcga.passed_over(ids := sheet.ids.tolist())):
        count = counted(len(dropped), "row")
        note = f"Keeping one primary tumour per patient left out {count} of the sheet: {some(dropped)}."
        sheet = sheet.take([row for row, name in enumerate(ids) if name not in dropped], note)
    if not sheet.rows and not may_grow:
        raise InputError(f"{sheet.path}: no row is left to use. Add samples, or remove 'sample_ids: tcga'.")
    rows_of = defaultdict(list)
    for row, name in enumerate(sheet.ids.tolist()):
        rows_of[name].append(row)
    title = sheet.header[sheet.id_index] or str(sheet.id_index + 1)
    problems = [
        f"{sheet.at(rows, title)}: the id '{name}' is repeated. Give each sample its own id, in a column "
        "called 'sample', or choose rows with 'where'."
        for name, rows in rows_of.items()
        if name and len(rows) > 1
    ][:5]
    if "" in rows_of:
        problems.append(f"{sheet.at(rows_of[''], title)}: there is no sample id. Add it, or remove the row.")
    if problems:
        for column in later:
            sheet.index(column)
        raise InputError(*problems)
    return sheet


def _where(sheet: Sheet, column: str, wanted: list[str], *, may_be_empty: bool) -> Sheet:
    cells = sheet.as_typed(column)
    key = str if sheet.index(column) == sheet.id_index else label_key
    keys, present = set(map(key, wanted)), set(map(key, cells))
    rows = [row for row, cell in enumerate(cells) if key(cell) in keys]
    if not rows and not may_be_empty:
        hint = suggestion(wanted[0], sorted(set(cells) - {""}))
        raise InputError(
            f"{sheet.path}: 'where' leaves no row, as none has '{some(wanted)}' in column '{column}'. {hint}"
        )
    notes = [f"Keeping rows whose {column} is {some(wanted)} left {len(rows):,} of {len(cells):,}."]
    if absent := [value for value in wanted if key(value) not in present]:
        notes.append(f"No row has {some(absent)} in column '{column}', though 'where' lists it.")
    return sheet.take(rows, *notes)
