"""The parts of a layer: one for each table, each GEO series on a platform, and each set of raw arrays."""

from dataclasses import dataclass, replace
from pathlib import Path

from omicast.cohort.array_list import ArraySet, read_array_sets
from omicast.cohort.geo import Fields, Series, read_series
from omicast.cohort.labels import column_key, label_key
from omicast.cohort.schema import LayerSpec
from omicast.cohort.streams import plain_name
from omicast.cohort.studies import StudyKeys
from omicast.errors import InputError, collecting, suggestion

type Origin = Path | Series | ArraySet

EXCLUDED = "left out by 'exclude'"


@dataclass(frozen=True)
class Part:
    study: str
    """Empty for a layer that is not made of studies."""
    origin: Origin
    keys: StudyKeys
    kind: str
    fields: dict[str, Fields]
    """What the part says of each sample that it gives. A table says nothing."""
    left_out: dict[str, str]
    """Ids, each with the reason."""

    @property
    def path(self) -> Path:
        return self.origin if isinstance(self.origin, Path) else self.origin.path

    def without(self, reasons: dict[str, str]) -> Part:
        fields = {name: own for name, own in self.fields.items() if name not in reasons}
        return replace(self, fields=fields, left_out=reasons | self.left_out)


def layer_parts(spec: LayerSpec) -> list[Part]:
    parts, problems = list[Part](), list[str]()
    studies: dict[str, StudyKeys] = {**spec.studies} or {"": spec}
    for name, keys in studies.items():
        with collecting(problems):
            parts += _study_parts(name, keys, getattr(keys, "kind", None) or spec.kind)
    if problems:
        raise InputError(*problems)
    # GEO lists a sample in every series that uses it, under one accession.
    first: dict[str, str] = {}
    for at, part in enumerate(parts):
        if isinstance(part.origin, Series):
            again = {name: f"already read from {first[name]}" for name in part.fields if name in first}
            first = dict.fromkeys(part.fields, part.study) | first
            parts[at] = part.without(again)
    return parts


def _study_parts(name: str, keys: StudyKeys, kind: str) -> list[Part]:
    described: list[Series | ArraySet] = [series for path in keys.geo for series in read_series(path)]
    described += read_array_sets(keys.arrays) if keys.arrays else []
    fields = {sample: {"sample": sample} | own for one in described for sample, own in one.fields.items()}
    if described:
        _check_fields(keys, fields, described[0].path)
    elif set(map(column_key, keys.exclude)) - {"sample"}:
        raise InputError(f"{keys.table[0]}: a table has no fields to 'exclude' by. List ids, or use 'where'.")

    stems = [plain_name(path).stem for path in keys.table]
    if len(set(stems)) < len(stems):
        # Studies are often folders whose files all have one name.
        stems = [f"{path.parent.name}/{stem}" for path, stem in zip(keys.table, stems, strict=True)]
    origins: list[Origin] = [*keys.table, *described]
    own_names = [one.name for one in described] or (stems if len(stems) > 1 else [""])
    excluded = {sample for rule in keys.exclude.items() for sample in having(fields, *rule)}
    parts = []
    for own, origin in zip(own_names, origins, strict=True):
        study = name if name and len(origins) == 1 else own if own.startswith(name) else f"{name}/{own}"
        if isinstance(origin, Path):
            left_out = {sample: EXCLUDED for samples in keys.exclude.values() for sample in samples}
            parts.append(Part(study, origin, keys, kind, {}, left_out))
            continue
        filled = {sample: _filled(fields[sample], keys, study) for sample in origin.fields}
        reasons = {sample: EXCLUDED for sample in filled if sample in excluded}
        parts.append(Part(study, origin, keys, kind, filled, {}).without(reasons))
    return parts


def having(fields: dict[str, Fields], name: str, values: list[str]) -> set[str]:
    """The samples whose field `name` has one of these values."""
    column, wanted = column_key(name), {_value_key(name, value) for value in values}
    return {sample for sample, own in fields.items() if _value_key(name, own.get(column, "")) in wanted}


def _value_key(name: str, value: str) -> str:
    return value if column_key(name) == "sample" else label_key(value)


def _filled(fields: Fields, keys: StudyKeys, study: str) -> Fields:
    columns = {column_key(column): fields.get(column_key(name), "") for column, name in keys.filled_columns.items()}
    return {"study": study} | {name: value for name, value in fields.items() if name != "sample"} | columns


def _check_fields(keys: StudyKeys, fields: dict[str, Fields], path: Path) -> None:
    """A slip in an exclusion would keep the very samples that were to go."""
    known = list(dict.fromkeys(name for own in fields.values() for name in own))
    for name in (*keys.filled_columns.values(), *keys.exclude):
        if column_key(name) not in known:
            raise InputError(f"{path}: no sample has the field '{name}'. {suggestion(name, known)}")
    for name, values in keys.exclude.items():
        present = {own.get(column_key(name), "") for own in fields.values()} - {""}
        spelled = {_value_key(name, value) for value in present}
        for value in values:
            if _value_key(name, value) not in spelled:
                hint = suggestion(value, sorted(present))
                raise InputError(f"{path}: 'exclude' names the {name} '{value}', which is not in the study. {hint}")
