"""Counts what one column's cells are, batch by batch, in flat memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Floats
from dotscore_cli.load.buffers import as_text
from dotscore_cli.load.numbers import read_numbers
from dotscore_cli.schema.names import tidy
from dotscore_cli.schema.notation import Empties, Notation

MOST_LEVELS = 2000
MOST_FRACTIONS = 100  # measurements are seldom levels, and a wide file has many columns of them
SAMPLE = 200
EMPTIES = Empties.of(())


@dataclass
class Tally:
    filled: int = 0
    numbers: int = 0
    fractions: bool = False
    odd: str | None = None
    temporal: bool = False
    nested: bool = False
    repeats: bool = False  # within any one batch
    sample: list[str] = field(default_factory=list)  # the first cells that are not empty
    levels: Counter[str] | None = field(default_factory=Counter)

    def add(self, texts: pa.Array, numbers: Floats) -> None:
        finite, odd, filled = np.isfinite(numbers), np.isinf(numbers), ~np.isnan(numbers)
        self.filled += int(filled.sum())
        self.numbers += int(finite.sum())
        self.fractions = self.fractions or bool((numbers[finite] % 1).any())
        if self.odd is None and odd.any():
            self.odd = texts[int(odd.argmax())].as_py().strip()
        if not filled.all():
            texts = texts.filter(pa.array(filled))
        self.sample += map(tidy, texts[: SAMPLE - len(self.sample)].to_pylist())
        if self.levels is not None or not (self.repeats or self.fractions):
            self._count(texts)

    def _count(self, texts: pa.Array) -> None:
        counts = pc.value_counts(texts)
        self.repeats |= len(counts) < len(texts)
        most = MOST_FRACTIONS if self.fractions and self.odd is None else MOST_LEVELS
        if self.levels is not None and len(counts) <= most:
            for level, count in zip(counts.field(0).to_pylist(), counts.field(1).to_pylist(), strict=True):
                self.levels[tidy(level)] += count
        if self.levels is not None and max(len(counts), len(self.levels)) > most:
            self.levels = None


def add_batch(tallies: Sequence[Tally], columns: Sequence[pa.Array], notation: Notation) -> None:
    """Reads the numbers of all columns in one call, since a wide file has thousands."""
    texts = {}
    for position, (tally, cells) in enumerate(zip(tallies, columns, strict=True)):
        tally.temporal |= pa.types.is_temporal(cells.type)
        tally.nested |= _has_no_text(cells.type)
        if not tally.nested and len(cells):
            texts[str(position)] = as_text(cells)
    for (label, cells), numbers in zip(
        texts.items(), read_numbers(pa.record_batch(texts), notation, EMPTIES), strict=True
    ):
        tallies[int(label)].add(cells, numbers)


def _has_no_text(kind: pa.DataType) -> bool:
    checks = (pa.types.is_nested, pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)
    return any(check(kind) for check in checks)
