import pytest

from omicast.errors import InputError
from omicast.ingest.layers import build_layer, layer_ids
from omicast.ingest.qc import Dropped, LayerQC

BARCODES = (
    "gene,TCGA-AB-0001-11A,TCGA-AB-0001-01B-11R,TCGA-AB-0001-01A-21R,TCGA.AB.0002.01,TCGA-AB-0003-06\ng,1,2,3,4,5\n"
)
PATIENTS = "sample\nTCGA-AB-0001\nTCGA-AB-0002\nTCGA-AB-0003\n"


def first_feature(layer):
    return dict(zip(layer.ids.tolist(), layer.values[:, 0].tolist(), strict=True))


def test_ids_stay_text(build):
    layer, _ = build('id,g\n001,1\n1,2\n1e5,3\nNA,4\n"a, b/c",5\n', 'sample\n001\n1\n1e5\nNA\n"a, b/c"\n')
    assert first_feature(layer) == {"001": 1, "1": 2, "1e5": 3, "NA": 4, "a, b/c": 5}


def test_ids_that_r_renamed_get_the_sheets_spelling(build):
    layer, qc = build("X001,TCGA.AB.1234,s3\ng,1,2,3\n", "sample\n001\nTCGA-AB-1234\nS3\n")
    assert first_feature(layer) == {"001": 1, "TCGA-AB-1234": 2, "S3": 3}
    assert "'X001' as '001'" in qc.notes[0]


def test_a_renamed_id_that_fits_two_is_not_guessed(build):
    layer, qc = build("gene,a.1,b\ng,1,2\n", "sample\na-1\na 1\nb\n")
    assert first_feature(layer) == {"b": 2}
    assert "table 'a.1' / sheet 'a" in qc.notes[0]


@pytest.mark.parametrize("title", ["sample", "RID"])
def test_row_numbers_are_not_taken_for_numeric_ids(build, title):
    layer, _ = build(f",{title},g\n1,3,30\n2,1,10\n3,7,70\n", "sample\n1\n2\n3\n")
    assert first_feature(layer) == {"1": 10, "3": 30}


def test_numeric_ids_beside_entrez_genes(build):
    layer, _ = build("gene,1,2\n1,10,20\n2,30,40\n", "sample\n1\n2\n")
    assert first_feature(layer) == {"1": 10, "2": 20}


def test_where_and_id_column(build):
    sheet = "sample,patient,visit\na,p,1\nb,p,1\nc,q,2\n"
    layer, qc = build("id,g\np,1\nq,2\nr,3\n", sheet, where={"visit": "1"}, id_column="patient")
    assert first_feature(layer) == {"p": 1}
    assert qc.dropped == [("sample", "q", "left out by 'where'"), ("sample", "r", "not in the sample sheet")]


@pytest.mark.parametrize("sheet", [PATIENTS, None])
def test_tcga_takes_the_first_vial_of_the_primary_tumour(build, sheet):
    layer, qc = build(BARCODES, sheet, sample_ids="tcga")
    assert first_feature(layer) == {"TCGA-AB-0001": 3, "TCGA-AB-0002": 4}
    assert (qc.samples_in_file, qc.samples_kept, len(qc.dropped)) == (5, 2, 3)


@pytest.mark.parametrize(
    ("corner", "keys", "ids"),
    [
        ("Sample ID", {}, ["r"]),
        ("gene_id", {}, ["c1", "c2"]),
        ("", {"samples_in": "columns"}, ["c1", "c2"]),
        ("", {"known_features": ["c2"]}, ["r"]),
        ("sample", {"known_features": ["r"]}, ["c1", "c2"]),
    ],
)
def test_orientation_without_a_sheet(build, corner, keys, ids):
    assert build(f"{corner},c1,c2\nr,1,2\n", None, **keys)[0].ids.tolist() == ids


@pytest.mark.parametrize("text", ["gene,a\ng1,1\ng2,1\n", "a\ng1,1\ng2,1\n", ",a\ng1,1\ng2,1\n", "g1,g2\na,1,1\n"])
def test_one_sample(build, text):
    assert build(text)[0].values.tolist() == [[1, 1]]


@pytest.mark.parametrize("read", [build_layer, layer_ids])
@pytest.mark.parametrize(
    ("tables", "keys", "message"),
    [
        ("id,g\na,1\nb,2\na,3\n", {}, "t.csv, lines 2, 4: the id 'a' is repeated"),
        ("id,a,b,a\ng,1,2,3\n", {}, "t.csv, columns 2, 4: the id 'a' is repeated"),
        ("id,g\n1,5\n2,6\n", {"sheet": "sample\n001\n002\n"}, "table '1' / sheet '001'"),
        ("gene,S1\n1,5\n7,6\n9,7\n", {"sheet": "sample\n1\n"}, "the table's columns are S1"),
        (BARCODES, {"sheet": PATIENTS}, "add 'sample_ids: tcga'"),
        ("id,c\nr,1\n", {"sheet": None}, "Add 'samples_in: rows' or 'samples_in: columns'"),
        ({"u.csv": "id,g\na,1\n", "v.csv": "id,g\na,2\n"}, {}, "v.csv: a also came from"),
        ("id,g\na,1\n", {"where": {"sample": "b"}}, "no sample with values is left"),
    ],
)
def test_faults(cohort_of, read, tables, keys, message):
    with pytest.raises(InputError) as caught:
        read(cohort_of(tables, **keys), "x")
    assert message in str(caught.value)


def test_studies_keep_their_common_features(build, tmp_path):
    tables = {"GSE1.tsv": "gene\tb\ng1\t1\ng2\t2\ng3\t3\n", "GSE2.v2.csv": "id,g2,g1\na,255,127\n"}
    layer, qc = build(tables, kind="expression")
    assert (layer.ids.tolist(), layer.studies.tolist()) == (["b", "a"], ["GSE1", "GSE2.v2"])
    assert layer.values.tolist() == [[1, 2], [7, 8]]
    assert qc.dropped == [Dropped("feature", "g3", "not in GSE2.v2.csv")]
    assert qc.normalisation.endswith("for GSE1.tsv; log2(1 + x) for GSE2.v2.csv")
    qc.save(tmp_path / "qc.json")
    assert LayerQC.load(tmp_path / "qc.json") == qc


def test_studies_with_no_common_feature(build):
    with pytest.raises(InputError, match=r"no feature is in all of u\.csv, v\.csv"):
        build({"u.csv": "id,TP53\na,1\n", "v.csv": "id,7157\nb,2\n"})


def test_only_what_is_entirely_missing_is_dropped(cohort_of):
    layer, qc = build_layer(cohort_of("id,zero,empty\na,0,\nb,,\n"), "x")
    assert (layer.ids.tolist(), layer.features.tolist()) == (["a"], ["zero"])
    assert [row.name for row in qc.dropped] == ["b", "empty"]


def test_repeated_genes_are_merged_and_dates_reported(build):
    layer, qc = build("gene,a,b\ng,1,NA\n2-Sep,5,6\ng,3,4\n")
    assert (layer.features.tolist(), layer.values.tolist()) == (["g", "2-Sep"], [[2, 5], [4, 6]])
    assert "each merged into one: g." in qc.notes[0]
    assert "turned into dates: 2-Sep" in qc.notes[1]
