"""Splits CSV records into cells with pyarrow."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv

from dotscore_cli.load.batch import Wanted
from dotscore_cli.load.csv.trimming import trimmed
from dotscore_cli.load.text.records import Records
from dotscore_cli.schema.notation import Mark

# Each spelling costs pyarrow time for every column, so others are added only as they are met.
USUAL_NULLS = ("", "NA", "N/A", "NULL", "null")
MOST_WORDS = 8
CATEGORY = pa.dictionary(pa.int32(), pa.string())


class Splitter:
    def __init__(self, separator: str, width: int, wanted: Wanted, mark: Mark, markers: Sequence[str]) -> None:
        self._wanted = np.isin(np.arange(width), wanted.positions, kind="table")
        self._names = [str(position) for position in range(width)]
        self._parse_options = csv.ParseOptions(delimiter=separator, newlines_in_values=True)
        texts = dict.fromkeys((*wanted.texts, *wanted.spare), pa.string())
        others = dict.fromkeys(wanted.categories, CATEGORY) | texts
        self.words: list[str] = []  # those that have been met in number columns

        def options(number: pa.DataType) -> csv.ConvertOptions:
            types = dict.fromkeys(wanted.numbers, number) | others
            return csv.ConvertOptions(
                column_types={str(position): kind for position, kind in types.items()},
                include_columns=wanted.labels,
                null_values=[*USUAL_NULLS, *markers, *self.words],
                decimal_point=mark,
                check_utf8=False,  # every record has been decoded already
            )

        self._options = options
        self._as_numbers, self._as_text = options(pa.float64()), options(pa.string())

    def pass_over_word(self, error: pa.ArrowInvalid) -> bool:
        """Has pyarrow take the word that it stopped at for an empty cell from now on, if there is room for it."""
        if not (word := re.search(r"invalid value '(.{1,40})'$", str(error))):
            return False
        if word[1] not in self.words and len(self.words) < MOST_WORDS:
            self.words.append(word[1])
            self._as_numbers = self._options(pa.float64())
        return word[1] in self.words

    def split(self, records: Records, numbers: bool) -> pa.RecordBatch:
        """Raises ArrowInvalid for a record of another width or, with `numbers`, a cell that is no number."""
        convert = self._as_numbers if numbers else self._as_text
        if not len(records):
            kinds = convert.column_types
            return pa.record_batch({name: pa.array([], kinds[name]) for name in convert.include_columns})
        content = trimmed(records, self._wanted)
        read = csv.ReadOptions(column_names=self._names, use_threads=False, block_size=len(content) + 1)
        (cells,) = csv.read_csv(content, read, self._parse_options, convert).combine_chunks().to_batches()
        assert len(cells) == len(records), "pyarrow and the record cutter disagree"
        return cells
