import ast
import re

import pytest

from omicast.paths import PACKAGE
from omicast.workflow.imports import find_module_file, list_imported_modules

ORDER = [
    "genetics",
    "cohort",
    "ingest",
    "stats",
    "steps",
    "methods",
    "evaluation",
    "report",
    "check",
    "workflow",
    "draft",
    "simulate",
    "cli",
]
SOURCES = sorted(PACKAGE.rglob("*.py"))


def list_library_imports(path):
    module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    return {name for name in list_imported_modules(path, module) if name.partition(".")[0] == "omicast"}


def rank(module):
    """Modules that are not listed, such as `errors`, lie below all."""
    name = module.removeprefix("omicast.").partition(".")[0]
    return ORDER.index(name) if name in ORDER else -1


@pytest.mark.parametrize("package", ORDER)
def test_imports_point_one_way(package):
    for path in (path for path in SOURCES if path.relative_to(PACKAGE).parts[0].removesuffix(".py") == package):
        assert [name for name in list_library_imports(path) if rank(name) > ORDER.index(package)] == [], path


def test_only_the_adapters_import_snakemake():
    importers = {path.name for path in SOURCES if re.search(r"(from|import) snakemake", path.read_text())}
    assert importers == {"cli.py", "literal_paths.py", "tracked_dag.py", "workers.py"}


def test_the_import_scan_agrees_with_a_parse_of_each_whole_file():
    for path in SOURCES:
        expected = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                expected.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, path
                submodules = [f"{node.module}.{alias.name}" for alias in node.names]
                expected.update(name if find_module_file(name) else node.module for name in submodules)
        assert list_library_imports(path) == {name for name in expected if name.partition(".")[0] == "omicast"}, path
