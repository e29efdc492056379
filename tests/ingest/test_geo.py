import gzip
import subprocess
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from omicast.cohort.assemble import assemble
from omicast.cohort.geo import read_series
from omicast.errors import InputError
from omicast.ingest.layers import build_layer, layer_ids
from omicast.simulate.geo import Deposit, write_family, write_lines, write_platform, write_series_matrix

GENES = {"001": "A", "2": "A", "3": "A /// B", "4": "C", "5": "---", "6": "D /// E /// F /// G"}
LOGS = np.array([[8, 10, 5, 12, 1, 2], [7, 7, 6, 11, 1, 2], [9, np.nan, 4, 10, 1, 2]])
MEANS = [[9, 5, 12], [7, 6, 11], [9, 4, 10]]
FIRST = Deposit(
    "GSE1",
    "GPL1",
    {
        "GSM1": ["age: 61", "disease state: ALS", "tissue: muscle"],
        "GSM2": ["Disease_State: healthy", "tissue: muscle"],
        "GSM3": ["tissue: skin; age: 7; disease state: ALS"],
    },
    list(GENES),
    LOGS,
)
SECOND = Deposit("GSE2", "GPL1", {"GSM4": ["dx: MND"], "GSM5": ["dx: normal"]}, list(GENES), 2 ** LOGS[:2] - 1)


@pytest.fixture
def files(tmp_path):
    write_platform(tmp_path / "GPL1.soft", "GPL1", GENES)
    write_series_matrix(tmp_path / "one.txt", FIRST)
    write_series_matrix(tmp_path / "two.txt.gz", SECOND)
    return tmp_path


def built(cohort):
    layer, qc = build_layer(cohort, "x")
    ids = layer_ids(cohort, "x")
    assert ids[0].tolist() == layer.ids.tolist()
    return layer, qc, assemble(cohort, {"x": ids})


def labels(samples):
    (outcome,) = samples.outcomes.values()
    return {name: (*outcome.classes, None)[code] for name, code in zip(samples.ids, outcome.codes, strict=True)}


def test_each_series_is_logged_once_and_its_probes_are_averaged_per_gene(files, load):
    layer, qc, _ = built(load(layers={"x": {"geo": ["one.txt", "two.txt.gz"], "platforms": "GPL1.soft"}}))
    assert layer.features.tolist() == ["A", "B", "C"]
    np.testing.assert_allclose(layer.values, MEANS + MEANS[:2], rtol=1e-5)
    assert layer.studies.tolist() == ["GSE1"] * 3 + ["GSE2"] * 2
    assert "1 name no gene and 1 are ambiguous" in qc.notes[0]


def test_negative_values_are_floored_on_a_linear_scale_and_kept_as_log_ratios(files, load):
    write_series_matrix(files / "a.txt", replace(SECOND, values=np.array([[-40, 1023, 3, 7, 1, 1]] * 2)))
    write_series_matrix(files / "b.txt", replace(FIRST, values=LOGS - 8))
    layer, _, _ = built(load(layers={"x": {"geo": ["a.txt", "b.txt"]}}))
    np.testing.assert_allclose(layer.values[[0, 2]], [[0, 10, 2, 3, 1, 1], LOGS[0] - 8])


def test_a_series_with_samples_on_both_scales_comes_out_on_one(files, load):
    logs = np.linspace(2, 14, 1000)
    deposit = replace(SECOND, probes=[f"p{at}" for at in range(1000)], values=np.array([logs, 2**logs - 1]))
    layer, _, _ = built(load(layers={"x": {"geo": write_series_matrix(files / "a.txt", deposit)}}))
    np.testing.assert_allclose(layer.values, [logs, logs], rtol=1e-5)


@pytest.mark.parametrize(
    "lines",
    [
        [f"{probe},{gene}" for probe, gene in GENES.items()],
        ["spot\thgnc", *(f"{probe}\t{gene}" for probe, gene in GENES.items())],
        [
            "#ID = probe",
            "ID\tGB_ACC\tgene_assignment",
            "001\tx\tN1 // A // a /// N2 // A // a",
            "2\t\tN1 // A // a",
            "3\t\tN1 // A // a /// N3 // B // b, c",
            "4\t\tN4 // C // c",
            "5\t\t---",
        ],
        [
            "^Annotation",
            "!Annotation_platform = GPL1",
            "!platform_table_begin",
            "ID\tGene title\tGene symbol",
            *(f'{probe}\t"odd\t{gene.replace(" ", "")}' for probe, gene in GENES.items()),
            "!platform_table_end",
        ],
    ],
)
def test_every_form_of_probe_map_gives_the_same_genes(files, load, lines):
    layer, _, _ = built(load(layers={"x": {"geo": "one.txt", "platforms": write_lines(files / "map.txt", lines)}}))
    np.testing.assert_allclose(layer.values, MEANS)


def test_a_family_file_brings_its_own_platform_and_the_same_characteristics(files, load):
    layer, _, _ = built(load(layers={"x": {"geo": write_family(files / "family.soft.gz", FIRST, GENES)}}))
    np.testing.assert_allclose(layer.values, MEANS)
    assert read_series(files / "family.soft.gz")[0].fields == read_series(files / "one.txt")[0].fields


def test_ragged_characteristics_make_the_sheet_whatever_breaks_their_lines(files, load):
    text = (files / "one.txt").read_text().replace("Simulated array GSM2", 'a 5" \r\nslice\tof \xb5m')
    (files / "one.txt").write_bytes(text.replace("age: 61", "age:\n61").encode("latin-1"))
    cohort = load(layers={"x": {"geo": "one.txt"}}, outcomes={"dx": {"class": "disease state"}}, covariates=["age"])
    samples = built(cohort)[2]
    assert labels(samples) == {"GSM1": "ALS", "GSM2": "healthy", "GSM3": "ALS"}
    np.testing.assert_array_equal(samples.covariates["age"], [61, np.nan, 7])


def test_where_chooses_by_characteristic_and_a_sheet_overrules_geo(files, load):
    (files / "s.csv").write_text("sample,disease state\nGSM1,typo mended\nGSM2,healthy\nGSM3,ALS\n")
    keys = {"outcomes": {"dx": {"class": "disease state"}}, "where": {"tissue": "Muscle"}}
    layer, _, samples = built(load(samples="s.csv", layers={"x": {"geo": "one.txt"}}, **keys))
    assert layer.ids.tolist() == ["GSM1", "GSM2"]
    assert labels(samples) == {"GSM1": "typo mended", "GSM2": "healthy"}


def test_studies_of_mixed_sources_have_their_own_labels_and_exclusions(files, load):
    (files / "ours.csv").write_text("gene,p1,p2,p3\nA,1,2,3\nC,4,5,6\n")
    (files / "s.csv").write_text("sample,label\np1,ALS\np2,healthy\np3,ALS\n")
    studies = {
        "old": {"geo": "one.txt", "label": "disease state", "exclude": {"tissue": "skin"}},
        "new": {"geo": "two.txt.gz", "label": "dx"},
        "ours": {"table": "ours.csv", "exclude": ["p3"]},
    }
    keys = {
        "samples": "s.csv",
        "layers": {"x": {"studies": studies, "platforms": "GPL1.soft"}},
        "outcomes": {"dx": {"class": "label", "classes": {"case": ["ALS", "MND"], "control": ["healthy", "normal"]}}},
        "batch": "study",
    }
    layer, _, samples = built(load(**keys))
    assert labels(samples) == dict(
        zip(["GSM1", "GSM2", "GSM4", "GSM5", "p1", "p2"], ["case", "control"] * 3, strict=True)
    )
    assert samples.batches.tolist() == ["old", "old", "new", "new", "ours", "ours"]
    assert layer.features.tolist() == ["A", "C"]

    layer, _, samples = built(load(**keys, where={"study": ["old", "new"]}))
    assert (samples.ids.tolist(), layer.features.tolist()) == (["GSM1", "GSM2", "GSM4", "GSM5"], ["A", "B", "C"])


def test_a_sample_that_two_series_list_is_used_once(files, load):
    write_series_matrix(files / "again.txt", replace(SECOND, samples={"GSM1": ["dx: MND"], "GSM9": ["dx: MND"]}))
    layer, qc, _ = built(load(layers={"x": {"geo": ["one.txt", "again.txt"]}}))
    assert layer.ids.tolist() == ["GSM1", "GSM2", "GSM3", "GSM9"]
    assert ("sample", "GSM1", "already read from GSE1") in qc.dropped


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"geo": "one.txt", "label": "disease"}, "no sample has the field 'disease'. Did you mean 'disease state'"),
        ({"geo": "one.txt", "exclude": ["GSM11"]}, "'exclude' names the sample 'GSM11', which is not in the study"),
        ({"geo": "one.txt", "platforms": "GPL2.soft"}, "no map fits its probes.*Add GPL1"),
        ({"geo": "cut.txt"}, "ends inside a table"),
        ({"geo": "GPL1.soft"}, "A platform goes under 'platforms'"),
        ({"studies": {"a": {"geo": "one.txt", "exlude": "a"}}}, "unknown key 'exlude'. Did you mean 'exclude'"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(files, load, keys, message):
    write_platform(files / "GPL2.soft", "GPL2", GENES)
    (files / "cut.txt").write_text((files / "one.txt").read_text().replace("!series_matrix_table_end", ""))
    with pytest.raises(InputError, match=message):
        built(load(layers={"x": keys}))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("one.txt", lambda text: text.replace('"age: 61"\t', ""), "has 2 cells for 3 samples"),
        (
            "one.txt",
            lambda text: "".join(sorted(text.splitlines(True))),
            "lines were lost or reordered",
        ),
        ("one.txt", lambda text: "".join(reversed(text.splitlines(True))), "lines were lost or reordered"),
        ("one.txt", lambda text: "".join(f"1\t{line}" for line in text.splitlines(True)), "not in the first column"),
        ("f.soft", lambda text: text.replace("!sample_table_end\n", "", 1), "'\\^SAMPLE = GSM2' is out of place"),
        ("f.soft", lambda text: text.replace("!sample_table_begin\n", "", 1), "'!sample_table_end' is out of place"),
        ("one.txt", lambda text: text.replace('"GPL1"\t', '"x"\t', 1), "a series matrix has one platform"),
        ("f.soft", lambda text: text.partition("^SAMPLE = GSM3")[0], "lists GSM3, which the file lacks"),
    ],
)
def test_a_rearranged_file_is_refused_with_its_cause(files, load, name, change, message):
    text = write_family(files / "f.soft", FIRST, GENES).read_text()
    (files / "f.soft").write_text(text.replace("^PLATFORM", "!Series_sample_id = GSM3\n^PLATFORM"))
    (files / name).write_text(change((files / name).read_text()))
    with pytest.raises(InputError, match=message):
        built(load(layers={"x": {"geo": name}}))


def test_tags_can_be_in_any_case(files):
    (files / "upper.txt").write_text((files / "one.txt").read_text().replace("!Sample_", "!SAMPLE_"))
    assert read_series(files / "upper.txt")[0].fields == read_series(files / "one.txt")[0].fields


@pytest.fixture
def site(tmp_path, load, monkeypatch):
    """A folder that is served in GEO's place, and the paths that were asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site")) as server:
        monkeypatch.setenv("OMICAST_GEO_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield tmp_path / "site", asked
        server.shutdown()


def test_an_accession_is_downloaded_once_with_its_platform(site, load):
    folder, asked = site
    write_series_matrix(folder / "series/GSE1nnn/GSE1001/matrix/GSE1001_series_matrix.txt.gz", FIRST)
    write_family(folder / "platforms/GPLnnn/GPL1/soft/GPL1_family.soft.gz", FIRST, GENES)
    cohort = load(layers={"x": {"geo": "GSE1001"}})
    np.testing.assert_allclose(built(cohort)[0].values, MEANS)
    assert b"^SAMPLE" not in gzip.decompress(cohort.layers["x"].platforms[0].read_bytes())
    asked.clear()
    assert load(layers={"x": {"studies": {"a": {"geo": "gse1001"}}}}).layers["x"].files == cohort.layers["x"].files
    assert asked == []


def test_a_failed_download_says_why_and_leaves_nothing_in_the_cache(site, load):
    file = write_series_matrix(site[0] / "series/GSEnnn/GSE1/matrix/GSE1-GPL1_series_matrix.txt.gz", FIRST)
    whole = file.read_bytes()
    file.write_bytes(whole[:-20])
    for accession, message in {
        "GSE1": "cannot download GSE1",
        "GSE7": "no public GSE7",
        "GSE1-GPL2": "it has GSE1-GPL1",
    }.items():
        with pytest.raises(InputError, match=message):
            load(layers={"x": {"geo": accession}})
    assert list((site[0].parent / "cache" / "geo").iterdir()) == []
    file.write_bytes(whole)
    np.testing.assert_allclose(built(load(layers={"x": {"geo": "GSE1-GPL1", "platforms": []}}))[0].values, LOGS)


def test_real_series_are_read_or_explained(shared, load):
    folder = shared / "data" / "array_formats"
    matrix, genes = folder / "GSE42872_series_matrix.txt.gz", folder / "GPL6244_probe2symbol.tsv.gz"
    layer, _, _ = built(load(layers={"x": {"geo": matrix, "platforms": [folder / "GPL97.annot.gz", genes]}}))
    probes = pd.read_csv(matrix, sep="\t", comment="!", index_col=0)
    expected = probes.join(pd.read_csv(genes, sep="\t", index_col=0), how="inner").groupby("symbol").mean()
    assert layer.features.tolist() == expected.index.tolist()
    np.testing.assert_allclose(layer.values, expected[layer.ids].T, rtol=1e-5)
    with pytest.raises(InputError, match=r"empty, because it is a sequencing study.*Stat3RNA-Seq-counts"):
        layer_ids(load(layers={"x": {"geo": folder / "GSE99709_series_matrix.txt.gz"}}), "x")


def test_a_real_family_file_agrees_with_its_dataset(shared, tool, load):
    code = 'cat(system.file("extdata", package = "GEOquery", mustWork = TRUE))'
    folder = subprocess.run([tool("Rscript"), "-e", code], capture_output=True, text=True, check=True).stdout
    keys = {"platforms": shared / "data" / "array_formats" / "GPL97.annot.gz"}
    family = load(layers={"x": {"geo": f"{folder}/GSE781_family.soft.gz", **keys}}, where={"platform": "GPL97"})
    dataset = load(
        layers={"x": {"geo": f"{folder}/GDS507.soft.gz", **keys}}, outcomes={"dx": {"class": "disease state"}}
    )
    (first, _, _), (second, _, samples) = built(family), built(dataset)
    assert first.values.shape == (17, 9238)
    np.testing.assert_allclose(first.values, second.values, rtol=1e-5)
    assert sorted(labels(samples).values()) == ["RCC"] * 9 + ["normal"] * 8
