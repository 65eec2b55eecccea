"""What a person sees: the contribution table, on any screen."""

import os
import re
import struct
import subprocess

import pytest
from driver import ANSWERS, DOTSCORE, ENVIRONMENT, SCORECARD, WINE, posix_only
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from dotscore_cli.render.screen import Screen
from dotscore_cli.render.sheet import Sheet
from dotscore_cli.render.terminal import sheet_text

HOSTILE = "\x1b[31m[bold]<b>|*x*|`y`&amp;\u202e"


def test_the_first_table(shell):
    assert shell.run("explain", *ANSWERS, "--row", 1).out.splitlines()[:10] == [
        "answer a-001 (row 1)",
        "feature           value   weight   contribution   running",
        "coverage           2.00    +1.20          +2.40      2.40   ████████████",
        "error_flag         0.50    -0.80          -0.40      2.00             ░░",
        "reference_gap      4.00     0.00           0.00      2.00             ·",
        "verified_signal    3.00    +0.40          +1.20      3.20             ██████",
        "─────────────────────────────────────────────────────────",
        "dot product                               +3.20",
        "bias                                      -1.70      1.50           ░░░░░░░░",
        "score 1.50 · probability 0.818 (sigmoid) · accept (score >= 0)",
    ]


def test_no_probability_or_decision_unless_the_schema_has_them(shell):
    shell.schema({"a": 0})
    result = shell.explain("a\n-4\n")
    assert (result.out.splitlines()[-1], result.line("a ")[:4]) == ("score 0.00", ["-4.00", "0.00", "0.00", "0.00"])


@pytest.mark.parametrize(
    ("weight", "center", "scale", "cell"),
    [
        (0.6741112197, 7.98675348, 8.1733879127, "9.123456789"),
        (-1234.56789012, 1_000_000.123456789, 0.01234567891, "1000000.2"),
        (3.14159265e-9, 2.718281828e-7, 1.41421356e-3, "1.23456789e-6"),
        (2.2360679e20, 1.7320508e15, 3.3166247, "2e15"),
        (0.123456789, 10.987654321, 2.3456789, "NA"),
    ],
)
def test_the_arithmetic_can_be_redone_from_the_table(shell, weight, center, scale, cell):
    shell.schema([f"{{name: a, weight: {weight}, center: {center}, scale: {scale}, fill: 5}}"])
    words = shell.explain(f"a\n{cell}\n").line("a ")
    assert ("(filled)" in words) == (cell == "NA")
    x, shown_center, shown_scale, w, contribution = map(float, [word for word in words if word != "(filled)"][:5])
    exact = weight * ((5 if cell == "NA" else float(cell)) - center) / scale
    assert [w * (x - shown_center) / shown_scale, contribution] == pytest.approx([exact, exact], rel=1e-3, abs=0)


def test_a_fill_and_a_missing_weight_both_show(shell):
    shell.schema(["{name: a, weight: 2, fill: 3, missing: 0.5}"])
    assert shell.explain("a\nNA\n").line("a ")[:5] == ["3", "(filled)", "+2.00", "+0.50", "+6.50"]


def test_bins_codes_and_unknown_categories_say_what_they_are(shell):
    text = shell.run("explain", *SCORECARD).out
    for cell in ("7 < 12", "30 in [12, 60)", "0.3 ≤ 0.3", "(empty)", "-9 (special)", "boat (unknown)", "0 (filled)"):
        assert cell in text


def test_a_small_number_is_never_a_false_zero_or_on_the_wrong_side(shell):
    shell.schema({"a": 1, "b": 1e-7}, decision="{when: score >= 7, then: y, else: n}", link="sigmoid")
    result = shell.explain("a,b\n6.99996,3\n")
    assert float(result.line("b ")[2]) == pytest.approx(3e-7)
    assert float(result.line("score")[0]) < 7


def test_a_margin_past_the_largest_float(shell):
    shell.schema({"a": 0.5}, decision="{when: score >= 1.7e308, then: in, else: out}")
    assert shell.explain("a\n-1e308\n1\n", "--pick", "closest", "--flip").line("row") == ["2"]


def test_the_first_ten_rows_and_how_to_see_more(shell):
    def rows(*flags):
        result = shell.run("explain", *WINE, *flags)
        return [int(row) for row in re.findall(r"\(row (\d+)\)", result.out)], "--limit" in result.err

    assert rows() == (list(range(1, 11)), True)
    assert rows("--limit", 178) == rows("--limit", 0) == (list(range(1, 179)), False)
    assert rows("--row", "3,7-9", "--row", "20-30") == ([3, 7, 8, 9, *range(20, 31)], False)
    assert rows("--where", "sample=w100") == ([100], False)
    assert rows("--where", "cultivar=cultivar_3", "--limit", 2) == ([131, 132], True)
    assert rows("--where", "alcohol=14.230", "--where", "decision=cultivar_1") == ([1], False)


def test_rows_that_are_not_there(shell):
    assert shell.run("explain", *ANSWERS, "--where", "label=none").places == [("no-rows", None)]
    for flags in (("--row", 5), ("--row", 0), ("--row", "3-2"), ("--where", "nope=1"), ("--where", "label")):
        assert shell.run("explain", *ANSWERS, *flags).code == 2


def test_only_the_rows_that_are_shown_are_judged(shell):
    shell.schema({"a": 1}, id="id")
    data = "id,a\nr,1\ns,x\nt,3\nu\n"
    assert [shell.explain(data, *flags).code for flags in (("--limit", 1), ("--row", 3), ("--row", 2))] == [0, 0, 1]
    assert shell.explain(data, "--where", "id=t").places == [("row-length", 5)]


@pytest.mark.parametrize("width", [60, 80, 120])
def test_tables_fit_the_screen_and_line_up_with_chinese_names(shell, width):
    names = ["年收入", "申请人过去十二个月内的信用卡平均使用率与逾期次数", "age"]
    shell.schema([f"{{name: {name}, weight: -0.4567, center: 12.5, scale: 3.25}}" for name in names])
    lines = shell.explain(f"{','.join(names)}\n1,20,300\n", env={"COLUMNS": str(width)}).out.splitlines()
    assert max(map(cell_len, lines)) <= width
    assert len({cell_len(line.partition("-0.4567")[0]) for line in lines if "-0.4567" in line}) == 1
    assert width < 80 or any("░" in line for line in lines)


def test_a_table_with_no_bars_folds_between_words_or_comes_in_parts(shell):
    shell.schema({"a": 1}, id="id", ignore="[note]")
    data = shell.write("data.csv", "id,note,a\nan-id-to-be-copied,one two three four,1\n")
    folded, parts = (
        shell.run("score", "schema.yaml", data, "--keep", "note", "--format", "table", env={"COLUMNS": width}).out
        for width in ("37", "30")
    )
    assert folded.splitlines()[1:] == ["an-id-to-be-copied  one two      1.00", "                    three four"]
    assert [line.split() for line in parts.splitlines()] == [
        ["id", "note"],
        ["an-id-to-be-copied", "one", "two"],
        ["three", "four"],
        [],
        ["id", "score"],
        ["an-id-to-be-copied", "1.00"],
    ]


@given(st.lists(st.sampled_from(["a", "word", " ", "年", "e\u0301", "\u200b" * 9]), max_size=20), st.integers(4, 12))
def test_folding_loses_nothing_but_spaces(parts, width):
    lines = sheet_text(Sheet("".join(parts), ()), Screen(width)).splitlines()
    assert "".join(lines).replace(" ", "") == "".join(parts).replace(" ", "")
    assert all(cell_len(line) <= width for line in lines)


def test_users_text_stays_text(shell):
    shell.schema(["{name: a, categories: {u: 1}, unknown: 2}"], id="id")
    data = f'id,a\n"{HOSTILE}\nforged","{HOSTILE}"\n'
    for result in (shell.explain(data), shell.score(data, "--format", "table"), shell.score(f"id,a,{HOSTILE}\n")):
        assert "\\x1b[31m[bold]<b>" in result.out + result.err
        assert not re.search("\x1b|\u202e|\nforged", result.out + result.err)
    page = MarkdownIt("commonmark").enable("table").render(shell.explain(data, "--format", "markdown").out)
    assert page.count("\\x1b[31m[bold]&lt;b&gt;|*x*|`y`&amp;amp;\\u202e") == 2
    assert "<td" in page


@posix_only
def test_a_terminal_changes_only_colour(shell):
    import fcntl
    import pty
    import termios

    def on_terminal(**variables):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        environment = ENVIRONMENT | {"TERM": "xterm", **variables}
        subprocess.run([DOTSCORE, "explain", *ANSWERS, "--row", "1"], stdout=theirs, env=environment, check=True)
        text = os.read(ours, 1 << 16).decode().replace("\r\n", "\n")
        for end in (ours, theirs):
            os.close(end)
        return text

    plain, coloured = shell.run("explain", *ANSWERS, "--row", 1).out, on_terminal()
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == on_terminal(NO_COLOR="1") == plain
