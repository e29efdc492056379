"""Reports of unusual cohorts, made without the workflow and opened in a browser."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from building import ASSAYS, compute_claims, edit_table, loaded, simulated, table

from omicast.check import check_cohort
from omicast.cohort.file import load_cohort
from omicast.errors import InputError
from omicast.evaluation.external import apply_model
from omicast.evaluation.fitting import fit_run
from omicast.evaluation.predictions import write_predictions
from omicast.evaluation.runs import plan_runs
from omicast.evaluation.saved_model import Model
from omicast.evaluation.scores import score_runs
from omicast.ingest.layers import build_layer
from omicast.methods.registry import chosen_methods, make_method
from omicast.report.findings import Findings
from omicast.report.hidden_ids import HIDDEN, HiddenIds
from omicast.report.page import write_report
from omicast.report.reads import read_figures
from omicast.simulate.assays import Assay

DIAGNOSIS = {"diagnosis": {"class": "diagnosis"}}


def reported(path, papers=None):
    cohort, (data, design) = load_cohort(path), loaded(path)
    scores = [
        score_runs(
            name, design, {run: fit_run(one, data, design, run, shuffles=2) for run in plan_runs(cohort, one, 1)}
        )
        for name, one in chosen_methods(cohort)[0].items()
    ]
    scores += [apply_model(name, Model.load(folder), data, design) for name, folder in cohort.apply.items()]
    qc = [build_layer(cohort, name)[1] for name in cohort.layers]
    page, text = path.with_name("report.html"), path.with_name("verdict.txt")
    write_report(
        Findings(cohort, design, scores, compute_claims(design, scores, cohort.apply)),
        data,
        qc,
        papers or {},
        page,
        text,
    )
    return page, text.read_text(), scores, design


def test_noise_is_not_claimed_to_beat_chance(tmp_path):
    verdict = reported(simulated(tmp_path, effect=0, covariates=None, methods=["linear", "boosting"]))[1]
    assert verdict.count("is not shown to beat chance") == 3
    assert verdict.count("There is no clinical baseline") == 3


def test_covariates_that_do_better_than_the_layers_win(tmp_path):
    path = simulated(tmp_path, effect=0, methods=["linear"], outcomes={"years": {"number": "years"}})
    noise = np.random.default_rng(0).normal(0, 4, 90)
    edit_table(tmp_path / "samples.tsv", lambda sheet: sheet.assign(years=sheet.age.astype(float) + noise))
    verdict = reported(path)[1]
    assert "The layers are not shown to predict years beyond 'age', 'sex', 'site'" in verdict
    assert "beats chance" not in verdict
    assert "linear is worse than the clinical baseline" in verdict


def test_preselected_features_are_called_optimistic(tmp_path):
    layers = {"rna": {"table": "rna.tsv", "kind": "counts", "preselected": True}}
    assert "optimistic: the features of rna" in reported(simulated(tmp_path, layers=layers, outcomes=DIAGNOSIS))[1]


def test_users_text_stays_text_in_the_page_and_in_tables(tmp_path, open_page):
    hostile = "<script>alert(1)</script>$x^$"
    path = simulated(tmp_path, outcomes={hostile: {"class": "diagnosis"}}, description=f"<img src=x>{hostile}")
    edit_table(tmp_path / "samples.tsv", lambda s: s.replace({"case": f"={hostile}", "S0001": "=1+1"}))
    for name in ASSAYS:
        edit_table(
            tmp_path / f"{name}.tsv", lambda t: t.assign(feature=hostile + t.feature).rename(columns={"S0001": "=1+1"})
        )
    report, _, scores, design = reported(path)
    page, faults = open_page(report)
    assert faults == []
    assert page.locator("script").count() == 0
    assert hostile in page.locator("#verdict h3").first.inner_text()
    write_predictions(tmp_path / "p.tsv", design.samples.ids, scores[-1].predictions.values())
    written = table(tmp_path / "p.tsv")
    assert written["sample"][0] == "'=1+1"
    assert set(written.observed) == {"control", f"'={hostile}"}


def test_left_out_groups_of_one_class_fall_back_to_balanced_accuracy(tmp_path, open_page):
    path = simulated(tmp_path, outcomes=DIAGNOSIS, validation={"leave_out": "site"})
    edit_table(tmp_path / "samples.tsv", lambda sheet: sheet.assign(site=sheet.site + sheet.diagnosis))
    report, verdict, *_ = reported(path)
    assert "expect balanced accuracy" in verdict
    assert "nan" not in verdict.split()
    assert open_page(report)[1] == []


def test_layers_of_every_kind_without_outcomes_get_their_qc(tmp_path, open_page):
    kinds = ("counts", "expression", "methylation", "mirna", "protein", "cnv", "mutation", "numeric")
    path = simulated(tmp_path, {kind: Assay(kind, 60, "f", planted=2) for kind in kinds}, outcomes=None)
    assert "outcomes" not in yaml.safe_load(path.read_text())
    page, faults = open_page(reported(path)[0])
    assert faults == []
    assert page.locator("#qc figure").count() == 8
    assert "nothing was modelled" in page.locator("#verdict").inner_text()


def test_a_baseline_below_chance_is_not_said_to_be_beaten(tmp_path):
    path = simulated(tmp_path, outcomes=DIAGNOSIS, covariates="trap", validation={"split": "side"}, methods="linear")
    test = np.arange(90) % 2 == 0
    noise = np.random.default_rng(0).normal(0, 0.5, 90)
    edit_table(
        tmp_path / "samples.tsv",
        lambda s: s.assign(side=np.where(test, "test", "train"), trap=((s.diagnosis == "case") ^ test) + noise),
    )
    verdict = reported(path)[1]
    assert "no better than chance, so it sets no higher bar" in verdict
    assert "beats the clinical" not in verdict


def test_a_saved_model_gets_no_credit_for_its_own_samples_a_few_cases_or_the_batch(tmp_path):
    keys = {"outcomes": DIAGNOSIS, "effect": 3}
    path = simulated(tmp_path, **keys, where={"sample": [f"S{number:04d}" for number in range(1, 41)]})
    Model.fit("linear", make_method("linear", {}), *loaded(path)).save(tmp_path / "model")
    sheet, keys["apply"] = table(tmp_path / "samples.tsv"), {"old": "model"}

    def verdict(rows, **more):
        return reported(simulated(tmp_path, **keys, **more, where={"sample": rows["sample"].tolist()}))[1]

    assert re.search(r"saved model old.*\n.* on 50 samples .*\n.*trained on 40 of these 90", verdict(sheet))
    assert "No sample that is new to the model has an outcome" in verdict(sheet[:40])
    few = pd.concat([sheet[40:].query("diagnosis == 'control'"), sheet[40:].query("diagnosis == 'case'")[:2]])
    assert "predicted diagnosis for" in (found := verdict(few)) and "two classes of 5 held-out donors each" in found
    assert "diagnosis is confounded with the batch" in verdict(sheet[40:], batch="diagnosis")


def test_verdict_counts_samples_unlike_training(tmp_path):
    keys = {"outcomes": DIAGNOSIS, "effect": 3, "covariates": None}
    path = simulated(tmp_path, {"rna": Assay("numeric", 60, "f", planted=4)}, **keys)
    Model.fit("stack", make_method("stack", {}), *loaded(path)).save(tmp_path / "model")
    path = simulated(tmp_path, {"rna": Assay("numeric", 60, "f", planted=4)}, **keys, seed=1, apply={"old": "model"})
    _, verdict, scores, _ = reported(path)
    columns = scores[0].predictions["diagnosis"].columns
    is_unlike = columns["unlike"] != ""
    assert is_unlike.sum() > 45
    assert f"old marks {is_unlike.sum()} of 90 samples as unlike its training samples" in verdict
    assert not columns["sure"][is_unlike].any()


def all_text(page):
    """With the embedded pictures decoded."""
    html = page.read_text()
    pictures = [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]+)', html)]
    return re.sub(r'base64,[^"]+', "", "".join([html, *pictures, page.with_name("verdict.txt").read_text()]))


def test_hidden_ids_are_nowhere_in_the_page_and_nothing_is_fetched(tmp_path, open_page):
    keys = {"donors": 30, "outcomes": DIAGNOSIS, "methods": "linear", "validation": {"leave_out": "patient"}}
    keys["description"] = "S0005 was sequenced twice."
    path = simulated(tmp_path, **keys)
    edit_table(tmp_path / "samples.tsv", lambda s: pd.concat([s, s[:1].assign(sample="Unmeasured7", patient="Q77777")]))
    edit_table(tmp_path / "rna.tsv", lambda t: t.assign(S0002=t.S0001, S0003="", **{"Stranger" * 9: t.S0004}))
    edit_table(tmp_path / "protein.tsv", lambda t: t.rename(columns={t.columns[-1]: t.columns[-1].lower()}))
    (tmp_path / "rna.samples.tsv").write_text("sample\treads\tmapped\tflag\nS0006\t9\t0.9\t\nS0007\t9\t0.1\tfew map\n")
    papers, sheet = {"reads": read_figures(tmp_path / "rna.samples.tsv")}, table(tmp_path / "samples.tsv")
    ids = [*sheet["sample"], *sheet.patient, "Stranger"]

    shown = all_text(reported(path, papers)[0])
    assert all(name in shown for name in ("S0002", "S0003", "S0005", "S0006", "Unmeasured7", "Stranger", ids[40]))
    path.write_text(path.read_text() + "hide_ids: true\n")
    report, verdict, *_ = reported(path, papers)
    hidden = all_text(report).lower()
    assert [name for name in ids if name.lower() in hidden] == []
    assert "shares a fold (ids hidden)." in verdict
    assert "of the 30 samples" in hidden
    page, faults = open_page(report)
    assert faults == []
    assert page.locator("script, link:not([href^='data:']), a:not([href^='#']), img:not([src^='data:'])").count() == 0


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("Dropped 2 samples that no layer has: 7, 12.", "Dropped 2 samples that no layer has (ids hidden)."),
        ("rna.tsv has no values for 7.", HIDDEN),
        ("a.tsv spells 1 id unlike the sheet; read TCGA.AB.1234.01A as", HIDDEN),
        ("Batch alone predicts it with AUC 0.7, in 120 samples.", None),
    ],
)
def test_short_and_respelled_ids_are_found_and_other_numbers_are_not(note, expected):
    assert HiddenIds(frozenset({"7", "12", "TCGA-AB-1234"})).text(note) == (expected or note)


def test_ids_cannot_be_hidden_where_they_are_the_batches(tmp_path):
    with pytest.raises(InputError, match="'hide_ids' cannot hide the column 'Patient'"):
        check_cohort(load_cohort(simulated(tmp_path, hide_ids=True, batch="Patient")), read_values=False)
