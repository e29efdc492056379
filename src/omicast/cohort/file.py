"""Loads a cohort file, and words every fault in it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from omicast.cohort.fields import safe_name
from omicast.cohort.schema import INFERENCE_FLAGS, Cohort, GenotypeQC, LayerSpec, OutcomeSpec, Validation
from omicast.cohort.sequencing import Reference, Tools
from omicast.cohort.studies import Study
from omicast.cohort.yaml_text import Document, Place, read_yaml
from omicast.errors import InputError, suggestion

SECTIONS: dict[str, type[BaseModel]] = {
    "layers": LayerSpec,
    "outcomes": OutcomeSpec,
    "qc": GenotypeQC,
    "studies": Study,
    "reference": Reference,
    "tools": Tools,
    "validation": Validation,
}

EXPECTED = {
    "dict_type": "keys with values, such as {key: value}",
    "model_type": "keys with values, such as {key: value}",
    "list_type": "a value or a list, such as [a, b]",
    "string_type": "one value",
    "string_too_short": "a value",
    "too_short": "at least one value",
    "path_type": "a path",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


def load_cohort(path: Path) -> Cohort:
    """The cohort at `path`, with absolute paths. One `InputError` lists all that is wrong with it."""
    document = read_yaml(path)
    if not isinstance(document.content, dict):
        raise InputError(f"{path}: this is not a cohort file. It needs keys such as 'samples' and 'layers'.")
    # A key whose entries are all commented out means the same as no key.
    content = {key: value for key, value in document.content.items() if value is not None or key not in _keys(Cohort)}
    problems = list(document.problems)
    for key, flag in INFERENCE_FLAGS.items():
        if flag in content:
            problems.append(f"{document.at((flag,))}: unknown key '{flag}'. Did you mean '{key}: none'?")
    try:
        if "name" not in content:
            content["name"] = safe_name(path.stem)
    except ValueError as error:
        problems.append(f"{path}: {error} Rename the file, or add a 'name'.")
    try:
        cohort = Cohort.model_validate(content, context={"folder": path.absolute().parent})
    except ValidationError as error:
        raise InputError(*problems, *_worded(error.errors(), document)) from None
    if problems := problems + [f"{document.at(place)}: {text}" for place, text in _conflicts(cohort)]:
        raise InputError(*problems)
    return _restore_columns_named_none(cohort, content)


def _restore_columns_named_none(cohort: Cohort, content: Mapping[str, Any]) -> Cohort:
    """Treat `donor: none` and `batch: none` as column names if the sheet has a column of that name."""
    keys = [key for key, flag in INFERENCE_FLAGS.items() if not getattr(cohort, flag)]
    if not keys or cohort.samples is None:
        return cohort
    # Imported here because it loads NumPy, which loading a cohort file otherwise does not need.
    from omicast.cohort.sheet import read_whole_sheet

    if read_whole_sheet(cohort.samples).has("none"):
        for key in keys:
            cohort = cohort.model_copy(update={key: content[key].strip(), INFERENCE_FLAGS[key]: True})
    return cohort


def _keys(section: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in section.model_fields.items() if name not in INFERENCE_FLAGS.values()]


def _worded(errors: Sequence[Mapping[str, Any]], document: Document) -> Iterator[str]:
    unknown = [error["loc"] for error in errors if error["type"] == "extra_forbidden"]
    for error in errors:
        place: Place = tuple(key for key in error["loc"] if key != "[key]")
        parent, key = place[:-1], str(place[-1])
        if error["type"] == "missing":
            if not any(other[:-1] == parent for other in unknown):
                yield f"{document.at(parent)}: '{key}' is missing. Add it."
        elif error["type"] != "extra_forbidden":
            yield f"{document.at(place)}: {_cause(error)}"
        else:
            section = SECTIONS[str(parent[2 if len(parent) > 2 else 0])] if parent else Cohort
            yield f"{document.at(place)}: unknown key '{key}'. {suggestion(key, _keys(section))}"


def _cause(error: Mapping[str, Any]) -> str:
    given = error["input"]
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "literal_error":
        choices = error["ctx"]["expected"].split("'")[1::2]
        if given is None:
            return f"found nothing. Give one of {', '.join(choices)}."
        return f"unknown value '{given}'. {suggestion(str(given), choices)}"
    found = "a list" if isinstance(given, list) else "a map" if isinstance(given, dict) else f"'{given}'"
    expected = EXPECTED.get(error["type"], error["msg"].replace("Input should be", "a value"))
    return f"found {found if given else 'nothing'}. Give {expected}."


def _conflicts(cohort: Cohort) -> Iterator[tuple[Place, str]]:
    """Faults that lie between keys."""
    if not cohort.layers:
        yield (), "there are no layers. Add one, such as layers: {rna: {table: rna.tsv}}."
    if cohort.methods and not cohort.outcomes:
        yield ("methods",), "there is nothing to predict. Add 'outcomes', or remove 'methods'."
    for name in cohort.apply.keys() & (cohort.methods or {}).keys():
        yield ("apply", name), "a method has this name too, and they would share a folder. Rename this one."
    if cohort.samples is None:
        uses = [key for key in ("outcomes", "covariates", "donor") if getattr(cohort, key)]
        uses += ["where"] if set(map(str.lower, cohort.where)) - {"study"} else []
        uses += ["batch"] if cohort.batch and cohort.batch.lower() != "study" else []
        uses *= not any(layer.describes_samples for layer in cohort.layers.values())
        uses += ["id_column"] if any(layer.id_column for layer in cohort.layers.values()) else []
        if uses:
            yield (), f"a sample sheet is needed for {', '.join(map(repr, uses))}. Name it under 'samples'."
