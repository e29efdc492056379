"""A sheet's columns as numbers, covariates, events and sides of a split."""

import re

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.cohort.labels import MISSING_NUMBER, column_key, label_key, some
from omicast.cohort.numbers import column_numbers, parse_numbers
from omicast.cohort.sheet import Sheet
from omicast.errors import InputError

YES, NO = {"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"}
EVENT = YES | {"dead", "deceased", "died", "death", "event"}
CENSORED = NO | {"alive", "living", "censored"}
NAMES_THE_CENSORED = re.compile(r"\b(cnsr|cens(or(ed|ing|ship)?)?|alive|living|survived)\b")
"""Under such a title, 1 marks a censored time in trial data and an event in many textbooks."""
SIDES = {
    **dict.fromkeys(["train", "training", "train set", "training set"], "train"),
    **dict.fromkeys(["test", "testing", "test set", "testing set"], "test"),
    "": "",
}


def _cells(sheet: Sheet, column: str) -> pl.Series:
    return pl.Series(sheet.column(column).tolist(), dtype=pl.String)


def numbers(sheet: Sheet, column: str) -> Array:
    """float64, NaN where missing."""
    return column_numbers(_cells(sheet, column), sheet.delimiter, lambda rows: sheet.at(rows, column))


def covariate(sheet: Sheet, column: str) -> Array:
    """Numbers or labels. A stray word among fractions or many different numbers is a fault, not a reason for labels."""
    parsed = parse_numbers(_cells(sheet, column), sheet.delimiter)
    known = parsed.values[~np.isnan(parsed.values)]
    mostly_numbers = len(known) > len(parsed.text) and (len(np.unique(known)) > 10 or (known % 1).any())
    return numbers(sheet, column) if mostly_numbers or not len(parsed.text) else sheet.labels(column)


def events(sheet: Sheet, column: str, event_value: str | None) -> Array:
    """1 for an event, 0 for a censored time, NaN where unknown."""
    cells = sheet.column(column)
    keys = [label_key(cell) for cell in cells.tolist()]
    happened = {label_key(event_value)} if event_value else EVENT
    if not event_value:
        if NAMES_THE_CENSORED.search(column_key(column)) and (
            yes := [row for row, key in enumerate(keys) if key in YES]
        ):
            raise InputError(
                f"{sheet.path}, column '{column}': under this title '{cells[yes[0]]}' could mean that there was no "
                "event. Name the value that marks the event with 'event_value'."
            )
        # cBioPortal writes 1:DECEASED, 0:DiseaseFree and so on.
        keys = [key[0] if key.startswith(("0:", "1:")) else key for key in keys]
    known = [key in happened or key not in MISSING_NUMBER for key in keys]
    strange = [row for row, key in enumerate(keys) if known[row] and key not in EVENT and key not in CENSORED]
    if strange and not event_value:
        example = "2" if "2" in keys else cells[strange[0]]
        raise InputError(
            f"{sheet.at(strange, column)}: cannot tell whether '{cells[strange[0]]}' is an event, as the "
            f"column holds {some(sorted(set(cells[known])))}. Name the event, as in 'event_value: {example}'."
        )
    return np.where(known, [key in happened for key in keys], np.nan)


def sides(sheet: Sheet, column: str) -> Array:
    """'train', 'test', or empty for a sample that the split does not use."""
    cells = sheet.column(column)
    keys = [label_key(cell.replace("_", " ")) for cell in cells.tolist()]
    if strange := [row for row, key in enumerate(keys) if key not in SIDES]:
        raise InputError(
            f"{sheet.at(strange, column)}: '{cells[strange[0]]}' is not a side of the split. "
            "Write 'train' or 'test', or leave the cell empty to leave the sample out."
        )
    return np.array([SIDES[key] for key in keys], dtype=np.str_)
