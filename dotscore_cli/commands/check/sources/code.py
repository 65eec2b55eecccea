"""Finds a list of names in a text file, or in code of any language that Pygments can split into tokens."""

import re
from itertools import groupby

from dotscore_cli.commands.check.sources.listing import Listed, Listing, UnreadableError

PLAINLY = "Write it once, as one bracketed list of strings, and let other code change only a copy."
# The patterns read code whose comments are blanked, and whose strings are each a run of TEXT.
TEXT = "\0"
BRACKETS = r"(?:\s*\[[^][\n]*\])*"
ASSIGNED = rf"(?:{BRACKETS}|\s*:(?:[^][=\n;(){{}}\0]|\[[^]\n\0]*\]){{1,200}}|[ \t]+\[\w*\]\w+)\s*(?::?=(?![=>~])|<<?-)"
# What may stand before the first string: types, brackets, and calls that keep the order.
KEEPING = "c|of|copyOf|freeze|Seq|Vector|(?:as|unmodifiable|new|mutable)?(?i:array|list|arraylist)(?:Of)?"
OPENING = rf"\s*+(?:\b(?:{KEEPING})\b(?:<[\w<> ]*>|\[\w*\])?\s*\(\s*|\[[\w.]*\]|[\[{{]\s*|[\w.:<>&!@*$]|[ \t])*+"
ITEMS = rf"(?P<items>(?:{TEXT}++(?:\.(?:to_string|to_owned|into)\(\))?\s*(?:,\s*|(?=[\])}}])))++)"
SAME_ORDER = r"\s+as\s+const|\s*\.(?:freeze|toList|toArray|toTypedArray|to_vec|AsReadOnly)(?:\(\))?"
ENDING = r"\s*[;,})]|\s*\Z|[ \t]*\n(?!\s*(?:[.+?|]|%>%))"
UNSURE = re.compile(r"Set\b|\bset\b|\bif\b")
SET_TYPE = r"(?:Set|\bset|_set)\s*[<\[][\w:<> ]*[>\]]"  # which has no order, whatever it is made from
CHANGING = (
    "push|pop|shift|unshift|splice|sort|reverse|add|insert|append|prepend|remove|delete|erase|clear|swap|set|shuffle|"
    "replaceAll|rotate|retain|extend|truncate|fill|emplace|copyWithin"
)
CHANGED_AFTER = (
    rf"(?:\s*\[[^\n=]{{0,200}}\]|\.length)\s*(?:=(?![=>])|<<?-)|\s*(?:[-+]=|<<|:\+=)|\.\w+!(?!=)"
    rf"|\s*(?:\.|->)(?i:{CHANGING})\w*\s*(?:[({{\n]|\Z)"
)
CHANGED_BEFORE = (
    r"(?i:\b(?:\w?sort(?:\.\w+)?|reverse|shuffle|swap|rotate|addAll|array_push))\s*\(\s*[&$]?(?:\w+(?:\.|::|->))*"
    r"|\bdelete\s+"
)
STRING = re.compile(r"""[\w@]*(["'`])(?P<text>(?:(?!\1)[^\\])*)\1|:(?P<symbol>\w+)""")


def text_listing(text: str) -> Listing:
    lines = ((line.strip(), number) for number, line in enumerate(text.split("\n"), 1))
    return Listing(1, tuple(Listed(name, number) for name, number in lines if name and not name.startswith("#")))


def code_listing(file: str, text: str, name: str) -> Listing:
    code, word = _masked(file, text), rf"(?<!\w){re.escape(name)}(?!\w)"

    def line(offset: int) -> int:
        return text.count("\n", 0, offset) + 1

    # With no assignment, the list follows the name itself, as it does a key or a macro.
    definitions = list(re.finditer(word + ASSIGNED, code)) or list(re.finditer(rf"{word}\s*:?(?=\s*[\[({{])", code))
    if not definitions:
        raise UnreadableError(None, f"there is no list called {name} here", "Correct the name in the source's entry.")
    first, *later = definitions
    later += re.finditer(f"{word}(?:{CHANGED_AFTER})|(?:{CHANGED_BEFORE}){word}", code)
    if changes := [match.start() for match in later if match.start() != first.start()]:
        raise UnreadableError(
            line(min(changes)), f"{name} may be changed here, after line {line(first.start())}", PLAINLY
        )
    opening = re.compile(OPENING).match(code, first.end())
    assert opening is not None
    depth = sum(map(opening[0].count, "[({")) - opening[0].count("]")
    rest = rf"{ITEMS}(?:\s*[\])}}](?:{SAME_ORDER})*){{{depth}}}(?:{ENDING})"
    as_a_set = rf"{SET_TYPE}\s*{word}|{word}\s*:[\s\w.:]{{0,50}}{SET_TYPE}"
    is_unsure = UNSURE.search(opening[0]) or re.search(as_a_set, code)
    if not depth or is_unsure or not (found := re.compile(rest).match(code, opening.end())):
        raise UnreadableError(line(first.start()), f"what {name} holds is known only when the code runs", PLAINLY)
    entries = []
    for item in re.compile(f"{TEXT}+").finditer(code, *found.span("items")):
        if not (string := STRING.fullmatch(text, *item.span())):
            raise UnreadableError(line(item.start()), "this string is not plain text", "Write the name as it is.")
        entries.append(Listed(string["text"] or string["symbol"] or "", line(item.start())))
    return Listing(line(first.start()), tuple(entries))


def _masked(file: str, text: str) -> str:
    from pygments.lexers import get_lexer_for_filename
    from pygments.token import Comment, String
    from pygments.util import ClassNotFound

    try:
        named = re.sub(r"\.r$", ".R", re.sub(r"\.\w+$", lambda ending: ending[0].lower(), file))  # and not REBOL
        lexer = get_lexer_for_filename(named, text, stripnl=False, ensurenl=False)
    except ClassNotFound as error:
        advice = "Keep the names in a JSON or text file that the code reads, and list that."
        raise UnreadableError(None, "the language of this file is unknown", advice) from error

    def mask(token: tuple[object, str]) -> str | None:
        return TEXT if token[0] in String else " " if token[0] in Comment and token[0] not in Comment.Preproc else None

    runs = ((sign, "".join(value for _, value in tokens)) for sign, tokens in groupby(lexer.get_tokens(text), mask))
    return "".join(run if sign is None else re.sub("(?s)." if sign == TEXT else ".", sign, run) for sign, run in runs)
