"""What a GEO file says of its samples."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from omicast.cohort.labels import column_key, counted, some
from omicast.cohort.soft import MATRIX, Entity, entities
from omicast.cohort.streams import plain_name
from omicast.errors import InputError

type Fields = dict[str, str]

COLUMNS = {
    "sample_title": "title",
    "sample_source_name_ch1": "source",
    "sample_source_name_ch2": "source ch2",
    "sample_description": "description",
    "sample_organism_ch1": "organism",
    "sample_platform_id": "platform",
}
RESERVED = {"sample", "study", *COLUMNS.values()}
LISTED = re.compile(r"[^\W\d][^:()]*(\([^()]*\))?: .+")


@dataclass(frozen=True)
class Series:
    """The samples of one file on one platform."""

    path: Path
    name: str
    """The accession, followed by the platform's if the series has several."""
    platform: str
    fields: dict[str, Fields]
    no_values: str
    """Why there is nothing to read, for a series with an empty table."""


def read_series(path: Path) -> list[Series]:
    return _read_series(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=1000)
def _read_series(path: Path, changed: int) -> list[Series]:
    about, samples, has_values = Entity("", "", [], iter(())), dict[str, Fields](), False
    with entities(path) as found:
        for entity in found:
            has_values |= entity.kind in {MATRIX, "sample", "dataset"} and all(
                next(entity.table, None) for _ in range(2)
            )
            if entity.kind in {MATRIX, "series", "dataset"} and not about.attributes:
                about = entity
            if entity.kind == MATRIX:
                samples = _matrix_samples(entity, path)
            elif entity.kind == "sample":
                if entity.name in samples or not entity.name:
                    raise InputError(f"{path}: '^SAMPLE = {entity.name}' is repeated or bare. Download the file again.")
                samples[entity.name] = _fields([(tag, values[0]) for tag, values in entity.attributes])
            elif entity.kind == "subset":
                for name in re.findall(r"[^,\s]+", entity.first("subset_sample_id")):
                    fields = samples.setdefault(name, {"platform": about.first("dataset_platform")})
                    fields[entity.first("subset_type")] = entity.first("subset_description")
    if about.kind == "series" and (absent := [name for name in about.all("series_sample_id") if name not in samples]):
        raise InputError(
            f"{path}: the series lists {some(absent, 3)}, which the file lacks. Download its whole family file, "
            "and use 'exclude' to leave samples out."
        )
    if not samples:
        raise InputError(
            f"{path}: this is not a GEO series matrix or SOFT file with samples. "
            "A platform goes under 'platforms', and a plain table under 'table'."
        )
    platforms = about.all("series_platform_id")
    by_platform: dict[str, dict[str, Fields]] = defaultdict(dict)
    for name, fields in samples.items():
        by_platform[fields.get("platform") or (platforms[0] if len(platforms) == 1 else "")][name] = fields
    name = about.first("series_geo_accession") or about.name or plain_name(path).stem.removesuffix("_series_matrix")
    several, no_values = max(len(platforms), len(by_platform)) > 1, "" if has_values else _no_values(about, path)
    return [Series(path, f"{name}-{gpl}" if several else name, gpl, own, no_values) for gpl, own in by_platform.items()]


def _matrix_samples(matrix: Entity, path: Path) -> dict[str, Fields]:
    ids = matrix.all("sample_geo_accession")
    cells = next((cells for tag, cells in matrix.attributes if tag == "sample_geo_accession"), [])
    if not ids or len(set(ids)) < len(ids) or cells[: len(ids)] != ids:
        raise InputError(
            f"{path}: above the table, no line '!Sample_geo_accession' gives each sample an id of its own. "
            "Download the file again."
        )
    if len(platforms := sorted(set(matrix.all("sample_platform_id")))) > 1:
        raise InputError(
            f"{path}: a series matrix has one platform, but '!Sample_platform_id' names {some(platforms, 3)}. "
            "Download the file again, and put columns of your own in the sample sheet."
        )
    rows = [(tag, cells) for tag, cells in matrix.attributes if tag in COLUMNS or "characteristics" in tag]
    for tag, cells in rows:
        if len(cells) < len(ids) or any(cells[len(ids) :]):
            raise InputError(
                f"{path}: a line of '!{tag.capitalize()}' has {counted(len(cells), 'cell')} for "
                f"{counted(len(ids), 'sample')}. Download the file again, or use the SOFT family file."
            )
    return {name: _fields([(tag, cells[at]) for tag, cells in rows]) for at, name in enumerate(ids)}


def _fields(attributes: list[tuple[str, str]]) -> Fields:
    """Characteristics go by their own keys, since a sample that lacks one has the rest moved up a line."""
    values: dict[str, list[str]] = defaultdict(list)
    for tag, text in attributes:
        if text and tag in COLUMNS:
            values[COLUMNS[tag]].append(text)
        elif text and tag.startswith("sample_characteristics"):
            for key, value in _keyed(text):
                suffix = " ch2" if tag.endswith("ch2") else " ch1" if key in RESERVED else ""
                values[key + suffix].append(value)
    return {key: "; ".join(dict.fromkeys(filter(None, own))) for key, own in values.items()}


def _keyed(text: str) -> list[tuple[str, str]]:
    """Older series put several characteristics in one cell."""
    lists = (re.split(mark, text.rstrip("; ")) for mark in (r";\s*", ", "))
    pieces = next((one for one in lists if len(one) > 1 and all(map(LISTED.fullmatch, one))), [text])
    pairs = [re.split(": " if ": " in piece else ":" if ":" in piece else " = ", piece, maxsplit=1) for piece in pieces]
    return [(column_key(pair[0]) if len(pair) > 1 else "characteristics", pair[-1].strip()) for pair in pairs]


def _no_values(about: Entity, path: Path) -> str:
    cause = "its submitters gave GEO no processed values"
    if "sequencing" in about.first("series_type").lower():
        cause = "it is a sequencing study, whose values GEO keeps in supplementary files"
    files = [address.rpartition("/")[2] for address in about.all("series_supplementary_file")]
    listed = f" It lists {some(files, 3, width=100)}." if files else ""
    return (
        f"{path}: the table is empty, because {cause}.{listed} "
        "Give counts or other values under 'table', or raw arrays under 'arrays'."
    )
