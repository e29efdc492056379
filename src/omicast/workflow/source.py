"""Digests of the code behind a job. Snakemake does not watch imported modules, but it does watch params."""

import hashlib
from functools import cache
from pathlib import Path

from omicast.paths import WORKFLOW
from omicast.workflow.imports import find_module_file, is_installed_library, list_imported_modules

UNWATCHED = {"omicast.methods.registry"}
"""A new method changes no other method's results."""


@cache
def source_digest(script: str, *modules: str) -> str:
    """Of the files that `list_source_files` returns."""
    file_digests = sorted(map(_compute_file_digest, list_source_files(script, *modules)))
    return hashlib.sha256(b"".join(file_digests)).hexdigest()[:16]


def list_source_files(script: str, *modules: str) -> set[Path]:
    """A script in `scripts/`, the named `modules`, and the modules that they import, directly or not.

    Installed libraries are left out, except for omicast and the top-level packages of `modules`.
    """
    watched_packages = {"omicast", *(name.partition(".")[0] for name in modules)}
    script_path = WORKFLOW / "scripts" / script
    source_files = {script_path}
    pending = [*modules, *list_imported_modules(script_path, "")]
    visited = set(UNWATCHED)
    while pending:
        module = pending.pop()
        if module in visited:
            continue
        visited.add(module)
        package = module.partition(".")[0]
        if package not in watched_packages and is_installed_library(package):
            continue
        if path := find_module_file(module):
            source_files.add(path)
            pending += list_imported_modules(path, module)
    return source_files


@cache
def _compute_file_digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()
