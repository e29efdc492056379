"""Simulated measurements of a population, in the raw units of each kind of layer."""

from dataclasses import dataclass

import numpy as np

from omicast.arrays import Array
from omicast.simulate.population import PROCESSES, Population

NUISANCES = 6


@dataclass(frozen=True)
class Assay:
    kind: str
    features: int
    prefix: str
    planted: int = 12
    """How many features follow each process."""
    lacking: float = 0.0
    """The share of samples that were not measured."""
    missing: float = 0.0
    """The share of values that are missing."""


@dataclass(frozen=True)
class Measured:
    ids: Array
    features: Array
    values: Array
    planted: dict[str, list[str]]
    """The features that follow each process."""


def measure(population: Population, assay: Assay, effect: float, rng: np.random.Generator) -> Measured:
    """`effect` is the size of a planted feature's response, in deviations of its noise; 0 plants nothing."""
    samples, count = len(population.processes), assay.features
    names = np.strings.mod(f"{assay.prefix}%04d", np.arange(1, count + 1))
    donors = np.unique(population.sheet["patient"], return_inverse=True)[1]
    # Much of the noise belongs to the donor, which is what makes splitting a donor a leak.
    levels = 0.7 * rng.standard_normal((donors.max() + 1, count))[donors] + 0.6 * rng.standard_normal((samples, count))
    levels += rng.standard_normal((samples, NUISANCES)) @ rng.normal(0, 0.16, (NUISANCES, count))
    chosen = rng.permutation(count)[: assay.planted * len(PROCESSES)]
    planted = dict(zip(PROCESSES, np.array_split(chosen, len(PROCESSES)), strict=True))
    for process, columns in zip(population.processes.T, planted.values(), strict=True):
        levels[:, columns] += effect * process[:, None] * rng.choice([-1, 1], len(columns))
    values = in_units(levels, assay.kind, rng).astype(np.float64)
    values[rng.random(values.shape) < assay.missing] = np.nan
    rows = rng.permutation(samples)[round(assay.lacking * samples) :]
    truth = {process: sorted(names[columns].tolist()) for process, columns in planted.items()}
    return Measured(population.sheet["sample"][rows], names, values[rows], truth)


def in_units(levels: Array, kind: str, rng: np.random.Generator) -> Array:
    baseline = rng.standard_normal(levels.shape[1])
    match kind:
        case "counts":
            return rng.poisson(np.exp2(7 + 1.5 * baseline + 0.6 * levels) * rng.uniform(0.6, 1.6, (len(levels), 1)))
        case "expression" | "mirna":
            return np.exp2(7 + 2 * baseline + 0.6 * levels)
        case "methylation":
            return 1 / (1 + np.exp(-1.5 * baseline - 0.5 * levels))
        case "cnv":
            return (0.6 * levels).round().clip(-2, 2)
        case "mutation":
            return levels > 1.2 + 0.3 * baseline
        case _:
            return baseline + levels
