"""Runs every method on every given cohort, and prints the table of docs/performance.md.

    python benchmarks/all_methods.py FOLDER COHORT.yaml ... [--methods NAME ...]

Random splits are drawn three times, from seed 0. A second call with the same FOLDER goes on where the first stopped.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from omicast.cohort.file import load_cohort
from omicast.evaluation.design import Design
from omicast.evaluation.scores import Scores
from omicast.evaluation.verdict import contrasts
from omicast.methods.registry import ALWAYS, METHODS
from omicast.methods.stack.conformal import covered

CLAIMS = {
    ("rosmap", "diagnosis", "accuracy"): "iemoif 0.84",
    ("brca", "subtype", "accuracy"): "iemoif 0.87, on other tumours",
}
METRICS = {"class": ("auc", "accuracy"), "number": ("r2",), "survival": ("c_index",)}


def run(path: Path, folder: Path, methods: list[str]) -> Path:
    """Writes the cohort again with all methods, and runs it as far as its scores."""
    cohort = load_cohort(path)
    content = cohort.model_dump(mode="json", by_alias=True, exclude_unset=True) | {"methods": methods, "audit": False}
    for name, spec in cohort.layers.items():
        if spec.plink:
            content["layers"][name]["plink"] = [str(fileset.calls.with_suffix("")) for fileset in spec.plink]
    if not (cohort.validation.split or cohort.validation.leave_out or cohort.batch):
        content["validation"] = {"folds": 5, "repeats": 3, "seed": 0}
    (folder / path.name).write_text(json.dumps(content, indent=1))
    command = [Path(sys.executable).with_name("omicast"), "run", path.name, f"results/{cohort.name}/metrics.tsv"]
    subprocess.run([*command, "--quiet", "all"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder / "results" / cohort.name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cohorts", nargs="+", type=Path)
    parser.add_argument("--methods", nargs="+", default=[name for name in METHODS if name not in ALWAYS])
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    names, ranks, notes = ["clinical", *options.methods], defaultdict(list), []
    print("| Cohort | Metric |", " | ".join(f"`{name}`" for name in names), "| Claimed |")
    print("|---" * (len(names) + 3) + "|")
    for path in options.cohorts:
        results = run(path, options.folder, options.methods)
        scores = {name: Scores.load(file) for name in names if (file := results / name / "scores.safetensors").exists()}
        for outcome in Design.load(results / "design.safetensors").samples.outcomes.values():
            own = {name: one.estimates[outcome.name] for name, one in scores.items() if outcome.name in one.estimates}
            for metric in METRICS[outcome.kind]:
                values = {name: f"{one[metric].value:.3f}" for name, one in own.items()}
                top = max(values.values(), key=float)
                cells = (f"**{top}**" if values.get(name) == top else values.get(name, "") for name in names)
                claim = CLAIMS.get((results.name, outcome.name, metric), "")
                print(f"| {results.name}, {outcome.name} | {metric} |", " | ".join(cells), f"| {claim} |", flush=True)
            leading = {name: one[METRICS[outcome.kind][0]] for name, one in own.items()}
            for name, rank in zip(leading, rankdata([-one.value for one in leading.values()]), strict=True):
                ranks[name].append(rank)
            if stack := leading.pop("stack", None):
                tests = contrasts(leading, stack, METRICS[outcome.kind][0])
                known = scores["stack"].predictions[outcome.name].known()
                notes.append(
                    f"{results.name}, {outcome.name}: stack covers {covered(known.outcome, known.columns):.1%}; "
                    f"better than it by a paired test: {[name for name, test in tests.items() if test.better]}"
                )
    print("| Mean rank | |", " | ".join(f"{np.mean(ranks[name]):.1f}" if ranks[name] else "" for name in names), "| |")
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
