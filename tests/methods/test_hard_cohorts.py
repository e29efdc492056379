"""Cohorts that barely pass the checks must still give every method's scores as numbers."""

from dataclasses import replace

import numpy as np
import pytest
from building import classes, data_of, layer, numbers, samples_of, survival
from quick_methods import every_method, quick

from omicast.cohort.schema import Validation
from omicast.evaluation.design import Design
from omicast.evaluation.fitting import fit_run, modelled
from omicast.evaluation.runs import MAIN_RUN
from omicast.evaluation.scores import score_runs
from omicast.evaluation.splits import make_splits

ROWS = np.arange(16)
OUTCOMES = {
    "pair": classes(np.isin(ROWS, (0, 9))),
    "absent": classes(np.where(np.isin(ROWS, (1, 2)), 2, ROWS % 2)),
    "events": survival(ROWS // 2, np.isin(ROWS, (0, 9))),
    "steps": numbers(np.isin(ROWS, (3, 12))),
}


@every_method
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_rare_classes_single_events_constant_features_and_lone_batches_give_numbers(name):
    """Training has one case, one event, and none of a third class. One layer is constant, and one gene in a batch."""
    values = np.random.default_rng(0).normal(size=(16, 12))
    values[:, 0], values[8:12, 1] = 3, 0
    batches = np.array([*"aaaaaaabccccddde"])
    values[:, -1] += 9 * OUTCOMES["absent"].values
    genes = layer(values, features=[*"abcdefghijky"])
    data = replace(data_of(genes=genes, flat=np.ones((16, 3))), batches=batches, covariates={"age": np.full(16, 50.0)})
    outcomes = {key: replace(one, name=key) for key, one in OUTCOMES.items()}
    groups = np.where(ROWS < 8, "test", "train")
    samples = replace(samples_of(OUTCOMES["pair"], batches=batches, groups=groups), outcomes=outcomes)
    method, design = quick(name), Design(samples, make_splits(samples, Validation(split="s")), 0, [])
    scores = score_runs(name, design, {MAIN_RUN: fit_run(method, data, design)})
    assert {row.outcome for row in scores.metrics} == {outcome.name for outcome in modelled(method, design)}
    assert np.isfinite([row[6:9] for row in scores.metrics]).all()
    assert all(np.isfinite(one.values).all() and np.isfinite(one.curves).all() for one in scores.predictions.values())
    # 'a' and the flat layer are constant, and 'y' has the name of this outcome's column.
    assert {one.feature for one in scores.features.get("absent", ()) if one.importance} <= set("bcdefghijk")
