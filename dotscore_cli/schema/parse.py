"""Parses an expression's text into a tree of our own. Python only reads its syntax, and never evaluates it."""

import ast
import math
import re
import warnings
from dataclasses import replace
from functools import lru_cache, reduce

from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import (
    FUNCTIONS,
    NAMED,
    SCORE,
    Call,
    Constant,
    Expression,
    Items,
    Name,
    Pairs,
    Span,
)
from dotscore_cli.schema.wording import quoted, suggestion

LONGEST, DEEPEST = 50_000, 100
SHOWN = 70  # characters of a long expression, around the fault
SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.And: "and",
    ast.Or: "or",
    ast.Not: "not",
    ast.USub: "negate",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
# What people bring from R, SQL, spreadsheets and NumPy.
INSTEAD: dict[type[ast.AST] | str, str] = {
    ast.BitXor: "Write a power with **, as in age ** 2.",
    ast.BitAnd: "Write and.",
    ast.BitOr: "Write or.",
    ast.Invert: "Write not.",
    ast.FloorDiv: "Write floor(a / b).",
    ast.Mod: "Write a - b * floor(a / b).",
    ast.Is: "Write ==, or is_empty(x) for an empty cell.",
    ast.IsNot: "Write !=, or not is_empty(x) for a cell that is not empty.",
    ast.Tuple: "Write decimals with a point, and give one value.",
    "ln": "The natural logarithm is log(x).",
    **dict.fromkeys(("pow", "power"), "Write a power with **, as in age ** 2."),
    **dict.fromkeys(("ifelse", "where", "iif"), "Write a if test else b."),
    **dict.fromkeys(("pmin", "least", "minimum"), "Write min(a, b)."),
    **dict.fromkeys(("pmax", "greatest", "maximum"), "Write max(a, b)."),
}
ALLOWED = "Use numbers, names, + - * / **, comparisons, and, or, not, a if test else b, lookups and functions."
TOO_DEEP = f"it is over {DEEPEST} steps deep. Make a part of it an earlier term, with a name."


class ExpressionError(DotscoreError):
    def __init__(self, span: Span, problem: str) -> None:
        super().__init__(problem)
        self.span = span

    def marked(self, text: str) -> str:
        """The message, and the expression with marks around the place. It is one line, since messages get wrapped."""
        start, end = self.span
        first = max(0, min(start - SHOWN // 2, len(text) - SHOWN))
        last = first + SHOWN
        shown = f"{text[first:start]}»{text[start : min(end, last)]}«{text[end:last]}"
        return f"{self} It is here: {'…' * (first > 0)}{_one_line(shown)}{'…' * (len(text) > last)}"


@lru_cache(1024)
def parse(text: str, in_link: bool = False) -> Expression:
    """Only a link may read `score`. Elsewhere, that is a name like any other."""
    if len(text) > LONGEST:
        raise ExpressionError((0, 1), f"it is over {LONGEST:,} characters long. Split it into several terms.")
    source = _one_line(text).lstrip(" ")
    indent = len(text) - len(source)
    try:
        with warnings.catch_warnings(action="ignore"):
            root = ast.parse(source, mode="eval").body
    except SyntaxError as error:
        place = indent + min((error.offset or len(source) + 1) - 1, len(source))
        raise ExpressionError((place, place + 1), f"it cannot be read here. {_syntax_advice(source)}") from error
    except (RecursionError, MemoryError) as error:
        raise ExpressionError((0, 1), TOO_DEEP) from error
    except ValueError as error:  # a character that no source may hold
        raise ExpressionError((0, 1), f"it cannot be read. {ALLOWED}") from error
    builder = _Builder(source, indent, in_link)
    if (comment := text.find("#", builder.span(root)[1])) >= 0:
        raise ExpressionError((comment, len(text)), "the rest would be lost as a comment. Move it out of the value.")
    return builder.build(root, 0)


def _one_line(text: str) -> str:
    return re.sub(r"[\t\n\r\f]", " ", text)


def _syntax_advice(source: str) -> str:
    bare = re.sub(r""""[^"]*"|'[^']*'""", "x", source)
    if bare.count("(") != bare.count(")"):
        return "Its brackets do not pair up."
    if re.search(r"(?<![<>=!])=(?!=)", bare):
        return "Compare with ==."
    return 'Put an operator between each two values, and write a name with spaces or signs as col("net worth").'


class _Builder:
    def __init__(self, source: str, indent: int, in_link: bool) -> None:
        self._source, self._indent, self._in_link, self._built = source, indent, in_link, 0
        # Python counts a node's place in bytes.
        self._characters = [place for place, character in enumerate(f"{source} ") for _ in character.encode()]

    def span(self, node: ast.expr) -> Span:
        start, end = self._characters[node.col_offset], self._characters[node.end_col_offset or node.col_offset]
        return start + self._indent, end + self._indent

    def build(self, node: ast.expr, depth: int) -> Expression:
        if depth > DEEPEST:
            raise ExpressionError(self.span(node), TOO_DEEP)
        self._built += 1
        if self._built > LONGEST:  # the b of a < b < c is built twice, and may be such a chain itself
            raise ExpressionError(self.span(node), f"it has over {LONGEST:,} steps. Make a part of it an earlier term.")
        return replace(self._unplaced(node, depth + 1), span=self.span(node))

    def _unplaced(self, node: ast.expr, depth: int) -> Expression:
        def of(function: str, *arguments: ast.expr) -> Call:
            return Call(function, tuple(self.build(argument, depth) for argument in arguments))

        match node:
            case ast.Constant() | ast.UnaryOp(ast.USub() | ast.UAdd(), ast.Constant(int() | float())):
                return self._constant(node)
            case ast.Name():  # as it was typed, where Python would change its Unicode form
                return SCORE if self._in_link and self._text(node) == "score" else Name(self._text(node))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.build(operand, depth)
            case ast.UnaryOp(operator, operand):
                return of(self._symbol(operator, node), operand)
            case ast.BinOp(left, operator, right):
                return of(self._symbol(operator, node), left, right)
            case ast.BoolOp(operator, values):
                return self._joined(self._symbol(operator, node), [self.build(v, depth + len(values)) for v in values])
            case ast.Compare(first, operators, others):
                links = zip([first, *others], operators, others, strict=False)
                return self._joined("and", [self._compared(*link, depth + len(others)) for link in links])
            case ast.IfExp(test, yes, no):
                return of("if", test, yes, no)
            case ast.Subscript(ast.Dict() as table, key):
                return Call("lookup", (self._pairs(table), self.build(key, depth)))
            case ast.Call(ast.Attribute(ast.Dict() as table, "get"), [key, default], []):
                return Call("lookup", (self._pairs(table), self.build(key, depth), self.build(default, depth)))
            case ast.Call(ast.Name("col"), [ast.Constant(str(name))], []):
                return Name(name)
            case ast.Call():
                return self._called(node, depth)
            case ast.Attribute():
                raise self._refused(node, f'Write a name with a dot as col("{self._text(node)}").')
            case ast.Dict() | ast.Subscript():
                raise self._refused(node, f"Write a lookup as {FUNCTIONS['lookup'].usage}.")
        raise self._refused(node, INSTEAD.get(type(node), ALLOWED))

    def _called(self, node: ast.Call, depth: int) -> Call:
        name = self._text(node.func)
        if name == "col":
            raise self._refused(node, 'Give it one name in quotes, as in col("net worth").')
        if name not in NAMED:
            last = name.rpartition(".")[2].lower()
            advice = INSTEAD.get(last) or suggestion(last, list(NAMED))
            raise ExpressionError(self.span(node.func), f"there is no function {quoted(name)}. {advice}")
        function = NAMED[name]
        if node.keywords or not function.fewest <= len(node.args) <= function.most:
            other_base = " For another base, divide by its log." * (name == "log")
            raise ExpressionError(
                self.span(node), f"{name} has the wrong arguments. Write {function.usage}.{other_base}"
            )
        first, *rest = node.args
        if name == "spline":
            return Call(name, (self.build(first, depth), self._pairs(rest[0])))
        if name == "bspline":
            return Call(name, (self.build(first, depth), *map(self._items, rest)))
        return Call(name, tuple(self.build(argument, depth) for argument in node.args))

    def _compared(self, left: ast.expr, operator: ast.cmpop, right: ast.expr, depth: int) -> Call:
        span, operand = (self.span(left)[0], self.span(right)[1]), self.build(left, depth)
        if not isinstance(operator, ast.In | ast.NotIn):
            return Call(self._symbol(operator, right), (operand, self.build(right, depth)), span=span)
        among = Call("in", (operand, self._items(right)), span=span)
        return among if isinstance(operator, ast.In) else Call("not", (among,), span=span)

    def _joined(self, function: str, parts: list[Expression]) -> Expression:
        return reduce(lambda a, b: Call(function, (a, b), span=(a.span[0], b.span[1])), parts)

    def _items(self, node: ast.expr) -> Items:
        items = node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]
        if not items:
            raise self._refused(node, "List at least one.")
        return Items(tuple(map(self._constant, items)), span=self.span(node))

    def _pairs(self, node: ast.expr) -> Pairs:
        if not isinstance(node, ast.Dict) or not node.keys or None in node.keys:
            raise self._refused(node, "Write pairs in braces, as in {20: 0, 40: 0.8}.")
        numbers = []
        for item in node.values:
            if isinstance(number := self._constant(item).value, str):
                raise self._refused(item, "Give a number.")
            numbers.append(number)
        return Pairs(tuple(self._constant(key) for key in node.keys if key), tuple(numbers), span=self.span(node))

    def _constant(self, node: ast.expr) -> Constant:
        match node:
            case ast.Constant(str(text)):
                return Constant(text, span=self.span(node))
            case ast.Constant(int(number) | float(number)):
                if abs(number) > 1.797e308 or not math.isfinite(number):
                    raise self._refused(node, "It is too large for a number.")
                return Constant(float(number), span=self.span(node))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, ast.Constant(int() | float()) as operand):
                size = float(self._constant(operand).value)
                return Constant(0.0 - size if isinstance(sign, ast.USub) else size, span=self.span(node))
            case ast.Constant(None):
                raise self._refused(node, "Test for an empty cell with is_empty(x).")
        raise self._refused(node, 'Give a number, or text in quotes, as in "south".')

    def _symbol(self, operator: ast.AST, node: ast.expr) -> str:
        if type(operator) not in SYMBOLS:
            problem = f"this operator is not allowed. {INSTEAD.get(type(operator), ALLOWED)}"
            raise ExpressionError(self.span(node), problem)
        return SYMBOLS[type(operator)]

    def _refused(self, node: ast.expr, advice: str) -> ExpressionError:
        return ExpressionError(self.span(node), f"{quoted(self._text(node))} is not allowed here. {advice}")

    def _text(self, node: ast.expr) -> str:
        start, end = self.span(node)
        return self._source[start - self._indent : end - self._indent]
