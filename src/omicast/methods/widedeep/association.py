"""Summary statistics of the whole cohort, by the tests that each training fold runs for itself."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.errors import InputError
from omicast.stats.hardy_weinberg import in_equilibrium
from omicast.steps.genotype_scan import AncestryComponents
from omicast.steps.traits import ANCESTRY, traits_of

MODELS = np.array(["linear", "logistic", "firth"])


class Study(NamedTuple):
    """One trait against one layer."""

    trait: str
    layer: str
    table: pl.DataFrame
    """Lowest p first."""
    failures: pl.DataFrame
    """The variants that were left out for Hardy-Weinberg disequilibrium."""
    people: int
    components: int
    covariates: int


def summary_statistics(data: Data, outcomes: Sequence[Outcome], components: int | None) -> list[Study]:
    """For each class or number outcome. Ancestry components are those of all the genotyped samples."""
    data, studies = AncestryComponents(components).fit_transform(data, outcomes[0]), []
    for outcome in (one for one in outcomes if one.kind != "survival"):
        for layer, genotypes in data.genotypes.items():
            stored, traits = genotypes.stored, traits_of(data, outcome, layer)
            passes, p_values = in_equilibrium(stored, np.arange(len(stored.packed)), traits.controls, traits.people)
            named = stored.variants.select("id", "chrom", "pos", effect_allele="counted", other_allele="other")
            used = data.derived.get(ANCESTRY + layer, np.empty((0, 0))).shape[1]
            for name, trait in traits.by_name.items():
                effects, where = trait.fit(np.flatnonzero(passes)), {"outcome": pl.lit(name), "layer": pl.lit(layer)}
                table = named.filter(passes).with_columns(
                    n=effects.people,
                    beta=effects.beta,
                    se=effects.error,
                    p=effects.p,
                    test=pl.Series(MODELS).gather(effects.model),
                    **where,
                )
                table = table.fill_nan(None).sort(
                    "p", -(pl.col("beta") / pl.col("se")).abs(), nulls_last=True, maintain_order=True
                )
                failures = named.with_columns(p=p_values, **where).filter(~passes)
                studies.append(
                    Study(name, layer, table, failures, len(traits.people), used, trait.covariates.shape[1] - used)
                )
    if not studies:
        raise InputError(
            "No outcome varies among the people who pass genotype QC. Check the sheet and the layer's 'qc'."
        )
    return studies
