from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from building import classes, data_of, numbers, survival

from omicast.evaluation.saved_model import Model
from omicast.methods.registry import make_method

RELEASE_DIRECTORY = Path(__file__).parents[1] / "released" / "0.2.0"
VALUES = np.random.default_rng(0).normal(size=(40, 5))
DATA = data_of(x=VALUES)
OUTCOMES = {
    "class": classes(np.arange(40) % 2),
    "number": numbers(VALUES.sum(axis=1)),
    "survival": survival(np.arange(1, 41), np.arange(40) % 3 > 0),
}


def list_retained_values(method_name, data, kind):
    pipeline = make_method(method_name, {}).pipeline("default", data.names, 0)
    return pipeline.fit(data, OUTCOMES[kind]).list_retained_values()


@pytest.mark.parametrize(("method_name", "kind"), [("chance", "number"), ("chance", "class"), ("linear", "class")])
def test_model_of_means_and_weights_discloses_nothing(method_name, kind):
    assert list_retained_values(method_name, DATA, kind) == []


@pytest.mark.parametrize(
    ("method_name", "kind", "expected"),
    [("chance", "survival", "event times"), ("linear", "survival", "event times"), ("linear", "number", "maximum")],
)
def test_outcome_values_are_disclosed(method_name, kind, expected):
    (description,) = list_retained_values(method_name, DATA, kind)
    assert expected in description


def test_text_covariates_are_disclosed_by_name():
    covariates = {"family": np.strings.mod("F%d", np.arange(40) // 4), "age": VALUES[:, 0]}
    (description,) = list_retained_values("clinical", replace(DATA, covariates=covariates), "class")
    assert "'family'" in description


def test_batch_names_are_disclosed():
    data = replace(DATA, batches=np.repeat(["north", "south"], 20))
    assert "batch names" in list_retained_values("linear", data, "class")[0]


@pytest.mark.parametrize(
    ("model_name", "expected"),
    [
        ("widedeep_forest", "split points"),
        ("widedeep", "quantiles or extremes"),
        ("iemoif", "each feature's minimum and maximum"),
        ("imodern", "event times"),
        ("moals", "event times"),
        ("stack", "kernel regression"),
        ("stack", "split points"),
    ],
)
def test_nested_and_method_specific_values_are_disclosed(model_name, expected):
    pipelines = Model.load(RELEASE_DIRECTORY / model_name).pipelines.values()
    assert any(expected in description for pipeline in pipelines for description in pipeline.list_retained_values())
