"""Sheets as aligned text. The signs and marks carry the meaning, and colour only adds to it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from dotscore_cli.render.escape import inert, printable
from dotscore_cli.render.screen import Screen, folded, width_of
from dotscore_cli.render.sheet import Sheet, Table, Text

WIDEST_BAR, NARROWEST_WATERFALL, NARROWEST_BAR = 16, 10, 5
LONG_TEXT, SHORT_TEXT = 24, 11
BAR_STYLES = {"█": "blue", "░": "red", "·": "dim"}
STYLES = {"verdict": "bold", "fact": "none", "note": "dim", "code": "none"}

Cells = Sequence[Sequence[str]]


def sheet_text(sheet: Sheet, screen: Screen) -> str:
    lines = [screen.paint(line, "bold") for line in _wrapped(sheet.title, screen)]
    for index, block in enumerate(sheet.blocks):
        if isinstance(block, Table):
            lines += [*([""] if index else []), *_table(block, screen)]
        elif isinstance(block, Text):
            lines += [screen.paint(line, STYLES[block.role]) for line in _wrapped(block.text, screen)]
    return "".join(f"{line}\n" for line in lines)


def bar_text(span: tuple[float, float], width: int) -> tuple[int, str]:
    """Where a bar starts, and its marks: solid if it rises, shaded if it falls, and a dot if it does neither."""
    low, high = sorted(round(share * width) for share in span)
    mark = "·" if span[0] == span[1] else "█" if span[1] > span[0] else "░"
    return min(low, width - 1), mark * max(high - low, 1)


def _table(table: Table, screen: Screen) -> Iterator[str]:
    rows = [[inert(printable(cell)) for cell in line.cells] for line in (*table.lines, *table.totals)]
    for number, fit in enumerate(_parts(table, rows, screen.width)):
        yield from [""] * bool(number)
        yield from _part(table, rows, fit, screen)


def _parts(table: Table, rows: Cells, room: int | None) -> Iterator["ColumnWidths"]:
    """A table that cannot be made to fit comes in parts, each with the first column and as many more as fit."""
    first, *others = every = range(len(table.columns))
    if (whole := ColumnWidths(table, rows, every, room)).fits:
        yield whole
        return
    shown = [first, *others[:1]]
    for index in others[1:]:
        if ColumnWidths(table, rows, [*shown, index], room).fits:
            shown.append(index)
        else:
            yield ColumnWidths(table, rows, shown, room, chop=True)
            shown = [first, index]
    yield ColumnWidths(table, rows, shown, room, chop=True)


def _part(table: Table, rows: Cells, fit: "ColumnWidths", screen: Screen) -> Iterator[str]:
    lines = (*table.lines, *table.totals)
    widths, lefts = list(fit.widths.values()), [table.columns[index].left for index in fit.widths]

    def aligned(row: Sequence[str] | Mapping[int, str]) -> Iterator[str]:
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
    for parts in zip_longest(*map(folded, cells, widths, widths), fillvalue=""):
        paddings = (" " * (width - width_of(part)) for part, width in zip(parts, widths, strict=True))
        yield (" " * gap).join(
            part + padding if left else padding + part
            for part, padding, left in zip(parts, paddings, lefts, strict=True)
        )


def _wrapped(text: str, screen: Screen) -> list[str]:
    return screen.wrapped(printable(text)) if text else []


class ColumnWidths:
    """The headings and widths of the columns that are shown, by index, the gap between them and the bar's width."""

    def __init__(self, table: Table, rows: Cells, shown: Sequence[int], room: int | None, chop: bool = False) -> None:
        """With `chop`, it fits even if words must be cut."""
        self._table, self._room = table, room
        self._cells = {index: [row[index] for row in rows] for index in shown}
        self.headings = {index: printable(table.columns[index].name) for index in shown}
        self.widths = {index: self._widest(index) for index in shown}
        has_chart = len(shown) == len(table.columns) and any(line.bar for line in table.lines)
        self.gap, self.bar = 3, WIDEST_BAR if has_chart else 0
        for _ in self._concessions():
            if self.fits:
                break
        if chop:
            self._narrow(dict.fromkeys(self.widths, 2))
        for index, width in self.widths.items():  # the last concession may have freed more than was needed
            self.widths[index] = min(self._widest(index), width + max(0, -self._excess))

    @property
    def figures(self) -> int:
        return sum(self.widths.values()) + self.gap * (len(self.widths) - 1)

    @property
    def fits(self) -> bool:
        return self._excess <= 0

    @property
    def _excess(self) -> int:
        return 0 if self._room is None else self.figures + (self.gap + self.bar if self.bar else 0) - self._room

    def _concessions(self) -> Iterator[None]:
        yield
        self.gap = 2
        yield
        if not self.bar:  # the rest is for charts; other tables hold ids to be copied, which must stay whole
            self._narrow({index: self._longest_word(index) for index in self.widths})
            return
        yield from self._fold(LONG_TEXT)
        self.bar = max(NARROWEST_BAR, self.bar - self._excess)
        yield
        self.gap = 1
        self.bar = max(NARROWEST_BAR, self.bar - self._excess)
        yield
        for index, column in enumerate(self._table.columns):
            if column.short:
                self.headings[index] = column.short
                self.widths[index] = self._widest(index)
                yield
        yield from self._fold(SHORT_TEXT)
        self.bar = 0
        yield
        self.widths = {index: width for index, width in self.widths.items() if not self._table.columns[index].spare}
        yield
        yield from self._fold(SHORT_TEXT - 2)

    def _fold(self, narrowest: int) -> Iterator[None]:
        """Narrows the columns of text, which then run on below."""
        for index, column in enumerate(self._table.columns):
            if column.text:
                numbers = (word for cell in self._cells[index] for word in cell.split() if word[-1].isdigit())
                least = narrowest if column.left else max([narrowest, *map(len, numbers)])
                self.widths[index] = min(self.widths[index], max(least, self.widths[index] - self._excess))
                yield

    def _longest_word(self, index: int) -> int:
        return max(map(width_of, " ".join([self.headings[index], *self._cells[index]]).split(" ")))

    def _narrow(self, least: Mapping[int, int]) -> None:
        """The widest columns first, unless the table would be too wide even so."""
        if self._room and sum(max(0, self.widths[index] - least[index]) for index in least) >= self._excess:
            self.widths = {index: min(width, self._room) for index, width in self.widths.items()}
            while not self.fits:
                self.widths[max((i for i in least if self.widths[i] > least[i]), key=self.widths.__getitem__)] -= 1

    def _widest(self, index: int) -> int:
        return max(map(width_of, (self.headings[index], *self._cells[index])))
