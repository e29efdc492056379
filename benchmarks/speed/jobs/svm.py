"""The signature SVM's sweep against scikit-learn's GridSearchCV, on a simulated cohort of the paper's shape.

Each side reads one split's training table and scores the same grid (three strategies, the paper's ten gene counts,
four costs) on the first three of the same ten inner folds, with ANOVA, scaling and SMOTE redone in each fold.
scikit-learn has no SMOTE or ComBat, so it borrows the first, in omicast's environment, and the table is corrected
beforehand for both.
"""

import numpy as np

from benchmarks.speed.harness import Bench, Comparison


def sweep(name, folds):
    from benchmarks.speed.jobs import svm_sides

    return lambda: getattr(svm_sides, name)("training.tsv", folds)


def compare(bench: Bench) -> Comparison:
    from benchmarks.speed.jobs.svm_sides import write_table

    write_table(bench.folder / "training.tsv", bench.size(1, 6))
    folds = bench.size(3, 1)
    own, peer = bench.time(sweep, "shared_kernels", folds, runs=4), bench.time(sweep, "grid_search", folds, runs=1)
    gap = np.abs(own.answer - peer.answer).max()
    return Comparison(
        own, peer, gap < 0.005, f"Both on {folds} of the 10 inner folds; AUCs differ by at most {gap:.1g}"
    )
