"""The rates at which a palindromic site is read correctly, counted as missing, or read from the wrong strand."""

import itertools

import numpy as np

from omicast.genetics.strands import Frequencies, infer_strands

REPEATS = 300
TRAINING_SIZE = 200
IS_PALINDROMIC = np.arange(101) < 13
"""The first site is the one under test. The others are a model's anchors."""


def simulate_call(frequency: float, cohort_size: int, fst: float, is_flipped: bool, rng: np.random.Generator) -> str:
    frequencies = np.append(frequency, rng.uniform(0.05, 0.95, len(IS_PALINDROMIC) - 1))
    training_means = rng.binomial(2 * TRAINING_SIZE, frequencies) / TRAINING_SIZE
    drifted = rng.normal(frequencies, np.sqrt(2 * fst * frequencies * (1 - frequencies))).clip(0, 1)
    if is_flipped:
        drifted[0] = 1 - drifted[0]
    genotype_shares = np.column_stack([(1 - drifted) ** 2, 2 * drifted * (1 - drifted), drifted**2])
    observed = Frequencies.from_counts(rng.multinomial(cohort_size, genotype_shares), training_means, TRAINING_SIZE)
    flipped, resolved = infer_strands(observed, IS_PALINDROMIC, has_consensus=True)
    if not resolved[0]:
        return "missing"
    return "correct" if flipped[0] == is_flipped else "wrong"


def main() -> None:
    rng = np.random.default_rng(0)
    print("fst people frequency | unflipped: correct missing wrong | flipped: correct missing wrong")
    for fst, cohort_size, frequency in itertools.product((0, 0.01), (1, 10, 30, 200), (0.1, 0.33, 0.42)):
        columns = []
        for is_flipped in (False, True):
            calls = [simulate_call(frequency, cohort_size, fst, is_flipped, rng) for _ in range(REPEATS)]
            columns.append(" ".join(f"{calls.count(call) / REPEATS:.3f}" for call in ("correct", "missing", "wrong")))
        print(fst, cohort_size, frequency, "|", " | ".join(columns))


if __name__ == "__main__":
    main()
