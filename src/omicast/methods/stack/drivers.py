"""Each feature's part in a prediction: the fall in the score when it is set to its training mean, which is zero."""

from collections.abc import Iterator

import numpy as np

from omicast.arrays import Array
from omicast.methods.stack.members import Member, member_scores, similarities

DRIVERS = 5


def add_parts(parts: Array, member: Member, x: Array, towards: Array, probed: Array) -> None:
    """`towards` weighs each sample's outputs. Kernels and forests are measured only for the `probed` features."""
    columns = member["columns"]
    if "roots" not in member and "landmarks" not in member:
        parts[:, columns] += x[:, columns] * (towards @ member["weights"][0].T)
    elif towards.any():
        at = np.flatnonzero(np.isin(columns, probed))
        falls = (_forest_falls if "roots" in member else _kernel_falls)(member, x.take(columns, axis=1), at)
        for column, fall in zip(columns[at], falls, strict=True):
            parts[:, column] += (fall * towards).sum(axis=1)


def _forest_falls(member: Member, x: Array, probed: Array) -> Iterator[Array]:
    whole = member_scores(member, x)[0]
    for column in probed:
        kept, x[:, column] = x[:, column].copy(), 0
        yield whole - member_scores(member, x)[0]
        x[:, column] = kept


def _kernel_falls(member: Member, x: Array, probed: Array) -> Iterator[Array]:
    """A Gaussian kernel is a product over the features, so only one factor changes."""
    x, landmarks = x * member["scales"], member["landmarks"]
    whole = similarities(x, landmarks)
    for column in probed:
        own = x[:, [column]]
        yield -(whole * np.expm1(own * (own / 2 - landmarks[:, column]))) @ member["weights"][0]


def in_words(parts: Array, names: Array) -> str:
    """One sample's largest parts."""
    sizes = -np.abs(parts)
    leading = np.argpartition(sizes, DRIVERS)[:DRIVERS] if len(parts) > DRIVERS else np.arange(len(parts))
    return "; ".join(
        f"{names[at]} {parts[at]:+.2g}" for at in leading[np.lexsort((leading, sizes[leading]))] if parts[at]
    )
