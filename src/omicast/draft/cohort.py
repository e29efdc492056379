"""Drafts a cohort file."""

from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

from omicast.cohort import tcga
from omicast.cohort.labels import counted
from omicast.draft.columns import find_sheet, proposals
from omicast.draft.files import files_by_role
from omicast.draft.layers import format_layers, listed_layers, reference_lines, table_layers
from omicast.draft.text import Draft, Line
from omicast.errors import InputError


def write_draft(folder: Path, path: Path) -> Iterator[str]:
    """Writes `path`, and says what it holds."""
    if path.exists() or not path.absolute().parent.is_dir():
        cause = "exists already" if path.exists() else "is in no folder that exists"
        raise InputError(f"{path} {cause}. Name another file with --output.")
    found, draft = files_by_role(folder), Draft(path.absolute())
    if sheet := find_sheet(found["table"]):
        draft.lines.append(Line(("samples",), sheet.path))
        found["table"].remove(sheet.path)
        if all(map(tcga.is_barcode, sheet.ids.tolist())):
            draft.lines.append(Line(("sample_ids",), "tcga"))
    draft.lines += reference_lines(found)
    names = set[str]()
    for name, spec in chain(format_layers(found), listed_layers(found, draft), table_layers(found["table"], draft)):
        name = next(one for one in chain([name], (f"{name}_{n}" for n in count(2))) if one.lower() not in names)
        names.add(name.lower())
        line = Line(("layers", name), spec)
        yield f"Layer '{name}': {next(iter(spec))}." if draft.add(line) else f"Left out '{name}': {line.comment}"
    if not names:
        raise InputError(f"{folder} holds no file that can be a layer. The manual lists the formats and their endings.")
    for line in proposals(sheet) if sheet and draft.has("layers") else ():
        if draft.add(line) and line.place[0] == "outcomes":
            yield f"Outcome '{line.place[1]}': {next(iter(line.value))}."
    if draft.has("outcomes") and not draft.has("batch") and _has_studies(draft):
        draft.add(Line(("batch",), "study"))
    if found["gene_sets"]:
        draft.lines.append(Line(("gene_sets",), found["gene_sets"]))
    if draft.has("outcomes"):
        draft.lines.append(Line(("audit",), True, "To see what the papers' own protocols would claim:", False))
    path.write_text(draft.text(), encoding="utf-8")
    if not draft.has("layers"):
        raise InputError(f"{path}: none of its {counted(len(names), 'layer')} can be used yet. Its comments say why.")
    if sheet and not draft.has("outcomes"):
        yield "No outcome was chosen: uncomment or add one under 'outcomes'."
    yield f"Wrote {path}. Read it through, and then: omicast check {path}"


def _has_studies(draft: Draft) -> bool:
    return any(len(spec.table) > 1 or len(spec.geo) > 1 for spec in draft.cohort().layers.values())
