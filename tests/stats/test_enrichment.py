import gzip

import numpy as np
import pytest

from omicast.errors import InputError
from omicast.stats.enrichment import Background, gene_symbols, read_gene_sets


def test_over_representation_agrees_with_gseapy():
    import gseapy

    rng = np.random.default_rng(0)
    genes = [f"G{number}" for number in range(700)]
    sets = {f"set {n:02}": frozenset(rng.choice(genes, rng.integers(90, 200)).tolist()) for n in range(30)}
    background, chosen = genes[:600], sorted({*sorted(sets["set 03"])[:40], *genes[560:640]})
    ours = Background(background, sets).test(chosen)
    theirs = gseapy.enrich(chosen, {name: sorted(own) for name, own in sets.items()}, background=background).results
    assert theirs["Term"].tolist() == ours.names.tolist()
    assert theirs["Overlap"].tolist() == [f"{hits}/{size}" for hits, size in zip(ours.overlap, ours.size, strict=True)]
    columns = ["P-value", "Adjusted P-value", "Odds Ratio", "Combined Score"]
    np.testing.assert_allclose([ours.p, ours.fdr, ours.odds_ratio, ours.combined_score], theirs[columns].T, rtol=1e-8)
    assert ours.names[ours.p.argmin()] == "set 03"


def test_case_does_not_count_and_nothing_in_common_is_no_error():
    sets = {"als": frozenset({"C9ORF72", "SOD1"}), "other": frozenset({"X"})}
    found = Background(["C9orf72", "Sod1", "A", "B"], sets).test(["C9orf72"])
    assert (found.names.tolist(), found.overlap.tolist(), found.p.tolist()) == (["als"], [1], [pytest.approx(0.5)])
    assert Background(["SOD1", "A"], sets).test([]).p.tolist() == [1]
    assert len(Background(["A"], sets).test(["A"]).fdr) == len(Background([], sets).test([]).fdr) == 0


def test_sets_are_read_as_people_save_them(tmp_path):
    (tmp_path / "a.gmt").write_bytes(b"\xef\xbb\xbfone\t\tA\t B \t\t\r\n\r\nempty\tna\r\ntwo\turl\tC,1.0\r\n")
    (tmp_path / "b.gmt.gz").write_bytes(gzip.compress(b"one\tx\tB\tA\ntwo\tx\tD\n"))
    assert read_gene_sets(sorted(tmp_path.iterdir())) == {"one": {"A", "B"}, "two": {"C"}, "two (b.gmt.gz)": {"D"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"one\tx\tA\ntwo,x,B\n", "line 2: this is not a gene set"),
        (b"one\tx\tA\none\tx\tB\n", "line 2: an earlier set is also named 'one'"),
        (b"", "no set in this file"),
        (b"\xff\xfeo\0", "not UTF-8"),
    ],
)
def test_a_broken_file_is_refused_by_place(tmp_path, text, message):
    (tmp_path / "sets.gmt").write_bytes(text)
    with pytest.raises(InputError, match=f"sets.gmt.*{message}"):
        read_gene_sets([tmp_path / "sets.gmt"])


def test_a_pattern_finds_the_symbol():
    assert gene_symbols(np.array(["TP53_7157", "age"]), r"^(.+)_\d+$").tolist() == ["TP53", "age"]
