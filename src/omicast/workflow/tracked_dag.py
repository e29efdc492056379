"""Connects the input records, the outdated summaries and the lock to Snakemake's DAG.

Snakemake has no hook between building the DAG and selecting the jobs to run, and skips `onstart` in a dry run, a run
with nothing to do and an imported workflow. Its `DAG` class is therefore replaced.
"""

from pathlib import Path
from typing import Any

import snakemake.dag
import snakemake.io
import snakemake.workflow

from omicast.workflow.input_records import InputComparison, InputRecords
from omicast.workflow.launch import Launch
from omicast.workflow.summaries import depends_on_any, list_summaries, mark_outdated, remove_outdated_copies

_LAUNCHES: list[Launch] = []
"""One for each time that a workflow imports the Snakefile."""


class TrackedDAG(snakemake.dag.DAG):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.input_comparisons: dict[Any, InputComparison] = {}
        super().__init__(*args, **kwargs)

    async def postprocess(self, *args: Any, check_initial: bool = False, **kwargs: Any) -> None:
        """`check_initial` is true once, for the last validation before any job starts."""
        await super().postprocess(*args, check_initial=check_initial, **kwargs)
        if not check_initial or not self._executes_jobs():
            return
        for launch in _LAUNCHES:
            for name, plan in launch.plans.items():
                if jobs := self._list_cohort_jobs(plan.folder):
                    launch.acquire_directory(name, needs_lock=any(map(self.needrun, jobs)))
                    if not self.workflow.touch:
                        mark_outdated(self._list_outdated_summaries(plan.folder, jobs))
        # A changed input keeps its previous fingerprint until the job has succeeded.
        for comparison in self.input_comparisons.values():
            if not comparison.changed_paths:
                comparison.save_current()

    async def update_needrun(self, create_inventory: bool = False) -> None:
        if not self.input_comparisons:
            for launch in _LAUNCHES:
                for plan in launch.plans.values():
                    self._compare_inputs(plan.folder)
        await super().update_needrun(create_inventory)

    async def finish(self, job: Any, *args: Any, **kwargs: Any) -> Any:
        if self._executes_jobs():
            for member in job if job.is_group() else [job]:
                if member in self.input_comparisons:
                    self.input_comparisons[member].save_current()
                    remove_outdated_copies(map(Path, member.output))
        return await super().finish(job, *args, **kwargs)

    def _executes_jobs(self) -> bool:
        """False for a dry run, and for commands such as `--dag` and `--report`."""
        return self.workflow.executor_plugin is not None and not self.workflow.dryrun

    def _list_cohort_jobs(self, cohort_directory: Path) -> list[Any]:
        prefix = f"{cohort_directory}/"
        return [job for job in self.jobs if job.output and job.output[0].startswith(prefix)]

    def _compare_inputs(self, cohort_directory: Path) -> None:
        records = InputRecords(cohort_directory)
        for job in self._list_cohort_jobs(cohort_directory):
            generated_paths = set[str]().union(*self.dependencies[job].values())
            external_inputs = [path for path in job.input if path not in generated_paths and not path.is_ancient]
            comparison = records.compare_inputs(Path(job.output[0]), map(str, external_inputs))
            self.input_comparisons[job] = comparison
            changed_paths = comparison.changed_paths
            self.reason(job).updated_input.update(path for path in external_inputs if path in changed_paths)

    def _list_outdated_summaries(self, cohort_directory: Path, jobs: list[Any]) -> list[Path]:
        """A summary outside the DAG, as when the target is a layer, is traced through Snakemake's metadata."""
        all_outputs = {str(path) for job in jobs for path in job.output}
        pending_outputs = {str(path) for job in jobs if self.needrun(job) for path in job.output}

        def get_recorded_inputs(path: str) -> list[str] | None:
            return self.workflow.persistence.input(snakemake.io.IOFile(path))

        def is_outdated(path: str) -> bool:
            if path in all_outputs:
                return path in pending_outputs
            return bool(pending_outputs) and depends_on_any(path, pending_outputs, get_recorded_inputs)

        return [path for path in list_summaries(cohort_directory) if is_outdated(str(path))]


def track_results(launch: Launch) -> None:
    """Call it in the main process only: a job's own Snakemake process must not lock or record anything."""
    _LAUNCHES.append(launch)
    snakemake.workflow.DAG = TrackedDAG
