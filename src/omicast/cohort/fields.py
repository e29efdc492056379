"""The kinds of value that a cohort file holds, each with the short forms that people write."""

import os
import unicodedata
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationInfo

from omicast.errors import suggestion

MAX_NAME_BYTES = 120
FILESETS = [(".bed", ".bim", ".fam"), (".pgen", ".pvar", ".psam")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", populate_by_name=True, frozen=True)


def safe_name(name: str) -> str:
    """`name`, if it can be part of a path."""
    allowed = all(letter in "_-. " or unicodedata.category(letter)[0] in "LMN" for letter in name)
    if not name or not allowed or name != name.strip(". "):
        raise ValueError(
            f"'{name}' cannot name a folder. Use letters, digits, '_' and '-', with dots or spaces only inside."
        )
    if len(name.encode()) > MAX_NAME_BYTES:
        raise ValueError(f"this name is too long for a folder. Keep it within {MAX_NAME_BYTES} bytes.")
    return name


def path_from(folder: Path, typed: str | Path) -> Path:
    """A path as someone typed it, with `~` for their home and perhaps the backslashes of Windows."""
    as_typed = folder / os.path.expanduser(typed)  # noqa: PTH111 - Path.expanduser raises for an unknown user
    if "\\" not in str(typed) or os.path.exists(as_typed):  # noqa: PTH110 - Path.exists raises for a long name
        return as_typed
    return path_from(folder, str(typed).replace("\\", "/"))


def _located(path: Path, info: ValidationInfo) -> Path:
    # A cohort that is rebuilt inside a job has no context: its paths are absolute and checked already.
    if not info.context:
        return path
    path = path_from(info.context["folder"], path)
    # A link keeps its own name, which gives the format and the study.
    path = path.resolve() if path.name == ".." else path.parent.resolve() / path.name
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long
        beside = [other.name for other in path.parent.glob("*")]
        hint = suggestion(path.name, beside) if beside else ""
        hint = hint if hint.startswith("Did") else "Paths are relative to the cohort file."
        raise ValueError(f"{path} does not exist. {hint}")
    return path


def _not_a_folder(path: Path, info: ValidationInfo) -> Path:
    if info.context and path.is_dir():
        raise ValueError(f"{path} is a folder. Name the file inside it.")
    return path


class Fileset(NamedTuple):
    """The three files of a PLINK fileset."""

    calls: Path
    variants: Path
    people: Path


def _fileset(given: Any, info: ValidationInfo) -> Any:
    """From a prefix, or from any one of the files."""
    if not isinstance(given, str | Path):
        return given
    given = str(given).removesuffix(".zst")
    ending = next((ending for kind in FILESETS for ending in kind if given.endswith(ending)), "")
    prefix = path_from((info.context or {}).get("folder", Path()), given.removesuffix(ending))
    kinds = [kind for kind in FILESETS if ending in kind] or FILESETS
    kind = next((kind for kind in kinds if os.path.exists(f"{prefix}{kind[0]}")), kinds[0])  # noqa: PTH110
    calls, variants, people = (f"{prefix}{ending}" for ending in kind)
    if kind[1] == ".pvar" and not os.path.exists(variants) and os.path.exists(f"{variants}.zst"):  # noqa: PTH110
        variants += ".zst"
    return [_located(Path(name), info) for name in (calls, variants, people)]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


def _with_options(methods: Any) -> Any:
    """A name, a list of names or of small maps, or a map, as a map from name to options."""
    methods = _listed(methods)
    if isinstance(methods, list) and all(isinstance(entry, str | dict) for entry in methods):
        maps: list[Any] = [{entry: {}} if isinstance(entry, str) else entry for entry in methods]
        methods = {name: options for entry in maps for name, options in entry.items()}
    if isinstance(methods, dict):
        return {name: {} if options in (None, []) else options for name, options in methods.items()}
    return methods


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
Values = Annotated[Texts, Field(min_length=1)]
Name = Annotated[str, AfterValidator(safe_name)]
Location = Annotated[Path, AfterValidator(_located)]
File = Annotated[Location, AfterValidator(_not_a_folder)]
Files = Annotated[list[File], BeforeValidator(_listed)]
Filesets = Annotated[list[Annotated[Fileset, BeforeValidator(_fileset)]], BeforeValidator(_listed)]
Methods = Annotated[dict[Name, dict[str, Any]], BeforeValidator(_with_options)]
