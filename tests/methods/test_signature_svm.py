from dataclasses import replace

import numpy as np
import pytest
from building import compute_claims, loaded
from many_studies import MIXED, last_study, studies
from sklearn.metrics import roc_auc_score, roc_curve

from omicast.errors import InputError
from omicast.evaluation.fitting import fit_run
from omicast.evaluation.runs import MAIN_RUN, Run
from omicast.evaluation.scores import score_runs
from omicast.methods.registry import make_method
from omicast.methods.signature_svm import sweep
from omicast.methods.signature_svm.method import listed_genes
from omicast.simulate.studies import draw_studies, paper_layout, write_studies

QUICK = {"inner_folds": 4}


def fitted(data, outcome, name="signature_svm", variant="default", **options):
    options = QUICK | options if name == "signature_svm" else options
    return make_method(name, options).pipeline(variant, ["x"], 0).fit(data, outcome)


@pytest.mark.parametrize("name", ["signature_svm", "linear"])
@pytest.mark.parametrize("label", ["case", "control"])
def test_a_new_study_of_one_class_is_called_as_that_class_together_and_array_by_array(name, label):
    right = []
    for seed in range(3):
        data, outcome = studies([MIXED] * 6 + [{label: 15}], genes=1000, seed=seed)
        new = last_study(data)
        model = fitted(data.take(~new), outcome.take(~new), name)
        alone = [model.predict(data.take(np.array([row]))).values[0] for row in np.flatnonzero(new)]
        right.append(np.argmax([model.predict(data.take(new)).values, alone], axis=-1) == outcome.codes[new])
    assert np.mean(right, axis=(0, 2)).min() > 0.9


@pytest.mark.parametrize("validation", [{"leave_out": "study"}, {"folds": 3}])
def test_held_out_labels_change_no_prediction_unless_as_published(validation, tmp_path):
    path = write_studies(
        tmp_path / "c.yaml",
        draw_studies([MIXED, MIXED, {"case": 14, "control": 4}], 100, effect=2),
        validation=validation,
    )
    (data, design), method = loaded(path), make_method("signature_svm", QUICK)
    for run, same in ((MAIN_RUN, True), (Run(protocol="as_published"), False)):
        test, outcome = design.splits.by_protocol[run.protocol][-1].test, design.samples.outcomes["diagnosis"]
        flipped = replace(
            outcome, values=np.where(np.isin(np.arange(len(data)), test), 1 - outcome.values, outcome.values)
        )
        other = replace(design, samples=replace(design.samples, outcomes={"diagnosis": flipped}))
        before, after = (fit_run(method, data, one, run)[-1]["prediction"]["values"] for one in (design, other))
        assert np.array_equal(before, after) == same


@pytest.mark.parametrize("validation", [{"leave_out": "study"}, {"folds": 4}])
@pytest.mark.parametrize(("few", "effect", "believed"), [(0, 0, False), (3, 0, False), (3, 2, True)])
def test_a_signature_is_believed_only_if_it_holds_within_studies(validation, few, effect, believed, tmp_path):
    layout = [{"case": 15, "control": few}, {"case": few, "control": 15}] * 3
    drawn = draw_studies(layout, 200, effect=effect, planted=40)
    data, design = loaded(write_studies(tmp_path / "c.yaml", drawn, validation=validation))
    assert design.confounded == ["diagnosis"]
    scores = score_runs("svm", design, {MAIN_RUN: fit_run(make_method("signature_svm", QUICK), data, design)})
    assert compute_claims(design, [scores]).rows[1].is_supported == believed


def test_a_model_that_learned_the_study_is_not_believed(tmp_path):
    drawn = draw_studies([{"case": 17, "control": 3}, {"case": 3, "control": 17}] * 3, 200, effect=0)
    data, design = loaded(write_studies(tmp_path / "c.yaml", drawn, validation={"folds": 4}))
    uncorrected = replace(data, batches=data.batches[:0])
    scores = score_runs("linear", design, {MAIN_RUN: fit_run(make_method("linear", {}), uncorrected, design)})
    assert scores.find("diagnosis", "auc").low > 0.6
    assert "confounded with the batch" in compute_claims(design, [scores]).get_interpretation_warning(
        "linear", "diagnosis"
    )


def test_the_paper_preset_keeps_500_genes_of_classes_at_twice_the_mean_size():
    data, outcome = studies([{"a": 9, "control": 12}, {"b": 5, "control": 10}], genes=600)
    learner = fitted(data, outcome, preset="paper").learner
    assert (learner.counts_, learner.vectors_.shape) == ([100, 200, 300, 400, 500, 600], (72, 500))


def test_a_few_strong_genes_give_a_short_signature_and_a_flat_curve_the_papers():
    data, outcome = studies([MIXED] * 6, genes=1000, planted=8, effect=3)
    assert fitted(data, outcome).learner.genes_ <= 50
    assert sweep.levelled_count([10, 100, 500, 1000], np.array([1, 2.1, 2, 2.1]), 100) == 500


@pytest.mark.parametrize("variant", ["unchanged", "mean", "twice_mean", "no_batch_correction"])
def test_each_comparison_changes_what_it_names(variant):
    model = fitted(*studies([{"case": 5, "control": 15}] * 2, genes=50), variant=variant)
    assert ("batch_correction" in [step.name for step in model.steps]) == (variant != "no_batch_correction")
    assert len(model.learner.vectors_) in ({"unchanged": [40], "mean": [40], "twice_mean": [80]}.get(variant, [40, 80]))
    assert variant in (model.learner.strategy_, "no_batch_correction")


def test_a_class_of_one_training_sample_or_of_none_gives_probabilities():
    data, outcome = studies([{"a": 6, "b": 1, "control": 6}, {"a": 4, "c": 3, "control": 4}], genes=30)
    new = last_study(data)
    model = fitted(data.take(~new), outcome.take(~new))
    np.testing.assert_allclose(model.predict(data.take(new)).values.sum(axis=1), 1)
    assert np.isfinite(model.explain(data.take(new), outcome.take(new))[1]["against_rest"]).all()


def test_auc_and_youden_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    truth = np.eye(3)[rng.integers(3, size=200)]
    scores = (truth + rng.normal(size=(200, 3))).round(1)
    assert sweep.multiclass_auc(*sweep.ordered_pairs(scores, truth)) == pytest.approx(roc_auc_score(truth, scores))
    false, true, thresholds = roc_curve(truth[:, 0], scores[:, 0])
    assert sweep.youden_threshold(scores[:, 0], truth[:, 0]) == pytest.approx(
        thresholds[np.argmax(true - false)] - 0.05
    )


def test_mistaken_options_are_named(tmp_path):
    with pytest.raises(InputError, match="must be one of 'strategies'"):
        make_method("signature_svm", {"preset": "paper", "strategies": ["mean"]})
    (tmp_path / "sets.gmt").write_text("MUSCLE\t\tACTA1\tDMD\n")
    assert listed_genes("MUSCLE", [tmp_path / "sets.gmt"]) == listed_genes(["DMD", "ACTA1"], [])
    with pytest.raises(InputError, match=r"no file under 'gene_sets' has a set named 'MUSCEL'.*MUSCLE"):
        listed_genes("MUSCEL", [tmp_path / "sets.gmt"])


def test_the_simulated_cohort_has_the_papers_shape():
    drawn = draw_studies(paper_layout(), 50)
    assert len(set(drawn.studies)) == 42
    assert sorted(np.unique(drawn.labels, return_counts=True)[1]) == [49, 121, 123, 145, 386, 436]
