"""Small cohorts, outcomes and layers for the tests."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from omicast.check import built_layer
from omicast.cohort.data import Data, Layer, join_layers
from omicast.cohort.file import load_cohort
from omicast.cohort.outcome import Outcome
from omicast.cohort.samples import Samples
from omicast.evaluation.claims import evaluate_claims
from omicast.evaluation.contest import build_contests
from omicast.evaluation.design import make_design
from omicast.simulate.assays import Assay
from omicast.simulate.cohort import write_cohort

ASSAYS = {
    "rna": Assay("counts", 150, "GENE", planted=8),
    "protein": Assay("protein", 30, "PROT", planted=3, lacking=0.15, missing=0.03),
}


def simulated(folder, assays=ASSAYS, name="cohort", **keys):
    return write_cohort(folder / f"{name}.yaml", assays, **{"donors": 90, "validation": {"folds": 3}} | keys)


def loaded(path):
    """A cohort file's data and design, without the workflow."""
    cohort = load_cohort(path)
    layers = {name: built_layer(cohort, name)[0] for name in cohort.layers}
    design = make_design(cohort, layers)
    return join_layers(design.samples, layers), design


def compute_claims(design, scores, saved_models=()):
    return evaluate_claims(build_contests(design, scores, saved_models), design)


def classes(codes, names=None):
    codes = np.asarray(codes, float)
    names = names or tuple("ABCDEFG"[: max(int(np.nanmax(codes)) + 1, 2)])
    return Outcome("y", "class", codes, np.zeros(len(codes), bool), names, ("y",))


def numbers(values):
    return Outcome("y", "number", np.asarray(values, float), np.zeros(len(values), bool), (), ("y",))


def survival(times, events):
    return Outcome("y", "survival", np.asarray(times, float), np.asarray(events, bool), (), ("time", "event"))


def layer(values, kind="numeric", features=None):
    values = np.asarray(values, np.float32)
    names = np.array(features or [f"f{index:04d}" for index in range(values.shape[1])])
    return Layer(values, names, kind, ~np.isnan(values).all(axis=1))


def data_of(donors=None, **layers):
    layers = {name: one if isinstance(one, Layer) else layer(one) for name, one in layers.items()}
    count = len(next(iter(layers.values())).values)
    return Data(layers, np.arange(count) if donors is None else np.asarray(donors))


def samples_of(outcome, donors=None, batches=None, groups=None):
    count = len(outcome.values)
    batches, groups = (np.array([""] * count if text is None else list(text)) for text in (batches, groups))
    donors = np.arange(count) if donors is None else np.asarray(donors)
    return Samples(np.strings.mod("s%03d", np.arange(count)), donors, batches, {"y": outcome}, {}, groups, {}, ())


def command(name):
    return str(Path(sys.executable).with_name(name))


def run(folder, *words, program="omicast", status=0):
    """What a user sees on typing a command in a folder."""
    done = subprocess.run([command(program), *map(str, words)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def table(path):
    return pd.read_csv(path, sep="\t", dtype={"sample": str})


def edit_table(path, change):
    change(pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)).to_csv(path, sep="\t", index=False)
