"""Whole commands, from tables to a tuned model's score on one split: `stack` against flexynesis's DirectPred.

flexynesis reads only clean matrices and drops samples that lack a layer. So both get the cohort's layers
as omicast normalises them, for the samples that are in all, with the class outcome alone and a stratified
70:30 split from seed 0. flexynesis gets 10 of its default 100 tuning rounds, and is spared its search for markers.
"""

import json
import os
import shutil
import sys
from pathlib import Path

from benchmarks.speed.harness import CORES, OMICAST, Bench, Comparison, call

THREADS = {"rosmap": 1, "lgg": CORES, "brca": CORES}
"""For flexynesis. Its networks for ROSMAP are so small that it is faster on one."""


def write_tables(path, folder, features):
    import numpy as np
    import pandas as pd
    from sklearn.model_selection import train_test_split

    from benchmarks.speed.cohorts import load

    design, data = load(path)
    outcome = next(one for one in design.samples.outcomes.values() if one.kind == "class")
    # flexynesis also drops a sample whose values in a layer are all alike.
    varied = [(layer.values > np.fmin.reduce(layer.values, axis=1)[:, None]).any(1) for layer in data.layers.values()]
    rows = np.flatnonzero(np.all([outcome.known, *varied], axis=0))
    ids, labels = design.samples.ids[rows], np.array(outcome.classes)[outcome.take(rows).codes]
    test = train_test_split(ids, test_size=0.3, stratify=labels, random_state=0)[1]
    sheet = pd.DataFrame({"label": labels, "role": np.where(np.isin(ids, test), "test", "train")}, ids)
    for role in ("train", "test"):
        (folder / role).mkdir(parents=True)
        sheet.loc[sheet["role"] == role, ["label"]].to_csv(folder / role / "clin.csv")
    sheet.to_csv(folder / "samples.csv", index_label="sample")
    for name, layer in data.layers.items():
        table = pd.DataFrame(layer.values[rows].T, layer.features, ids)[:features]
        table.to_csv(folder / f"{name}.csv")
        for role in ("train", "test"):
            table.loc[:, sheet["role"] == role].to_csv(folder / role / f"{name}.csv")
    cohort = {"samples": "samples.csv", "layers": {name: {"table": f"{name}.csv"} for name in data.layers}}
    cohort |= {"outcomes": {"label": {"class": "label"}}, "validation": {"split": "role"}, "methods": ["stack"]}
    (folder / "cohort.yaml").write_text(json.dumps(cohort))
    return sheet["label"], list(data.layers)


def ours(folder):
    def work():
        for name in ("results", ".snakemake"):
            shutil.rmtree(folder / name, ignore_errors=True)
        targets = "results/cohort/metrics.tsv", "results/cohort/stack/predictions.tsv"
        call(OMICAST, "run", "cohort.yaml", *targets, "--cores", CORES, cwd=folder)

    return work


def flexynesis(folder, layers, rounds, threads):
    # Its own --threads does not reach torch.
    os.environ["OMP_NUM_THREADS"] = str(threads)
    # Untimed, so that its libraries too are compiled and in the page cache.
    call(sys.executable, "-c", "import flexynesis.main")
    words = ["--data_path", ".", "--data_types", ",".join(layers), "--target_variables", "label", "--outdir", "."]
    words += ["--model_class", "DirectPred", "--hpo_iter", rounds, "--disable_marker_finding"]
    words += ["--device", "cpu", "--threads", CORES]
    return lambda: call(Path(sys.executable).with_name("flexynesis"), *words, cwd=folder)


def scores(chances, labels):
    """The mean AUC of each class against the rest, and the accuracy."""
    from sklearn.metrics import roc_auc_score

    truth = labels[chances.index]
    auc = sum(roc_auc_score(truth == name, chances[name]) for name in chances) / chances.shape[1]
    return auc, (chances.idxmax(axis=1) == truth).mean()


def compare(name: str, bench: Bench) -> Comparison:
    import pandas as pd

    folder = bench.folder / f"stack_{name}"
    labels, layers = write_tables(bench.cohort(name), folder, bench.size(None, 30))
    own = bench.time(ours, folder, runs=bench.size(2, 1))
    peer = bench.time_peer(flexynesis, folder, layers, bench.size(10, 1), THREADS[name], runs=1)
    theirs = pd.read_csv(folder / "job.predicted_labels.csv").query("split == 'test'")
    theirs = theirs.pivot(index="sample_id", columns="class_label", values="probability")
    predicted = pd.read_csv(folder / "results/cohort/stack/predictions.tsv", sep="\t", index_col="sample")
    predicted = predicted.rename(columns=lambda title: title.removeprefix("p_")).loc[theirs.index, theirs.columns]
    (auc, accuracy), (their_auc, their_accuracy) = scores(predicted, labels), scores(theirs, labels)
    # Two models never give the same predictions, but a gap this wide means that one side did not do the job.
    agree = abs(auc - their_auc) < 0.15
    note = (
        f"AUC {auc:.3f} against its {their_auc:.3f}, accuracy {accuracy:.3f} against {their_accuracy:.3f}, "
        f"on {len(theirs)} of {len(labels)} samples; whole commands"
    )
    return Comparison(own, peer, agree, note, lower_score=auc < their_auc)
