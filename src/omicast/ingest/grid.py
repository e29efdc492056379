"""A table as it lies in its file, before anyone knows which way round it is."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import numpy as np

from omicast.arrays import Array
from omicast.errors import InputError

type Extent = Literal["head", "names", "all"]
"""How much to read: the first rows, the names of all rows without their numbers, or everything."""

LEADING = 8
"""The names of the rows are looked for in this many columns."""
HEAD_ROWS = 200
MAX_VALUES = 10_000_000_000
MAX_SIDE = 5_000_000


@dataclass(frozen=True)
class Grid:
    path: Path
    header: list[str]
    leading: list[list[str]]
    """The first columns, as text."""
    lines: list[int]
    """Each row's line, or its number in a format without lines."""
    values: Array
    """float32, one column per header cell, NaN where not a number. No rows if only names were read."""
    text: Array
    """Per column, how many cells hold text that is neither a number nor missing."""
    usual_mark: Array
    """Per column, whether it has the usual decimal mark, as `cohort.numbers` defines that."""
    surely_decimal: Array
    """Per column, whether it has the other mark where that can only be decimal."""
    first_text: dict[int, tuple[int, str]] = field(default_factory=dict)
    """Per column with text, the line and content of the first such cell."""
    first_other_mark: dict[int, tuple[int, str]] = field(default_factory=dict)
    delimiter: str = ""
    """Empty for a format without lines."""

    @classmethod
    def of(cls, path: Path, header: list[str], leading: list[list[str]], values: Array) -> Self:
        """A grid in which nothing but numbers has been met yet."""
        lines = list(range(1, len(leading[0]) + 1))
        none = np.zeros(len(header), bool)
        return cls(path, header, leading, lines, values, none.astype(np.int64), none, none.copy())

    @property
    def line_word(self) -> str:
        return "line" if self.delimiter else "row"

    def at(self, line: int, column: int) -> str:
        """The start of a message about one cell."""
        return f"{self.path}, {self.line_word} {line}, column '{self.header[column] or column + 1}'"


def check_size(path: Path, rows: int, columns: int) -> None:
    if max(rows, columns) > MAX_SIDE or rows * columns > MAX_VALUES:
        raise InputError(
            f"{path}: the table is too large, with at least {rows:,} rows of {columns:,} columns. "
            f"The limits are {MAX_SIDE:,} rows or columns and {MAX_VALUES:,} values. "
            "Keep fewer features, chosen without labels."
        )
