"""Joins the sheet and the layers by id."""

from collections.abc import Iterable, Mapping

import numpy as np

from omicast.arrays import Array
from omicast.cohort import columns, tcga
from omicast.cohort.labels import counted, some
from omicast.cohort.outcome_columns import read_outcome
from omicast.cohort.samples import Samples
from omicast.cohort.schema import Cohort
from omicast.cohort.sheet import Sheet, chosen_rows
from omicast.cohort.study_columns import described_sheet, with_fields, with_rows
from omicast.errors import InputError, collecting


def assemble(cohort: Cohort, layers: Mapping[str, tuple[Array, Array]]) -> Samples:
    """The cohort's samples, given the stored ids and studies of each layer."""
    sheet = _with_a_layer(chosen_rows(_whole_sheet(cohort, layers), cohort), cohort, layers)
    layer_rows = _layer_rows(sheet, cohort, layers)
    notes = list(sheet.notes)
    notes += [
        f"Layer '{name}' has {(rows >= 0).sum():,} of the {counted(len(rows), 'sample')}."
        for name, rows in layer_rows.items()
    ]

    problems: list[str] = []
    outcomes, covariates = {}, {}
    donors = batches = groups = np.full(len(sheet.rows), "", dtype=np.str_)
    for name, spec in cohort.outcomes.items():
        with collecting(problems):
            outcomes[name], remarks = read_outcome(sheet, name, spec, trains=cohort.trains)
            notes += remarks
    for name in cohort.covariates:
        with collecting(problems):
            covariates[name] = columns.covariate(sheet, name)
    with collecting(problems):
        # A slip of case in a donor's id would put one person on both sides of a split.
        donors = np.strings.lower(sheet.column(cohort.donor)) if cohort.donor else donors
    with collecting(problems):
        batches = sheet.labels(cohort.batch) if cohort.batch else batches
    with collecting(problems):
        if cohort.validation.split:
            groups = columns.sides(sheet, cohort.validation.split)
        elif cohort.validation.leave_out:
            groups = sheet.labels(cohort.validation.leave_out)
    if problems:
        raise InputError(*dict.fromkeys(problems))

    ids = sheet.ids
    if not cohort.donor and len(set(map(tcga.patient, ids.tolist()))) < len(ids):
        donors = np.array([tcga.patient(name) for name in ids.tolist()])
        notes.append(
            "Some TCGA barcodes are of the same patient, so they count as one donor. "
            "'sample_ids: tcga' would keep one primary tumour per patient."
        )
    shared = [np.where(rows < 0, "", rows.astype(np.str_)) for rows in layer_rows.values()]
    donor_codes = link_groups([donors, *shared])
    undeclared_columns = _read_undeclared_columns(sheet, cohort)
    return Samples(
        ids, donor_codes, batches, outcomes, covariates, groups, layer_rows, tuple(notes), undeclared_columns
    )


def _read_undeclared_columns(sheet: Sheet, cohort: Cohort) -> dict[str, Array]:
    """Return the labels of each column that varies and is not the sample id, an outcome, the donor or the batch."""
    declared_names = [cohort.donor, cohort.batch, *(name for spec in cohort.outcomes.values() for name in spec.columns)]
    declared_indices = {sheet.id_index, *(sheet.index(name) for name in declared_names if name)}
    undeclared_columns = {}
    for index, header in enumerate(sheet.header):
        if index in declared_indices or not header or sheet.header.count(header) > 1:
            continue
        labels = sheet.labels(header)
        if len(set(labels.tolist()) - {""}) > 1:
            undeclared_columns[header] = labels
    return undeclared_columns


def _whole_sheet(cohort: Cohort, layers: Mapping[str, tuple[Array, Array]]) -> Sheet:
    """With the layers' samples if there is no sheet, and each sample's study in the first layer that gives one."""
    sheet = described_sheet(cohort)
    if not cohort.samples:
        sheet = with_rows(sheet, sorted({name for names, _ in layers.values() for name in names.tolist()}))
    for name, (ids, studies) in layers.items():
        keys = sheet.layer_keys(cohort.layers[name].id_column if name in cohort.layers else None)
        fields = {sample: {"study": study} for sample, study in zip(ids.tolist(), studies.tolist(), strict=True)}
        sheet = with_fields(sheet, keys, fields, set())
    return sheet


def _layer_rows(sheet: Sheet, cohort: Cohort, layers: Mapping[str, tuple[Array, Array]]) -> dict[str, Array]:
    layer_rows = {}
    for name, (ids, _) in layers.items():
        row_of = {sample: row for row, sample in enumerate(ids.tolist())}
        keys = sheet.layer_keys(cohort.layers[name].id_column if name in cohort.layers else None)
        layer_rows[name] = np.array([row_of.get(key, -1) for key in keys], dtype=np.int64)
    return layer_rows


def _with_a_layer(sheet: Sheet, cohort: Cohort, layers: Mapping[str, tuple[Array, Array]]) -> Sheet:
    """The rows that have at least one layer, sorted by id."""
    ids = sheet.ids
    measured = np.zeros(len(ids), dtype=bool)
    for rows in _layer_rows(sheet, cohort, layers).values():
        measured |= rows >= 0
    if not measured.any():
        raise InputError(f"{sheet.path}: no sample is in any layer. Check the ids and 'where'.")
    absent = sorted(ids[~measured].tolist())
    notes = [f"Dropped {counted(len(absent), 'sample')} of the sheet that no layer has: {some(absent)}."]
    return sheet.take([row for row in np.argsort(ids).tolist() if measured[row]], *(notes if absent else []))


def link_groups(groupings: Iterable[Array]) -> Array:
    """A number per sample, shared by samples that any chain of groups joins. An empty name joins none."""
    parent: dict[int, int] = {}

    def root(sample: int) -> int:
        while (above := parent.setdefault(sample, sample)) != sample:
            parent[sample] = parent[above]
            sample = above
        return sample

    for names in groupings:
        first: dict[str, int] = {}
        for sample, name in enumerate(names.tolist()):
            low, high = sorted((root(sample), root(first.setdefault(name, sample) if name else sample)))
            parent[high] = low
    return np.unique([root(sample) for sample in range(len(parent))], return_inverse=True)[1]
