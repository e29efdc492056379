from dataclasses import replace

import numpy as np
import pytest
from building import classes, data_of, loaded, numbers, survival

from omicast.evaluation.fitting import fit_run
from omicast.evaluation.runs import Run
from omicast.evaluation.saved_model import Model
from omicast.methods.registry import make_method
from omicast.simulate.genotypes import Chip, write_gwas_cohort
from omicast.steps.genotype_scan import GenotypeScan
from omicast.steps.pipeline import Pipeline, total_luck
from omicast.steps.recalibration import FOLDS, Recalibrated, fit_calibrated
from omicast.steps.ridge import Ridge
from omicast.steps.scaling import Standardise
from omicast.steps.selection import ChiSquareSelection

RNG, TRAIN, TEST = np.random.default_rng(0), np.arange(200), np.arange(200, 300)
NOISE = {
    "class": classes(RNG.permutation(300) % 2),
    "number": numbers(RNG.normal(size=300)),
    "survival": survival(RNG.exponential(size=300), RNG.random(300) < 0.7),
}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return loaded(write_gwas_cohort(tmp_path_factory.mktemp("g") / "c.yaml", Chip(2000), people=300))


def claims(prediction):
    return prediction.survival[:, len(prediction.times) // 2] if len(prediction.times) else prediction.values


@pytest.mark.parametrize("kind", NOISE)
def test_variants_of_noise_make_no_confident_prediction_and_the_order_stays(cohort, kind):
    data, scanned = cohort[0], Pipeline([GenotypeScan(count=100), Standardise()], Ridge())
    fitted = fit_calibrated(scanned, data.take(TRAIN), [NOISE[kind].take(TRAIN)], None, 0)["y"]
    before, after = (pipeline.predict(data.take(TEST)) for pipeline in (scanned, fitted))
    assert claims(after).std(axis=0).max() < 0.35 * claims(before).std(axis=0).max()
    assert np.array_equal(before.values.argsort(axis=0), after.values.argsort(axis=0))


@pytest.mark.parametrize(
    ("name", "options"), [("forest", {"trees": 10}), ("moals", {"members": 2, "epochs": (0, 0, 2)})]
)
def test_a_recalibrated_model_is_saved_whole(cohort, name, options, tmp_path, monkeypatch):
    monkeypatch.setattr(GenotypeScan, "_best_count", lambda *_: 60)
    data, design = cohort
    design = replace(design, samples=replace(design.samples, outcomes={"y": NOISE["class"]}))
    model = Model.fit(name, make_method(name, options), data, design)
    model.save(tmp_path)
    again = Model.load(tmp_path).pipelines["y"]
    assert isinstance(again.learner, Recalibrated)
    assert np.array_equal(again.predict(data).values, model.pipelines["y"].predict(data).values)
    assert bool(again.list_retained_values()) == (name == "forest")


def test_variant_is_recalibrated_identically_in_a_shared_job(cohort, monkeypatch):
    monkeypatch.setattr(GenotypeScan, "_best_count", lambda *_: 60)
    scanned_sample_counts = []
    fit_scan = GenotypeScan.fit

    def record_scan(step, data, outcome):
        scanned_sample_counts.append(len(data))
        return fit_scan(step, data, outcome)

    monkeypatch.setattr(GenotypeScan, "fit", record_scan)
    data, design = cohort
    design = replace(design, samples=replace(design.samples, outcomes={"y": NOISE["survival"]}))
    method = make_method("moals", {"compare": True})
    split_count = len(design.splits.by_protocol["held_out"])
    shared_fits = fit_run(method, data, design, Run("pca"), parts=split_count)
    assert {fit["variant"] for fit in shared_fits} == {"pca_forest", "pca_cox"}
    assert len(scanned_sample_counts) == 1 + FOLDS
    for shared_fit in shared_fits:
        (separate_fit,) = fit_run(method, data, design, Run(shared_fit["variant"]), parts=split_count)
        np.testing.assert_equal(shared_fit["prediction"], separate_fit["prediction"])
        assert shared_fit["prediction"]["survival"].std(axis=0).max() < 0.08


def test_a_selection_is_lucky_only_if_it_leaves_features_out_and_finds_nothing():
    values, outcome = np.random.default_rng(1).random((300, 400)), NOISE["class"]

    def lucky(count):
        return total_luck(ChiSquareSelection(count).fit_transform(data_of(a=values), outcome))

    assert (lucky(40) > 0.4, lucky(400)) == (True, 0)
    values[:, 0] += outcome.values
    assert lucky(40) == 0
