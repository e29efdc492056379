"""Basis expansions of non-molecular variables: linear terms, smooth terms, levels and interactions."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from omicast.arrays import Array, at_random

MAX_LEVELS = 1000
SMOOTH_TERM_COUNT = 24
PAIR_TERM_COUNT = 8
"""The number of columns that one variable contributes to a pairwise interaction."""
MAX_PAIRS = 12
MAX_PRODUCT_COLUMNS = 24
MAX_INTERACTING_VARIABLES = 40
LANDMARK_COUNT = 60
MAX_THRESHOLDS = 100
MAX_SEARCH_SAMPLES = 5000
MIN_STEP_STATISTIC = 20.0
"""The squared z statistic from which a step is added. Noise seldom reaches it, even over 10,000 pairs of thresholds."""


class Variable(NamedTuple):
    """A non-molecular variable. Several variables may share a name, such as the components of ancestry."""

    name: str
    values: Array
    """Shape (n_samples,): text labels, or numbers with NaN where unknown. Shape (n_samples, k): linear terms only."""

    def select_samples(self, rows: Array) -> Variable:
        return Variable(self.name, self.values[rows])


class InteractionTerms(NamedTuple):
    """The columns that represent one variable in interactions."""

    smooth: Array
    steps: Array


def compute_rank_fractions(values: Array) -> Array:
    """Return the mid-ranks of a vector, scaled to the open interval (0, 1)."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[codes]


def encode_levels(labels: Array, max_levels: int = MAX_LEVELS) -> Array:
    """Return indicator columns, shape (n_samples, n_levels), for the largest levels with at least two samples."""
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    largest_levels = np.argsort(-counts, kind="stable")[:max_levels]
    return (codes[:, None] == largest_levels[counts[largest_levels] > 1]).astype(np.float64)


def build_basis_blocks(variables: Sequence[Variable], targets: Array) -> list[Array]:
    """Expand variables into blocks of centered columns. A regression gives each block one prior variance.

    Parameters
    ----------
    variables
        The variables, each with one row per row of `targets`.
    targets
        Shape (n_samples, n_targets), standardized. Used only to choose the interactions and the thresholds of steps.

    Returns
    -------
    list of Array
        Each of shape (n_samples, n_columns), with a mean squared row norm of 1.
    """
    blocks = []
    interacting = []
    for variable in variables:
        main_blocks, leading_terms = _expand_variable(variable.values)
        blocks += main_blocks
        for terms in _normalize_blocks([leading_terms]):
            interacting.append(InteractionTerms(terms, _build_steps(variable.values)))
    interacting = interacting[:MAX_INTERACTING_VARIABLES]
    intercept = np.ones((len(targets), 1), np.float32)
    for member in interacting:
        blocks.append(_find_step_block(member.steps, intercept, targets))
    for first, second in _select_pairs(interacting, targets):
        blocks.append(_multiply_terms(first.smooth, second.smooth))
        blocks.append(_find_step_block(first.steps, second.steps, targets))
    if len(interacting) > 2:
        blocks.append(_build_kernel_block([terms.smooth for terms in interacting]))
    return _normalize_blocks(blocks)


def _expand_variable(values: Array) -> tuple[list[Array], Array]:
    """Return the blocks of one variable's main effect, and the few columns that represent it in interactions."""
    if values.ndim == 2:
        return [np.nan_to_num(values)], values[:, :0]
    if values.dtype.kind == "U":
        indicators = encode_levels(values)
        return [indicators], indicators[:, :PAIR_TERM_COUNT]
    is_known = ~np.isnan(values)
    known_values = values[is_known]
    frequencies = np.arange(1, min(len(np.unique(known_values)), SMOOTH_TERM_COUNT + 1))
    linear_term = np.zeros((len(values), 1))
    smooth_terms = np.zeros((len(values), len(frequencies)))
    if len(frequencies):
        linear_term[is_known, 0] = known_values - known_values.mean()
        # Cosines with amplitude 1 / frequency are a Brownian motion prior, which allows steps as well as curves.
        phases = np.pi * compute_rank_fractions(known_values)[:, None] * frequencies
        smooth_terms[is_known] = np.cos(phases) / frequencies
    missing_indicator = (~is_known)[:, None].astype(np.float64)
    return [linear_term, smooth_terms, missing_indicator], smooth_terms[:, :PAIR_TERM_COUNT]


def _normalize_blocks(blocks: Sequence[Array]) -> list[Array]:
    """Center and scale each block, and drop the constant ones."""
    normalized_blocks = []
    for block in blocks:
        centered = block - block.mean(axis=0)
        mean_square = np.square(centered).sum() / len(block)
        if mean_square > 1e-12 * np.square(block).sum() / len(block):
            normalized_blocks.append(centered / np.sqrt(mean_square))
    return normalized_blocks


def _build_steps(values: Array) -> Array:
    """Return centered indicators of each large level of a text variable, or of each threshold of a numeric one."""
    if values.dtype.kind == "U":
        indicators = encode_levels(values, MAX_THRESHOLDS)
    else:
        thresholds = np.nanquantile(values, np.linspace(0, 1, MAX_THRESHOLDS, endpoint=False), method="lower")
        indicators = values[:, None] > np.unique(thresholds)
    return (indicators - indicators.mean(axis=0)).astype(np.float32)


def _select_pairs(terms: Sequence[InteractionTerms], targets: Array) -> list[tuple[InteractionTerms, InteractionTerms]]:
    """Return the `MAX_PAIRS` pairs of variables whose products covary most with a target."""

    def compute_covariation(pair: tuple[InteractionTerms, InteractionTerms]) -> float:
        first, second = (member.smooth for member in pair)
        return max(float(np.square((first * target[:, None]).T @ second).sum()) for target in targets.T)

    pairs = list(combinations(terms, 2))
    return pairs if len(pairs) <= MAX_PAIRS else sorted(pairs, key=compute_covariation, reverse=True)[:MAX_PAIRS]


def _multiply_terms(first: Array, second: Array) -> Array:
    """Return the `MAX_PRODUCT_COLUMNS` products of one column of each matrix that have the largest norms."""
    order = np.argsort(-(np.square(first).T @ np.square(second)), axis=None, kind="stable")[:MAX_PRODUCT_COLUMNS]
    first_indices, second_indices = np.divmod(order, second.shape[1])
    return first[:, first_indices] * second[:, second_indices]


def _find_step_block(first_steps: Array, second_steps: Array, targets: Array) -> Array:
    """Return, for each target, the product of two steps that it follows best, with its factors; none if noise.

    Smooth terms blur a sharp threshold, such as an age from which women are screened, and the rest would confound.
    """
    rows = at_random(np.arange(len(targets)), MAX_SEARCH_SAMPLES)
    first = first_steps[rows]
    second = second_steps[rows]
    squared_norms = (np.square(first).T @ np.square(second)).clip(1e-12)
    columns = [np.empty((len(targets), 0))]
    for target in targets[rows].T:
        statistics = np.square((first * target[:, None]).T @ second) / squared_norms
        if statistics.max() > MIN_STEP_STATISTIC:
            first_index, second_index = np.unravel_index(statistics.argmax(), statistics.shape)
            factors = np.column_stack([first_steps[:, first_index], second_steps[:, second_index]])
            columns += [factors, factors.prod(axis=1, keepdims=True)]
    return np.hstack(columns)


def _build_kernel_block(terms: Sequence[Array]) -> Array:
    """Return Nyström features of a Gaussian kernel over all variables, for interactions of higher order."""
    points = np.hstack(terms) / np.sqrt(len(terms))
    landmarks = at_random(np.unique(points, axis=0), LANDMARK_COUNT)

    def compute_kernel(rows: Array) -> Array:
        squared_norms = np.square(rows).sum(axis=1)[:, None] + np.square(landmarks).sum(axis=1)
        return np.exp(2 * rows @ landmarks.T - squared_norms)

    eigenvalues, eigenvectors = np.linalg.eigh(compute_kernel(landmarks))
    is_significant = eigenvalues > 1e-6 * eigenvalues[-1]
    return compute_kernel(points) @ (eigenvectors[:, is_significant] / np.sqrt(eigenvalues[is_significant]))
