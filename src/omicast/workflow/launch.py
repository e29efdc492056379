"""One start of the workflow: its plans, the check before any job, the lock and the closing words."""

import fcntl
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from omicast.check import check_cohort
from omicast.cohort.schema import Cohort
from omicast.errors import InputError, exit_on_input_error
from omicast.workflow.input_records import InputRecords
from omicast.workflow.ownership import Ownership
from omicast.workflow.plan import Plan
from omicast.workflow.settings import get_results_directory, list_cohort_paths, load_cohorts
from omicast.workflow.summaries import list_summaries, mark_outdated


class Launch:
    def __init__(self, config: Mapping[str, Any], *, check: bool, is_dry_run: bool = False) -> None:
        """`check` is false inside cluster jobs, which read the Snakefile again."""
        self.started = time.time()
        self.locks: list[IO[str]] = []
        self.ownerships: dict[str, Ownership] = {}
        with exit_on_input_error():
            self.results = get_results_directory(config)
            cohorts = load_cohorts(config)
            if check:
                for path, cohort in zip(list_cohort_paths(config), cohorts, strict=True):
                    self.ownerships[cohort.name] = Ownership(path, cohort, self.results)
                    self.ownerships[cohort.name].check_owner()
                    self._check_inputs(cohort, is_dry_run=is_dry_run)
            self.plans = {cohort.name: Plan(cohort, self.results) for cohort in cohorts}

    def __call__(self, wildcards: Any) -> Plan:
        return self.plans[wildcards.cohort]

    def acquire_directory(self, cohort_name: str, *, needs_lock: bool) -> None:
        """Records the cohort file as the owner of its results directory, before anything else is written there."""
        with exit_on_input_error():
            if needs_lock:
                self._lock_directory(self.plans[cohort_name].folder)
            self.ownerships[cohort_name].record_owner()

    def _check_inputs(self, cohort: Cohort, *, is_dry_run: bool) -> None:
        try:
            notes = check_cohort(cohort, read_values=False)
        except InputError:
            cohort_directory = self.results / cohort.name
            if not is_dry_run and InputRecords(cohort_directory).has_changed_inputs():
                mark_outdated(list_summaries(cohort_directory))
            raise
        for note in notes:
            print(f"omicast: {note}", file=sys.stderr)

    def _lock_directory(self, directory: Path) -> None:
        """Unlike Snakemake's own lock, this one ends with the process, so a killed run resumes without `--unlock`."""
        directory.mkdir(parents=True, exist_ok=True)
        self.locks.append((directory / ".lock").open("w"))
        try:
            fcntl.flock(self.locks[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another run is writing to {directory}. Wait for it, or stop it.") from None
        except OSError as error:
            print(f"omicast: {directory} cannot be locked ({error.strerror}).", file=sys.stderr)

    def need_tools(self) -> None:
        """For a run without conda. It goes on, since the jobs that call a missing tool may be done already."""
        for plan in self.plans.values():
            if any(spec.sequenced_by or spec.has_raw_arrays for spec in plan.cohort.layers.values()):
                from omicast.workflow.tools import missing_tools

                if missing := missing_tools(plan.cohort):
                    print(f"omicast: The PATH lacks {', '.join(missing)}. Add --sdm conda.", file=sys.stderr)

    def announce(self) -> None:
        for plan in self.plans.values():
            verdict = plan.folder / "verdict.txt"
            if verdict.exists() and verdict.stat().st_mtime >= self.started:
                print(f"\n{verdict.read_text(encoding='utf-8')}\nReport: {(plan.folder / 'report.html').absolute()}")
