import zipfile

import openpyxl
import pytest

from omicast.cohort import columns
from omicast.cohort.sheet import read_whole_sheet
from omicast.errors import InputError


def sheet_of(path, rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path / "s.xlsx")
    return read_whole_sheet(path / "s.xlsx")


def test_a_merged_cell_holds_for_all_that_it_covers_but_a_merged_title_stays_a_title(tmp_path):
    rows = [["Our cohort"], ["sample", "dx", "left", "right"], ["a", "ALS", 1, 2], ["b", None, 3], ["c", "CN", 4, 5]]
    sheet = sheet_of(tmp_path, rows, "A1:D1", "B3:B4", "C4:D4")
    assert sheet.rows == [["a", "ALS", "1", "2"], ["b", "ALS", "3", "3"], ["c", "CN", "4", "5"]]


def test_a_point_in_text_is_decimal_unless_it_could_mark_thousands(tmp_path):
    with pytest.raises(InputError, match=r"line 3, column 'days': the point in the text '1\.200' could mark"):
        sheet_of(tmp_path, [["sample", "days"], ["a", 950], ["b", "1.200"]])
    sheet = sheet_of(tmp_path, [["sample", "days"], ["1.100", 1.234], ["b", "1.200"], ["c", "0.5"]])
    assert columns.numbers(sheet, "days").tolist() == [1.234, 1.2, 0.5]


def test_merged_cells_of_an_opendocument_workbook(tmp_path):
    def row(*cells, repeated=1):
        return f'<table:table-row table:number-rows-repeated="{repeated}">{"".join(cells)}</table:table-row>'

    def cell(text, how="rows-spanned", count=1):
        start = f'<table:table-cell office:value-type="string" table:number-{how}="{count}">'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    rows = [
        row("<table:table-cell/>", repeated=2),
        row(*map(cell, ["sample", "left", "right", "dx"])),
        row(cell("a"), cell("x", "columns-repeated", 2), cell("ALS", count=2)),
        row(cell("b"), cell("y", "columns-spanned", 2), "<table:covered-table-cell/>" * 2),
    ]
    spaces = (f'xmlns:{one}="urn:oasis:names:tc:opendocument:xmlns:{one}:1.0"' for one in ("office", "table", "text"))
    with zipfile.ZipFile(tmp_path / "s.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="one">{"".join(rows)}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read_whole_sheet(tmp_path / "s.ods").rows == [["a", "x", "x", "ALS"], ["b", "y", "y", "ALS"]]
