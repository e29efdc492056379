"""The people of a PLINK fileset, from its .fam or .psam file."""

import re
from pathlib import Path
from typing import NamedTuple

from omicast.cohort.streams import open_bytes
from omicast.errors import InputError

FAM = ["FID", "IID", "PAT", "MAT", "SEX", "PHENO1"]
HEADER = re.compile(r"(?i)(#?FID\s+|#)IID\b")
SEXES = {"1": 1, "m": 1, "male": 1, "2": 2, "f": 2, "female": 2}


class Person(NamedTuple):
    line: int
    family: str
    id: str
    father: str
    mother: str
    sex: int
    """1 for male, 2 for female, 0 where unknown."""
    phenotype: str


def read_pedigree(path: Path) -> list[Person]:
    with open_bytes(path) as (stream, _):
        lines = [line.decode("utf-8-sig").strip() for line in stream.read().splitlines()]
    columns, width, people = FAM, 0, list[Person]()
    for number, line in enumerate(lines, 1):
        if not people and HEADER.match(line):
            width = len(columns := line.removeprefix("#").upper().split())
        elif line and (people or not line.startswith("#")):
            cells = _cells(line, len(columns))
            # A .fam may have further phenotypes, but then on every line.
            if len(cells) != (width := width or max(len(cells), len(columns))):
                raise InputError(
                    f"{path}, line {number}: {len(cells)} columns, where {width} are expected "
                    f"({' '.join(columns)[:60]}). Restore the file that PLINK wrote."
                )
            row = dict(zip(columns, cells, strict=False))
            phenotype = next((cell for name, cell in row.items() if name not in (*FAM[:5], "SID")), "")
            family, name, father, mother, sex = (row.get(column, "0") for column in FAM[:5])
            people.append(Person(number, family, name, father, mother, SEXES.get(sex.lower(), 0), phenotype))
    if not people:
        raise InputError(f"{path}: the file lists nobody. Restore the file that PLINK wrote.")
    return people


def _cells(line: str, columns: int) -> list[str]:
    """Between tabs an id may hold spaces. R puts text in quotes."""
    cells = [cell.strip() for cell in line.split("\t")]
    cells = cells if len(cells) >= columns and all(cells) else line.split()
    return [cell[1:-1] if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell for cell in cells]
