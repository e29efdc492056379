"""Tables in AnnData's .h5ad: the matrix `X`, dense or sparse, with the names of `obs` and `var`."""

from pathlib import Path
from typing import IO, Any

import numpy as np

from omicast.errors import InputError
from omicast.ingest.grid import HEAD_ROWS, Extent, Grid, check_size


def read_h5ad(stream: IO[bytes], ending: str, path: Path, extent: Extent) -> Grid:
    import h5py
    from anndata import io

    read_elem: Any = io.read_elem

    def names(frame: Any) -> list[str]:
        return [str(name).strip() for name in read_elem(frame[frame.attrs["_index"]])]

    try:
        with h5py.File(stream, "r") as file:
            samples, features = names(file["obs"]), names(file["var"])
            check_size(path, len(samples), len(features))
            samples = samples[:HEAD_ROWS] if extent == "head" else samples
            rows = 0 if extent == "names" else len(samples)
            values = np.full((rows, len(features) + 1), np.nan, np.float32)
            if isinstance(matrix := file["X"], h5py.Dataset):
                values[:, 1:] = matrix[:rows]
            elif rows:
                values[:, 1:] = read_elem(matrix)[:rows].astype(np.float32).toarray()
    except InputError, MemoryError, OSError:
        raise
    except Exception:  # anndata keeps the class of its own errors private
        raise InputError(
            f"{path}: this is not AnnData with numbers in X. Write it again with anndata 0.8 or later."
        ) from None
    values[np.isinf(values)] = np.nan
    return Grid.of(path, ["sample", *features], [samples], values)
