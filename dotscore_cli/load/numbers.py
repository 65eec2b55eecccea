"""Reads columns of any type as floats: NaN for an empty cell, and infinity for one that is no usable number."""

from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Bytes, Floats, Ints, Mask
from dotscore_cli.load.bits import Bits
from dotscore_cli.load.buffers import Spans, as_text, mask_of
from dotscore_cli.schema.notation import AMBIGUOUS, BOOLEANS, PLAIN, SHORT_BOOLEANS, Empties, Notation

# pyarrow reads each of these as NaN, so they are empty here too.
NAN = r"^[-+]?nan(?:\(\w*\))?$"
POINT, COMMA, MINUS, PLUS = b".,-+"
FEW_BYTES = 200
CELLS_AT_ONCE = 200_000
NUMERIC = frozenset(pa.from_numpy_dtype(code).id for code in "efd" + np.typecodes["AllInteger"])

WIDENED = frozenset(pa.from_numpy_dtype(code).id for code in "fdbhiq")  # by `to_tensor`, beside one float64


def read_numbers(columns: pa.RecordBatch, notation: Notation, empties: Empties) -> Floats:
    """A matrix with a row for each column."""
    types = columns.schema.types
    typed = [index for index, kind in enumerate(types) if kind.id in NUMERIC]
    if not types:
        return np.empty((0, len(columns)))
    if len(typed) == len(types):
        return _without_markers(_widened(columns, types), empties)
    numbers = np.empty((len(types), len(columns)))
    others = sorted(set(range(len(types))).difference(typed))
    if typed:
        numbers[typed] = _without_markers(_widened(columns.select(typed), [types[index] for index in typed]), empties)
    # A decimal goes through its text too, as a plain cast can move 0.35 across a bin edge.
    step = max(1, CELLS_AT_ONCE // max(1, len(columns)))
    for group in (others[start : start + step] for start in range(0, len(others), step)):
        cells = Spans.of(pa.concat_arrays([as_text(columns.column(index)) for index in group]))
        numbers[group] = numbers_in(cells, notation, empties).reshape(len(group), len(columns))
    return numbers


def numbers_in(cells: Spans, notation: Notation, empties: Empties) -> Floats:
    """Casts the cells that it can, as matching a pattern takes far longer."""
    if not len(cells.content):
        return np.full(cells.starts.shape, np.nan)
    numbers, done = _cast(cells, notation)
    # A marker such as -99,9 is a word, though with a decimal comma it would pass for a number.
    marked = [number for number in map(notation.number, empties.words) if number is not None]
    if marked := [number for number in marked if number not in empties.numbers]:
        done &= ~np.isin(numbers, marked)
    if not done.all():
        others = np.flatnonzero(~done)
        numbers[others] = _read_slowly(cells[np.unravel_index(others, cells.starts.shape)].texts(), notation, empties)
    return _without_markers(numbers, empties).reshape(cells.starts.shape)


def _without_markers(numbers: Floats, empties: Empties) -> Floats:
    return np.where(np.isin(numbers, empties.numbers), np.nan, numbers) if empties.numbers else numbers


def _widened(columns: pa.RecordBatch, types: list[pa.DataType]) -> Floats:
    if not (kinds := {kind.id for kind in types}) <= WIDENED:
        columns = columns.cast(pa.schema(dict.fromkeys(columns.schema.names, pa.float64())), safe=False)
    elif pa.float64().id not in kinds:
        columns = columns.set_column(0, "", columns[0].cast(pa.float64(), safe=False))
    # Each column stays in one piece, so that NumPy's loops over it are long.
    numbers: Floats = columns.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
    return numbers


def _cast(cells: Spans, notation: Notation) -> tuple[Floats, Mask]:
    """Also which were cast. Of cells that start with a digit or a point, Arrow takes just what our pattern does."""
    content, starts, ends = cells.content, cells.starts.flatten(), cells.ends.ravel()
    if notation != PLAIN:  # a point becomes a comma, which Arrow refuses, and a decimal comma becomes a point
        changed = content == POINT if notation.doubtful else content | (POINT ^ COMMA) == POINT
        content = content ^ changed.view(np.uint8) * (POINT ^ COMMA)
    # Signs come in no order that the processor could foresee, so a good part of Arrow's time would go on them.
    first = content.take(starts, mode="wrap")
    minus = first == MINUS
    if (signed := (minus | (first == PLUS)) & (starts < ends)).any():
        starts += signed
        first = content.take(starts, mode="wrap")
    unsigned, plain = Spans(content, starts, ends), _is_plain(first) & (starts < ends)
    for careful in (False, True):
        if careful:  # for such as 30% and 1,234.5
            before, after = Bits.of(~_is_plain(content)).count_before(np.array([starts, ends]))
            plain &= before == after
        with suppress(pa.ArrowInvalid):  # such as 1.2.3
            cast = unsigned.with_gaps(plain).cast(pa.float64())
            numbers = (1 - 2 * minus.view(np.int8)).astype(np.float64)
            numbers *= np.frombuffer(cast.buffers()[1], np.float64, len(cast))[::2]
            return numbers, plain
    return np.empty(plain.shape), np.zeros_like(plain)


def _is_plain(characters: Bytes) -> Mask:
    plain: Mask = (characters - ord("0") <= 9) | (characters == POINT)
    return plain


def _read_slowly(cells: pa.Array, notation: Notation, empties: Empties) -> Floats:
    distinct = pc.dictionary_encode(cells)
    words = distinct.dictionary
    rows: Ints = distinct.indices.to_numpy()
    if words.nbytes <= FEW_BYTES:
        return _recalled(tuple(words.to_pylist()), notation, empties)[rows]
    return _by_pattern(words, notation, empties)[rows]


@lru_cache
def _recalled(words: tuple[str, ...], notation: Notation, empties: Empties) -> Floats:
    """The same few words, such as NA, tend to be in every batch, and each pattern takes time to compile."""
    return _by_pattern(pa.array(words), notation, empties)


def _by_pattern(cells: pa.Array, notation: Notation, empties: Empties) -> Floats:
    texts = pc.utf8_trim_whitespace(cells)
    is_number = mask_of(pc.match_substring_regex(texts, notation.pattern))
    if notation.doubtful:
        is_number = is_number & ~mask_of(pc.match_substring_regex(texts, AMBIGUOUS))
    digits = texts.filter(pa.array(is_number))
    for pattern, replacement in notation.rewrites if len(digits) else ():
        digits = pc.replace_substring_regex(digits, pattern, replacement)
    numbers: Floats = np.full(len(texts), np.inf)
    numbers[is_number] = digits.cast(pa.float64()).to_numpy()
    words = pc.utf8_lower(texts)
    for word, number in BOOLEANS.items():
        numbers[mask_of(pc.equal(words, word))] = number
    for letter, word in SHORT_BOOLEANS.items():
        numbers[mask_of(pc.equal(texts, letter))] = BOOLEANS[word]
    numbers[mask_of(pc.or_(pc.is_in(words, pa.array(empties.words)), pc.match_substring_regex(words, NAN)))] = np.nan
    return numbers
