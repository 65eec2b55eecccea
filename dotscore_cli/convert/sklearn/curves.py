"""NumPy's functions, power transforms and splines as trees, for a pipeline's columns and for its target."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special, stats
from scipy.interpolate import BSpline

from dotscore_cli.convert.columns import (
    Column,
    Derived,
    Operation,
    StepError,
    applied,
    blended,
    bounded,
    computed,
    usually,
)
from dotscore_cli.convert.converted import Range
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.expression import Call, Constant, Expression, Items, call

Build = Callable[[Expression], Expression]
EPSILON = np.finfo(np.float64).eps
RISING: dict[Any, Build] = {
    **{getattr(np, name): partial(call, name) for name in ("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt")},
    special.log1p: partial(call, "log1p"),
    special.expm1: partial(call, "expm1"),
    **dict.fromkeys((np.exp2, special.exp2), partial(call, "**", 2)),
    special.exp10: partial(call, "**", 10),
    np.negative: partial(call, "negate"),
    np.cbrt: lambda x: call("*", call("sign", x), call("**", call("abs", x), 1 / 3)),
    np.tanh: lambda x: call("-", call("*", 2, _sigmoid(call("*", 2, x))), 1),
    np.arcsinh: lambda x: call(
        "*", call("sign", x), call("log", call("+", call("abs", x), call("sqrt", call("+", call("**", x, 2), 1))))
    ),
    special.expit: lambda x: _sigmoid(x),
}
OTHERS: dict[Any, Build] = {
    **{getattr(np, name): partial(call, name) for name in ("abs", "sign", "floor", "ceil")},
    np.fabs: partial(call, "abs"),
    np.square: lambda x: call("**", x, 2),
    np.reciprocal: partial(call, "/", 1),
    special.logit: lambda x: call("log", call("/", x, call("-", 1, x))),
}
LOWEST = {np.log: 0, np.log2: 0, np.log10: 0, np.sqrt: 0, np.log1p: -1, special.log1p: -1}


def _sigmoid(x: Expression) -> Expression:
    """Held back from where `exp` overflows."""
    return call("/", 1, call("+", 1, call("exp", call("min", call("negate", x), 700))))


def function_applied(column: Column, function: Any, arguments: Mapping[str, Any] | None) -> Column:
    if function is None or (not arguments and function in (np.asarray, np.array, np.positive)):
        return column
    if function is np.clip and arguments and arguments.keys() <= {"a_min", "a_max", "min", "max"}:
        bounds = {"max" if key.endswith("min") else "min": bound for key, bound in arguments.items()}
        if all(bound is None or np.isscalar(bound) for bound in bounds.values()):
            for name in sorted(name for name, bound in bounds.items() if bound is not None and np.isfinite(bound)):
                column = applied(column, name, bounds[name])
            return column
    if not arguments and isinstance(function, np.ufunc) and function in OTHERS:
        return Derived(OTHERS[function](column.tree), has_gaps=column.has_gaps)
    if not arguments and isinstance(function, np.ufunc) and function in RISING:
        if function in LOWEST:
            bounded(column, LOWEST[function])
        return computed(column, Operation(function, RISING[function]))
    name = getattr(function, "__name__", "a function") + " with arguments" * bool(arguments)
    raise StepError(
        f"applies {name}, and only a known NumPy function imports, such as np.log1p itself. "
        "Use one, or store the result as a column of the data."
    )


def powered(column: Column, step: Any, power: float) -> Column:
    """As SciPy writes them, which keeps the digits of a power near 0."""

    def raised(logarithm: Expression, by: float) -> Expression:
        return logarithm if abs(by) < EPSILON else call("/", call("expm1", call("*", by, logarithm)), by)

    def yeo_johnson(x: Expression) -> Expression:
        below = call("negate", raised(call("log1p", call("negate", x)), 2 - power))
        return call("if", call(">=", x, 0), raised(call("log1p", x), power), below)

    if step.method == "yeo-johnson":
        # Before 1.9, scikit-learn has a formula of its own, whose last bit decides a bin's edge.
        theirs = getattr(step, "_yeo_johnson_transform", stats.yeojohnson)
        return computed(column, Operation(lambda x: theirs(x, power).astype(x.dtype), yeo_johnson))
    bounded(column, 0)
    return computed(
        column, Operation(lambda x: special.boxcox(x, power).astype(x.dtype), lambda x: raised(call("log", x), power))
    )


def unpowered(x: Expression, method: str, power: float) -> Expression:
    def logarithm(raised: Expression, by: float) -> Expression:
        return raised if abs(by) < EPSILON else call("/", call("log1p", call("*", by, raised)), by)

    if method == "box-cox":
        return call("exp", logarithm(x, power))
    below = call("negate", call("expm1", logarithm(call("negate", x), 2 - power)))
    return call("if", call(">=", x, 0), call("expm1", logarithm(x, power)), below)


def spline_basis(step: Any, index: int, column: Column) -> list[Column]:
    fitted = step.bsplines_[index]
    spline = BSpline(fitted.t, fitted.c, fitted.k)  # which checks that they fit each other
    inner = spline.t[spline.k : len(spline.t) - spline.k].astype(np.float64)
    low, high, x, way = float(inner[0]), float(inner[-1]), column.tree, step.extrapolation
    if low == high:
        raise StepError("was trained on a column that has one value. Leave that column out.")
    usually(column, low, high)
    knots, coefficients = _clamped(spline, inner)
    inside = coefficients[[0, -1]]
    if way == "linear" and spline.k == 1 and index:  # after its first column, scikit-learn goes straight a knot early
        low, high = float(inner[1]), float(inner[-2])
        inside = spline([low, high])
    if way == "error":
        bounded(column, low, high)
    elif way == "periodic":
        turns = call("floor", call("/", call("-", x, low), high - low))
        x = call("-", x, call("*", high - low, turns))
    elif way == "continue" and (inner[1] == low or inner[-2] == high):
        raise StepError("has knots that are tied at an end, beyond which it has no curve to continue. Use fewer knots.")
    elif way != "continue":
        x = call("clip", x, low, high)
    trees = [call("bspline", x, _items(knots), _items(each)) for each in coefficients.T]
    ends = _ends(spline, way, column.tree, (low, high), inside)
    trees += ends
    if getattr(step, "handle_missing", None) == "zeros":
        trees = [call("if", call("is_empty", column.tree), 0, tree) for tree in trees]
    basis: list[Column] = [Derived(tree) for tree in trees]
    return blended(basis, np.vstack([np.eye(coefficients.shape[1]), *ends.values()])) if ends else basis


def _ends(spline: Any, way: str, x: Expression, ends: Range, inside: Floats) -> dict[Call, Floats]:
    """What each of the basis gains at the ends and beyond, where `inside` has its values just within them."""
    if way not in ("constant", "linear"):
        return {}
    # Only a few of the basis are carried on, and where knots are tied at an end, those are not the ones in use.
    carried = np.arange(inside.shape[1]) < spline.k + (way == "linear" and spline.k <= 1)
    (low, high), masks = ends, np.array([carried, carried[::-1]])
    tests = call("<", x, low), call(">", x, high), call("==", x, high)
    gains = dict(zip(tests, [*(spline(ends) * masks - inside), spline(high) - inside[1]], strict=True))
    if way == "linear":
        hinges = call("min", call("-", x, low), 0), call("max", call("-", x, high), 0)
        gains.update(zip(hinges, spline(ends, nu=1) * masks, strict=True))
    return {tree: gain for tree, gain in gains.items() if np.abs(gain).max() > 1e-11 * (tree in tests)}


def _clamped(spline: Any, inner: Any) -> tuple[Any, Any]:
    """scikit-learn's knots go on past the ends, and `bspline`'s stop there. Both make the same curves in between."""
    distinct, repeats = np.unique(inner, return_counts=True)
    degree, repeats[[0, -1]] = spline.k, 1
    knots = np.repeat(distinct, np.minimum(repeats, degree + 1))
    points = np.hstack([np.linspace(*piece, degree + 3)[1:-1] for piece in pairwise(distinct)])
    design = BSpline.design_matrix(points, np.pad(knots, degree, "edge"), degree).toarray()
    coefficients = np.linalg.lstsq(design, spline(points), rcond=None)[0]
    return knots, np.where(np.abs(coefficients) < 1e-13, 0, coefficients)


def _items(numbers: Any) -> Items:
    return Items(tuple(map(Constant, numbers.tolist())))
