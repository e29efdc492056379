"""Finds the problems in a cohort before any job starts."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from omicast.arrays import Array
from omicast.cohort.assemble import assemble
from omicast.cohort.data import Stored, join_layers
from omicast.cohort.genotypes import read_genotypes
from omicast.cohort.labels import counted, some
from omicast.cohort.schema import Cohort
from omicast.errors import InputError, UnmatchedIds, collecting
from omicast.evaluation.compatibility import check_names, check_values
from omicast.evaluation.design import make_design
from omicast.evaluation.external import in_model_terms, known_features
from omicast.evaluation.saved_model import Model
from omicast.evaluation.splits import make_splits
from omicast.ingest.genes import read_genes
from omicast.ingest.genotype_people import match_people
from omicast.ingest.layers import build_layer, layer_ids
from omicast.ingest.plink import open_filesets
from omicast.ingest.qc import LayerQC
from omicast.ingest.raw_arrays import check_arrays
from omicast.ingest.sequenced_checks import checked_ids, quick_layer
from omicast.methods.base import Method
from omicast.methods.registry import METHODS, chosen_methods
from omicast.stats.enrichment import read_gene_sets

RESERVED = {"layers", "qc", "logs", "genotypes", "association", "enrichment", "batches", "reads", "reference", *METHODS}


@dataclass
class Layers:
    """What could be read of a cohort's layers."""

    ids: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    """With each sample's study."""
    built: dict[str, Stored] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def check_cohort(cohort: Cohort, *, read_values: bool) -> list[str]:
    """Raises one `InputError` with every problem found; else returns what a run would do, in sentences.

    Without `read_values` only the layers' ids are read, which is quick enough to precede every run.
    """
    methods, notes, problems = dict[str, Method](), list[str](), list[str]()
    with collecting(problems):
        methods, notes = chosen_methods(cohort)
    for method in methods.values():
        with collecting(problems):
            method.check(cohort)
    with collecting(problems):
        read_gene_sets(cohort.gene_sets)
    models = _models(cohort, problems)
    if cohort.hide_ids:
        from omicast.report.hidden_ids import check_hidden_ids

        with collecting(problems):
            check_hidden_ids(cohort)
    if read_values and cohort.reference.annotation:
        with collecting(problems):
            read_genes(cohort.reference.annotation)
    layers = _layers(cohort, problems, read_values=read_values)
    if len(layers.ids) == len(cohort.layers):
        with collecting(problems):
            notes += [*layers.notes, *_joined(cohort, layers, methods, models, problems)]
    if problems:
        raise InputError(*dict.fromkeys(problems))
    if not cohort.outcomes and not cohort.apply:
        notes.append("The cohort names no 'outcomes', so a run ends with the layers and their QC, and fits no model.")
    return notes


def _models(cohort: Cohort, problems: list[str]) -> dict[str, Model]:
    models = {}
    for name, folder in cohort.apply.items():
        if name.lower() in RESERVED:
            problems.append(
                f"apply.{name}: omicast keeps this name for a folder of its own. Choose another, such as "
                f"'{name}_saved'."
            )
        with collecting(problems):
            models[name] = Model.load(folder)
            check_names(name, models[name], cohort)
    return models


def _layers(cohort: Cohort, problems: list[str], *, read_values: bool) -> Layers:
    layers, unmatched = Layers(), {}
    for name, spec in cohort.layers.items():
        try:
            if spec.sequenced_by:
                own = checked_ids(cohort, name, read_values=read_values)
                layers.ids[name] = np.array(own, np.str_), np.full(len(own), "")
            if read_values and (built := built_layer(cohort, name)):
                layer, qc = built
                layers.built[name], layers.ids[name] = layer, (layer.ids, layer.studies)
                layers.notes += [f"Layer '{name}': {qc.features_kept:,} features; {qc.normalisation}.", *qc.notes]
                continue
            if name not in layers.ids:
                layers.ids[name] = _ids(cohort, name)
            samples = counted(len(layers.ids[name][0]), "sample")
            layers.notes += [f"Layer '{name}': {samples}; the run builds it."] * read_values
        except UnmatchedIds as error:
            unmatched[name] = str(error)
        except InputError as error:
            problems += error.problems
    if unmatched:
        first, *others = unmatched
        problems.append(unmatched[first] + f" The same holds for {some(others, 20)}." * bool(others))
    return layers


def _joined(
    cohort: Cohort, layers: Layers, methods: dict[str, Method], models: dict[str, Model], problems: list[str]
) -> list[str]:
    """Joins the layers to the sheet, and checks the samples against the splits, the methods and the saved models."""
    notes, has_values = list[str](), len(layers.built) == len(cohort.layers)
    if has_values:
        design = make_design(cohort, layers.built)
        samples = design.samples
        notes += [*samples.notes, *design.splits.notes, *design.cautions]
        notes += [f"Methods: {', '.join(methods)}; scored by {design.splits.summary}."] * cohort.trains
    else:
        samples = assemble(cohort, layers.ids)
        if cohort.trains:
            make_splits(samples, cohort.validation)
    problems += [
        f"The method '{name}' takes at most {method.max_samples:,} samples, and the cohort has "
        f"{len(samples.ids):,}. Choose fewer with 'where', or another method."
        for name, method in methods.items()
        if len(samples.ids) > method.max_samples
    ]
    for name, model in models.items():
        with collecting(problems):
            in_model_terms(name, model, samples.outcomes, len(samples.ids))
            if has_values:
                found = check_values(name, model, join_layers(samples, layers.built), cohort.shifts)
                notes += [f"The model '{name}' predicts {some(model.pipelines, 20)}.", *found]
    return notes


def _ids(cohort: Cohort, name: str) -> tuple[Array, Array]:
    if filesets := cohort.layers[name].plink:
        ids = list(match_people(cohort, name, open_filesets(filesets)[0].people).ids.values())
        return np.array(ids, np.str_), np.full(len(ids), "")
    return layer_ids(cohort, name, known_features=known_features(cohort, name))


def built_layer(cohort: Cohort, name: str) -> tuple[Stored, LayerQC] | None:
    """None for a layer that takes outside tools, or too long for a check."""
    spec, reference = cohort.layers[name], cohort.reference
    if spec.has_raw_arrays:
        check_arrays(spec)
        return None
    if spec.seg and reference.species and not reference.annotation:
        return None
    if spec.sequenced_by:
        return quick_layer(cohort, name, known_features(cohort, name))
    if not spec.plink:
        return build_layer(cohort, name, known_features=known_features(cohort, name))
    from omicast.ingest.genotype_layer import build_genotypes

    # The map of the .bed outlives the file.
    with TemporaryDirectory() as folder:
        qc = build_genotypes(cohort, name, Path(folder, name), Path(folder, name), only_scored=cohort.only_scored)
        return read_genotypes(Path(folder, f"{name}.bed")), qc
