"""Links between genes from STRING: a network exported from its site, or a species' links file with its info file."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from omicast.cohort.cells import read_cells
from omicast.cohort.labels import column_key
from omicast.cohort.records import cells_of
from omicast.cohort.streams import open_bytes
from omicast.errors import InputError

FORMS = {
    "network": ("node1", "node2", "combined_score"),
    "links": ("protein1", "protein2", "combined_score"),
    "info": ("string_protein_id", "preferred_name"),
}
MEDIUM_CONFIDENCE = 0.4


class Link(NamedTuple):
    first: str
    second: str
    score: float


def check_links(paths: Sequence[Path]) -> None:
    """Reads only the headers."""
    forms = []
    for path in paths:
        with _opened(path) as (form, _):
            forms.append(form)
    if "info" in forms and set(forms) == {"info"}:
        raise InputError(f"{paths[0]}: this only names proteins. Add STRING's protein.links file to 'string_links'.")
    if "links" in forms and "info" not in forms:
        raise InputError(
            f"{paths[forms.index('links')]}: this links protein ids, not genes. Add STRING's protein.info file of the "
            "same species to 'string_links'."
        )


def read_links(paths: Sequence[Path], genes: Collection[str]) -> list[Link]:
    """The links of at least medium confidence among `genes`, each once, scored from 0 to 1. Case does not count."""
    gene_of = {gene.upper(): gene for gene in genes}
    for path in paths:
        with _opened(path) as (form, rows):
            for _, (protein, name) in rows if form == "info" else ():
                if name.upper() in gene_of:
                    gene_of[protein.upper()] = gene_of[name.upper()]
    scores: dict[tuple[str, str], float] = {}
    for path in paths:
        with _opened(path) as (form, rows):
            for line, (one, other, text) in rows if form != "info" else ():
                first, second = gene_of.get(one.upper()), gene_of.get(other.upper())
                if first and second and first != second:
                    pair = min(first, second), max(first, second)
                    scores[pair] = max(scores.get(pair, 0), _score(text, f"{path}, line {line}"))
    return [Link(*pair, score) for pair, score in sorted(scores.items()) if score >= MEDIUM_CONFIDENCE]


def _score(text: str, place: str) -> float:
    """Downloads give scores in thousandths."""
    try:
        score = float(text.replace(",", "."))
    except ValueError:
        score = -1
    if not 0 <= score <= 1000:
        raise InputError(f"{place}: the combined score is '{text}'. Give a number from 0 to 1, or to 1,000.")
    return score / 1000 if score > 1 else score


def _titles(header: list[str]) -> list[str]:
    return [column_key(title.strip("# ")).replace(" ", "_") for title in header]


def _form(header: list[str]) -> str:
    return next((form for form, titles in FORMS.items() if set(titles) <= set(_titles(header))), "")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[str, Iterator[tuple[int, list[str]]]]]:
    """The file's form, and each row's line with its cells in the columns of that form."""
    with open_bytes(path) as (stream, ending):
        cells = read_cells(stream, ending, path, lambda header: bool(_form(header)))
        if not (form := _form(cells.header)):
            wanted = "; or ".join(", ".join(titles) for titles in FORMS.values())
            raise InputError(f"{path}: this is not a file from STRING. Its columns should include {wanted}.")
        columns = [_titles(cells.header).index(title) for title in FORMS[form]]
        rows = ((one.line, cells_of(cells.fitted(one, pad=False), cells.delimiter)) for one in cells.records)
        yield form, ((line, [row[column] for column in columns]) for line, row in rows)
