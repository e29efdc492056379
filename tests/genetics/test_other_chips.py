"""A saved model on a cohort that was typed on another chip."""

import numpy as np
import pytest
import yaml
from building import loaded
from filesets import read_fileset, write_fileset

from omicast.errors import InputError
from omicast.evaluation.external import apply_model
from omicast.evaluation.runs import EXTERNAL_RUN
from omicast.evaluation.saved_model import Model
from omicast.methods.registry import make_method

pytestmark = pytest.mark.xdist_group("chips")
OPPOSITE = str.maketrans("ACGT", "TGCA")


def cohort_file(folder, genoml, part, prefix, **keys):
    keys |= {"samples": str(genoml / f"{part}_pheno.csv"), "layers": {"snps": {"plink": str(prefix)}}}
    (folder / "c.yaml").write_text(yaml.safe_dump(keys | {"outcomes": {"y": {"class": "PHENO", "positive": "1"}}}))
    return folder / "c.yaml"


@pytest.fixture(scope="module", params=["widedeep", "signature_svm"])
def score(request, shared, tmp_path_factory):
    """Scores the validation set after a change to its calls and variants."""
    folder, genoml = tmp_path_factory.mktemp("genoml"), shared / "data" / "genoml"
    training = loaded(cohort_file(folder, genoml, "training", genoml / "training"))
    Model.fit(request.param, make_method(request.param, {}), *training).save(folder / "model")

    def scored(change=lambda copies, bim: (copies, bim)):
        copies, bim, fam = read_fileset(genoml / "validation")
        prefix = write_fileset(folder / "new", *change(copies, bim), fam)
        path = cohort_file(folder, genoml, "validation", prefix, apply={"saved": "model"})
        return apply_model("saved", Model.load(folder / "model"), *loaded(path))

    return scored


def swapped(copies, bim, rows=slice(None, None, 2)):
    copies[rows] = np.where(copies[rows] < 0, -1, 2 - copies[rows])
    bim.loc[bim.index[rows], ["counted", "other"]] = bim[["other", "counted"]].to_numpy()[rows]
    return copies, bim


def flipped(copies, bim, rows=slice(None)):
    for column in ("counted", "other"):
        bim.loc[bim.index[rows], column] = bim[column][rows].str.translate(OPPOSITE)
    return copies, bim


CHANGES = {
    "swapped": swapped,
    "flipped": flipped,
    "some flipped": lambda *fileset: flipped(*fileset, slice(None, None, 3)),
    "flipped and swapped": lambda *fileset: flipped(*swapped(*fileset)),
    "other ids": lambda copies, bim: (copies, bim.assign(id="x" + bim.id, chrom="chr" + bim.chrom.astype(str))),
    "other order and build": lambda copies, bim: (copies[::-1], bim[::-1].assign(pos=bim.pos + 99)),
}


def test_the_validation_set_is_predicted(score):
    scores = score()
    assert np.ptp(scores.predictions["y"].values[:, 1]) > 0
    assert any("could be aligned" in note for note in scores.notes)


@pytest.mark.parametrize("change", CHANGES)
def test_copies_of_training_genotypes_are_not_scored(change, score):
    """Each of GenoML's 100 validation people has the genotypes of a training person, under another id.

    QC drops one of those from training.
    """
    scores = score(CHANGES[change])
    assert scores.predictions["y"].columns["trained_on"].sum() == 99
    assert scores.find("y", "auc", EXTERNAL_RUN) is None


@pytest.mark.parametrize("change", CHANGES)
def test_alleles_strands_and_ids_change_no_prediction(change, score):
    np.testing.assert_allclose(score(CHANGES[change]).predictions["y"].values, score().predictions["y"].values, 1e-5)


def test_a_chip_without_the_models_variants_is_refused(score):
    with pytest.raises(InputError, match=r"only 0 of its \d+ variants? for 'y' can be read"):
        score(lambda copies, bim: (copies, bim.assign(id="x" + bim.id, pos=bim.pos + 1)))
