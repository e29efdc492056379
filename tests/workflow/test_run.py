"""The workflow as users start it."""

import csv
import os
import re
import shutil
import signal
import subprocess
import time
import zipfile

import anndata
import numpy as np
import pytest
import yaml
from building import command, edit_table, run, simulated, table
from sklearn.metrics import accuracy_score

from omicast.paths import WORKFLOW

pytestmark = pytest.mark.xdist_group("workflow")
METHODS = {"linear": {}, "iemoif": {"features": 20, "epochs": 20}}
FORMULA = "=<script>1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a cohort's folder")
    keys = {"second_samples": 0.2, "effect": 1.5, "methods": METHODS, "audit": True, "shuffles": 2}
    path = simulated(folder, name="my cohort", seed=1, **keys)
    edit_table(folder / "samples.tsv", lambda sheet: sheet.replace("S0003", FORMULA))
    edit_table(
        folder / "rna.tsv", lambda rna: rna.rename(columns={"S0003": FORMULA}).assign(**{"=stranger": rna.S0001})
    )
    edit_table(folder / "protein.tsv", lambda own: own.assign(feature=FORMULA + own.feature))
    printed = run(folder, "run", path.name)
    assert "is the best model for diagnosis, and it beats chance." in printed
    assert f"Report: {folder}/results/my cohort/report.html" in printed
    return folder


@pytest.fixture
def results(folder):
    return folder / "results" / "my cohort"


def planned(printed):
    """The rule and method of each job of a dry run."""
    jobs = re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", printed, re.MULTILINE)
    return {(rule, *re.findall(r"method=(\w+)", details)) for rule, details in jobs} - {("all",)}


def test_the_result_files_have_their_documented_columns_and_agree(results):
    metrics, splits = table(results / "metrics.tsv"), table(results / "splits.tsv")
    predictions, features = (table(results / "iemoif" / name) for name in ("predictions.tsv", "features.tsv"))
    assert " ".join(metrics) == "method variant outcome protocol labels metric value low high n"
    assert " ".join(splits) == "protocol sample repeat fold role"
    assert " ".join(predictions) == "sample repeat fold outcome observed predicted p_control p_case"
    assert " ".join(features) == "outcome layer feature importance folds_selected folds_top"
    claims = table(results / "claims.tsv")
    assert " ".join(claims) == "outcome claim status method metric estimate low high p_value reason"
    assert claims.claim.tolist() == ["beats_chance", "omics_signal"] * 3
    assert claims.query("outcome == 'diagnosis'").status.tolist() == ["supported"] * 2
    assert features.importance.is_monotonic_decreasing
    assert set(metrics.method) == {"chance", "clinical", "linear", "iemoif"}
    assert metrics.notna().all(axis=None)
    tested = splits.query("protocol == 'held_out' and role == 'test'")
    assert dict(zip(tested["sample"], tested.fold, strict=True)) == predictions.set_index("sample").fold.to_dict()
    values = metrics.query("method == 'iemoif'").set_index(["metric", "protocol", "labels"]).value
    assert values["accuracy", "held_out", "real"] == pytest.approx(
        accuracy_score(predictions.observed, predictions.predicted)
    )
    assert values["auc", "as_published", "shuffled"] > values["auc", "held_out", "shuffled"] + 0.1
    assert anndata.read_h5ad(results / "layers" / "rna.h5ad").shape == (108, 150)


def test_no_cell_of_any_result_is_a_formula(results):
    guarded = set()
    for path in results.rglob("*.tsv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines(), delimiter="\t") for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")], path
        guarded |= {path.name for cell in cells if cell.startswith("'=")}
    assert guarded >= {"splits.tsv", "predictions.tsv", "features.tsv", "map.tsv", "rna.dropped.tsv"}


def test_the_report_opens_offline_without_errors(results, open_page):
    page, faults = open_page(results / "report.html")
    assert faults == []
    assert page.locator("script").count() == 0
    assert page.locator("h2").first.inner_text() == "Verdict"
    assert "These data are simulated" in page.locator("header").inner_text()
    assert "The published protocol of iemoif" in page.locator("#verdict").inner_text()
    titles = " | ".join(page.locator("figure h4").all_inner_texts())
    for title in ("ROC", "Calibration", "Confusion", "Survival by risk", "omics map", "recur", "Samples in rna"):
        assert title in titles
    assert re.search(r"Snakemake 9\.\d+.*PyTorch \d", page.locator("#methods").inner_text())


def test_a_change_of_options_reruns_that_method_and_the_report_only(folder):
    assert "Nothing to be done" in run(folder, "run", "my cohort.yaml", "-n")
    content = yaml.safe_load((folder / "my cohort.yaml").read_text()) | {"name": "my cohort"}
    content["methods"]["iemoif"]["epochs"] = 21
    (folder / "changed.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    own = {(rule, "iemoif") for rule in ("fit_folds", "fit_model", "score")}
    assert planned(run(folder, "run", "changed.yaml", "-n")) == own | {
        ("iemoif_figures",),
        ("metrics",),
        ("claims",),
        ("report",),
    }


def test_a_change_of_code_reruns_that_method_and_the_report_only(folder, tmp_path, monkeypatch):
    shutil.copytree(WORKFLOW / "src", tmp_path / "src")
    for name in ("Snakefile", "config", "envs", "profiles", "resources", "rules", "scripts"):
        (tmp_path / name).symlink_to(WORKFLOW / name)
    with (tmp_path / "src/omicast/steps/fusion.py").open("a") as source:
        source.write("EDITED = True\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"))
    jobs = planned(run(folder, "run", "my cohort.yaml", "-n"))
    own = {(rule, "iemoif") for rule in ("fit_folds", "fit_model", "score")}
    assert jobs == own | {("iemoif_figures",), ("metrics",), ("claims",), ("report",)}


def test_snakemake_itself_swaps_methods_and_reruns_one_rule(folder):
    words = ["--snakefile", WORKFLOW / "Snakefile", "-n", "--config", "cohort=my cohort.yaml"]
    assert planned(run(folder, *words, "methods=[iemoif]", program="snakemake")) == {
        ("metrics",),
        ("claims",),
        ("report",),
    }
    assert planned(run(folder, *words, "-R", "splits", program="snakemake")) == {("splits",)}


def test_saved_models_score_a_table_that_has_no_sheet(folder, results, open_page):
    models = {"ridge": str(results / "linear" / "model"), "vit": str(results / "iemoif" / "model")}
    content = {"layers": {"rna": {"table": "two.tsv", "kind": "counts"}}, "apply": models}
    (folder / "two.yaml").write_text(yaml.safe_dump(content))
    shutil.copy(folder / "rna.tsv", folder / "two.tsv")
    edit_table(folder / "two.tsv", lambda rna: rna[["feature", "S0001", "S0002"]].rename(columns={"feature": ""}))
    assert "The saved model vit predicted diagnosis for 2 samples." in run(folder, "run", "two.yaml")
    predictions = table(folder / "results" / "two" / "ridge" / "predictions.tsv")
    assert predictions.outcome.tolist() == ["diagnosis"] * 2 + ["onset"] * 2 + ["survival"] * 2
    assert predictions.observed.isna().all() and predictions.predicted.notna().all()
    assert open_page(folder / "results" / "two" / "report.html")[1] == []


def test_a_run_killed_at_several_moments_ends_with_the_same_results(folder, results, tmp_path):
    words = ["run", folder / "my cohort.yaml", "--config", "methods=[iemoif]"]
    quiet, ours = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}, tmp_path / "results" / "my cohort"
    # Each kill follows the first sign of a stage, while other jobs are still writing.
    for sign in ("layers/*.h5ad", "iemoif/folds/*/*", "iemoif/predictions.tsv"):
        started = subprocess.Popen([command("omicast"), *words], cwd=tmp_path, start_new_session=True, **quiet)
        while not any(ours.glob(sign)) and started.poll() is None:
            time.sleep(0.02)
        os.killpg(started.pid, signal.SIGSTOP)
        try:
            if sign.startswith("layers"):
                assert "Another run is writing to results/my cohort" in run(tmp_path, *words, status=2)
        finally:
            os.killpg(started.pid, signal.SIGKILL)
            started.wait()
    done = {path: path.stat().st_mtime_ns for path in ours.glob("iemoif/folds/*/*")}
    run(tmp_path, *words)
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in done.items())
    for name in ("splits.tsv", "iemoif/predictions.tsv", "iemoif/features.tsv", "iemoif/map.tsv"):
        assert (ours / name).read_text() == (results / name).read_text()
    unbroken = table(results / "metrics.tsv").query("method != 'linear'").reset_index(drop=True)
    assert table(ours / "metrics.tsv").equals(unbroken)


def test_a_changed_table_reruns_its_own_layer_and_what_follows(folder):
    content = yaml.safe_load((folder / "my cohort.yaml").read_text()) | {"name": "my cohort"}
    content["layers"]["protein"]["table"] = shutil.copy(folder / "protein.tsv", folder / "more.tsv").name
    edit_table(folder / "more.tsv", lambda protein: protein.assign(S9999=protein.iloc[:, 1]))
    (folder / "more.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    printed = run(folder, "run", "more.yaml", "-n")
    assert "layer=protein" in printed and "layer=rna" not in printed
    assert {("design",), ("report",)} <= planned(printed)


def test_only_jobs_that_train_networks_ask_for_a_gpu_and_a_missing_one_is_named(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("OMICAST_GPU_PARTITION", "cards")
    printed = run(folder, "run", "my cohort.yaml", "-n", "-R", "fit_model", "--profile", "gpu")
    asks = dict(re.findall(r"method=(\w+)\n.*resources: .*gpu=(\d)", printed))
    assert asks == {"chance": "0", "clinical": "0", "linear": "0", "iemoif": "1"}
    assert printed.count("slurm_partition=cards") == 1
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    target = "results/my cohort/iemoif/folds/default/held_out.real.2of3.safetensors"
    printed = run(tmp_path, "run", folder / "my cohort.yaml", target, "--profile=gpu", status=1)
    assert re.search(
        r"method=iemoif .* in fold 2 of repeat 1 .*failed.\nomicast: error: This job asks for a GPU", printed
    )


def test_snakemakes_own_report_holds_ours(folder):
    run(folder, "run", "my cohort.yaml", "--report", "bundle.zip")
    assert any(name.endswith("metrics.tsv") for name in zipfile.ZipFile(folder / "bundle.zip").namelist())


def test_a_model_of_rosmaps_training_rows_gives_the_predictions_of_its_given_split(shared, tmp_path):
    split = shared / "cohorts" / "rosmap_split.yaml"
    content = yaml.safe_load(split.read_text().replace("../data", str(shared / "data")))
    del content["validation"]
    (tmp_path / "train.yaml").write_text(yaml.safe_dump(content | {"where": {"split": "train"}}))
    methods = content.pop("methods")
    targets = [f"results/{name}" for m in methods for name in (f"train/{m}/model", f"rosmap_split/{m}/predictions.tsv")]
    run(tmp_path, "run", split, "train.yaml", *targets)
    rng = np.random.default_rng(0)
    for name, layer in content["layers"].items():
        values = table(layer["table"]).set_index("sample")
        layer["table"] = str(tmp_path / f"{name}.csv")
        values[rng.permutation(values.columns)][::-1].to_csv(layer["table"])
    content |= {"where": {"split": "test"}, "apply": {f"saved_{m}": f"results/train/{m}/model" for m in methods}}
    (tmp_path / "test.yaml").write_text(yaml.safe_dump(content))
    run(tmp_path, "run", "test.yaml")
    for method in methods:
        expected = (tmp_path / "results" / "rosmap_split" / method / "predictions.tsv").read_text()
        assert (tmp_path / "results" / "test" / f"saved_{method}" / "predictions.tsv").read_text() == expected
    assert set(table(tmp_path / "results" / "test" / "metrics.tsv").protocol) == {"external"}
