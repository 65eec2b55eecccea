"""Sheets as aligned text. The signs and marks carry the meaning, and colour only adds to it."""

from collections.abc import Iterator, Sequence

from rich.cells import chop_cells

from dotscore_cli.render.escape import printable
from dotscore_cli.render.fit import NARROWEST_WATERFALL, Fit, width_of
from dotscore_cli.render.screen import Screen
from dotscore_cli.render.sheet import Sheet, Table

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


def _table(table: Table, screen: Screen) -> Iterator[str]:
    lines = (*table.lines, *table.totals)
    rows = [[printable(cell) for cell in line.cells] for line in lines]
    fit = Fit(table, [printable(column.name) for column in table.columns], rows, screen.width)
    widths, lefts = list(fit.widths.values()), [table.columns[index].left for index in fit.widths]

    def aligned(row: Sequence[str]) -> Iterator[str]:
        return _aligned([row[index] for index in fit.widths], widths, lefts, fit.gap)

    yield from (screen.paint(text.rstrip(), "dim") for text in aligned(fit.headings))
    for number, (line, row) in enumerate(zip(lines, rows, strict=True)):
        if number == len(table.lines):
            yield screen.paint("─" * fit.figures, "dim")
        text, *run_on = aligned(row)
        if fit.bar and (span := table.span(line, stepped=fit.bar >= NARROWEST_WATERFALL)):
            start, marks = bar_text(span, fit.bar)
            text += " " * (fit.gap + start) + screen.paint(marks, BAR_STYLES[marks[0]])
        yield from map(str.rstrip, (text, *run_on))


def _aligned(cells: Sequence[str], widths: Sequence[int], lefts: Sequence[bool], gap: int) -> Iterator[str]:
    """One line, and more for as long as some text is too long for its column."""
    while True:
        padded, rest = [], []
        for cell, width, left in zip(cells, widths, lefts, strict=True):
            head, tail = _split(cell, width)
            padding = " " * (width - width_of(head))
            padded.append(head + padding if left else padding + head)
            rest.append(tail)
        yield (" " * gap).join(padded)
        if not any(cells := rest):
            return


def _wrapped(text: str, screen: Screen) -> Iterator[str]:
    rest, indent = printable(text), ""
    while rest:
        line, rest = (rest, "") if screen.width is None else _split(rest, max(screen.width - len(indent), 2))
        yield indent + line
        indent = "  "


def _split(text: str, width: int) -> tuple[str, str]:
    """As much of `text` as fits, up to a break between phrases or words if there is one, and the rest."""
    if width_of(text) <= width:
        return text, ""
    fits = len(chop_cells(text[: 4 * width], width)[0]) or 1
    for gap in (" · ", " "):
        if (end := text.rfind(gap, 0, fits + len(gap))) > 0:
            return text[:end], text[end + len(gap) :]
    return text[:fits], text[fits:]
