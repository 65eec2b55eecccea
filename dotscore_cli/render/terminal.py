"""Sheets as aligned text. The signs and marks carry the meaning, and colour only adds to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells

from dotscore_cli.render.escape import printable
from dotscore_cli.render.screen import Screen
from dotscore_cli.render.sheet import Line, Sheet, Table

WIDEST_BAR, NARROWEST_WATERFALL, NARROWEST_BAR = 16, 10, 5
LONG_NAME, SHORT_NAME = 24, 11
BAR_STYLES = {"█": "blue", "░": "red", "·": "dim"}
STYLES = {"verdict": "bold", "fact": "none", "note": "dim"}


def sheet_text(sheet: Sheet, screen: Screen) -> str:
    lines = [screen.paint(line, "bold") for line in _wrapped(sheet.title, screen)]
    for index, block in enumerate(sheet.blocks):
        if isinstance(block, Table):
            lines += [*([""] if index else []), *_table(block, screen)]
        else:
            lines += [screen.paint(line, STYLES[block.role]) for line in _wrapped(block.text, screen)]
    return "".join(f"{line}\n" for line in lines)


def bar_text(span: tuple[float, float], width: int) -> tuple[int, str]:
    """Where a bar starts, and its marks: solid if it rises, shaded if it falls, and a dot if it does neither."""
    low, high = sorted(round(share * width) for share in span)
    mark = "·" if span[0] == span[1] else "█" if span[1] > span[0] else "░"
    return min(low, width - 1), mark * max(high - low, 1)


@dataclass
class Fit:
    """Column widths, by index, and what else gives way to a narrow screen."""

    widths: dict[int, int]
    bar: int
    gap: int = 3

    @property
    def figures(self) -> int:
        return sum(self.widths.values()) + self.gap * (len(self.widths) - 1)

    def excess(self, room: int) -> int:
        return self.figures + (self.gap + self.bar if self.bar else 0) - room


def _fit(table: Table, rows: Sequence[Sequence[str]], room: int | None) -> Fit:
    has_bars = any(line.bar for line in table.lines)
    fit = Fit(
        {index: max(map(_width, cells)) for index, cells in enumerate(zip(*rows, strict=True))}, WIDEST_BAR * has_bars
    )
    if room is None or fit.excess(room) <= 0:
        return fit
    _fold(fit, table, LONG_NAME, room)
    for fit.gap in (2, 1) if has_bars else ():
        fit.bar = max(NARROWEST_BAR, min(WIDEST_BAR, room - fit.figures - fit.gap))
        if fit.excess(room) <= 0:
            return fit
    fit.bar, fit.gap = 0, 2
    if fit.excess(room) > 0 and has_bars:
        fit.gap = 1
    for index, column in enumerate(table.columns):
        if column.spare and fit.excess(room) > 0:
            del fit.widths[index]
    _fold(fit, table, SHORT_NAME, room)
    return fit


def _fold(fit: Fit, table: Table, narrowest: int, room: int) -> None:
    """Narrows the names beside a chart, to run on below. Figures and text to be copied are never folded."""
    if any(column.chart for column in table.columns):
        fit.widths[0] = min(fit.widths[0], max(narrowest, fit.widths[0] - fit.excess(room)))


def _table(table: Table, screen: Screen) -> Iterator[str]:
    heading = Line(tuple(column.name for column in table.columns))
    lines = [heading, *table.lines, *table.totals]
    rows = [[printable(cell) for cell in line.cells] for line in lines]
    fit = _fit(table, rows, screen.width)
    lefts = [table.columns[index].left for index in fit.widths]
    for number, (line, row) in enumerate(zip(lines, rows, strict=True)):
        if number == 1 + len(table.lines):
            yield screen.paint("─" * fit.figures, "dim")
        text, *run_on = _aligned([row[index] for index in fit.widths], list(fit.widths.values()), lefts, fit.gap)
        if fit.bar and (span := table.span(line, stepped=fit.bar >= NARROWEST_WATERFALL)):
            start, marks = bar_text(span, fit.bar)
            text += " " * (fit.gap + start) + screen.paint(marks, BAR_STYLES[marks[0]])
        yield screen.paint(text.rstrip(), "dim") if line is heading else text.rstrip()
        yield from map(str.rstrip, run_on)


def _aligned(cells: Sequence[str], widths: Sequence[int], lefts: Sequence[bool], gap: int) -> Iterator[str]:
    """One line, and more if a name is too long for its column."""
    rest, padded = [""] * len(cells), []
    for index, (cell, width, left) in enumerate(zip(cells, widths, lefts, strict=True)):
        if (room := width - _width(cell)) < 0:
            part = chop_cells(cell, width)[0]
            cell, rest[index], room = part, cell[len(part) :], width - _width(part)
        padded.append(cell + " " * room if left else " " * room + cell)
    yield (" " * gap).join(padded)
    if any(rest):
        yield from _aligned(rest, widths, lefts, gap)


def _width(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def _wrapped(text: str, screen: Screen) -> list[str]:
    lines: list[str] = []
    for word in printable(text).split(" ") if text else ():
        if lines and (screen.width is None or cell_len(f"{lines[-1]} {word}") <= screen.width):
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(f"  {word}" if lines else word, screen.width) if screen.width else [word]
    return lines
