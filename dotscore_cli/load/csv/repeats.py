"""Spots the header's names among the rows, as after `cat a.csv b.csv`, where the order may change."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Mask
from dotscore_cli.load.buffers import mask_of
from dotscore_cli.load.csv.header import SEPARATORS
from dotscore_cli.load.text.records import Records
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.findings import Finding
from dotscore_cli.schema.header import Header
from dotscore_cli.schema.names import fold
from dotscore_cli.schema.notation import PLAIN

# A header such as 0,1,2 is a likely row too, so it is recognised only from this width.
NUMBERED_WIDTH = 5


class RepeatedHeader:
    def __init__(self, contract: Contract, header: Header, separator: str) -> None:
        self._header = header
        self._separator = separator
        empties = contract.empties
        names = [header.names[p] for name in contract.required for p in header.lookup.find(name)]
        if len(names) == 1 and any(it.categories and it.categories.matches(it.name) for it in contract.columns):
            # That name alone is an ordinary row, so only the other columns' names can show a header.
            names = list(header.names[: header.own]) if header.own > 1 else []
        words = [name for name in names if PLAIN.number(name) is None and not empties.holds(name, PLAIN)]
        self._names = pc.unique(self._cells(pa.array(words, pa.string()))[0])
        self._numbered = None if words or len(names) < NUMBERED_WIDTH else separator.join(header.names)
        folded = set(map(fold, words))
        # Usually a header among the rows breaks some rule, and only such rows need a look.
        self._always_bad = any(
            fold(column.name) in folded
            if column.categories is None
            else not column.allows_unknown and not column.categories.matches(column.name)
            for column in contract.columns
        )

    def find(self, records: Records, bad: Mask) -> tuple[int, Finding] | None:
        suspects = np.flatnonzero(bad) if self._always_bad else np.arange(len(records))
        if self._numbered is not None:
            texts = pc.utf8_trim(pc.replace_substring(records.texts, '"', ""), " \r\n\ufeff")
            repeats = np.flatnonzero(mask_of(pc.equal(texts, self._numbered)))
        elif len(suspects) and len(self._names):
            cells, owners = self._cells(records.texts.take(suspects))
            names = pc.index_in(cells, self._names)
            pairs = np.unique(
                owners.filter(names.is_valid()).to_numpy() * len(self._names) + names.drop_null().to_numpy()
            )
            held = np.bincount(pairs // len(self._names), minlength=len(suspects))
            # A good row may hold some of the names as categories. In a bad row, half of them is proof enough.
            repeats = suspects[np.where(bad[suspects], 2, 1) * held >= len(self._names)]
        else:
            return None
        return (int(repeats[0]), self._finding(int(records.lines[repeats[0]]))) if len(repeats) else None

    def _cells(self, records: pa.Array) -> tuple[pa.Array, pa.Array]:
        """The records' cells, roughly split and in lower case, and the record that each came from."""
        for other in SEPARATORS.replace(self._separator, ""):
            records = pc.replace_substring(records, other, self._separator)
        split = pc.split_pattern(records, self._separator)
        return pc.utf8_lower(pc.utf8_trim(split.flatten(), ' "\r\n\ufeff')), pc.list_parent_indices(split)

    def _finding(self, line: int) -> Finding:
        if self._header.line is None:
            message, advice = ("this line holds the columns' names", "The file has a header, so leave out --no-header.")
        else:
            message = "the header's names appear again among the rows"
            advice = "The rows after it may have another order. Score each file alone, or join them under one header."
        return Finding("header-repeated", self._header.file, line, (), message, (advice,))
