"""A cohort's design: its samples, with duplicates joined, and its splits. Every model job starts from it."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from omicast.cohort.assemble import assemble
from omicast.cohort.data import Data, Stored, align_layer, join_layers
from omicast.cohort.genotypes import read_genotypes
from omicast.cohort.labels import some
from omicast.cohort.layer_file import StoredLayer, read_layer
from omicast.cohort.outcome import Outcome
from omicast.cohort.samples import Samples
from omicast.cohort.schema import Cohort
from omicast.errors import InputError
from omicast.evaluation.confounding import confounding
from omicast.evaluation.donors import merge_donors
from omicast.evaluation.nonmolecular import (
    collect_variables,
    describe_technical_columns,
    find_confounders,
    find_technical_columns,
)
from omicast.evaluation.splits import Split, Splits, make_splits
from omicast.stats.nuisance_basis import Variable
from omicast.stats.target_leakage import covariate_is_outcome, find_outcome_copies
from omicast.storage import load_tree, save_tree


@dataclass(frozen=True)
class Design:
    samples: Samples
    splits: Splits
    seed: int
    cautions: list[str]
    """Findings that bear on how far the scores can be trusted."""
    confounded: list[str] = field(default_factory=list)
    """The outcomes that the batch alone predicts."""
    nonmolecular_variables: list[Variable] = field(default_factory=list)
    """What `omics_signal` is adjusted for."""
    confounders: dict[str, list[str]] = field(default_factory=dict)
    """By outcome, the names of the non-molecular variables that predict it."""

    def save(self, path: Path) -> None:
        save_tree(asdict(self), path)

    @classmethod
    def load(cls, path: Path) -> Self:
        tree = load_tree(path)
        outcomes = {name: Outcome(**fields) for name, fields in tree["samples"]["outcomes"].items()}
        splits = {name: [Split(**one) for one in own] for name, own in tree["splits"]["by_protocol"].items()}
        samples = Samples(**tree["samples"] | {"outcomes": outcomes})
        tree["nonmolecular_variables"] = [Variable(*fields) for fields in tree["nonmolecular_variables"]]
        return cls(**tree | {"samples": samples, "splits": Splits(**tree["splits"] | {"by_protocol": splits})})

    def data(self, layers: Iterable[str | Path]) -> Data:
        return join_layers(self.samples, read_layers(layers))


def read_layers(paths: Iterable[str | Path]) -> dict[str, Stored]:
    return {path.stem: read_genotypes(path) if path.suffix == ".bed" else read_layer(path) for path in map(Path, paths)}


def make_design(cohort: Cohort, layers: Mapping[str, Stored]) -> Design:
    samples = assemble(cohort, {name: (layer.ids, layer.studies) for name, layer in layers.items()})
    samples, cautions = merge_donors(cohort, samples, layers)
    tables = {name: layer for name, layer in layers.items() if isinstance(layer, StoredLayer)}
    varying = (np.fmax.reduce(layer.values) > np.fmin.reduce(layer.values) for layer in tables.values())
    if cohort.trains and len(tables) == len(layers) and not any(map(np.any, varying)):
        raise InputError(f"Every feature of {some(tables)} is constant, so no model can learn. Check the files.")
    for outcome in samples.outcomes.values():
        cautions += _copies(outcome, samples, tables)
    seed = cohort.validation.seed
    confounded = {name: text for name, one in samples.outcomes.items() if (text := confounding(one, samples, seed))}
    leaves_out_studies = (cohort.validation.leave_out or "").lower() == "study"
    if cohort.trains and cohort.infers_batch and not cohort.batch and not leaves_out_studies:
        _refuse_unnamed_batches(samples, tables, seed)
    splits = make_splits(samples, cohort.validation) if cohort.trains else Splits({}, "", [])
    technical_columns = find_technical_columns(samples) if cohort.infers_batch else {}
    variables = collect_variables(samples, layers, technical_columns, reads_sheet=cohort.infers_batch)
    confounders = {name: find_confounders(variables, samples, outcome) for name, outcome in samples.outcomes.items()}
    cautions += [*confounded.values(), *describe_technical_columns(technical_columns, variables, samples, confounders)]
    return Design(samples, splits, seed, cautions, list(confounded), variables, confounders)


def _refuse_unnamed_batches(samples: Samples, layers: Mapping[str, StoredLayer], seed: int) -> None:
    """Without `batch`, nothing would stop a model from scoring well by recognising the study."""
    for name, layer in layers.items():
        rows = samples.layer_rows[name]
        by_study = replace(samples, batches=np.where(rows >= 0, layer.studies[rows], ""))
        for outcome in samples.outcomes.values():
            if confounding(outcome, by_study, seed):
                raise InputError(
                    f"The layer '{name}' is made of several studies, and the study alone predicts '{outcome.name}', so "
                    "a model could score well by recognising it. Add 'batch: study' to the cohort file or, if "
                    "the samples were measured together, give them in one table."
                )


def _copies(outcome: Outcome, samples: Samples, layers: Mapping[str, StoredLayer]) -> list[str]:
    # Naming an outcome's own column as a covariate, for the sake of the other outcomes, is no surprise.
    cautions = [
        f"The covariate '{name}' is the outcome '{outcome.name}' in another form. No model of that outcome may use it."
        for name, values in samples.covariates.items()
        if name.lower() not in map(str.lower, outcome.columns) and covariate_is_outcome(name, values, outcome)
    ]
    for name, layer in layers.items():
        rows = samples.layer_rows[name]
        copies = find_outcome_copies(align_layer(layer, rows), outcome)
        if copies.any():
            cautions.append(
                f"The layer '{name}' holds the outcome '{outcome.name}' itself, as "
                f"{some(layer.features[copies].tolist())}. No model of that outcome may use it."
            )
    return cautions
