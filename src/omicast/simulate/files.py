"""The files that every simulated cohort has."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

DESCRIPTION = "These data are simulated: no real patient, gene or finding is in them."


def write_cohort_file(path: Path, content: Mapping[str, Any]) -> Path:
    """A key whose value is None is left out."""
    keys = {key: value for key, value in {"description": DESCRIPTION, **content}.items() if value is not None}
    path.write_text(yaml.safe_dump(keys, sort_keys=False, default_flow_style=None, width=100), encoding="utf-8")
    return path


def write_gene_sets(path: Path, sets: Mapping[str, Iterable[str]]) -> None:
    lines = ("\t".join([name, "simulated", *genes]) + "\n" for name, genes in sets.items())
    path.write_text("".join(lines), encoding="utf-8")


def write_truth(folder: Path, truth: Mapping[str, Any]) -> None:
    (folder / "truth.json").write_text(json.dumps(truth, indent=1) + "\n", encoding="utf-8")
