"""`verify` with terms, and with every kind of link. Production is written out in NumPy."""

import numpy as np
import pytest
from in_process import schema_of
from productions import cause, printed, verified
from scipy.stats import norm

RANDOM = np.random.default_rng(0)
ROWS = {
    "age": RANDOM.integers(18, 80, 400),
    "income": RANDOM.uniform(20, 90, 400).round(1),
    "debt": np.where(RANDOM.random(400) < 0.1, np.nan, RANDOM.uniform(1, 150, 400).round(1)),
    "region": RANDOM.choice(["north", "south"], 400),
    "years": RANDOM.uniform(0.5, 9, 400).round(2),
}
KEYS = {
    "features": [
        {"name": "age", "weight": 0.01},
        {"name": "income"},
        {"name": "debt", "fill": "30"},
        {"name": "region", "categories": ["north", "south"]},
        {"name": "years"},
    ],
    "terms": [
        {"value": "log(income)", "weight": -0.4},
        {"name": "ratio", "value": "debt / income", "weight": 0.2},
        {"name": "over_60", "value": "max(age - 60, 0)"},
        {"value": "over_60 ** 2", "weight": 0.001, "group": "age"},
        {"name": "south", "value": 'years * (region == "south")', "weight": 0.05},
    ],
    "bias": 0.3,
}
SOUTH = ROWS["region"] == "south"
LINKS = {
    "none": (None, "score", lambda score: score),
    "probit": ("probit", "probability", norm.cdf),
    "cloglog": ("cloglog", "probability", lambda score: 1 - np.exp(-np.exp(score))),
    "inverse": ("inverse", "prediction", lambda score: 1 / score),
    "survival": (
        {"probability": '1 - {"north": 0.9, "south": 0.7}[region] ** exp(score)'},
        "probability",
        lambda score: 1 - np.where(SOUTH, 0.7, 0.9) ** np.exp(score),
    ),
}


def parts(fill=30, log=np.log, divide=np.divide, **cells):
    age, income, debt, _, years = (ROWS | cells).values()
    return {
        "age": 0.01 * age + 0.001 * np.maximum(age - 60, 0) ** 2,
        "log(income)": -0.4 * log(income),
        "ratio": 0.2 * divide(np.nan_to_num(debt, nan=fill), income),
        "south": 0.05 * years * SOUTH,
    }


def score(**bugs):
    return 0.3 + sum(parts(**bugs).values())


BUGS = {
    "none": (score(), None),
    "swap": (score(age=ROWS["income"], income=ROWS["age"]), ("permutation", ["age", "income"])),
    "cycle": (
        score(age=ROWS["income"], income=ROWS["years"], years=ROWS["age"]),
        ("permutation", ["age", "income", "years"]),
    ),
    "unit": (score(income=ROWS["income"] * 12), ("scale", ["income"])),
    "odd unit": (score(age=ROWS["age"] * 1.07), ("scale", ["age"])),
    "a year older": (score(age=ROWS["age"] + 1), ("transform", ["age"])),
    "dropped": (score() - parts()["age"], ("scale", ["age"])),
    "bias": (score() + 0.123, ("bias", [])),
    "fill": (score(fill=55), ("missing", ["debt"])),
    "weights": (score() + 0.1 * parts()["ratio"] - 0.3 * parts()["south"], ("weights", ["ratio", "south"])),
}


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_acts_on_features_and_the_terms_follow(bug, link):
    (scores, expected), (key, column, apply) = BUGS[bug], LINKS[link]
    assert cause(schema_of(**KEYS, link=key), ROWS | {column: printed(apply(scores), ".5f")}) == expected


def test_a_decision_on_a_link_of_ones_own():
    key, column, apply = LINKS["survival"]
    schema = schema_of(**KEYS, link=key, decision={"when": "probability >= 0.15", "then": "treat", "else": "wait"})

    def log(scores):
        return ROWS | {
            column: printed(apply(scores), ".4f"),
            "decision": np.where(apply(scores) >= 0.15, "treat", "wait"),
        }

    assert verified(schema, log(score()))[0] == ()
    (finding,), mismatch = verified(schema, log(score() - 0.3))
    flips = (log(score())["decision"] != log(score() - 0.3)["decision"]).sum()
    assert (finding.cause.kind, mismatch.flips) == ("bias", pytest.approx(flips, abs=1))


def test_contributions_go_by_the_models():
    log = ROWS | {"score": score()} | {f"c_{name}": part for name, part in parts().items()}
    assert cause(schema_of(**KEYS), log, contributions="c_{}") is None
    log |= {"c_ratio": log["c_south"], "c_south": log["c_ratio"]}
    assert cause(schema_of(**KEYS), log, contributions="c_{}") == ("permutation", ["ratio", "south"])


def test_what_goes_unchecked_is_a_contribution():
    terms = [{"value": f"b ** {power}", "weight": 0.1, "group": "curve"} for power in (2, 3)]
    schema, a = schema_of(features=[{"name": "a", "weight": 2}, {"name": "b"}], terms=terms), np.arange(20)
    (finding,), _ = verified(schema, {"a": a, "b": a % 2, "score": 2 * a})
    assert (finding.rule, finding.columns) == ("log-unchecked", ("curve",))


@pytest.mark.parametrize(
    ("scores", "name", "words"),
    [
        (score(log=np.log10), "log(income)", "has log10 for log"),
        (score(divide=np.floor_divide), "ratio", "divides in whole numbers"),
        (score(years=np.log1p(ROWS["years"])), "years", "takes log1p of years"),
    ],
)
def test_another_function(scores, name, words):
    (finding,), _ = verified(schema_of(**KEYS), ROWS | {"score": printed(scores, ".4f")})
    assert (finding.cause.kind, finding.cause.features, words in finding.message) == ("transform", (name,), True)


def test_a_unit_under_a_logarithm_is_not_taken_for_a_bias():
    schema = schema_of(features=[{"name": "income"}], terms=[{"value": "log(income)", "weight": 2}])
    assert cause(schema, {"income": ROWS["income"], "score": 2 * np.log(ROWS["income"] * 12)}) == ("scale", ["income"])


def test_a_loading_and_a_mistyped_level_are_named_in_an_actuary_s_words():
    terms = [{"value": "{4: 0, 5: 0.2, 6: 0.35}[min(power, 6)]", "weight": 1}, {"value": "log(years)", "weight": 1}]
    schema = schema_of(features=[{"name": "power"}, {"name": "years"}], terms=terms, bias=-2, link="exp")
    rows = {"power": 4 + ROWS["age"] % 4, "years": ROWS["years"]}

    def message(levels, loading):
        prediction = loading * rows["years"] * np.exp(np.array(levels)[rows["power"] - 4] - 2)
        return verified(schema, rows | {"prediction": printed(prediction, ".6f")})[0][0].message

    assert "has the prediction multiplied by 1.05" in message([0, 0.2, 0.35, 0.35], 1.05)
    assert "where power is '5'" in message([0, 0.02, 0.35, 0.35], 1)
