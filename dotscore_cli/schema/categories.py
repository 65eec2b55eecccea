"""Which of a feature's categories a cell stands for."""

import re
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cached_property

from dotscore_cli.schema.names import fold, plainest, tidy
from dotscore_cli.schema.notation import PLAIN, SHORT_BOOLEANS, Notation

# What else a word equals as a boolean.
BOOLEAN_TWINS: dict[str, tuple[Hashable, ...]] = {"true": (Decimal(1), "yes"), "false": (Decimal(0), "no")}
# The words of different programs for yes and for no. Not all of a kind are equal, but a flag may have been respelled.
FLAG_WORDS = (("true", "t", "yes", "y"), ("false", "f", "no", "n"))
# Quotes that the reader took for text, and a spreadsheet's two ways to keep a code as it is: ="007" and '007.
QUOTED = re.compile(r"""=?"(.*)"|'(.*?)'?""")
# A failed formula, in any of a spreadsheet's languages, and a column that was too narrow for its number.
SPREADSHEET_ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/ .]*[!?]|#[^\W\d]/[^\W\d]|#NV|#GETTING_DATA|#{3,}|Err:\d{3}")
# What pandas reads as empty and we do not, and a mark such as ? or -.
PLACEHOLDERS = ("None", "<NA>", "#NA", "#N/A N/A", "-nan", "-NaN", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN")
PLACEHOLDER_MARKS = "-?._–—"
PLACEHOLDER = re.compile("|".join([*map(re.escape, PLACEHOLDERS), f"[{PLACEHOLDER_MARKS}]+"]))


class Categories:
    def __init__(self, keys: Iterable[str]) -> None:
        self.keys = tuple(keys)
        self._exact = {tidy(key): index for index, key in enumerate(self.keys)}

    def matches(self, cell: str, notation: Notation = PLAIN) -> list[int]:
        """The keys that `cell` equals, in the strictest way in which it equals any."""
        if (index := self._exact.get(tidy(cell))) is not None:
            return [index]
        if same := self._by_form.get(plainest(cell)):
            return same
        return sorted({index for sense in senses(cell, notation) for index in self.by_sense.get(sense, ())})

    def might_match(self, cell: str, notation: Notation) -> list[int]:
        """The keys that `cell` would equal but for something that an export may have done to it."""
        return self.with_other_marks(cell, notation) or self.unquoted(cell, notation) or self.decoded_again(cell)

    def respelled(self, cell: str, notation: Notation) -> list[int]:
        """Where the two keys are a yes and a no, the one for which `cell` is another word."""
        if not self.is_flag or (truth := _truth(cell, notation)) is None:
            return []
        return [index for index, key in enumerate(self.keys) if _truth(key, PLAIN) == truth]

    @cached_property
    def is_flag(self) -> bool:
        return len(self.keys) == 2 and {_truth(key, PLAIN) for key in self.keys} == {True, False}

    def unquoted(self, cell: str, notation: Notation) -> list[int]:
        quoting = QUOTED.fullmatch(plainest(cell)) if '"' in cell or "'" in cell else None
        return self.matches("".join(quoting.groups("")), notation) if quoting else []

    def decoded_again(self, cell: str) -> list[int]:
        """UTF-8 that some program has read as a one-byte encoding, which turns é into Ã©."""
        for encoding in () if cell.isascii() else ("cp1252", "latin-1"):
            with suppress(UnicodeError):
                return self.matches(cell.encode(encoding).decode())
        return []

    def with_other_marks(self, cell: str, notation: Notation) -> list[int]:
        """If its mark were the other decimal mark, or a thousands mark."""
        if "," not in cell and "." not in cell:
            return []
        readings = [Notation(notation.other).digits(cell)]
        if notation.doubtful:
            readings.append(PLAIN.digits(cell))
        marks = ".," if notation.doubtful else notation.other
        if re.fullmatch(rf"[-+]?[1-9][0-9]{{0,2}}([{marks}][0-9]{{3}})+", cell.strip()):
            readings.append(re.sub("[.,]", "", cell))
        return sorted({index for digits in readings if digits for index in self.matches(digits)})

    @cached_property
    def _by_form(self) -> dict[Hashable, list[int]]:
        return _grouped((plainest(key), index) for index, key in enumerate(self.keys))

    @cached_property
    def by_sense(self) -> dict[Hashable, list[int]]:
        letters = SHORT_BOOLEANS.keys() <= set(self.keys)  # the f of {f, m} is no boolean
        return _grouped((sense, i) for i, key in enumerate(self.keys) for sense in senses(key, PLAIN, letters))


def senses(text: str, notation: Notation, letters: bool = True) -> Iterator[Hashable]:
    """The forms in which `text` may equal another. With `letters`, t and f are booleans."""
    yield (folded := fold(text))
    if letters and text.strip() in SHORT_BOOLEANS:
        yield (folded := SHORT_BOOLEANS[folded])
    yield from BOOLEAN_TWINS.get(folded, ())
    if digits := notation.digits(folded):
        with suppress(InvalidOperation):  # an exponent too large for any number
            yield Decimal(digits)  # floats would merge long codes


def _truth(text: str, notation: Notation) -> bool | None:
    word, number = fold(text), notation.number(text)
    yes, no = FLAG_WORDS
    return True if word in yes or number == 1 else False if word in no or number == 0 else None


def _grouped(pairs: Iterable[tuple[Hashable, int]]) -> dict[Hashable, list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for key, index in pairs:
        groups.setdefault(key, []).append(index)
    return groups
