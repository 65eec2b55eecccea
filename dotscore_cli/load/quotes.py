"""Finds which bytes of a CSV file lie inside quotes, with no loop over the bytes.

A quote opens a cell only at the cell's start; elsewhere in a bare cell, as in `5" pipe`, it is text. Taking each
run of quotes as a whole, an even run changes nothing, an odd run at a cell's start toggles the state, and any
other odd run leaves it outside. So the state is the parity of the toggles since the last such reset.
"""

from dataclasses import dataclass

import numpy as np

from dotscore_cli.core.arrays import Bytes, Ints, Mask

QUOTE, SPACE, LF, CR = b'" \n\r'


@dataclass(frozen=True)
class Quotes:
    starts: Ints  # of each run of quotes
    inside: Mask  # before the first run, and after each
    stray: int | None  # where the first cell opens whose quote closes too early

    def cover(self, positions: Ints) -> Mask:
        return self.inside[np.searchsorted(self.starts, positions)]

    @property
    def unclosed(self) -> int | None:
        """Where the cell opens that is still open at the end."""
        return int(self.starts[np.flatnonzero(~self.inside)[-1]]) if self.inside[-1] else None


def find_quotes(content: Bytes, separator: int) -> Quotes:
    """`content` must start at the start of a record."""
    starts, ends = _runs_of(content, QUOTE)
    before, after = _neighbours(content, starts - 1, -1, separator), _neighbours(content, ends, 1, separator)
    at_start, odd = ends_cell(before, separator), ((ends - starts) & 1).astype(bool)

    toggles = np.cumsum(odd & at_start, dtype=np.int32)
    at_last_reset = np.maximum.accumulate(toggles * (odd & ~at_start))
    inside = np.concatenate([[False], ((toggles - at_last_reset) & 1).astype(bool)])

    closes = (inside[:-1] | at_start) & ~inside[1:]
    early = np.flatnonzero(closes & ~ends_cell(after, separator))
    stray = int(starts[np.flatnonzero(~inside[: early[0] + 1])[-1]]) if len(early) else None
    return Quotes(starts, inside, stray)


def _neighbours(content: Bytes, positions: Ints, step: int, separator: int) -> Bytes:
    """The byte at each position or, if that is a space, the first that is none in the direction of `step`."""
    found = byte_at(content, positions)
    if separator != SPACE and len(spaced := np.flatnonzero(found == SPACE)):
        found[spaced] = byte_at(content, past_spaces(content, positions[spaced], step))
    return found


def past_spaces(content: Bytes, spaces: Ints, step: int) -> Ints:
    """The first position beyond each of these spaces' runs, to the right or, with a `step` of -1, to the left."""
    past = spaces + step
    if SPACE in byte_at(content, past):  # most spaces stand alone, and finding every run takes far longer
        starts, ends = _runs_of(content, SPACE)
        runs = np.searchsorted(ends, spaces, "right")
        return ends[runs] if step > 0 else starts[runs] - 1
    return past


def _runs_of(content: Bytes, byte: int) -> tuple[Ints, Ints]:
    """Where each run of `byte` starts, and where it has ended."""
    positions = np.flatnonzero(content == byte)
    apart = np.ones(len(positions) + 1, dtype=bool)
    apart[1:-1] = np.diff(positions) != 1
    return positions[apart[:-1]], positions[apart[1:]] + 1


def byte_at(content: Bytes, positions: Ints) -> Bytes:
    """Beyond either end there is a line feed."""
    found = content.take(positions, mode="clip")
    found[(positions < 0) | (positions >= len(content))] = LF
    return found


def ends_cell(content: Bytes, separator: int) -> Mask:
    ends: Mask = (content == separator) | (content == LF) | (content == CR)
    return ends
