"""The step that turns weighted trees into features and terms: it reads well, and changes no score."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from dotscore_cli.convert.fold.entries import Input, Weighed
from dotscore_cli.convert.fold.layer import folded
from dotscore_cli.convert.trees import among, filled
from dotscore_cli.core.model import Model
from dotscore_cli.scan.plan import assess_typed
from dotscore_cli.schema.expression import Name, call
from dotscore_cli.schema.parse import parse
from dotscore_cli.schema.types import Bin, Feature, Schema, Term
from dotscore_cli.schema.validate import validate

INPUTS = [Input("x"), Input("y"), Input("g", ("a", "b", "c"), lenient=True)]


def fold(*entries, group=None):
    trees = ((parse(tree) if isinstance(tree, str) else tree, weight) for tree, weight in entries)
    return folded(INPUTS, [Weighed(tree, np.array([float(weight)]), group) for tree, weight in trees], np.zeros(1))


def test_an_imputer_a_scaler_and_an_indicator_are_one_feature():
    made = fold((call("/", call("-", filled(Name("x"), 4.0), 10), 2), 3), ("is_empty(x)", 0.5))
    assert (made.features, made.terms) == ((Feature("x", 3.0, 10.0, 2.0, fill="4", missing=0.5),), ())


def test_steps_are_bins_and_equalities_are_codes():
    made = fold(("x >= 1", 2), ("(x - 1) / 2 > 2", 3), ("x == -9", 7), ("y if y != 99 else 5", 2))
    assert made.features == (
        Feature("x", bins=(Bin(0.0, below=1.0), Bin(2.0, upto=5.0), Bin(5.0)), special={"-9": 7.0}),
        Feature("y", 2.0, special={"99": 10.0}),
    )


def test_steps_with_no_value_are_a_range_at_the_ends_and_a_term_between():
    assert fold(("1 / 0 if x < 0 else 2 if x < 5 else 3", 1), ("y", 2), ("0 if y <= 9 else 1 / 0", 1)).features == (
        Feature("x", bins=(Bin(2.0, below=5.0), Bin(3.0)), min=0.0),
        Feature("y", 2.0, max=9.0),
    )
    for holed in ("2 if x < 0 else 1 / 0 if x < 5 else 3", "1 / 0 if x == 9 else x"):
        assert fold((holed, 1)).terms == (Term(value=holed, weight=1.0, group="x"),)


def test_tests_of_a_filled_category_are_its_weights():
    cell = filled(Name("g"), "b")
    (feature,) = fold((among(cell, ["b"]), 2), (among(cell, ["b", "c"]), 1)).features
    assert feature == Feature("g", categories={"a": 0.0, "b": 3.0, "c": 1.0}, unknown=0.0, fill="b")


def test_the_rest_are_terms_and_a_basis_is_one_spline():
    basis = [("spline(y, {0: 0, 1: 1, 2: 0})", 3), ("spline(y, {0: 0, 1: 0, 2: 1})", 4)]
    made = fold(("x", 1), ("(log(x) - 2) / 4", 2), ('x * (g == "a")', 5), *basis)
    assert made.features == (Feature("x", 1.0), Feature("y"), Feature("g", categories=("a", "b", "c"), unknown=0.0))
    assert made.terms == (
        Term(value='x * (g == "a")', weight=5.0),
        Term(value="log(x)", weight=2.0, center=2.0, scale=4.0, group="x"),
        Term(value="spline(y, {0: 0, 1: 3, 2: 4})", weight=1.0, group="y"),
    )


TREES = st.recursive(
    st.sampled_from(
        ["x", "x", "y", "(2 if is_empty(x) else x)", 'g == "a"', "is_empty(g)", '{"a": 2, "b": 3}[g]', "is_empty(x)"]
    ),
    lambda inner: st.one_of(
        st.builds("({}) {} {}".format, inner, st.sampled_from("+ - * / < >= > == !=".split()), st.sampled_from("123")),  # noqa: SIM905
        st.builds("({}) {} ({})".format, inner, st.sampled_from("+-*"), inner),
        st.builds("({}) if ({}) else 4".format, inner, inner),
        st.builds("7 if is_empty({0}) else ({0})".format, inner),
        st.builds("sqrt({})".format, inner),
    ),
    max_leaves=4,
)
ROWS = [{"x": x, "y": y, "g": g} for x in (None, *"0123", "2.5", "-1") for y in (None, "2") for g in (None, *"abcz")]


@given(
    st.lists(st.tuples(TREES, st.sampled_from([1, -2, 0.5])), min_size=1, max_size=4),
    st.sampled_from([None, "x", "all"]),
)
def test_folding_changes_no_score(entries, group):
    made = fold(*entries, group=group)
    columns = (Feature("x"), Feature("y"), Feature("g", categories=("a", "b", "c"), unknown=0.0))
    terms = tuple(Term(name=f"t{n}", value=tree, weight=float(weight)) for n, (tree, weight) in enumerate(entries))
    plain = Schema(1, "", columns, terms=terms)
    schema = structs.replace(plain, features=made.features, terms=made.terms, bias=made.bias)
    if not schema.features:
        return
    validate(schema)
    ours, due = assess_typed(Model(schema), ROWS), assess_typed(Model(plain), ROWS)
    assert ours.bad.tolist() == due.bad.tolist()
    assert ours.rows.scored.scores[due.good] == pytest.approx(due.rows.scored.scores[due.good], abs=1e-9)
