import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from building import classes, data_of, layer, loaded, numbers, survival
from sklearn.decomposition import PCA

from omicast.cohort.file import load_cohort
from omicast.errors import InputError
from omicast.evaluation.fitting import fit_run, load_fits, save_fits
from omicast.evaluation.genes import with_genes
from omicast.evaluation.runs import MAIN_RUN, Run, plan_runs
from omicast.evaluation.scores import score_runs
from omicast.methods.moals.balance import BalanceLayers
from omicast.methods.moals.genotypes import ConvincingVariants
from omicast.methods.moals.inputs import matching
from omicast.methods.moals.learner import ridge_noise
from omicast.methods.moals.pathways import PathwayGenes
from omicast.methods.moals.span import Span
from omicast.methods.registry import make_method
from omicast.report.moals import comparison_rows, comparison_table
from omicast.report.moals_pathways import enrichment_table
from omicast.simulate.pathway import PLANTED, Shape, write_pathway_cohort
from omicast.stats.ridge_paths import principal_coordinates
from omicast.steps.intake import intake
from omicast.steps.joint import fit_pipelines, fit_transformers

SMALL = Shape(samples=240, cases=160, samples_per_donor=1.3, genes=1500, variant_genes=400, pathway_genes=60, sets=30)
QUICK = {"members": 3, "epochs": (3, 2, 20)}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_pathway_cohort(tmp_path_factory.mktemp("p") / "c.yaml", SMALL, validation={"folds": 2})


@pytest.fixture(scope="module")
def cohort(path):
    data, design = loaded(path)
    return with_genes(data, [path.with_name("pathways.gmt")], {}), design


@pytest.fixture(scope="module")
def prepared(cohort):
    outcomes = list(cohort[1].samples.outcomes.values())
    return fit_transformers(intake(0), cohort[0], outcomes), outcomes


def test_the_simulated_cohort_has_the_shape_that_was_asked_for(cohort):
    data, outcomes = cohort[0], cohort[1].samples.outcomes
    assert (len(data), outcomes["diagnosis"].values.sum(), len(np.unique(data.donors))) == (240, 160, 185)
    assert [len(one.features) for one in data.layers.values()] == [1500, 400]
    assert (outcomes["survival"].known == (outcomes["diagnosis"].values == 1)).all()


def test_the_planted_pathway_leads_and_at_most_half_of_the_expressed_genes_are_kept(prepared):
    data, outcomes = prepared
    step = PathwayGenes().fit_all(data, outcomes)
    kept, table = step.transform(data).layers, step.found_["rna"]["table"]
    assert table["set"][0] == PLANTED
    assert set(table["clusters"]) == set(range(6, 13))
    assert 500 < len(kept["rna"].features) <= 750
    assert len(data.gene_sets[PLANTED] & set(kept["rna"].features)) >= 30
    assert kept["variants"] is data.layers["variants"]


@pytest.mark.parametrize("pathway", ["pathway 003", r"^Pathway 0+3$"])
def test_a_named_pathway_chooses_the_genes_without_the_outcomes(prepared, pathway):
    data, outcomes = prepared
    step = PathwayGenes(pathway).fit_all(data, outcomes)
    table, blind = step.found_["rna"]["table"], PathwayGenes(pathway).fit(data, numbers(np.arange(len(data))))
    assert np.array_equal(step.columns_["rna"], blind.columns_["rna"])
    clusters = list(zip(table["clusters"], table["cluster"], strict=True))
    enriched = (table["set"] == "Pathway 003") & (table["fdr"] < 0.05)
    assert {one for one, kept in zip(clusters, table["kept"], strict=True) if kept} == {
        one for one, own in zip(clusters, enriched, strict=True) if own
    }
    assert enriched.sum() >= 7


def test_a_pathway_is_found_by_its_words_in_every_collections_spelling():
    names = ["KEGG_AMYOTROPHIC_LATERAL_SCLEROSIS_ALS", "Amyotrophic-lateral-sclerosis", "Signals (by FGFR1)"]
    assert matching("Amyotrophic lateral sclerosis", names) == set(names[:2])
    assert matching("ALS", names) == {names[0]}
    assert matching(names[2], names) == {names[2]}
    assert matching("^amyo|fgfr", names) == set(names[1:])


def test_symbols_are_found_by_the_layers_pattern_in_any_case(prepared):
    data, outcomes = prepared
    rna = replace(data.layers["rna"], features=np.strings.add(np.strings.lower(data.layers["rna"].features), "|7"))
    renamed = replace(data, layers={"rna": rna})
    assert PathwayGenes().fit_all(renamed, outcomes).found_["rna"]["rule"] == "not_annotated"
    found = PathwayGenes().fit_all(replace(renamed, gene_patterns={"rna": r"(.+)\|"}), outcomes)
    assert np.array_equal(found.columns_["rna"], PathwayGenes().fit_all(data, outcomes).columns_["rna"])


@pytest.mark.parametrize(
    ("sets", "rule"), [({}, "no_sets"), ({"all": [f"f{i:04d}" for i in range(5000)]}, "not_enriched")]
)
def test_without_an_enriched_cluster_the_most_variable_genes_are_kept(sets, rule):
    values = np.random.default_rng(0).normal(size=(30, 5000)) * np.repeat([1, 10], 2500)
    step = PathwayGenes(clusters=(6, 6)).fit(
        replace(data_of(rna=layer(values, "expression")), gene_sets=sets), numbers(range(30))
    )
    assert (step.found_["rna"]["rule"], step.columns_["rna"].tolist()) == (rule, list(range(2500, 5000)))
    assert "so the most variable 2,500 of the 5,000 genes of 'rna' were kept" in enrichment_table(step, [], 5).caption


@pytest.mark.parametrize(
    ("options", "keys", "message"),
    [
        (
            {"pathway": "Planted pathwya"},
            {},
            "no gene set's name matches 'Planted pathwya'. Did you mean 'Planted pathway'",
        ),
        ({"pathway": "(["}, {}, "no gene set's name matches"),
        ({"pathway": "ALS"}, {"gene_sets": []}, "no gene sets to look in"),
        ({"clusters": [12, 6]}, {}, "methods.moals.clusters: give the fewest"),
    ],
)
def test_options_that_cannot_work_are_refused_before_any_compute(path, options, keys, message):
    with pytest.raises(InputError, match=message):
        make_method("moals", options).check(load_cohort(path).model_copy(update=keys))


def test_a_small_telling_layer_outweighs_a_large_idle_one_and_a_hypermutator_is_drawn_in():
    rng = np.random.default_rng(0)
    telling, mutations = rng.normal(size=(150, 20)), rng.random((151, 3000)) < 0.01
    outcome, mutations[-1] = numbers(telling.sum(axis=1) + rng.normal(size=150)), True
    step = BalanceLayers().fit(data_of(telling=telling, idle=mutations[:-1]), outcome)
    scaled = step.transform(data_of(telling=telling[np.arange(151) % 150], idle=mutations))
    squares = {name: np.square(one.values).sum(axis=1) for name, one in scaled.layers.items()}
    assert squares["telling"][:-1].mean() > 0.9
    assert (squares["telling"] + squares["idle"])[:-1].mean() == pytest.approx(1, abs=1e-3)
    assert squares["idle"][-1] < 9 * squares["idle"][:-1].mean()


@pytest.mark.parametrize(
    ("z", "beside", "kept"),
    [([6, 4.4, 4.2], True, ["f0000", "f0001"]), ([4, 3, 2], True, None), ([4, 3, 2], False, "all")],
)
def test_beside_other_layers_only_variants_that_beat_chance_are_kept(z, beside, kept):
    """The best of 10,000 idle variants has a z of about 4.3."""
    snps, scanned = replace(layer(np.eye(3)), about={"z": np.array(z)}), SimpleNamespace(variants=range(10_000))
    data = data_of(snps=snps, rna=np.eye(3)) if beside else data_of(snps=snps)
    data = replace(data, genotypes={"snps": SimpleNamespace(stored=scanned)})
    left = {name: one.features.tolist() for name, one in ConvincingVariants().fit_transform(data, None).layers.items()}
    assert left.get("snps") == (snps.features.tolist() if kept == "all" else kept)


def test_a_noisier_outcome_is_trained_with_more_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 100))
    levels = [ridge_noise(x, numbers(x.sum(axis=1) + rng.normal(0, sd, 300)), np.arange(300), 0) for sd in (3, 20)]
    # The best penalty is the variance of the errors over that of the weights.
    assert levels == pytest.approx(np.array([3, 20]) / 300**0.5, rel=0.4)


def test_a_member_sees_its_left_out_samples_as_it_would_new_ones():
    rng, rows = np.random.default_rng(0), [np.arange(15), np.arange(8, 20)]
    x = rng.normal(size=(20, 100))
    span = Span.of(*principal_coordinates(x - x.mean(axis=0)), rows)
    for own, inputs in zip(rows, span.inputs(), strict=True):
        expected = PCA(len(own) - 1).fit(x[own]).transform(x)
        np.testing.assert_allclose(inputs @ inputs.T, expected @ expected.T, atol=1e-3)
    weights, biases = rng.normal(size=(2, 14, 3)), rng.normal(size=(2, 1, 3))
    folded, shifted = span.on_features(weights, biases)
    np.testing.assert_allclose((x - x.mean(axis=0)) @ folded + shifted, span.inputs() @ weights + biases, atol=1e-4)


def fitted(data, outcomes, **options):
    return fit_pipelines(make_method("moals", QUICK | options).pipeline("default", data.names, 0), data, outcomes)


def test_samples_without_a_label_or_a_layer_are_used_and_the_planted_features_lead():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 500, 30))
    level, time = first[:, 0] + second[:, 0], rng.exponential(np.exp(-2 * second[:, 1]))
    second[:60] = np.nan
    # No sample has both outcomes.
    odd, data = np.arange(500) % 2 == 1, data_of(first=first, second=second)
    outcomes = [numbers(np.where(odd, level, np.nan)), replace(survival(np.where(odd, np.nan, time), ~odd), name="t")]
    pipelines = fitted(data.take(np.arange(400)), [one.take(np.arange(400)) for one in outcomes])
    new = data.take(np.arange(400, 500))
    assert np.square(pipelines["y"].predict(new).values - level[400:]).mean() < 0.25 * level.var()
    assert np.corrcoef(pipelines["t"].predict(new).values, second[400:, 1])[0, 1] > 0.8
    for outcome, planted in zip(outcomes, ({0, 30}, {31}), strict=True):
        importance = pipelines[outcome.name].explain(new, outcome.take(np.arange(400, 500)))[0]
        assert set(np.argsort(-np.concatenate([own for _, own in importance.values()]))[: len(planted)]) == planted


def test_probabilities_follow_the_cohorts_shares_unless_the_priors_are_equal():
    rng = np.random.default_rng(0)
    codes = np.arange(600) % 10 > 0
    data = data_of(x=rng.normal(size=(600, 10)) + 0.4 * codes[:, None])
    usual, equal = (
        fitted(data, [classes(codes)], priors=one)["y"].predict(data).values[:, 1] for one in ("cohort", "equal")
    )
    assert usual.mean() == pytest.approx(0.9, abs=0.02)
    assert (usual[~codes] < 0.5).mean() < 0.4 < 0.6 < (equal[~codes] < 0.5).mean()


@pytest.mark.parametrize("donors", [[0, 1, 2, 3, 4, 5], [0, 0, 0, 1, 1, 1], [0] * 6])
def test_a_handful_of_samples_give_finite_predictions(donors):
    data = data_of(donors, rna=layer(np.random.default_rng(0).normal(size=(6, 120)), "expression"))
    data = replace(data, gene_sets={"set": data.layers["rna"].features[:40].tolist()})
    outcomes = [
        classes([0, 1, 0, 1, 0, 0], ("A", "B", "C")),
        replace(survival([0, 2, 3, 4, 5, 6], [1, 0, 0, 0, 0, 0]), name="t"),
    ]
    for pipeline in fitted(data, outcomes, epochs=(1, 1, 1)).values():
        prediction = pipeline.predict(data)
        assert np.isfinite(prediction.values).all()
        assert np.isfinite(prediction.survival).all()


def test_the_paper_preset_has_the_published_sizes_and_learns_when_narrowed(cohort):
    paper = make_method("moals", {"preset": "paper"})
    assert (paper.latent, paper.rate, paper.batch, paper.epochs[0], sum(paper.epochs[1:])) == (128, 1e-3, 32, 50, 100)
    narrow = make_method("moals", {"preset": "paper", "encoder": [64, 32], "epochs": [5, 3, 10]})
    assert score_runs("", cohort[1], {MAIN_RUN: fit_run(narrow, *cohort)}).find("diagnosis", "auc").value > 0.75


def test_the_published_protocol_chooses_genes_once_on_all_samples(cohort, monkeypatch):
    seen, fit_all = [], PathwayGenes.fit_all
    monkeypatch.setattr(
        PathwayGenes, "fit_all", lambda step, data, own: seen.append(len(data)) or fit_all(step, data, own)
    )
    fits = fit_run(make_method("moals", {"members": 1, "epochs": [1, 1, 1]}), *cohort, Run(protocol="as_published"))
    donors = [set(cohort[0].donors[fit["rows"]]) for fit in fits if fit["outcome"] == "diagnosis"]
    assert seen == [240]
    assert donors[0] & donors[1]


def test_the_comparisons_fill_the_papers_tables_and_both_layers_beat_either(path, cohort, tmp_path):
    method, (data, design) = make_method("moals", QUICK | {"compare": True}), cohort
    jobs = plan_runs(load_cohort(path), method, 2)
    assert (jobs[MAIN_RUN], jobs[Run("umap")], len(method.comparisons(data.names))) == (2, 1, 29)
    for job in ("default", "pca", "vae", "only_rna", "only_variants"):
        save_fits(Run(job), fit_run(method, data, design, Run(job)), tmp_path / job)
    scores = score_runs("moals", design, load_fits(tmp_path.iterdir()))
    auc = {row.variant: row.value for row in scores.metrics if row.metric == "auc"}
    assert auc["default"] > max(auc["only_rna"], auc["only_variants"]) > 0.65
    tables = [comparison_table(comparison_rows(scores, one, data.names)) for one in design.samples.outcomes.values()]
    assert [one.title[:19] for one in tables] == [f"The paper's Table {number}" for number in (5, 6, 7)]
    usual = ["PCA + SVM", "PCA + forest", "PCA + network", "VAE on all genes", "MOALS"]
    for table, models in zip(tables, (usual, usual, ["PCA + forest", "PCA + Cox", *usual[3:]]), strict=True):
        assert [row[1] for row in table.table if row[0] == "all layers"] == models
        assert {row[0] for row in table.table[1:]} == {"rna", "variants", "all layers"}
    assert tables[0].table[-1][4] == f"{auc['default']:.3f}"


UMAP_CHECK = """
import numpy as np
from omicast.cohort.data import Data, Layer
from omicast.methods.moals.comparisons import Reduction

rng, codes, rows = np.random.default_rng(0), np.arange(60) % 3, np.arange(60)
values = (rng.normal(size=(60, 50)) + 3 * rng.normal(size=(3, 50))[codes]).astype(np.float32)
data, step = Data({"x": Layer(values, np.arange(50), "numeric", rows >= 0)}, rows), Reduction("umap")
old, new = step.fit_transform(data.take(rows[:45]), None).matrix(), step.transform(data.take(rows[45:])).matrix()
assert (codes[np.square(new[:, None] - old).sum(axis=-1).argmin(axis=1)] == codes[45:]).all()
"""


def test_umap_places_new_samples_among_their_own_kind():
    """In a process of its own, without the minute of compiling."""
    subprocess.run([sys.executable, "-c", UMAP_CHECK], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
