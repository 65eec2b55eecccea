"""The functions that a formula may apply to a row's cells, each written in a schema's own syntax."""

from collections.abc import Mapping, Sequence

from dotscore_cli.convert.trees import require_small, rewritten
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import COMPARISONS, Call, Constant, Expression, Name, call, names_in
from dotscore_cli.schema.parse import parse

# A function's arguments are a, b and c. These are spelled alike in R and NumPy.
TEMPLATES = {
    **{name: f"{name}(a)" for name in ("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "sign", "floor")},
    **{symbol: f"a {symbol} b" for symbol in ("+", "-", "*", "/", *COMPARISONS)},
    "&": "a and b",
    "|": "a or b",
    "trunc": "sign(a) * floor(abs(a))",
    "round": "2 * round(a / 2) if a - floor(a) == 0.5 else round(a)",  # both take halves to the even number
}
QUOTIENT, REMAINDER = "floor(a / b)", "a - b * floor(a / b)"
SUMMARIES = {"mean", "average", "median", "sd", "std", "var", "min", "max", "sum", "quantile", "percentile", "rank"}
AS_A_COLUMN = "Store its result as a column of the data, and fit on that."


def applied(templates: Mapping[str, str], function: str, arguments: Sequence[Expression], text: str) -> Expression:
    """`text` is the call as the formula has it."""
    if function not in templates:
        raise unknown(function, text)
    tree = parse(templates[function])
    # Their division is exact, so 1 // 0.1 is 9.
    is_inexact = templates[function] in (QUOTIENT, REMAINDER) and not _is_whole(arguments[-1])
    if len(arguments) != len(names_in(tree)) or is_inexact:
        raise unknown(f"{function} with these arguments", text)
    if function in ("<", "<=", ">", ">=") and any(isinstance(getattr(each, "value", 0), str) for each in arguments):
        raise unknown("the order of texts", text)
    if templates[function] in ("a and b", "a or b"):  # which would give one of their operands
        arguments = [each if is_test(each) else call("!=", each, 0) for each in arguments]
    given: dict[Expression, Expression] = dict(zip(map(Name, "abc"), arguments, strict=False))
    require_small([tree := rewritten(tree, lambda node: given.get(node))])  # a template may repeat its argument
    return tree


def _is_whole(tree: Expression) -> bool:
    return isinstance(tree, Constant) and isinstance(tree.value, float) and tree.value.is_integer()


def is_test(tree: Expression) -> bool:
    return isinstance(tree, Call) and tree.function in (*COMPARISONS, "in", "and", "or", "not", "is_empty")


def unknown(function: str, text: str) -> DotscoreError:
    if function in SUMMARIES:
        return no_constants(text, "Write the number in the formula")
    return DotscoreError(f"the formula has {text}, and the importer does not know {function}. {AS_A_COLUMN}")


def no_constants(text: str, advice: str) -> DotscoreError:
    return DotscoreError(f"the formula has {text}, whose constants the model does not keep. {advice}, and fit again.")
