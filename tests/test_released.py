"""Layers and models that a release wrote must open in every later one.

`python tests/test_released.py DIRECTORY` writes the layers, models and predictions of the installed release.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from building import loaded, simulated

from omicast.check import built_layer
from omicast.cohort.data import Data, Layer
from omicast.cohort.file import load_cohort
from omicast.cohort.genotypes import Genotypes, read_genotypes
from omicast.cohort.layer_file import read_layer, write_layer
from omicast.evaluation.genes import with_genes
from omicast.evaluation.saved_model import Model
from omicast.ingest.genotype_layer import build_genotypes
from omicast.methods.registry import METHODS, make_method
from omicast.simulate.assays import Assay
from omicast.simulate.cohort import OUTCOMES
from omicast.simulate.files import write_gene_sets
from omicast.storage import load_tree, save_tree

RELEASED = Path(__file__).parent / "released"
CARDS = sorted(RELEASED.glob("*/*/card.json"))
SMALL_OPTIONS = {
    "forest": {"trees": 10},
    "boosting": {"rounds": 10},
    "iemoif": {"features": 6, "depths": [1], "width": 8, "mlp": 8},
    "widedeep": {"variants": 16, "trees": 10, "wide": 8, "deep": [8, 4]},
    "signature_svm": {"gene_counts": [5, 10]},
    "imodern": {"hidden": [16], "latent": 8, "width": 8},
    "moals": {"members": 2, "encoder": [8], "latent": 8, "head": [4]},
}
ALTERNATIVE_MODELS = {
    "iemoif_paper": ("iemoif", {"preset": "paper", "heads": 2, "epochs": 20, "channels": "per_layer"}),
    "imodern_paper": ("imodern", {"preset": "paper", "epochs": 20}),
    "moals_paper": ("moals", {"preset": "paper", "members": 1, "epochs": [2, 2, 4]}),
    "widedeep_forest": ("widedeep", {"trees": 30, "wide": 1, "deep": [1], "epochs": 1}),
}
"""Options under which a method saves another structure than under its defaults."""


def load_released_samples(release_directory):
    genotypes = read_genotypes(release_directory / "snps.bed")
    rows = np.arange(len(genotypes.ids))
    layers = {}
    for path in sorted(release_directory.glob("*.h5ad")):
        layer = read_layer(path)
        layers[path.stem] = Layer(layer.values[rows], layer.features, layer.kind, rows >= 0)
    covariates = {"age": 40.0 + rows, "sex": np.where(rows % 2, "male", "female")}
    batches = np.where(rows % 2, "north", "elsewhere")
    return Data(layers, rows, covariates, genotypes={"snps": Genotypes(genotypes, rows)}, batches=batches)


def predict_released_samples(model_directory):
    """Return, by outcome, the arrays of the prediction and the mask of recognized training samples."""
    data = load_released_samples(model_directory.parent)
    model = Model.load(model_directory)
    is_training_sample = model.training_samples(data)
    results = {}
    for outcome, pipeline in model.pipelines.items():
        prediction = pipeline.predict(data)
        results[outcome] = {
            "values": prediction.values,
            "times": prediction.times,
            "survival": prediction.survival,
            "trained_on": is_training_sample[outcome],
            **prediction.columns,
        }
    return results


@pytest.mark.parametrize("card", CARDS, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_released_model_reproduces_recorded_predictions(card):
    expected_by_outcome = load_tree(card.parents[1] / "predictions.safetensors")[card.parent.name]
    actual_by_outcome = predict_released_samples(card.parent)
    assert actual_by_outcome.keys() == expected_by_outcome.keys()
    for outcome, record in expected_by_outcome.items():
        # The record of 0.1.0 has the values only.
        expected_arrays = record if isinstance(record, dict) else {"values": record}
        if "sure" in expected_arrays:
            # The one deliberate change: 0.2.0 could mark a sample as both `unlike` and `sure`.
            expected_arrays["sure"] = np.where(expected_arrays["unlike"] == "", expected_arrays["sure"], 0)
        for name, expected in expected_arrays.items():
            actual = actual_by_outcome[outcome][name]
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4, err_msg=f"{outcome}: {name}")
            else:
                np.testing.assert_array_equal(actual, expected, err_msg=f"{outcome}: {name}")


def test_every_method_has_a_released_model():
    assert {json.loads(card.read_text())["method"] for card in CARDS} == set(METHODS)


def write_release(release_directory):
    assays = {
        "rna": Assay("counts", 24, "GENE", planted=3),
        "protein": Assay("protein", 12, "PROT", planted=2, missing=0.05),
    }
    outcomes = OUTCOMES | {"subtype": {"class": "subtype"}}
    models = {name: (name, SMALL_OPTIONS.get(name, {})) for name in METHODS}
    for model_name, (method_name, options) in ALTERNATIVE_MODELS.items():
        models[model_name] = (method_name, SMALL_OPTIONS[method_name] | options)
    with TemporaryDirectory() as temporary_directory:
        work_directory = Path(temporary_directory)
        path = simulated(work_directory, assays, donors=48, effect=2, variants=120, batch="site", outcomes=outcomes)
        data, design = loaded(path)
        genes = data.layers["rna"].features
        write_gene_sets(work_directory / "sets.gmt", {"first": genes[:12], "second": genes[12:]})
        data = with_genes(data, [work_directory / "sets.gmt"], dict.fromkeys(data.names))
        cohort = load_cohort(path)
        build_genotypes(cohort, "snps", release_directory / "snps", work_directory / "qc", only_scored=False)
        for name in assays:
            write_layer(built_layer(cohort, name)[0], release_directory / f"{name}.h5ad")
        for model_name, (method_name, options) in models.items():
            model = Model.fit(method_name, make_method(method_name, options), data, design)
            model.save(release_directory / model_name)
    predictions = {name: predict_released_samples(release_directory / name) for name in models}
    save_tree(predictions, release_directory / "predictions.safetensors")


if __name__ == "__main__":
    write_release(Path(sys.argv[1]))
