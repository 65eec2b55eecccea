"""Turns the Python code of a formula's factor into a tree, or into a basis."""

import ast
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dotscore_cli.convert.formula import calls
from dotscore_cli.convert.formula.calls import applied, is_test, no_constants, unknown
from dotscore_cli.convert.formula.factors import Columns, Cut, Factor
from dotscore_cli.convert.trees import Key, among, filled
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Constant, Expression, Name, call
from dotscore_cli.schema.parse import SYMBOLS
from dotscore_cli.schema.wording import plain

Value = Expression | Factor | Cut
# A transform that keeps constants from training, as a function of its first argument.
Stateful = Callable[[Expression], Value]

TEMPLATES = {
    **calls.TEMPLATES,
    **dict.fromkeys(("I", "identity", "C"), "a"),
    **dict.fromkeys(("abs", "absolute", "fabs"), "abs(a)"),
    **dict.fromkeys(("isnan", "isna", "isnull"), "is_empty(a)"),
    **dict.fromkeys(("notna", "notnull"), "not is_empty(a)"),
    **dict.fromkeys(("**", "power", "pow"), "a ** b"),
    "//": calls.QUOTIENT,
    "%": calls.REMAINDER,
    "~": "not a",
    **dict.fromkeys(("negate", "negative"), "-a"),
    "between": "b <= a <= c",
    "square": "a ** 2",
    "reciprocal": "1 / a",
    "exp2": "2 ** a",
    "cbrt": "sign(a) * abs(a) ** (1 / 3)",
    "ceil": "ceil(a)",
    "minimum": "min(a, b)",
    "maximum": "max(a, b)",
    "divide": "a / b",
    "multiply": "a * b",
    "logical_and": "a and b",
    "logical_or": "a or b",
    "logical_not": "not a",
    "arcsinh": "sign(a) * log(abs(a) + sqrt(a ** 2 + 1))",
}
OPERATORS = SYMBOLS | {
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.Invert: "~",
    ast.UAdd: "I",
}
LIBRARIES = ("builtins", "numpy", "pandas", "patsy", "formulaic")


def spelled(level: Any) -> str:
    return plain(float(str(level))) if isinstance(level, float | np.floating) else str(level)


@dataclass(frozen=True)
class CodeReader:
    frame: Any  # the training data
    columns: Columns
    namespace: Mapping[str, Any]  # what the formula's other names stand for
    stateful: Callable[[ast.Call], Stateful | None]
    text: str  # the factor, as the formula has it
    aliases: Mapping[str, str] = field(default_factory=dict)  # the columns that the code calls by other names

    def column(self, name: str) -> Expression:
        if pd.api.types.infer_dtype(self.frame[name]) == "boolean":
            return self.columns.flag(name, "False", "True")
        return Name(name)

    def constant(self, node: ast.expr) -> Any:
        """Running this code is no further trust: the library has run it to build the model."""
        if self._reads_rows(node):
            raise no_constants(self.text, f"Write out {ast.unparse(node)} as numbers")
        try:
            return eval(ast.unparse(node), {}, self.namespace)
        except Exception as error:
            raise unknown(ast.unparse(node), self.text) from error

    def tree(self, node: ast.expr) -> Expression:
        if isinstance(value := self.value(node), Factor | Cut):
            raise unknown("a basis or a cut inside another function", self.text)
        return value

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(name) if self._reads_rows(node):
                return self.column(self.aliases.get(name, name))
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]) if name in self.frame:
                return self.column(name)
            case _ if not self._reads_rows(node):
                return Constant(self._key(self.constant(node)))
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return self._operated(operator, [self.tree(left), self.tree(right)])
            case ast.UnaryOp(operator, operand):
                return self._operated(operator, [self.tree(operand)])
            case ast.Call(_, [first, *_]) if transform := self.stateful(node):
                return transform(self.tree(first))
            case ast.Call(ast.Attribute(owner, method), arguments) if self._reads_rows(owner):
                return self._called(method, [owner, *arguments], node, is_method=True)
            case ast.Call(function, arguments):
                found = self.constant(function)
                home = getattr(found, "__module__", type(found).__module__)
                if str(home).partition(".")[0] not in LIBRARIES:
                    raise unknown(f"your own {ast.unparse(function)}", self.text)
                return self._called(getattr(found, "__name__", type(found).__name__), arguments, node, is_method=False)
        raise unknown(ast.unparse(node), self.text)

    def _reads_rows(self, node: ast.expr) -> bool:
        callees = {each.func for each in ast.walk(node) if isinstance(each, ast.Call)}
        names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        return any(
            name.id == "Q" if name in callees else self.aliases.get(name.id, name.id) in self.frame for name in names
        )

    def _key(self, value: Any) -> Key:
        if isinstance(value, str):
            return str(value)
        if isinstance(value, numbers.Real | np.bool_) and math.isfinite(value):
            return float(value)
        advice = "Name only columns of the data frame, and fit again."
        raise DotscoreError(f"the formula has {self.text}, which reads what is neither a column nor a number. {advice}")

    def _operated(self, operator: ast.AST, operands: list[Expression]) -> Expression:
        symbol, are_tests = OPERATORS.get(type(operator), type(operator).__name__), all(map(is_test, operands))
        if symbol in ("&", "|", "~") and not are_tests:
            raise unknown(f"{symbol} on numbers", self.text)
        # NumPy adds and multiplies booleans as booleans.
        symbol = {"+": "|", "*": "&"}.get(symbol, symbol) if are_tests else symbol
        return applied(TEMPLATES, symbol, operands, self.text)

    def _called(self, function: str, arguments: list[ast.expr], node: ast.Call, is_method: bool) -> Value:
        options = {keyword.arg or "": keyword.value for keyword in node.keywords}

        def given(*names: str) -> list[Any]:
            """The constants that follow the first argument, by place or by name."""
            if options.keys() - set(names) or len(arguments) > len(names) + 1:
                raise unknown(f"{function} with these arguments", self.text)
            nodes = dict(zip(names, arguments[1:], strict=False)) | options
            return [self.constant(nodes[name]) if name in nodes else None for name in names]

        match function, arguments:
            case "C", [first, *_]:  # the rest are its levels and contrasts, which the design has
                return self.value(first)
            case "cut", [first, *_]:
                return self._cut(self.tree(first), *given("bins", "right", "labels", "include_lowest"))
            case "qcut", _:
                raise no_constants(self.text, "Use pd.cut, with the breaks as numbers")
            case "isin", [first, *_]:
                return among(self.tree(first), [self._key(key) for key in given("values")[0]])
            case "fillna", [first, *_]:
                return filled(self.tree(first), self._key(given("value")[0]))
            case "where", [_, _, _] if not is_method:
                return call("if", *map(self.tree, arguments))
            case "clip", [first, *_]:
                tree, ends = self.tree(first), given("lower", "upper") if is_method else given("a_min", "a_max")
                for limit, end in zip(("max", "min"), ends, strict=True):
                    tree = tree if end is None or math.isinf(end) else call(limit, tree, end)
                return tree
            case "astype", [first, *_]:
                tree, kind = self.tree(first), pd.api.types.pandas_dtype(given("dtype")[0]).kind
                if kind == "f" or (kind == "i" and is_test(tree)):
                    return call("*", tree, 1)  # no longer a test
                if kind == "i":
                    return applied(TEMPLATES, "trunc", [tree], self.text)
                if kind in "OU" and isinstance(tree, Name):
                    return tree
        if function not in TEMPLATES or options:
            raise unknown(function + " with these arguments" * (function in TEMPLATES), self.text)
        return applied(TEMPLATES, function, [*map(self.tree, arguments)], self.text)

    def _cut(self, x: Expression, bins: Any, right: bool | None, labels: Any, include_lowest: bool | None) -> Cut:
        if np.ndim(bins) == 0 or isinstance(bins, pd.IntervalIndex):
            raise no_constants(self.text, "Give the breaks as numbers, as in pd.cut(x, [0, 30, 60, np.inf])")
        breaks, right, lowest = np.array(bins, dtype=np.float64), right is not False, bool(include_lowest)
        middles = np.convolve(breaks.clip(-1e300, 1e300), [0.5, 0.5], "valid")
        levels = pd.cut(middles, bins, right=right, labels=labels, include_lowest=lowest)
        return Cut(x, breaks.tolist(), [spelled(level) for level in levels], right, lowest and right)
