"""`--flip` offers values like those in the data, the likeliest first."""

import re

import pytest
from driver import SCORECARD
from hypothesis import given, settings
from hypothesis import strategies as st
from in_process import records, saved, schema_of

from dotscore_cli.commands.explain import job
from dotscore_cli.commands.explain.explanation import Flips
from dotscore_cli.commands.score.request import Request
from dotscore_cli.commands.score.run import open_run
from dotscore_cli.core.model import Model
from dotscore_cli.render.shown import Shown

DECISION = "{when: score >= 10.25, then: y, else: n}"
# The first row scores 6. By pencil, the standard deviations are 0.82, 8.2 and 4.3.
DATA = "few,many,part\n1,2,3\n2,12,9.5\n3,22,-1\n"


def offered(result):
    assert result.code == 0, result.err
    return re.findall(r"(?m)^(\w+=\S+)", result.out)


def flips_of(schema, source):
    with open_run(Model(schema), source, Request(flip=True, spans=((1, 1),)), None) as run:
        (table,) = job.explanations(run, job.explainer_for(run, Shown()))
    return next(extra.flips for extra in table.extras if isinstance(extra, Flips))


@pytest.fixture(autouse=True)
def _schema(shell):
    shell.schema({"few": 1, "many": 1, "part": 1}, decision=DECISION)


def test_the_scorecard_gets_whole_months_and_payments(shell):
    result = shell.run("explain", *SCORECARD, "--row", 5, "--flip")
    assert offered(result) == ["months_at_job=59", "card_use=0.71", "late_payments=2"]


def test_the_order_and_the_marks_are_the_same_from_a_pipe_and_on_a_page(shell):
    result = shell.explain(DATA, "--flip", "--row", 1)
    assert offered(result) == ["many=7", "part=7.3", "few=6"]
    assert (result.line("few=6")[3], result.line("many=7")) == ("above", ["2", "+5", "y"])
    piped = shell.run("explain", "schema.yaml", "-", "--flip", "--where", "few=1", stdin=DATA.encode())
    assert offered(piped) == offered(result)
    assert "above any in the data" in shell.explain(DATA, "--flip", "--row", 1, "--format", "html").out


def test_one_row_says_nothing_of_its_column_and_a_baseline_does(shell):
    shell.schema({"few": 1, "many": 1, "part": 1}, decision=DECISION, id="id")
    alone = shell.explain("id,few,many,part\nr,1,2,3\n", "--flip")
    assert (offered(alone), "--baseline" in alone.out) == (["part=7.25", "many=6.25", "few=5.25"], True)
    advised = shell.explain("id,few,many,part\nr,1,2,3\n", "--flip", "--baseline", shell.write("all.csv", DATA))
    assert offered(advised) == ["many=7", "part=7.3", "few=6"]


def test_a_late_fraction_counts_and_codes_and_bad_rows_do_not():
    features = [{"name": "a", "weight": 1}, {"name": "b", "weight": 1, "max": 50, "special": {"-9.5": 0}}]
    schema = schema_of(features=features, decision={"when": "score < 0.25", "then": "y", "else": "n"})
    with saved("a,b\n" + "2,2\n3,3\n" * 40 + "1,-9.5\n1,99.5\nx,1\n-7.5,2\n", piece_size=32) as source:
        found = [(flip.feature, flip.to, flip.doubt) for flip in flips_of(schema, source)]
    assert found == [("a", -1.8, None), ("b", -2, "below")]


def test_a_fraction_and_an_unseen_category_are_last_resorts(shell):
    features = ["{name: a, bins: [{below: 1.25, weight: 0}, {below: 1.75, weight: 20}, {weight: 0}]}"]
    features += ["{name: b, categories: {u: 0, v: 11, w: 30}}", "{name: c, categories: {u: 0, v: 11}}"]
    shell.schema(features, decision=DECISION)
    result = shell.explain("a,b,c\n1,u,u\n3,w,u\n", "--flip", "--row", 1)
    assert offered(result) == ["b=w", "a=1.25", "c=v"]
    assert ("whole" in result.line("a=1.25"), result.line("c=v")[2:5]) == (True, ["in", "no", "row"])


tenths = st.integers(-30, 30).map(lambda n: n / 10)
bins = st.lists(st.integers(-99, 99), min_size=1, max_size=5, unique=True).flatmap(
    lambda edges: st.tuples(
        *(st.fixed_dictionaries({("below", "upto")[e % 2]: st.just(e / 10), "weight": tenths}) for e in sorted(edges)),
        st.fixed_dictionaries({"weight": tenths}),
    )
)


@settings(max_examples=60)
@given(
    st.fixed_dictionaries({"weight": tenths}) | st.fixed_dictionaries({"bins": bins}),
    st.sampled_from([None, "a ** 2 / 9", "log(a + 12.5)", "a * b / 4", "max(a - 2.5, 0)"]),
    st.sampled_from([(None, "score"), ("sigmoid", "probability"), ({"prediction": "score / (1 + b)"}, "prediction")]),
    st.integers(1, 9),
    st.integers(-12, 12),
)
def test_the_nearest_whole_number_that_flips_is_offered(weights, term, link, tenth, now):
    """Every allowed whole number is scored, as the answer to hold the search to."""
    schema = schema_of(
        features=[{"name": "a", "min": -12.2, "max": 12.7, **weights}, {"name": "b", "weight": 0.1}],
        terms=[{"value": term, "weight": -0.7}] if term else [],
        link=link[0],
        decision={"when": f"{link[1]} >= {tenth / 10}", "then": "y", "else": "n"},
    )
    cells = [now, *range(-12, 13)]
    with saved("a,b\n" + "".join(f"{cell},2\n" for cell in cells)) as source:
        first, *_ = decisions = [record["decision"] for record in records(schema, source)]
        flips = {flip.feature: flip for flip in flips_of(schema, source)}
        for flip in flips.values():
            (after,) = records(schema, source, spans=((1, 1),), settings=((flip.feature, str(flip.to)),))
            assert after["decision"] == flip.decision != first
    if others := [cell for cell, decision in zip(cells, decisions, strict=True) if decision != first]:
        assert (abs(flips["a"].to - now), flips["a"].doubt) == (min(abs(cell - now) for cell in others), None)
    else:
        assert "a" not in flips or flips["a"].to % 1
