"""From a table of 1,000 samples and 100,000 features to a float32 matrix of samples x features."""

from pathlib import Path

import numpy as np

from benchmarks.speed.harness import Bench, Comparison


def write_table(path, samples, features, samples_in):
    """Log expression to four decimals, with one value in a thousand missing."""
    rng = np.random.default_rng(0)
    ids, genes = [f"S{n:06}" for n in range(samples)], [f"G{n:06}" for n in range(features)]
    corner, rows, columns = ("sample", ids, genes) if samples_in == "rows" else ("gene", genes, ids)
    cells = np.array([f"\t{value:.4f}" for value in rng.normal(7, 2, 99_900)] + ["\tNA"] * 100, "S8")
    with path.open("wb") as file:
        file.write("\t".join([corner, *columns]).encode() + b"\n")
        for name in rows:
            file.write(name.encode() + rng.choice(cells, len(columns)).tobytes().replace(b"\0", b"") + b"\n")


def ours(path):
    from omicast.cohort.schema import Cohort
    from omicast.ingest.layers import build_layer

    return lambda: build_layer(Cohort.model_validate({"layers": {"x": {"table": path}}}), "x")[0].values


def pandas(path: Path, samples_in):
    import pandas as pd

    def work():
        # Its default, reading in chunks, is the faster for a tall table and by far the slower for a wide one.
        values = pd.read_csv(path, sep="\t", index_col=0, low_memory=samples_in == "columns").to_numpy("float32")
        return values if samples_in == "rows" else values.T

    return work


def compare(samples_in: str, bench: Bench) -> Comparison:
    write_table(path := bench.folder / "table.tsv", *bench.size((1000, 100_000), (20, 2000)), samples_in)
    own, peer = bench.time(ours, path, runs=4), bench.time_peer(pandas, path, samples_in, runs=1)
    path.unlink()
    same = np.array_equal(own.answer, peer.answer, equal_nan=True)
    return Comparison(own, peer, same, "The same values" if same else "The values differ")
