"""Reads the labels that scorecard libraries print for their bins."""

import ast
import re
import warnings
from collections.abc import Iterable
from decimal import Decimal

from dotscore_cli.convert.tables.spans import Span
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.notation import AMBIGUOUS, MINUS, PLAIN, Notation, settled_by
from dotscore_cli.schema.wording import quoted

JOINT = "%,%"  # between the parts of a scorecardpy bin
INTERVAL = re.compile(r"([\[(])(?:([^,;~]+),([^,;~]+)|([^;~]+)[;~]([^;~]+))([\])])")
# optbinning prints a group as the array that holds it: NumPy's, a list, or one of pandas' with its trimmings.
ARRAY = re.compile(
    r"(?:<\w+>\s*)?\[(?P<items>.*?)\](?P<pandas>\s+(?:Length: (?P<length>\d{1,9})|Categories \().*)?", re.DOTALL
)
ITEM = re.compile(
    r"""\s*(?:np\.\w+\()?(?:(?P<text>(['"]).*?\2)\)?(?=\s*$|,\s*['"]|\s+['"]|,?\s+(?:np\.|nan|\.\.\.|[-\d]))"""
    r"""|(?P<bare>[^\s,'"()]+)\)?),?""",
    re.DOTALL,
)
# As people write a bin: < 25, 25 - <40, 25 <= age < 40, >= 40 or 40+. A bare 25-40 does not say which bin has 40.
EDGE = r" ?([-+−]?[\d.,]+) ?"
SPELLINGS = {
    f"<{EDGE}": "(-inf;{})",
    f"<={EDGE}": "(-inf;{}]",
    f">{EDGE}": "({};inf)",
    f">={EDGE}": "[{};inf)",
    rf"{EDGE}\+": "[{};inf)",
    f"{EDGE}(?:-|–|to|<=[^<>=]+) ?<{EDGE}": "[{};{})",
    f"{EDGE}<[^<>=]+<={EDGE}": "({};{}]",
}
LONGEST_LABEL = 100_000


def interval(label: str) -> Span | None:
    if not (match := INTERVAL.fullmatch(label)):
        return None
    low, high = _edge(match[2] or match[4]), _edge(match[3] or match[5])
    return None if low is None or high is None else Span.between(low, high, match[1] == "[", match[6] == "]")


def bracketed(label: str) -> str:
    """An interval that is written with signs, in brackets. Any other label stays as it is."""
    signs = label.replace("≤", "<=").replace("≥", ">=")
    found = (form.format(*it.groups()) for pattern, form in SPELLINGS.items() if (it := re.fullmatch(pattern, signs)))
    return next(filter(interval, found), label)


def printed_edges(label: str) -> dict[float, float]:
    """An interval's finite edges, each with half of its last printed digit."""
    match = INTERVAL.fullmatch(label)
    texts = (match[2] or match[4], match[3] or match[5]) if match else ()
    digits = filter(None, map(_digits, texts))
    return {float(each): float(f"5e{int(Decimal(each).as_tuple().exponent) - 1}") for each in digits}


def doubtful_edge(labels: Iterable[str], notation: Notation) -> str | None:
    """An edge such as 1.000, in a table that may put a point between thousands. Commas between edges rule that out."""
    matches = filter(None, map(INTERVAL.fullmatch, labels))
    edges = [edge.strip() for match in matches if match[4] for edge in (match[4], match[5])]
    marks = {settled.mark for edge in edges if (settled := settled_by(edge))}
    is_sure = marks == {"."} or (not marks and notation == PLAIN)
    return None if is_sure else next((edge for edge in edges if re.match(AMBIGUOUS, edge)), None)


def group(label: str) -> list[str] | None:
    """The categories of a label that is a printed array."""
    if len(label) > LONGEST_LABEL:
        raise DotscoreError(f"the bin {quoted(label)} is over {LONGEST_LABEL:,} characters, which is the limit.")
    if not (array := ARRAY.fullmatch(label)):
        return None
    items, position, text = [], 0, array["items"].strip()
    while (item := ITEM.match(text, position)) and item["bare"] != "...":
        items.append(item["bare"] or _unquoted(item["text"], escaped=not array["pandas"]))
        position = item.end()
    if position < len(text) or not items or int(array["length"] or len(items)) != len(items):
        advice = f"List all its categories, with {JOINT} between them."
        raise DotscoreError(f"the bin {quoted(label)} is cut short or cannot be read. {advice}")
    return items


def _edge(text: str) -> float | None:
    text = text.strip().replace(MINUS, "-")
    if infinite := re.fullmatch(r"([-+]?)(inf|infinity|∞)", text, re.IGNORECASE):
        return float(f"{infinite[1]}inf")
    digits = _digits(text)
    return None if digits is None else float(digits)


def _digits(text: str) -> str | None:
    return (settled_by(text) or PLAIN).digits(text)


def _unquoted(text: str, escaped: bool) -> str:
    if not escaped or "\\" not in text:
        return text[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):  # of an unknown escape, which stays as it is
            return str(ast.literal_eval(text))
    except (SyntaxError, ValueError) as error:
        raise DotscoreError(f"the category {quoted(text)} cannot be read. Write it with no quotes.") from error
