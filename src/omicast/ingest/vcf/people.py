"""Whose calls a layer holds: its samples, their donors and their sex."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from omicast.arrays import Array
from omicast.cohort.schema import Cohort
from omicast.cohort.sheet import chosen_rows, read_whole_sheet
from omicast.errors import InputError
from omicast.ingest.matching import Roster, read_roster
from omicast.ingest.table_samples import TableSamples, match_names
from omicast.ingest.vcf.file import Vcf

MEN, WOMEN = ("m", "male", "man"), ("f", "female", "woman")
"""Numbers are left to the calls, since 1 is a man in some sheets and a woman in others."""
MIN_X_CALLS = 20
MAX_HETEROZYGOUS = 0.3
"""Of a woman's variants on X about six in ten are heterozygous, and of a man's only the errors."""


class People(NamedTuple):
    ids: list[str]
    rows: dict[str, int]
    """The layer's row for each name in the files that is used."""
    weights: Array
    """A donor's samples have a weight of 1 together."""
    sexes: Array
    """As the sheet writes them, in lower case."""

    def men(self, heterozygous: Counter[int], homozygous: Counter[int]) -> Array:
        """The rows of those whom the sheet calls men or, where it does not say, whose own calls on X do."""
        mixed, alike = (
            np.array([counts[row] for row in range(len(self.ids))]) for counts in (heterozygous, homozygous)
        )
        single = (mixed + alike >= MIN_X_CALLS) & (mixed < MAX_HETEROZYGOUS * (mixed + alike))
        return np.flatnonzero(np.isin(self.sexes, MEN) | (single & ~np.isin(self.sexes, WOMEN)))


def vcf_samples(files: Sequence[Vcf], roster: Roster) -> tuple[list[str], TableSamples]:
    """The names in all files, and those of them that the cohort uses."""
    for vcf in files:
        if not vcf.samples:
            raise InputError(f"{vcf.path}: the file has sites but no samples. Give the VCF with the genotypes.")
        if twice := [name for name, count in Counter(vcf.samples).items() if count > 1]:
            raise InputError(f"{vcf.path}: the id '{twice[0]}' is repeated. Give each sample its own id.")
    names = list(dict.fromkeys(name for vcf in files for name in vcf.samples))
    samples = match_names(names, roster, files[0].path)
    if not samples.kept:
        raise InputError(f"{files[0].path}: none of its samples is left. Check 'where', or remove the layer.")
    return names, samples


def read_people(cohort: Cohort, id_column: str | None, files: Sequence[Vcf]) -> People:
    names, samples = vcf_samples(files, read_roster(cohort, id_column))
    ids = sorted(samples.kept)
    sheet = chosen_rows(read_whole_sheet(cohort.samples), cohort, whole=False) if cohort.samples else None

    def column(*titles: str | None) -> list[str]:
        if sheet is None or not (title := next((one for one in titles if one and sheet.has(one)), None)):
            return [""] * len(ids)
        cells = dict(zip(sheet.layer_keys(id_column), sheet.column(title).tolist(), strict=True))
        return [cells.get(name, "").lower() for name in ids]

    sizes = Counter(donors := column(cohort.donor))
    weights = np.array([1 / sizes[donor] if donor else 1.0 for donor in donors])
    rows = {names[samples.kept[name]]: row for row, name in enumerate(ids)}
    return People(ids, rows, weights, np.array(column("sex", "gender")))
