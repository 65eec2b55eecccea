"""Finds the line ends, separators, quotes and padding in a block of text, with no loop over its bytes.

A quote opens a cell only at the cell's start; elsewhere in a bare cell, as in `5" pipe`, it is text. Taking each
run of quotes as a whole, an even run changes nothing, an odd run at a cell's start toggles the state, and any
other odd run leaves it outside. So the state is the parity of the quotes since the last such reset.
"""

from functools import cached_property

import numpy as np

from dotscore_cli.core.arrays import Ints
from dotscore_cli.load.bits import Bits


class Marks:
    """`block` must start at the start of a record. With no `separator` it is not CSV, and a quote means nothing."""

    def __init__(self, block: bytes, separator: str | None = None) -> None:
        self.block, self.separator = block, separator
        self._feeds = Bits.where(np.frombuffer(block, np.uint8), ord("\n"))
        self.returns = self._where("\r")
        self.quoted = separator is not None and b'"' in block

    def line_ends(self, final: bool) -> Bits:
        """Each LF and lone CR, and the last byte of the input. A CR in last place waits to see if an LF follows."""
        if not (final or self.returns):
            return self._feeds
        last = self._feeds.only(len(self.block) - 1) if self.block else self._feeds
        ends = self._feeds | (self.returns & ~self._feeds.previous() & ~last) if self.returns else self._feeds
        return ends | last if final else ends

    def record_ends(self, line_ends: Bits) -> Bits:
        if not self.quoted:
            return line_ends
        if not self.block.endswith(b'"'):  # of which `inside` says nothing
            return line_ends & ~self.inside
        return line_ends & ~(self.inside & ~self._quotes | self.inside.previous() & self._quotes)

    def cell_ends(self) -> Ints:
        """Each separator and line end that is outside quotes, and the end of the block. A CRLF's place is its LF's."""
        ends = self._cell_ends & ~(self.returns & self._feeds.previous()) if self.returns else self._cell_ends
        return (ends & ~self.inside if self.quoted else ends).positions()

    @cached_property
    def inside(self) -> Bits:
        """The bytes between a cell's quotes. It says nothing of the quotes themselves."""
        if not self.quoted:
            return self._feeds.only()
        if self._is_strict:
            return self._odd
        odd, others = self._odd, self._runs & ~self._at_cell_start
        # A run is odd if the parity at its first quote is that after its last.
        resets_at_odd = (others & odd).past(self._quotes) & odd
        if not resets_at_odd:
            return odd
        resets_at_even = (others & ~odd).past(self._quotes) & ~odd
        return odd ^ resets_at_odd.through(~resets_at_even)

    @cached_property
    def _openings(self) -> Bits:
        """The first quote of each quoted cell."""
        return self._at_cell_start & ~self.inside.next()

    @cached_property
    def _closings(self) -> Bits:
        """The byte after the last quote of each."""
        return (self._runs & (self._at_cell_start | self.inside.next())).past(self._quotes) & ~self.inside

    def stray(self) -> int | None:
        """Where the first cell opens whose quote closes before anything but spaces and the cell's end."""
        if self._is_strict:
            return None
        early = self._closings.past(self._spaces) & ~self._cell_ends
        return self._last_opening(int(early.positions()[0])) if early else None

    def unclosed(self) -> int | None:
        """Where the cell opens that is still open at the end."""
        return self._last_opening(len(self.block)) if self.inside & self._feeds.only(len(self.block)) else None

    @cached_property
    def padding(self) -> Bits:
        """The spaces around cells."""
        if not self._spaces:
            return self._spaces
        if not (spaces := self._spaces & ~self.inside if self.quoted else self._spaces):
            return spaces
        leading, last = self._cell_starts.through(spaces), self._cell_ends.previous() & spaces
        return leading | last.reversed().through(spaces.reversed()).reversed() if last else leading

    @cached_property
    def _is_strict(self) -> bool:
        """Whether every quote stands at a cell's very edge or is doubled, as programs write them."""
        edges = self._cell_ends | self._quotes
        opens, closes = edges.next().adding(0), edges.previous()
        return not self._quotes & ~(closes ^ self._odd & (opens ^ closes))

    @cached_property
    def _odd(self) -> Bits:
        return self._quotes.parity()

    def _last_opening(self, before: int) -> int:
        openings = self._openings.positions()
        return int(openings[np.searchsorted(openings, before) - 1])

    @cached_property
    def _separators(self) -> Bits:
        """Those inside quotes too."""
        return self._where(self.separator)

    @cached_property
    def _quotes(self) -> Bits:
        return self._where('"')

    @cached_property
    def _spaces(self) -> Bits:
        return self._where(None if self.separator == " " else " ")

    @cached_property
    def _runs(self) -> Bits:
        """The first quote of each run."""
        return self._quotes & ~self._quotes.next()

    @cached_property
    def _cell_ends(self) -> Bits:
        ends = self._separators | self._feeds
        return (ends | self.returns if self.returns else ends).adding(len(self.block))

    @cached_property
    def _cell_starts(self) -> Bits:
        return self._cell_ends.next().adding(0)

    @cached_property
    def _at_cell_start(self) -> Bits:
        return self._cell_starts.past(self._spaces) & self._quotes

    def _where(self, character: str | None) -> Bits:
        if character is None or character.encode() not in self.block:
            return self._feeds.only()
        return Bits.where(np.frombuffer(self.block, np.uint8), ord(character))
