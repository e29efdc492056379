import random
import subprocess
import sys

import pytest
import yaml
from damage import survivors

from omicast.cohort.file import load_cohort
from omicast.cohort.schema import Cohort, LayerSpec, OutcomeSpec, Validation
from omicast.errors import InputError

BASE = "samples: s.tsv\nlayers:\n  rna: {table: rna.tsv}\n"
OUTCOME = "outcomes: {dx: {class: dx}}\n"


@pytest.fixture
def load(tmp_path):
    def load(text, name="my.yaml"):
        (tmp_path / "s.tsv").touch()
        (tmp_path / "rna.tsv").touch()
        (tmp_path / name).write_text(text, encoding="utf-8")
        return load_cohort(tmp_path / name)

    return load


def problems(load, text, **options):
    with pytest.raises(InputError) as caught:
        load(text, **options)
    return caught.value.problems


def test_defaults_and_paths(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    cohort = load("\ufeff" + BASE + "gene_sets: ~/s.tsv\ncovariates:\n")
    assert (cohort.name, cohort.methods, cohort.shuffles, cohort.covariates) == ("my", None, 5, [])
    assert cohort.layers["rna"].files == [tmp_path / "rna.tsv"]
    assert cohort.gene_sets == [cohort.samples] == [tmp_path / "s.tsv"]


def test_labels_stay_as_typed_and_options_get_types(load):
    cohort = load(
        BASE + "where: {visit: 01, day: [2020-01-01, 1.10]}\naudit: yes\n"
        "outcomes: {dx: {class: dx, positive: yes, classes: {No: [0, off], yes: 1}}}\n"
        "methods: {moals: {rate: 1e-3, n: 3, deep: true, sizes: [1, 2]}, linear: }"
    )
    assert cohort.where == {"visit": ["01"], "day": ["2020-01-01", "1.10"]}
    assert cohort.outcomes["dx"].positive == "yes"
    assert cohort.outcomes["dx"].classes == {"No": ["0", "off"], "yes": ["1"]}
    assert cohort.methods == {"moals": {"rate": 0.001, "n": 3, "deep": True, "sizes": [1, 2]}, "linear": {}}
    assert cohort.audit is True


@pytest.mark.parametrize("methods", ["linear", "[linear]", "{linear: {}}", "[{linear: {}}]"])
def test_forms_of_methods(load, methods):
    assert load(f"{BASE}{OUTCOME}methods: {methods}").methods == {"linear": {}}


def test_anchors_are_merged(load):
    cohort = load("layers:\n  a: &a {table: rna.tsv, kind: cnv}\n  b: {<<: *a, kind: counts}")
    assert (cohort.layers["b"].kind, cohort.layers["b"].files) == ("counts", cohort.layers["a"].files)


def test_a_partial_dump_round_trips(load):
    cohort = load(BASE + OUTCOME)
    part = Cohort.model_validate_json(cohort.model_dump_json(include={"outcomes", "layers"}))
    assert (part.outcomes, part.layers, part.samples) == (cohort.outcomes, cohort.layers, None)
    assert part.outcomes["dx"].kind == "class"


@pytest.mark.parametrize(
    ("text", "trains"),
    [
        ("", False),
        (OUTCOME, True),
        (OUTCOME + "apply: {old: .}", False),
        (OUTCOME + "apply: {old: .}\nmethods: linear", True),
    ],
)
def test_trains(load, text, trains):
    assert load(BASE + text).trains is trains


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("layer: {}", "line 1, layer: unknown key 'layer'. Did you mean 'layers'?"),
        ("layers: {a: {tabel: rna.tsv}}", "Did you mean 'table'?"),
        ("layers: {a: {kind: cnv}}", "layers.a: give exactly one of"),
        ("layers: {a: {table: rna.tsv, kind: count}}", "Did you mean 'counts'?"),
        ("layers: {a: {table: rna.csv}}", "rna.csv does not exist. Did you mean 'rna.tsv'?"),
        ("layers: {a: {table: .}}", "is a folder"),
        ("layers: {a: {table: []}}", "give exactly one of"),
        ("layers: {a: rna.tsv}", "found 'rna.tsv'. Give keys with values"),
        ("layers: {a: {table: rna.tsv, gene_pattern: '.*'}}", "one pair of brackets"),
        ("layers: {a: {table: rna.tsv, gene_pattern: '('}}", "not a regular expression"),
        ("layers: {../a: {table: rna.tsv}}", "'../a' cannot name a folder"),
        ("samples: s.tsv", "there are no layers"),
        ("layers: {a: {table: rna.tsv}}\n" + OUTCOME, "a sample sheet is needed for 'outcomes'"),
        (BASE + "outcomes: {dx: {clas: dx}}", "Did you mean 'class'?"),
        (BASE + "outcomes: {dx: {class: dx, number: age}}", "exactly one of"),
        (BASE + "outcomes: {os: {time: days}}", "both 'time' and 'event'"),
        (BASE + "validation: {fold: 3}", "Did you mean 'folds'?"),
        (BASE + "validation: {folds: 3, split: set}", "Keep one"),
        (BASE + "validation: {leave_out: study, repeats: 2}", "Remove 'repeats'"),
        (BASE + "validation: {folds: many}", "found 'many'. Give a whole number"),
        (BASE + "shuffles: 1", "greater than or equal to 2"),
        (BASE + "methods: linear", "nothing to predict"),
        (BASE + OUTCOME + "methods: linear\napply: {linear: .}", "would share a folder"),
        (BASE + "samples: s.tsv", "line 4: the key 'samples' is also on line 1"),
        (BASE + "\tdonor: x", "line 4: this is not valid YAML"),
        ("layers: &a {b: *a}", "nested too deeply"),
        ("", "not a cohort file"),
    ],
)
def test_one_fault_gives_one_message(load, text, message):
    (problem,) = problems(load, text)
    assert "my.yaml" in problem
    assert message in problem


def test_all_faults_come_at_once(load):
    assert len(problems(load, "samples: no.tsv\nlayers: {a: {tabel: x}}\ndonnor: p\ndonnor: p")) == 4


def test_names(load):
    assert load(BASE, name="Zürich v1.2.yaml").name == "Zürich v1.2"
    assert "add a 'name'" in problems(load, BASE, name="a{b}.yaml")[0]


def test_a_missing_cohort_file(tmp_path):
    with pytest.raises(InputError, match="cannot read the cohort file"):
        load_cohort(tmp_path / "none.yaml")


@pytest.mark.parametrize("section", [Cohort, LayerSpec, OutcomeSpec, Validation])
def test_every_key_is_described(section):
    assert all(field.description for field in section.model_fields.values())


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("file", "numpy"), ("sheet", "polars pandas"), ("layer_file", "anndata pandas polars")],
)
def test_modules_that_every_job_loads_stay_light(module, heavy):
    code = f"import sys, omicast.cohort.{module}; assert not sys.modules.keys() & {heavy.split()}"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("seed", range(10))
def test_any_labels_round_trip_in_any_style(load, seed):
    rng = random.Random(seed)
    labels = ["yes", "No", "01", "1e5", "1.10", "null", "~", "a: b", "#1", "é中", "it's", '5"', "[x]", "2020-01-01"]
    classes = {name: rng.sample(labels, 3) for name in rng.sample(labels, 3)}
    content = {"outcomes": {"y": {"class": "dx", "classes": classes}}}
    text = yaml.safe_dump(content, default_flow_style=rng.choice([None, False]), allow_unicode=rng.random() < 0.5)
    assert load((BASE + text).replace("\n", rng.choice(["\n", "\r\n"]))).outcomes["y"].classes == classes


def test_a_damaged_cohort_file_is_refused_or_means_what_it_says(load, tmp_path):
    load(
        BASE + "outcomes:\n  dx:\n    class: dx\n    positive: AD\nwhere: {visit: [a, b]}\ncovariates: [age, sex]\n"
        "reference:\n  vqsr: {}\nmethods:\n  forest: {trees: 50}\nvalidation:\n  folds: 3\n"
    )
    for damage, cohort in survivors(tmp_path / "my.yaml", load_cohort, 200, separator=b" "):
        said = yaml.load(damage.data, yaml.BaseLoader)
        assert set(cohort.outcomes) == set(said.get("outcomes") or {}), damage
        assert str(cohort.validation.folds or "") == (said.get("validation") or {}).get("folds", ""), damage
        assert ", ".join(cohort.covariates) in damage.data.decode().replace("  ", " "), damage


def test_paths_from_windows_and_empty_options_from_r(load, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.tsv").touch()
    cohort = load(f"samples: s.tsv\nlayers:\n  a:\n    table: .\\data\\a.tsv\n{OUTCOME}methods:\n  linear: []\n")
    assert (cohort.layers["a"].files, cohort.methods) == ([tmp_path / "data" / "a.tsv"], {"linear": {}})


@pytest.mark.parametrize("name", ["g", "g.pgen", "g.pvar.zst"])
def test_the_variants_of_a_plink_2_fileset_may_be_compressed(load, tmp_path, name):
    for path in (files := [tmp_path / f"g.{ending}" for ending in ("pgen", "pvar.zst", "psam")]):
        path.touch()
    assert load(f"layers: {{a: {{plink: {name}}}}}").layers["a"].files == files


def test_aliases_cannot_multiply_past_the_limit(load):
    text = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(12))
    assert "too long" in problems(load, text)[0]


def test_a_folder_in_place_of_the_file_suggests_a_draft(tmp_path):
    with pytest.raises(InputError, match="omicast init"):
        load_cohort(tmp_path)
