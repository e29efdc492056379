"""Fits a method's declared steps under a protocol. The honest and the published runs differ only in that data."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.evaluation.design import Design
from omicast.evaluation.runs import MAIN_RUN, Run
from omicast.evaluation.shuffling import shuffled
from omicast.evaluation.splits import Split
from omicast.methods.base import DEFAULT_VARIANT, HELD_OUT, Method
from omicast.steps.base import Learner, Transformer
from omicast.steps.joint import fit_transformers
from omicast.steps.pipeline import Pipeline, transformed
from omicast.steps.prepare import NoFeatures
from omicast.steps.recalibration import fit_calibrated, fit_calibrated_variants
from omicast.storage import load_tree, save_tree

log = logging.getLogger(__name__)

type Fit = dict[str, Any]
"""What one fit leaves: `outcome`, `variant`, `shuffle`, `repeat`, `fold`, the test `rows` and their `prediction`;
in the main run also `importance` and `exhibits`."""


def modelled(method: Method, design: Design) -> list[Outcome]:
    return [outcome for outcome in design.samples.outcomes.values() if outcome.kind in method.outcome_kinds]


def _learned_together(method: Method, design: Design) -> list[list[Outcome]]:
    outcomes = modelled(method, design)
    return [outcomes] if method.joint else [[outcome] for outcome in outcomes]


def fit_on_all(method: Method, data: Data, design: Design) -> dict[str, Pipeline]:
    """The model that is saved. It has the folds' seed, so the same samples give the same model either way."""
    pipelines: dict[str, Pipeline] = {}
    for outcomes in _learned_together(method, design):
        declared = method.pipeline(DEFAULT_VARIANT, data.names, design.seed)
        pipelines |= fit_calibrated(declared, data, outcomes, None, design.seed)
    return pipelines


def fit_run(
    method: Method,
    data: Data,
    design: Design,
    run: Run = MAIN_RUN,
    *,
    shuffles: int = 0,
    part: int = 1,
    parts: int = 1,
) -> list[Fit]:
    """One of `parts` shares of a run's fits. Shuffled labels use the splits of the first repeat."""
    splits = design.splits.by_protocol[run.protocol]
    if run.labels == "real":
        tasks = [(0, split) for split in splits]
    else:
        tasks = [(shuffle, split) for shuffle in range(1, shuffles + 1) for split in splits if split.repeat == 1]
    own = [tasks[index] for index in np.array_split(np.arange(len(tasks)), parts)[part - 1]]
    fits = []
    for shuffle, group in groupby(own, key=lambda task: task[0]):
        splits = [split for _, split in group]
        for outcomes in _learned_together(method, design):
            # All that one model learns is shuffled, or a real outcome would shape what it makes of a shuffled one.
            labels = [shuffled(outcome, design.samples, design.seed, shuffle) for outcome in outcomes]
            made = _fit_splits(method, run, data, labels, splits, design.seed)
            fits += [fit | {"shuffle": shuffle} for fit in made]
    return fits


def _fit_splits(
    method: Method, run: Run, data: Data, outcomes: list[Outcome], splits: list[Split], seed: int
) -> Iterator[Fit]:
    protocol = HELD_OUT if run.protocol == HELD_OUT.name else method.published
    assert protocol is not None
    layers = data.names
    variants = [one for one in method.comparisons(layers) if method.job_of(one) == run.variant] or [run.variant]
    declared = method.pipeline(variants[0], layers, seed).transformers
    shared = list(takewhile(lambda step: step.name in protocol.fitted_on_everyone, declared))
    data = fit_transformers(shared, data, outcomes)
    for split in splits:
        known = [outcome.take(split.train) for outcome in outcomes]
        held_out = {outcome.name: outcome.take(split.test) for outcome in outcomes}
        for steps, learners in _sharing_transformers(method, variants, layers, seed):
            log.info("Fitting %s of %s %s on %d samples", [*learners], [*held_out], split, len(split.train))
            steps, train, test = steps[len(shared) :], data.take(split.train), data.take(split.test)
            tune_on = (test, held_out[outcomes[0].name]) if protocol.tuned_on_test else None
            try:
                fitted = fit_calibrated_variants(steps, learners, train, known, tune_on, seed)
                prepared_test = transformed(steps, test)
                for (variant, name), learner in fitted.items():
                    fit: Fit = {"outcome": name, "variant": variant, "repeat": split.repeat, "fold": split.fold}
                    fit |= {"rows": split.test, "prediction": vars(learner.predict(prepared_test))}
                    if run == MAIN_RUN:
                        fit["importance"], exhibits = Pipeline(steps, learner).explain(test, held_out[name])
                        fit["exhibits"] = exhibits if split.repeat == 1 or method.exhibits_in_all_repeats else {}
                    yield fit
            except NoFeatures:
                if run.variant == DEFAULT_VARIANT:
                    raise


def _sharing_transformers(
    method: Method, variants: list[str], layers: list[str], seed: int
) -> Iterator[tuple[list[Transformer], dict[str, Learner]]]:
    """Neighbouring variants that declare the same transformers, which are then fitted once for all their learners."""
    declared = ((variant, method.pipeline(variant, layers, seed)) for variant in variants)
    for _, group in groupby(declared, key=lambda one: repr(one[1].transformers)):
        alike = list(group)
        yield alike[0][1].transformers, {variant: pipeline.learner for variant, pipeline in alike}


def save_fits(run: Run, fits: list[Fit], path: Path) -> None:
    save_tree({"run": vars(run), "fits": fits}, path)


def load_fits(paths: Iterable[str | Path]) -> dict[Run, list[Fit]]:
    runs: dict[Run, list[Fit]] = {}
    for path in paths:
        tree = load_tree(Path(path))
        run = Run(**tree["run"])
        for fit in tree["fits"]:
            runs.setdefault(replace(run, variant=fit["variant"]), []).append(fit)
    return runs
