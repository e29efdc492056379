"""Recognises a model's training samples in another cohort, whatever their ids, so that no score includes them."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.evaluation.predictions import Predictions
from omicast.steps.pipeline import Pipeline
from omicast.steps.prepare import Prepare

COLUMN = "trained_on"
FEATURES = 32
MIN_DISTINCT = 10
"""Two people can share a row of a few levels, such as mutations or copy numbers."""


def checksums(pipeline: Pipeline, data: Data, rows: Array) -> list[str]:
    """Sorted, so that they say nothing of the samples' order. No value can be recovered from one."""
    return sorted({checksum for row, checksum in _checksums(pipeline, data) if rows[row]})


def recognised(pipeline: Pipeline, data: Data, training: Collection[str]) -> Array:
    """Per sample, whether it or another of its donor has one of these checksums."""
    known = set(training)
    rows = [row for row, checksum in _checksums(pipeline, data) if checksum in known]
    return np.isin(data.donors, data.donors[rows])


def unseen(predictions: Predictions) -> Predictions:
    """With no outcome where the model was trained on the sample."""
    if COLUMN not in predictions.columns:
        return predictions
    values = np.where(predictions.columns[COLUMN], np.nan, predictions.outcome.values)
    return replace(predictions, outcome=replace(predictions.outcome, values=values))


def _checksums(pipeline: Pipeline, data: Data) -> Iterator[tuple[int, str]]:
    for step in (step for step in pipeline.steps if isinstance(step, Prepare)):
        for layer, deviations in step.deviations_.items():
            columns = np.argsort(-deviations, kind="stable")[:FEATURES]
            values = np.nan_to_num(step.aligned(data, layer)[:, columns]).astype("<f4")
            # Rounding away the last 12 bits absorbs what differs between machines.
            for row, own in enumerate((values.view("<u4") + 0x800) >> 12):
                if len(np.unique(own)) >= MIN_DISTINCT:
                    yield row, hashlib.blake2b(own.tobytes(), digest_size=8).hexdigest()
