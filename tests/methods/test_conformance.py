"""What every registered method must do, and methods that leak on purpose to show that each check can fail."""

import json
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np
import pytest
from building import ASSAYS, loaded, simulated
from quick_methods import QUICK, every_method, quick

from omicast.evaluation.fitting import fit_run, modelled
from omicast.evaluation.runs import MAIN_RUN, Run
from omicast.evaluation.saved_model import Model
from omicast.evaluation.scores import score_runs
from omicast.methods.base import Method
from omicast.methods.registry import METHODS, make_method, method_class
from omicast.simulate.cohort import OUTCOMES
from omicast.steps.base import Learner, Prediction, labelled
from omicast.steps.joint import JointLearner
from omicast.steps.pipeline import Pipeline
from omicast.steps.prepare import Prepare
from omicast.steps.ridge import Ridge
from omicast.steps.scaling import Standardise

HEADLINE = {"class": ("auc", 0.5), "number": ("r2", 0.0), "survival": ("c_index", 0.5)}
JOINT = [name for name in METHODS if method_class(name).joint]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Donors with two samples, a layer that some lack, missing values, missing outcomes and gene sets."""
    outcomes = OUTCOMES | {"subtype": {"class": "subtype"}}
    path = simulated(tmp_path_factory.mktemp("c"), ASSAYS, second_samples=0.3, outcomes=outcomes)
    data, design = loaded(path)
    data = replace(data, gene_sets=json.loads(path.with_name("truth.json").read_text())["rna"])
    for offset, outcome in enumerate(design.samples.outcomes.values()):
        outcome.values[offset::17], outcome.events[offset::17] = np.nan, False
    return data, design


@pytest.fixture(scope="module")
def main_run(cohort):
    return cache(lambda method: fit_run(method, *cohort))


@pytest.fixture(scope="module")
def fitted(cohort):
    return cache(lambda name, method: Model.fit(name, method, *cohort))


def assert_same(first, second, tolerance=0.0):
    for key in ("values", "survival"):
        np.testing.assert_allclose(first[key], second[key], rtol=tolerance, atol=tolerance)


def check_held_out_labels(method, data, design, fits, run=MAIN_RUN):
    test = design.splits.by_protocol[run.protocol][-1].test
    source = np.arange(len(data))
    source[test] = np.roll(test, 5)
    outcomes = {name: outcome.take(source) for name, outcome in design.samples.outcomes.items()}
    # The fold before it trains on the changed labels, so whatever a method carries from fit to fit shows too.
    splits = replace(design.splits, by_protocol={run.protocol: design.splits.by_protocol[run.protocol][-2:]})
    changed = fit_run(
        method, data, replace(design, samples=replace(design.samples, outcomes=outcomes), splits=splits), run
    )
    last = [[fit for fit in own if np.array_equal(fit["rows"], test)] for own in (fits, changed)]
    assert len(last[0]) == len(modelled(method, design))
    for before, after in zip(*last, strict=True):
        assert_same(before["prediction"], after["prediction"])


def check_company_and_order(model, data):
    rng = np.random.default_rng(0)
    data = data.with_values({name: layer.values * np.float32(1.01) for name, layer in data.layers.items()})
    layers = {name: layer.keep(rng.permutation(len(layer.features))) for name, layer in reversed(data.layers.items())}
    lacking = np.flatnonzero(~data.layers["protein"].present)[0]
    for pipeline in model.pipelines.values():
        together = vars(pipeline.predict(data))
        assert_same(together, vars(pipeline.predict(replace(data, layers=layers))), 1e-5)
        for rows in ([0], [lacking], rng.permutation(len(data))[:9]):
            own = {key: together[key][rows] if together[key].size else [] for key in ("values", "survival")}
            alone = vars(pipeline.predict(data.take(np.array(rows))))
            assert_same(own, {key: alone[key] if alone[key].size else [] for key in own}, 1e-5)


def check_shuffled_labels(method, data, design, protocol="held_out"):
    run = Run(protocol=protocol, labels="shuffled")
    scores = score_runs("", design, {run: fit_run(method, data, design, run, shuffles=2)})
    for outcome in modelled(method, design):
        metric, chance = HEADLINE[outcome.kind]
        assert scores.find(outcome.name, metric, run).value < chance + 0.12


def check_seed(method, data, design, fits):
    for again in fit_run(method, data, design, parts=3):
        first = next(fit for fit in fits if (fit["outcome"], fit["fold"]) == (again["outcome"], again["fold"]))
        assert_same(first["prediction"], again["prediction"])


@every_method
def test_changing_held_out_labels_changes_no_prediction(name, cohort, main_run):
    method = quick(name)
    check_held_out_labels(method, *cohort, main_run(method))


@every_method
def test_a_prediction_is_the_same_alone_in_company_and_in_another_order(name, cohort, fitted):
    check_company_and_order(fitted(name, quick(name)), cohort[0])


@every_method
def test_shuffled_labels_score_as_chance_does(name, cohort):
    check_shuffled_labels(quick(name), *cohort)


@every_method
def test_the_same_seed_gives_the_same_result(name, cohort, main_run):
    method = quick(name)
    check_seed(method, *cohort, main_run(method))


@every_method
def test_a_reloaded_model_predicts_the_same_and_holds_no_ids(name, cohort, fitted, tmp_path):
    (data, design), model = cohort, fitted(name, quick(name))
    model.save(tmp_path)
    for outcome, pipeline in Model.load(tmp_path).pipelines.items():
        assert_same(vars(pipeline.predict(data)), vars(model.pipelines[outcome].predict(data)))
    saved = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert not [sample for sample in design.samples.ids if sample.encode() in saved]


@every_method
def test_predictions_are_well_formed_and_find_the_planted_signal(name, cohort, main_run):
    method, design = quick(name), cohort[1]
    scores = score_runs(name, design, {MAIN_RUN: main_run(method)})
    assert np.isfinite([row[6:9] for row in scores.metrics]).all()
    for outcome in modelled(method, design):
        predictions, (metric, chance) = scores.predictions[outcome.name], HEADLINE[outcome.kind]
        assert sorted(predictions.rows) == list(range(len(design.samples.ids)))
        assert (np.diff(predictions.curves) <= 0).all()
        assert outcome.kind != "class" or np.allclose(predictions.values.sum(axis=1), 1)
        assert name in ("chance", "clinical") or scores.find(outcome.name, metric).value > chance + 0.12


@pytest.mark.parametrize("name", JOINT)
def test_one_model_serves_all_outcomes_and_is_saved_once(name, cohort, fitted, tmp_path):
    fitted(name, quick(name)).save(tmp_path)
    pipelines = Model.load(tmp_path).pipelines
    assert list(pipelines) == list(cohort[1].samples.outcomes)
    assert len({(*map(id, one.transformers), id(one.learner.shared)) for one in pipelines.values()}) == 1


def check_copies_of_outcomes(method, data, design, fits):
    """A model of several outcomes would pass a copy of any of them on to all."""
    own = data.layers["protein"]
    copies = np.column_stack([design.samples.outcomes[name].values for name in ("onset", "survival", "subtype")])
    copies[~own.present] = np.nan
    own = replace(
        own, values=np.hstack([own.values, copies], dtype=np.float32), features=np.append(own.features, [*"abc"])
    )
    check_seed(method, replace(data, layers=data.layers | {"protein": own}), design, fits)


@pytest.mark.parametrize("name", JOINT)
def test_a_copy_of_any_outcome_changes_no_prediction_of_a_joint_model(name, cohort, main_run):
    check_copies_of_outcomes(quick(name), *cohort, main_run(quick(name)))


@dataclass
class Remembering(Learner):
    """Keeps labels from one fit to the next, as a cache keyed on the sample would."""

    memory: ClassVar[dict] = {}

    def fit(self, data, outcome, tune_on=None):
        self.memory.update(zip(((outcome.name, donor) for donor in data.donors), outcome.one_hot, strict=True))
        self.key, self.prior = outcome.name, outcome.one_hot.mean(axis=0)
        return self

    def predict(self, data):
        return Prediction(np.array([self.memory.get((self.key, donor), self.prior) for donor in data.donors]))


class ScaledOnTest(Standardise):
    def transform(self, data):
        return Standardise().fit(data, None).transform(data)


class Unseeded(Ridge):
    def scores(self, x):
        return super().scores(x) + np.random.default_rng().normal(0, 0.01, self.intercepts_.shape)


class Leaky(Method):
    outcome_kinds = ("class",)
    fault: str

    def pipeline(self, variant, layers, seed):
        return {
            "remembers": Pipeline([], Remembering()),
            "scales_on_test": Pipeline([Prepare(), ScaledOnTest()], Ridge()),
            "by_position": Pipeline([], ByPosition()),
            "unseeded": Pipeline([Prepare(), Standardise()], Unseeded()),
        }[self.fault]

    def describe(self):
        return self.fault


@dataclass
class Separate(JointLearner):
    learner: type = Ridge

    def fit_all(self, data, outcomes):
        return {outcome.name: self.learner().fit(*labelled(data, outcome)) for outcome in outcomes}

    def predict(self, data, outcome=""):
        raise NotImplementedError


class LeakyJoint(Leaky):
    joint = True

    def pipeline(self, variant, layers, seed):
        return {
            "remembers": Pipeline([], Separate(Remembering)),
            "screens_one_outcome": Pipeline([Prepare(), Standardise()], Separate()),
        }[self.fault]


class ByPosition(Remembering):
    def predict(self, data):
        return Prediction(np.nan_to_num(data.matrix()[:, :2]))


@pytest.mark.parametrize("kind", [Leaky, LeakyJoint])
def test_the_checks_catch_a_method_that_has_seen_held_out_labels(kind, cohort, main_run):
    method = kind(fault="remembers")
    with pytest.raises(AssertionError, match="Not equal"):
        check_held_out_labels(method, *cohort, main_run(method))
    with pytest.raises(AssertionError, match=r"0\.5 \+ 0\.12"):
        check_shuffled_labels(method, *cohort)


@pytest.mark.parametrize("fault", ["scales_on_test", "by_position"])
def test_the_checks_catch_a_method_that_depends_on_company_or_order(fault, cohort, fitted):
    with pytest.raises(AssertionError, match="Not equal"):
        check_company_and_order(fitted(fault, Leaky(fault=fault)), cohort[0])


def test_the_checks_catch_a_joint_model_that_looks_for_copies_of_one_outcome_only(cohort, main_run):
    method = LeakyJoint(fault="screens_one_outcome")
    with pytest.raises(AssertionError, match="Not equal"):
        check_copies_of_outcomes(method, *cohort, main_run(method))


def test_the_checks_catch_a_method_that_ignores_the_seed(cohort, main_run):
    method = Leaky(fault="unseeded")
    with pytest.raises(AssertionError, match="Not equal"):
        check_seed(method, *cohort, main_run(method))


def test_the_checks_catch_the_published_protocol_of_iemoif(cohort):
    method, run = make_method("iemoif", QUICK["iemoif"] | {"features": 20}), Run(protocol="as_published")
    with pytest.raises(AssertionError, match="Not equal"):
        check_held_out_labels(method, *cohort, fit_run(method, *cohort, run), run)
    with pytest.raises(AssertionError, match=r"0\.5 \+ 0\.12"):
        check_shuffled_labels(method, *cohort, "as_published")
