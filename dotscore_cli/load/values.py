"""Reads a batch's feature cells as the model's values, and finds the cells that break its rules."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Floats, Ints, Mask
from dotscore_cli.core.encoder import Values
from dotscore_cli.core.lookups import CategoryLookup
from dotscore_cli.core.model import Model
from dotscore_cli.load.batch import Batch, Fault
from dotscore_cli.load.buffers import as_text
from dotscore_cli.schema import cell_messages
from dotscore_cli.schema.findings import RuleId
from dotscore_cli.schema.notation import Empties, Notation
from dotscore_cli.schema.types import Feature

Describe = Callable[[Feature, Notation, str], tuple[str, str]]
# A mask has a row for each of some features, given by their indices, and a column for each row of the batch.
Broken = tuple[RuleId, Describe, Sequence[int], Mask]
AMBIGUOUS, UNSEEN = -1, -2
WIDE_TEXT = (pa.large_string(), pa.string_view())


def read_values(batch: Batch, model: Model, positions: Sequence[int]) -> tuple[Values, list[Fault]]:
    """`positions` says which column holds each feature. A row with a fault gets values that mean nothing."""
    encoder, empties = model.encoder, model.empties
    numbers = batch.numbers([positions[index] for index in encoder.numeric], empties)
    broken = list(_broken_numbers(numbers, model))
    categories: dict[int, Ints] = {}
    for index, lookup in encoder.categories.items():
        distinct, rows = _distinct(batch.column(positions[index]))
        slots = np.array([lookup.slot_of.get(cell, UNSEEN) for cell in distinct], dtype=np.intp)
        for place in np.flatnonzero(slots == UNSEEN).tolist():
            slots[place] = _slot(distinct[place], lookup, batch.notation, empties)
        categories[index] = slots.take(rows)
        for rule, describe, bad in _broken_categories(slots, lookup):
            if bad.any():
                broken.append((rule, describe, [index], bad.take(rows)[None, :]))

    faults = []
    for rule, describe, indices, mask in broken:
        for row in np.flatnonzero(mask.any(axis=1)).tolist():
            feature, evidence = (model.schema.features[indices[row]], partial(batch.text, positions[indices[row]]))
            fault = Fault(
                rule, feature.name, np.flatnonzero(mask[row]), evidence, partial(describe, feature, batch.notation)
            )
            faults.append((indices[row], fault))
    return Values(numbers, categories), [fault for _, fault in sorted(faults, key=lambda pair: pair[0])]


def _broken_numbers(numbers: Floats, model: Model) -> Iterator[Broken]:
    encoder, finite = model.encoder, np.isfinite(numbers)
    if not finite.all():
        yield "bad-number", cell_messages.bad_number, encoder.numeric, np.isinf(numbers)
        yield "empty-cell", cell_messages.empty_cell, encoder.numeric, np.isnan(numbers) & encoder.needs_value
    if encoder.ranged:
        yield ("out-of-range", cell_messages.out_of_range, encoder.numeric, encoder.out_of_range(numbers) & finite)


def _broken_categories(slots: Ints, lookup: CategoryLookup) -> Iterator[tuple[RuleId, Describe, Mask]]:
    unlisted = (slots == lookup.unknown) & (lookup.feature.unknown is None)
    yield "unknown-category", cell_messages.unknown_category, unlisted | (slots == AMBIGUOUS)
    if not lookup.feature.allows_empty:
        yield "empty-cell", cell_messages.empty_cell, slots == lookup.empty


def _distinct(cells: pa.Array) -> tuple[list[str], Ints]:
    """The different cells of a column, and which of them each row holds."""
    if not pa.types.is_dictionary(cells.type):
        cells = pc.dictionary_encode(
            cells if pa.types.is_integer(cells.type) or cells.type in WIDE_TEXT else as_text(cells)
        )
    distinct = as_text(cells.dictionary).to_pylist()
    if cells.null_count:
        return [*distinct, ""], cells.indices.cast(pa.int64()).fill_null(len(distinct)).to_numpy()
    return distinct, cells.indices.to_numpy()


def _slot(cell: str, lookup: CategoryLookup, notation: Notation, empties: Empties) -> int:
    matches = lookup.categories.matches(cell, notation)
    if matches:
        return matches[0] if len(matches) == 1 else AMBIGUOUS
    if empties.holds(cell, notation):
        return lookup.empty
    return AMBIGUOUS if lookup.categories.might_match(cell, notation) else lookup.unknown
