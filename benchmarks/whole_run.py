"""Runs cohort files as a user does, and prints each run's time, peak memory and held-out scores.

    python benchmarks/whole_run.py COHORT.yaml ... [--methods NAME ...] [--keep FOLDER]

Memory is the peak, sampled twice a second, of the summed proportional set sizes of the run's processes.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed.harness import OMICAST, watch

METRICS = ("accuracy", "auc", "r2", "c_index")


def timed_run(cohort: Path, folder: Path, *options: str) -> Path:
    """Prints the time and memory, and returns the cohort's results."""
    folder.mkdir(parents=True, exist_ok=True)
    start, command = time.perf_counter(), [OMICAST, "run", cohort.absolute(), "--quiet", "all", *options]
    try:
        peak = watch(command, cwd=folder, stdout=subprocess.DEVNULL)
    except subprocess.CalledProcessError:
        sys.exit(f"{cohort} failed.")
    print(f"{cohort.stem}: {time.perf_counter() - start:.0f} s, {peak / 1e9:.2f} GB", flush=True)
    return folder / "results" / cohort.stem


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def print_scores(results: Path) -> None:
    for row in read_rows(results / "metrics.tsv"):
        if row["metric"] in METRICS and row["method"] != "chance":
            value, low, high = (f"{float(row[key]):.3f}" for key in ("value", "low", "high"))
            print("", *list(row.values())[:6], value, f"({low} to {high})", sep="\t", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="+", type=Path)
    parser.add_argument("--methods", nargs="+", help="in place of each cohort's own")
    parser.add_argument("--keep", type=Path, help="a folder for the results, which are otherwise deleted")
    options = parser.parse_args()
    config = ["--config", f"methods=[{','.join(options.methods)}]"] if options.methods else []
    for cohort in options.cohorts:
        with tempfile.TemporaryDirectory() as scratch:
            print_scores(timed_run(cohort, options.keep or Path(scratch), *config))


if __name__ == "__main__":
    main()
