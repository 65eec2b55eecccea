"""Holds an exported query to `score` and `explain`, on schemas and rows that are chosen or drawn at random."""

import io
import math
import re
from decimal import Decimal
from itertools import pairwise, product
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from in_process import records, saved, schema_of
from sql_engines import table_of

from dotscore_cli.commands.explain.records import wide_records
from dotscore_cli.commands.export.job import exported
from dotscore_cli.commands.export.request import ExportRequest
from dotscore_cli.commands.score.records import score_records


def ours(schema, table, contributions):
    """By id: each row's record, or the rule that refuses it."""
    # The first row comes again at the end, where any other might look like a row of totals.
    last = table.slice(0, 1).set_column(0, "id", pa.array([-1]))
    pq.write_table(pa.concat_tables([table, last]), file := io.BytesIO())
    with saved(file.getvalue(), "cells.parquet") as source:
        scored = records(schema, source, wide_records if contributions else score_records, rejected := [])
    refused = {int(each["row"]) - 1: each["rule"] for each in reversed(rejected)}
    return {int(record["id"]): record for record in scored} | refused


def require_agreement(engine, schema, table, contributions=False, may_refuse=()):
    """`may_refuse` has the ids of rows in which SQL cannot see through a category's spelling."""
    if engine.dialect == "sqlite":  # which has only doubles
        table = table.cast(pa.schema(f.with_type(pa.float64()) if f.type == pa.float32() else f for f in table.schema))
    engine.load(table)
    rows = engine.run(exported(schema, ExportRequest(engine.dialect, "cells", contributions=contributions)))
    expected = ours(schema, table, contributions)
    assert sorted(row["id"] for row in rows) == list(range(len(table)))
    wrong = []
    for row in rows:
        wanted = expected[row["id"]]
        if row["id"] in may_refuse and row["problem"] == "unknown-category":
            wanted = "unknown-category"
        wanted = dict.fromkeys(row) | {"problem": wanted} if isinstance(wanted, str) else wanted | {"problem": None}
        wanted["id"] = row["id"]
        if list(row) != list(wanted) or not all(map(same, row.values(), wanted.values())):
            wrong.append((table.slice(row["id"], 1).to_pylist(), row, wanted))
    assert not wrong, "\n".join(map(str, wrong[:5]))


def same(got, wanted):
    if type(got) is type(wanted) is float:
        return math.isclose(got, wanted, rel_tol=1e-9, abs_tol=1e-11)
    return type(got) is type(wanted) and got == wanted


def numbers(*names, **keys):
    return [{"name": name, "weight": 1.5, **keys} for name in names]


def crossed(*columns):
    return [list(column) for column in zip(*product(*columns), strict=True)]


def text_in_number_columns():
    cells = ["12", " 12 ", "\t-0.5\n", "\u00a07", "+.5", "5.", "1e3", "1E-3", "1e999", "1e-999", "007", "−3", "1e−2"]
    cells += ["1,234.5", "1 234", "-1'234'567.25", "+1\u202f234e2", "1,234", "1,23.5", "12 34", "1 234,567.5", "0 123"]
    cells += ["1 234.5 6", "1,234.", "abc", "12abc", "0x10", "1_000", "1d", "1e", ".", "-", "--1", "1.2.3", "5%", "inf"]
    cells += ["Infinity", "9007199254740993", "", " ", None, "NA", "n/a", "NaN", "-nan", "Null", "\\N", "?", "-999.0"]
    cells += ["true", "FALSE", "t", "f", "T", "yes", "１２"]
    return {"features": numbers("x", missing=7), "empty": ["?", "-999"]}, table_of(x=cells)


def typed_number_columns():
    bins = [{"below": 0.35, "weight": 1}, {"upto": 0.7, "weight": 2}, {"weight": 4}]
    edges = ["0.35", "0.7", "0.1", "-9.1", "0.9", "0.91", None]
    floats = [edge and float(edge) for edge in edges]
    columns = {
        "double": [0.35, 0.7, math.nan, -9.1, math.inf, -math.inf, 0.1 + 0.2],
        "single": pa.array(floats, pa.float32()),
        "short": pa.array([edge and Decimal(edge) for edge in edges], pa.decimal128(5, 2)),
        "long": pa.array([edge and Decimal(edge) for edge in edges], pa.decimal128(38, 18)),
        "whole": [0, 1, None, 0, 0, -(2**62), 0],
        "small": pa.array([0, 0, 0, None, -3, 0, 0], pa.int16()),
        "flag": [False, False, None, False, False, False, True],
    }
    features = [{"name": name, "bins": bins, "special": {"-9.1": 8}, "missing": 16, "max": 0.9} for name in columns]
    for feature in features[4:]:
        del feature["max"]
    return {"features": features, "terms": [{"value": "whole / 3 + small / 2", "weight": 1, "missing": 0}]}, table_of(
        **columns
    )


KEYS = ["own", "Rent", "a", "A", "Zürich", "straße", "Москва", "two words", "it's", "1", "2.5", "1000", "yes", "NA"]
KEYS += ["9007199254740992", "(unknown)", "back\\slash", "${x}", "{{ x }}", "line\nbreak", "--", "inf"]
SEEN = [*KEYS, "OWN", " own\t", "rent", "ZÜRICH", "Zu\u0308rich", "STRASSE", "МОСКВА", "Two Words", "1.0", "01", "2.50"]
SEEN += [
    "1e3",
    "1 000",
    "1,000",
    "2,5",
    "true",
    "t",
    "T",
    "na",
    "null",
    "",
    None,
    "-999.0",
    "?",
    "other",
    "Köln",
    "東京",
]
SEEN += ["7", "false", '"own"', '="1"', "'1", "#N/A", "Err:502", "ZÃ¼rich", "ZÃœRICH", "a, b", "Own er", "İNF"]
SEEN += ["None", " <NA>", "#NA", "-nan", "-NaN", "-1.#IND", "1.#QNAN", "-", "._?", "—", "none", "-x"]
UNSEEN = [
    "ｏｗｎ",
    "o\u200bwn",
    "two  words",
    "two\u00a0words",
    "ZU\u0308RICH",
    "9007199254740993",
    "#5",
    "🙂",
    "Infinity",
]


def text_categories(**keys):
    feature = {"name": "x", "categories": {key: weight for weight, key in enumerate(KEYS, 1)}, **keys}
    schema = {"features": [feature], "empty": ["?", "-999"]}
    return schema, table_of(x=SEEN + UNSEEN), range(len(SEEN), len(SEEN + UNSEEN))


def flags():
    cells = ["1", "0", "1.0", "-0", "true", "FALSE", "t", "T", "f", "F", "Yes", "no", "Y", "n", "2", "maybe"]
    pairs = {"bit": ("1", "0"), "word": ("yes", "no"), "letter": ("Y", "N")}
    features = [{"name": name, "categories": {yes: 1, no: 2}, "unknown": 4} for name, (yes, no) in pairs.items()]
    columns = {name: [cell if name == its else "2" for its in pairs for cell in cells] for name in pairs}
    return {"features": features}, table_of(**columns)


def typed_categories():
    columns = {
        "double": [1.0, 0.1, math.nan, math.inf, 1e20, 1 + 2**-20, -0.0],
        "single": pa.array([1, 0.1, None, 2, 0, 0.5, math.nan], pa.float32()),
        "decimal": pa.array([*map(Decimal, ["1", "0.1", "0", "2", "10", "100"]), None], pa.decimal128(38, 18)),
        "whole": [1, 0, 10, None, 2, -1, 100],
        "flag": [True, False, None, True, True, False, False],
        "word": [1, 0, None, 2, 1, 1, 0],
    }
    categories = {"1": 1, "0": 2, "0.1": 4, "1e20": 8, "10.0": 16}
    features = [{"name": name, "categories": categories, "unknown": 32, "missing": 64} for name in columns]
    features[-1]["categories"] = {"True": 1, "False": 2}
    return {"features": features}, table_of(**columns)


VALUES = [
    *(
        f"{name}(a)"
        for name in [
            "log",
            "log2",
            "log10",
            "log1p",
            "exp",
            "expm1",
            "sqrt",
            "abs",
            "sign",
            "floor",
            "ceil",
            "round",
            "is_empty",
        ]
    ),
    *(f"a {symbol} b" for symbol in ["+", "-", "*", "/", "**", "<", "<=", ">", ">=", "==", "!=", "and", "or"]),
    *(
        "-a",
        "not a",
        "a ** 2",
        "a ** -1",
        "0.5 ** a",
        "0 ** a",
        "a ** 0",
        "2 / a",
        "a / 3",
        "a * 1e10",
        "a / 0",
        "a * 0",
    ),
    *("round(a, 2)", "round(a, -1)", "min(a, b, 1)", "max(a, b)", "clip(a, -1, b)", "floor(log10(a))", "ceil(log2(a))"),
    *(
        "a in (1, 2.5)",
        "{1: 4, 0: 5}[a]",
        "{1: 4}.get(a, b)",
        "log(a) if a > 0 else b",
        "1 / 0 if a else 2",
        "a - (b - 1)",
    ),
    *("min(a * b, 5)", "1 / (a * b)", "is_empty(log(a) + b)", "(a > 0) / (1 + (b > 0))", "sign(a) / (sign(b) + 3)"),
    *(
        "spline(a, {0: 0, 1: 0.8, 3: 0.5})",
        "bspline(a, [0, 1, 3], [0, 0.3, 0.9, 0.7, 0.5])",
        "bspline(a, [0, 1, 3], [4, 5])",
    ),
]
AWKWARD = [None, 0.0, 1.0, -1.0, 2.5, -2.5, 2.675, 1000.0, 0.001, 2.0**29, 1e-12, 710.0, -800.0, 1e200, -1e-200, 1e308]


def every_function():
    """Each row takes the branch of one function, and the others must not count."""
    a, b, which = crossed(AWKWARD, [None, 0.0, -1.0, 2.5, 1e200, -1e-200], range(len(VALUES)))
    terms = [
        {"value": f"({value}) if which == {n} else 0", "weight": 1, "missing": 0.125} for n, value in enumerate(VALUES)
    ]
    return {"features": [{"name": name} for name in ("a", "b", "which")], "terms": terms}, table_of(
        a=a, b=b, which=which
    )


LINKS = ["sigmoid", "exp", "probit", "cloglog", "inverse", {"points": 600, "odds": 50, "pdo": 20}]
LINKS += [{"probability": "1 - 0.95 ** exp(score)"}, {"probability": "score / 2"}, {"prediction": "expm1(score)"}]
SCORES = [0.0, 1e-9, 0.3, 1.0, 5.0, 30.0, 40.0, 600.0, 705.0, 720.0, 800.0, 1e5, 1e300, 1e308, 1.7e308]


def link_of(link):
    subject = "prediction" if link in ("exp", "inverse") or "prediction" in link else "probability"
    bands = [{"when": f"{subject} >= 1", "then": "sure"}, {"when": f"{subject} > 0.5", "then": "yes"}, {"else": "no"}]
    keys = {"features": numbers("x"), "link": link, "decision": bands}
    return keys, table_of(x=[*SCORES, *(-score for score in SCORES)])


def ties():
    """0.1 + 0.2 is above 0.3 in floats, and 0.7 + 0.1 is below 0.8."""
    bands = [("score > 0.8", "a"), ("score >= 0.8", "b"), ("score < 0.3", "c"), ("score <= 0.3", "d")]
    decision = [*({"when": when, "then": then} for when, then in bands), {"else": "e"}]
    a, b = crossed([0.1, 0.7, 0.1 + 1e-9, 1e308, -1e308, 0.0], [1e308, 0.1, 0.2])
    return {"features": numbers("a", "b", weight=1), "decision": decision}, table_of(a=a, b=b)


def tied_classes():
    features = [{"name": "a", "weight": [0.3, 0.1, 0]}, {"name": "b", "weight": [0, 0.2, 1e-315]}]
    a, b = crossed([1.0, 0.0, -1.0, 5000.0, -1e308, 5e-324, 2.0], [1e308, 1.0, 0.0, 1e-10])
    return {"features": features, "classes": ["p", "it's", "r r"], "link": "softmax"}, table_of(a=a, b=b)


def constants():
    """Which meet each other, where an engine might divide them as integers."""
    terms = [{"name": "k", "value": "5", "weight": 1, "scale": 3}, {"value": "(is_empty(x) + 1) / 2", "weight": 1}]
    terms += [{"value": "min(1, 3, x) / k", "weight": 1}, {"value": "log(0) if x > 5 else k / 2", "weight": 1}]
    features = [*numbers("x"), {"name": "c", "categories": {"u": 1e-315, "v": 1}}]
    return {"features": features, "terms": terms}, table_of(x=[2, 6, 0], c=["u", "u", "v"])


def odd_names():
    names = [
        "select",
        'say "hi"',
        "it's",
        "a`b",
        "a.b",
        "net worth",
        "net-worth",
        "1st",
        "größe",
        "年齢",
        "x\n  y",
        "t",
    ]
    names += ["a\\", "*/ -- ;", "step1", "score_sum", "%s", "?"]
    decision = {"when": "score > 3", "then": "'); DROP TABLE cells; --", "else": 'a\\"\n${x}'}
    features = [{"name": name, "weight": weight} for weight, name in enumerate(names, 1)]
    terms = [{"name": "step", "value": 'col("a\\\\") + (\n1)'}, {"value": "step + (\n1)", "weight": 1}]
    keys = {"name": "x\nSELECT 1; ${a} \\", "features": features, "terms": terms, "decision": decision}
    return keys, table_of(**{name: [1.0 + place, -1.0] for place, name in enumerate(names)})


CASES = {
    "text in number columns": text_in_number_columns,
    "typed number columns": typed_number_columns,
    "categories with unknown": lambda: text_categories(unknown=100, missing=200),
    "categories without": text_categories,
    "typed categories": typed_categories,
    "every function": every_function,
    "ties": ties,
    "flags": flags,
    "tied classes": tied_classes,
    "odd names": odd_names,
    "constants": constants,
    **{f"link {link}": lambda link=link: link_of(link) for link in LINKS},
}


def check_exports(engine):
    """A few large queries, for an engine that is slow to plan each."""
    for name in (*list(CASES)[:6], "tied classes", "odd names", "link probit"):
        if name != "categories without":
            check_case(engine, name)
    engine.load(table_of(x=["12\u2028"]))
    plain = exported(schema_of(features=numbers("x")), ExportRequest("spark", "cells"))
    assert engine.run(plain) == [{"score": None, "problem": "bad-number"}]
    engine.run("SET spark.sql.parser.escapedStringLiterals = true")
    with pytest.raises(Exception, match="texts would be misread"):
        engine.run(plain)
    engine.run("SET spark.sql.parser.escapedStringLiterals = false")
    schema, table = drawn(3)
    require_agreement(engine, schema, table, contributions=True)
    layers = [{"activation": "tanh", "weights": [[0.5, -0.25, 1]] * 3}] * 3
    features = [{"name": "a", "weight": [1, 2, 3]}]
    network = exported(
        schema_of(features=features, layers=layers, classes=list("pqr")), ExportRequest("spark", "cells")
    )
    refused = engine.run(f"SELECT * FROM ({network}) WHERE problem IS NOT NULL")
    assert len(refused) == sum(cell is None or math.isnan(cell) for cell in table["a"].to_pylist()) > 0
    assert engine.run(exported(drawn(0)[0], ExportRequest(engine.dialect, test=True))) == []


def check_case(engine, name, contributions=False):
    keys, table, *may_refuse = CASES[name]()
    require_agreement(engine, schema_of(id="id", **keys), table, contributions, *may_refuse)


def drawn(seed):
    """A schema that may have anything, and rows of which some break its rules."""
    random = Random(seed)
    widths = [random.randint(1, 3) for _ in range(random.choice([1, 1, 1, 2, 3]))]

    def number():
        return random.randint(-30, 30) / 10

    def vector(width=widths[0]):
        return [number() for _ in range(width)]

    def some(**keys):
        return {key: value for key, value in keys.items() if random.random() < 0.35}

    def weighed():
        if random.random() < 0.6:
            return {"weight": vector(), **some(center=number(), scale=number() or 2, missing=vector())}
        bounds = [{random.choice(["below", "upto"]): edge} for edge in (-1, 0, 1.5)]
        return {"bins": [{**bound, "weight": vector()} for bound in (*bounds, {})], **some(missing=vector())}

    def expression(depth):
        if not depth or random.random() < 0.2:
            tests = [
                '(c == "u")',
                '{"u": 1, "v": 2}[c]',
                '{"w": 3}.get(c, a)',
                "is_empty(c)",
                "(c == d)",
                "is_empty(b)",
            ]
            return random.choice([*names, *names, *names, f"({number()})", *tests])
        form = random.choice([value for value in VALUES if "floor(" not in value and "ceil(" not in value][:-1])
        parts = {name: expression(depth - 1) for name in "ab"}
        return "(" + re.sub(r"\b[ab]\b", lambda name: parts[name[0]], form) + ")"

    features, columns, names, terms = [], {}, ["a", "b"], []
    for name in "ab":
        odd = some(fill=random.choice(["1", "0.5"]), special={"1": vector()}, min=-2.9, max=2.9)
        features.append({"name": name, **weighed(), **odd})
        columns[name] = [random.choice([None, math.nan, 1.0, 0.0, 1.5, -999.0, *vector(20)]) for _ in range(40)]
    for name in "cd":
        categories = {key: vector() for key in "uvw"}
        features.append({"name": name, "categories": categories, **some(unknown=vector(), fill="v", missing=vector())})
        columns[name] = random.choices([*"uvw" * 6, "U ", "z", None], k=40)
    for place in range(random.randint(0, 3)):
        terms.append({"name": f"t{place}", "value": expression(2), **weighed(), **some(group="a")})
        names.append(f"t{place}")
    keys = {"features": features, "terms": terms, "bias": vector(), **some(empty=["-999"])}
    keys["layers"] = [
        {
            "activation": random.choice(["relu", "sigmoid", "tanh", "identity"]),
            "weights": [vector(width) for _ in range(inputs)],
            "bias": vector(width),
        }
        for inputs, width in pairwise(widths)
    ]
    if widths[-1] > 1:
        keys |= {"classes": list("pqr"[: widths[-1]]), "link": random.choice([None, "softmax", "sigmoid", "exp"])}
    else:
        keys["link"] = random.choice([None, *LINKS, {"prediction": "score * a"}])
        keys["decision"] = {
            "when": f"score {random.choice(['<', '<=', '>', '>='])} {number()}",
            "then": "y",
            "else": "n",
        }
    return schema_of(id="id", **keys), table_of(**columns)
