"""The workflow's config: which cohorts to run, and where results go."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from omicast.cohort.file import load_cohort
from omicast.cohort.schema import Cohort
from omicast.errors import InputError, suggestion

KEYS = ("cohort", "methods", "results")


def get_results_directory(config: Mapping[str, Any]) -> Path:
    directory = Path(str(config.get("results") or "results"))
    if "{" in str(directory):
        raise InputError(
            f"The results directory '{directory}' contains '{{', which starts a wildcard in Snakemake's output paths. "
            "Give a path without braces: another name, a relative path or a symbolic link to the directory."
        )
    return directory


def list_cohort_paths(config: Mapping[str, Any]) -> list[Path]:
    paths = config.get("cohort")
    if not paths:
        raise InputError("No cohort is named. Add --config cohort=my.yaml, or set 'cohort' in config/config.yaml.")
    paths = paths if isinstance(paths, list) else [paths]
    return [Path(str(path)).expanduser() for path in paths]


def load_cohorts(config: Mapping[str, Any]) -> list[Cohort]:
    if unknown := [key for key in config if key not in KEYS]:
        raise InputError(*(f"The config has an unknown key '{key}'. {suggestion(key, KEYS)}" for key in unknown))
    paths = list_cohort_paths(config)
    cohorts = [_with_methods(load_cohort(path), config.get("methods")) for path in paths]
    names = [cohort.name.lower() for cohort in cohorts]
    if twice := [str(path) for path, name in zip(paths, names, strict=True) if names.count(name) > 1]:
        raise InputError(f"{' and '.join(twice)} would share a results folder. Give each a 'name' of its own.")
    return cohorts


def _with_methods(cohort: Cohort, methods: Any) -> Cohort:
    """A method that is named without options keeps those of the cohort file, so its results stay valid."""
    if not methods:
        return cohort
    try:
        asked = Cohort.model_validate({"methods": methods}).methods or {}
    except ValidationError:
        raise InputError(
            f"'methods={methods}' is not a list of methods. Write it as methods=[linear,forest]."
        ) from None
    own = cohort.methods or {}
    return cohort.model_copy(update={"methods": {name: given or own.get(name, {}) for name, given in asked.items()}})
