"""What a cohort knows about its samples, apart from their measurements."""

from dataclasses import dataclass, field

from omicast.arrays import Array
from omicast.cohort.outcome import Outcome


@dataclass(frozen=True)
class Samples:
    """The samples that have at least one layer, sorted by id so that no result depends on a file's order."""

    ids: Array
    donors: Array
    """An integer per sample. Samples share one if they share a donor or a row of any layer."""
    batches: Array
    """Text per sample; empty where unknown or where the cohort has no `batch`."""
    outcomes: dict[str, Outcome]
    covariates: dict[str, Array]
    """float64 with NaN where a column holds numbers, else text that is empty where unknown."""
    groups: Array
    """Text per sample from the column that `validation` names: 'train' or 'test' under `split`, the
    group's name under `leave_out`. Empty where unknown or where it names no column."""
    layer_rows: dict[str, Array]
    """Per layer, each sample's row in that layer's file; -1 where the sample lacks the layer."""
    notes: tuple[str, ...]
    """Whole sentences on what was dropped, merged or assumed, for the terminal and the report."""
    undeclared_columns: dict[str, Array] = field(default_factory=dict)
    """By header, the sheet's columns that are not the sample id, an outcome, the donor or the batch, and that have
    at least two distinct values. Text, empty where unknown. They may hold undeclared donors or technical factors."""
    inferred_donor_columns: tuple[str, ...] = ()
    """The headers in `undeclared_columns` that `donors` was grouped by."""
