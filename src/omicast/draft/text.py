"""A cohort file under construction: each line is tried, and one that fails its check is left as a comment."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from omicast.check import check_cohort
from omicast.cohort.schema import Cohort
from omicast.errors import InputError

ORDER = ("samples", "sample_ids", "layers", "reference", "outcomes", "covariates", "donor", "batch", "validation")


@dataclass
class Line:
    place: tuple[str, ...]
    """A key, or a section and a key in it."""
    value: Any
    comment: str = ""
    active: bool = True


@dataclass
class Draft:
    path: Path
    lines: list[Line] = field(default_factory=list)

    def cohort(self, *more: Line, alone: bool = False) -> Cohort:
        """With `alone`, the layers are only those of `more`."""
        content: dict[str, Any] = {}
        kept = [line for line in self.lines if line.active and not (alone and line.place[0] == "layers")]
        for line in (*kept, *more):
            (content.setdefault(line.place[0], {}) if line.place[1:] else content)[line.place[-1]] = line.value
        try:
            return Cohort.model_validate(content, context={"folder": self.path.parent})
        except ValidationError as error:
            raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None

    def add(self, line: Line) -> bool:
        """Adds a line, as a comment with the cause if the cohort would not pass its check with it."""
        is_layer = line.place[0] == "layers"
        try:
            # An outcome that is only offered is tried too, so that its comment can say why it would fail.
            if line.active or line.place[0] == "outcomes":
                check_cohort(self.cohort(line, alone=is_layer), read_values=is_layer)
        except InputError as error:
            line.active, line.comment = False, error.problems[0].replace(f"{self.path.parent}/", "")
        self.lines.append(line)
        return line.active

    def has(self, section: str) -> bool:
        return any(line.active and line.place[0] == section for line in self.lines)

    def text(self) -> str:
        rows, section = ["# A draft, guessed from names. Read it through, above all the outcomes and each kind."], ""
        for line in sorted(self.lines, key=lambda line: (*ORDER, line.place[0]).index(line.place[0])):
            if line.place[0] != section:
                section = line.place[0]
                rows += ["", *[f"{section}:"] * (len(line.place) > 1)]
            indent = "  " * (len(line.place) - 1)
            entry = json.loads(json.dumps({line.place[-1]: line.value}, default=self._near))
            flow = yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, width=10**9, allow_unicode=True)
            rows += [f"{indent}# {' '.join(line.comment.split())}"] * bool(line.comment)
            rows.append(f"{indent}{'' if line.active else '# '}{' '.join(flow.strip()[1:-1].splitlines())}")
        return "\n".join(rows) + "\n"

    def _near(self, path: Path) -> str:
        relative = os.path.relpath(path, self.path.parent.resolve()) if path.is_absolute() else str(path)
        return str(path) if relative.startswith("../../") else relative
