"""Writes keys.md from the cohort file's schema: python docs/keys.py"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from omicast.cohort.schema import BELONGS_WITH, SOURCES, Cohort

PAGE = Path(__file__).with_suffix(".md")
SCHEMA = Cohort.model_json_schema()
BOUNDS = {"minimum": "at least", "exclusiveMinimum": "over", "maximum": "at most", "exclusiveMaximum": "under"}
START = """<!-- Written by keys.py from the fields' descriptions in src/omicast/cohort. Edit those, and run it. -->

# Every key

The reference for [the cohort file](cohort-file.md). A method's options are on [its own page](methods.md).
"""


def page() -> str:
    layer = fields("LayerSpec")
    shared = [key for key in layer if key not in SOURCES and key not in BELONGS_WITH]
    study = fields("Study")
    inherited = [key for key in study if study[key] == layer[key]]
    parts = [
        START,
        "## Top level\n",
        table(SCHEMA["properties"]),
        "## Layers\n\nA layer has exactly one source.\n",
        table(layer, SOURCES, defaults=False),
        "These keys go with any source.\n",
        table(layer, shared),
        "These go with some sources.\n",
        table(layer, sorted((key for key in layer if key in BELONGS_WITH), key=BELONGS_WITH.get), owners=True),
        f"## Studies\n\nAn entry under a layer's `studies` takes {code(inherited)} as a layer does.\n",
        table(study, [key for key in study if key not in inherited]),
    ]
    sections = {"qc": "GenotypeQC", "outcomes": "OutcomeSpec", "validation": "Validation"}
    for key, name in (sections | {"reference": "Reference", "tools": "Tools"}).items():
        about = " ".join(SCHEMA["$defs"][name]["description"].split())
        parts += [f"## `{key}`\n\n{about}\n", table(fields(name), defaults=key != "outcomes")]
    return "\n".join(parts)


def fields(section: str) -> dict[str, Any]:
    return SCHEMA["$defs"][section]["properties"]


def table(about: dict[str, Any], keys: Iterable[str] = (), *, defaults: bool = True, owners: bool = False) -> str:
    rows = [["Key", *["With"] * owners, *["Default"] * defaults, "Meaning"]]
    rows.append(["---"] * len(rows[0]))
    for key in keys or about:
        meaning = " ".join([about[key]["description"], *allowed(about[key])]).replace("|", r"\|")
        rows.append(
            [f"`{key}`", *[code(BELONGS_WITH.get(key, ()))] * owners, *[default(about[key])] * defaults, meaning]
        )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def default(field: dict[str, Any]) -> str:
    """Blank where there is none, or where the description says how it is found."""
    value = field.get("default")
    if value in (None, "") or isinstance(value, list | dict) or "by default" in field["description"].lower():
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def allowed(field: dict[str, Any]) -> Iterator[str]:
    """The choices that the description does not name, and the bounds."""
    for one in field.get("anyOf", [field]):
        kind = SCHEMA["$defs"][one["$ref"].split("/")[-1]] if "$ref" in one else one
        if not all(f"`{choice}`" in field["description"] for choice in kind.get("enum", ())):
            yield f"One of {code(kind['enum'])}."
        if bounds := [f"{word} {kind[key]:,}" for key, word in BOUNDS.items() if key in kind]:
            yield f"{' and '.join(bounds).capitalize()}."


def code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
