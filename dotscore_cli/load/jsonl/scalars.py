"""Finds the numbers, strings and words in some lines of JSON, with no loop over their bytes.

What is left of a line is its outline: the keys and the punctuation. Most files have few, and only those need parsing.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Bytes, Floats, Ints
from dotscore_cli.load.bits import Bits
from dotscore_cli.load.buffers import Spans, arrow_of, bytes_of, holds_any, offsets_of, text_array
from dotscore_cli.load.jsonl.objects import NotAnObjectError, read_scalars
from dotscore_cli.load.numbers import numbers_in
from dotscore_cli.schema.notation import PLAIN, Empties

HOLE = 0xFF  # stands for a scalar in an outline, as UTF-8 never has it
ABSENT = -1  # in place of a scalar's index
NULL, NUMBER, TEXT, BOOLEAN = range(4)
KIND_BY_START = np.full(256, NUMBER, np.uint8)
KIND_BY_START[list(b'n"tf')] = NULL, TEXT, BOOLEAN, BOOLEAN
CODE_POINT = r"(?i:[0-9a-cef][0-9a-f]{3}|d[0-7][0-9a-f]{2}|d[89ab][0-9a-f]{2}(?-i:\\u)d[c-f][0-9a-f]{2})"
WORD_OR_STRING = rf'^(?:null|true|false|NaN|-?Infinity|"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u{CODE_POINT})*")$'


class Scalars:
    """Each is known by its index among those of all the `lines`. Raises NotAnObjectError if one is not JSON."""

    def __init__(self, lines: pa.Array, with_nulls: bool = True) -> None:
        """If not `with_nulls`, those stay in the outlines."""
        content, line_starts = bytes_of(lines), offsets_of(lines) - offsets_of(lines)[0]
        held, doubtful = _marked(content, with_nulls)
        edges = np.concatenate([[0], (held ^ held.next()).positions(), [len(content)]], dtype=np.int32)
        self._spans = spans = Spans(content, edges[1:-1:2].copy(), edges[2:-1:2].copy())
        if doubtful:
            owners = spans.starts.searchsorted(doubtful.positions().astype(np.int32), "right") - 1
            typed = pc.unique(spans[owners[np.diff(owners, prepend=-1) > 0]].texts())
            if pc.match_substring_regex(typed, WORD_OR_STRING).false_count:
                raise NotAnObjectError
        self.firsts = spans.starts.searchsorted(line_starts)  # each line's first scalar
        self.kinds = np.append(KIND_BY_START.take(content.take(spans.starts)), np.uint8(NULL))  # the last is ABSENT's

        edges[1:-1:2] += 1  # each gap takes a byte of the next scalar, to become its hole
        gaps = pc.take(text_array(content, edges), arrow_of(np.arange(0, len(edges), 2)), boundscheck=False)
        text, offsets = np.frombuffer(gaps.buffers()[2], np.uint8), offsets_of(gaps)
        text[offsets[1:-1] - 1] = HOLE
        outlines = text_array(text, offsets[self.firsts] + (line_starts - edges[2 * self.firsts]))
        self.outlines = outlines.dictionary_encode()

    def texts(self, which: Ints) -> pa.Array:
        """A string's content, and a number or a boolean as it was typed. Those that are not null must rise."""
        held = self.kinds.take(which) != NULL
        spans, quoted = self._spans[which[held]], self.kinds.take(which[held]) == TEXT
        texts = Spans(spans.content, spans.starts + quoted, spans.ends - quoted).texts()
        if not held.all():
            texts = texts.take(pa.array(held.cumsum() - 1, mask=~held))
        if not holds_any(texts, b"\\"):
            return texts
        distinct = texts.dictionary_encode()
        quoted = pc.binary_join_element_wise('"', distinct.dictionary, '"', "")
        return pa.array(read_scalars(quoted.to_pylist()), pa.string()).take(distinct.indices)

    def numbers(self, which: Ints, empties: Empties) -> Floats:
        """They are cast in the order of the text, as `which` may be in any."""
        numbers, chosen = np.full(len(self.kinds), np.nan), np.zeros(len(self.kinds), dtype=bool)
        chosen[which] = True
        plain = np.flatnonzero(chosen & (self.kinds == NUMBER))
        numbers[plain] = numbers_in(self._spans[plain], PLAIN, empties)
        if len(others := np.flatnonzero(chosen & (self.kinds > NUMBER))):
            numbers[others] = numbers_in(Spans.of(self.texts(others)), PLAIN, empties)
        return numbers.take(which)


def _marked(content: Bytes, with_nulls: bool) -> tuple[Bits, Bits]:
    """The bytes of the scalars, and a flag in or just after each that is no number and no usual string."""
    quotes, rare_escapes = _quotes(content)
    if len(quotes) % 2:
        raise NotAnObjectError
    inside = quotes.parity()
    strings = inside | quotes
    outside = ~strings
    key_ends = (_where(content, ":") & outside).previous()
    if spaced := key_ends & outside:
        key_ends |= _back_through(spaced, Bits.of(content <= ord(" "))).previous()
    texts = strings & ~_back_through(key_ends, strings)

    digits, letters = Bits.of(content - ord("0") <= 9), Bits.of((content | 32) - ord("a") <= 25) & outside
    minus, point = _where(content, "-"), _where(content, ".")
    signs = minus | _where(content, "+") if letters else minus
    bare = (digits | signs | point) & outside | letters
    if not with_nulls:
        bare &= ~(bare & ~bare.next() & _where(content, "n")).through(bare)
    held = texts | bare
    follows = held.next()

    # A flag moves through every number at once, by JSON's grammar, and must come out at its end.
    at = _over(bare & ~follows, minus)
    doubtful = at & ~digits | (at & _where(content, "0")).next() & digits
    at = at.past(digits)
    fractions = (at & point).next()
    doubtful |= fractions & ~digits
    at = at & ~point | fractions.past(digits)
    if at & letters:
        exponents = at & Bits.of(content | 32 == ord("e"))
        powers = _over(exponents.next(), signs)
        doubtful |= powers & ~digits
        at = at & ~exponents | powers.past(digits)
    touching = quotes & inside & follows | bare & quotes.next()
    return held, doubtful | (at | touching | rare_escapes | Bits.of(content < ord(" "))) & held


def _quotes(content: Bytes) -> tuple[Bits, Bits]:
    """Those that are not escaped, and the escaped bytes other than the most usual."""
    quotes, slashes = _where(content, '"'), _where(content, "\\")
    if not slashes:
        return quotes, slashes
    # A run of them is odd if the parity at its first is that after its last.
    odd, runs = slashes.parity(), slashes & ~slashes.next()
    escaped = (runs & odd).past(slashes) & odd | (runs & ~odd).past(slashes) & ~odd
    return quotes & ~escaped, escaped & ~(quotes | _where(content, "n") | _where(content, "/"))


def _where(content: Bytes, character: str) -> Bits:
    return Bits.where(content, ord(character))


def _over(flags: Bits, optional: Bits) -> Bits:
    """Each flag, moved on by one byte if it is at one of these."""
    return flags & ~optional | (flags & optional).next()


def _back_through(flags: Bits, runs: Bits) -> Bits:
    return flags.reversed().through(runs.reversed()).reversed()
