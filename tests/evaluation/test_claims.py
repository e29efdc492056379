"""The claims on simulated cohorts with a known truth. benchmarks/false_claims.py measures their error rates."""

from dataclasses import replace

import numpy as np
import pytest
from building import compute_claims, loaded

from omicast.evaluation.bootstrap import estimates
from omicast.evaluation.claims import Claims, Status, evaluate_claims
from omicast.evaluation.contest import build_contests
from omicast.evaluation.fitting import fit_run
from omicast.evaluation.runs import MAIN_RUN
from omicast.evaluation.scores import score_runs
from omicast.methods.registry import make_method
from omicast.report.stack import layer_values
from omicast.simulate import traps

CONFOUNDER_BY_DESIGN = {
    "undeclared_plates": "'PlateID'",
    "drift": "'collected'",
    "ancestry": "ancestry",
    "missing_layer": "which layers a sample has",
}


def score_methods(cohort, directory, methods):
    data, design = loaded(cohort.write(directory))
    fits = {name: fit_run(make_method(name, {}), data, design) for name in ("chance", "clinical", *methods)}
    return design, [score_runs(name, design, {MAIN_RUN: own}) for name, own in fits.items()], fits


def evaluate_cohort(cohort, directory, methods=("linear",)):
    design, scores, _ = score_methods(cohort, directory, methods)
    return compute_claims(design, scores), design


@pytest.mark.parametrize("name", traps.TRAP_DESIGNS)
def test_trap_is_not_supported_and_its_control_is(name, tmp_path):
    methods = ["forest" if name == "missing_layer" else "linear"]
    claims, design = evaluate_cohort(traps.TRAP_DESIGNS[name](np.random.default_rng(0), 0), tmp_path, methods)
    assert claims.get_pair(0)[1].status in (Status.NOT_SHOWN, Status.CONFOUNDED)
    assert claims.get_interpretation_warning(methods[0], "outcome")
    if name in CONFOUNDER_BY_DESIGN:
        assert design.confounders == {"outcome": [CONFOUNDER_BY_DESIGN[name]]}
    claims, _ = evaluate_cohort(traps.TRAP_DESIGNS[name](np.random.default_rng(0), 3), tmp_path, methods)
    assert [claim.status for claim in claims.rows] == [Status.SUPPORTED] * 2
    assert claims.get_interpretation_warning(methods[0], "outcome") == ""


def test_technical_column_is_named_and_batch_none_overrides_it(tmp_path):
    cohort = traps.simulate_drift(np.random.default_rng(0), 0)
    claims, design = evaluate_cohort(cohort, tmp_path)
    assert [claim.status for claim in claims.rows] == [Status.SUPPORTED, Status.CONFOUNDED]
    assert "'collected'" in claims.rows[1].reason
    assert "Assumed to be technical" in design.cautions[0] and "'batch: none'" in design.cautions[0]
    claims, design = evaluate_cohort(replace(cohort, keys={"batch": "none"}), tmp_path)
    assert claims.rows[1].is_supported
    assert design.cautions == []


def test_sequencing_depth_is_not_a_molecular_signal(tmp_path):
    rng = np.random.default_rng(0)
    cohort = replace(traps.simulate_classes(rng, 0, 120), kind="counts")
    depths = np.exp(rng.normal(1.5 * (cohort.sheet["diagnosis"] == "case"), 0.6))
    cohort.layers["rna"] = rng.poisson(np.outer(depths, np.exp(rng.normal(0, 1.5, 200)))).astype(float)
    claims, _ = evaluate_cohort(cohort, tmp_path)
    assert [claim.status for claim in claims.rows] == [Status.SUPPORTED, Status.CONFOUNDED]
    assert "sequencing depth" in claims.rows[1].reason


def test_smaller_panel_in_one_class_is_not_a_molecular_signal(tmp_path):
    rng = np.random.default_rng(0)
    cohort = traps.simulate_classes(rng, 0, 160)
    has_small_panel = rng.random(160) < np.where(cohort.sheet["diagnosis"] == "case", 0.75, 0.05)
    cohort.layers["rna"][has_small_panel, 20:] = np.nan
    claims, _ = evaluate_cohort(cohort, tmp_path, ["forest"])
    assert [claim.status for claim in claims.rows] == [Status.SUPPORTED, Status.CONFOUNDED]


def simulate_date_covariate(rng):
    return replace(traps.simulate_drift(rng, 0), keys={"covariates": ["collected"]})


def simulate_drifting_run_dates(rng):
    """The dates are inferred to be donors, which does not remove the trend across them."""
    runs = np.repeat(np.arange(40), 6)
    cohort = traps.simulate_classes(rng, 0, 240)
    cohort.sheet["diagnosis"] = np.where(rng.logistic(size=240) < (runs - 20) / 6, "case", "control")
    cohort.sheet["run_date"] = (np.datetime64("2020-01-01") + 7 * runs).astype(str)
    cohort.layers["rna"] += rng.normal(0, 0.5, (40, 60))[runs] + np.outer(runs / 12, rng.normal(0, 0.5, 60))
    return cohort


def simulate_plate_covariate(rng):
    cohort = traps.simulate_classes(rng, 4, 80)
    cohort.sheet["plate"] = np.where(cohort.sheet["diagnosis"] == "case", "x", "y")
    return replace(cohort, keys={"covariates": ["plate"]})


def simulate_one_study_per_class(rng):
    cohort = traps.simulate_classes(rng, 4, 80)
    cohort.sheet["cohort"] = np.where(cohort.sheet["diagnosis"] == "case", "GSE1", "GSE2")
    return cohort


def simulate_site_as_second_outcome(rng):
    cohort = traps.simulate_undeclared_plates(rng, 0)
    cohort.sheet["site"] = np.array(list("ABCDEFGHIJK"))[cohort.sheet.pop("PlateID")]
    return replace(cohort, keys={"outcomes": traps.CLASS_OUTCOME | {"origin": {"class": "site"}}})


def simulate_partly_unknown_covariate(rng):
    cohort = traps.simulate_survival(rng, 0, 400)
    cohort.sheet["age"][::2] = np.nan
    return cohort


def simulate_table_of_allele_counts(rng):
    cohort = traps.simulate_ancestry(rng, 0)
    return replace(cohort, layers={"snps": cohort.layers["snps"].astype(float)}, kind="numeric")


@pytest.mark.parametrize(
    "simulate",
    [
        simulate_date_covariate,
        simulate_drifting_run_dates,
        simulate_plate_covariate,
        simulate_one_study_per_class,
        simulate_site_as_second_outcome,
        simulate_partly_unknown_covariate,
        simulate_table_of_allele_counts,
    ],
)
def test_confounder_is_found_however_it_is_declared(simulate, tmp_path):
    claims, _ = evaluate_cohort(simulate(np.random.default_rng(0)), tmp_path)
    assert claims.rows[1].status == Status.CONFOUNDED


def test_rare_class_that_is_separated_is_supported(tmp_path):
    cohort = traps.simulate_classes(np.random.default_rng(0), 12, 200, prevalence=0.035)
    assert evaluate_cohort(cohort, tmp_path)[0].rows[1].is_supported


def test_biological_columns_do_not_block_a_claim(tmp_path):
    cohort = traps.simulate_classes(np.random.default_rng(0), 2.5, 80)
    is_case = cohort.sheet["diagnosis"] == "case"
    cohort.sheet["stage"] = np.where(is_case, np.resize(["II", "III"], 80), "none")
    cohort.sheet["tumor_site"] = np.where(is_case, np.resize(["left", "right", "rectum"], 80), "")
    cohort.sheet["cohort"] = np.where(is_case, "patients", "volunteers")
    cohort.sheet["study_id"] = np.argsort(np.argsort(is_case))
    cohort.sheet["admitted"] = np.where(is_case, (np.datetime64("2020-01-01") + np.arange(80)).astype(str), "")
    assert evaluate_cohort(cohort, tmp_path)[0].rows[1].is_supported


def test_batch_that_equals_the_outcome_is_confounded(tmp_path):
    cohort = traps.simulate_classes(np.random.default_rng(0), 4, 60)
    cohort.sheet["run"] = np.where(cohort.sheet["diagnosis"] == "case", 1, 2)
    assert evaluate_cohort(cohort, tmp_path)[0].rows[1].status == Status.CONFOUNDED


@pytest.mark.parametrize(("sample_count", "expected"), [(8, Status.TOO_FEW), (10, Status.NOT_SHOWN)])
def test_perfect_score_on_few_samples_is_not_supported(sample_count, expected, tmp_path):
    claims, _ = evaluate_cohort(traps.simulate_classes(np.random.default_rng(0), 30, sample_count), tmp_path)
    assert [claim.status for claim in claims.rows] == [expected] * 2
    if expected == Status.NOT_SHOWN:
        assert claims.rows[0].estimate == 1
        assert claims.rows[0].p_value > 2 / 2**5, "Five folds of one pair each allow no smaller p-value."


def test_p_values_get_holm_adjustment_for_outcomes(tmp_path):
    cohort = traps.simulate_several_outcomes(np.random.default_rng(0), 3)
    design, scores, _ = score_methods(cohort, tmp_path, ["linear"])
    contests = build_contests(design, scores)
    unadjusted = evaluate_claims(contests[:1], design).rows[1].p_value
    assert evaluate_claims(contests, design).rows[1].p_value == pytest.approx(4 * unadjusted)


def test_heterogeneous_studies_widen_the_interval_and_fixed_folds_do_not(tmp_path):
    cohort = traps.simulate_heterogeneous_studies(np.random.default_rng(0), 0)
    design, scores, _ = score_methods(cohort, tmp_path, ["linear"])
    between_studies = scores[-1].estimates["outcome"]["auc"]
    within_studies = estimates(scores[-1].predictions["outcome"], design.samples.donors, design.seed)["auc"]
    assert between_studies.value == within_studies.value
    assert np.ptp(between_studies.interval) > 1.3 * np.ptp(within_studies.interval)
    cohort.sheet["cv_fold"] = cohort.sheet.pop("study")
    path = replace(cohort, keys={"validation": {"leave_out": "cv_fold"}}).write(tmp_path)
    assert not loaded(path)[1].splits.folds_are_studies


def test_noise_does_not_beat_a_nonlinear_covariate_in_any_table(tmp_path):
    cohort = traps.simulate_nonlinear_covariate(np.random.default_rng(0), 0)
    cohort.keys["validation"] = {"folds": 3}
    design, scores, fits = score_methods(cohort, tmp_path, ["stack"])
    (contest,) = build_contests(design, scores)
    assert contest.estimate("clinical").value > 0.65, "A linear model scores about 0.5."
    assert [claim.is_supported for claim in compute_claims(design, scores).rows] == [True, False]
    verdict_gain = contest.estimate("stack").value - contest.get_covariate_baseline().value
    rows = [row for row in layer_values(contest, fits["stack"], design) if row.layer == "rna"]
    assert [row.gain for row in rows] == pytest.approx([verdict_gain] * 2)
    assert all(row.low < 0 for row in rows)


def test_known_confounder_raises_the_evidence_that_a_claim_needs(tmp_path):
    design, scores, _ = score_methods(traps.simulate_drift(np.random.default_rng(0), 1), tmp_path, ["linear"])
    with_margin = compute_claims(design, scores).rows[1]
    without_margin = compute_claims(replace(design, confounders={}), scores).rows[1]
    assert (with_margin.estimate, with_margin.high) == pytest.approx((without_margin.estimate, without_margin.high))
    assert with_margin.low < without_margin.low
    assert with_margin.p_value > without_margin.p_value


def test_claims_survive_saving(tmp_path):
    claims, _ = evaluate_cohort(traps.simulate_survival(np.random.default_rng(0), 4, 200), tmp_path)
    assert claims.rows[1].is_supported
    claims.save(tmp_path / "claims.safetensors")
    assert Claims.load(tmp_path / "claims.safetensors") == claims
