"""A permutation test of whether samples with the same label have similar profiles."""

from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array

GROUPS_PER_BLOCK = 8
MAX_TESTED_SAMPLES = 1200
MAX_BLOCK_SAMPLES = 300
MIN_BLOCK_PERMUTATIONS = 100
DRAWS_PER_TAIL = 4
"""The expected number of null draws beyond the significance level."""
MAX_EXCEEDANCES = 10
"""Sampling stops early once this many null draws reach the observed statistic."""
MAX_KNOTS = 6
GROUPS_PER_KNOT = 6


@dataclass(frozen=True)
class GroupSimilarity:
    p_value: float
    z_score: float


def measure_group_similarity(
    vectors: Array, codes: Array, regressors: list[Array], significance_level: float, rng: np.random.Generator
) -> GroupSimilarity:
    """Test the similarity of rows of `vectors` that have equal `codes`, beyond what `regressors` explain.

    `codes` number the groups in the order of their labels. Labels are permuted only among adjacent groups, so a
    smooth trend along the labels, such as an effect of age, is part of the null distribution.
    `significance_level` sets the number of null draws.
    """
    group_count = len(np.unique(codes))
    trend = build_spline_basis(codes.astype(float), min(MAX_KNOTS, group_count // GROUPS_PER_KNOT))
    basis = _orthonormalise(np.column_stack([np.ones(len(codes)), trend, *regressors]))
    coefficients = basis.T @ vectors
    residual_sum = max(float(np.einsum("ij,ij->", vectors, vectors) - np.square(coefficients).sum()), 0.0)
    residual_variance = residual_sum / max(len(codes) - basis.shape[1], 1)
    similarities = []
    for rows in _select_blocks(codes, rng):
        residuals = vectors[rows] - basis[rows] @ coefficients
        # Regression makes residuals negatively correlated; the second term removes that bias.
        similarities.append((codes[rows], residuals @ residuals.T + residual_variance * basis[rows] @ basis[rows].T))
    if not similarities:
        return GroupSimilarity(1.0, 0.0)
    max_draw_count = round(DRAWS_PER_TAIL / significance_level)
    draw_count = MIN_BLOCK_PERMUTATIONS
    while True:
        result = _compare_with_permutations(similarities, draw_count, rng)
        if draw_count >= max_draw_count or result.p_value * draw_count > MAX_EXCEEDANCES:
            return result
        draw_count = min(10 * draw_count, max_draw_count)


def build_spline_basis(values: Array, knot_count: int) -> Array:
    """Return a linear spline of `values` with `knot_count` interior knots at quantiles, and an indicator of NaN."""
    is_missing = np.isnan(values)
    if is_missing.all():
        return np.zeros((len(values), 0))
    knots = np.unique(np.quantile(values[~is_missing], np.linspace(0, 1, knot_count + 2)))
    basis = np.zeros((len(values), len(knots) - 1))
    for index in range(len(knots) - 1):
        basis[~is_missing, index] = np.interp(values[~is_missing], knots[index : index + 2], [0, 1])
    return np.column_stack([basis, is_missing]) if is_missing.any() else basis


def measure_explained_variance(vectors: Array, regressor: Array) -> float:
    """Return the sum of squares of `vectors` that `regressor` explains, per degree of freedom."""
    basis = _orthonormalise(regressor - regressor.mean(axis=0))
    return float(np.square(basis.T @ vectors).sum()) / max(basis.shape[1], 1)


def _orthonormalise(matrix: Array) -> Array:
    left_vectors, singular_values, _ = np.linalg.svd(matrix.astype(np.float64), full_matrices=False)
    return left_vectors[:, singular_values > 1e-8].astype(np.float32)


def _select_blocks(codes: Array, rng: np.random.Generator) -> list[Array]:
    """Return the rows of blocks of adjacent groups that have a repeated label, up to `MAX_TESTED_SAMPLES` rows."""
    ranks = np.unique(codes, return_inverse=True)[1]
    group_count = int(ranks.max()) + 1
    block_count = max(group_count // GROUPS_PER_BLOCK, 1)
    block_indices = ranks * block_count // group_count
    is_repeated = np.bincount(ranks)[ranks] > 1
    selected = []
    row_count = 0
    for block_index in rng.permutation(np.unique(block_indices[is_repeated])):
        selected.append(rng.permutation(np.flatnonzero(block_indices == block_index))[:MAX_BLOCK_SAMPLES])
        row_count += len(selected[-1])
        if row_count >= MAX_TESTED_SAMPLES:
            break
    return selected


def _compare_with_permutations(
    similarities: list[tuple[Array, Array]], draw_count: int, rng: np.random.Generator
) -> GroupSimilarity:
    """Compare the sum of within-group similarities with sums of one permutation drawn from each block."""
    permutation_count = max(MIN_BLOCK_PERMUTATIONS, draw_count // len(similarities))
    observed = 0.0
    null_sums = np.zeros(draw_count)
    for codes, similarity in similarities:
        first, second = np.nonzero(np.triu(codes[:, None] == codes, 1))
        block_sums = np.empty(permutation_count)
        for start in range(0, permutation_count, MIN_BLOCK_PERMUTATIONS):
            count = min(MIN_BLOCK_PERMUTATIONS, permutation_count - start)
            orders = rng.permuted(np.tile(np.arange(len(codes)), (count, 1)), axis=1)
            pairs = similarity[orders[:, first], orders[:, second]]
            block_sums[start : start + count] = pairs.sum(axis=1, dtype=np.float64)
        # The identity is one of the permutations, which keeps the test valid when they are few.
        block_sums[0] = similarity[first, second].sum(dtype=np.float64)
        observed += block_sums[0]
        null_sums += rng.choice(block_sums, draw_count)
    p_value = (1 + np.count_nonzero(null_sums >= observed - 1e-6)) / (1 + draw_count)
    return GroupSimilarity(float(p_value), float((observed - null_sums.mean()) / max(null_sums.std(), 1e-6)))
