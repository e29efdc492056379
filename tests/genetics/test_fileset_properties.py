"""Seeded filesets in every dialect of .bim, .fam, .pvar and .psam, whole and damaged."""

import random

import numpy as np
import pytest
from damage import BYTE_KINDS, survivors
from filesets import built, plink, read_fileset, write_fileset

from omicast.cohort.fields import Fileset
from omicast.cohort.genotypes import read_genotypes
from omicast.cohort.pedigree import read_pedigree
from omicast.errors import InputError
from omicast.ingest.bim import read_variants
from omicast.ingest.plink import MAX_VARIANTS, open_filesets

IDS = ["001", "1e5", "NA", "a.b/c", "it's", "=1", "é"]
COPIES = np.random.default_rng(0).integers(-1, 3, (12, 7)).astype(np.int8)


def saved(path, rows, rng, header=()):
    gap, end = rng.choice(["\t", " ", "  "]), rng.choice(["\n", "\r\n"])
    lines = ["## by PLINK", "# a note", "#" + gap.join(header)] * bool(header) + [gap.join(map(str, r)) for r in rows]
    path.write_text(rng.choice(["", "\ufeff"]) + end.join(lines) + end * rng.randrange(3), newline="")
    return path


@pytest.mark.parametrize("seed", range(12))
def test_people_and_variants_come_back_as_they_were_written(tmp_path, seed):
    rng = random.Random(seed)
    people = [("f", name, "0", "0", rng.randrange(3), rng.choice(["1", "2", "-9", "0.5"])) for name in IDS]
    fam = saved(tmp_path / "a.fam", [(*row, *["7"] * (seed % 2)) for row in people], rng)
    psam = saved(tmp_path / "a.psam", [(*row[:2], row[5], row[4]) for row in people], rng, ["FID", "IID", "y", "Sex"])
    assert [one[1:] for one in read_pedigree(fam)] == [one[1:] for one in read_pedigree(psam)] == people

    names = {"chr1": "1", "0": "0", "chr23": "23", "x": "X", "PAR1": "XY", "chrM": "MT", "26": "26"}
    rows = [
        (chrom, rng.choice([".", *IDS]), rng.randrange(3 * 10**8), *rng.sample(["A", "C", "TTG", "0"], 2))
        for chrom in rng.choices(list(names), k=20)
    ]
    files = [
        saved(tmp_path / "a.bim", [(*row[:2], 0.5, *row[2:]) for row in rows], rng),
        saved(tmp_path / "short.bim", rows, rng),
        saved(
            tmp_path / "a.pvar",
            [(chrom, pos, name, ref, alt, "AF=1") for chrom, name, pos, alt, ref in rows],
            rng,
            ["CHROM", "POS", "ID", "REF", "ALT", "INFO"],
        ),
    ]
    for path in files:
        assert read_variants(path).drop("cm").rows() == [(names[chrom], *rest) for chrom, *rest in rows]


def test_an_id_may_hold_a_space_between_tabs_and_be_quoted_by_r(tmp_path):
    (path := tmp_path / "a.fam").write_text('FID IID PAT MAT SEX PHENO\nf\ta b\t0\t0\t2\t1\n"f" "001" 0 0 1 2\n')
    assert [(one.id, one.sex, one.phenotype) for one in read_pedigree(path)] == [("a b", 2, "1"), ("001", 1, "2")]
    path.write_text("f a 0 0 2 1\nf a b 0 0 2 1\n")
    with pytest.raises(InputError, match="line 2: 7 columns, where 6 are expected"):
        read_pedigree(path)


def layer_of(prefix):
    return read_genotypes(built(prefix.parent, prefix, only_scored=True)[0].with_suffix(".bed"))


@pytest.mark.parametrize("ending", [".bim", ".fam", ".bed"])
def test_a_damaged_fileset_is_refused_or_read_as_it_stands(tmp_path, ending):
    prefix = write_fileset(tmp_path / "g", COPIES)
    kinds = {"kinds": BYTE_KINDS} if ending == ".bed" else {}
    for damage, layer in survivors(prefix.with_suffix(ending), lambda _: layer_of(prefix), 64, **kinds):
        fam, bim = (
            [line.split() for line in prefix.with_suffix(one).read_text().strip().split("\n")]
            for one in (".fam", ".bim")
        )
        assert layer.ids.tolist() in ([row[1] for row in fam], ["_".join(row[:2]) for row in fam]), damage
        assert layer.variants["pos", "counted"].rows() == [(float(row[3]), row[4].upper()) for row in bim], damage
        assert len(layer.ids) == COPIES.shape[1], damage
        assert ending == ".bed" or (read_fileset(tmp_path / "snps")[0] == COPIES).all(), damage


def test_a_damaged_pgen_is_refused_or_keeps_its_shape(tmp_path, tool):
    prefix = tmp_path / "other"
    plink(tool("plink2"), "--bfile", write_fileset(tmp_path / "g", COPIES), "--make-pgen", "--out", prefix)
    for damage, layer in survivors(prefix.with_suffix(".pgen"), lambda _: layer_of(prefix), 40, kinds=BYTE_KINDS):
        assert (damage.kind, len(layer.variants), len(layer.ids)) == ("flipped", *COPIES.shape)


def test_too_many_variants_are_refused_before_they_are_read(tmp_path):
    files = Fileset(tmp_path / "g.pgen", tmp_path / "unread.pvar", tmp_path / "g.psam")
    files.calls.write_bytes(b"\x6c\x1b\x10" + (MAX_VARIANTS + 1).to_bytes(4, "little"))
    files.people.write_text("#IID\na\n")
    with pytest.raises(InputError, match="100,000,001 variants, and the limits are 100,000 and 100,000,000"):
        open_filesets([files])
