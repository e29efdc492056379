import numpy as np
import pytest

from omicast.cohort.assemble import assemble
from omicast.cohort.schema import Cohort
from omicast.errors import InputError

FORMS = {
    "s.fam": ("", "f {0}\t0 0 1 {1}\n"),
    "s.psam": ("##made by PLINK\n#FID\tIID\tSEX\tPHENO1\n", "f\t{0}\t1\t{1}\n"),
    "s.pheno": ("FID IID PHENO1\n", "f {0} {1}\n"),
    "s.csv": ("ID,PHENO1\n", "{0},{1}\n"),
}


def samples_of(path, codes, ids="abcd", **outcome):
    header, row = FORMS[path.name]
    path.write_text(header + "".join(map(row.format, ids, codes.split(), strict=True)))
    cohort = Cohort(samples=path, layers={"x": {"plink": "g"}}, outcomes={"y": outcome})
    return assemble(cohort, {"x": (np.array(list(ids)), np.full(len(ids), ""))})


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("codes", ["1 2 0 -9", "0 1 -9 NA", "1 2 -9 -9.0"])
def test_an_unknown_phenotype_is_never_a_control(tmp_path, name, codes):
    outcome = samples_of(tmp_path / name, codes, class_="PHENO1").outcomes["y"]
    assert outcome.codes.tolist() == [0, 1, -1, -1]
    if name != "s.csv":
        outcome = samples_of(tmp_path / name, codes, class_="status").outcomes["y"]
        assert (outcome.codes.tolist(), outcome.classes) == ([0, 1, -1, -1], ("control", "case"))


def test_zero_is_a_value_of_a_quantitative_phenotype_and_minus_nine_is_not(tmp_path):
    values = samples_of(tmp_path / "s.fam", "1.5 0 -9 -2", number="PHENO1").outcomes["y"].values
    np.testing.assert_array_equal(values, [1.5, 0, np.nan, -2])


def test_zero_one_and_two_in_an_ordinary_sheet_must_be_explained(tmp_path):
    with pytest.raises(InputError, match="could be PLINK's 'unknown' or a third class"):
        samples_of(tmp_path / "s.csv", "1 2 0 1", class_="PHENO1")
    outcome = samples_of(tmp_path / "s.csv", "1 2 0 1", class_="PHENO1", positive="2").outcomes["y"]
    assert outcome.codes.tolist() == [0, 1, -1, 0]


def test_individual_ids_that_repeat_take_their_family(tmp_path):
    (tmp_path / "s.fam").write_text("f 1 0 0 1 1\ng 1 0 0 2 2\n")
    samples = assemble(Cohort(samples=tmp_path / "s.fam"), {"x": (np.array(["g_1", "f_1"]), np.full(2, ""))})
    assert samples.layer_rows["x"].tolist() == [1, 0]
