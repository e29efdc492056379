"""YAML read so that `yes`, `01` and `No` stay as typed: in a cohort file they are labels."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from omicast.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20

type Place = tuple[str | int, ...]


class _Loader(yaml.SafeLoader):
    """Also takes 1e-3 for a number, as YAML 1.2 does."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?[0-9.]*[0-9][eE][-+]?[0-9]+$"), list("-+.0123456789")
)


@dataclass
class Document:
    """A YAML file's content, the line of each value, and its repeated keys."""

    path: Path
    content: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    values: int = 0
    """How many have been read. One behind an alias counts each time."""

    def at(self, place: Place) -> str:
        """The start of a message about the value at `place`."""
        line = next((self.lines[place[:n]] for n in range(len(place), 0, -1) if place[:n] in self.lines), 0)
        keys = ".".join(key for key in place if isinstance(key, str))
        return f"{self.path}{f', line {line}' if line else ''}{f', {keys}' if keys else ''}"


def read_yaml(path: Path) -> Document:
    """Scalars are text, except blanks and the options of methods, which have YAML's usual types."""
    document = Document(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over 1 MB, so this is not a cohort file. Name the YAML file instead.")
        loader = _Loader(path.read_text(encoding="utf-8-sig"))
        if root := loader.get_single_node():
            document.content = _value(root, (), loader, document)
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name a cohort file, or draft one: omicast init {path}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read the cohort file ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        start = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        raise InputError(
            f"{path}{line}: this is not valid YAML ({error.problem}{start}). Indent with spaces, close "
            "brackets, and put single quotes around text that holds ': ', '#' or a backslash."
        ) from None
    except (yaml.YAMLError, ValueError, LookupError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid YAML ({str(error).splitlines()[0]}). Correct it.") from None
    return document


def _value(node: yaml.Node, place: Place, loader: _Loader, document: Document) -> Any:
    document.lines.setdefault(place, node.start_mark.line + 1)
    document.values += 1
    if len(place) > MAX_DEPTH or document.values > MAX_VALUES:
        raise InputError(f"{document.path}: nested too deeply or too long. Look for an alias of itself.")
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, (*place, index), loader, document) for index, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, place, loader, document)
    if node.tag.endswith(":null"):
        return None
    is_option = place[:1] == ("methods",) and len(place) > 2 and not node.tag.endswith(":timestamp")
    return loader.construct_object(node) if is_option else node.value


def _mapping(node: yaml.MappingNode, place: Place, loader: _Loader, document: Document) -> dict[str, Any]:
    own: dict[str, Any] = {}
    inherited: dict[str, Any] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"{document.path}, line {line}: a key must be plain text. Remove its brackets.")
        if key.tag.endswith(":merge"):
            for parent in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(parent, yaml.MappingNode):
                    raise InputError(f"{document.path}, line {line}: '<<' needs an alias of a map. Correct it.")
                inherited = _value(parent, place, loader, document) | inherited
        elif key.value in own:
            first = document.lines[(*place, key.value)]
            document.problems.append(
                f"{document.path}, line {line}: the key '{key.value}' is also on line {first}. Keep one."
            )
        else:
            document.lines[(*place, key.value)] = line
            own[key.value] = _value(value, (*place, key.value), loader, document)
    return inherited | own
