"""The reader of JSON Lines against Python's `json` module, and small files together against each alone."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from in_process import records, saved, schema_of

from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.jsonl.cells import ObjectParser
from dotscore_cli.load.source import ReadOptions
from dotscore_cli.schema.findings import DriftError

SCHEMA = schema_of(id="id", features=[{"name": "a", "weight": 1, "missing": 7}], ignore=["note*"])
GOOD = '{"id": "p", "a": 1, "note": 1}\n'
TEXTS = st.text('a1 :,{}[]"\\/\n\té😀', max_size=6)
NUMBERS = st.floats(-1e300, 1e300) | st.integers(-(10**25), 10**25)
NOTES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=4,
)
STYLES = st.fixed_dictionaries(
    {
        "separators": st.sampled_from([(",", ":"), (", ", ": "), ("\t, ", " : ")]),
        "ensure_ascii": st.booleans(),
        "sort_keys": st.booleans(),
    }
)
ROWS = st.fixed_dictionaries({}, optional={"id": st.none() | TEXTS, "a": st.none() | NUMBERS, "note": NOTES})


def read(text, rejected=None, **options):
    with saved(text, "d.jsonl", **options) as data:
        return [tuple(row.values()) for row in records(SCHEMA, data, rejected=rejected)]


@given(st.lists(st.tuples(ROWS, STYLES), max_size=3), st.integers(1, 300))
def test_any_objects_are_read_as_the_json_module_wrote_them(rows, piece_size):
    text = "".join(f"{json.dumps(row, **style)}\n" for row, style in rows) + GOOD
    expected = [(row.get("id"), 7 if row.get("a") is None else float(row["a"])) for row, _ in rows]
    assert read(text, piece_size=piece_size) == [*expected, ("p", 1)]


def unique(pairs):
    if len(dict(pairs)) < len(pairs):
        raise ValueError
    return dict(pairs)


@settings(max_examples=3 * settings().max_examples)
@given(
    st.lists(st.sampled_from([*"001-+.eE", "null", "NaN", "Infinity", '""', " "]), max_size=6).map("".join)
    | st.lists(st.sampled_from([*'\\\\"n/x\t', r"\u", r"\u00e9", r"\ud83d", r"\ude00"]), max_size=4).map(
        lambda parts: '"{}"'.format("".join(parts))
    )
    | st.lists(st.sampled_from([*'{}[],:1"\0', '"k"', '"k":1', '"note":']), max_size=7).map("".join)
)
def test_a_line_is_refused_if_the_json_module_refuses_it(note):
    line, rejected = f'{{"id": "q", "a": 2, "note": {note}}}\n', []
    try:
        json.dumps(json.loads(line, object_pairs_hook=unique), ensure_ascii=False).encode()
    except ValueError:
        assert read(GOOD * 2 + line + GOOD, rejected, by_name=True) == [("p", 1)] * 3
        assert [(row["line"], row["rule"]) for row in rejected] == [(3, "bad-json")]
    else:
        assert read(GOOD + line, by_name=True) == [("p", 1), ("q", 2)]


def test_usual_logs_are_not_read_a_line_at_a_time(monkeypatch):
    seen, slowly = [], ObjectParser._line_by_line
    monkeypatch.setattr(ObjectParser, "_line_by_line", lambda self, part: seen.append(len(part)) or slowly(self, part))
    rows = [
        {"id": 2**60 + 1, "note": None, "note2": "é\n"},
        {"a": 1e-7, "id": 2, "note": {"tags": ["x", "y"]}, "note2": 1.5},
        {"id": 3, "a": "NA", "note": {"tags": []}, "note2": True},
        {"id": 4, "a": float("nan")},
    ]
    found = read("".join(f"{json.dumps(row)}\n" for row in rows))
    assert (found, seen) == ([(str(2**60 + 1), 7), ("2", 1e-7), ("3", 7), ("4", 7)], [1])


@pytest.mark.parametrize(
    ("usual", "late", "name"),
    [
        ("1", '1, "note2": 5', "note2"),
        ("null", '{"a": 5}', "note.a"),
        ('{"a": [1, "]"]}', '{"a": {"id": 5}}', "note.a.id"),
        (r'"\\"', r'"\\", "note\"": 5', 'note"'),
    ],
)
def test_a_key_that_one_early_line_has_can_be_kept(usual, late, name):
    lines = [f'{{"id": "p", "a": 1, "note": {late if line == 1000 else usual}}}\n' for line in range(1, 1200)]
    with saved("".join(lines), "d.jsonl") as data:
        assert [row[name] for row in records(SCHEMA, data, keep=(name,))] == [None] * 999 + ["5"] + [None] * 199


LINES = ['{"id": "p", "a": 2}', '{"a": 3.5, "id": 1}', '{"id": "q", "a": "4"}', '{"id": "Total", "a": 1}', "", " "]
LINES += ['{"id": "r", "a": 1, "note": 1}', '{"id": "s", "a": "x"}', '{"id": "t", "a": 1', '{"a": 1}\r', "{}\r{}"]


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from(LINES[:3]), st.lists(st.sampled_from(LINES), max_size=4), st.booleans()),
        min_size=3,
        max_size=4,
    )
)
def test_small_files_read_together_as_each_does_alone(tmp_path_factory, files):
    def outcome(path):
        rejected = []
        try:
            scored = records(SCHEMA, Dataset.at([str(path)], ReadOptions()), rejected=rejected)
        except DriftError as error:
            return [], [], error.findings
        return scored, [(row["line"], row["rule"], row["record"]) for row in rejected], ()

    folder, scored, rejected, stops = tmp_path_factory.mktemp("small"), [], [], ()
    for index, (first, lines, closed) in enumerate(files):
        (path := folder / f"{index}.json").write_bytes(("\n".join([first, *lines]) + "\n" * closed).encode())
        its = outcome(path)
        scored, rejected, stops = scored + its[0], rejected + its[1], stops or its[2]
    assert outcome(folder) == (([], [], stops) if stops else (scored, rejected, ()))


def test_small_files_may_hold_their_features_in_other_ways(tmp_path):
    for index, features in enumerate(([1], [2], [3], {"a": 4}, {"a": 5}, [6])):
        (tmp_path / f"{index}.jsonl").write_text(json.dumps({"id": "p", "f": features}))
    data = Dataset.at([str(tmp_path)], ReadOptions(at="f"))
    assert [row["score"] for row in records(SCHEMA, data)] == [1, 2, 3, 4, 5, 6]
