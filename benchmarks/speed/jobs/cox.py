"""Univariate Cox models of 20,000 features in 419 patients, from a binary file to Wald and score p-values."""

from dataclasses import replace

import numpy as np

from benchmarks.speed.harness import CORES, Bench, Comparison, printed

PATIENTS = 419
R_SCRIPT = """
library(survival); library(parallel)
sizes <- as.integer(commandArgs(TRUE)); start <- Sys.time()
all <- matrix(readBin("cox.bin", "double", sizes[1] * (sizes[2] + 2)), sizes[1])
y <- Surv(all[, 1], all[, 2]); control <- coxph.control()
p <- mclapply(2 + seq_len(sizes[2]), mc.cores = sizes[3], function(j) {
    fit <- coxph.fit(all[, j, drop = FALSE], y, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)
    c(fit$coefficients^2 / fit$var[1], fit$score)
})
p <- pchisq(unlist(p), 1, lower.tail = FALSE)
cat(as.numeric(Sys.time() - start, units = "secs")); writeBin(unname(p), "cox_p.bin")
"""


def ours():
    from omicast.stats.cox import cox_screen

    def work():
        read = np.memmap("cox.bin", np.float64, "c").reshape(-1, PATIENTS)
        screen = cox_screen(read[2:].T, read[0], read[1] > 0)
        return screen.wald_p, screen.score_p

    return work


def coxph(features):
    """R gives its own time, which leaves out its start."""
    return lambda: float(printed("Rscript", "cox.R", PATIENTS, features, CORES))


def compare(bench: Bench) -> Comparison:
    bench.need("Rscript")
    rng, features = np.random.default_rng(0), bench.size(20_000, 100)
    risk, last_seen = rng.standard_normal(PATIENTS), rng.uniform(100, 2500, PATIENTS)
    death = rng.exponential(4000 * np.exp(-risk))
    values = rng.standard_normal((features, PATIENTS)) + rng.normal(0, 0.3, (features, 1)) * risk
    np.vstack([np.minimum(death, last_seen).round(), death <= last_seen, values]).tofile(bench.folder / "cox.bin")
    (bench.folder / "cox.R").write_text(R_SCRIPT)
    own, peer = bench.time(ours, runs=8), bench.time(coxph, features, runs=2)
    gap = np.abs(np.log(own.answer / np.fromfile(bench.folder / "cox_p.bin").reshape(-1, 2).T)).max()
    return Comparison(own, replace(peer, seconds=peer.answer), gap < 1e-3, f"p-values differ by a share of {gap:.1g}")
