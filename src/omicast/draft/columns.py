"""Which table is the sample sheet, and what its columns may be for."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from omicast.cohort.cells import NUMBER
from omicast.cohort.labels import column_key
from omicast.cohort.sheet import Sheet, read_whole_sheet
from omicast.draft.text import Line
from omicast.errors import InputError

SHEET = r"sample|pheno|meta|clinical|patient|annot|label|design|coldata|population"
MAX_SHEET_BYTES, MAX_CLASSES, MAX_OFFERED = 20_000_000, 12, 25
OUTCOME = (
    r"diagnos|disease|\bdx\b|status|pheno|class|group|label|subtype|condition|respon|outcome|\bcase|pam50"
    r"|relaps|recur|remission"
)
TIME = r"\b(time|days?|months?|years?|follow ?up|futime)\b"
EVENT = r"event|status|dead|death|died|^(os|pfs|dfs|dss|pfi)$"
COVARIATE = r"^(age|sex|gender)\b"
DONOR, BATCH = r"^(patient|donor|subject|individual|participant)( ?id)?$", r"^(batch|study|dataset)\b"


def find_sheet(tables: Sequence[Path]) -> Sheet | None:
    """The narrow table that is named like a sheet or has most columns of labels; the longest of equals."""
    ranked = []
    for path in (path for path in tables if path.stat().st_size < MAX_SHEET_BYTES):
        named = bool(re.search(SHEET, path.name.lower()))
        try:
            sheet = read_whole_sheet(path) if named or path.stat().st_size < MAX_SHEET_BYTES / 20 else None
        except InputError:
            continue
        if sheet and not lists_files(sheet) and (named or len(set(sheet.ids)) == len(sheet.rows)):
            others = [row[: sheet.id_index] + row[sheet.id_index + 1 :] for row in sheet.rows[:50]]
            labels = sum(any(re.match(r"[^\W\d]{3}", cell) for cell in column) for column in zip(*others, strict=True))
            if (named and len(sheet.header) < 30) or 10 * labels >= len(sheet.header):
                ranked.append(((named, len(sheet.rows), labels), sheet))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def lists_files(sheet: Sheet) -> bool:
    return any(sheet.has(column) for column in ("r1", "bam", "fastq_1", "file"))


def proposals(sheet: Sheet) -> Iterator[Line]:
    """Columns that are named like outcomes are active, and the other candidates are comments."""
    titles = [title for at, title in enumerate(sheet.header) if title and at != sheet.id_index]
    titles = [title for title in titles if titles.count(title) == 1 and title.upper() not in ("FID", "PAT", "MAT")]
    levels = {title: set(sheet.labels(title).tolist()) - {""} for title in titles}
    titles = [title for title in titles if len(levels[title]) > 1]

    def named(pattern: str) -> list[str]:
        return [title for title in titles if re.search(pattern, column_key(title))]

    def is_number(title: str) -> bool:
        return len(levels[title]) > MAX_CLASSES and all(map(NUMBER.fullmatch, levels[title]))

    used = {*named(COVARIATE), *named(DONOR), *named(BATCH)}
    events = [title for title in named(EVENT) if len(levels[title]) == 2]
    for time in filter(is_number, named(TIME)):
        alike = [event for event in events if column_key(event).split()[0] == column_key(time).split()[0]]
        if time not in used and (event := next(iter(alike or events), None)) and event not in used:
            yield Line(("outcomes", time if "survival" in used else "survival"), {"time": time, "event": event})
            used |= {time, event, "survival"}
    for title in (title for title in titles if {label.lower() for label in levels[title]} == {"train", "test"}):
        used.add(title)
        yield Line(("validation",), {"split": title}, "To use the sheet's split in place of five folds:", False)
    candidates = [title for title in titles if title not in used]
    candidates = [title for title in candidates if is_number(title) or len(levels[title]) <= MAX_CLASSES]
    likely = [title for title in candidates if title in named(OUTCOME)] or candidates[: "survival" not in used]
    for title in [*likely, *(title for title in candidates if title not in likely)][:MAX_OFFERED]:
        spec = {"number" if is_number(title) else "class": title}
        yield Line(("outcomes", title), spec, active=title in likely)
    if covariates := named(COVARIATE):
        yield Line(("covariates",), covariates, "The clinical baseline that the models have to beat.")
    for title in [title for title in named(DONOR) if len(levels[title]) < len(sheet.rows)][:1]:
        yield Line(("donor",), title, "One donor's samples never straddle a split.")
    for title in named(BATCH)[:1]:
        yield Line(("batch",), title)
