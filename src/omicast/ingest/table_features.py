"""Which features one table has, and the merging of those that it repeats."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from omicast.arrays import Array
from omicast.cohort.labels import counted, some
from omicast.ingest.qc import Dropped
from omicast.threads import blocks

COUNTER_SUMMARY = re.compile(
    r"(X?__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)
TOTALS = {"total", "totals", "grand total", "sum"}
MONTH = "(Feb|Mar|Apr|Sep|Sept|Oct|Nov|Dec)"
SPREADSHEET_DATE = re.compile(
    rf"\d\d?[-. ]{MONTH}(-\d{{2,4}})?|{MONTH}-\d\d|\d{{4}}-\d\d-\d\d( 00:00:00)?|\d\d?/\d\d?/\d{{2,4}}"
)
STRIP = 1024


@dataclass(frozen=True)
class TableFeatures:
    positions: dict[str, list[int]]
    """Each feature with its rows or columns in the grid."""
    dropped: list[Dropped]
    notes: list[str]


def find_features(names: dict[int, str], path: Path) -> TableFeatures:
    positions: dict[str, list[int]] = defaultdict(list)
    dropped, notes = [], []
    last = max(names, default=0)
    for index, name in names.items():
        if name in {"", "NA"}:
            dropped.append(Dropped("feature", name, "has no name"))
        elif COUNTER_SUMMARY.fullmatch(name) or (index == last and name.lower() in TOTALS):
            dropped.append(Dropped("feature", name, "a summary of the table, not a feature"))
        else:
            positions[name].append(index)
    if repeated := {name: len(indices) for name, indices in positions.items() if len(indices) > 1}:
        count = counted(len(repeated), "feature")
        notes.append(f"{path.name} repeats {count}, each merged into one: {some(repeated)}.")
        dropped += [Dropped("feature", name, f"{n} copies were merged into one") for name, n in repeated.items()]
    return TableFeatures(positions, dropped, notes + date_notes(positions, path))


def date_notes(names: Iterable[str], path: Path) -> list[str]:
    if not (dates := list(filter(SPREADSHEET_DATE.fullmatch, names))):
        return []
    return [
        f"{path.name} has feature names that a spreadsheet has turned into dates: {some(dates)}. "
        "They are kept under these names; restore the gene symbols from the original file."
    ]


def gathered(matrix: Array, rows: Array, features: TableFeatures, kind: str) -> Array:
    """The chosen rows, each contiguous, which may overwrite `matrix`."""
    copies = list(features.positions.values())
    first = np.array([indices[0] for indices in copies], dtype=np.intp)
    for indices in (indices for indices in copies if len(indices) > 1):
        matrix[rows, indices[0]] = _merged(matrix[np.ix_(rows, indices)].astype(np.float64), kind)
    in_place = matrix.strides[1] == matrix.itemsize
    values = matrix[: len(rows), : len(first)] if in_place else np.empty((len(rows), len(first)), np.float32)
    # In strips, which stay in the cache. A feature only ever moves to the left, over those that have been read.
    for strip in blocks(len(first), STRIP):
        own = first[strip]
        values[:, strip] = matrix[rows, own[0] : own[-1] + 1] if np.ptp(own) < len(own) else matrix[:, own][rows]
    return values


def _merged(copies: Array, kind: str) -> Array:
    """The copies of a feature are added up if they are counts, and otherwise averaged."""
    known = np.isfinite(copies).sum(axis=1)
    total = np.nansum(np.abs(copies) if kind == "mutation" else copies, axis=1)
    return np.where(known, total if kind == "counts" else total / np.maximum(known, 1), np.nan)
