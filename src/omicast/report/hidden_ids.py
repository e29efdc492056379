"""Keeps the ids of samples and donors out of a report that is to be shared."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from omicast.cohort.schema import Cohort
from omicast.cohort.sheet import Sheet
from omicast.cohort.study_columns import described_sheet
from omicast.errors import InputError
from omicast.figures import Exhibit
from omicast.ingest.qc import LayerQC

HIDDEN = "Hidden, since it may name samples."
SHORT, LONG = 3, 20
"""An id of up to `SHORT` characters is found as a word of its own. Messages cut long ids, so only the start counts."""


@dataclass(frozen=True)
class HiddenIds:
    """Without ids, it changes nothing."""

    ids: frozenset[str] = frozenset()
    groups: bool = False
    """Whether the groups that validation leaves out are samples or donors."""

    @classmethod
    def of(
        cls, cohort: Cohort, samples: Iterable[str], qc: Sequence[LayerQC], inferred_donor_columns: Iterable[str] = ()
    ) -> Self:
        """Those of the cohort's samples, of the sheet's other rows, and of all that a layer dropped."""
        if not cohort.hide_ids:
            return cls()
        sheet = described_sheet(cohort)
        columns = _id_columns(cohort, sheet) | {sheet.index(name) for name in inferred_donor_columns if sheet.has(name)}
        ids = [*samples, *(row[index] for index in columns for row in sheet.rows)]
        ids += [row.name for layer in qc for row in layer.dropped if row.what == "sample"]
        return cls(frozenset(filter(None, ids)), _is_among(cohort.validation.leave_out, columns, sheet))

    def text(self, note: str) -> str:
        """A whole part goes, rather than each id, which may be spelled in ways that no list has."""
        if not self._names_one(note):
            return note
        start, colon, _ = note.partition(": ")
        return f"{start} (ids hidden)." if colon and not self._names_one(start) else HIDDEN

    def notes(self, notes: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(map(self.text, notes)))

    def qc(self, qc: LayerQC) -> LayerQC:
        return replace(qc, notes=self.notes(qc.notes), normalisation=self.text(qc.normalisation))

    def exhibit(self, one: Exhibit) -> Exhibit:
        return Exhibit(one.name, one.title, HIDDEN) if self.ids and one.names_samples else one

    def _names_one(self, note: str) -> bool:
        squeezed = _squeezed(note)
        words = {_squeezed(word) for word in re.split(r"[\s/_]|[,.;:](?!\d)", note)}
        return any(
            key[:LONG] in squeezed if len(key := _squeezed(name)) > SHORT else key in words if key else name in note
            for name in self.ids
        )


def check_hidden_ids(cohort: Cohort) -> None:
    """Figures name each batch, class and level of a covariate, so none of those can be an id."""
    sheet = described_sheet(cohort)
    columns = _id_columns(cohort, sheet)
    for name in (cohort.batch, *cohort.covariates, *(outcome.class_ for outcome in cohort.outcomes.values())):
        if _is_among(name, columns, sheet):
            raise InputError(
                f"'hide_ids' cannot hide the column '{name}', as the report shows every batch, class and covariate. "
                "Use a column of other labels for that."
            )


def _id_columns(cohort: Cohort, sheet: Sheet) -> set[int]:
    names = [cohort.donor, *(layer.id_column for layer in cohort.layers.values())]
    return {sheet.id_index, *(sheet.index(name) for name in names if name and sheet.has(name))}


def _is_among(name: str | None, columns: set[int], sheet: Sheet) -> bool:
    return bool(name and sheet.has(name) and sheet.index(name) in columns)


def _squeezed(text: str) -> str:
    """The same for `TCGA-AB` and R's `TCGA.AB`."""
    return "".join(filter(str.isalnum, text.casefold()))
