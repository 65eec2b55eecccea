"""Turns the variables of an R formula, as fit.R describes them, into factors."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from msgspec import Struct

from dotscore_cli.convert.formula import calls, factors
from dotscore_cli.convert.formula.calls import applied, is_test, no_constants, unknown
from dotscore_cli.convert.formula.factors import Columns, Cut, Factor
from dotscore_cli.convert.trees import among, joined
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Constant, Expression, Name, call
from dotscore_cli.schema.wording import plain

TEMPLATES = {
    **calls.TEMPLATES,
    **dict.fromkeys(("(", "I", "offset"), "a"),
    "^": "a ** b",
    "!": "not a",
    "%/%": calls.QUOTIENT,
    "%%": calls.REMAINDER,
    "xor": "(a != 0) != (b != 0)",
    "abs": "abs(a)",
    "ceiling": "ceil(a)",
    "pmin": "min(a, b)",
    "pmax": "max(a, b)",
    "ifelse": "b if a else c",
    "is.na": "is_empty(a)",
    "plogis": "1 / (1 + exp(-a))",
    "qlogis": "log(a / (1 - a))",
    "asinh": "sign(a) * log(abs(a) + sqrt(a ** 2 + 1))",
}
# These only choose the order of the levels or their contrasts, and the fit has both.
SAME_LEVELS = ("factor", "ordered", "as.factor", "as.ordered", "as.character", "relevel", "droplevels", "C", "I", "(")


class Syntax(Struct, frozen=True):
    """A constant `value`, a `column`, or a `call`."""

    text: str
    value: Any = None
    column: str | None = None
    call: str | None = None
    arguments: tuple["Syntax", ...] = ()
    options: dict[str, "Syntax"] = {}
    basis: list[list[float]] | None = None  # of ns, at its knots
    labels: tuple[str, ...] = ()  # of cut, for each interval

    def option(self, name: str, default: Any = None) -> Any:
        if name not in self.options:
            return default
        if (value := self.options[name].value) is None:
            raise no_constants(self.text, f"Write out {name} in the formula, in place of {self.options[name].text}")
        return value


class Variable(Struct, frozen=True):
    text: str
    kind: str | None
    syntax: Syntax
    levels: tuple[str | None, ...] = ()
    contrasts: list[list[float]] | None = None


class RVariables:
    def __init__(self, variables: Sequence[Variable], numeric: Sequence[str]) -> None:
        """`numeric` has the columns that are known to hold numbers."""
        self.columns, self._numeric = Columns(), numeric
        self._logical = {each.syntax.column for each in variables if each.kind == "logical"}

    def factor(self, variable: Variable, full: bool) -> Factor:
        """With `full`, a column for each level in place of the contrasts."""
        if variable.kind == "other":
            raise DotscoreError(f"{variable.text} is a date, or of a class of its own. Store it as a number.")
        if not variable.levels:
            return self._numbers(variable.syntax)
        if len(levels := [level for level in variable.levels if level is not None]) < len(variable.levels):
            raise DotscoreError(f"{variable.text} has NA as a level. Give that level a name, and fit again.")
        if not full and variable.contrasts is None:
            raise DotscoreError(f"the model has lost the contrasts of {variable.text}. Save it whole.")
        indicators = self._indicators(variable.syntax, levels)
        return indicators if full else indicators.coded(np.array(variable.contrasts))

    def stratum(self, node: Syntax, label: str) -> Expression:
        """The test for a label such as `sex=1, stage=II`, in which the names may be left out."""
        if len(cells := label.split(", ") if node.arguments[1:] else [label]) != len(node.arguments):
            raise unknown("strata whose levels hold commas", node.text)
        if not all(map(self._is_column, node.arguments)):
            raise unknown("strata of anything but columns", node.text)
        levels = ((x, cell.removeprefix(f"{x.text}=").rstrip()) for x, cell in zip(node.arguments, cells, strict=True))
        return joined("and", [self._indicators(x, [level]).parts[0] for x, level in levels])

    def _is_column(self, node: Syntax) -> bool:
        return node.column is not None or (node.call in SAME_LEVELS and self._is_column(node.arguments[0]))

    def _indicators(self, node: Syntax, levels: Sequence[str]) -> Factor:
        match node:
            case Syntax(column=str(name)):
                return self.columns.indicators(Name(name), levels)
            case Syntax(call="factor" | "ordered", arguments=(inner,), options={"labels": _}):
                keys, labels = node.option("levels"), node.option("labels")
                if keys is None or len(keys) != len(labels):
                    raise no_constants(node.text, "Give the levels too, with a label for each")
                if inner.column is None:
                    raise unknown("labels on anything but a column", node.text)
                relabelling = dict(zip(map(_spelled, keys), map(_spelled, labels), strict=True))
                return self.columns.relabelled(Name(inner.column), relabelling, levels)
            case Syntax(call=function, arguments=(inner, *_)) if function in SAME_LEVELS:
                return self._indicators(inner, levels)
            case Syntax(call="cut", arguments=(inner,)):
                if not node.labels:
                    raise no_constants(node.text, "Give the breaks as numbers, as in cut(x, c(0, 30, 60, Inf))")
                (right,), (closed,) = node.option("right", [True]), node.option("include.lowest", [False])
                cut = Cut(self.tree(inner), sorted(map(float, node.option("breaks"))), node.labels, right, closed)
                return self.columns.indicators(cut, levels)
            case Syntax(call="strata"):
                return Factor.of(*(self.stratum(node, level) for level in levels))
        return self.columns.indicators(self.tree(node), levels)

    def _numbers(self, node: Syntax) -> Factor:
        match node:
            case Syntax(call="scale", arguments=(inner,)):
                (center,), (scale,) = node.option("center", [True]), node.option("scale", [True])
                if center is not True and scale is not True:
                    return Factor.of(factors.standardised(self.tree(inner), center or None, scale or None))
            case Syntax(call="poly"):
                return self._polynomial(node)
            case Syntax(call="ns" | "bs", arguments=(inner,), options={"Boundary.knots": Syntax(value=[_, _] as ends)}):
                x, knots = self.tree(inner), sorted(map(float, [*ends, *node.option("knots")]))
                if node.call == "ns":
                    return factors.natural_spline(x, knots, np.array(node.basis))
                return factors.b_spline(x, knots, node.option("degree")[0], node.option("intercept")[0])
        return Factor.of(self.tree(node))

    def _polynomial(self, node: Syntax) -> Factor:
        trees = [self.tree(argument) for argument in node.arguments if argument.value is None]
        if node.option("raw", [False])[0]:
            (degree,) = node.arguments[-1].value or node.option("degree", [1])
            return factors.crossed([factors.powers(tree, int(degree)) for tree in trees])
        constants = node.option("coefs")
        if len(constants := [constants] if isinstance(constants, dict) else constants or []) != len(trees):
            raise no_constants(node.text, "Write the degree as a number")
        recurrences = ((np.ravel(each["alpha"]).tolist(), each["norm2"][1:]) for each in constants)
        return factors.crossed([factors.orthogonal(x, *each) for x, each in zip(trees, recurrences, strict=True)])

    def tree(self, node: Syntax) -> Expression:
        match node:
            case Syntax(column=str(name)):
                return self.columns.flag(name, "FALSE", "TRUE") if name in self._logical else Name(name)
            case Syntax(value=[str(text)]):
                return Constant(text)
            case Syntax(value=[int(number) | float(number)]) if math.isfinite(number):
                return Constant(float(number))
            case Syntax(call=None):
                raise DotscoreError(f"the model has {node.text} where one number or a column is due. Name a column.")
            case Syntax(call="$" | "[" | "[["):
                advice = "Name plain columns, with the data frame in data=, and fit again."
                raise DotscoreError(f"the model has {node.text}, which predict cannot find in new rows. {advice}")
            case Syntax(call="scale" | "poly" | "ns" | "bs"):
                raise no_constants(node.text, f"Make {node.call} a term by itself, with no package's name before it")
            case Syntax(call="%in%", arguments=(inner, Syntax(value=[*keys]))) if None not in keys:
                return among(self.tree(inner), [key if isinstance(key, str) else float(key) for key in keys])
            case (
                Syntax(call="log", arguments=(inner, base))
                | Syntax(call="log", arguments=(inner,), options={"base": base})
            ):
                return call("/", call("log", self.tree(inner)), call("log", self.tree(base)))
        function = node.call or ""
        if function not in (*TEMPLATES, "as.numeric", "as.integer", "as.double") or node.options:
            raise unknown(function + " with these arguments" * (function in TEMPLATES), node.text)
        arguments = [self.tree(argument) for argument in node.arguments]
        match function, arguments:
            case "-", [x]:
                return call("negate", x)
            case "+", [x]:
                return x
            case "pmin" | "pmax", _:
                return reduce(lambda *pair: applied(TEMPLATES, function, pair, node.text), arguments)
            case "as.numeric" | "as.integer" | "as.double", [x]:
                if isinstance(x, Name) and x.name not in self._numeric:  # a factor would give the places of its levels
                    raise unknown(f"whether {x.name} was a factor, or in what order", node.text)
                return x if is_test(x) or function != "as.integer" else applied(TEMPLATES, "trunc", [x], node.text)
        return applied(TEMPLATES, function, arguments, node.text)


def _spelled(value: str | float) -> str:
    return str(value).upper() if isinstance(value, bool) else value if isinstance(value, str) else plain(value)
