"""Reads a call in a term's name, such as `I(age^2)` or `np.log(income)`, for the translator of R's formulas."""

import ast
import re
import warnings
from collections.abc import Callable

from dotscore_cli.convert.formula.calls import is_test
from dotscore_cli.convert.r.variables import RVariables, Syntax
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Expression, call
from dotscore_cli.schema.parse import SYMBOLS
from dotscore_cli.schema.wording import quoted

TOKEN = re.compile(
    r"""`(?P<ticked>[^`]+)`|Q\((?P<mark>['"])(?P<quoted>.+?)(?P=mark)\)|'[^']*'|"[^"]*"|\.?\d[\w.]*"""
    r"|(?P<name>[^\W\d][\w.]*(?:::\w+)?)(?P<before>\(| ?=(?!=))?|[\^&|]|!(?!=)"
)
AS_PYTHON = {"^": "**", "&": " and ", "|": " or ", "!": " not ", "TRUE": "True", "FALSE": "False", "True": "True"}
OPERATORS = SYMBOLS | {ast.USub: "-", ast.Pow: "^", ast.And: "&", ast.Or: "|", ast.Not: "!"}  # as R spells them
# R's names for the functions of NumPy and Stata.
IN_R = {"ln": "log", "power": "^", "minimum": "pmin", "maximum": "pmax", "where": "ifelse", "ceil": "ceiling"}
RAW_POLYNOMIAL = re.compile(r"poly\((?P<x>.+), (?:degree = )?\d+, raw = T(?:RUE)?\)(?P<power>\d+)")
# The calls that keep constants from the training rows.
LACKING = (
    (re.compile(r"\b(ns|bs|cr|cc|te|rcs|pspline|s)\("), "a spline, whose knots"),
    (re.compile(r"\bpoly\("), "an orthogonal polynomial, whose constants"),
    (re.compile(r"\b(scale|center|standardize|mean|sd|std|median)\("), "centred or scaled, by constants that"),
    (re.compile(r"\bq?cut\("), "cut into bins, whose exact edges"),
)
ITSELF = "Import the fitted model itself: save it with saveRDS in R, or with result.save in statsmodels."


def tree_of(text: str, level: str | None, spelled: Callable[[str], str]) -> Expression:
    """`level` is the TRUE or FALSE of a test. `spelled` gives the data's name for a column."""
    source = f"({raw['x']})^{raw['power']}" if (raw := RAW_POLYNOMIAL.fullmatch(text)) else text
    for pattern, what in LACKING:
        if pattern.search(source):
            raise DotscoreError(f"the term {quoted(text)} is {what} the table lacks. {ITSELF}")
    if text.startswith("offset("):
        raise DotscoreError(f"the term {quoted(text)} is an offset, which has no coefficient. Give it with --offset.")
    if text.startswith("C("):
        raise DotscoreError(f"the term {quoted(text)} has a contrast that is not known here. {ITSELF}")
    names: list[str] = []

    def as_python(token: re.Match[str]) -> str:
        """R's names may hold dots, or be Python's keywords, so each gives way to its place in `names`."""
        if token[0] in AS_PYTHON or not (name := token["ticked"] or token["quoted"] or token["name"]):
            return AS_PYTHON.get(token[0], token[0])
        names.append(name)
        return f"_{len(names) - 1}{token['before'] or ''}"

    def syntax(node: ast.expr) -> Syntax:
        match node:
            case ast.Constant(str() | int() | float() as value):
                return Syntax(text, value=[value])
            case ast.Name(place):
                return Syntax(text, column=spelled(names[int(place[1:])]))
            case ast.BinOp(a, operator, b) | ast.Compare(a, [operator], [b]) | ast.BoolOp(operator, [a, b]):
                return Syntax(text, call=OPERATORS[type(operator)], arguments=(syntax(a), syntax(b)))
            case ast.UnaryOp(operator, a):
                return Syntax(text, call=OPERATORS[type(operator)], arguments=(syntax(a),))
            case ast.Call(ast.Name(place), arguments, keywords):
                function = re.sub(r"^(np|numpy|math)\.", "", names[int(place[1:])])
                options = {names[int(str(each.arg)[1:])]: syntax(each.value) for each in keywords}
                operands = tuple(map(syntax, arguments))
                if function == "square":
                    function, operands = "^", (*operands, Syntax(text, value=[2]))
                return Syntax(text, call=IN_R.get(function, function), arguments=operands, options=options)
        raise SyntaxError

    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = syntax(ast.parse(TOKEN.sub(as_python, source).strip(), mode="eval").body)
        tree = RVariables([], names).tree(parsed)
    except (SyntaxError, LookupError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        raise DotscoreError(f"the term {quoted(text)} cannot be read. {ITSELF}") from error
    if level and not is_test(tree):  # NumPy's sum of two tests is a test
        tree = call("!=", tree, 0)
    return call("not", tree) if level in ("FALSE", "False") else tree
