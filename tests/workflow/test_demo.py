import pytest
from building import run, table
from released_results import RELEASED_RESULTS, assert_released_columns

pytestmark = pytest.mark.xdist_group("demo")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    assert "These data are simulated" in run(directory, "demo", "here")
    return directory / "here" / "results" / "demo"


def test_demo_keeps_released_columns_and_splits(results):
    assert_released_columns(results, "demo")
    assert (results / "splits.tsv").read_text() == (RELEASED_RESULTS / "splits.tsv").read_text()


def test_demo_metrics_lie_within_released_intervals(results):
    """Networks amplify rounding differences between processors, so the values cannot be compared exactly."""
    keys = ["method", "variant", "outcome", "protocol", "labels", "metric"]
    expected = table(RELEASED_RESULTS / "metrics.tsv").set_index(keys)
    actual = table(results / "metrics.tsv").set_index(keys).loc[expected.index]
    assert actual.n.equals(expected.n)
    is_ranking_metric = expected.index.isin(["auc", "r2", "c_index"], level="metric")
    is_outside = ~actual.value.between(expected.low - 1e-6, expected.high + 1e-6)
    assert actual[is_ranking_metric & is_outside].index.tolist() == []


def test_the_demo_runs_every_paper_to_a_report_that_opens_offline(results, open_page):
    page, faults = open_page(results / "report.html")
    assert faults == []
    headings = set(page.locator("h2").all_inner_texts())
    assert {
        f"Inside {name}" for name in ("stack", "iemoif", "widedeep", "signature_svm", "imodern", "moals")
    } < headings
    assert {"Genotypes", "Association", "Enrichment"} < headings
    association = table(results / "widedeep" / "association.tsv")
    assert " ".join(association).startswith("id chrom pos effect_allele other_allele n beta se p")
    assert association.query("outcome == 'diagnosis'").p.is_monotonic_increasing
    assert association.n.max() <= 200, "A donor with two samples counts once."
    gains = table(results / "stack" / "layers.tsv").query("outcome == 'onset' and beyond == 'the covariates'")
    assert gains.set_index("layer").low.gt(0).to_dict() == {
        "methylation": True,
        "protein": True,
        "rna": True,
        "snps": False,
    }
    assert table(results / "stack" / "panel.tsv").groupby("outcome").size().max() <= 10
    assert "panel" in set(table(results / "metrics.tsv").variant)
