"""From packed genotypes to the variants that go most with the outcome among the training samples.

Every method loads this module, so the compiled kernels are imported only where there are genotypes.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.errors import InputError
from omicast.stats.association import luck
from omicast.stats.folds import tuning_folds
from omicast.stats.losses import regression_targets
from omicast.stats.probe import probe, skill
from omicast.steps.base import LUCK, Transformer
from omicast.steps.variant_panel import VariantPanel

COUNTS = (1, 2, 5, 10, 25, 60, 150, 400, 1000)
INNER_FOLDS = 5
PALINDROMIC_P = 1e-6
"""An A/T or C/G site may be unreadable on another chip, so it enters a model only under this p or Bonferroni's."""


@dataclass
class AncestryComponents(Transformer):
    """Leaves the training samples' ancestry components for the scan to adjust for. No prediction uses them."""

    name = "ancestry"
    count: int | None = None
    """Those that the data support, unless given."""

    def fit(self, data: Data, outcome: Outcome) -> Self:
        return self

    def fit_transform(self, data: Data, outcome: Outcome) -> Data:
        derived = dict(data.derived)
        for layer, genotypes in data.genotypes.items() if self.count != 0 else ():
            from omicast.genetics.ancestry import ancestry
            from omicast.steps.traits import ANCESTRY

            stored = genotypes.stored
            people = genotypes.people[genotypes.one_per_genome(np.ones(len(data), bool))]
            found = ancestry(stored.packed, stored.autosomal, people)
            components = found.components[:, : self.count or found.supported]
            by_genome = np.zeros((len(stored.ids), components.shape[1]))
            by_genome[stored.genomes[people]] = components
            derived[ANCESTRY + layer] = by_genome[stored.genomes[genotypes.people]]
        return replace(data, derived=derived)

    def transform(self, data: Data) -> Data:
        return data


@dataclass
class GenotypeScan(VariantPanel):
    """Keeps each genotype layer's variants of lowest p-value. `about["z"]` has their Wald statistics."""

    name = "genotype_scan"
    supervised = True
    count: int | None = None
    """Unless given, as many as predict best in inner folds, each with a scan of its own."""
    seed: int = 0

    def fit(self, data: Data, outcome: Outcome) -> Self:
        for layer in data.genotypes:
            self._scan(data, outcome, layer, self.count or self._best_count(data, outcome, layer))
        if not data.layers and not self.panels_:
            raise InputError(
                f"No variant of {', '.join(data.genotypes)} can be tested against '{outcome.name}' among the training "
                "samples. Check that enough of the people who pass QC have that outcome, and that it varies."
            )
        return self

    def follow(self, fitted: Self) -> None:
        self.count = max((len(fitted.features(layer)) for layer in fitted.panels_), default=1)

    def _scan(self, data: Data, outcome: Outcome, layer: str, count: int) -> None:
        from omicast.stats.hardy_weinberg import in_equilibrium
        from omicast.steps.traits import traits_of

        stored, traits = data.genotypes[layer].stored, traits_of(data, outcome, layer)
        if not traits.by_name:
            return
        screened: Array = np.max([trait.screen() for trait in traits.by_name.values()], axis=0)
        significant = -NormalDist().inv_cdf(max(PALINDROMIC_P, 0.05 / len(screened)) / 2)
        screened[stored.palindromic & (screened < 0.8 * significant**2)] = 0
        # The screen and the exact test rank nearly alike, so half as many again are enough to hold the leaders.
        spare = min(count + count // 2 + 20, len(screened))
        while True:
            rows = np.sort(np.argpartition(-screened, spare - 1)[:spare])
            usable = rows[(screened[rows] > 0) & in_equilibrium(stored, rows, traits.controls, traits.people)[0]]
            if len(usable) >= count + count // 4 or not screened[rows].all() or spare == len(screened):
                break
            spare = min(2 * spare, len(screened))
        effects = [trait.fit(usable) for trait in traits.by_name.values()]
        z = np.nan_to_num([np.abs(one.beta) / np.maximum(one.error, 1e-12) for one in effects]).max(axis=0)
        z[stored.palindromic[usable] & (z < significant)] = 0
        if len(order := np.argsort(-z, kind="stable")[: min(count, np.count_nonzero(z))]):
            p = np.array([2 * NormalDist().cdf(-own) for own in z[order]])
            lucky = luck(p, len(screened) * len(effects), len(traits.people))
            self.remember(layer, stored, traits.people, {"row": usable[order], "z": z[order], LUCK: lucky})

    def _best_count(self, data: Data, outcome: Outcome, layer: str) -> int:
        typed = np.flatnonzero(data.genotypes[layer].present & outcome.known)
        data, outcome = replace(data, layers={}).take(typed), outcome.take(typed)
        predictions, observed = {count: list[Array]() for count in COUNTS}, []
        for train, test in tuning_folds(data.donors, outcome, INNER_FOLDS, self.seed) if len(typed) else ():
            inner = GenotypeScan()
            inner._scan(data.take(train), outcome.take(train), layer, COUNTS[-1])
            if inner.panels_:
                copies, targets = inner.transform(data).matrix(), regression_targets(outcome, data.donors)
                observed.append(targets[test])
                for count, own in predictions.items():
                    own.append(probe(copies[train, :count], targets[train], copies[test, :count]))
        skills = [skill(predictions[count], observed) for count in COUNTS] if observed else [0.0]
        # Many variants of noise would make a model sure of itself, so they must be shown to predict.
        shown = max(skills) * np.sqrt(sum(map(len, observed))) > 2
        return COUNTS[int(np.argmax(skills)) if shown else 0]
