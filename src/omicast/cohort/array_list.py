"""A list of raw microarrays, cut into the sets that are normalised together."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from omicast.cohort.array_files import ArrayFile, Beads, identify
from omicast.cohort.fields import path_from
from omicast.cohort.geo import Fields
from omicast.cohort.labels import column_key, label_key
from omicast.cohort.schema import Cohort
from omicast.cohort.sheet import Sheet, chosen_rows, read_whole_sheet
from omicast.cohort.streams import plain_name
from omicast.errors import InputError, collecting, suggestion

DYES = {"": 1, "cy5": 1, "red": 1, "cy3": -1, "green": -1}


class Scan(NamedTuple):
    file: Path
    beads: Beads | None
    sign: int
    """-1 where the sample of a two-colour array is the green one."""


@dataclass(frozen=True)
class ArraySet:
    """The arrays of one study on one chip."""

    path: Path
    name: str
    platform: str
    maker: str
    chip: str
    channels: int
    scans: dict[str, Scan]
    fields: dict[str, Fields]


def read_array_sets(path: Path) -> list[ArraySet]:
    sheet = chosen_rows(read_whole_sheet(path), Cohort.model_validate({}))
    ids, files = sheet.ids.tolist(), sheet.as_typed("file")
    studies, platforms = (
        sheet.labels(name).tolist() if sheet.has(name) else [""] * len(ids) for name in ("study", "platform")
    )
    sets: dict[tuple[str, str, str, str, int], dict[str, Scan]] = defaultdict(dict)
    fields, users, problems = {}, dict[tuple[Path, Beads | None], str](), list[str]()
    for row in sorted(range(len(ids)), key=ids.__getitem__):
        own = {column_key(title): cell for title, cell in zip(sheet.header, sheet.rows[row], strict=True) if title}
        with collecting(problems):
            found, scan = _scan(sheet, row, ids[row], files[row], own)
            if (other := users.setdefault((scan.file.resolve(), scan.beads), ids[row])) != ids[row]:
                raise InputError(f"{sheet.at([row], 'file')}: '{other}' has this array too. Give each its own.")
            sets[studies[row], platforms[row], found.maker, found.chip, found.channels][ids[row]] = scan
            fields[ids[row]] = {key: cell for key, cell in own.items() if key not in {"sample", "study", "file"}}
    if problems:
        raise InputError(*list(dict.fromkeys(problems))[:10])

    def name(key: tuple[str, str, str, str, int]) -> str:
        siblings = [other for other in sets if other[0] == key[0]]
        if len(siblings) == 1:
            return key[0]
        telling = (str(key[at]) for at in (1, 3, 2) if len({one[at] for one in siblings} - {""}) == len(siblings))
        return "-".join(filter(None, [key[0], next(telling, "-".join(map(str, filter(None, key[1:]))))]))

    return [
        ArraySet(path, name(key), *key[1:], scans, {sample: fields[sample] for sample in scans})
        for key, scans in sorted(sets.items())
    ]


def _scan(sheet: Sheet, row: int, sample: str, cell: str, own: Fields) -> tuple[ArrayFile, Scan]:
    file = path_from(sheet.path.parent, cell)
    if not os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises for a name that is too long
        raise InputError(f"{sheet.at([row], 'file')}: there is no file '{cell}'. Paths are relative to this list.")
    found = _identified(file, file.stat().st_mtime_ns)
    if (dye := label_key(own.get("dye", "")) if found.channels == 2 else "") not in DYES:
        raise InputError(f"{sheet.at([row], 'dye')}: '{own['dye']}' is not a dye. Write Cy3 or Cy5 for the sample.")
    beads = found.arrays.get(name := own.get("array") or sample)
    if len(found.arrays) == 1:
        beads = next(iter(found.arrays.values()))
    elif found.arrays and not beads:
        raise InputError(
            f"{sheet.at([row], 'file')}: {file.name} has no array '{name}'. {suggestion(name, found.arrays)} "
            "A column 'array' can give each sample's name in the file."
        )
    return found, Scan(file.absolute(), beads, DYES[dye])


@lru_cache(maxsize=100_000)
def _identified(file: Path, changed: int) -> ArrayFile:
    return identify(file)


def is_cdf(path: Path) -> bool:
    return plain_name(path).suffix.lower() == ".cdf"


def chip_layout(arrays: ArraySet, platforms: Sequence[Path]) -> Path | None:
    """The CDF that is named after the chip: under `platforms`, in the list's `platform`, or beside list or arrays."""

    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name.lower())

    if arrays.maker != "affymetrix":
        return None
    if is_cdf(named := path_from(arrays.path.parent, arrays.platform)):
        if not named.is_file():
            raise InputError(f"{arrays.path}: there is no file '{arrays.platform}'. Paths are relative to this list.")
        return named
    given, chip = [path for path in platforms if is_cdf(path)], plain(arrays.chip)
    folders = dict.fromkeys([arrays.path.parent, *(scan.file.parent for scan in arrays.scans.values())])
    beside = [path for folder in folders for path in sorted(folder.iterdir()) if is_cdf(path)]
    exact = [path for path in given + beside if plain(plain_name(path).stem) == chip]
    # Custom layouts add to the chip's name, as in HGU133A_Hs_ENTREZG.cdf.
    custom = [path for path in given if plain(path.name).startswith(chip) and not plain(path.name)[len(chip)].isdigit()]
    return next(iter([path for path in exact if path in given] or custom or exact), None)
