"""Some rows' cells, held so that any feature can read any column, as a swap or a bug would have it do."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa

from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.core.values import Values
from dotscore_cli.load.buffers import arrow_of, as_text
from dotscore_cli.load.numbers import read_numbers
from dotscore_cli.load.values import CellReader
from dotscore_cli.schema.notation import PLAIN, Notation

UNLISTED = "(unlisted)"


class AnyColumn:
    """A column goes by the index of the feature that it is named for."""

    def __init__(
        self,
        reader: CellReader,
        values: Values,
        typed: Mapping[int, pa.Array] | None = None,
        notation: Notation = PLAIN,
    ) -> None:
        """`typed` has the text of any columns whose values do not show it, such as words among numbers."""
        self.reader, self.values, self.notation, self._texts = reader, values, notation, dict(typed or {})
        self._worded = {*self._texts, *values.categories}

    def __len__(self) -> int:
        return len(self.values)

    def text(self, column: int) -> pa.Array:
        if column not in self._texts:
            if keys := self.reader.contract.columns[column].keys:
                self._texts[column] = pa.array([*keys, UNLISTED, ""]).take(arrow_of(self.values[column]))
            else:
                self._texts[column] = as_text(pa.array(self.values[column], from_pandas=True))
        return self._texts[column]

    def numbers(self, column: int) -> Floats:
        """NaN for an empty cell, and infinity for one that is no number."""
        if column not in self.values.categories:
            return self.values[column]
        return read_numbers(pa.record_batch({"": self.text(column)}), self.notation, self.reader.contract.empties)[0, :]

    def slots(self, feature: int, columns: Sequence[int], rows: Ints | None = None) -> Ints:
        """The slots of a category `feature` that these columns' cells fall in, one column after another."""
        if list(columns) == [feature]:
            return self.values[feature]
        texts = (self._text_for(feature, column, np.arange(len(self)) if rows is None else rows) for column in columns)
        slots, which = self.reader.distinct_slots(feature, pa.concat_arrays(texts), self.notation)
        return np.where(slots < 0, self.reader.contract.columns[feature].unknown_slot, slots)[which]

    def _text_for(self, feature: int, column: int, rows: Ints) -> pa.Array:
        """Each different cell is matched in Python, so the numbers that equal no category are spelled as one."""
        contract = self.reader.contract
        if column in self._worded or not (categories := contract.columns[feature].categories):
            return self.text(column).take(arrow_of(rows))
        listed = [float(sense) for sense in categories.by_sense if isinstance(sense, Decimal)]
        numbers = self.values[column][rows]
        may_fit = np.isin(numbers, [*listed, *contract.empties.numbers]) | ~np.isfinite(numbers)
        texts = pa.concat_arrays([pa.array([UNLISTED]), as_text(pa.array(numbers[may_fit], from_pandas=True))])
        return texts.take(arrow_of(may_fit.cumsum() * may_fit))
