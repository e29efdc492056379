"""One table, as normalised values of the cohort's samples."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from omicast.arrays import Array
from omicast.cohort.labels import some
from omicast.errors import InputError
from omicast.ingest.grid import Grid
from omicast.ingest.layout import Side, find_layout
from omicast.ingest.matching import Roster
from omicast.ingest.measurements import annotation_columns, check_numbers
from omicast.ingest.normalise import normalise
from omicast.ingest.qc import Dropped
from omicast.ingest.table_features import find_features, gathered
from omicast.ingest.table_samples import find_samples


@dataclass(frozen=True)
class Table:
    path: Path
    orientation: str
    ids: list[str]
    features: list[str]
    values: Array
    normalisation: str
    samples_in_file: int
    features_in_file: list[str]
    dropped: list[Dropped]
    notes: list[str]
    study: str = ""
    """Set where the file's name does not tell it from the layer's other tables."""
    log_scales: Array | None = None
    """As in `Normalisation`."""

    @property
    def name(self) -> str:
        return self.study or self.path.name


def unread_table(path: Path, dropped: list[Dropped], note: str) -> Table:
    """For a study that gives the cohort no sample."""
    return Table(path, "", [], [], np.empty((0, 0), np.float32), "", len(dropped), [], dropped, [note])


def table_of(grid: Grid, kind: str, samples_in: Side | None, roster: Roster, known_features: Collection[str]) -> Table:
    path, layout = grid.path, find_layout(grid, roster, samples_in, known_features)
    annotations = annotation_columns(grid, layout, roster)
    samples = find_samples(grid, layout, annotations, roster)
    measured = {index: title for index, title in enumerate(grid.header) if index not in annotations}
    check_numbers(grid, layout, list(measured))
    in_rows = layout.samples_in == "rows"
    names = measured if in_rows else dict(enumerate(grid.leading[layout.names]))
    features = find_features(names, path)

    # Blanking annotation and summaries keeps them out of the ranges, and spares a copy of the table.
    matrix = grid.values if in_rows else grid.values.T
    unused = np.ones(matrix.shape[1], bool)
    unused[[index for indices in features.positions.values() for index in indices]] = False
    matrix[:, unused] = np.nan
    lows, highs = (end.reduce(matrix, axis=1, initial=np.nan)[samples.positions] for end in (np.fmin, np.fmax))
    if np.isnan(highs).all():
        raise InputError(f"{path}: the table holds no numbers. Check that it was saved with its values.")
    if kind == "counts" and np.nanmin(lows) < 0:
        sample = samples.positions[int(np.nanargmin(lows))]
        feature = int(np.nanargmin(matrix[sample]))
        raise _not_counts(grid, *((sample, feature) if in_rows else (feature, sample)))

    ids = sorted(name for name, index in samples.kept.items() if not np.isnan(highs[index]))
    rows = np.array([samples.positions[samples.kept[name]] for name in ids], dtype=np.intp)
    values = gathered(matrix, rows, features, kind)
    notes = samples.notes + features.notes
    if empty := sorted(samples.kept.keys() - set(ids)):
        notes.append(f"{path.name} has no values for {some(empty)}.")
    if titles := list(filter(None, (grid.header[index] for index in sorted(annotations - {layout.names})))):
        notes.append(f"Columns of {path.name} that describe its rows were left out: {some(titles, 8)}.")
    normalisation = normalise(values, kind, (lows, highs), path)
    return Table(
        path=path,
        orientation=f"samples in {layout.samples_in}",
        ids=ids,
        features=list(features.positions),
        values=values,
        normalisation=normalisation.description,
        samples_in_file=len(samples.positions),
        features_in_file=list(names.values()),
        dropped=[
            *samples.dropped,
            *(Dropped("sample", name, "every value is missing") for name in empty),
            *features.dropped,
        ],
        notes=notes,
        log_scales=normalisation.log_scales,
    )


def _not_counts(grid: Grid, row: int, column: int) -> InputError:
    return InputError(
        f"{grid.at(grid.lines[row], column)}: {grid.values[row, column]:g} is negative, so these are not "
        "counts. Give raw counts, or use 'kind: expression'."
    )
