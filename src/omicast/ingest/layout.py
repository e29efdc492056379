"""Works out which way round a table is, and which of its columns names the rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from omicast.cohort.cells import NUMBER, is_row_counter
from omicast.cohort.labels import MISSING_NUMBER, some
from omicast.cohort.titles import names_features, names_samples
from omicast.errors import InputError, UnmatchedIds
from omicast.ingest.grid import Grid
from omicast.ingest.matching import Roster

type Side = Literal["rows", "columns"]


@dataclass(frozen=True)
class Layout:
    samples_in: Side
    margin: int
    """How many columns at the left are empty or only number the rows."""
    names: int
    """The column that names the rows."""


def find_layout(grid: Grid, roster: Roster, samples_in: Side | None, known_features: Collection[str]) -> Layout:
    margin = _margin(grid)
    corner, titles = grid.header[margin], grid.header[margin + 1 :]
    ids = _id_column(grid, roster, margin)
    down, across = roster.hits(grid.leading[ids]), roster.hits(titles)
    if corner in known_features and titles and all(map(NUMBER.fullmatch, titles)):
        raise InputError(f"{grid.path}: there is no header. Add a first line that names the samples.")
    if down and corner in roster.listed and corner not in grid.leading[ids] and not _is_text(titles):
        raise InputError(f"{grid.path}: there is no header. Add a first line that names the features.")
    if roster.sheet and not {"rows": down, "columns": across, None: down + across}[samples_in]:
        raise UnmatchedIds(_no_match(grid, roster, margin, samples_in))
    if roster.sheet and not samples_in and _by_chance(grid, margin, down, across):
        raise UnmatchedIds(_no_match(grid, roster, margin, "columns" if down else "rows"))
    known = set(known_features)
    side = (
        samples_in
        or _larger(rows=bool(down), columns=bool(across))
        # There is no sheet, or its ids are on both sides, as samples 1, 2, 3 are beside Entrez genes.
        or _larger(rows=len(known.intersection(titles)), columns=len(known.intersection(grid.leading[margin])))
        or _larger(rows=names_samples(grid.header[ids]), columns=names_features(corner))
        or _larger(rows=down, columns=across)
    )
    if side is None:
        raise InputError(
            f"{grid.path}: cannot tell whether the samples are the rows ({some(grid.leading[margin], 3)}) "
            f"or the columns ({some(titles, 3)}). "
            "Add 'samples_in: rows' or 'samples_in: columns' to the layer."
        )
    return Layout(side, margin, ids if side == "rows" else _feature_column(grid, roster, margin))


def _by_chance(grid: Grid, margin: int, down: int, across: int) -> bool:
    """Whether the only ids that match are a few of what the corner calls features, such as Entrez genes."""
    if names_features(grid.header[margin]):
        return not across and 2 * down < len(grid.lines) and not _is_text(grid.leading[margin])
    titles = grid.header[margin + 1 :]
    return names_samples(grid.header[margin]) and not down and 2 * across < len(titles) and not _is_text(titles)


def _larger(*, rows: int, columns: int) -> Side | None:
    """The side with over twice as much evidence as the other."""
    if rows > 2 * columns:
        return "rows"
    return "columns" if columns > 2 * rows else None


def _is_text(column: Sequence[str]) -> bool:
    cells = (cell for cell in column[:1000] if cell.lower() not in MISSING_NUMBER)
    return any(re.search(r"[^\d\s.,eE+-]", cell) for cell in cells)


def _margin(grid: Grid) -> int:
    first = next((index for index, column in enumerate(grid.leading) if any(column) or grid.header[index]), 0)
    if len(grid.leading) < first + 3:
        return first
    return first + is_row_counter(grid.header[first : first + 2], *grid.leading[first : first + 2])


def _id_column(grid: Grid, roster: Roster, margin: int) -> int:
    """The column that has the sample ids, if any does."""
    columns = range(margin, len(grid.leading))
    if not roster.sheet:
        return next((index for index in columns if grid.header[index].lower() == "sample"), margin)
    # Measurements can equal numeric ids, so a later column needs a title or text to be considered.
    later = [index for index in columns[1:] if names_samples(grid.header[index]) or _is_text(grid.leading[index])]
    hits = {index: roster.hits(grid.leading[index]) for index in [margin, *later]}
    best = max(hits, key=lambda index: (hits[index], grid.header[index].lower() == "sample"))
    # What looked like a count of the rows may be the ids after all.
    nowhere_else = margin and not hits[best] and not roster.hits(grid.header)
    return margin - 1 if nowhere_else else best


def _feature_column(grid: Grid, roster: Roster, margin: int) -> int:
    """The first column, unless that is a sample."""
    columns = range(margin, len(grid.leading))
    if not roster.sheet:
        first = grid.leading[margin]
        is_measured = not _is_text(first) and any("." in cell for cell in first[:1000])
        return next((index for index in columns if is_measured and names_features(grid.header[index])), margin)
    spellings = roster.spellings(grid.header)
    for index in columns:
        can_name = index == margin or names_features(grid.header[index]) or _is_text(grid.leading[index])
        if can_name and not spellings[index]:
            return index
    raise InputError(
        f"{grid.path}: the first column is headed by the sample '{grid.header[margin]}'. "
        "Put the feature names in the first column, under a title such as 'gene'."
    )


def _no_match(grid: Grid, roster: Roster, margin: int, samples_in: Side | None) -> str:
    sides = {"columns": grid.header[margin + 1 :], "rows": grid.leading[margin]}
    shown = {side: found for side, found in sides.items() if samples_in in (None, side)}
    seen = "; ".join(f"the table's {side} are {some(found, 3)}" for side, found in shown.items())
    likely = [name for found in sorted(shown.values(), key=len) for name in found]
    return (
        f"{grid.path}: no sample id matches {roster.sheet}. The sheet has {some(sorted(roster.listed), 3)}; "
        f"{seen}. {roster.advice(likely)}"
    )
