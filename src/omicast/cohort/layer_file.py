"""A layer on disk: AnnData, samples x features, through h5py alone so that jobs start quickly."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from omicast.arrays import Array
from omicast.errors import InputError
from omicast.threads import blocks

FORMAT_VERSION = 1
BLOCK_VALUES = 2**21


@dataclass(frozen=True)
class StoredLayer:
    ids: Array
    features: Array
    values: Array
    """float32, ids x features, NaN where missing."""
    kind: str
    studies: Array
    """Text per row; empty for a layer of one table."""
    log_scales: Array | None = None
    """Per row, the `scale` in `values = log2(1 + scale * source_values)`, or NaN for a row that was not logged.

    For counts it is 1e6 / library size. `None` if all rows had the same transform, and in files of omicast 0.2.
    """


def write_layer(layer: StoredLayer, path: Path) -> None:
    """Follows AnnData's on-disk specification. The file appears only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with h5py.File(partial, "w") as file:
            _encoded(file, "anndata", "0.1.0")
            values = _encoded(file.create_dataset("X", layer.values.shape, np.float32), "array")
            # h5py would copy the whole of an array that has gaps between its rows.
            for rows in blocks(len(layer.ids), BLOCK_VALUES // max(len(layer.features), 1)):
                values[rows] = layer.values[rows]
            _write_frame(file.create_group("obs"), sample=layer.ids, study=layer.studies)
            if layer.log_scales is not None:
                _encoded(file["obs"].create_dataset("log_scale", data=layer.log_scales), "array")
                file["obs"].attrs.create("column-order", ["study", "log_scale"], dtype=h5py.string_dtype())
            _write_frame(file.create_group("var"), feature=layer.features)
            uns = _encoded(file.create_group("uns"), "dict", "0.1.0")
            _encoded(uns.create_dataset("format_version", data=FORMAT_VERSION), "numeric-scalar")
            _encoded(uns.create_dataset("kind", data=layer.kind), "string")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_layer(path: Path) -> StoredLayer:
    try:
        with h5py.File(path, "r") as file:
            if (version := int(file["uns/format_version"][()])) > FORMAT_VERSION:
                raise InputError(
                    f"{path}: this layer has format {version}, newer than this release's {FORMAT_VERSION}. "
                    "Upgrade omicast, or delete the file so that it is built again."
                )
            ids, features, studies = (
                file[key].asstr()[()].astype(np.str_) for key in ("obs/sample", "var/feature", "obs/study")
            )
            log_scales = file["obs/log_scale"][()] if "log_scale" in file["obs"] else None
            return StoredLayer(ids, features, file["X"][()], file["uns/kind"].asstr()[()], studies, log_scales)
    except OSError, KeyError, AttributeError:
        raise InputError(
            f"{path}: this is not a whole layer written by omicast. Delete it so that it is built again."
        ) from None


def _encoded(node: Any, encoding: str, version: str = "0.2.0") -> Any:
    node.attrs.update({"encoding-type": encoding, "encoding-version": version})
    return node


def _write_frame(group: h5py.Group, **columns: Array) -> None:
    """A data frame of text whose first column is the index."""
    index, *others = columns
    _encoded(group, "dataframe").attrs["_index"] = index
    group.attrs.create("column-order", others, dtype=h5py.string_dtype())
    for name, text in columns.items():
        cells = np.array(np.asarray(text).tolist(), dtype=object)
        _encoded(group.create_dataset(name, data=cells, dtype=h5py.string_dtype()), "string-array")
