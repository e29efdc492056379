"""Simulated donors: a few hidden processes drive their outcomes, and each layer measures some of them."""

from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array

PROCESSES = ("disease", "subtype_b", "subtype_c", "onset", "prognosis")


@dataclass(frozen=True)
class Population:
    sheet: dict[str, Array]
    """The sample sheet's columns."""
    processes: Array
    """Samples by `PROCESSES`, each of variance about 1."""


def draw_population(donors: int, second_samples: float, rng: np.random.Generator) -> Population:
    """A share `second_samples` of the donors give two samples."""
    hidden = rng.standard_normal((donors, len(PROCESSES)))
    disease, _, _, onset, prognosis = hidden.T
    age = rng.normal(62, 9, donors)
    ageing = (age - 62) / 9
    case = 2.5 * disease + 0.8 * ageing + rng.logistic(size=donors) > 0
    subtype = np.column_stack([np.full(donors, 0.5), hidden[:, 1:3]]).argmax(axis=1)
    death = rng.exponential(1200 * np.exp(-1.2 * prognosis - 0.4 * ageing))
    last_seen = rng.uniform(300, 3000, donors)
    per_donor = {
        "patient": np.strings.mod("P%04d", np.arange(1, donors + 1)),
        "site": rng.choice(["north", "south", "west"], donors),
        "age": age.round(),
        "sex": rng.choice(["female", "male"], donors),
        "diagnosis": np.where(case, "case", "control"),
        "subtype": np.array(["A", "B", "C"])[subtype],
        "onset_age": (50 + 6 * onset + 2 * ageing + rng.normal(0, 3, donors)).round(1),
        "os_days": np.minimum(death, last_seen).round(),
        "os_event": (death <= last_seen).astype(np.int64),
    }
    donor_of = np.sort(np.concatenate([np.arange(donors), rng.permutation(donors)[: round(second_samples * donors)]]))
    sheet = {"sample": np.strings.mod("S%04d", np.arange(1, len(donor_of) + 1))}
    processes = hidden[donor_of] + rng.normal(0, 0.15, (len(donor_of), len(PROCESSES)))
    return Population(sheet | {name: column[donor_of] for name, column in per_donor.items()}, processes)
