"""Arrays that two studies both hold, under other ids and perhaps normalised another way."""

from collections.abc import Iterator

import numpy as np

from omicast.arrays import Array

MIN_FEATURES = 200
MAX_FEATURES = 5000
MAX_AT_ONCE, PART, SCREENED = 2500, 700, 1000
MIN_STUDY = 4
RIDGE = 0.05
ALIKE = 0.4


def redeposited(values: Array, studies: Array) -> list[tuple[int, int]]:
    """Pairs of rows, from different studies, that share what no other sample explains.

    Two patients with one disease correlate, but their neighbours account for that. Only one hybridisation, or one
    person, also shares its noise. So the measure is the partial correlation given all other samples.
    """
    _, study_of, sizes = np.unique(studies, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(sizes[study_of] >= MIN_STUDY)
    if (sizes >= MIN_STUDY).sum() < 2:
        return []
    level = values.mean(axis=0)
    columns = np.argsort(-level, kind="stable")[: min(MAX_FEATURES, int(np.isfinite(level).sum()))]
    if len(columns) < MIN_FEATURES:
        return []
    # Normalisations agree best on the most expressed features.
    study_of = study_of[rows]
    scores, pairs = _scores(values[np.ix_(rows, columns)].astype(np.float64), study_of), set()
    for part in _parts(scores, study_of):
        # Centring leaves no variance in a study's mean, which would otherwise swamp the precision of a small study.
        own, together = scores[part], study_of[part, None] == study_of[part]
        precision = np.linalg.inv(own @ own.T + together / sizes[study_of[part]] + RIDGE * np.eye(len(part)))
        scale = np.sqrt(np.diag(precision))
        partial = -precision / scale / scale[:, None]
        partial[together] = 0
        pairs |= {(i, j) for i, j in rows[part][np.argwhere(np.triu(partial) > ALIKE)].tolist()}
    return sorted(pairs)


def _parts(scores: Array, study_of: Array) -> Iterator[Array]:
    """All rows at once or, since that is cubic, some at a time, each with its nearest row in another study."""
    if len(scores) <= MAX_AT_ONCE:
        yield np.arange(len(scores))
        return
    leading, order = scores[:, :SCREENED].astype(np.float32), np.argsort(study_of, kind="stable")
    for own in np.array_split(order, -(-len(order) // PART)):
        alike = np.where(study_of[own, None] == study_of, -1, leading[own] @ leading.T)
        yield np.union1d(own, alike.argmax(axis=1))


def _scores(scores: Array, study_of: Array) -> Array:
    """Rows of unit length, standardised within each study."""
    for study in np.unique(study_of):
        own = scores[study_of == study]
        own -= own.mean(axis=1, keepdims=True)
        scores[study_of == study] = (own - own.mean(axis=0)) / np.maximum(own.std(axis=0), 1e-6)
    return scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-6)
