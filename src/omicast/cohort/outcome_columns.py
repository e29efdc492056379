"""Builds an outcome from the sheet's columns."""

import numpy as np

from omicast.arrays import Array
from omicast.cohort import columns
from omicast.cohort.labels import MISSING_CLASS, counted, label_key, some
from omicast.cohort.outcome import Outcome
from omicast.cohort.schema import OutcomeSpec
from omicast.cohort.sheet import Sheet
from omicast.errors import InputError, collecting, suggestion

CONTROL_WORDS = (
    {"control", "controls", "ctrl", "ctl", "con", "normal", "healthy", "hc", "cn", "nc", "unaffected", "benign"}
    | {"no", "n", "0", "false", "negative", "neg", "-", "none", "absent", "non", "not", "alive", "living"}
    | {"wt", "wildtype", "wild", "untreated", "placebo"}
)


def read_outcome(sheet: Sheet, name: str, spec: OutcomeSpec, *, trains: bool) -> tuple[Outcome, list[str]]:
    """The outcome of each row, and notes. If `trains`, one that no model could learn is an error."""
    notes: list[str] = []
    classes: tuple[str, ...] = ()
    events = np.zeros(len(sheet.rows), dtype=bool)
    column = spec.columns[0]
    if spec.kind == "class":
        labels = _labels(sheet, name, spec, notes)
        classes = _classes(sheet, name, spec, sorted(set(labels) - {""}), notes, trains=trains)
        code = {label: index for index, label in enumerate(classes)}
        values = np.array([code.get(label, np.nan) for label in labels], dtype=np.float64)
    elif spec.kind == "number":
        values = columns.numbers(sheet, column)
    else:
        values, events = _survival(sheet, spec)
    outcome = Outcome(name, spec.kind, values, events, classes, spec.columns)
    if trains and (fault := _nothing_to_learn(outcome)):
        raise InputError(f"{sheet.path}, column '{spec.columns[-1]}': outcome '{name}' {fault}")
    if unknown := int((~outcome.known).sum()):
        notes.append(f"Outcome '{name}' is unknown for {unknown:,} of {counted(len(values), 'sample')}.")
    return outcome, notes


def _labels(sheet: Sheet, name: str, spec: OutcomeSpec, notes: list[str]) -> list[str]:
    column = spec.columns[0]
    cells = sheet.column(column).tolist()
    if not spec.classes:
        labels = sheet.labels(column).tolist()
        if merged := sorted(
            {f"'{cell}' as '{label}'" for cell, label in zip(cells, labels, strict=True) if cell != label}
        ):
            notes.append(f"Outcome '{name}' reads {some(merged)}.")
        unknown = MISSING_CLASS - {label_key(spec.positive or "")}
        return ["" if label_key(label) in unknown else label for label in labels]
    class_of: dict[str, str] = {}
    for label, members in spec.classes.items():
        for member in members:
            if (other := class_of.setdefault(label_key(member), label)) != label:
                raise InputError(f"Outcome '{name}' lists '{member}' under both '{other}' and '{label}'. Keep one.")
    # A label that the user lists is meant, even one such as 'NA'.
    labels = [class_of.get(label_key(cell), "") for cell in sheet.as_typed(column)]
    if unlisted := sorted({cell for cell, label in zip(cells, labels, strict=True) if cell and not label}):
        notes.append(f"Outcome '{name}' is unknown where the label is not under 'classes': {some(unlisted)}.")
    if empty := sorted(set(spec.classes) - set(labels)):
        notes.append(f"Outcome '{name}' has no sample of the class {some(empty)}.")
    return labels


def _classes(
    sheet: Sheet, name: str, spec: OutcomeSpec, found: list[str], notes: list[str], *, trains: bool
) -> tuple[str, ...]:
    """The classes by name, except that the positive one of two comes last."""
    place = f"{sheet.path}, column '{spec.class_}'"
    positive = next((label for label in found if label_key(label) == label_key(spec.positive or "")), None)
    if spec.positive and found and not positive and (trains or len(found) > 1):
        if trains:
            hint = suggestion(spec.positive, found)
            raise InputError(
                f"{place}: no sample has '{spec.positive}', the positive class of outcome '{name}'. {hint}"
            )
        notes.append(f"No sample has '{spec.positive}', the positive class of outcome '{name}'.")
    if len(found) != 2:
        if positive and len(found) > 2:
            notes.append(f"Outcome '{name}' has {len(found)} classes ({some(found)}), so 'positive' has no effect.")
        return tuple(found)
    if not positive:
        positive = max(found, key=lambda label: (not _is_control(label), label_key(label)))
        if trains:
            notes.append(f"Outcome '{name}' takes '{positive}' as the positive class; set 'positive' to change that.")
    return tuple(sorted(found, key=lambda label: label == positive))


def _is_control(label: str) -> bool:
    key = label_key(label)
    words = key.replace("_", " ").replace("-", " ").split()
    return key in CONTROL_WORDS or any(word in CONTROL_WORDS for word in words if len(word) > 1)


def _survival(sheet: Sheet, spec: OutcomeSpec) -> tuple[Array, Array]:
    time, event = spec.columns
    problems: list[str] = []
    with collecting(problems):
        times = columns.numbers(sheet, time)
        if len(negative := np.flatnonzero(times < 0)):
            problems.append(
                f"{sheet.at(negative, time)}: the time {times[negative[0]]:g} is negative. "
                "Correct it, or leave the cell empty."
            )
    with collecting(problems):
        events = columns.events(sheet, event, spec.event_value)
    if problems:
        raise InputError(*problems)
    times = np.where(np.isnan(events), np.nan, times)
    return times, (events == 1) & ~np.isnan(times)


def _nothing_to_learn(outcome: Outcome) -> str | None:
    known = outcome.values[outcome.known]
    if not len(known):
        return "is missing for every sample that has a layer. Check the column, 'classes' and 'where'."
    if outcome.kind == "survival":
        return None if outcome.events.any() else "has no events. Check the column and 'event_value'."
    if known.min() < known.max():
        return None
    if outcome.kind == "class":
        return f"has only one class, '{outcome.classes[0]}'. A model needs two: check 'where' and 'classes'."
    return f"is {known[0]:g} for every sample. Choose a column that varies."
