"""Cohorts of several studies, from the cohort file to the report."""

import networkx as nx
import pytest
from building import edit_table, loaded, run, table
from many_studies import MIXED
from released_results import assert_released_columns

from omicast.evaluation.fitting import fit_run
from omicast.evaluation.runs import MAIN_RUN
from omicast.evaluation.scores import score_runs
from omicast.methods.registry import make_method
from omicast.simulate.studies import draw_studies, write_studies

pytestmark = pytest.mark.xdist_group("many_studies")
HOSTILE = "=<script>alert(1)</script>"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Three classes, a study of cases only and a study of one array; and one more array, to be scored alone."""
    folder = tmp_path_factory.mktemp("studies")
    layout = [{"acute": 8, "late": 6, "control": 8}] * 4 + [{"acute": 8}, {"late": 1}, {"late": 1}]
    drawn = draw_studies(layout, 600, effect=3, planted=60)
    drawn.gene_sets[HOSTILE] = drawn.gene_sets["acute_up"][:25]
    methods = {"signature_svm": {"gene_list": "acute_up", "inner_folds": 4}}
    path = write_studies(folder / "many.yaml", drawn, methods=methods)
    edit_table(folder / "many.samples.tsv", lambda sheet: sheet[:-1])
    run(folder, "run", path, "--cores", 1)
    return folder / "results" / "many"


def test_the_report_shows_the_signature_the_batches_and_the_gene_sets(results, open_page):
    page, faults = open_page(results / "report.html")
    text = page.inner_text("body")
    assert faults == []
    for expected in (
        "signature_svm is the best model for diagnosis, and it beats chance.",
        "AUC against the number of genes",
        "Each class of diagnosis against the rest",
        "expression before and after batch correction",
        "The score in each batch",
        "the batch alone",
        "Enrichment map of signature_svm",
        HOSTILE,
    ):
        assert expected in text


def test_batch_tables_keep_released_columns(results):
    assert_released_columns(results, "many_studies")


def test_the_tables_find_what_was_planted(results):
    sweep, classes, signature, listed = (
        table(results / "signature_svm" / f"{name}.tsv") for name in ("sweep", "classes", "signature", "gene_list")
    )
    assert sweep.groupby("strategy").genes.max().to_dict() == {"mean": 600, "twice_mean": 600, "unchanged": 600}
    assert sweep.held_out_auc.max() > 0.95
    assert len(classes) == 15
    assert ((classes.low <= classes.value) & (classes.value <= classes.high)).all()
    assert signature["rank"].tolist() == list(range(1, len(signature) + 1))
    assert signature.p.is_monotonic_increasing
    assert listed.p.min() < 1e-6
    scores = table(results / "batches" / "scores.tsv").set_index(["batch", "metric"]).value
    assert scores["study05", "accuracy"] == 1
    assert ("study05", "auc") not in scores
    found = table(results / "enrichment" / "gsea.tsv").query("fdr < 0.01").set_index(["class", "set"]).nes
    assert found["acute", "acute_up"] > 0 > found["late", "late_down"]
    assert table(results / "enrichment" / "over_representation.tsv").set.iloc[0].endswith(("_up", "_down", "</script>"))
    graph = nx.read_graphml(results / "enrichment" / "map.graphml")
    assert {frozenset(graph.nodes[node]["name"] for node in edge) for edge in graph.edges} >= {
        frozenset({"acute_up", HOSTILE})
    }


def test_a_single_new_array_is_scored(results):
    folder = results.parents[1]
    table(folder / "many.expression.tsv").iloc[:, [0, -1]].to_csv(folder / "one.tsv", sep="\t", index=False)
    (folder / "one.yaml").write_text(
        "layers: {expression: {table: one.tsv, kind: expression}}\napply: {saved: results/many/signature_svm/model}\n"
    )
    run(folder, "run", "one.yaml", "--cores", 1)
    assert table(folder / "results" / "one" / "saved" / "predictions.tsv").predicted.tolist() == ["late"]


def test_a_set_that_is_not_there_stops_the_run_before_any_compute(tmp_path):
    path = write_studies(
        tmp_path / "c.yaml", draw_studies([MIXED] * 2, 20), methods={"signature_svm": {"gene_list": "case_UP"}}
    )
    assert "has a set named 'case_UP'" in run(tmp_path, "check", path, status=2)


def test_no_signature_is_claimed_where_only_the_study_carries_the_class(tmp_path):
    drawn = draw_studies([{"case": 10}, {"control": 10}] * 3, 200, effect=0)
    path = write_studies(tmp_path / "pure.yaml", drawn, methods={"signature_svm": {"inner_folds": 3}})
    run(tmp_path, "run", path, "--cores", 1)
    verdict, page = ((tmp_path / "results" / "pure" / name).read_text() for name in ("verdict.txt", "report.html"))
    assert "The outcome diagnosis is confounded with the batch" in verdict
    assert "No signature is claimed." in verdict
    assert "confounded with batch, which alone predicts it with AUC 1.00" in verdict
    assert not [text for text in ("verdict good", "most important genes", "Enrichment map") if text in page]


def test_an_array_deposited_in_two_studies_counts_as_one_donor(tmp_path):
    drawn = draw_studies([MIXED] * 3, 1200)
    drawn.values[40:] += drawn.values[:20].mean(axis=0) - drawn.values[40:].mean(axis=0)
    drawn.values[45] = drawn.values[5]
    drawn.values[40:] = 0.9 * drawn.values[40:] + drawn.values[20:40].mean(axis=0) / 2
    _, design = loaded(write_studies(tmp_path / "c.yaml", drawn))
    assert design.samples.donors[5] == design.samples.donors[45]
    assert len(set(design.samples.donors)) == 59


@pytest.mark.parametrize("cohort", ["muscle_dmd", "synovium"])
def test_a_study_left_out_of_real_arrays_is_ranked_well(cohort, shared):
    data, design = loaded(shared / "cohorts" / f"{cohort}.yaml")
    scores = score_runs("", design, {MAIN_RUN: fit_run(make_method("signature_svm", {}), data, design)})
    assert scores.find("diagnosis", "auc").value > 0.9
    cases_only = scores.predictions["diagnosis"].take(data.batches[scores.predictions["diagnosis"].rows] == "GSE1764")
    assert cohort != "muscle_dmd" or cases_only.values.argmax(axis=1).tolist() == [1] * 6
