"""Filesets as people have them, and broken ones."""

import numpy as np
import pytest
from filesets import BIM, built, plink, read_fileset, spaced, write_fileset

from omicast.cohort.genotypes import read_genotypes
from omicast.cohort.pedigree import read_pedigree
from omicast.cohort.schema import Cohort
from omicast.errors import InputError
from omicast.genetics.packed import row_bytes
from omicast.ingest.genotype_people import match_people


@pytest.fixture
def prefix(tmp_path):
    copies = np.random.default_rng(0).binomial(2, 0.4, (400, 50)).astype(np.int8)
    copies[::7, 3] = -1
    return write_fileset(tmp_path / "my data.v2", copies)


def edit(prefix, ending, change):
    path = prefix.with_name(prefix.name + ending)
    path.write_bytes(change(path.read_bytes()))


def without_lines(count):
    return lambda text: b"".join(text.splitlines(keepends=True)[:-count])


@pytest.mark.parametrize(
    ("ending", "change", "message"),
    [
        (".bed", lambda data: data[:-5], "The .bed is truncated"),
        (".bed", lambda data: data[: -row_bytes(50)], "holds 399 variants, so it is truncated"),
        (".bed", lambda data: b"", "not a variant-major PLINK .bed"),
        (".bed", lambda data: data[:2] + b"\0" + data[3:], "not a variant-major PLINK .bed"),
        (".fam", without_lines(10), "holds 49 to 52 people, so the .fam is wrong"),
        (".fam", without_lines(1), "for more people than it should"),
        (".fam", lambda text: text + b"x x 0 0 0 -9\n", "for fewer people than it should"),
        (".fam", lambda text: text.replace(b"p7\tp7\t0\t", b"p7\t"), "line 8: 4 columns"),
        (".fam", lambda text: text.replace(b"p7\tp7", b"p6\tp6"), "lines 7, 8: the id 'p6_p6' is repeated"),
        (".bim", without_lines(1), "holds 400 variants"),
        (".bim", lambda text: text.replace(b"\t8\tA\tG", b"\t8"), "line 8: this is not a variant"),
    ],
)
def test_a_broken_fileset_gets_its_cause(prefix, ending, change, message, tmp_path):
    edit(prefix, ending, change)
    with pytest.raises(InputError, match=message):
        built(tmp_path, prefix)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\t", b"  "),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n",
        lambda text: text.replace(b"\n1\t", b"\nchr1\t").replace(b"A\tG", b"a\tg"),
    ],
)
def test_other_spellings_give_the_same_layer(prefix, change, tmp_path):
    def layer():
        built(tmp_path, prefix)
        return [path.read_bytes() for path in sorted(tmp_path.glob("snps.*"))]

    clean = layer()
    edit(prefix, ".bim", change)
    edit(prefix, ".fam", change)
    assert layer() == clean


def test_variants_without_an_id_of_their_own_get_one(prefix, tmp_path):
    copies, bim, fam = read_fileset(prefix)
    bim.loc[:5, "id"], bim.loc[1, "pos"] = [".", ".", ".", "twice", "twice", "v5"], 1
    bim.loc[5, "chrom"] = 0
    layer, _ = built(tmp_path, write_fileset(prefix, copies, bim, fam), only_scored=True)
    ids = ["1:1:G:A", "1:1:G:A#2", "1:3:G:A", "1:4:G:A", "1:5:G:A", "v5"]
    assert spaced(f"{layer}.bim", BIM).id[:6].tolist() == ids


def test_chromosome_0_is_tested_as_an_autosome_and_x_y_xy_and_mt_are_known(prefix, tmp_path):
    copies, bim, fam = read_fileset(prefix)
    bim["chrom"] = ["0", "chrX", "23", "24", "XY", "25", "chrM", "26", *["1"] * 392]
    layer = read_genotypes(
        built(tmp_path, write_fileset(prefix, copies, bim, fam), only_scored=True)[0].with_suffix(".bed")
    )
    assert layer.variants["chrom"][:8].to_list() == ["0", "X", "X", "Y", "XY", "XY", "MT", "MT"]
    assert (layer.autosomal[:2].tolist(), np.flatnonzero(layer.on_x).tolist()) == ([0, 8], [1, 2])


@pytest.mark.parametrize("family", ["", "f_"])
def test_people_match_the_sheet_by_ids_that_stay_text(tmp_path, family):
    (tmp_path / "g.fam").write_text("".join(f"f {name} 0 0 0 -9\n" for name in ["1e5", "001", "stranger", "NA", "1"]))
    (tmp_path / "s.csv").write_text("sample\n" + "".join(f"{family}{name}\n" for name in ["NA", "1", "001", "1e5"]))
    cohort = Cohort(samples=tmp_path / "s.csv", layers={"x": {"plink": str(tmp_path / "g")}})
    matched = match_people(cohort, "x", read_pedigree(tmp_path / "g.fam"))
    assert matched.ids == {0: f"{family}1e5", 1: f"{family}001", 3: f"{family}NA", 4: f"{family}1"}
    assert "has 1 sample that the sheet does not" in matched.notes[0]


def test_filesets_per_chromosome_are_joined_by_id(prefix, tmp_path):
    (copies, bim, fam), order = read_fileset(prefix), np.random.default_rng(0).permutation(50)
    first = write_fileset(tmp_path / "chr1", copies[:150], bim[:150], fam)
    second = write_fileset(tmp_path / "chr2", copies[150:, order], bim[150:], fam.iloc[order])
    np.testing.assert_array_equal(read_fileset(built(tmp_path, [first, second], only_scored=True)[0])[0], copies)
    write_fileset(second, copies[150:, :48], bim[150:], fam[:48])
    with pytest.raises(InputError, match="list different people, such as p48, p49"):
        built(tmp_path, [first, second])


def test_a_pgen_gives_what_its_bed_gives(prefix, tool, tmp_path):
    plink(tool("plink2"), "--bfile", prefix, "--make-pgen", "--out", tmp_path / "other")
    copies, bim, fam = read_fileset(built(tmp_path, tmp_path / "other", only_scored=True)[0])
    np.testing.assert_array_equal(copies, read_fileset(prefix)[0])
    assert bim.equals(read_fileset(prefix)[1]) and fam.id.equals(read_fileset(prefix)[2].id)
    edit(tmp_path / "other", ".pgen", lambda data: data[:-100])
    with pytest.raises(InputError, match="cannot read it for the 400 variants"):
        built(tmp_path, tmp_path / "other")


def test_thresholds_that_leave_nothing_are_named(prefix, tmp_path):
    with pytest.raises(InputError, match=r"QC leaves no variant.*minor allele frequency under 0\.5"):
        built(tmp_path, write_fileset(prefix, np.eye(50, dtype=np.int8)), maf=0.5)
