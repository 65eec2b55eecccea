"""What holds for any schema: scores match a plain scorer, contributions add up, and listed flips flip."""

import math
import pickle
from functools import partial

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from in_process import records, saved, schema_of
from models import as_csv, dot_product, finish, models, term
from pytest import approx  # noqa: PT013

from dotscore_cli.commands.explain import job
from dotscore_cli.commands.explain.explanation import Flips, LookedUp
from dotscore_cli.commands.explain.records import long_records, wide_records
from dotscore_cli.commands.score.request import Request
from dotscore_cli.commands.score.run import open_run
from dotscore_cli.core.model import Model
from dotscore_cli.load.batch import Batch
from dotscore_cli.render.histogram import Histogram
from dotscore_cli.render.shown import Shown
from dotscore_cli.scan.plan import Plan
from dotscore_cli.schema.options import RowName

close = partial(approx, abs=1e-9)


def contributions(record):
    return [value for name, value in record.items() if name.startswith("contribution_")]


def explanations(schema, source, top=None, **request):
    with open_run(Model(schema), source, Request(**request), None) as run:
        return list(job.explanations(run, job.explainer_for(run, Shown(top))))


@given(models())
def test_scores_match_a_plain_scorer_in_any_batch_and_command(model):
    keys, rows = model
    schema, names = schema_of(**keys), [f"score_{name}" for name in keys.get("classes", [])] or ["score"]
    with saved(as_csv(keys, rows)) as whole, saved(as_csv(keys, rows), piece_size=1) as tiny:
        scored = records(schema, whole)
        assert scored == records(schema, tiny)
        explained = records(schema, tiny, wide_records)
    for row, record, explanation in zip(rows, scored, explained, strict=True):
        assert [record[name] for name in names] == close(finish(keys, dot_product(keys, row)))
        assert explanation["score"] == record[f"score_{record['decision']}" if "classes" in keys else "score"]


@given(models())
def test_a_plan_can_be_pickled_for_another_process(model):
    keys, rows = model
    plan = pickle.loads(pickle.dumps(Plan(Model(schema_of(**keys)), "", tuple(range(len(rows[0]))))))
    batch = Batch(pa.record_batch({str(index): pa.array(cells) for index, cells in enumerate(zip(*rows, strict=True))}))
    assert plan.assess(batch).rows.scored.scores[0].tolist() == close(finish(keys, dot_product(keys, rows[0])))


@given(models(), st.sampled_from(["zero", "average", "row"]), st.sampled_from([None, 1, 2]), st.data())
def test_contributions_add_up_in_every_mode(model, against, top, data):
    keys, rows = model
    schema, request = schema_of(**keys), {}
    if "classes" in keys:
        request = data.draw(st.sampled_from([{}, {"subject": "q"}, {"subject": "q", "versus": "p"}, {"versus": "p"}]))
    if data.draw(st.booleans()):
        request = {**request, "settings": (("f0", rows[0][0]),)}
    dots = np.array([dot_product(keys, row) for row in rows])
    bases = finish(keys, {"zero": 0 * dots[0], "average": dots.mean(axis=0), "row": dots[1]}[against])

    with saved(as_csv(keys, rows), piece_size=9) as source:
        request = request | {"zero": {}, "average": {"baseline": source}, "row": {"against": RowName(2, None)}}[against]
        wide = records(schema, source, wide_records, **request)
        long = records(schema, source, lambda run, encode: long_records(run, Shown(top), encode), **request)
        tables = explanations(schema, source, top, **request)
        with open_run(Model(schema), source, Request(**request), None) as run:
            summary = job.summary(run, Shown(top))
    for record, table in zip(wide, tables, strict=True):
        base = record["bias" if against == "zero" and not keys["layers"] else "baseline"]
        assert base == close(bases["pqr".index(record.get("class", "p"))] - ("versus" in request) * bases[0])
        assert record.get("class") != request.get("versus", "none")
        assert sum(contributions(record)) + base == close(record["score"])
        assert sum(part["contribution"] for part in long if part["row"] == record["row"]) + base == close(
            record["score"]
        )
        assert sum(line.contribution for line in table.terms) + table.base == close(record["score"])
        for line in (line for line in table.terms if line.working):
            if isinstance(shown := line.working, LookedUp):
                assert shown.weight - shown.baseline == close(line.contribution)
            else:
                redone = shown.weight * (line.cell.value - shown.center) / shown.scale + shown.added
                assert redone == close(line.contribution)
    mean_score = np.mean([record["score"] for record in wide])
    assert sum(feature.mean for feature in summary.features) + summary.mean_base == close(mean_score)


@given(models(depths=(1, 2), outputs=(1, 1), activations=["identity"]))
def test_identity_layers_explain_as_their_product(model):
    keys, rows = model
    collapsed = np.linalg.multi_dot(
        [np.eye(len(keys["bias"])), *(np.array(layer["weights"]) for layer in keys["layers"])]
    )
    with saved(as_csv(keys, rows)) as source:
        explained = records(schema_of(**keys), source, wide_records)
    for row, record in zip(rows, explained, strict=True):
        terms = [
            [term(f, cell, unit) for unit in range(len(collapsed))]
            for f, cell in zip(keys["features"], row, strict=True)
        ]
        assert contributions(record) == close((terms @ collapsed)[:, 0].tolist())


@given(models())
def test_a_listed_change_flips_the_decision_and_no_smaller_one_does(model):
    keys, (row, *_) = model
    schema = schema_of(**keys)
    with saved(as_csv(keys, [row])) as source:
        (table,) = explanations(schema, source, flip=True)
        flips = {flip.feature: flip for extra in table.extras if isinstance(extra, Flips) for flip in extra.flips}
        for flip in flips.values():
            (after,) = records(schema, source, settings=((flip.feature, str(flip.to)),))
            assert after["decision"] == flip.decision != table.outcome.decision.label
    if keys["layers"]:  # a network can turn back between two probes
        return
    for index, feature in enumerate(keys["features"]):
        if "categories" in feature:
            others = [] if feature["name"] in flips else ["u", "v", "w"]
        elif row[index] == "NA" or "special" in feature:
            continue
        else:
            now = float(row[index])
            reach = 0.98 * abs(flips[feature["name"]].to - now) - 0.1 if feature["name"] in flips else math.inf
            others = [str(x) for x in np.linspace(-4, 4, 81).round(1) if abs(x - now) < reach]
        sweep = as_csv(keys, [row, *([*row[:index], other, *row[index + 1 :]] for other in others)])
        with saved(sweep, fragment=True) as source:  # as a whole file, it could be all-unknown
            assert {record["decision"] for record in records(schema, source)} == {table.outcome.decision.label}


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=40), st.integers(1, 8), st.integers(1, 30))
def test_pick_is_a_stable_sort(cells, limit, piece_size):
    schema = schema_of(features=[{"name": "a", "weight": 1}], decision={"when": "score > 1", "then": "y", "else": "n"})
    ranks = {"highest": lambda cell: -cell, "lowest": lambda cell: cell, "closest": lambda cell: abs(cell - 1)}
    with saved("\n".join(["a", *map(str, cells)]), piece_size=piece_size) as source:
        for pick, rank in ranks.items():
            expected = sorted(range(1, len(cells) + 1), key=lambda row: rank(cells[row - 1]))[:limit]
            assert [record["row"] for record in records(schema, source, pick=pick, limit=limit)] == expected


@given(
    st.lists(st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=9), min_size=1, max_size=4),
    st.integers(-12, 12),
)
def test_the_histogram_counts_every_score_in_its_bar(batches, exponent):
    batches = [np.array([float(f"{digits}e{exponent}") for digits in batch]) for batch in batches]
    histogram = Histogram.of(batches[0])
    for batch in batches[1:]:
        histogram = histogram.merged(Histogram.of(batch))
    scores, bars = np.concatenate(batches), histogram.bars()
    assert [bar.count for bar in bars] == [((bar.low <= scores) & (scores < bar.high)).sum() for bar in bars]
    assert sum(bar.count for bar in bars) == len(scores)
