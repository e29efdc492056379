"""GEO's text formats: SOFT, with a block per sample or platform, and the series matrix, with a column per sample."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from omicast.cohort.records import Record
from omicast.cohort.streams import open_bytes
from omicast.errors import InputError

TAG = re.compile(r'"?([!^#][^\t,;="]*)"?(.?)')
MATRIX_TAG = re.compile(r' *"?!(series|sample)_', re.IGNORECASE)
TABLE_MARKER = re.compile(r' *"?!([a-z]+)(?:_matrix)?_table_(begin|end)', re.IGNORECASE)
MATRIX = "matrix"

type Lines = Iterator[tuple[int, str]]


class Entity(NamedTuple):
    kind: str
    """'series', 'sample', 'platform', 'dataset' and so on; `MATRIX` for the whole of a series matrix."""
    name: str
    attributes: list[tuple[str, list[str]]]
    """Each tag in lower case, with its value or, in a series matrix, its value for each sample."""
    table: Iterator[Record]
    """The header and rows. They can be read only until the next entity is."""
    delimiter: str = "\t"

    def first(self, tag: str) -> str:
        return next(iter(self.all(tag)), "")

    def all(self, tag: str) -> list[str]:
        return [value for name, values in self.attributes if name == tag for value in values if value]


@contextmanager
def entities(path: Path) -> Iterator[Iterator[Entity]]:
    """None at all if the file is in neither format."""
    # Submitters' free text comes in any encoding, and one odd letter in a protocol must not cost the study.
    with open_bytes(path) as (stream, _), io.TextIOWrapper(stream, "utf-8-sig", "replace") as text:
        head = list(islice(lines := enumerate(text, 1), 10))
        start = next((at for at, (_, line) in enumerate(head) if line.startswith("^") or MATRIX_TAG.match(line)), None)
        lines_on = chain(head[start:], lines)
        if start is None and any("!series_" in line.lower() for _, line in head):
            raise InputError(
                f"{path}: the tags such as '!Series_title' are not in the first column. Download it again."
            )
        if start is None:
            yield iter(())
        else:
            yield (_soft if head[start][1].startswith("^") else _matrix)(lines_on, path)


def _soft(lines: Lines, path: Path) -> Iterator[Entity]:
    heading, tagged = "", list[list[str]]()

    def entity(table: Iterator[Record]) -> Entity:
        kind, name = _split(heading)
        pairs = (_split(" ".join(pieces)) for pieces in tagged)
        return Entity(kind[1:], name, [(tag.lstrip("!"), [value]) for tag, value in pairs], table)

    for number, line in lines:
        text = line.strip()
        if line.startswith("^"):
            if heading:
                yield entity(iter(()))
            heading, tagged = text, []
        elif marker := TABLE_MARKER.match(text):
            if marker[2].lower() == "end" or not (heading or marker[1].lower() == "series"):
                raise _out_of_place(path, number, text)
            table = _table(lines, path)
            if heading:
                yield entity(table)
            deque(table, maxlen=0)
            heading = ""
        elif line.startswith(("!", "#")):
            tagged.append([text])
        elif text and tagged:
            tagged[-1].append(text)
    if heading:
        yield entity(iter(()))


def _split(text: str) -> tuple[str, str]:
    tag, _, value = text.partition("=")
    return tag.strip().lower(), value.strip()


def _matrix(lines: Lines, path: Path) -> Iterator[Entity]:
    tagged: list[list[str]] = []
    for number, line in lines:
        if marker := TABLE_MARKER.match(text := line.strip("\n ")):
            if marker[2].lower() == "end":
                raise _out_of_place(path, number, text)
            break
        if MATRIX_TAG.match(text):
            tagged.append([text])
        elif text.strip("\t,; "):
            # A line break inside a cell.
            tagged[-1].append(text)
    else:
        raise InputError(
            f"{path}: no line starts with '!series_matrix_table_begin', so the file is cut short or its columns "
            "were moved. Download it again."
        )
    tags = [tag for pieces in tagged if (tag := TAG.match(" ".join(pieces)))]
    delimiter = next((tag[2] for tag in tags if tag[2] in {"\t", ",", ";"}), "\t")
    attributes = [(tag[1][1:].strip().lower(), _cells(tag.string[tag.end() :], delimiter, path)) for tag in tags]
    yield Entity(MATRIX, "", attributes, _last_table(lines, path), delimiter)


def _cells(text: str, delimiter: str, path: Path) -> list[str]:
    """GEO quotes every cell but escapes nothing inside it. A spreadsheet saves the file by the usual rules."""
    text = text.strip(" ")
    filled = text.rstrip(delimiter)
    all_quoted = re.fullmatch(r'".*"', filled) and ('"\t"' in filled or "\t" not in filled) and "\t\t" not in filled
    if delimiter == "\t" and all_quoted:
        cells = filled[1:-1].split('"\t"') + [""] * (len(text) - len(filled))
    else:
        try:
            cells = next(csv.reader([text], delimiter=delimiter))
        except csv.Error:
            raise InputError(f"{path}: the quote in '{text[:40]}' never closes. Download the file again.") from None
    return [" ".join(cell.split()) for cell in cells]


def _table(lines: Lines, path: Path) -> Iterator[Record]:
    for number, text in lines:
        if "!" in text[:3] or text[0] == "^":
            if (marker := TABLE_MARKER.match(text)) and marker[2].lower() == "end":
                return
            if marker or text[0] == "^" or MATRIX_TAG.match(text):
                raise _out_of_place(path, number, text)
        if text.lstrip("\t,; \n"):
            yield Record(number, text.rstrip("\n"))
    raise InputError(f"{path}: the file ends inside a table, so it is not whole. Download it again.")


def _last_table(lines: Lines, path: Path) -> Iterator[Record]:
    yield from _table(lines, path)
    for number, text in lines:
        if text.strip("\t,; \n\x1a"):
            raise _out_of_place(path, number, text)


def _out_of_place(path: Path, number: int, text: str) -> InputError:
    return InputError(
        f"{path}, line {number}: '{text.strip()[:40]}' is out of place, so lines were lost or reordered. "
        "Download the file again."
    )
