"""All that people read fits the screen, and what programs read stays on its line."""

import os
import re
import shlex
import struct
import subprocess

import pytest
from driver import DOTSCORE, ENVIRONMENT, ROOT, posix_only
from hypothesis import given
from hypothesis import strategies as st

from dotscore_cli.render.screen import Screen
from dotscore_cli.render.sheet import Column, Line, Sheet, Table
from dotscore_cli.render.terminal import sheet_text

LONGER = {"months_at_job": "months_at_the_current_or_last_employer", "decline": "decline_with_no_review"}
FILES = ["schemas/scorecard.yaml", *(f"examples/{name}" for name in ("scorecard-retuned.yaml", "applications.csv"))]
DIRTY = "check", "schemas/scorecard.yaml", "examples/applications-dirty.csv"
ONE_LINE = r"(?m)^examples/applications-dirty.csv:3: error \[bad-number\] card_use .* percent sign\r?$"


@pytest.mark.parametrize(
    "command",
    [
        "diff scorecard.yaml scorecard-retuned.yaml --data applications.csv --max-flips 1",
        "explain scorecard.yaml applications.csv --flip --reasons 2 --limit 5",
        "score scorecard.yaml applications.csv --reasons 3 --format table",
        "check scorecard.yaml applications.csv --id no_such_column",
        "init applications.csv -o a-schema-with-a-name-that-is-rather-long.yaml",
        "import --help",
    ],
)
def test_long_names_fit_a_narrow_screen(shell, command):
    for path in map(ROOT.joinpath, FILES):
        shell.write(path.name, re.sub("|".join(LONGER), lambda name: LONGER[name[0]], path.read_text()))
    result = shell.run(*command.split(), env={"COLUMNS": "60"})
    assert (result.code < 2, [line for line in (result.out + result.err).splitlines() if len(line) > 60]) == (True, [])


@given(st.lists(st.lists(st.text("ab _", max_size=50), min_size=2, max_size=2), min_size=1, max_size=6), st.booleans())
def test_any_table_fits_and_loses_no_cell(columns, bars):
    lines = tuple(Line(cells, (0, 1) if bars else None) for cells in zip(*columns, strict=True))
    text = sheet_text(Sheet("", (Table(tuple(Column("h", left=True) for _ in columns), lines),)), Screen(30))
    assert max(map(len, text.splitlines())) <= 30
    repeats = text.count("h") - len(columns)
    assert text.count("a") == "".join(map("".join, [*columns, *columns[:1] * repeats])).count("a")


def test_a_command_that_runs_on_is_the_same_command():
    words = ["dotscore", "explain", "my own schema.yaml", "it's.csv", "--no-header"]
    lines = Screen(24).command("", words)
    assert (max(map(len, lines)) <= 24, shlex.split("\n".join(lines).replace("\\\n", ""))) == (True, words)


@posix_only
def test_a_finding_wraps_on_a_terminal_and_not_in_a_pipe_or_a_log():
    import fcntl
    import termios

    def on_terminal(ci):
        ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
        environment = ENVIRONMENT | {"NO_COLOR": "1", "CI": ci}
        subprocess.run([DOTSCORE, *DIRTY], stdout=theirs, cwd=ROOT, env=environment, check=False)
        text = os.read(ours, 1 << 16).decode()
        for end in (ours, theirs):
            os.close(end)
        return text

    piped = subprocess.run([DOTSCORE, *DIRTY], capture_output=True, text=True, cwd=ROOT, env=ENVIRONMENT, check=False)
    assert [bool(re.search(ONE_LINE, text)) for text in (piped.stdout, on_terminal("true"))] == [True, True]
    wrapped = on_terminal("")
    assert (max(map(len, wrapped.splitlines())) <= 60, wrapped.split()) == (True, piped.stdout.split())
