"""Builds a layer from its sources, one per study."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from omicast.arrays import Array
from omicast.cohort.labels import counted, some
from omicast.cohort.layer_file import StoredLayer
from omicast.cohort.schema import Cohort
from omicast.errors import InputError, UnmatchedIds
from omicast.ingest.promoters import promoter_means, read_promoters
from omicast.ingest.qc import Dropped, LayerQC
from omicast.ingest.sources import Source, layer_sources
from omicast.ingest.table import Table


def layer_ids(cohort: Cohort, name: str, *, known_features: Collection[str] = ()) -> tuple[Array, Array]:
    """The ids and studies that `build_layer` gives, and also any sample whose values are all missing."""
    sources = layer_sources(cohort, name, known_features, None)
    return _ids_and_studies(name, sources, [sorted(ids) for ids in _each(source.peek for source in sources)])


def build_layer(
    cohort: Cohort, name: str, *, known_features: Collection[str] = (), folder: Path | None = None
) -> tuple[StoredLayer, LayerQC]:
    """The layer, with its rows in the order of the files and by id within each.

    `known_features` tells which way round a table is when no sheet does. Raw arrays need the results `folder`.
    """
    spec, sources = cohort.layers[name], layer_sources(cohort, name, known_features, folder)
    tables = _each(source.read for source in sources)
    if len({table.name for table in tables}) < len(tables):
        tables = [replace(table, study=source.study) for table, source in zip(tables, sources, strict=True)]
    if spec.manifest:
        promoters = read_promoters(spec.manifest)
        tables = [promoter_means(table, promoters, spec.manifest) if table.ids else table for table in tables]
    ids, studies = _ids_and_studies(name, sources, [table.ids for table in tables])
    dropped = list(dict.fromkeys(row for table in tables for row in table.dropped))
    notes = [note for table in tables for note in table.notes]
    used = [table for table in tables if table.ids]
    features, values = _joined(used, dropped)

    missing = np.zeros(len(features), np.int64)
    for row in values:
        missing += np.isnan(row)
    if (empty := missing == len(values)).any():
        dropped += [Dropped("feature", feature, "every value is missing") for feature in features[empty].tolist()]
        features, values = features[~empty], np.compress(~empty, values, axis=1)
    if not len(features):
        raise InputError(
            f"Layer '{name}': no feature is in all of {some(table.name for table in used)}. "
            f"Name the features alike, or map probes to genes with 'platforms'; "
            f"the tables start with {some(table.features[0] for table in used)}."
        )
    if 2 * len(features) < max(len(table.features) for table in used) and len(used) > 1:
        sizes = sorted((len(table.features), table.name) for table in used)
        notes.append(
            f"All the studies share only {counted(len(features), 'feature')}. Those with the fewest are "
            f"{some((f'{study} ({size:,})' for size, study in sizes[:3]), width=200)}."
        )
    if spec.gene_pattern:
        matched = sum(re.search(spec.gene_pattern, feature) is not None for feature in features.tolist())
        notes.append(f"'gene_pattern' finds a gene in {matched:,} of {counted(len(features), 'feature')}.")
    qc = LayerQC(
        name=name,
        kind=spec.kind,
        files=[str(path) for path in spec.files],
        orientation=_per_table(used, lambda table: table.orientation),
        samples_in_file=sum(table.samples_in_file for table in tables),
        samples_kept=len(ids),
        features_in_file=len({feature for table in tables for feature in table.features_in_file}),
        features_kept=len(features),
        missing_share=float(missing[~empty].sum() / values.size),
        normalisation=_per_table(used, lambda table: table.normalisation),
        notes=notes,
        dropped=dropped,
    )
    return StoredLayer(ids, features, values, spec.kind, studies, _collect_log_scales(used)), qc


def _collect_log_scales(tables: list[Table]) -> Array | None:
    """Return `StoredLayer.log_scales` for the rows of `tables`."""
    scales_by_table = [
        np.full(len(table.ids), np.nan) if table.log_scales is None else table.log_scales for table in tables
    ]
    scales = np.concatenate(scales_by_table)
    return scales if len(np.unique(scales)) > 1 else None


def _each[T](readers: Iterable[Callable[[], T]]) -> list[T]:
    results, errors = [], []
    for read in readers:
        try:
            results.append(read())
        except InputError as error:
            errors.append(error)
    if errors and all(isinstance(error, UnmatchedIds) for error in errors):
        raise errors[0]
    if errors:
        raise InputError(*(problem for error in errors for problem in error.problems))
    return results


def _ids_and_studies(name: str, sources: Sequence[Source], ids: Sequence[list[str]]) -> tuple[Array, Array]:
    stems, paths = [source.study for source in sources], [source.path for source in sources]
    if twice := [stem for stem, count in Counter(stems).items() if count > 1]:
        raise InputError(f"Layer '{name}' has two tables for the study '{twice[0]}'. Remove or rename one.")
    file_of: dict[str, Path] = {}
    for path, names in zip(paths, ids, strict=True):
        if shared := [sample for sample in names if sample in file_of]:
            raise InputError(
                f"{path}: {some(shared, 3)} also came from {file_of[shared[0]]}. Each table of layer "
                f"'{name}' is a study with samples of its own: remove the copies, or make each table a layer."
            )
        file_of |= dict.fromkeys(names, path)
    if not file_of:
        raise InputError(
            f"{some(paths, 3, width=300)}: no sample with values is left for layer '{name}'. "
            "Check 'where' and 'sample_ids', or remove the layer."
        )
    studies = np.repeat(np.array(stems, dtype=np.str_), [len(names) for names in ids])
    return np.array(list(file_of), dtype=np.str_), studies


def _joined(tables: list[Table], dropped: list[Dropped]) -> tuple[Array, Array]:
    """The features that every table has, and their values."""
    if len(tables) == 1:
        return np.array(tables[0].features, dtype=np.str_), tables[0].values
    columns = [{feature: index for index, feature in enumerate(table.features)} for table in tables]
    common = []
    for feature in dict.fromkeys(feature for table in tables for feature in table.features):
        if lacking := [table.name for table, has in zip(tables, columns, strict=True) if feature not in has]:
            dropped.append(Dropped("feature", feature, f"not in {some(lacking, 3)}"))
        else:
            common.append(feature)
    values = np.empty((sum(len(table.ids) for table in tables), len(common)), np.float32)
    start = 0
    for table, column_of in zip(tables, columns, strict=True):
        wanted = np.array([column_of[feature] for feature in common], dtype=np.intp)
        np.take(table.values, wanted, axis=1, out=values[start : start + len(table.ids)], mode="clip")
        start += len(table.ids)
    return np.array(common, dtype=np.str_), values


def _per_table(tables: list[Table], phrase: Callable[[Table], str]) -> str:
    """One phrase if it fits all tables, else each phrase with its files."""
    files: dict[str, list[str]] = {}
    for table in tables:
        files.setdefault(phrase(table), []).append(table.name)
    if len(files) == 1:
        return next(iter(files))
    return "; ".join(f"{text} for {', '.join(names)}" for text, names in files.items())
