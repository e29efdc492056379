import gzip

import openpyxl
import pytest

from omicast.cohort.schema import Cohort
from omicast.cohort.study_columns import planned_sheet
from omicast.errors import InputError

CLEAN = "sample,dx,age\n001,AD,70\nNA,CN,NA\n1e5,AD,65\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="s.csv", **keys):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return planned_sheet(Cohort(samples=tmp_path / name, **keys))

    return read


def assert_clean(sheet):
    assert sheet.ids.tolist() == ["001", "NA", "1e5"]
    assert sheet.column("dx").tolist() == ["AD", "CN", "AD"]
    assert sheet.column("age").tolist() == ["70", "", "65"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\tNA\n", "\n"),
        CLEAN.replace(",", " , ").replace("sample , dx", "SAMPLE , Dx"),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "Our study,,\n,,\n" + CLEAN,
        "Exported,2024-01-01\n" + CLEAN,
        "#Sample,Diagnosis,Age\n#STRING,STRING,NUMBER\n" + CLEAN,
        CLEAN.replace("sample", "id"),
        CLEAN.replace("sample", "#id"),
        '"dx","age"\n"001","AD",70\n"NA","CN",NA\n"1e5","AD",65\n',
        ",id,dx,age\n0,001,AD,70\n1,NA,CN,.\n2,1e5,AD,65\n".replace("id", "sample"),
        'dx,sample,age,note\nAD,001,70,"two\nlines, ""quoted"""\nCN,NA,[Not Available],5" tall\nAD,1e5,65,\n',
    ],
)
def test_sheets_as_people_save_them(read, text):
    assert_clean(read(text))


def test_spaces_as_delimiters(read):
    assert_clean(read(CLEAN.replace(",", "  "), "s.txt"))


def test_a_workbook_with_a_cover_page_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    page = book.create_sheet()
    for row in (
        ["Title"],
        [],
        ["sample", "dx", "age"],
        ["001", "AD", 70],
        ["NA", "CN"],
        ["1e5", "AD ", 65.0],
    ):
        page.append(row)
    book.save(tmp_path / "s.xlsx")
    assert_clean(planned_sheet(Cohort(samples=tmp_path / "s.xlsx")))


def test_ids_stay_exact(read):
    assert read('sample\na b\n"x/""y"""\n=1+1\n<script>\n').ids.tolist() == [
        "a b",
        'x/"y"',
        "=1+1",
        "<script>",
    ]


@pytest.mark.parametrize("title", ["id", "RID", "projid", "patient"])
def test_row_numbers_are_not_taken_for_numeric_ids(read, title):
    assert read(f'"","{title}","dx"\n"1",3,"AD"\n"2",1,"CN"\n"3",2,"CN"\n').ids.tolist() == ["3", "1", "2"]


@pytest.mark.parametrize(
    ("title", "ids"),
    [("Acetic acid", ["7", "8", "9"]), ("patient", ["01", "02", "03"]), ("tube_id", ["10100150", "10100574", "2010"])],
)
def test_numeric_ids_are_not_taken_for_row_numbers(read, title, ids):
    rows = "".join(f'"{name}",{other},"AD"\n' for name, other in zip(ids, (3, 1, 2), strict=True))
    assert read(f'"","{title}","dx"\n{rows}').ids.tolist() == ids


def test_two_columns_that_could_both_be_numeric_ids_are_refused(read):
    with pytest.raises(InputError, match=r"first column .*101.* or in 'plate_id'"):
        read('"","plate_id","dx"\n"101",103,"AD"\n"102",101,"CN"\n"103",102,"CN"\n')


def test_a_sheet_beyond_the_limit_is_refused_unread(read, monkeypatch):
    monkeypatch.setattr("omicast.cohort.sheet.MAX_ROWS", 200)
    with pytest.raises(InputError, match="over 200 rows is too many"):
        read(CLEAN + "x,AD,1\n" * 200 + 'y,"never read\n')


def test_where_matches_numbers_and_any_case_before_ids_must_differ(read):
    sheet = read("sample,visit,arm\na,1.0,X\na,2,X\nb,1,x\nc,1,y\n", where={"visit": "01", "arm": "x"})
    assert sheet.ids.tolist() == ["a", "b"]
    assert sheet.has(" ARM") and not sheet.has("study")


def test_a_tcga_sheet_keeps_one_tumour_per_patient(read):
    text = "sample\nTCGA-AB-0001-11A\nTCGA-AB-0001-01B\nTCGA-AB-0001-01A\n"
    assert read(text, sample_ids="tcga").ids.tolist() == ["TCGA-AB-0001-01A"]


def test_no_sheet():
    assert planned_sheet(Cohort()) is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "001,AD,1\n", "lines 2, 5, column 'sample': the id '001' is repeated"),
        (CLEAN + ",AD,1\n", "line 5, column 'sample': there is no sample id"),
        (CLEAN + "x,AD,1,5\n", "line 5: 4 cells, but the header on line 1 has 3"),
        (CLEAN + 'x,"AD,1\ny,AD,2\n', "line 5: a quote opens and never closes"),
        ('sample,dx\na,"AD\nb,"CN"\nc,"AD"\n', "line 2: a quote opens and never closes"),
        ('sample\tdx\na\t"AD\nb\tCN"\nc\tAD\n', "line 2: a quote opens and never closes"),
        (CLEAN.replace("dx", "dxs"), "no column 'dx'. Did you mean 'dxs'?"),
        (CLEAN.replace("age", "dx"), "columns 2, 3 are all called 'dx'"),
        (CLEAN.replace("CN", "é").encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode()), "right ending"),
        ("", "the file is empty"),
        ("sample,dx\n", "nothing below the header"),
    ],
)
def test_faults(read, content, message):
    with pytest.raises(InputError) as caught:
        read(content).column("dx")
    assert "s.csv" in str(caught.value)
    assert message in str(caught.value)


def test_where_that_leaves_nothing(read):
    with pytest.raises(InputError, match="Did you mean 'AD'"):
        read(CLEAN, where={"dx": "ADD"})
