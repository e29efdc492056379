"""Keeps Snakemake from expanding `{name}` in the paths of the user's input files.

Snakemake substitutes wildcards even in the paths that an input function returns, and has no escape syntax for braces.
"""

import os
from collections.abc import Mapping
from typing import Any

import snakemake.io

_apply_wildcards = snakemake.io.apply_wildcards


def _apply_wildcards_unless_literal(pattern: str, wildcards: Mapping[str, Any]) -> str:
    """A cohort's paths are absolute and exist, which no pattern with a wildcard does."""
    if "{" in pattern and os.path.isabs(pattern) and os.path.exists(pattern):  # noqa: PTH110, PTH117 - called per file
        return str(pattern)
    return _apply_wildcards(pattern, wildcards)


def allow_braces_in_inputs() -> None:
    snakemake.io.apply_wildcards = _apply_wildcards_unless_literal
