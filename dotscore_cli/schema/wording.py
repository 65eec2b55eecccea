"""Small pieces of English that messages share."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from keyword import iskeyword

LONGEST_QUOTE = 60


class Worded(str):
    """Text for the command line, with its wording for a Python caller. `+` keeps both, and an f-string does not."""

    python: str

    def __new__(cls, text: str, python: str = "") -> "Worded":
        worded = super().__new__(cls, text)
        worded.python = python
        return worded

    def __add__(self, other: str) -> "Worded":
        return Worded(f"{self}{other}", self.python + for_python(other))

    def __radd__(self, other: str) -> "Worded":
        return Worded(f"{other}{self}", other + self.python)


def for_python(text: str) -> str:
    return text.python if isinstance(text, Worded) else text


def joined(separator: str, parts: Sequence[str]) -> Worded:
    """As `str.join`, which would drop the wording for Python."""
    return Worded(separator.join(parts), separator.join(map(for_python, parts)))


def keyword(option: str) -> str:
    return f"{option}_" if iskeyword(option) else option


def flag(option: str, value: str | float | list[str] | None = None) -> Worded:
    """An option as each front end spells it, such as `--pick closest` and `pick='closest'`."""
    typed, passed = f"--{option.replace('_', '-')}", f"{keyword(option)}="
    if isinstance(value, float):
        return Worded(f"{typed} ", passed) + f"{value:.12g}"
    if isinstance(value, list):
        return Worded(
            " ".join(f"{typed} {quoted(each)}" for each in value), f"{passed}[{', '.join(map(quoted, value))}]"
        )
    return Worded(
        f"{typed} {value}" if isinstance(value, str) else typed, passed if value is None else f"{passed}{value!r}"
    )


def files_only(advice: str) -> Worded:
    """Advice about a flag for reading files, which the Python API lacks."""
    return Worded(advice, python="Read the file into a frame, and pass that.")


FRAME_OR_FILE = Worded("file", python="frame")
IF_TRUSTED = "Pass " + flag("trust", True) + " if you know where it came from"
IN_FULL = Worded("--format json", python=".figures")


def quoted(text: str) -> str:
    """A user's text in quotes, cut short if it is long."""
    return f"'{text}'" if len(text) <= LONGEST_QUOTE else f"'{text[:LONGEST_QUOTE]}…'"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def agreeing(count: int, verb: str) -> str:
    """The form of a regular verb whose subject is `count` things."""
    return f"{verb}s" if count == 1 else verb


def listed(items: Sequence[str], last: str = "and", most: int = 8) -> str:
    """`a, b and c`, with a count in place of a long tail."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def closest(word: str, choices: Iterable[str]) -> str | None:
    import difflib

    by_case = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word.casefold(), by_case, n=1, cutoff=0.7)
    return by_case[matches[0]] if matches else None


def suggestion(word: str, choices: Sequence[str]) -> str:
    """`Did you mean …?` where one choice is close, and otherwise the choices."""
    match = closest(word, choices)
    return f"Did you mean {quoted(match)}?" if match else f"Choose from {listed(choices, 'or', most=16)}."


def plain(number: float) -> str:
    """The shortest text that reads back as `number`, without a needless `.0`."""
    return repr(float(number) + 0.0).removesuffix(".0")


def apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, each with enough digits to tell them apart."""
    if max(abs(first), abs(second)) < 1e9:
        for decimals in range(2, 7):
            if abs(first - second) >= 10.0 ** (1 - decimals):
                return f"{first:z.{decimals}f}", f"{second:z.{decimals}f}"
    digits = next((digits for digits in range(3, 17) if f"{first:.{digits}g}" != f"{second:.{digits}g}"), 17)
    return f"{first:z.{digits}g}", f"{second:z.{digits}g}"


def share(count: int, total: int, noun: str) -> str:
    return f"{count:,} of {counted(total, noun)} ({100 * count / total:.3g}%)"


def rescaling(factor: float) -> str:
    if factor == -1:
        return "negated"
    return f"divided by {1 / factor:g}" if 0 < factor < 0.2 else f"multiplied by {factor:g}"


def above_percent(count: int, total: int, percent: float) -> bool:
    """Exact, so that 7 of 100 is not above 7."""
    return 100 * count > Decimal(repr(percent)) * total
