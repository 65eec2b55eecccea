"""A flag for each byte of a text, 64 to a word, so that one operation looks at 64 bytes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dotscore_cli.core.arrays import Bytes, Ints, Mask

WORD = np.dtype("<u8")
ONE, TOP, FULL = np.uint64(1), np.uint64(63), ~np.uint64(0)


@dataclass(frozen=True)
class Bits:
    """There is always a flag past the last byte, to stand for the end of the text."""

    words: NDArray[np.uint64]

    @classmethod
    def of(cls, mask: Mask) -> "Bits":
        return cls.where(mask.view(np.uint8), 1)

    @classmethod
    def where(cls, content: Bytes, byte: int) -> "Bits":
        flags = np.empty(64 * (len(content) // 64 + 1), dtype=bool)
        np.equal(content, byte, out=flags[: len(content)])
        flags[len(content) :] = False
        return cls(np.packbits(flags, bitorder="little").view(WORD))

    def only(self, *positions: int) -> "Bits":
        """As long as these, with just those flags set."""
        return Bits(np.zeros_like(self.words)).adding(*positions)

    def adding(self, *positions: int) -> "Bits":
        """Sets those flags in place, so it is for bits that have just been made."""
        for position in positions:
            self.words[position >> 6] |= ONE << np.uint64(position & 63)
        return self

    def __and__(self, other: "Bits") -> "Bits":
        return Bits(self.words & other.words)

    def __or__(self, other: "Bits") -> "Bits":
        return Bits(self.words | other.words)

    def __xor__(self, other: "Bits") -> "Bits":
        return Bits(self.words ^ other.words)

    def __invert__(self) -> "Bits":
        return Bits(~self.words)

    def __bool__(self) -> bool:
        return bool(self.words.max())

    def __len__(self) -> int:
        return int(np.bitwise_count(self.words).sum())

    def next(self) -> "Bits":
        """Each flag, moved to the following byte."""
        words = self.words << ONE
        words[1:] |= self.words[:-1] >> TOP
        return Bits(words)

    def previous(self) -> "Bits":
        words = self.words >> ONE
        words[:-1] |= self.words[1:] << TOP
        return Bits(words)

    def reversed(self) -> "Bits":
        flags = np.unpackbits(self.words.view(np.uint8)[::-1], bitorder="big")
        return Bits(np.packbits(flags, bitorder="little").view(WORD))

    def parity(self) -> "Bits":
        """Set where an odd number of flags have been, that byte's included."""
        words = self.words.copy()
        for step in (1, 2, 4, 8, 16, 32):
            words ^= words << np.uint64(step)
        words[1:] ^= np.bitwise_xor.accumulate(words[:-1] >> TOP) * FULL
        return Bits(words)

    def through(self, runs: "Bits") -> "Bits":
        """The bytes of `runs` from each flag to the end of its run. Adding carries a bit along a run of ones."""
        if not (within := self & runs):
            return within
        total = within.words + runs.words
        carries = total < runs.words
        if (full := total == FULL).any():  # such a word hands on the carry that it gets
            carries = carries[np.maximum.accumulate(np.where(full, 0, np.arange(len(total))))]
        total[1:] += carries[:-1]
        return (~Bits(total) | within) & runs

    def past(self, runs: "Bits") -> "Bits":
        """Each flag, moved on to the first byte that is not one of `runs`."""
        passed = self.through(runs)
        return (self | passed.next()) & ~runs if passed else self

    def positions(self) -> Ints:
        """Quicker than `np.flatnonzero`, as it passes over eight unset flags at a time."""
        groups = self.words.view(np.uint8)
        filled, count = np.count_nonzero(groups), len(self)
        if filled < count and 2 * filled > len(groups):
            return _set_in(groups, count)
        used = np.flatnonzero(groups != 0)
        if filled == count:
            places = np.bitwise_count(groups.take(used) - 1)
        else:
            within = _set_in(groups.take(used), count)
            used, places = used.take(within >> 3), within & 7
        positions: Ints = used * 8 + places
        return positions

    def count_before(self, positions: Ints) -> Ints:
        whole = np.concatenate([[0], np.bitwise_count(self.words).cumsum(dtype=np.int64)])
        lower = (ONE << (positions & 63).astype(WORD)) - ONE
        counts: Ints = whole[positions >> 6] + np.bitwise_count(self.words[positions >> 6] & lower)
        return counts


def _set_in(groups: Bytes, count: int) -> Ints:
    """The places of the `count` bits that are set. It is quickest if no half of a byte has two."""
    halves = groups.astype("<u2")
    halves = ((halves | halves << 4) & 0x0F0F).astype("<u2", copy=False).view(np.uint8)
    if np.count_nonzero(halves) < count:
        return np.flatnonzero(np.unpackbits(groups, bitorder="little").view(bool))
    places = np.flatnonzero(halves != 0)
    within = np.bitwise_count(halves.take(places) - 1)
    places <<= 2
    places += within
    return places
