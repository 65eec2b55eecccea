"""CSV files as people save them."""

import gzip

import pyarrow as pa
import pytest
from driver import read_csv
from in_process import records, saved

from dotscore_cli.load.schema_file import read_schema

CLEAN = "id,a,kind,b\n007,1.5,big cat,2\nNA,-3,dog,0.25\n1e5,4,dog,1000\n"
EXPECTED = [{"id": "007", "score": "121.5"}, {"id": "NA", "score": "199.5"}, {"id": "1e5", "score": "10204.0"}]
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
SEMICOLONS = CLEAN.replace(",", ";")
MANY = "".join(f"r{row},1,dog,{row}\n" for row in range(400_000))


@pytest.fixture(autouse=True)
def _schema(shell):
    features = ["{name: a, weight: 1}", "{name: kind, categories: {big cat: 100, dog: 200}}", "{name: b, weight: 10}"]
    shell.schema(features, id="id", ignore="[note]")


SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 1),
    "no final newline": CLEAN.rstrip(),
    "bom": "\ufeff" + CLEAN,
    "bom before a quote": "\ufeff" + QUOTED,
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "all quoted": QUOTED,
    "spaces": CLEAN.replace(",", "  , ").replace("\n", " \n "),
    "spaces around quotes": QUOTED.replace(",", " ,  ").replace("\n", " \n"),
    "title": "Report for 2024,,,\n,,,\n# Exported: today\n" + CLEAN,
    "title with a quote": '"Unfinished title\n' + CLEAN,
    "title that names a feature": "a\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1000", "1.000,00"),
    "separator rows": CLEAN.replace("\nNA", '\n,,,\n"","","",""\n,\nNA') + ",,,\n",
    "newlines in quotes": CLEAN.replace("\n", ',"x\n9,9,dog,9,""y""\r\n"\n').replace(
        'b,"x\n9,9,dog,9,""y""\r\n"', "b,note"
    ),
    "inch marks": CLEAN.replace("\n", ',5" pipe\n').replace('b,5" pipe', "b,note"),
}


@pytest.mark.parametrize("data", SAME.values(), ids=SAME)
def test_the_same_as_the_clean_file(shell, data):
    with saved(data) as source:
        rows = records(read_schema(str(shell.folder / "schema.yaml")).schema, source)
    assert [{key: str(cell) for key, cell in row.items()} for row in rows] == EXPECTED


def test_compression_and_standard_input(shell):
    head, tail = CLEAN[:20].encode(), CLEAN[20:].encode()
    assert shell.score(gzip.compress(head) + gzip.compress(tail), name="d.CSV.gz").records == EXPECTED
    assert shell.score(pa.compress(CLEAN.encode(), "zstd", asbytes=True), name="d.csv.zst").records == EXPECTED
    assert shell.run("score", "schema.yaml", "-", stdin=CLEAN.encode()).records == EXPECTED
    piped = ("score", "schema.yaml", "-", "--input-format", "csv.gz")
    assert shell.run(*piped, stdin=gzip.compress(CLEAN.encode())).records == EXPECTED


def test_flags_say_what_the_file_is(shell):
    assert shell.score(CLEAN.replace(",", "~"), "--delimiter", "~").records == EXPECTED
    assert "--delimiter" in shell.score(CLEAN.replace(",", "~")).err
    assert shell.score(QUOTED.replace(".", ","), "--decimal", ",").records == EXPECTED
    for encoding in ("cp1252", "utf-16"):
        result = shell.score(CLEAN.replace("007", "é").encode(encoding), "--encoding", encoding)
        assert result.column("id") == ["é", "NA", "1e5"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("NA", "é").encode("cp1252"), "data.csv:3: this is not UTF-8 text"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (b"PK\x03\x04\x14\x00", "--input-format xlsx"),
        (gzip.compress(CLEAN.encode()), "--input-format csv.gz"),
    ],
    ids=["cp1252", "utf-16", "utf-16 with no mark", "xlsx", "gzip"],
)
def test_a_file_that_is_not_utf8_text(shell, content, words):
    result = shell.score(content)
    assert result.code == 2
    assert words in result.err


def test_an_absent_file_and_an_empty_folder(shell):
    (shell.folder / "empty").mkdir()
    for path in ("absent.csv", "empty", "no*.csv"):
        result = shell.run("score", "schema.yaml", path)
        assert (result.code, result.err.startswith(f"error: {path}: ")) == (2, True)


@pytest.mark.parametrize(
    ("separator", "cells", "flags", "expected"),
    [
        (";", ["1,250", "0,5"], (), [1.25, 0.5]),
        (";", ["1.250", "2.5"], (), [1.25, 2.5]),
        (";", ["1.250"], ("--decimal", "."), [1.25]),
        (";", ["0,250"], (), [0.25]),
        ("\t", ["1.250"], (), [1.25]),
        ("\t", ["1,250", "1,5"], (), [1.25, 1.5]),
        (";", ["1.250", "3"], (), 2),
        (";", ["1,250", "3"], (), 2),
        ("\t", ["1,250"], (), 2),
        (";", ["0,5", "1.5"], (), 3),
        (";", ["0,5", "1.250"], (), 3),
        (";", ["0.5", "1,5"], (), 3),
    ],
)
def test_the_decimal_mark(shell, separator, cells, flags, expected):
    shell.schema({"a": 1}, id="id")
    result = shell.score("\n".join([f"id{separator}a", *(f"1.5{separator}{cell}" for cell in cells)]), *flags)
    if isinstance(expected, list):
        assert result.floats() == expected
    else:
        assert result.places == [("bad-number", expected)]
        assert "--decimal" in result.err


def test_a_marker_for_empty_cells_is_one_with_either_decimal_mark(shell):
    shell.schema(["{name: a, weight: 1, fill: 7}"], id="id", empty='["-99,9", "-88.8"]')
    assert shell.score("id;a\nr;0,5\ns;-99,9\nt;-88.8\nu;-88,8\nv;1 000\n").floats() == [0.5, 7, 7, 7, 1000]


def test_one_column_of_decimal_commas(shell):
    shell.schema({"a": 1})
    assert shell.score("a\n1,5\n").places == [("row-length", 2)]
    assert shell.score("a\n1,5\n", "--decimal", ",").floats() == [1.5]


def test_a_category_with_a_decimal_comma_is_not_unknown(shell):
    shell.schema(["{name: size, categories: {1.5: 7}, unknown: 0}"], id="id")
    assert shell.score("id;size\nr;1,5\n").floats() == [7]


def test_separator_rows_are_rows_only_where_they_could_be(shell):
    shell.schema(["{name: a, weight: 1, fill: 5}", "{name: b, weight: 1, missing: 1}"])
    result = shell.score("a,b\n,\n1,1\n\n,\n2,2\n,\n,\n")
    assert (result.column("row"), result.floats()) == (["1", "2", "3", "4"], [6, 2, 6, 4])
    shell.schema(["{name: a, weight: 1, fill: 5}"])
    assert shell.score('a\n""\n\n1\n').floats() == [5, 1]


@pytest.mark.parametrize(
    ("data", "rule", "line", "words"),
    [
        (CLEAN + "r,1,dog\n", "row-length", 5, "3 cells instead of 4"),
        (CLEAN + '\n"x\ny",1,dog,1\nr,1,5,dog,2\n', "row-length", 8, "5 cells instead of 4"),
        (CLEAN.replace("\n", ",\n") + "r,1,dog,2,5\n", "row-length", 5, "no name"),
        (CLEAN + "Total,2.5,,1002.25\n,,,\n", "totals-row", 5, "totals"),
        (CLEAN.replace("\n", "\n,kg,,m\n", 1), "bad-number", 2, "units"),
        (CLEAN + MANY + "r,x,dog,1\n", "bad-number", 400_005, "'x'"),
        ("id,a,kind,b\n\n", "no-rows", 1, "no data rows"),
    ],
    ids=["short", "long", "past the header", "totals", "units", "far down", "header only"],
)
def test_a_bad_row_gives_its_line(shell, data, rule, line, words):
    result = shell.score(data)
    assert (result.code, result.places) == (1, [(rule, line)])
    assert words in result.err


def test_totals_with_no_id_and_a_company_called_total(shell):
    assert len(shell.score(CLEAN.replace("007", "Total")).records) == 3
    shell.schema(["{name: kind, categories: {dog: 1}, unknown: 0}", "{name: a, weight: 1}"])
    assert shell.score("kind,a\ndog,1\nTotal,1\n").places == [("totals-row", 3)]


FATAL = {
    "open quote": (CLEAN + '"r,1,dog,1\nr,1,dog,1\n', "unclosed-quote", 5),
    "a later quote closes it": (CLEAN + '"r,1,dog,1\nr,1,dog,1\n"r",1,dog,1\n', "unclosed-quote", 5),
    "text after a quote": (CLEAN + '"r" s,1,dog,1\n', "unclosed-quote", 5),
    "open quote in a long file": (CLEAN + '"' + MANY * 3, "unclosed-quote", 5),
    "open quote in the header": ('id,a,kind,b,"note\nr,1,dog,1,x\ns,1,dog,1,"y"\nt,1,dog,1,z\n', "unclosed-quote", 1),
    "cat": (CLEAN + CLEAN, "header-repeated", 5),
    "cat in another order": (CLEAN + '\ufeff"ID",b,kind,a\nr,1,dog,2\n', "header-repeated", 5),
    "cat with no final newline": (CLEAN.rstrip() + CLEAN, "header-repeated", 4),
    "cat with another separator": (CLEAN + SEMICOLONS, "header-repeated", 5),
}


@pytest.mark.parametrize(("data", "rule", "line"), FATAL.values(), ids=FATAL)
def test_faults_that_stop_the_run_even_with_rejects(shell, data, rule, line):
    result = shell.score(data, "--rejects", "bad.csv", "-o", "out.csv")
    assert (result.code, result.places) == (1, [(rule, line)])
    assert shell.files() == ["data.csv", "schema.yaml"]


def test_a_repeated_header_that_breaks_no_other_rule(shell):
    shell.schema([f"{{name: {name}, categories: {{b: 1}}, unknown: 0}}" for name in "ab"])
    assert shell.score("a,b\nb,b\nx,y\n").floats() == [2, 0]
    assert shell.score("a,b\nb,b\nb,a\n").places == [("header-repeated", 3)]
    shell.schema(dict.fromkeys("01234", 1))
    assert shell.score("0,1,2,3,4\n1,1,1,1,1\n" * 2).places == [("header-repeated", 3)]


@pytest.mark.parametrize(("codec", "ending"), [("gzip", "gz"), ("zstd", "zst")])
@pytest.mark.parametrize("lost", [3, 50_000])
def test_a_truncated_stream(shell, codec, ending, lost):
    packed = pa.compress((CLEAN + MANY).encode(), codec, asbytes=True)
    result = shell.score(packed[:-lost], "--rejects", "bad.csv", "-o", "out.csv", name=f"d.csv.{ending}")
    assert (result.code, result.places) == (1, [("truncated-input", None)])
    assert "out.csv" not in shell.files()


def test_the_limit_on_a_record(shell):
    def with_note(size, quote=""):
        return f"id,a,kind,b,note\nr,1,dog,1,x\nr,1,dog,1,{quote}{'x' * size}{quote}\n"

    assert shell.score(with_note(15 << 20, '"')).floats() == [211, 211]
    for data in (with_note(17 << 20), with_note(17 << 20, '"'), "x" * (17 << 20)):
        result = shell.score(data)
        assert result.code != 0
        assert "16 MiB" in result.err


def test_a_large_file_keeps_every_row_in_order(shell):
    assert shell.score("id,a,kind,b\n" + MANY, "-o", "out.csv").code == 0
    written = read_csv((shell.folder / "out.csv").read_text())
    assert [(record["id"], float(record["score"])) for record in written] == [
        (f"r{row}", 201 + 10 * row) for row in range(400_000)
    ]


@pytest.mark.parametrize("row", ["a;g\n1,5;1.0", "a;g\n1;1,125", "a;g\n1;1.000", 'a,g\n1,"1,000"'])
def test_a_category_that_a_number_with_other_marks_could_be_is_not_unknown(shell, row):
    shell.schema(["{name: a, weight: 1}", "{name: g, categories: {1: 1, 1.125: 2, 1000: 3}, unknown: 0}"])
    result = shell.score(row)
    assert (result.places, "--decimal" in result.err) == ([("unknown-category", 2)], True)


def test_a_lone_feature_may_have_its_own_name_for_a_category(shell):
    shell.schema(["{name: smoker, categories: {smoker: 3, never: 0}}"], ignore="[note]")
    assert shell.score("smoker\nnever\nsmoker\n").floats() == [0, 3]
    assert shell.score("smoker,note\nnever,smoker\nsmoker,x\n").floats() == [0, 3]
    assert shell.score("smoker,note\nnever,x\n" * 2).places == [("header-repeated", 3)]
