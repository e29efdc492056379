from dataclasses import replace

import numpy as np
import pytest
from building import loaded, simulated

from omicast.errors import InputError
from omicast.evaluation.compatibility import check_values
from omicast.evaluation.saved_model import Model
from omicast.methods.registry import make_method


def test_a_covariate_in_another_spelling_is_refused_and_a_stray_label_is_named(tmp_path):
    data, design = loaded(simulated(tmp_path))
    model, sexes = Model.fit("clinical", make_method("clinical", {}), data, design), data.covariates["sex"]

    def notes(values):
        return check_values("m", model, replace(data, covariates=data.covariates | {"sex": values}))

    assert notes(np.strings.upper(sexes)) == []
    assert "but the cohort has other. Those count as missing." in notes(np.append(sexes[1:], "other"))[0]
    with pytest.raises(InputError, match="knows the covariate 'sex' as female, male, but the cohort has f, m"):
        notes(sexes.astype("U1"))


@pytest.mark.parametrize("method", ["clinical", "stack"])
def test_a_number_in_another_unit_is_refused_and_an_older_cohort_is_not(tmp_path, method):
    data, design = loaded(simulated(tmp_path, donors=40, outcomes={"onset": {"number": "onset_age"}}))
    model, ages = Model.fit(method, make_method(method, {}), data, design), data.covariates["age"]

    def check(values, rows=40):
        return check_values(
            "m", model, replace(data, covariates=data.covariates | {"age": values}).take(np.arange(rows))
        )

    check(ages + 25), check(ages + 45, rows=1), check(np.full(40, np.nan))
    for values, rows in ((ages * 12, 40), (ages / 12, 40), (ages * 365, 1)):
        with pytest.raises(InputError, match=r"covariate 'age' with mean 6.* Give it in the same unit"):
            check(values, rows)


def test_a_clinical_model_without_its_covariate_is_refused_by_the_check(tmp_path):
    data, design = loaded(simulated(tmp_path))
    model = Model.fit("clinical", make_method("clinical", {}), data, design)
    with pytest.raises(InputError, match="needs the covariate 'age'"):
        check_values("m", model, replace(data, covariates={"sex": data.covariates["sex"]}))


@pytest.fixture(scope="module")
def check_covariate(tmp_path_factory):
    """Return a function that fits a clinical model on one covariate and checks new values of it."""
    path = simulated(tmp_path_factory.mktemp("covariate"), donors=100, outcomes={"onset": {"number": "onset_age"}})
    data, design = loaded(path)

    def check(training_values, new_values, shifts=None):
        training = replace(data, covariates={"x": training_values})
        model = Model.fit("clinical", make_method("clinical", {}), training, design)
        new = replace(data.take(np.arange(len(new_values))), covariates={"x": new_values})
        return check_values("m", model, new, shifts)

    return check


@pytest.mark.parametrize(
    ("draw_values", "factor"),
    [
        pytest.param(lambda rng, size: rng.normal(75, 16, size), 2.2046, id="pounds"),
        pytest.param(lambda rng, size: rng.normal(170, 10, size), 1 / 2.54, id="inches"),
        pytest.param(lambda rng, size: rng.normal(1.7, 0.1, size), 100, id="centimetres"),
        pytest.param(lambda rng, size: rng.exponential(5, size), 12, id="months"),
        pytest.param(lambda rng, size: rng.lognormal(1, 1.1, size), 0.1, id="mg/dL"),
    ],
)
def test_other_unit_is_refused_and_same_unit_is_accepted(check_covariate, draw_values, factor):
    rng = np.random.default_rng(0)
    training_values = draw_values(rng, 100)
    new_values = draw_values(rng, 40)
    assert check_covariate(training_values, new_values) == []
    with pytest.raises(InputError, match=r"covariate 'x'.* same unit"):
        check_covariate(training_values, new_values * factor)


def test_refusal_names_the_key_that_accepts_an_older_cohort(check_covariate):
    ages = np.random.default_rng(0).normal(40, 3, 100)
    with pytest.raises(InputError, match=r"'shifts: \{x: accept\}'"):
        check_covariate(ages, ages + 35)
    (note,) = check_covariate(ages, ages + 35, {"x": "accept"})
    assert "used as given" in note


def test_cohort_of_one_rare_grade_is_accepted(check_covariate):
    assert check_covariate(np.repeat([1.0, 2.0, 3.0], [4, 16, 80]), np.ones(50)) == []
