import numpy as np
import pytest
from numpy.testing import assert_allclose

from omicast.cohort.assemble import assemble
from omicast.cohort.file import load_cohort
from omicast.cohort.schema import Cohort
from omicast.errors import InputError
from omicast.ingest.layers import build_layer

NAN = np.nan


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("counts", [0, 1, 3, NAN], np.log2([1, 250_001, 750_001, NAN])),
        ("counts", [0, 0], [0, 0]),
        ("expression", [0, 1023, -5, NAN], [0, 10, 0, NAN]),
        ("expression", [-2, 15], [-2, 15]),
        ("protein", [22, 36], [22, 36]),
        ("protein", [-300, 400], [-300, 400]),
        ("mirna", [1, 255], [1, 8]),
        ("methylation", [0.2, 0.5, 1, NAN], [-2, 0, np.log2(999), NAN]),
        ("methylation", [20, 50, 80], [-2, 0, 2]),
        ("methylation", [-3, 0.5, 4], [-3, 0.5, 4]),
        ("cnv", [-2, 500], [-2, 500]),
        ("numeric", [-2, 500], [-2, 500]),
        ("mutation", [0, 2, "TRUE", "false", NAN], [0, 1, 1, 0, NAN]),
    ],
)
def test_kinds(build, kind, given, expected):
    rows = "".join(f"g{n},{value},{value if value is not NAN else 0}\n" for n, value in enumerate(given))
    layer, _ = build("gene,a,b\n" + rows, kind=kind)
    assert_allclose(layer.values[0], expected, rtol=1e-6)


def test_the_scale_is_judged_from_the_whole_file(build):
    table = "id,g1,g2\na,3,7\nb,100,900\nc,100,900\n"
    layer, _ = build(table, "sample\na\nb\nc\n", where={"sample": "a"}, kind="expression")
    assert layer.values.tolist() == [[2, 3]]


@pytest.mark.parametrize("sheet", ["sample\na\nb\n", None])
def test_featurecounts_and_htseq_extras_stay_out_of_the_library_size(build, sheet):
    table = (
        '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "genes.gtf"\n'
        "Geneid\tChr\tStart\tEnd\tStrand\tLength\ta\tb\n"
        "g1\t1;1\t10;50\t20;90\t+;+\t52\t1\t2\n"
        "g2\t2\t10\t20\t-\t11\t1\t1\n"
        "g2\tX\t10\t20\t-\t11\t2\t1\n"
        "__no_feature\t\t\t\t\t\t900\t900\n"
    )
    layer, _ = build(table, sheet, kind="counts")
    assert (layer.ids.tolist(), layer.features.tolist()) == (["a", "b"], ["g1", "g2"])
    assert_allclose(layer.values, np.log2([[250_001, 750_001], [500_001, 500_001]]), rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "message"),
    [("counts", "line 3, column 'b': -1 is negative"), ("methylation", "not betas, percentages or M-values")],
)
def test_values_that_cannot_be_of_their_kind(build, kind, message):
    with pytest.raises(InputError, match=message):
        build("gene,a,b\ng1,900,800\ng2,5,-1\n", kind=kind)


def test_logged_counts_are_not_taken_for_counts(build):
    with pytest.raises(InputError, match="logarithms, not counts"):
        build("gene,a\n" + "".join(f"g{n},{np.log2(1 + n**2)}\n" for n in range(1000)), kind="counts")
    shallow = "gene,a\n" + "".join(f"g{n},{[0, 1, 2, 4.5][n % 4]}\n" for n in range(1000))
    assert build(shallow, kind="counts")[1].normalisation == "log2(1 + counts per million)"


def test_eight_muscle_studies_end_on_a_log_scale(shared):
    cohort = load_cohort(shared / "cohorts/muscle_dmd.yaml")
    layer, _ = build_layer(cohort, "expression")
    assert layer.values.shape == (164, 1581)
    assert np.nanmax(layer.values) < 25
    samples = assemble(cohort, {"expression": (layer.ids, layer.studies)})
    assert samples.groups.tolist() == layer.studies[samples.layer_rows["expression"]].tolist()


def test_glioma_barcodes_reach_their_patients(shared):
    folder = shared / "data/lgg"
    layers = {"mirna": {"table": folder / "mirna_rpm.tsv.gz", "kind": "mirna"}}
    layer, _ = build_layer(Cohort(samples=folder / "samples.tsv", sample_ids="tcga", layers=layers), "mirna")
    assert layer.values.shape == (511, 1046)
    assert_allclose(layer.values[layer.ids == "TCGA-CS-4938", 0], np.log2(6306.31786), rtol=1e-6)
