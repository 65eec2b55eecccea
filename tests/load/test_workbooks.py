"""Workbooks. LibreOffice saved those in workbooks/, with a title, formulas, dates, text ids and three sheets."""

import re
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest
from in_process import records, saved, schema_of

from dotscore_cli.load import workbook
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.source import ReadOptions
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError

WEIGHTS = {"use": 10, "income": 0.001, "ratio": 2}
LOANS = schema_of(
    id="id", ignore=["opened", ""], features=[{"name": n, "weight": w, "missing": 0} for n, w in WEIGHTS.items()]
)
AB = schema_of(id="id", features=[{"name": name, "weight": 1, "missing": 0} for name in "ab"])


def book(folder, *, options=None, **sheets):
    made = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    made.save(folder / "book.xlsx")
    return Dataset.at([str(folder / "book.xlsx")], ReadOptions(**options or {}))


@pytest.mark.parametrize("ending", ["xlsx", "ods", "xls"])
def test_stored_values_are_read_and_an_error_cell_is_a_finding_on_its_row(ending):
    data, rejected = Dataset.at([str(Path(__file__).parent / f"workbooks/loans.{ending}")], ReadOptions()), []
    assert records(LOANS, data, rejected=rejected, keep=("opened",)) == [
        {"id": "007", "opened": "2027-01-05", "score": pytest.approx(3 + 12 + 1)},
        {"id": "12345678901234", "opened": "2027-01-06", "score": pytest.approx(1.25 + 8.0005 + 12000 / 8000.5)},
        {"id": "010", "opened": "2027-01-08", "score": pytest.approx(10 + 4 + 3)},
    ]
    assert [(row["line"], row["column"], "spreadsheet error" in row["reason"]) for row in rejected] == [
        (7, "ratio", True)
    ]


def test_two_sheets_that_fit_need_the_flag(tmp_path):
    sheets = {"Jan": [["id", "a", "b"], ["p", 1, 2]], "Feb": [["id", "b", "a"], ["q", 3, 4]]}
    with pytest.raises(DotscoreError, match=r"'Jan' or 'Feb'.*--sheet 'Jan'"):
        records(AB, book(tmp_path, **sheets))
    assert records(AB, book(tmp_path, options={"sheet": "Jan"}, **sheets)) == [{"id": "p", "score": 3}]
    with pytest.raises(DriftError, match="column-order"):
        records(AB, book(tmp_path, options={"sheet": "Feb"}, **sheets))


def test_cells_that_hold_no_value_are_findings(tmp_path):
    rows, rejected = [["id", "a", "b"], ["p", True, None], ["q", "=1+1", 2], ["#REF!", 1, 2], ["r", "#N/A", 2]], []
    assert records(AB, book(tmp_path, Rows=rows), rejected=rejected) == [{"id": "p", "score": 1}]
    assert [(row["line"], row["column"]) for row in rejected] == [(3, "a"), (4, "id"), (5, "a")]
    assert "not been worked out" in rejected[0]["reason"]


def rewritten(path, part, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content.decode()) if name.endswith(part) else content)
    return Dataset.at([str(path)], ReadOptions())


@pytest.mark.parametrize(
    ("cell", "lines"),
    [
        ('<c r="B2" t="str"><f>1+1</f></c>', [2]),
        ("<c s='0' r='B2'>\n <f>1+1</f>\n <v/>\n</c>", [2]),
        ('<c r="B2"><f t="shared" si="0"/><v>0</v></c>', [2]),
        ('<c r="B2"><f t="array" ref="B2:B4">C2:C4</f></c>', [2, 3, 4]),
        ('<c r="B2" t="str"><f>""</f><v></v></c>', []),
        ('<c r="B2"><f>1/2</f><v>0.5</v></c>', []),
    ],
)
@pytest.mark.parametrize("prefix", ["", "x"])
def test_a_formula_with_no_value_however_it_is_written(tmp_path, cell, lines, prefix):
    def change(text):
        text = re.sub('<c r="B2".*?</c>', cell, text)
        return re.sub(r"<(/?)(?=\w)", r"<\1x:", text).replace("xmlns=", "xmlns:x=") if prefix else text

    book(tmp_path, Rows=[["id", "a", "b"], ["p", 1, 2], ["q", None, 2]])
    records(AB, rewritten(tmp_path / "book.xlsx", "sheet2.xml", change), rejected=(rejected := []))
    assert [row["line"] for row in rejected if "not been worked out" in row["reason"]] == lines


def test_a_formula_with_no_value_and_no_place_stops_the_run(tmp_path):
    book(tmp_path, Rows=[["id", "a", "b"], ["p", "=1+1", 2]])
    with pytest.raises(DotscoreError, match="not been worked out"):
        records(AB, rewritten(tmp_path / "book.xlsx", "sheet2.xml", lambda text: re.sub(r' r="\w+"', "", text)))


def test_merged_cells_give_the_value_that_they_show(tmp_path):
    made = openpyxl.Workbook()
    for row in [[None, "Loans"], [None, "id", "a", "b"], [None, "p", 1, 2], [None, "q", None, 4], [None, "r", 8]]:
        made.active.append(row)
    for area in ("B1:D1", "C3:C4", "C5:D5"):
        made.active.merge_cells(area)
    made.save(tmp_path / "book.xlsx")
    assert [row["score"] for row in records(AB, Dataset.at([str(tmp_path / "book.xlsx")], ReadOptions()))] == [3, 5, 16]


def test_columns_with_no_cells_are_not_converted_one_by_one(tmp_path, monkeypatch):
    converted, column = [], workbook.SheetText._column
    monkeypatch.setattr(workbook.SheetText, "_column", lambda *given: converted.append(1) or column(*given))
    data = book(tmp_path, Rows=[{"A": "id", "B": "a", "C": "b", "ZZ": " "}, ["p", 1, 2]])
    assert (records(AB, data), len(converted)) == ([{"id": "p", "score": 3}], 4)


def test_a_row_that_is_two_rows_tall_is_one_row(tmp_path):
    made = openpyxl.Workbook()
    for row in [["id", "a", "b"], [], ["p", 1, 2], [], ["q", 3, 4]]:
        made.active.append(row)
    for area in (f"{column}{top}:{column}{top + 1}" for column in "ABC" for top in (1, 3)):
        made.active.merge_cells(area)
    made.save(tmp_path / "book.xlsx")
    assert [row["score"] for row in records(AB, Dataset.at([str(tmp_path / "book.xlsx")], ReadOptions()))] == [3, 7]


def test_merged_cells_and_formulas_with_no_value_in_ods(tmp_path):
    def row(*cells):
        text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{''.join(c if c[0] == '<' else text.format(c) for c in cells)}</table:table-row>"

    merged = '<table:table-cell table:number-rows-spanned="2" office:value-type="float" office:value="1"/>'
    rows = [row("id", "a", "b"), row("p", merged, "2"), row("q", "<table:covered-table-cell/>", "4")]
    rows.append(row("r", '<table:table-cell table:formula="of:=1+1"/>', "8"))
    table, rejected = f'<table:table table:name="Rows">{"".join(rows)}</table:table>', []
    path = Path(shutil.copy(Path(__file__).parent / "workbooks/loans.ods", tmp_path))
    data = rewritten(path, "content.xml", lambda text: re.sub("(?s)<table:table .*</table:table>", table, text))
    assert [row["score"] for row in records(AB, data, rejected=rejected)] == [3, 5]
    assert [(row["line"], row["column"]) for row in rejected] == [(4, "a")]


def test_the_decimal_mark_is_for_numbers_stored_as_text(tmp_path):
    data = book(tmp_path, options={"decimal": ","}, Rows=[["id", "a", "b"], ["p;q", 1.125, "2,5"], ["r", "1,250", 0.5]])
    assert records(AB, data) == [{"id": "p;q", "score": 3.625}, {"id": "r", "score": 1.75}]


def test_a_workbook_past_a_limit_or_damaged_is_refused(tmp_path, monkeypatch):
    data = book(tmp_path, Rows=[["id", "a", "b"], *[[]] * 9000, {"XFD": 1}])
    with pytest.raises(DotscoreError, match="limit"):
        records(AB, data)
    data, path = book(tmp_path, Rows=[["id", "a", "b"]]), tmp_path / "book.xlsx"
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", b" " * (2 << 20))
    monkeypatch.setattr(workbook, "MAX_UNZIPPED", 1 << 20)
    with pytest.raises(DotscoreError, match="unzips to over"):
        records(AB, data)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(DotscoreError, match="cannot be read as a workbook"):
        records(AB, data)


def test_damage_at_which_calamine_panics_is_refused_too():
    content = bytearray((Path(__file__).parent / "workbooks/loans.xls").read_bytes())
    content[4781] = 69
    with saved(content, "book.xls") as data, pytest.raises(DotscoreError, match="cannot be read as a workbook"):
        records(LOANS, data)


def test_a_scorecard_is_proved_on_another_sheet_of_its_workbook(shell):
    card = [["Card v4"], [], ["Characteristic", "Attribute", "Points"], ["Base points", None, 500]]
    card += [["Age", "< 30", -5], [None, "30 - <50", 8], [None, "50+", 11], ["Home", "own", 20], [None, "rent", 0]]
    rows = [["Name", "Age", "Home", "Score"]]
    for age, points in ((20, -5), (29, -5), (30, 8), (49, 8), (50, 11)):
        rows += [[f"a{age}", age, "own", 520 + points], [f"b{age}", age, "rent", 500 + points]]
    book(shell.folder, Rows=rows, Card=card)
    flags = "--data", "book.xlsx", "--sheet", "Rows", "--proof", "Score", "-o", "schema.yaml"
    assert shell.run("import", "book.xlsx", *flags).code == 0
    assert shell.run("verify", "schema.yaml", "book.xlsx").code == 0
    assert shell.run("check", "schema.yaml", "--source", "book.xlsx").code == 0
