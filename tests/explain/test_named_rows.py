"""`--row` and `--against` take a row's id as well as its number."""

import pyarrow as pa
import pytest

from dotscore_cli.api import DotscoreError, explain

# Each row's score is a power of ten, which says which row it is.
COLUMNS = {"id": ["Acme, Inc", "1", "3", "1007", "twin", "twin", "row:2", "0002"], "a": [10**n for n in range(1, 9)]}
DATA = "id,a\n" + "".join(f'"{name}",{a}\n' for name, a in zip(*COLUMNS.values(), strict=True))


@pytest.fixture
def schema(shell):
    return shell.schema({"a": 1}, id="id")


def test_why_one_outranks_another_from_a_pipe(shell, schema):
    flags = "--row", 1007, "--against", "Acme, Inc", "--format", "csv"
    (record,) = shell.run("explain", schema, "-", *flags, stdin=DATA.encode()).records
    assert (record["id"], float(record["contribution_a"])) == ("1007", 10_000 - 10)
    chosen = shell.score(DATA, "--row", "Acme, Inc", "--row", "id:1007", "--row", "2-3")
    assert chosen.floats() == [10, 100, 1000, 10_000]


@pytest.mark.parametrize(
    ("name", "row"),
    [(2, 2), (3, 3), (1007, 4), ("1007", 4), ("row:1", 1), ("id:1", 2), ("id:row:2", 7), (" Acme, Inc", 1)],
)
def test_each_spelling(schema, name, row):
    assert explain(schema, pa.table(COLUMNS), against=name)["baseline"][0].as_py() == 10**row


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"against": 1}, "could be row 1, or row 2.*against='row:1' or against='id:1'"),
        ({"against": "0002"}, "could be row 2, or row 8"),
        ({"against": 1007, "row": 1}, "row='row:1' or row='id:1'"),
        ({"against": "twin"}, "rows 5 and 6 both have the id 'twin'.*against='row:5'"),
        ({"against": "acme"}, "no row of <frame> has the id 'acme'.*'Acme, Inc'"),
        ({"against": 9}, "there is no row 9.*8 data rows, and none has the id '9'"),
        ({"row": 1007}, "there is no row 1007.*row='id:1007'"),
        ({"against": 1.5}, "a row's number or id"),
    ],
)
def test_a_name_for_no_row_or_for_two_stops_the_run(schema, keywords, words):
    with pytest.raises(DotscoreError, match=words):
        explain(schema, pa.table(COLUMNS), **keywords)


def test_with_no_id_the_advice_gives_one(shell):
    shell.schema({"a": 1}, ignore="[id]")
    refused = shell.explain(DATA, "--against", "Acme, Inc")
    assert (refused.code, "--id" in refused.err) == (2, True)
    assert shell.explain(DATA, "--against", "Acme, Inc", "--id", "id", "--format", "csv").floats("baseline")[0] == 10
