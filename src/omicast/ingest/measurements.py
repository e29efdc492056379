"""Tells a table's measurements from its annotation, and checks that they are numbers."""

import re

import numpy as np

from omicast.cohort.numbers import mark_doubt
from omicast.cohort.titles import describes_features, names_features, names_samples
from omicast.errors import InputError
from omicast.ingest.grid import Grid
from omicast.ingest.layout import Layout
from omicast.ingest.matching import Roster

ALMOST_A_NUMBER = re.compile(r"[<>(~]?\s*-?\d[\d\s.,']*[%)]?")


def annotation_columns(grid: Grid, layout: Layout, roster: Roster) -> set[int]:
    """The columns that name or describe the rows."""
    found = {index for index in grid.first_text if _is_words(grid, index)}
    if layout.samples_in == "rows":
        found |= {index for index in range(len(grid.leading)) if names_samples(grid.header[index])}
    else:
        found |= {index for index, title in enumerate(grid.header) if describes_features(title)}
        if roster.sheet:
            found -= {index for index, name in enumerate(roster.spellings(grid.header)) if name}
    return found | {*range(layout.margin), layout.names}


def _is_words(grid: Grid, column: int) -> bool:
    """Gene symbols may include a few whole numbers, but '<LOD' among fractions is a faulty measurement."""
    if ALMOST_A_NUMBER.fullmatch(grid.first_text[column][1]):
        return False
    values = grid.values[:, column]
    return bool(grid.text[column] > np.isfinite(values).sum() and not (np.floor(values) < values).any())


def check_numbers(grid: Grid, layout: Layout, measured: list[int]) -> None:
    # With no column of numbers at all, the first word shows the user why.
    columns = measured or [index for index in range(len(grid.header)) if index != layout.names]
    if faults := [(*grid.first_text[index], index) for index in columns if index in grid.first_text]:
        line, cell, column = min(faults, key=lambda fault: fault[0])
        count = int(grid.text[columns].sum())
        more = f" (the first of {count:,} such cells)" if count > 1 else ""
        raise InputError(
            f"{grid.at(line, column)}: '{cell[:60]}' is not a number{more}. "
            "Write plain numbers, with NA or a blank where one is missing."
        )
    if marked := [index for index in measured if index in grid.first_other_mark]:
        line, cell = grid.first_other_mark[marked[0]]
        sure, usual = bool(grid.surely_decimal[measured].any()), bool(grid.usual_mark[measured].any())
        if doubt := mark_doubt(cell, surely_decimal=sure, usual_mark=usual):
            raise InputError(f"{grid.at(line, marked[0])}: {doubt}")
    second, values = grid.header[1], grid.values[:, 1]
    counts_rows = (np.diff(grid.values[:, 0]) == 1).all()
    is_titled = names_samples(second) or names_features(second)
    if not grid.header[0] and is_titled and not counts_rows and (values % 1 > 0).any():
        raise InputError(
            f"{grid.path}: the column '{second}' holds measurements, so the header may have lost a cell. "
            "Give each column its own title."
        )
    if not grid.header[-1] and not np.isnan(grid.values[:, -1]).all():
        raise InputError(
            f"{grid.path}, column {len(grid.header)}: there are values but no name. Name or remove the "
            "column; if the header is shifted to the left, add a cell at its start."
        )
