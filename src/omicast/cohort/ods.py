"""The merged cells of an OpenDocument workbook, which calamine does not give."""

import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

type Range = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of the first cell and of the last, counted from 0."""


def merged_ranges(stream: IO[bytes], sheet: str) -> Iterator[Range]:
    with zipfile.ZipFile(stream) as archive, archive.open("content.xml") as content:
        name, top = "", 0
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if (event, element.tag) == ("start", f"{TABLE}table"):
                name, top = element.get(f"{TABLE}name", ""), 0
            elif (event, element.tag) == ("end", f"{TABLE}table-row"):
                left = 0
                for cell in element if name == sheet else ():
                    down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                    if down * across > 1:
                        yield (top, left), (top + down - 1, left + across - 1)
                    left += _count(cell, "columns-repeated")
                top += _count(element, "rows-repeated")
                element.clear()


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{TABLE}number-{what}", 1))
