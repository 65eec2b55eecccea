"""Reads columns of any type as floats: NaN for an empty cell, and infinity for one that is no usable number."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.load.buffers import as_text, bytes_of, mask_of, offsets_of
from dotscore_cli.schema.notation import AMBIGUOUS, BOOLEANS, PLAIN, Empties, Notation

# pyarrow reads each of these as NaN, so they are empty here too.
NAN = r"^[-+]?nan(?:\(\w*\))?$"
CELLS_AT_ONCE = 100_000
NUMERIC = frozenset(pa.from_numpy_dtype(code).id for code in "efd" + np.typecodes["AllInteger"])


def read_numbers(columns: pa.RecordBatch, notation: Notation, empties: Empties) -> Floats:
    """A matrix with a row for each column."""
    types = columns.schema.types
    typed = [index for index, kind in enumerate(types) if kind.id in NUMERIC]
    if not types:
        return np.empty((0, len(columns)))
    if len(typed) == len(types):
        numbers = _widened(columns, types)
    else:
        numbers = np.empty((len(types), len(columns)))
        others = sorted(set(range(len(types))).difference(typed))
        if typed:
            numbers[typed] = _widened(columns.select(typed), [types[index] for index in typed])
        # A decimal goes through its text too, as a plain cast can move 0.35 across a bin edge.
        step = max(1, CELLS_AT_ONCE // max(1, len(columns)))
        for group in (others[start : start + step] for start in range(0, len(others), step)):
            cells = pa.concat_arrays([as_text(columns.column(index)) for index in group])
            numbers[group] = _from_text(cells, notation, empties).reshape(len(group), len(columns))
    if empties.numbers:
        numbers = np.where(np.isin(numbers, empties.numbers), np.nan, numbers)
    return numbers


def _widened(columns: pa.RecordBatch, types: list[pa.DataType]) -> Floats:
    if {kind.id for kind in types} != {pa.float64().id}:
        columns = columns.cast(pa.schema(dict.fromkeys(columns.schema.names, pa.float64())), safe=False)
    # Each column stays in one piece, so that NumPy's loops over it are long.
    numbers: Floats = columns.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
    return numbers


def _from_text(cells: pa.Array, notation: Notation, empties: Empties) -> Floats:
    """Hands the cells that are only digits straight to pyarrow, as matching a pattern takes far longer."""
    offsets = offsets_of(cells)
    if offsets[0] == offsets[-1]:
        return np.full(len(cells), np.nan)
    others = pc.ascii_ltrim(cells, "0123456789-" + ("" if notation.doubtful else notation.mark))
    last = bytes_of(cells).take(offsets[1:] - offsets[0] - 1, mode="clip")
    simple = (np.diff(offsets_of(others)) == 0) & (np.diff(offsets) > 0) & (last >= ord("0"))
    numbers = np.empty(len(cells))
    with suppress(pa.ArrowInvalid):  # such as 1.2.3, or a date
        digits = cells.filter(pa.array(simple))
        if notation.mark != PLAIN.mark:
            digits = pc.replace_substring(digits, notation.mark, PLAIN.mark)
        numbers[simple] = digits.cast(pa.float64()).to_numpy()
        numbers[~simple] = _by_pattern(cells.filter(pa.array(~simple)), notation, empties)
        return numbers
    return _by_pattern(cells, notation, empties)


def _by_pattern(cells: pa.Array, notation: Notation, empties: Empties) -> Floats:
    distinct = pc.dictionary_encode(cells)
    texts = pc.utf8_trim_whitespace(distinct.dictionary)
    is_number = mask_of(pc.match_substring_regex(texts, notation.pattern))
    if notation.doubtful:
        is_number = is_number & ~mask_of(pc.match_substring_regex(texts, AMBIGUOUS))
    digits = texts.filter(pa.array(is_number))
    for pattern, replacement in notation.rewrites:
        digits = pc.replace_substring_regex(digits, pattern, replacement)
    numbers: Floats = np.full(len(texts), np.inf)
    numbers[is_number] = digits.cast(pa.float64()).to_numpy()
    words = pc.utf8_lower(texts)
    for word, number in BOOLEANS.items():
        numbers[mask_of(pc.equal(words, word))] = number
    numbers[mask_of(pc.or_(pc.is_in(words, pa.array(empties.words)), pc.match_substring_regex(words, NAN)))] = np.nan
    rows: Ints = distinct.indices.to_numpy()
    return numbers[rows]
