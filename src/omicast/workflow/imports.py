"""Finds the modules that a source file imports, and their files, without importing them."""

import ast
import importlib.util
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path

LIBRARY_DIRECTORIES = {"site-packages", "dist-packages"}
IMPORT_STATEMENT = re.compile(
    r"""
    [ \t]*+ (?:lazy[ \t]+)?
    (
        (?:from[ \t]+[\w.]+[ \t\\\n]+)? import\b [ \t]*
        (?: \( (?:[^)\#]|\#[^\n]*+)*+ \) | (?:\\\n|[^\n;\#])*+ )
    )
    """,
    re.VERBOSE,
)


@cache
def list_imported_modules(path: Path, module: str) -> frozenset[str]:
    """The modules that the file of `module` imports, at any depth. `module` is empty for a script.

    `from package import name` gives `package.name` if that is a module, and otherwise `package`, which defines or
    re-exports the name.
    """
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    modules = set[str]()
    for statement in _parse_import_statements(path.read_text(encoding="utf-8", errors="replace")):
        if isinstance(statement, ast.Import):
            modules.update(alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            try:
                parent = importlib.util.resolve_name("." * statement.level + (statement.module or ""), package)
            except ImportError:
                continue
            for alias in statement.names:
                submodule = f"{parent}.{alias.name}"
                modules.add(submodule if _is_package(parent) and find_module_file(submodule) else parent)
    return frozenset(modules)


@cache
def find_module_file(module: str) -> Path | None:
    """The `.py` file of a module, or the `__init__.py` of a package."""
    package, *parts = module.split(".")
    spec = _find_top_level_spec(package)
    if spec is None:
        return None
    if not parts:
        return Path(spec.origin) if spec.origin and spec.origin.endswith(".py") else None
    for directory in spec.submodule_search_locations or ():
        stem = Path(directory, *parts)
        for path in (stem / "__init__.py", stem.with_suffix(".py")):
            if path.is_file():
                return path
    return None


@cache
def is_installed_library(package: str) -> bool:
    """Whether a top-level package is in the standard library or in site-packages. An editable install is in neither."""
    if package in sys.stdlib_module_names or (spec := _find_top_level_spec(package)) is None:
        return True
    locations = spec.submodule_search_locations or [spec.origin or ""]
    return all(LIBRARY_DIRECTORIES.intersection(Path(location).parts) for location in locations)


@cache
def _is_package(module: str) -> bool:
    """True for a namespace package too, which has no file."""
    path = find_module_file(module)
    return path is None or path.name == "__init__.py"


def _parse_import_statements(source: str) -> Iterator[ast.stmt]:
    """Parses only the import statements: parsing whole files would slow down every start of the workflow."""
    for keyword in (match.start() for match in re.finditer("import", source)):
        line_start = source.rfind("\n", 0, keyword) + 1
        # A statement starts on the line of its keyword, or on the previous one if that ends with a backslash.
        if source.endswith("\\\n", 0, line_start):
            line_start = source.rfind("\n", 0, line_start - 1) + 1
        statement_start = max(line_start, *(source.rfind(mark, line_start, keyword) + 1 for mark in ":;"))
        if match := IMPORT_STATEMENT.match(source, statement_start):
            yield from _parse_statement(match[1])


@cache
def _parse_statement(statement: str) -> list[ast.stmt]:
    try:
        return ast.parse(statement).body
    except SyntaxError:
        return []  # The text is prose in a docstring.


@cache
def _find_top_level_spec(package: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(package)
    except ValueError:  # The module is loaded and has no spec, as `__main__` may be.
        return None
