"""Makes text of whole columns at once, for the CSV and JSON Lines writers."""

from collections.abc import Callable, Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Floats
from dotscore_cli.load.buffers import content_of, mask_of, text_array
from dotscore_cli.load.text.bits import Bits

WIDEST_FLAT = 3


def float_text(numbers: Floats) -> pa.Array:
    """Each finite number, or each row of a matrix with commas between, as text that reads back to the same bits."""
    if not len(numbers):
        return pa.array([], pa.string())
    # orjson writes [1.0,2.0] or [[1.0,2.0],[3.0,4.0]]. The first is quicker, and the second has fewer cuts to find.
    width = numbers.size // len(numbers)
    nested = width > WIDEST_FLAT
    dumped = orjson.dumps(
        np.ascontiguousarray(numbers) if nested else numbers.ravel(), option=orjson.OPT_SERIALIZE_NUMPY
    )
    content = np.frombuffer(dumped, np.uint8)[:-1]
    if nested:
        ends = Bits.of(content == ord("]")).positions()
    else:
        ends = np.append(np.flatnonzero(content == ord(",")), len(content))[width - 1 :: width]
    items = text_array(dumped, np.append(0, ends))
    return pc.ascii_ltrim(items, "[],")


def column_text(column: pa.Array, of_others: Callable[[pa.Array], pa.Array], null: str) -> pa.Array:
    """Numbers as they are, a null as `null`, and any other cell as `of_others` writes it."""
    if pa.types.is_dictionary(column.type):
        text = column_text(column.dictionary, of_others, null).take(column.indices)
    elif pa.types.is_floating(column.type):
        numbers = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
        text = float_text(numbers)
        if not (finite := np.isfinite(numbers)).all():  # orjson has written null for these
            others = column.filter(pa.array(~finite))
            text = pc.replace_with_mask(text, pa.array(~finite), of_others(others))
    elif pa.types.is_integer(column.type) or pa.types.is_decimal(column.type) or pa.types.is_boolean(column.type):
        text = column.cast(pa.string())
    else:
        text = of_others(column)
    return text.fill_null(null) if text.null_count else text


def where(cells: pa.Array, pattern: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`cells`, with `change` applied to those that match `pattern`."""
    matches = pa.array(mask_of(pc.match_substring_regex(cells, pattern)))
    return pc.replace_with_mask(cells, matches, change(cells.filter(matches))) if matches.true_count else cells


def holds_any(cells: pa.Array, characters: bytes) -> bool:
    """Rules a whole column out far sooner than a pattern can."""
    content = content_of(cells).to_pybytes()
    return any(character in content for character in characters)


def joined(parts: Sequence[pa.Array | str]) -> pa.Array:
    """Each row's parts, end to end."""
    return pc.binary_join_element_wise(*(pa.scalar(part) if isinstance(part, str) else part for part in parts), "")
