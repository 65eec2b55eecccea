"""Cuts out of CSV records what pyarrow should not see, before it parses them."""

import codecs

import numpy as np
import pyarrow as pa

from dotscore_cli.core.arrays import Ints, Mask
from dotscore_cli.load.buffers import arrow_of, content_of, offsets_of, text_array
from dotscore_cli.load.text.marks import Marks
from dotscore_cli.load.text.records import Records

LONG_CELL = 64


def trimmed(records: Records, wanted: Mask) -> pa.Buffer:
    """The records end to end, without two things.

    The spaces around cells go, since pyarrow takes a quote after a space for text. So does long quoted text in a
    column that is not `wanted`, which it would copy byte by byte.
    """
    content, marks = content_of(records.texts), records.marks
    wordy = not wanted.all() and marks.quoted and len(marks.inside) > LONG_CELL * len(marks.openings)
    if wordy or marks.padding:
        marks = records.own_marks()
        cuts = [(marks.padding ^ marks.padding.next()).positions().clip(max=len(content))]
        cuts += _unwanted_text(records, marks, wanted) if wordy else ()
        stretches = text_array(content, np.sort(np.concatenate([[0], *cuts, [len(content)]]), kind="stable"))
        content = content_of(stretches.take(arrow_of(np.arange(0, len(stretches), 2))))
    if content[:3].to_pybytes() == codecs.BOM_UTF8:  # pyarrow would drop it, though only at a piece's start
        return pa.py_buffer(b"\n" + content.to_pybytes())
    return content


def _unwanted_text(records: Records, marks: Marks, wanted: Mask) -> tuple[Ints, Ints]:
    """Where the text between the quotes of each unwanted cell starts, and where it ends."""
    starts, openings = offsets_of(records.texts) - offsets_of(records.texts)[0], marks.openings.positions()
    openings = openings[openings < starts[-1]]
    record_starts = starts[np.searchsorted(starts, openings, "right") - 1]
    before_record, before_cell = marks.cell_separators.count_before(np.array([record_starts, openings]))
    unwanted = np.flatnonzero(~wanted.take(before_cell - before_record, mode="clip"))
    return openings[unwanted] + 1, marks.closings.positions()[unwanted] - 1
