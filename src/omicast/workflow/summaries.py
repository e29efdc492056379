"""Renames the files that summarise a cohort's results while they are out of date."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

SUMMARY_NAMES = ("report.html", "verdict.txt", "metrics.tsv", "claims.tsv")
OUTDATED_SUFFIX = ".outdated"


def list_summaries(cohort_directory: Path) -> list[Path]:
    return [cohort_directory / name for name in SUMMARY_NAMES if (cohort_directory / name).exists()]


def mark_outdated(summary_paths: Iterable[Path]) -> None:
    for path in summary_paths:
        with suppress(FileNotFoundError):
            path.replace(f"{path}{OUTDATED_SUFFIX}")


def remove_outdated_copies(output_paths: Iterable[Path]) -> None:
    """Call it with the outputs of a job that has succeeded."""
    for path in output_paths:
        if path.name in SUMMARY_NAMES:
            Path(f"{path}{OUTDATED_SUFFIX}").unlink(missing_ok=True)


def depends_on_any(
    path: str, candidate_paths: Collection[str], get_recorded_inputs: Callable[[str], list[str] | None]
) -> bool:
    """Whether `path` was computed, directly or not, from one of `candidate_paths`.

    `get_recorded_inputs` returns None for a file without provenance. If `path` itself has none, it may depend on any.
    """
    if get_recorded_inputs(path) is None:
        return bool(candidate_paths)
    pending = [path]
    visited = {path}
    while pending:
        input_paths = set(get_recorded_inputs(pending.pop()) or ()) - visited
        if not input_paths.isdisjoint(candidate_paths):
            return True
        visited |= input_paths
        pending += input_paths
    return False
