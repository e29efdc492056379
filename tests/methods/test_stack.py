from dataclasses import replace

import numpy as np
import pytest
from building import classes, data_of, layer, numbers, survival
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from omicast.methods.registry import make_method
from omicast.methods.stack import members
from omicast.methods.stack.conformal import covered
from omicast.methods.stack.drivers import add_parts
from omicast.methods.stack.folds import stack_folds
from omicast.methods.stack.joint import fit_joint
from omicast.methods.stack.judge import Judge
from omicast.steps.covariates import BESIDE

TRAIN, TEST = np.arange(250), np.arange(250, 1250)


@pytest.fixture(scope="module")
def cohort():
    """Two layers that tell the same, one that tells something else, one of noise, and age."""
    rng = np.random.default_rng(0)
    shared, own, age = rng.normal(size=(3, 1250))
    values = {name: rng.normal(size=(1250, 60)) for name in ("first", "twin", "other", "noise")}
    values["first"][:, :5] += 2 * shared[:, None]
    values["twin"][:, :5] += 2 * shared[:, None]
    values["other"][:, 7] = own
    return replace(data_of(**values), covariates={"age": age}), shared + own + age, rng


def fitted(data, outcome, variant="default", **options):
    return make_method("stack", options).pipeline(variant, data.names, 0).fit(data.take(TRAIN), outcome.take(TRAIN))


@pytest.fixture(scope="module")
def number(cohort):
    data, signal, _ = cohort
    outcome = numbers(100 + 10 * signal + np.random.default_rng(1).normal(0, 5, len(signal)))
    return fitted(data, outcome), data.take(TEST), outcome.take(TEST)


def error(values, outcome):
    return np.mean(np.square(values - outcome.values)) / outcome.values.var()


def test_the_ridge_and_kernel_members_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 50, 80)).astype(np.float32)
    outcome = numbers(x[:, 0] + rng.normal(size=50))
    own, y = members.fit_members(x, outcome, np.arange(50), 0), outcome.values - outcome.values.mean()
    theirs = Ridge(members.PENALTIES[4] * x.var(axis=0).sum()).fit(x, y).predict(new)
    np.testing.assert_allclose(members.member_scores(own["ridge"], new)[4, :, 0], theirs, atol=1e-3)
    scales = own["kernel"]["scales"]
    theirs = KernelRidge(0.006, kernel="rbf", gamma=0.5).fit(x * scales, y).predict(new * scales)
    assert np.corrcoef(members.member_scores(own["kernel"], new)[-1, :, 0], theirs)[0, 1] > 0.999


def test_the_joint_model_is_one_ridge_regression_in_which_a_large_layer_of_noise_counts_for_little():
    rng = np.random.default_rng(0)
    layers = {"small": rng.normal(size=(150, 5)), "large": rng.normal(size=(150, 500))}
    y = layers["small"].sum(axis=1) + rng.normal(size=150)
    parts = fit_joint({name: x.astype(np.float32) for name, x in layers.items()}, numbers(y), np.arange(150))
    weights = {name: part["weights"][4, :, 0] for name, part in parts.items()}
    residuals = y - y.mean() - sum(members.member_scores(parts[name], x)[4, :, 0] for name, x in layers.items())
    # At a ridge solution, a layer's weights are its features' products with the residuals over the layer's penalty.
    penalties = {name: residuals @ x / weights[name] for name, x in layers.items()}
    assert all(np.std(own) < 0.05 * np.mean(own) for own in penalties.values())
    assert penalties["large"].mean() > 300 * penalties["small"].mean()


def test_mixing_finds_a_class_that_least_squares_masks():
    rng = np.random.default_rng(0)
    outcome = classes(np.repeat([0, 1, 2], [300, 200, 100]))
    x = 3 * outcome.values[:, None] + rng.normal(size=(600, 1))
    judge, scores = Judge(outcome, np.arange(600)), Ridge().fit(x, outcome.one_hot).predict(x) - [1 / 2, 1 / 3, 1 / 6]

    def loss(scores):
        weights, base = judge.weigh(scores[None], 1.0, 1.0)
        return judge.loss(weights * scores + base)[0], weights * scores + base

    plain, blended = loss(judge.best(scores[None])[2] * scores)
    assert loss(blended @ judge.mixing(blended))[0] < 0.9 * plain


@pytest.mark.parametrize("kind", ["class", "number", "survival"])
def test_sets_and_intervals_cover_the_share_that_was_asked_for(kind, cohort):
    (data, signal, _), rng = cohort, np.random.default_rng(2)
    noisy, times, last = signal + rng.normal(size=1250), rng.exponential(np.exp(-signal / 2)), rng.uniform(0, 4, 1250)
    outcome = {
        "class": classes(np.digitize(noisy, [-1, 1])),
        "number": numbers(noisy),
        "survival": survival(np.minimum(times, last), times < last),
    }[kind]
    prediction = fitted(data, outcome, coverage=0.8).predict(data.take(TEST))
    assert covered(outcome.take(TEST), prediction.columns) == pytest.approx(0.8, abs=0.06)


def test_a_covariate_is_not_drowned_and_each_layer_gets_its_due(number):
    pipeline, data, outcome = number
    whole, shown = error(pipeline.predict(data).values, outcome), pipeline.explain(data, outcome)[1]
    assert whole < 0.15
    losses = {name: error(one["values"], outcome) - whole for name, one in shown["without"].items()}
    assert min(losses["other"], losses[BESIDE]) > 0.2 and max(losses["twin"], losses["noise"]) < 0.03
    clinical = error(shown["covariates"]["values"], outcome)
    gains = {name: clinical - error(one["values"], outcome) for name, one in shown["with_covariates"].items()}
    assert gains["twin"] > 0.2 and abs(gains["noise"]) < 0.03


def test_a_sample_that_lacks_a_layer_leans_on_its_twin_and_covariates_may_be_absent(number):
    pipeline, data, outcome = number
    layers = {name: one for name, one in data.layers.items() if name != "first"}
    assert error(pipeline.predict(replace(data, layers=layers)).values, outcome) < 0.15
    assert 0.3 < error(pipeline.predict(replace(data, covariates={})).values, outcome) < 0.55


def test_the_leading_driver_is_what_moved_the_prediction(number):
    pipeline, data, _ = number
    usual = replace(data.take(np.arange(2)), covariates={"age": np.zeros(2)})
    values = {name: np.zeros((2, 60), np.float32) for name in data.layers}
    values["other"][1, 7] = 3
    prediction = pipeline.predict(usual.with_values(values))
    name, size = prediction.columns["drivers"][1].split("; ")[0].split()
    assert name == "other:f0007" and float(size) == pytest.approx(np.diff(prediction.values)[0], rel=0.15)


@pytest.mark.parametrize("name", ["weighted", "kernel", "forest"])
def test_a_features_part_is_the_fall_in_the_score_without_it(name):
    x = np.random.default_rng(0).normal(size=(80, 120)).astype(np.float32)
    member = members.fit_members(x, numbers(x[:, 110] + x[:, 3]), np.arange(80), 0)[name]
    member, parts, without = members.with_candidate(member, 5, np.eye(1)), np.zeros_like(x), x.copy()
    add_parts(parts, member, x, np.ones((80, 1)), np.array([3, 110]))
    without[:, 110] = 0
    fall = members.member_scores(member, x) - members.member_scores(member, without)
    assert parts[:, 110].std() > 0.1 and parts[:, 110] == pytest.approx(fall[0, :, 0], abs=1e-3)


def test_a_sample_unlike_training_is_flagged_and_ordinary_ones_seldom_are(number):
    pipeline, data, _ = number
    assert np.mean(pipeline.predict(data).columns["unlike"] != "") < 0.03
    odd = replace(data, layers=data.layers | {"noise": layer(2 * data.layers["noise"].values + 1)})
    assert all("noise" in layers for layers in pipeline.predict(odd).columns["unlike"])


def test_a_panel_holds_at_most_n_features_and_none_that_is_redundant_first(cohort):
    data, outcome = cohort[0], numbers(cohort[1])
    panel = fitted(data, outcome, "panel", panel=3)
    used = [(name, one) for name, own in panel.transform(data).layers.items() for one in own.features]
    assert len(used) == 3 and ("other", "f0007") in used
    assert error(panel.predict(data.take(TEST)).values, outcome.take(TEST)) < 0.5


@pytest.mark.parametrize("count", [2, 3, 6])
def test_a_handful_of_samples_gives_finite_predictions(count, cohort):
    data = cohort[0].take(np.arange(count))
    for outcome in (classes(np.arange(count) % 2), numbers(np.arange(count)), survival(np.arange(count), [1] * count)):
        pipeline = make_method("stack", {}).pipeline("default", data.names, 0).fit(data, outcome)
        assert np.isfinite(pipeline.predict(data).values).all()


def test_inner_folds_leave_out_batches_unless_a_layer_is_in_only_one(cohort):
    data, outcome = replace(cohort[0], batches=np.array(list("abcde") * 250)), numbers(cohort[1])
    assert all(len(set(data.batches[test])) == 1 for _, test in stack_folds(data, outcome, 0))
    rare = replace(data.layers["other"], present=data.batches == "a")
    data = replace(data, layers=data.layers | {"other": rare})
    assert all(rare.present[train].any() and rare.present[test].any() for train, test in stack_folds(data, outcome, 0))
