"""`init --weights` on raw columns: the warning of a swamped score, `--scale`, and names for ids."""

import csv
import statistics

import pytest
import yaml
from in_process import saved
from pytest import approx  # noqa: PT013

from dotscore_cli.commands.init.job import draft_schema
from dotscore_cli.commands.init.survey import survey

VENDORS = "vendor,price,quality,days\nAcme Ltd,48000,9,10\nBolt & Sons,92000,6,30\nCorex,51000,8,14\nDyna,67000,7,21\n"
COLUMNS = {"price": [48000, 92000, 51000, 67000], "quality": [9, 6, 8, 7], "days": [10, 30, 14, 21]}


def drafted(data, weights=None, scale=False, ignore=()):
    with saved(data, piece_size=64 if len(data) < 2000 else 1 << 20) as rows, saved(f"name,weight\n{weights}") as sheet:
        return draft_schema(rows, survey(rows), weights and sheet.sources[0], None, ignore, scale)


def swamped(*arguments):
    return any("swamp" in warning for warning in drafted(*arguments).warnings)


def test_following_the_advice_makes_the_best_vendor_win(shell):
    def winner(weights, *flags):
        sheet = shell.write("weights.csv", f"name,weight\n{weights}")
        made = shell.run("init", "-", "--weights", sheet, "-o", "schema.yaml", *flags, stdin=VENDORS.encode())
        return made.err, shell.score(VENDORS, "--pick", "highest", "--limit", 1).column("vendor")

    warned, dearest = winner("price,1\nquality,50\ndays,2\n")
    sds = [weight * statistics.pstdev(cells) for weight, cells in zip((1, 50, 2), COLUMNS.values(), strict=True)]
    assert (dearest, f"price {sds[0] / sum(sds):.1%}" in warned) == (["Bolt & Sons"], True)
    assert ("--scale" in warned, "negative" in warned) == (True, True)

    told, best = winner("price,-30\nquality,50\ndays,-20\n", "--scale", "--force")
    assert (best, "warning" in told) == (["Acme Ltd"], False)
    assert "quality 50.0%, price 30.0% and days 20.0%" in told
    assert "More price or days lowers the score" in told
    for feature in yaml.safe_load((shell.folder / "schema.yaml").read_text())["features"]:
        cells = COLUMNS[feature["name"]]
        assert [feature["center"], feature["scale"]] == approx([statistics.mean(cells), statistics.pstdev(cells)], 1e-3)


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ("price,-0.4\nquality,0.6\n", True),
        ("price,0.333\nquality,0.333\ndays,0.333\n", True),
        ("price,12.5\nquality,3\nbias,10\n", True),
        ("price,0.3\ndays,300\nquality,200\n", True),
        ("price,-0.0001\nquality,1\ndays,-0.1\n", False),
        ("quality,95\ndays,0.1\n", False),
        ("price,2\n", False),
        ("price,0.9731\nquality,12.04\n", False),
        ("price,0.97\nquality,1.3\ndays,-0.4\n", False),
        ("price,12\nquality,18\n", True),
        ("(Intercept),3\nprice,1\nquality,12\n", False),
    ],
)
def test_only_weights_that_ignore_the_units_are_warned_of(weights, expected):
    assert swamped(VENDORS, weights) == expected


def test_a_rare_flag_may_have_a_great_weight():
    assert not swamped("visits,fraud\n" + "0,0\n30,0\n" * 200 + "5,1\n", "visits,1\nfraud,-20\n")


@pytest.mark.parametrize("digits", [2, 17])
def test_real_fitted_coefficients_raise_no_alarm(credit, digits):
    features = [each for each in yaml.safe_load(credit[0].read_text())["features"] if "weight" in each]
    weights = "".join(f"{each['name']},{each['weight'] / each['scale']:.{digits}g}\n" for each in features)
    assert not swamped(credit[1].read_text(), weights)
    assert swamped(credit[1].read_text(), "".join(f"{name},1\n" for name, _ in csv.reader(weights.splitlines())))


def test_scale_passes_over_gaps_and_says_what_it_could_not_scale():
    draft = drafted("a,b,c\n1,5,\n3,5,2.5\n8,5,4.5\n", scale=True)
    assert [(each.origin, each.scale) for each in draft.schema.features] == [(4, 2.944), (0, 1), (3.5, 1)]
    assert "no spread in b" in draft.warnings[-1]
    assert "look fitted" in drafted(VENDORS, "price,0.9731\nquality,12.04\n", scale=True).warnings[-1]


@pytest.mark.parametrize(
    ("header", "rows", "ignore", "expected"),
    [
        ("Company name", ["Acme Ltd", "Corex"], (), "Company name"),
        ("vendor,ref", ["Acme,v-1", "Corex,v-2"], (), "ref"),
        ("vendor,town", ["Acme,Leeds", "Corex,York"], ("vendor",), "town"),
        ("vendor", [*(f"Firm {chr(65 + n)}" for n in range(26)), "Firm A"], (), None),
        ("vendor", ["Acme", "", "Corex"], (), None),
        ("notes", ["Call back", "Left voicemail"], (), None),
        ("contact", ["a@example.com", "b@example.com"], (), None),
    ],
)
def test_unique_names_are_the_id_if_nothing_else_is(header, rows, ignore, expected):
    data = f"{header},x\n" + "".join(f"{row},0.5\n" for row in rows)
    assert drafted(data, "x,1\n", ignore=ignore).schema.id == expected
