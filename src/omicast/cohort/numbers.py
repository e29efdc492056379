"""Cells as numbers, by the same rules in sheets and tables.

The usual decimal mark is the comma where cells are separated by semicolons, and otherwise the point.
The other mark is read as decimal too, unless it could be a separator of thousands.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.cohort.labels import MISSING_NUMBER
from omicast.cohort.records import HELD
from omicast.errors import InputError

THOUSANDS = r"^\s*[-+]?[1-9]\d{0,2}\D\d{3}\s*$"
NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Numbers:
    values: Array
    """NaN where a cell is missing, infinite or text."""
    text: Array
    """The positions of cells that are neither numbers nor missing."""
    usual_mark: Array
    """Per cell, whether it has the usual decimal mark."""
    other_mark: Array
    """The positions of numbers with the other mark."""
    surely_decimal: Array
    """Those of `other_mark` that cannot be read as thousands."""


def parse_numbers(cells: pl.Series, delimiter: str, dtype: type[pl.DataType] = pl.Float64) -> Numbers:
    parsed = cells.cast(dtype, strict=False)
    values = parsed.to_numpy(writable=True)
    text, commas = _second_look(cells, values, dtype) if parsed.has_nulls() else (NONE, NONE)
    values[np.isinf(values)] = np.nan
    if delimiter == ";":
        usual = np.zeros(len(values), bool)
        usual[commas] = True
        other = np.flatnonzero(cells.str.contains(".", literal=True).to_numpy() & ~np.isnan(values))
    else:
        usual, other = np.floor(values) < values, commas
        usual[commas] = False
    sure = other[~cells.gather(other).str.contains(THOUSANDS).to_numpy()] if len(other) else NONE
    return Numbers(values, text, usual, other, sure)


def _second_look(cells: pl.Series, values: Array, dtype: type[pl.DataType]) -> tuple[Array, Array]:
    """Fills in padded numbers, decimal commas and truth values. Gives the positions of text and of commas."""
    at = np.flatnonzero(np.isnan(values))
    words = cells.gather(at)
    odd = ((words != "NA") & (words != "")).to_numpy()
    if not odd.any():
        return NONE, NONE
    at, words = at[odd], words.filter(odd).str.strip_chars().str.replace(HELD, ",", literal=True)
    words = words.str.replace_many(list("０１２３４５６７８９．"), list("0123456789."))  # noqa: RUF001 - full-width forms
    retried = words.str.replace(",", ".", literal=True).str.replace("\N{MINUS SIGN}", "-", literal=True)
    values[at] = retried.cast(dtype, strict=False).to_numpy()
    failed = np.isnan(values[at])
    commas = at[~failed & words.str.contains(",", literal=True).to_numpy()]
    at, words = at[failed], words.filter(failed).str.to_lowercase()
    values[at[(words == "true").to_numpy()]] = 1
    values[at[(words == "false").to_numpy()]] = 0
    return at[~words.is_in([*MISSING_NUMBER, "true", "false"]).to_numpy()], commas


def column_numbers(cells: pl.Series, delimiter: str, place: Callable[[Array], str]) -> Array:
    """float64, NaN where missing. `place` starts a message about the cells at some positions."""
    parsed = parse_numbers(cells, delimiter)
    if len(parsed.text):
        raise InputError(
            f"{place(parsed.text)}: '{cells[int(parsed.text[0])][:60]}' is not a number. "
            "Write a plain number, or leave the cell empty."
        )
    if len(first := parsed.other_mark[:1]):
        sure, usual = len(parsed.surely_decimal) > 0, bool(parsed.usual_mark.any())
        if doubt := mark_doubt(cells[int(first[0])], surely_decimal=sure, usual_mark=usual):
            raise InputError(f"{place(first)}: {doubt}")
    return parsed.values


def mark_doubt(cell: str, *, surely_decimal: bool, usual_mark: bool) -> str | None:
    """Why the other mark in `cell` cannot be taken as decimal, given the rest of its table or column."""
    mark, usual = ("comma", "point") if "," in cell else ("point", "comma")
    remedy = f"Write numbers with a decimal {usual} and no separator of thousands."
    if usual_mark:
        return f"'{cell}' has a {mark}, but other numbers have a {usual}. {remedy}"
    return None if surely_decimal else f"the {mark} in '{cell}' could mark decimals or thousands. {remedy}"
