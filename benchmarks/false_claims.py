"""Counts how often `omics_signal` is supported on simulated cohorts, with default settings.

    python benchmarks/false_claims.py [DESIGN ...] [--cohorts N] [--first-seed N] [--auc 0.65] [--processes N]

Without `--auc` the layers hold no signal, and every claim is false. With it, they hold a signal whose best possible
AUC is that value, and the counts are power. Each cohort is written as files and read, split, fitted and scored by the
code of the workflow's jobs. For comparison, the same predictions are tested against chance by a paired bootstrap
with no adjustment for confounders, studies or outcomes. The last column is the fraction of the 95% intervals in
`metrics.tsv` that contain chance, which is their coverage in a design without a confounder or a signal.
"""

import argparse
import os
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import NormalDist
from tempfile import TemporaryDirectory

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

import numpy as np

from omicast.check import built_layer
from omicast.cohort.data import join_layers
from omicast.cohort.file import load_cohort
from omicast.errors import InputError
from omicast.evaluation.claims import OMICS_SIGNAL, Status, evaluate_claims
from omicast.evaluation.contest import Contest, build_contests
from omicast.evaluation.design import make_design
from omicast.evaluation.fitting import fit_run
from omicast.evaluation.runs import MAIN_RUN
from omicast.evaluation.scores import score_runs
from omicast.evaluation.verdict import contrasts
from omicast.methods.registry import chosen_methods
from omicast.simulate import traps

DESIGNS = {
    **{f"class_{count}": partial(traps.simulate_classes, sample_count=count) for count in (10, 100, 400)},
    "rare_class_100": partial(traps.simulate_classes, sample_count=100, prevalence=0.12),
    **{f"number_{count}": partial(traps.simulate_numbers, sample_count=count) for count in (10, 100, 400)},
    **{f"survival_{count}": partial(traps.simulate_survival, sample_count=count) for count in (20, 200)},
    "several_outcomes": traps.simulate_several_outcomes,
    **traps.TRAP_DESIGNS,
}
COLUMNS = ("design", "cohorts", "refused", "omics_signal", "bootstrap_against_chance", "interval_has_chance")


def passes_unadjusted_bootstrap(contest: Contest) -> bool:
    estimates = {name: replace(contest.estimate(name), jackknife_values=np.empty(0)) for name in contest.models}
    chance = estimates.pop("chance")
    return contrasts(estimates, chance, contest.metric)[contest.winner].better


def run_cohort(design_name: str, effect: float, seed: int) -> tuple[bool, bool, bool, bool]:
    """Return the last four of `COLUMNS` for one simulated cohort."""
    rng = np.random.default_rng([seed, zlib.crc32(design_name.encode())])
    with TemporaryDirectory() as directory:
        cohort = load_cohort(DESIGNS[design_name](rng, effect).write(Path(directory)))
        try:
            layers = {name: built_layer(cohort, name)[0] for name in cohort.layers}
            design = make_design(cohort, layers)
        except InputError:
            return True, False, False, False
    data = join_layers(design.samples, layers)
    methods = chosen_methods(cohort)[0]
    if not cohort.covariates:
        del methods["clinical"]
    scores = [score_runs(name, design, {MAIN_RUN: fit_run(method, data, design)}) for name, method in methods.items()]
    contests = build_contests(design, scores)
    claims = evaluate_claims(contests, design)
    is_supported = any(row.claim == OMICS_SIGNAL and row.is_supported for row in claims.rows)
    testable = [contest for index, contest in enumerate(contests) if claims.get_pair(index)[0].status != Status.TOO_FEW]
    low, high = contests[0].estimate(list(methods)[-1]).interval
    contains_chance = low <= contests[0].get_chance_estimate().value <= high
    return False, is_supported, any(map(passes_unadjusted_bootstrap, testable)), contains_chance


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("designs", nargs="*", choices=list(DESIGNS), metavar="DESIGN", help=" ".join(DESIGNS))
    parser.add_argument("--cohorts", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--auc", type=float, default=0.5)
    parser.add_argument("--processes", type=int, default=os.process_cpu_count())
    options = parser.parse_args()
    effect = 2**0.5 * NormalDist().inv_cdf(options.auc)
    seeds = range(options.first_seed, options.first_seed + options.cohorts)
    print(*COLUMNS, sep="\t")
    with ProcessPoolExecutor(options.processes) as pool:
        for name in options.designs or DESIGNS:
            fractions = np.mean(list(pool.map(partial(run_cohort, name, effect), seeds)), axis=0)
            print(name, options.cohorts, *(f"{fraction:.1%}" for fraction in fractions), sep="\t", flush=True)


if __name__ == "__main__":
    main()
