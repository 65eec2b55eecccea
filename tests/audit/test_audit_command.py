"""`dotscore audit` as a user runs it: its formats, its page, its rejects, and what it shares with other commands."""

import hashlib
import json
import re
import tracemalloc

import pytest
from audits import WEIGHTS, model, people, scores
from driver import read_csv
from in_process import loaded, saved
from junitparser import JUnitXml
from sklearn import metrics

from dotscore_cli.commands.audit.job import audit
from dotscore_cli.commands.audit.request import Questions
from dotscore_cli.commands.fit.job import FitRequest, fit_schema

DECISION = "{when: score > 0, then: flag, else: pass}"


@pytest.fixture
def run(shell):
    shell.schema(WEIGHTS, link="sigmoid", decision=DECISION, columns="[a, b, c]")
    shell.write("data.csv", people().to_csv(index=False))
    asked = "--outcome", "y", "--period", "month", "--group", "team", "--favourable", "pass"
    return lambda *flags, data="data.csv", **more: shell.run("audit", "schema.yaml", data, *asked, *flags, **more)


def test_every_format_gives_the_verdict(run):
    text = run("--min-auc", "0.9")
    assert (text.code, text.out.partition("\n")[0]) == (1, "failed: 1 error, checked 1 schema and 2,000 rows in 1 file")
    assert run("--min-auc", "0.9", "--allow", "auc-low", "--format", "markdown").out.startswith("### Passed: 1 warning")
    assert run("--min-auc", "0.9", "--format", "github").out.startswith("::error file=data.csv")
    assert JUnitXml.fromstring(run("--min-auc", "0.9", "--format", "junit").raw).failures == 1
    assert json.loads(run("--min-auc", "0.9", "--format", "sarif").out)["runs"][0]["results"][0]["ruleId"] == "auc-low"


def test_the_page_holds_its_provenance_and_no_markup_of_the_data_s(run, shell):
    content = people().replace({"team": {"x": "<script>x"}}).to_csv(index=False).encode()
    assert run("-o", "report.html", data="-", stdin=content).err.startswith("ok: ")
    page = (shell.folder / "report.html").read_text()
    assert hashlib.sha256(content).hexdigest() in page
    assert "dotscore audit schema.yaml - --outcome y" in page
    assert "{name: b, weight: -0.75}" in page
    assert page.count('role="img"') == 7
    assert not re.search("<script|https?:|<link|<img", page)


def test_bad_rows_stop_it_or_are_set_aside(run, shell):
    frame = people().astype(str)
    frame.loc[3, "a"], frame.loc[9, "y"] = "x", "maybe"
    shell.write("data.csv", frame.to_csv(index=False))
    assert (run("-o", "report.html").places, "report.html" in shell.files()) == ([("bad-number", 5)], False)
    assert run("--format", "json", "--allow", "bad-number").code == 1
    found = json.loads(run("--rejects", "bad.csv", "--format", "json").out)
    good = people().drop([3, 9])
    assert (found["rows"], found["auc"]) == (1998, pytest.approx(metrics.roc_auc_score(good.y, scores(good))))
    rejects = read_csv((shell.folder / "bad.csv").read_text())
    assert [(each["line"], each["rule"]) for each in rejects] == [("5", "bad-number"), ("11", "bad-outcome")]


def test_a_decimal_comma_in_the_outcome(run, shell):
    shell.write("data.csv", people().astype({"y": float}).to_csv(index=False, sep=";", decimal=","))
    assert json.loads(run("--format", "json").out)["events"] == people().y.sum()


def test_swapped_columns_still_fail(run, shell):
    shell.write("data.csv", people()[["b", "a", "c", "y", "month", "team"]].to_csv(index=False))
    assert run().places == [("column-order", 1)]


def test_a_partitioned_folder_gives_the_figures_of_one_file(run, shell):
    people().to_parquet(shell.folder / "parts", partition_cols=["month"])
    whole, parts = (json.loads(run("--format", "json", data=data).out) for data in ("data.csv", "parts"))
    assert parts["psi"] == whole["psi"]
    assert [each["auc"] for each in parts["periods"]] == pytest.approx([each["auc"] for each in whole["periods"]])


def test_a_profile_gives_the_psi_of_check_whose_text_shows_a_moderate_one(shell):
    shell.schema(WEIGHTS)
    shell.write("old.csv", people()[list(WEIGHTS)].to_csv(index=False))
    shell.write("new.csv", people(seed=1)[list(WEIGHTS)].eval("c = c + 0.42").to_csv(index=False))
    assert shell.run("profile", "schema.yaml", "old.csv").code == 0
    (checked,) = json.loads(shell.run("check", "schema.yaml", "new.csv", "--format", "json").out)["psi"]
    for flags in ((), ("--reference", "old.csv")):
        found = json.loads(shell.run("audit", "schema.yaml", "new.csv", *flags, "--format", "json").out)
        assert found["psi"] == pytest.approx(checked["features"] | checked["scores"], abs=1e-6)
    text = shell.run("check", "schema.yaml", "new.csv", "--strict")
    assert 0.1 < checked["features"]["c"] < 0.25
    assert (text.code, f"note: the PSI is above 0.1 for c ({checked['features']['c']:.2f})\n" in text.out) == (0, True)
    shell.schema(WEIGHTS | {"a": 2})
    stale = shell.run("audit", "schema.yaml", "new.csv", "--max-psi", "0.3", "--format", "json")
    assert (stale.code, [each["rule"] for each in stale.findings]) == (1, ["values-unchecked"])


def test_diff_does_not_subtract_points_from_log_odds(shell):
    shell.schema({"a": 1}, link="sigmoid", decision="{when: score > 0, then: flag, else: pass}")
    points = {"link": "{points: 600, odds: 1, pdo: 20}", "decision": "{when: score < 570, then: flag, else: pass}"}
    shell.schema({"a": -30}, name="points.yaml", bias=600, **points)
    shell.write("data.csv", "a\n-1\n0.5\n2\n")
    found = json.loads(shell.run("diff", "schema.yaml", "points.yaml", "--data", "data.csv", "--format", "json").out)
    assert (found["flips"], found["effect"]["changed"], found["effect"]["mean"]) == (1, None, None)


def test_fit_reports_the_same_measures():
    frame = people()[["a", "y"]]
    with saved(frame.to_csv(index=False)) as data:
        line = fit_schema(data, FitRequest("y", "sigmoid")).report[2]
    false, true, _ = metrics.roc_curve(frame.y, frame.a)
    assert f"Gini {2 * metrics.roc_auc_score(frame.y, frame.a) - 1:.4g}, KS {(true - false).max():.4g}, Brier" in line


def test_a_row_takes_at_most_40_bytes():
    def peak(copies):
        asked = Questions("y", period="month", groups=("team",), reference=reference, challenger=loaded(model()))
        with saved(header + "\n" + body * copies, piece_size=1 << 16) as data:
            tracemalloc.start()
            audit(loaded(model()), data, asked)
            size = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return size

    header, _, body = people().eval("y = a > 2").to_csv(index=False).partition("\n")
    with saved(header + "\n" + body) as reference:
        peak(1)
        assert (peak(200) - peak(100)) / 200_000 <= 40


def test_the_page_of_a_scorecard_with_many_groups_is_easy_to_read(shell):
    shell.schema({"a": 1}, link="{points: 520, odds: 1, pdo: 20}", decision="{when: score > 505, then: in, else: out}")
    shell.write("data.csv", "a,y,g\n" + "".join(f"{500 + n % 41},{int(n % 3 == 0)},g{n % 20}\n" for n in range(820)))
    flags = "--outcome", "y", "--group", "g", "--favourable", "in", "--format", "html"
    page = shell.run("audit", "schema.yaml", "data.csv", *flags).out
    starts = [float(start) for start in re.findall(r">(5[\d.]+) to 5", page.partition("Is it calibrated")[0])]
    assert re.search(r">500 to 50\d<", page)
    assert starts[starts.index(500, 1) :] == sorted(starts[starts.index(500, 1) :]) != [500]
    assert page.rpartition("<svg")[2].partition("</svg>")[0].count("<circle") < 20
