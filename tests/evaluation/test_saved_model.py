"""A model folder that is not as it was saved is refused by `omicast check`, and nothing in one is ever run."""

import hashlib
import json
import pickle
import shutil
from pathlib import Path

import pytest
from building import loaded, simulated
from damage import BYTE_KINDS, KINDS, survivors

from omicast.check import check_cohort
from omicast.cohort.file import load_cohort
from omicast.cohort.genotypes import read_genotypes
from omicast.errors import InputError
from omicast.evaluation.saved_model import ABOUT, CARD, WEIGHTS, Model
from omicast.methods.registry import make_method
from omicast.storage import load_tree, save_tree

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    cohort = loaded(simulated(folder, donors=40, apply={"old": "."}, methods="linear"))
    for name in ("linear", "clinical"):
        Model.fit(name, make_method(name, {}), *cohort).save(folder / name)
    simulated(folder, donors=40, apply={"old": "linear"})
    return folder


@pytest.fixture
def model(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy") / "linear"


def refusal(model):
    with pytest.raises(InputError) as caught:
        check_cohort(load_cohort(model.with_name("cohort.yaml")), read_values=False)
    (problem,) = caught.value.problems
    assert problem.startswith(str(model))
    return problem


def edit_card(model, **changes):
    (model / CARD).write_text(json.dumps(json.loads((model / CARD).read_text()) | changes))


def reseal(model):
    edit_card(model, weights_sha256=hashlib.sha256((model / WEIGHTS).read_bytes()).hexdigest())


@pytest.mark.parametrize("file", [CARD, WEIGHTS])
def test_a_missing_file_is_named(model, file):
    (model / file).unlink()
    assert f"it lacks {file}" in refusal(model)


def test_no_cut_or_flipped_weights_load_and_a_damaged_card_only_if_it_says_the_same(model):
    card = Model.load(model).card
    assert list(survivors(model / WEIGHTS, lambda path: Model.load(path.parent), 60, kinds=BYTE_KINDS)) == []
    for damage, found in survivors(
        model / CARD, lambda path: Model.load(path.parent), 300, kinds=KINDS, separator=b":"
    ):
        assert found.card == card, damage


def test_a_damaged_card_of_the_first_release_gets_our_own_error(tmp_path):
    folder = shutil.copytree(RELEASED / "linear", tmp_path / "model")
    outcomes = Model.load(folder).pipelines.keys()
    for damage, found in survivors(folder / CARD, lambda path: Model.load(path.parent), 200, separator=b":"):
        assert found.pipelines.keys() == outcomes, damage


def test_swapped_classes_are_refused_and_a_card_saved_by_an_editor_is_not(model):
    card = json.loads((model / CARD).read_text())
    (model / CARD).write_text(json.dumps(card, indent=4, sort_keys=True), encoding="utf-8-sig", newline="\r\n")
    assert Model.load(model).card["method"] == "linear"
    card["outcomes"]["diagnosis"]["classes"].reverse()
    (model / CARD).write_text(json.dumps(card))
    assert "card.json was changed" in refusal(model)


def test_another_models_weights_are_refused_even_with_their_checksum(model):
    shutil.copy(model.with_name("clinical") / WEIGHTS, model)
    assert "is not the file that was saved" in refusal(model)
    reseal(model)
    assert "card.json was changed" in refusal(model)


def test_a_newer_format_asks_for_an_upgrade(model):
    edit_card(model, format_version=2)
    assert "has format 2, and this release reads up to 1. Upgrade omicast." in refusal(model)


def test_a_genotype_layer_of_a_newer_format_asks_for_an_upgrade(tmp_path):
    for path in RELEASED.glob("snps.*"):
        shutil.copy(path, tmp_path)
    about = tmp_path / "snps.json"
    about.write_text(json.dumps(json.loads(about.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match=r"has format 2.*Upgrade omicast"):
        read_genotypes(tmp_path / "snps.bed")


def test_weights_that_are_a_pickle_are_not_run(model):
    class Marker:
        def __reduce__(self):
            return Path.touch, (model / "ran",)

    (model / WEIGHTS).write_bytes(pickle.dumps(Marker()))
    reseal(model)
    assert "this model is damaged" in refusal(model)
    assert not (model / "ran").exists()


@pytest.mark.parametrize("part", ["method", "step"])
def test_a_name_in_the_folder_is_never_imported(model, monkeypatch, part):
    (model / "planted.py").write_text(f"open({str(model / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(model)
    tree = load_tree(model / WEIGHTS)
    if part == "method":
        tree[ABOUT]["card"]["method"] = "planted:Part"
        edit_card(model, method="planted:Part")
    else:
        tree["diagnosis"][0]["step"] = "planted:Part"
    save_tree(tree, model / WEIGHTS)
    reseal(model)
    assert "uses 'planted:Part', which omicast" in refusal(model)
    assert not (model / "ran").exists()
