"""Which source files a job's digest covers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from omicast.cohort.schema import Cohort
from omicast.paths import PACKAGE
from omicast.workflow.imports import list_imported_modules
from omicast.workflow.layer_plan import LayerPlan
from omicast.workflow.source import list_source_files

RELEASED_MODELS = Path(__file__).parents[1] / "released" / "0.2.0"
PLUGIN_FILES = {
    "site-packages/plugin/__init__.py": "from .exported import Exported\n",
    "site-packages/plugin/exported.py": "Exported = 1\n",
    "site-packages/plugin/method.py": "import numpy, local_module\nfrom plugin import (\n Exported,\n step,\n)\n",
    "site-packages/plugin/step.py": "",
    "site-packages/plugin/unused.py": "",
    "local_module.py": "",
}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from omicast.steps import (\n ridge,  # a (comment)\n forest as f,\n)\n", {"steps.ridge", "steps.forest"}),
        ("from omicast.steps import ridge, \\\n    forest\n", {"steps.ridge", "steps.forest"}),
        ("import omicast.tsv as tsv, omicast.bits\n", {"tsv", "bits"}),
        ("lazy from omicast.tsv import write_tsv\nlazy import omicast.bits\n", {"tsv", "bits"}),
        ("def load():\n    if True: import omicast.tsv; import omicast.bits  # comment\n", {"tsv", "bits"}),
        ("from . import ridge\nfrom ..tsv import write_tsv\n", {"steps.ridge", "tsv"}),
        ("from omicast.steps import ReExported\n", {"steps"}),
        ('"""Steps that\nimport their own code."""\n', set()),
    ],
)
def test_every_form_of_import_is_found(tmp_path, source, expected):
    path = tmp_path / "example.py"
    path.write_text(source)
    assert list_imported_modules(path, "omicast.steps.example") == {f"omicast.{name}" for name in expected}


def test_the_digest_follows_a_plugin_and_its_re_exports_and_local_modules(tmp_path):
    for name, source in PLUGIN_FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    search_path = os.pathsep.join(map(str, [PACKAGE.parent, tmp_path, tmp_path / "site-packages"]))
    program = "from omicast.workflow.source import *; print(*list_source_files('score.py', 'plugin.method'), sep='\\n')"
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": search_path})
    external_files = {Path(line) for line in output.decode().splitlines() if not line.startswith(str(PACKAGE))}
    expected = {tmp_path / name for name in PLUGIN_FILES if not name.endswith("unused.py")}
    assert {path for path in external_files if path.name != "score.py"} == expected


@pytest.mark.parametrize(("method", "step_file"), [("forest", "steps/forest.py"), ("iemoif", "steps/fusion.py")])
def test_the_digest_of_an_applied_model_covers_its_own_steps_only(tmp_path, method, step_file):
    plan = LayerPlan(Cohort(apply={"saved": RELEASED_MODELS / method}), tmp_path)
    source_files = list_source_files("apply_model.py", plan.get_model_module("saved"))
    assert PACKAGE / step_file in source_files
    assert PACKAGE / "methods/moals/network.py" not in source_files
