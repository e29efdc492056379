"""What a raw microarray file is, from its first bytes."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from omicast.cohort.streams import open_bytes
from omicast.errors import InputError

HEAD_BYTES = 200_000
TEXT_CEL, BINARY_CEL, CALVIN = b"[CEL]", b"@\0\0\0\x04\0\0\0", b";\x01"
ARRAY_TYPE = "affymetrix-array-type".encode("utf-16-be")
SIGNAL = re.compile(r"[ .:_-]*AVG_Signal[ .:_-]*", re.IGNORECASE)
DETECTION = re.compile(r"[ .:_-]*Detection[ ._]?(p[ .-]?val(ue)?)?[ .:_-]*", re.IGNORECASE)


class Beads(NamedTuple):
    """Where one array is in an Illumina export. Lines and columns count from 1."""

    header_line: int
    signal: int
    detection: int
    """0 if there is none."""


class ArrayFile(NamedTuple):
    maker: Literal["affymetrix", "agilent", "illumina"]
    chip: str
    """Arrays can be normalised together only if this is the same."""
    channels: int = 1
    arrays: dict[str, Beads] = {}  # noqa: RUF012 - never changed
    """Only an Illumina export can hold several."""


def identify(path: Path) -> ArrayFile:
    if path.suffix.lower() in {".zip", ".tar", ".bz2", ".xz", ".zst", ".tgz"}:
        raise InputError(f"{path}: arrays are read plain or from gzip. Unpack this, and list each array's file.")
    with open_bytes(path) as (stream, _):
        head = stream.read(HEAD_BYTES)
    if head.startswith(CALVIN) and b"intensity" in head[:100] and ARRAY_TYPE in head:
        start = head.index(ARRAY_TYPE) + len(ARRAY_TYPE) + 4
        name = head[start : start + int.from_bytes(head[start - 4 : start])]
        return ArrayFile("affymetrix", name.decode("utf-16-be", "replace").partition("\0")[0])
    if head.startswith((TEXT_CEL, BINARY_CEL)) and (chip := re.search(rb"([\w.+-]+)\.1sq", head)):
        return ArrayFile("affymetrix", chip[1].decode())
    if head.startswith((b"[CDF]", b"C\0\0\0")):
        raise InputError(f"{path}: this is a CDF, the layout of a chip. Name it under 'platforms', and list CEL files.")
    if head.startswith(b"IDAT"):
        raise InputError(f"{path}: IDAT files are not read. Export a Sample Probe Profile from GenomeStudio.")
    rows = [
        [cell.strip('" ') for cell in line.split("\t")] for line in head.decode("utf-8-sig", "replace").splitlines()
    ]
    if found := _agilent(rows[:30], path) or _illumina(rows[:30]):
        return found
    raise InputError(
        f"{path}: this is not a CEL file, Agilent Feature Extraction text or a tab-separated Illumina probe "
        "profile. Processed values go under 'table' or 'geo'."
    )


def check_whole(path: Path) -> None:
    """Reads the whole file, and refuses one that is cut short."""
    with open_bytes(path) as (stream, _):
        content = stream.read()

    def number(at: int, order: Literal["big", "little"] = "big") -> int:
        return int.from_bytes(content[at : at + 4], order) if at + 4 <= len(content) else 2**32

    if content.startswith(CALVIN):
        # The first group names its first set of data and their number, and each set names its end.
        group = number(6)
        end = number(group + 4)
        for _ in range(min(number(group + 8), 100)):
            end = number(end + 4)
        is_whole = end <= len(content) + 1
    elif content.startswith(BINARY_CEL):
        # Three texts, each after its length, and four numbers precede the cells, which take ten bytes each.
        end = 20
        for _ in range(3):
            end += 4 + number(end, "little")
        is_whole = end + 16 + 10 * number(16, "little") <= len(content)
    elif content.startswith(TEXT_CEL):
        is_whole = b"[OUTLIERS]" in content
    else:
        *_, above, last = [b"", *content.rsplit(b"\n", 2)]
        is_whole = not last.strip() or last.count(b"\t") >= above.count(b"\t")
    if not is_whole:
        raise InputError(f"{path}: this file is cut short. Fetch it again, or leave it out with 'exclude'.")


def _agilent(rows: list[list[str]], path: Path) -> ArrayFile | None:
    at = {row[0]: index for index, row in enumerate(rows[:-1])}
    if "FEATURES" not in at:
        return None
    columns = rows[at["FEATURES"]]
    for needed in ("ProbeName", "ControlType", "gMedianSignal"):
        if needed not in columns:
            raise InputError(f"{path}: there is no column '{needed}'. Export the array again in full or compact form.")
    settings = dict(zip(*rows[at["FEPARAMS"] : at["FEPARAMS"] + 2], strict=False)) if "FEPARAMS" in at else {}
    design = settings.get("Grid_Name", "").partition("_")[0]
    return ArrayFile("agilent", design, 2 if "rMedianSignal" in columns else 1)


def _illumina(rows: list[list[str]]) -> ArrayFile | None:
    """GenomeStudio names each column after its array. GEO's form has the array's name, then its p-values."""
    for line, row in enumerate(rows, 1):
        detections = {at: DETECTION.sub("", title) for at, title in enumerate(row, 1) if DETECTION.search(title)}
        signals = {SIGNAL.sub("", title): at for at, title in enumerate(row, 1) if SIGNAL.search(title)}
        signals = signals or {row[at - 2]: at - 1 for at in detections if at > 2 and at - 1 not in detections}
        if signals and len(row) > 1:
            by_name = {name: at for at, name in detections.items()}
            arrays = {
                name: Beads(line, at, by_name.get(name) or (at + 1 if at + 1 in detections else 0))
                for name, at in signals.items()
            }
            return ArrayFile("illumina", "", arrays=arrays)
    return None
