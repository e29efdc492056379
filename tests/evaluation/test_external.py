from dataclasses import replace

import pandas as pd
import pytest
from building import edit_table, loaded, simulated

from omicast.check import check_cohort
from omicast.cohort.file import load_cohort
from omicast.errors import InputError
from omicast.evaluation.external import apply_model
from omicast.evaluation.runs import EXTERNAL_RUN
from omicast.evaluation.saved_model import Model
from omicast.methods.registry import make_method


def ids(first, last):
    return [f"S{number:04d}" for number in range(first, last + 1)]


@pytest.fixture
def saved(tmp_path):
    training = simulated(tmp_path, donors=180, effect=2.5, where={"sample": ids(91, 180)})
    Model.fit("linear", make_method("linear", {}), *loaded(training)).save(tmp_path / "model")
    return tmp_path / "model"


NEW = {"sample": ids(1, 90)}


def new_cohort(saved, **keys):
    return simulated(
        saved.parent, name="new", donors=180, effect=2.5, **{"apply": {"old": "model"}, "where": NEW} | keys
    )


def applied(path):
    check_cohort(load_cohort(path), read_values=True)
    return apply_model("old", Model.load(path.parent / "model"), *loaded(path))


def test_another_positive_class_and_letter_case_give_the_same_scores(saved):
    expected = applied(new_cohort(saved)).find("diagnosis", "auc", EXTERNAL_RUN)
    path = new_cohort(saved, outcomes={"diagnosis": {"class": "diagnosis", "positive": "control"}})
    edit_table(path.with_name("samples.tsv"), lambda sheet: sheet.assign(diagnosis=sheet.diagnosis.str.upper()))
    assert applied(path).find("diagnosis", "auc", EXTERNAL_RUN) == expected
    assert expected.low > 0.6


def test_cases_only_and_a_single_sample_get_the_same_predictions(saved):
    everyone = applied(new_cohort(saved)).predictions
    cases = applied(new_cohort(saved, where=NEW | {"diagnosis": "case"}))
    assert cases.predictions["onset"].values == pytest.approx(
        everyone["onset"].values[everyone["diagnosis"].outcome.codes == 1]
    )
    assert cases.find("diagnosis", "auc", EXTERNAL_RUN) is None
    assert cases.find("diagnosis", "recall", EXTERNAL_RUN).value == pytest.approx(
        (cases.predictions["diagnosis"].values[:, 1] > 0.5).mean()
    )
    alone = applied(new_cohort(saved, where={"sample": "S0002"})).predictions["survival"]
    assert alone.surviving == pytest.approx(everyone["survival"].surviving[1:2])


def test_features_in_another_order_and_extra_ones_change_no_prediction(saved):
    path = new_cohort(saved)
    expected = applied(path).predictions
    for name in ("rna", "protein"):
        edit_table(
            path.with_name(f"{name}.tsv"),
            lambda own: pd.concat([own, own[:25].assign(feature="new" + own.feature)]).sample(frac=1, random_state=0),
        )
    for name, found in applied(path).predictions.items():
        assert found.values == pytest.approx(expected[name].values, rel=1e-4, abs=1e-5)


def test_training_samples_are_recognised_under_other_ids_and_left_out_of_the_scores(saved):
    expected = applied(new_cohort(saved))
    path = new_cohort(saved, where=None)
    edit_table(path.with_name("samples.tsv"), lambda sheet: sheet.assign(sample="x" + sheet["sample"]))
    for name in ("rna", "protein"):
        edit_table(path.with_name(f"{name}.tsv"), lambda own: own[::-1].add_prefix("x"))
    scores = applied(path)
    assert scores.predictions["diagnosis"].columns["trained_on"].tolist() == [0] * 90 + [1] * 90
    assert scores.predictions["diagnosis"].outcome.known.all()
    assert "trained on 90 of these 180 samples" in scores.notes[0]
    for outcome, metric in (("diagnosis", "auc"), ("onset", "r2"), ("survival", "c_index")):
        found, alone = (one.find(outcome, metric, EXTERNAL_RUN) for one in (scores, expected))
        assert (found.value, found.n) == (pytest.approx(alone.value), alone.n)
    assert applied(new_cohort(saved, where={"sample": ids(91, 180)})).metrics == []


def test_missing_features_and_an_absent_layer_are_imputed_and_reported(saved):
    path = new_cohort(saved, layers={"rna": {"table": "rna.tsv", "kind": "counts"}})
    edit_table(path.with_name("rna.tsv"), lambda rna: rna[30:])
    scores = applied(path)
    assert "The layer 'protein' is absent" in scores.notes[0]
    assert "120 were found, in 90 of 90 samples; 20.0% of the layer was imputed" in scores.notes[1]
    assert scores.find("diagnosis", "auc", EXTERNAL_RUN).low > 0.5


def test_too_few_features_are_refused_with_examples(saved):
    path = new_cohort(saved)
    edit_table(path.with_name("rna.tsv"), lambda rna: rna.assign(feature=rna.feature + ".1"))
    with pytest.raises(InputError, match=r"only 0 of its 150 .* lacks GENE0001, .* has GENE0001\.1"):
        applied(path)


def test_a_layer_that_lacks_the_chosen_features_is_refused_though_most_are_there(tmp_path):
    path = simulated(tmp_path, outcomes={"diagnosis": {"class": "diagnosis"}})
    data, design = loaded(path)
    model = Model.fit("iemoif", make_method("iemoif", {"features": 10, "depths": [1], "epochs": 1}), data, design)
    chosen = model.pipelines["diagnosis"].transform(data).layers["rna"].features
    edit_table(path.with_name("rna.tsv"), lambda rna: rna[~rna.feature.isin(chosen)])
    with pytest.raises(InputError, match=f"lacks {len(chosen)} of the {len(chosen)} features that the model chose"):
        apply_model("old", model, *loaded(path))


@pytest.mark.parametrize("rescale", [lambda v: v + 12, lambda v: v * 20])
def test_another_scale_is_refused(saved, rescale):
    data, design = loaded(new_cohort(saved))
    protein = replace(data.layers["protein"], values=rescale(data.layers["protein"].values))
    with pytest.raises(InputError, match="'protein': it is on another scale"):
        apply_model("old", Model.load(saved), replace(data, layers=data.layers | {"protein": protein}), design)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"layers": {"mrna": {"table": "rna.tsv"}}}, "needs at least half of its layers, which are protein, rna"),
        (
            {"layers": {"rna": {"table": "rna.tsv"}}},
            "learned the layer 'rna' as kind 'counts', but here it is 'numeric'",
        ),
        ({"outcomes": {"dx": {"class": "diagnosis"}}}, "Give the outcome the model's name"),
        ({"outcomes": {"diagnosis": {"class": "subtype"}}}, "knows the classes control, case .* has A, B, C"),
        ({"outcomes": {"diagnosis": {"number": "age"}}}, "predicts 'diagnosis' as a class, not a number"),
        ({"apply": {"linear": "model"}}, "omicast keeps this name"),
    ],
)
def test_a_cohort_that_does_not_fit_the_model_is_refused_before_any_job(saved, keys, message):
    with pytest.raises(InputError, match=message):
        check_cohort(load_cohort(new_cohort(saved, **keys)), read_values=False)
