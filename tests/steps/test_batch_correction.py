from dataclasses import replace

import numpy as np
import pytest
from building import classes, data_of, layer, numbers, survival
from many_studies import MIXED, last_study, studies

from omicast.methods.registry import METHODS, make_method
from omicast.stats.combat import combat
from omicast.steps.batch_correction import BatchCorrection
from omicast.steps.pipeline import Pipeline
from omicast.steps.prepare import Prepare


def correction(data, outcome):
    steps = [Prepare().fit(data, outcome)]
    steps.append(BatchCorrection().fit(steps[0].transform(data), outcome))
    return lambda new: Pipeline(steps, None).transform(new).matrix()


def between_batches(values, batches):
    means = np.array([values[batches == name].mean(axis=0) for name in np.unique(batches)])
    return means.var(axis=0).mean() / values.var(axis=0).mean()


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"chance", "clinical"}))
def test_every_method_that_reads_layers_corrects_batches(name):
    steps = make_method(name, {}).pipeline("default", ["x"], 0).steps
    assert name == "stack" or "batch_correction" in [step.name for step in steps]


def test_without_outcomes_the_step_is_plain_combat():
    data, outcome = studies([MIXED] * 3)
    codes, values = np.unique(data.batches, return_inverse=True)[1], data.matrix()
    fit = combat(values, codes, np.zeros((60, 1)))
    expected = fit.mean + (values - fit.mean - fit.shifts[codes] * fit.deviation) / fit.spreads[codes]
    np.testing.assert_allclose(correction(data, classes([np.nan] * 60, outcome.classes))(data), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["class", "number", "survival"])
def test_known_and_new_batches_are_aligned_and_a_new_one_keeps_its_outcome(kind):
    data, outcome = studies([MIXED] * 5 + [{"case": 12}])
    case, new = outcome.codes == 1, last_study(data)
    times = np.where(case, 1, 5) + np.linspace(0, 1, len(case))
    outcome = {"class": outcome, "number": numbers(times), "survival": survival(times, case)}[kind]
    values = correction(data.take(~new), outcome.take(~new))(data)
    assert between_batches(data.matrix(), data.batches) > 0.5
    assert between_batches(values, data.batches) < 0.1
    controls, cases = values[~case].mean(axis=0), values[case & ~new].mean(axis=0)
    towards_cases = (values[new].mean(axis=0) - controls) @ (cases - controls) / np.square(cases - controls).sum()
    assert towards_cases > 0.7  # Centring would give 0.5.


def test_a_new_study_is_never_placed_beyond_a_pure_one():
    data, outcome = studies([MIXED] * 6)
    new, case = last_study(data), outcome.codes == 1
    correct = correction(data.take(~new), outcome.take(~new))
    controls, cases = (correct(data.take(rows & ~new)).mean(axis=0) for rows in (~case, case))
    shifted = data.take(new).with_values({"x": data.matrix()[new] + 3 * (cases - controls)})
    assert (
        0.6 < (correct(shifted).mean(axis=0) - controls) @ (cases - controls) / np.square(cases - controls).sum() < 1.1
    )


def test_a_training_study_of_cases_stays_one():
    data, outcome = studies([MIXED] * 4 + [{"case": 20}])
    values, case, pure = correction(data, outcome)(data), outcome.codes == 1, last_study(data)
    to_cases, to_controls = (
        np.linalg.norm(values[pure].mean(axis=0) - values[rows].mean(axis=0)) for rows in (case & ~pure, ~case)
    )
    assert to_cases < 0.5 * to_controls


def test_a_sample_of_a_known_or_an_unnamed_batch_is_corrected_the_same_alone():
    data, outcome = studies([MIXED] * 3)
    correct = correction(data.take(np.arange(0, 60, 2)), outcome.take(np.arange(0, 60, 2)))
    for cohort in (data, replace(data, batches=data.batches[:0])):
        np.testing.assert_array_equal(correct(cohort)[[41]], correct(cohort.take(np.array([41]))))


@pytest.mark.parametrize("features", [1, 2, 40])
def test_a_batch_of_one_constant_genes_gaps_and_blank_batches_give_numbers(features):
    data, outcome = studies([MIXED, MIXED, {"case": 2}, {"case": 1}, MIXED], genes=40)
    values, batches = data.matrix(), data.batches.copy()
    values[:20, 0], values[20:40, 2], values[::7, 3], values[5] = 4, np.nan, np.nan, np.nan
    values[:, 1], batches[30:33] = np.unique(batches, return_inverse=True)[1] + 0.1, ""
    data, new = replace(data_of(x=values[:, :features]), batches=batches), last_study(data)
    with np.errstate(all="raise", under="ignore"):
        corrected = correction(data.take(~new), outcome.take(~new))(data)
    assert np.isfinite(corrected).all()
    assert np.abs(corrected - corrected.mean(axis=0)).max() < 6
    assert features < 2 or np.ptp(corrected[:, 1]) == 0
    assert features < 3 or np.ptp(corrected[20:40, 2]) == 0


def test_mutations_and_cohorts_without_batches_are_left_alone():
    data, outcome = studies([MIXED] * 2, genes=20)
    calls = replace(data, layers={"x": layer(data.matrix() > data.matrix().mean(axis=0), "mutation")})
    for cohort in (calls, replace(data, batches=data.batches[:0])):
        np.testing.assert_array_equal(correction(cohort, outcome)(cohort), cohort.matrix())


def test_measured_value_equal_to_the_training_mean_is_not_treated_as_missing():
    values = np.random.default_rng(0).normal(size=(60, 10))
    values[:, 0] = np.repeat([0, 1, 2, 0, 1, 2], [15, 10, 5, 5, 10, 15])
    values[3, 1] = np.nan
    data = replace(data_of(x=values), batches=np.repeat(["a", "b"], 30))
    corrected = correction(data, classes([np.nan] * 60, ("A", "B")))(data)
    for rows in (slice(0, 30), slice(30, 60)):
        low, middle, high = np.unique(corrected[rows, 0])
        assert middle == pytest.approx((low + high) / 2, abs=1e-5)
    assert corrected[3, 1] == pytest.approx(np.nanmean(values[:, 1]), abs=0.02)
