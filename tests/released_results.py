"""Comparisons with the result files that the last release wrote."""

import json
from pathlib import Path

RELEASED_RESULTS = Path(__file__).parent / "released" / "results"


def assert_released_columns(results_directory, cohort_name):
    """Every table that the release wrote for this simulated cohort still exists, with its columns first."""
    headers = json.loads((RELEASED_RESULTS / "headers.json").read_text())[cohort_name]
    for relative_path, header in headers.items():
        expected_columns = header.split()
        actual_columns = (results_directory / relative_path).read_text().partition("\n")[0].split("\t")
        assert actual_columns[: len(expected_columns)] == expected_columns, relative_path
