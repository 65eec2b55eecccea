"""A batch that came from lines of text, and so can say where each row stands and how it was typed."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Ints
from dotscore_cli.load.batch import Batch, Fault
from dotscore_cli.load.text.records import Records
from dotscore_cli.schema.notation import Notation


class TextBatch(Batch):
    def __init__(self, cells: pa.RecordBatch, notation: Notation, faults: Sequence[Fault], source: Records) -> None:
        super().__init__(cells, notation, faults)
        self.source = source

    def kept(self, position: int) -> pa.Array:
        return self.column(position).cast(pa.string())

    def lines(self, rows: Ints) -> Ints:
        return self.source.lines[rows]

    def records(self, rows: Ints) -> pa.Array:
        return pc.ascii_rtrim(self.source.texts.take(rows), "\r\n")
