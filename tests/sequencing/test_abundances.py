"""From transcript abundances to genes."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from building import table
from damage import survivors

from omicast.errors import InputError
from omicast.ingest.reads.abundances import find_abundances, sum_genes

TXIMPORT = """
given <- commandArgs(TRUE)
genes <- read.csv(given[2])
sums <- tximport::tximport(given[4:5], given[1], tx2gene = genes, dropInfReps = TRUE, importer = read.delim)
write.csv(with(sums, cbind(counts, abundance, length)), given[3])
"""
GENCODE = "ENST{0}.1|ENSG{1}.2|-|-|name-201|{2}|900|protein_coding|"


@pytest.mark.parametrize("program", ["kallisto", "salmon"])
def test_counts_abundances_and_lengths_are_tximports(shared, tool, tmp_path, program):
    folder = shared / "data" / "quant"
    files = find_abundances(folder / program)
    layer = sum_genes(files, {"tx2gene": folder / "tx2gene.csv"}, tmp_path / "x")
    words = [program, folder / "tx2gene.csv", tmp_path / "r.csv", *files.values()]
    subprocess.run([tool("Rscript"), "-e", TXIMPORT, *words], check=True)
    expected = pd.read_csv(tmp_path / "r.csv", index_col=0, keep_default_na=False).sort_index()
    ours = [
        table(tmp_path / f"x.{name}.tsv").set_index("gene_id")[list(files)] for name in ("counts", "tpm", "lengths")
    ]
    assert list(expected.index) == list(ours[0].index) == layer.features
    np.testing.assert_allclose(np.hstack(ours), expected, rtol=1e-5)
    np.testing.assert_allclose(layer.values.T, np.log2(1 + expected.iloc[:, 2:4]), atol=1e-5)


@pytest.fixture
def summed(tmp_path):
    """The counts per symbol of two samples with 1, 2, 4, ... reads per transcript, the second in reverse order."""

    def summed(names, **sources):
        for sample, step in (("001", 1), ("NA", -1)):
            rows = [f"{name}\t900\t700\t{2**at}\t{2**at}\n" for at, name in enumerate(names)][::step]
            (tmp_path / sample).mkdir(exist_ok=True)
            (tmp_path / sample / "abundance.tsv").write_text(
                "".join(["target_id\tlength\teff_length\test_counts\ttpm\n", *rows])
            )
        for key, text in sources.items():
            (tmp_path / key).write_text(text)
        summed.layer = layer = sum_genes(find_abundances(tmp_path), {k: tmp_path / k for k in sources}, tmp_path / "x")
        assert layer.ids == ["001", "NA"]
        assert (layer.values[0] == layer.values[1]).all()
        return dict(zip(layer.features, np.round(2.0 ** layer.values[0] - 1).tolist(), strict=True))

    return summed


@pytest.mark.parametrize(
    "names",
    [["ENST1", "ENST2", "ENST3"], ["ENST1.7", "ENST2.1", "ENST3.12"], [GENCODE.format(n, 9, "Z") for n in (1, 2, 3)]],
)
@pytest.mark.parametrize(
    "tx2gene",
    [
        "TXNAME,GENEID\nENST1,A\nENST2,A\nENST3,B\n",
        "ENST1.1\tA\nENST2.1\tA\nENST3.1\tB\n",
        "ENST1\tA\tchecked\nENST2\tA\tnew\nENST3\tB\t\nExported today\n",
        "Gene name,Transcript stable ID,Transcript name\nA,ENST1,A-201\nA,ENST2,A-202\nB,ENST3,B-201\n",
        '"TXNAME" "GENEID"\n"1" "ENST1" "A"\n"2" "ENST2" "A"\n"3" "ENST3" "B"\n',
        "A\tENST1\nA\tENST2\nB\tENST3\n",
        "ENST1\tg1\tA\nENST2\tg1\tA\nENST3\tg2\tB\n",
        '"","TXNAME","GENEID"\n"1","ENST1","A"\n"2","ENST2","A"\n"3","ENST3","B"\n',
        "\ufeffMy map\r\n\r\nGene stable ID;Transcript stable ID;Gene name\r\ng1;ENST1;A\r\ng3;ENST2;A\r\nB;ENST3;\r\n",
    ],
)
def test_transcripts_match_a_table_whatever_their_versions_and_pipes(summed, names, tx2gene):
    assert summed(names, tx2gene=tx2gene) == {"A": 3, "B": 4}


def test_genes_come_from_the_names_the_fasta_or_the_annotation(summed):
    assert summed([GENCODE.format(1, 1, "A"), GENCODE.format(2, 1, "A"), GENCODE.format(3, 2, "B")]) == {"A": 3, "B": 4}
    fasta = ">t1.1 cdna gene:g1.1 gene_symbol:A\nAC\n>t2.1 cdna gene:g2.1\nAC\n"
    assert summed(["t1.1", "t2.1"], transcripts=fasta) == {"A": 1, "g2.1": 2}
    gtf = "".join(f'1\t.\texon\t1\t9\t.\t+\t.\tgene_id "g"; transcript_id "t{n}"; gene_name "A";\n' for n in (1, 2))
    assert summed(["t1.1", "t2.1"], transcripts=">t1.1\nAC\n>t2.1\nAC\n", annotation=gtf) == {"A": 3}


def test_a_symbol_that_became_a_date_is_reported(summed):
    assert summed(["t1", "t2"], tx2gene="t1,2-Sep\nt2,B\n") == {"2-Sep": 1, "B": 2}
    assert "turned into dates: 2-Sep" in " ".join(summed.layer.notes)


def test_isoforms_that_differ_after_the_dot_stay_apart(summed):
    assert summed(["AT1.1", "AT1.2"], tx2gene="AT1.1,A\nAT1.2,B\n") == {"A": 1, "B": 2}


def test_the_unmatched_share_is_reported_and_refused_when_large(summed):
    names = [f"t{n}" for n in range(10)]
    assert summed(names, tx2gene="".join(f"{name},A\n" for name in names[1:])) == {"A": 1022}
    assert "no gene for 1 of 10 transcripts (10.0%): t0." in summed.layer.notes[0]
    with pytest.raises(InputError, match=r"no gene for 5 of 10 transcripts \(50.0%\).*of the release"):
        summed(names, tx2gene="".join(f"{name},A\n" for name in names[5:]))
    with pytest.raises(InputError, match="nothing says which gene"):
        summed(names)


def test_samples_of_different_indexes_are_refused(summed, tmp_path):
    summed(["t1", "t2"], tx2gene="t1,A\nt2,B\n")
    path = tmp_path / "NA" / "abundance.tsv"
    path.write_text(path.read_text().replace("t2", "t3"))
    with pytest.raises(InputError, match="against one index"):
        sum_genes(find_abundances(tmp_path), {"tx2gene": tmp_path / "tx2gene"}, tmp_path / "x")


def test_a_workbook_gives_the_same_genes(summed, tmp_path):
    summed(["t1", "t2", "t3"], tx2gene="t1,A\nt2,A\nt3,B\n")
    rows = pd.DataFrame({" TXNAME ": ["t1", "t2", "t3"], "Symbol": ["001", "001", "B"]})
    rows.to_excel(path := tmp_path / "map.xlsx", index=False, startrow=2)
    assert sum_genes(find_abundances(tmp_path), {"tx2gene": path}, tmp_path / "x").features == ["001", "B"]


@pytest.mark.parametrize("name", ["tx2gene", "NA/abundance.tsv"])
def test_a_damaged_file_is_refused_or_gives_finite_values(summed, tmp_path, name):
    names = [f"t{n}" for n in range(8)]
    summed(names, tx2gene="TXNAME\tGENEID\n" + "".join(f"{name}\tG{n % 3}\n" for n, name in enumerate(names)))

    def read(_):
        return sum_genes(find_abundances(tmp_path), {"tx2gene": tmp_path / "tx2gene"}, tmp_path / "x")

    for damage, layer in survivors(tmp_path / name, read, 48):
        assert np.isfinite(layer.values).all(), damage
        if damage.kind not in ("flipped", "cell swapped", "cut", "cell doubled") and not layer.notes:
            np.testing.assert_array_equal(layer.values, summed.layer.values, str(damage))
