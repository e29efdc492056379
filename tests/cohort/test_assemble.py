import numpy as np
import pytest
from numpy.testing import assert_array_equal

from omicast.cohort.assemble import assemble
from omicast.cohort.schema import Cohort
from omicast.errors import InputError

NAN = np.nan
CLASS = {"y": {"class": "x"}}
NUMBER = {"y": {"number": "x"}}
SURVIVAL = {"y": {"time": "t", "event": "x"}}


def stored(ids, studies=None):
    return np.array(list(ids)), np.array(studies or [""] * len(ids))


@pytest.fixture
def join(tmp_path):
    """Assembles the samples a, b, c, ... from columns whose cells are separated by '|'."""

    def join(columns, stored_layers=None, delimiter="\t", **keys):
        cells = {name: text.split("|") for name, text in columns.items()}
        cells = {"sample": list("abcdefghijklmnop"[: len(next(iter(cells.values())))])} | cells
        rows = [cells, *zip(*cells.values(), strict=True)]
        (tmp_path / "s.tsv").write_text("\n".join(map(delimiter.join, rows)), encoding="utf-8")
        cohort = Cohort(samples=tmp_path / "s.tsv", **keys)
        return assemble(cohort, stored_layers or {"rna": stored(cells["sample"])})

    return join


def test_layers_are_joined_by_id(join):
    layers = {"rna": stored("ca"), "cnv": stored("bc")}
    samples = join({"sample": "d|c|b|a", "x": "4|3|2|1"}, layers, outcomes=NUMBER)
    assert samples.ids.tolist() == ["a", "b", "c"]
    assert samples.outcomes["y"].values.tolist() == [1, 2, 3]
    assert {name: rows.tolist() for name, rows in samples.layer_rows.items()} == {
        "rna": [1, -1, 0],
        "cnv": [-1, 0, 1],
    }
    assert "Dropped 1 sample of the sheet that no layer has: d." in samples.notes
    assert "Layer 'rna' has 2 of the 3 samples." in samples.notes


def test_donors_chain_through_shared_rows_and_blanks_stand_alone(join):
    samples = join(
        {"patient": "p|p|||NA|NA", "genome": "|g|g|||"},
        {"rna": stored("abcdef"), "dna": stored("g")},
        donor="patient",
        layers={"dna": {"table": "dna.tsv", "id_column": "genome"}},
    )
    assert samples.donors.tolist() == [0, 0, 0, 1, 2, 3]
    assert samples.layer_rows["dna"].tolist() == [-1, 0, 0, -1, -1, -1]


def test_a_slip_of_case_does_not_split_a_donor(join):
    assert join({"patient": "P1|p1|01|1"}, donor="patient").donors.tolist() == [0, 0, 1, 2]


def test_a_column_that_marks_the_censored_is_read_as_declared(join):
    outcomes = {"y": {"time": "t", "event": "censored", "event_value": "0"}}
    assert join({"censored": "1|0", "t": "1|2"}, outcomes=outcomes).outcomes["y"].events.tolist() == [False, True]


def test_thousands_of_blanks_at_the_top_of_a_column_are_missing(join):
    columns = {"sample": "|".join(f"s{at:04}" for at in range(3002)), "x": "|" * 3000 + "1.5|2"}
    assert_array_equal(join(columns, outcomes=NUMBER).outcomes["y"].values, [*[NAN] * 3000, 1.5, 2])


def test_barcodes_of_one_patient_are_one_donor(join):
    assert join({"sample": "TCGA-AB-0001-01|TCGA-AB-0001-11|TCGA-AB-0002-01"}).donors.tolist() == [0, 0, 1]


def test_studies_become_a_column_even_without_a_sheet():
    cohort = Cohort(batch="study", validation={"leave_out": "study"})
    samples = assemble(cohort, {"cnv": stored("c"), "rna": stored("ba", ["two", "one"])})
    assert samples.batches.tolist() == samples.groups.tolist() == ["one", "two", ""]


def test_the_sheets_own_study_wins(join):
    samples = join({"study": "A|a"}, {"rna": stored("ab", ["one", "two"])}, batch="study")
    assert samples.batches.tolist() == ["A", "A"]


@pytest.mark.parametrize(
    ("cells", "keys", "classes", "values"),
    [
        ("AD|ad|AD |control|NA|Inf", {}, ("control", "AD"), [1, 1, 1, 0, NAN, NAN]),
        ("ad|AD|CN", {}, ("CN", "AD"), [1, 1, 0]),
        ("non-responder|Responder", {}, ("non-responder", "Responder"), [0, 1]),
        ("b|a", {}, ("a", "b"), [1, 0]),
        ("+|-", {}, ("-", "+"), [1, 0]),
        ("b|a", {"positive": "A"}, ("b", "a"), [0, 1]),
        ("1.0|1|2", {"positive": "1"}, ("2", "1"), [1, 1, 0]),
        ("AD|CN|Unknown|not reported|NaN|.|null|[Not Available]|", {}, ("CN", "AD"), [1, 0, *[NAN] * 7]),
        ("known|unknown", {"positive": "unknown"}, ("known", "unknown"), [0, 1]),
        ("a|unknown", {"classes": {"a": "a", "b": "unknown"}}, ("a", "b"), [0, 1]),
        ("1|1,000", {}, ("1", "1,000"), [0, 1]),
        ("c|a|b", {}, ("a", "b", "c"), [2, 0, 1]),
        ("1.0|2|3|4", {"classes": {"ill": ["1", "2"], "No": "3"}}, ("No", "ill"), [1, 1, 0, NAN]),
    ],
)
def test_classes(join, cells, keys, classes, values):
    outcome = join({"x": cells}, outcomes={"y": {"class": "x", **keys}}).outcomes["y"]
    assert outcome.classes == classes
    assert_array_equal(outcome.values, values)


def test_a_chosen_positive_class_is_noted(join):
    assert "takes 'AD' as the positive class" in join({"x": "AD|healthy"}, outcomes=CLASS).notes[-1]


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        ("1|0|1.0||1", {}),
        ("TRUE|false|True|NA|true", {}),
        ("Dead|alive|1:DECEASED|unknown|dead", {}),
        ("1:Recurred/Progressed|0:DiseaseFree|1:PROGRESSION|[Not Available]|1", {}),
        ("2|1|2.0|.|2", {"event_value": "2"}),
    ],
)
def test_events(join, cells, keys):
    outcome = join({"x": cells, "t": "0|2|3|4|"}, outcomes={"y": SURVIVAL["y"] | keys}).outcomes["y"]
    assert_array_equal(outcome.values, [0, 2, 3, NAN, NAN])
    assert outcome.events.tolist() == [True, False, True, False, False]
    assert outcome.columns == ("t", "x")


def test_covariates_and_split(join):
    columns = {"age": "70,5|1,234|", "sex": "F|f|null", "set": "Training|TEST|"}
    samples = join(columns, delimiter=";", covariates=["age", "sex"], validation={"split": "set"})
    assert_array_equal(samples.covariates["age"], [70.5, 1.234, NAN])
    assert samples.covariates["sex"].tolist() == ["F", "F", ""]
    assert samples.groups.tolist() == ["train", "test", ""]


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({"x": "ALS|no"}, {"outcomes": {"y": {"class": "x", "positive": "ASL"}}}, "Did you mean 'ALS'?"),
        ({"x": "AD|ad"}, {"outcomes": CLASS}, "only one class"),
        ({"x": "NA|"}, {"outcomes": CLASS}, "missing for every sample"),
        ({"x": "3|3"}, {"outcomes": NUMBER}, "is 3 for every sample"),
        ({"x": "3|>89"}, {"outcomes": NUMBER}, "line 3, column 'x': '>89' is not a number"),
        ({"x": "300|1,200"}, {"outcomes": NUMBER}, "could mark decimals or thousands"),
        ({"x": "300|1.200"}, {"outcomes": NUMBER, "delimiter": ";"}, "could mark decimals or thousands"),
        ({"x": "1.5|2,5"}, {"outcomes": NUMBER}, "other numbers have a point"),
        ({"x": "1|2", "t": "1|2"}, {"outcomes": SURVIVAL}, "'event_value: 2'"),
        ({"CNSR": "1|0", "t": "1|2"}, {"outcomes": {"y": {"time": "t", "event": "CNSR"}}}, "there was no event"),
        ({"x": "0|0", "t": "1|2"}, {"outcomes": SURVIVAL}, "has no events"),
        ({"x": "1|0", "t": "1|-2"}, {"outcomes": SURVIVAL}, "line 3, column 't': the time -2 is negative"),
        ({"x": "train|val"}, {"validation": {"split": "x"}}, "line 3, column 'x': 'val' is not a side"),
        ({"x": "1|2|3|4|5|6|7|8|9|10|11|90+"}, {"covariates": "x"}, "'90+' is not a number"),
    ],
)
def test_faults(join, columns, keys, message):
    with pytest.raises(InputError) as caught:
        join(columns, **keys)
    (problem,) = caught.value.problems
    assert "s.tsv" in problem
    assert message in problem


def test_all_faults_come_at_once(join):
    with pytest.raises(InputError) as caught:
        join({"x": "1|2", "t": "1|-2"}, outcomes=SURVIVAL, donor="who", batch="lot")
    assert len(caught.value.problems) == 4


def test_a_cohort_that_is_only_scored_may_have_one_class(join):
    outcomes = {"y": {"class": "x", "positive": "AD"}}
    assert join({"x": "CN|CN"}, outcomes=outcomes, apply={"old": "model"}).outcomes["y"].classes == ("CN",)
