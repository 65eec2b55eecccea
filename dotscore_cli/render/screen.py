"""What a terminal changes, which is colour and width, and the folding of text to a width."""

import os
import sys
from collections.abc import Sequence
from typing import IO, NamedTuple

INDENT = "  "


class Screen(NamedTuple):
    width: int | None = None  # None is no limit
    colour: bool = False

    @classmethod
    def of(cls, stream: IO[str] | None) -> "Screen":
        if stream is None or not stream.isatty():
            return cls.plain(stream)
        from rich.console import Console

        console = Console(file=stream)
        colourless = console.no_color or console.color_system is None or console.legacy_windows
        return cls(cls.plain(stream).width, not colourless)

    @classmethod
    def plain(cls, stream: IO[str] | None) -> "Screen":
        """With no colour. Programs read a pipe, and a CI server's log though it poses as a terminal: no width there."""
        if (columns := os.environ.get("COLUMNS", "")).isdecimal() and int(columns):
            return cls(int(columns))
        if stream is None or not stream.isatty() or os.environ.get("CI"):
            return cls()
        try:
            return cls(os.get_terminal_size(stream.fileno()).columns or 80)
        except OSError:  # Windows calls NUL a terminal
            return cls()

    @classmethod
    def of_output(cls, path: str) -> "Screen":
        """`-` is standard output. A file has no colour and no width."""
        return cls.of(sys.stdout) if path == "-" else cls()

    def paint(self, text: str, style: str) -> str:
        if not self.colour:
            return text
        from rich.style import Style

        return Style.parse(style).render(text)

    def wrapped(self, text: str, start: str = "") -> list[str]:
        """The text, after a `start` that is never broken. What runs on is indented."""
        if self.width is None:
            return [start + text]
        room, rest = self.width - width_of(start), max(self.width - len(INDENT), 2)
        if start.strip() and width_of(text.partition(" ")[0]) > room:
            first, *others = "", *folded(text, rest, rest)
        else:
            first, *others = folded(text, max(room, 2), rest)
        return [(start + first).rstrip(), *(INDENT + line for line in others)]

    def command(self, start: str, words: Sequence[str]) -> list[str]:
        """A command to be copied, which runs on as a shell lets it."""
        from shlex import quote

        first, *others = map(quote, words)
        lines, indent = [start + first], INDENT * (2 if start.isspace() else 1)
        for place, word in enumerate(others, 1):
            ending = "" if place == len(others) else " \\"
            if self.width is None or width_of(f"{lines[-1]} {word}{ending}") <= self.width:
                lines[-1] += f" {word}"
            else:
                lines[-1:] = f"{lines[-1]} \\", indent + word
        return lines


def folded(text: str, first_width: int, width: int) -> list[str]:
    """Lines that end at a break between phrases, words or the parts of a name, where there is one."""
    if width_of(text) <= first_width:
        return [text]
    from rich.cells import chop_cells

    lines: list[str] = []
    start = 0
    while start < len(text):
        room = width if lines else first_width
        ahead = text[start : start + 4 * room]
        fits = start + (len(ahead if width_of(ahead) <= room else chop_cells(ahead, room)[0]) or 1)
        breaks = ((text.rfind(gap, start + 1, fits + len(gap)), gap) for gap in (" · ", " ") if fits < len(text))
        within_word = text.rfind("_", start + room // 2, fits) + 1 if fits < len(text) else 0
        end, gap = next(((end, gap) for end, gap in breaks if end >= 0), (within_word or fits, ""))
        lines.append(text[start:end])
        start = end + len(gap)
    return lines


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
