"""The hidden JSON files in a cohort's results directory that persist state between runs."""

import json
import os
from pathlib import Path
from typing import Any

STATE_DIRECTORY = ".omicast"


def read_state(path: Path) -> Any:
    """Returns None if the file is missing or is not valid JSON."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None


def write_state(path: Path, state: Any) -> None:
    """Replaces the file atomically, so a killed run leaves either the previous state or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_suffix(f".{os.getpid()}.tmp")
    try:
        temporary_path.write_text(json.dumps(state), encoding="utf-8")
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
