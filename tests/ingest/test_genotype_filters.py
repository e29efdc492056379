import numpy as np
import polars as pl

from omicast.cohort.genotypes import MAGIC
from omicast.cohort.pedigree import Person
from omicast.cohort.schema import GenotypeQC
from omicast.genetics import packed
from omicast.ingest.genotype_layer import filter_fileset


def test_blocks_written_by_several_threads_hold_what_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "BLOCK_CALLS", 500)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    rng, at = np.random.default_rng(0), np.arange(300)
    copies = rng.binomial(2, 0.4, (300, 41)).astype(np.int8)
    copies[at % 7 == 0], copies[at % 11 == 0, :9], copies[at, at % 41] = 0, -1, -1
    columns = {"chrom": np.where(at < 280, "1", "MT"), "id": [f"v{row}" for row in at], "cm": "0"}
    variants = pl.DataFrame(columns | {"pos": np.where(at == 5, -6, at + 1), "counted": "A", "other": "G"})
    pedigree = [Person(row, "f", f"p{row}", "0", "0", 0, "") for row in range(41)]
    people, qc = rng.permutation(41)[:38], GenotypeQC(heterozygosity=0)

    kept = filter_fileset(packed.pack_copies(copies), variants, pedigree, people, qc, tmp_path / "out")
    passing = (at % 7 > 0) & (at % 11 > 0) & (at != 5)
    assert (tmp_path / "out.bed").read_bytes() == MAGIC + packed.pack_copies(copies[passing][:, people]).tobytes()
    assert (tmp_path / "out.bim").read_text().split()[1::6] == [f"v{row}" for row in at[passing]]
    assert kept.dropped_variants["excluded by a negative position"].tolist() == [5]
    diploid = copies[passing & (at < 280)]
    np.testing.assert_allclose(kept.heterozygosity, (diploid == 1).sum(axis=0) / (diploid >= 0).sum(axis=0))
