"""The `omicast` command."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from omicast import __version__
from omicast.errors import InputError, collecting, exit_on_input_error
from omicast.paths import WORKFLOW

PROFILES = ("slurm", "gpu", "slurm-gpu")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="omicast", description="From omics files to disease models to trust.")
    parser.add_argument("--version", action="version", version=f"omicast {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    init = commands.add_parser("init", help="draft a cohort file from the files in a folder")
    init.add_argument("folder", type=Path)
    init.add_argument("-o", "--output", type=Path, help="the file to write (default: the folder's name, here)")
    check = commands.add_parser("check", help="find every problem in a cohort's inputs, before any compute")
    check.add_argument("cohort", nargs="+", type=Path, help="a cohort file")
    check.add_argument("--results", type=Path, help="the results directory that the run will use (default: results)")
    run = commands.add_parser("run", help="run a cohort to its report; results go to ./results")
    run.add_argument("cohort", help="a cohort file; more may follow")
    run.add_argument("options", nargs=argparse.REMAINDER, help="Snakemake's options and targets, such as -n or -c 4")
    demo = commands.add_parser("demo", help="write a simulated cohort and run it")
    demo.add_argument("folder", nargs="?", type=Path, default=Path("demo"), help="where to put it (default: demo)")
    demo.add_argument("--write-only", action="store_true", help="write the cohort without running it")
    arguments = parser.parse_args(argv)
    try:
        with exit_on_input_error():
            _dispatch(arguments)
    except OSError as error:
        sys.exit(f"omicast: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _dispatch(arguments: argparse.Namespace) -> None:
    if arguments.command == "init":
        _init(arguments.folder, arguments.output)
    elif arguments.command == "check":
        _check(arguments.cohort, arguments.results)
    elif arguments.command == "run":
        more = list(takewhile(lambda word: word.endswith((".yaml", ".yml")), arguments.options))
        _snakemake([Path(name) for name in (arguments.cohort, *more)], arguments.options[len(more) :])
    else:
        _demo(arguments.folder, write_only=arguments.write_only)


def _init(folder: Path, output: Path | None) -> None:
    from omicast.draft.cohort import write_draft
    from omicast.draft.files import stem

    for sentence in write_draft(folder, output or Path(f"{stem(folder.resolve())}.yaml")):
        print(sentence, flush=True)


def _check(paths: Sequence[Path], results: Path | None) -> None:
    from omicast.check import check_cohort
    from omicast.workflow.ownership import Ownership
    from omicast.workflow.settings import get_results_directory, list_cohort_paths, load_cohorts
    from omicast.workflow.tools import missing_tools

    config = {"cohort": list(paths), "results": results}
    results_directory = get_results_directory(config)
    for path, cohort in zip(list_cohort_paths(config), load_cohorts(config), strict=True):
        problems = list[str]()
        with collecting(problems):
            Ownership(path, cohort, results_directory).check_owner()
        with collecting(problems):
            notes = check_cohort(cohort, read_values=True)
        if problems:
            raise InputError(*problems)
        missing = missing_tools(cohort)
        condition = f" with --sdm conda or --profile slurm; the PATH lacks {', '.join(missing)}" * bool(missing)
        print(*notes, f"{path}: ready to run{condition}.", sep="\n")


def _demo(folder: Path, *, write_only: bool) -> None:
    from omicast.simulate.demo import write_demo

    cohort = write_demo(folder).absolute()
    print(f"A cohort of simulated patients is in {cohort}.")
    print(f"Its report goes to {cohort.parent / 'results' / 'demo' / 'report.html'}.", flush=True)
    if not write_only:
        os.chdir(folder)
        _snakemake([cohort], ["--quiet", "rules"])


def snakemake_arguments(cohorts: Sequence[Path], options: Sequence[str]) -> list[str]:
    words = []
    for word in options:
        words += word.split("=", 1) if word.startswith(("--config=", "--profile=")) else [word]
    words = [
        str(WORKFLOW / "profiles" / word) if flag == "--profile" and word in PROFILES else word
        for flag, word in zip(["", *words], words, strict=False)
    ]
    # A second --config would replace the first, so the cohort joins the user's last one.
    flags = [index for index, word in enumerate(words) if word in ("--config", "-C")]
    entry = f"cohort={json.dumps([str(path.absolute()) for path in cohorts], ensure_ascii=False)}"
    if flags:
        words.insert(flags[-1] + 1, entry)
    return [*([] if flags else ["--config", entry]), "--snakefile", str(WORKFLOW / "Snakefile"), *words]


def _snakemake(cohorts: Sequence[Path], options: Sequence[str]) -> None:
    from snakemake.cli import main as snakemake

    snakemake(snakemake_arguments(cohorts, options))
