"""`verify`, `diff`, `profile`, `audit`, `export` and the tables give what their commands do, and the right answers."""

import inspect
import json
import pickle
import re
import shutil
import sqlite3

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
import typed_keywords
from driver import ANSWERS, ROOT, SCORECARD, WINE, require
from in_process import schema_of

import dotscore_cli
from dotscore_cli import (
    DotscoreError,
    DriftError,
    audit,
    check,
    contribution_table,
    diff,
    export,
    load_schema,
    profile,
    score,
    verify,
)

FLIGHTS = ROOT / "schemas/late-flights.yaml", ROOT / "examples/flights.csv"
LOG, RETUNED = ROOT / "examples/production.csv", ROOT / "examples/scorecard-retuned.yaml"
DECISION = {"when": "score > 0", "then": "yes", "else": "no"}


def line(a=2, b=-1, **keys):
    return schema_of(id="id", features=[{"name": "a", "weight": a}, {"name": "b", "weight": b}], **keys)


def rows(count=200, seed=0):
    a, b = np.random.default_rng(seed).normal([0, 5], [1, 3], (count, 2)).T
    return pd.DataFrame({"id": range(count), "a": a, "b": b})


def rules(findings):
    return [finding.rule for finding in findings]


def assert_same_as_command(result, shell, arguments, names):
    """`names` are what the API calls each of the command's files."""

    def renamed(text):
        for path, name in names.items():
            text = text.replace(str(path), name)
        return text.replace("in 1 file", "in 1 frame")

    done = shell.run(*arguments, "--format", "json")
    document = json.loads(renamed(done.out))
    assert result.passed == (done.code == 0)
    theirs = [(each["severity"], each["rule"], tuple(each["columns"])) for each in document.pop("findings")]
    ours = [(each.severity, each.rule, each.columns) for each in (*result.findings, *result.findings.warnings)]
    assert (ours, result.figures) == (sorted(theirs, key=lambda each: each[0]), document)
    printed = [each for each in renamed(shell.run(*arguments).out).splitlines() if not re.search(" --[a-z]", each)]
    assert set(" ".join(printed).split()) <= set(str(result).split())
    assert not re.search(" --[a-z]", str(result))
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_verify_gives_what_the_command_does(shell):
    (log := pd.read_csv(LOG)).to_parquet(saved := shell.folder / "log.parquet")
    result = verify(SCORECARD[0], log, keep="housing")
    assert_same_as_command(result, shell, ["verify", SCORECARD[0], saved], {saved: "<log>"})
    shell.run("verify", SCORECARD[0], saved, "--keep", "housing", "-o", "differing.parquet")
    theirs = pq.read_table(shell.folder / "differing.parquet")
    assert result.differing.cast(theirs.schema).equals(theirs)
    assert shell.run("verify", SCORECARD[0], ANSWERS[1], "-o", "none.csv").code == 1
    assert "none.csv" not in shell.files()
    assert verify(SCORECARD[0], LOG).differing["line"].to_pylist()[:2] == [2, 3]


def test_verify_names_the_bug_and_a_failure_is_never_taken_for_success():
    log = rows()
    right, swapped = (log.assign(score=2 * a - b) for a, b in ((log.a, log.b), (log.b, log.a)))
    good, bad, unread = (verify(line(), each) for each in (right, swapped, right.drop(columns="a")))
    assert (good.passed, good.findings, len(good.differing), good.figures["rows"]) == (True, [], 0, 200)
    (finding,) = bad.findings
    assert (bad.passed, finding.cause.kind, finding.cause.features) == (False, "permutation", ("a", "b"))
    np.testing.assert_allclose(bad.differing["score_difference"], 3 * (log.b - log.a))
    assert (unread.passed, rules(unread.findings)) == (False, ["column-missing"])
    for attribute in ("figures", "differing"):
        with pytest.raises(DriftError, match="there is no column a"):
            getattr(unread, attribute)
    for result in (good, bad, unread):
        with pytest.raises(TypeError, match=r"assert result\.passed"):
            bool(result)
    assert verify(line(), swapped, allow="score-mismatch").passed
    assert rules(verify(line(), right[:0]).findings) == ["no-rows"]
    assert verify(line(), right.drop(columns="id").to_dict("records")).passed


def test_verify_joins_scores_by_id_and_never_by_anything_else():
    log = rows()
    results = pl.DataFrame({"id": log.id.to_numpy(), "pts": (2 * log.a - log.b).to_numpy()}).reverse()
    assert verify(line(), log, scores=results, column="pts", as_="score").passed
    assert rules(verify(line(), log, scores=results[1:], column="pts").findings) == ["id-unmatched"]
    for ours, theirs in ((log.drop(columns="id"), results), (log, results.drop("id"))):
        assert rules(verify(line(), ours, scores=theirs, column="pts").findings) == ["column-missing"]


def test_advice_names_keywords_and_can_be_followed():
    log = rows().assign(score=lambda log: np.floor(2 * log.a - log.b))
    assert "pass tolerance=1" in verify(line(), log).findings[0].message
    assert "from tolerance=" in str(result := verify(line(), log, tolerance=1))
    assert result.passed
    assert "pass allow='weights-swapped'" in str(diff(line(), line(-1, 2)))
    assert diff(line(), line(-1, 2), allow="weights-swapped").passed


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: verify(line(), rows()), "column=: <log> has no column 'score'"),
        (lambda: verify(line(), rows(), as_="decision"), "as_='decision': this schema gives no decision"),
        (lambda: verify(line(), rows(), tolerance=float("nan")), "tolerance= takes a number from 0"),
        (lambda: diff(line(), line(), max_flips=1), "max_flips= needs rows to flip. Add data="),
        (lambda: audit(line(), rows()), "nothing to audit the scores against. Add outcome="),
        (lambda: audit(line(), rows(), outcome="a", min_auc=70), "min_auc= takes a number from 0 to 1"),
        (
            lambda: audit(line(decision=DECISION), rows().assign(g="a"), group="g", favourable="no", min_ratio=0.8),
            "min_ratio= has nothing to test, as g has no two groups",
        ),
        (lambda: profile(line(), rows(5)), "too few to profile"),
        (lambda: check(line(), rows(), profile=rows()), r"profile= takes a file's path, or what profile\(\) gave"),
        (lambda: export(line(), dialect="sqlite"), "as in from_='applications'"),
        (lambda: dotscore_cli.explain(line(), rows(), trace=True), r"Use contribution_table\(\)"),
        (lambda: contribution_table(line(), rows(), long=True), r"Use explain\(\)"),
        (lambda: contribution_table(line(), rows(), flip=True), "flip= needs a decision"),
    ],
)
def test_a_call_that_cannot_run_raises(call, message):
    with pytest.raises(DotscoreError, match=message):
        call()


def test_diff_gives_what_the_command_does(shell):
    result = diff(SCORECARD[0], RETUNED, data=pd.read_csv(LOG), max_flips=2)
    arguments = ["diff", SCORECARD[0], RETUNED, "--data", LOG, "--max-flips", 2]
    assert_same_as_command(result, shell, arguments, {LOG: "<data>"})


def test_diff_counts_flips_between_schemas_in_memory():
    old, new, data = line(decision=DECISION), line(b=-0.2, decision=DECISION), rows().drop(columns="id")
    flips = int(((2 * data.a - data.b > 0) != (2 * data.a - 0.2 * data.b > 0)).sum())
    result = diff(old, new, data=data, max_flips=flips / 2)
    assert (result.passed, result.figures["flips"]) == (True, flips)
    assert result.figures["effect"]["mean"] == pytest.approx(0.8 * data.b.mean())
    assert rules(diff(old, new, data=data, max_flips=(flips - 1) / 2).findings) == ["decisions-flipped"]
    assert rules(diff(old, msgspec.structs.replace(old, features=old.features[::-1])).findings) == ["order-changed"]
    with pytest.raises(DriftError, match="there is no column b"):
        _ = diff(old, new, data=data[["a"]]).figures


def test_a_profile_is_the_commands_and_check_and_audit_take_it(shell):
    made, mixed = profile(WINE[0], pl.read_csv(WINE[1])), pd.read_csv(ROOT / "examples/wine-mixed-up.csv")
    made.save(ours := shell.folder / "ours.json")
    done = shell.run("profile", *WINE, "-o", "-")
    assert (ours.read_text(), f"{made}\n") == (done.out, done.err)
    assert (made.content.rows, made.alike) == (178, [("malic_acid", "flavanoids")])
    assert profile(WINE[0], WINE[1]) == made
    for given in (made, ours):
        assert [(f.rule, f.columns) for f in check(WINE[0], mixed, profile=given)] == [
            ("values-swapped", ("malic_acid", "hue"))
        ]
    assert "psi-high" in rules(audit(WINE[0], mixed, reference=made, max_psi=0.25).findings)
    with pytest.raises(DotscoreError, match="a profile of other features"):
        check(line(), rows(), profile=made)
    with pytest.raises(DotscoreError, match="would be overwritten"):
        made.save(shell.write("config.json", "{}"))


def test_profile_and_audit_set_bad_rows_aside():
    frame, bad = rows().assign(a=lambda frame: frame.a.where(frame.id != 7), y=np.arange(200) % 2), []
    with pytest.raises(DriftError, match="row 8"):
        profile(line(), frame, ignore="y")
    assert profile(line(), frame, ignore="y", rejects=bad.append).content.rows == 199
    stopped = audit(line(), frame, outcome="y", allow="empty-cell")
    assert rules(stopped.findings) == ["empty-cell"]
    with pytest.raises(DriftError, match="row 8"):
        _ = stopped.figures
    assert audit(line(), frame, outcome="y", rejects=bad.append).figures["rejected"] == 1
    assert [table["row"].to_pylist() for table in bad] == [[8], [8]]
    assert rules(audit(line(), frame[7:8], outcome="y", rejects=bad.append).findings) == ["no-rows"]


def test_audit_gives_what_the_command_does(shell):
    asked = {"outcome": "late", "period": "date:quarter", "group": "origin", "favourable": "clear"}
    result = audit(FLIGHTS[0], pd.read_csv(FLIGHTS[1], parse_dates=["date"]), **asked)
    flags = [word for name, value in asked.items() for word in (f"--{name}", value)]
    assert_same_as_command(result, shell, ["audit", *FLIGHTS, *flags], {FLIGHTS[1]: "<frame>"})


def test_audit_agrees_with_scikit_learn():
    from sklearn.metrics import brier_score_loss, roc_auc_score

    frame = rows(500)
    chance = 1 / (1 + np.exp(frame.b - 5 - 2 * frame.a))
    frame["bad"] = np.random.default_rng(1).random(500) < chance
    schema, shifted = line(bias=5, link="sigmoid"), rows(seed=2).assign(b=lambda it: it.b + 9).drop(columns="id")
    result = audit(schema, frame, outcome="bad", challenger=line(b=0), reference=shifted, min_auc=0.99)
    assert result.figures["auc"] == pytest.approx(roc_auc_score(frame.bad, chance))
    assert result.figures["brier"] == pytest.approx(brier_score_loss(frame.bad, chance))
    assert result.figures["challenger"]["auc"] == pytest.approx(roc_auc_score(frame.bad, frame.a))
    assert "below min_auc=0.99" in result.findings[0].message
    assert result.figures["psi"]["a"] < 0.25 < result.figures["psi"]["b"]
    assert (rules(result.findings), set(rules(result.findings.warnings))) == (["auc-low"], {"psi-high"})


def test_export_is_the_commands_query_and_check_reads_it_as_a_source(shell):
    path, frame = shell.schema({"a": 2, "b": -1}, id="id", sources="[score.sql]"), rows(3)
    loaded, query = load_schema(path), export(path, dialect="sqlite", from_="rows")
    assert query == shell.run("export", path, "--dialect", "sqlite", "--from", "rows").out
    frame.to_sql("rows", database := sqlite3.connect(":memory:"), index=False)
    np.testing.assert_allclose(pd.read_sql(query, database).score, 2 * frame.a - frame.b)
    database.close()

    assert rules(check(loaded, frame)) == ["source-unreadable"]
    shell.write("score.sql", query)
    assert check(path, frame).passed
    assert check(loaded, frame, ignore="other").passed
    assert rules(check(msgspec.structs.replace(loaded, bias=1.0), frame)) == ["model-stale"]
    shell.write("score.sql", "SELECT b, a FROM rows")
    for schema in (path, loaded):
        assert "score.sql:1: error [column-order] a and b have changed places" in str(check(schema, frame))


def test_check_opens_a_pickled_source_only_with_trust(shell):
    from sklearn.linear_model import LinearRegression

    frame = rows(9)[["a", "b"]]
    path = shell.write("model.pkl", pickle.dumps(LinearRegression().fit(frame, 2 * frame.a - frame.b)))
    assert "Pass trust=True" in str(check(line(), frame, source=path))
    assert check(line(), frame, source=path, trust=True).passed
    assert rules(check(line(b=1), frame, source=path, trust=True)) == ["model-stale"]


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("--row 2 --against 1 --top 2", {"row": 2, "against": 1, "top": 2}),
        ("--row 3 --flip --set housing=own", {"row": 3, "flip": True, "set": {"housing": "own"}}),
        ("--summary", {"summary": True}),
    ],
)
def test_the_table_is_the_one_that_the_command_prints(shell, flags, keywords):
    table = contribution_table(SCORECARD[0], pd.read_csv(SCORECARD[1], dtype=str), **keywords)
    printed = shell.run("explain", *SCORECARD, *flags.split()).out.replace(SCORECARD[1].name, "<frame>")
    assert str(table).split() == printed.replace("--set", "set").split()


def test_the_table_adds_up_and_is_bounded():
    first = str(contribution_table(ANSWERS[0], pd.read_csv(ANSWERS[1]), row=1)).splitlines()
    assert first[2].split()[:5] == ["coverage", "2.00", "+1.20", "+2.40", "2.40"]
    wide = schema_of(features=[{"name": f"x{index}", "weight": index} for index in range(100)])
    table = contribution_table(wide, {f"x{index}": np.ones(5000) for index in range(100)})
    for text in (str(table), table._repr_html_()):
        assert (text.count("score 4950.00"), "x80" in text, "x79" in text) == (10, True, False)
        assert "top=0 lists all" in text
        assert "Showed the first 10 rows, and there are more: use limit=" in text
    assert dotscore_cli.explain(line(), rows(), summary=True)["mean"][0].as_py() == pytest.approx(2 * rows().a.mean())


def test_in_a_notebook_text_stays_text_and_the_page_keeps_its_style():
    from playwright.sync_api import sync_playwright

    require(chromium := shutil.which("chromium"), "there is no chromium")
    name = "</style><img src=x>$a$"
    schema = schema_of(id="id", features=[{"name": name, "weight": 1}], decision=DECISION | {"then": "<b>y</b>"})
    frame = pd.DataFrame({"id": "<script>", name: np.linspace(-1, 1, 60)})
    more = frame.assign(score=frame[name] * 2, y=np.arange(60) % 3 == 0)
    results = [
        contribution_table(schema, frame, flip=True),
        verify(schema, more),
        diff(schema, msgspec.structs.replace(schema, bias=0.5), data=frame),
        audit(schema, more, outcome="y", group="id", by_name=True),
    ]
    host = "<main><h2>a</h2><p class=note>b</p><section><table><tr><th>c<td>d</table></section></main>"
    styles = """() => [...document.querySelectorAll('html, body, main *')].map(element => {
        const style = getComputedStyle(element);
        return [...style].filter(key => !/height|size|origin|width/.test(key)).map(key => style.getPropertyValue(key));
    })"""
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page()
        page.set_content(f"<!DOCTYPE html>{host}")
        before = page.evaluate(styles)
        page.set_content(f"<!DOCTYPE html>{host}" + "".join(result._repr_html_() for result in results))
        assert page.evaluate(styles) == before
        assert page.locator("img, script, link, [src], [href]").count() == 0
        texts = page.locator("body > .dotscore").all_inner_texts()
        assert (len(texts), name in texts[0], "<script>" in texts[1], "<b>y</b>" in texts[2]) == (4, True, True, True)
        assert page.locator(".dotscore .chart").first.evaluate("it => getComputedStyle(it).display") == "grid"


def test_editors_and_type_checkers_are_told_the_keywords():
    assert typed_keywords.PATH.read_text() == typed_keywords.source(), "run: python tests/typed_keywords.py"
    assert {"as_", "tolerance", "strict", "id"} < set(inspect.signature(verify).parameters)
    with pytest.raises(TypeError, match=r"score\(\) has no keyword 'flip'"):
        score(line(), rows(), flip=True)
