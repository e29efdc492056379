"""The association of every variant with one trait, with the models of `plink2 --glm`.

Men count 0 or 2 copies on X, where sex is a further covariate. Y and MT count 0 or 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr, stdtr

from omicast.arrays import Array
from omicast.cohort.genotypes import StoredGenotypes
from omicast.genetics.chromosomes import HAPLOID
from omicast.genetics.packed import centred_products, count_genotypes, decode, mean_copies
from omicast.stats.regression import LINEAR, LOGISTIC, fit_people, fit_tables
from omicast.threads import in_blocks

FITTED_CALLS = 200_000


class Effects(NamedTuple):
    """Per variant. The effect is of one more copy of the counted allele; NaN where there is none to estimate."""

    people: Array
    beta: Array
    error: Array
    model: Array
    p: Array


class NullModel(NamedTuple):
    covariates: Array
    """Terms by people, orthogonal, the intercept first."""
    coefficients: Array
    weights: Array
    residuals: Array


@dataclass(frozen=True)
class Trait:
    stored: StoredGenotypes
    people: Array
    """Places in the fileset, each at most once."""
    target: Array
    binary: bool
    covariates: Array
    """People by covariates, complete."""

    def screen(self) -> Array:
        """Every variant's score statistic, a chi-square, from one fit without variants. No call counts as the mean."""
        statistics = np.zeros(len(self.stored.packed))
        for variants, null in self._parts(np.arange(len(statistics))):
            if self._is_table(null):
                statistics[variants] = _trend(self._tables(variants))
                continue
            root = np.sqrt(null.weights)
            vectors = np.zeros((len(null.covariates) + 2, 4 * self.stored.packed.shape[1]))
            vectors[:, self.people] = [
                null.weights,
                null.residuals,
                *root * np.linalg.qr((root * null.covariates).T)[0].T,
            ]
            means = mean_copies(count_genotypes(self.stored.packed, variants, [self.people])[:, 0])
            sums = centred_products(self.stored.packed, variants, means, vectors[0], vectors[1:])
            variance = sums[:, 0] - np.einsum("ij,ij->i", sums[:, 2:], sums[:, 2:])
            statistics[variants] = np.square(sums[:, 1]) / np.where(
                variance > 1e-4 * sums[:, 0] + 1e-9, variance, np.inf
            )
        return statistics

    def fit(self, variants: Array) -> Effects:
        """Exact Wald tests, each on the people who are called."""
        results, terms = np.empty((len(variants), 4)), np.empty(len(variants))
        for part, null in self._parts(variants):
            results[part], terms[part] = self._fit(variants[part], null), len(null.covariates) + 1
        people, beta, error, model = results.T
        ploidy = 1 + self.stored.variants["chrom"].gather(variants).is_in(HAPLOID).to_numpy()
        z = -np.abs(beta) / np.maximum(error, 1e-300)
        p = 2 * (ndtr(z) if self.binary else stdtr(people - terms, z))
        return Effects(people.astype(np.int64), beta * ploidy, error * ploidy, model.astype(np.int64), p)

    def _fit(self, variants: Array, null: NullModel) -> Array:
        if self._is_table(null):
            tables = self._tables(variants)
            return np.concatenate(
                in_blocks(lambda part: fit_tables(tables[part], null.coefficients), len(tables), 1024)
            )

        def fitted(part: slice) -> Array:
            copies = decode(self.stored.packed, variants[part], self.people)
            return fit_people(
                copies, null.covariates, self.target, null.coefficients, LOGISTIC if self.binary else LINEAR
            )

        return np.concatenate(in_blocks(fitted, len(variants), 1 + FITTED_CALLS // len(self.people)))

    def _is_table(self, null: NullModel) -> bool:
        return self.binary and len(null.covariates) == 1

    def _tables(self, variants: Array) -> Array:
        return count_genotypes(self.stored.packed, variants, [self.people[self.target == side] for side in (0, 1)])

    def _parts(self, variants: Array) -> Iterator[tuple[Array, NullModel]]:
        """Positions in `variants` off X and on it, each with their model."""
        on_x = self.stored.on_x[variants]
        return ((np.flatnonzero(on_x == x), self._nulls[x]) for x in (False, True) if (on_x == x).any())

    @cached_property
    def _nulls(self) -> list[NullModel]:
        sexes = self.stored.sexes[self.people]
        with_sex = np.column_stack([self.covariates, sexes == 1, sexes == 2])
        return [_null_model(covariates, self.target, self.binary) for covariates in (self.covariates, with_sex)]


def _null_model(covariates: Array, target: Array, binary: bool) -> NullModel:
    centred = covariates - covariates.mean(axis=0)
    basis, lengths, _ = np.linalg.svd(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12), full_matrices=False)
    x = np.vstack([np.ones(len(target)), np.sqrt(len(target)) * basis[:, lengths > 1e-5].T])
    if not binary:
        coefficients = x @ target / len(target)
        residuals = target - coefficients @ x
        return NullModel(x, coefficients, np.ones(len(target)), residuals / max(residuals.std(), 1e-300))
    coefficients = np.zeros(len(x))
    for _ in range(12):
        # The slight ridge keeps this finite where a covariate separates the classes.
        fitted = expit(coefficients @ x)
        information = x * (fitted * (1 - fitted)) @ x.T + 1e-3 * np.eye(len(x))
        coefficients += np.linalg.solve(information, x @ (target - fitted) - 1e-3 * coefficients)
    fitted = expit(coefficients @ x)
    return NullModel(x, coefficients, fitted * (1 - fitted), target - fitted)


def _trend(tables: Array) -> Array:
    """Cochran and Armitage's test, which is the score test of a table."""
    controls_0, controls_1, controls_2, cases_0, cases_1, cases_2 = tables.reshape(-1, 6).T.astype(
        np.float32, order="C"
    )
    controls, cases = controls_0 + controls_1 + controls_2, cases_0 + cases_1 + cases_2
    none, one, two = controls_0 + cases_0, controls_1 + cases_1, controls_2 + cases_2
    score = controls * (cases_1 + 2 * cases_2) - cases * (controls_1 + 2 * controls_2)
    variance = controls * cases * (one * (none + two) + 4 * none * two) / np.maximum(controls + cases, 1)
    return np.square(score) / np.maximum(variance, 1e-9)
