"""A list of sample ids, bare or as a column of a table."""

from pathlib import Path

from omicast.cohort.records import cells_of, read_records
from omicast.cohort.streams import open_bytes
from omicast.cohort.titles import names_samples
from omicast.errors import InputError


def read_ids(path: Path) -> list[str]:
    """The ids in a list, or in the column of a table that a title such as `sample` marks, or else in its first."""
    with open_bytes(path) as (stream, ending):
        # A plain list may hold ids with spaces, which would count as a delimiter in a .txt file.
        delimiter, records = read_records(stream, ".tsv" if ending in {".txt", ""} else ending, path)
        rows = [cells_of(record.text, delimiter) for record in records if not record.text.startswith("#")]
    titled = (
        (at, column) for at, row in enumerate(rows[:20]) for column, cell in enumerate(row) if names_samples(cell)
    )
    header, column = next(titled, (-1, 0))
    if header >= 0 and all(len(row) > len(rows[header]) and row[-1] for row in rows[header + 1 :]):
        column += 1  # R has put row names ahead of it
    if not (ids := sorted({cell for row in rows[header + 1 :] for cell in row[column : column + 1] if cell})):
        raise InputError(f"{path}: the file lists no sample. Write one id per line.")
    return ids
