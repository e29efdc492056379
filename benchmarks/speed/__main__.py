"""Times each job and its peer in turn, on the same input and the same two cores, and compares their answers.

    make bench [JOBS="scan table-rows"] [COHORTS=FOLDER] [PLINK2=PROGRAM]
    python -m benchmarks.speed [JOB ...] [--cohorts FOLDER] [--tiny]

The table grows in results/speed/speed.md, beside a log of each row. The status is 1 if a row failed or disagreed.
"""

import argparse
import os
import sys
import time
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.harness import CORES, ROOT, Bench, Comparison, Unavailable
from benchmarks.speed.rows import ROWS, Row

HEADER = ["Job", "Peer", "Peer's time", "Our time", "Ratio", "Target", "Met"]
HEADER += ["Our start-up", "Peer's GB", "Our GB", "Notes"]


def verdict(row: Row, found: Comparison) -> str:
    if found.agree is not None and not found.agree:
        return "failed: the answers differ"
    if found.peer.seconds < row.target * found.ours.seconds:
        return "no"
    if found.lower_score:
        return "no: lower score"
    if found.ours.peak > row.memory:
        return "no: memory"
    return "in time only" if found.agree is None else "yes"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def measured(row: Row, bench: Bench) -> dict[str, str]:
    """The cells that depend on the run."""
    try:
        found = row.compare(bench)
    except Unavailable as reason:
        return {"Met": "not run", "Notes": str(reason)}
    except Exception as error:
        with bench.log.open("a") as log:
            traceback.print_exc(file=log)
        return {"Met": "failed", "Notes": f"{type(error).__name__}; see {bench.log.name}"}
    ours, peer = found.ours, found.peer
    return {
        "Peer's time": f"{figure(peer.seconds)} s",
        "Our time": f"{figure(ours.seconds)} s",
        "Ratio": figure(peer.seconds / ours.seconds),
        "Met": verdict(row, found),
        "Our start-up": f"{ours.start_up:.1f} s",
        "Peer's GB": f"{peer.peak / 1e9:.2f}",
        "Our GB": f"{ours.peak / 1e9:.2f}",
        "Notes": found.note,
    }


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", help=f"a row, or its part before the dash: {' '.join(r.name for r in ROWS)}")
    parser.add_argument("--cohorts", type=Path, default=ROOT.parent / "shared/cohorts", help="with rosmap.yaml, ...")
    parser.add_argument("--tiny", action="store_true", help="check the code on small inputs; the times mean nothing")
    options = parser.parse_args()
    names = {row: {row.name, row.name.partition("-")[0]} for row in ROWS}
    if unknown := set(options.jobs).difference(*names.values()):
        parser.error(f"no such job: {', '.join(sorted(unknown))}; --help lists them")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    os.environ["OMP_NUM_THREADS"] = str(CORES)
    results = ROOT / "results/speed"
    results.mkdir(parents=True, exist_ok=True)
    lines, failed = [line(HEADER), "|---" * len(HEADER) + "|"], False
    with TemporaryDirectory() as folder:
        for row in (row for row in ROWS if not options.jobs or names[row] & set(options.jobs)):
            bench = Bench(Path(folder), results / f"{row.name}.log", options.cohorts.absolute(), options.tiny)
            bench.log.unlink(missing_ok=True)
            start = time.monotonic()
            target = f"{row.target:g}" + f", in {row.memory / 1e9:g} GB" * (row.memory < float("inf"))
            cells = {"Job": row.job + " (tiny)" * options.tiny, "Peer": row.peer, "Target": target}
            cells |= measured(row, bench)
            failed |= cells["Met"].startswith("failed")
            lines.append(line([cells.get(column, "") for column in HEADER]))
            print(f"{row.name}, after {time.monotonic() - start:.0f} s: {lines[-1]}", flush=True)
            (results / "speed.md").write_text("\n".join(lines) + "\n")
    print("", *lines, sep="\n")
    sys.exit(failed)


if __name__ == "__main__":
    main()
