"""Records the fingerprints of the external input files from which each job's outputs were computed.

Snakemake reruns a job only for an input that is newer than the outputs, which misses `mv`, `cp -p` and rsync. There is
one record per job, so a run that is killed or limited to some targets leaves the remaining jobs out of date.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from omicast.workflow.fingerprints import Fingerprint, compute_fingerprint
from omicast.workflow.state_files import STATE_DIRECTORY, read_state, write_state

type Fingerprints = dict[str, Fingerprint]
"""By input path."""


@dataclass(frozen=True)
class InputComparison:
    """One job's inputs as recorded, and as they were at the start of this run."""

    record_path: Path
    recorded: Fingerprints
    current: Fingerprints

    @property
    def changed_paths(self) -> set[str]:
        """Added and removed inputs are not included, since Snakemake detects those."""
        common_paths = self.recorded.keys() & self.current.keys()
        return {path for path in common_paths if not self.current[path].matches(self.recorded[path])}

    def save_current(self) -> None:
        if self.current != self.recorded:
            write_state(self.record_path, self.current)


class InputRecords:
    """The records of one cohort."""

    def __init__(self, cohort_directory: Path) -> None:
        self.cohort_directory = cohort_directory
        self.record_directory = cohort_directory / STATE_DIRECTORY / "inputs"
        self._current: Fingerprints = {}

    def compare_inputs(self, output_path: Path, input_paths: Iterable[str]) -> InputComparison:
        """`output_path` identifies the job. Inputs that are not regular files are ignored."""
        job_key = hashlib.sha256(bytes(output_path.relative_to(self.cohort_directory))).hexdigest()[:32]
        return self._compare_record(self.record_directory / f"{job_key}.json", input_paths)

    def has_changed_inputs(self) -> bool:
        """Compares every record, for a run that fails before it has a DAG."""
        record_paths = self.record_directory.glob("*.json")
        return any(self._compare_record(path, _read_record(path)).changed_paths for path in record_paths)

    def _compare_record(self, record_path: Path, input_paths: Iterable[str]) -> InputComparison:
        recorded = _read_record(record_path)
        current = {}
        for path in input_paths:
            if path not in self._current and Path(path).is_file():
                self._current[path] = compute_fingerprint(Path(path), recorded.get(path))
            if path in self._current:
                current[path] = self._current[path]
        return InputComparison(record_path, recorded, current)


def _read_record(record_path: Path) -> Fingerprints:
    return {path: Fingerprint(*values) for path, values in (read_state(record_path) or {}).items()}
