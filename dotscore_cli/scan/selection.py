"""Which rows a command is asked about: `--row` and `--where`."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Mask
from dotscore_cli.load.buffers import as_text, mask_of
from dotscore_cli.scan.loop import Scan
from dotscore_cli.scan.plan import Assessed, Rows, assess_typed, regrouped
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.names import tidy
from dotscore_cli.schema.wording import counted, flag, quoted, suggestion


class Selection:
    def __init__(
        self,
        scan: Scan,
        spans: Sequence[tuple[int, int]] = (),
        where: Sequence[tuple[str, str]] = (),
        option: str = "row",
    ) -> None:
        self.scan, self._spans, self._where, self._option = scan, spans, where, option
        self.texts: list[int] = []  # the columns that the tests need copied
        self._needs_score = False
        self._tests = [self._test(*regrouped(column, value, scan.header.lookup)) for column, value in where]
        self._last_row = max((last for _, last in spans), default=math.inf)

    def among(self, assessed: Assessed) -> tuple[Mask, Mask]:
        """The rows that had to be read to choose, and the chosen ones. One that cannot be tested may be wanted."""
        scope = self._in_spans(assessed.rows)
        scope[: assessed.start] = scope[assessed.end :] = False
        chosen = scope & (self._matches(assessed.rows) | (assessed.bad if self._needs_score else assessed.unsplit))
        return scope if self._needs_score else chosen.copy(), chosen

    def chooses(self, rows: Rows) -> Mask:
        return self._in_spans(rows) & self._matches(rows)

    def ends_in(self, assessed: Assessed) -> bool:
        return not len(assessed.rows) or assessed.rows.numbers[0] + assessed.end > self._last_row

    def _in_spans(self, rows: Rows) -> Mask:
        chosen = np.full(len(rows), not self._spans)
        for first, last in self._spans:
            chosen |= (rows.numbers >= first) & (rows.numbers <= last)
        return chosen

    def _matches(self, rows: Rows) -> Mask:
        chosen = np.ones(len(rows), dtype=bool)
        for test in self._tests:
            chosen &= test(rows)
        return chosen

    def require(self, found: int) -> None:
        """At the end of the file, fails if a row that was asked for is not there."""
        name, count = self.scan.data.name, self.scan.rows_read
        if absent := [first for first, _ in self._spans if first > count]:
            problem = f": there is no row {absent[0]}, as {name} has {counted(count, 'data row')}."
            hint = " For an id, write " + flag(self._option, f"id:{absent[0]}") + "." if self.scan.contract.id else ""
            raise DotscoreError(flag(self._option) + problem + hint)
        if not found and self._where:
            message = f"no row has {' and '.join(f'{column}={value}' for column, value in self._where)}"
            advice = flag("where") + " compares text exactly, and a feature by its value."
            raise DriftError(
                Finding("no-rows", name, None, tuple(column for column, _ in self._where), message, (advice,))
            )

    def _test(self, column: str, value: str) -> Callable[[Rows], Mask]:
        scan, model = self.scan, self.scan.model
        if column == "decision" and model.decider and not scan.header.lookup.find(column):
            if value not in (labels := model.decider.labels):
                raise DotscoreError(
                    flag("where") + f": there is no decision {quoted(value)}. {suggestion(value, labels)}"
                )
            self._needs_score = True
            return lambda rows: (np.array(labels) == value)[rows.scored.decisions]
        position = scan.header.position(column, flag("where"))
        if position in scan.layout.features and position != scan.layout.id:
            index = scan.layout.features.index(position)
            feature = scan.contract.columns[index]
            cell = assess_typed(model, [{feature.name: value}]).rows.values[index][0]
            if 0 <= cell != feature.unknown_slot if feature.categories else not np.isinf(cell):
                return partial(_holds_value, index, cell)
        self.texts.append(position)
        return partial(_holds_text, position, tidy(value))


@np.errstate(over="ignore")
def _holds_value(index: int, value: float, rows: Rows) -> Mask:
    """In the column's own precision."""
    cells, precision = rows.values[index], rows.values.narrow.get(index, np.float64)
    return np.isnan(cells) if np.isnan(value) else np.asarray(cells.astype(precision) == precision(value))


def _holds_text(position: int, text: str, rows: Rows) -> Mask:
    return mask_of(pc.equal(comparable(as_text(rows.texts[position])), pc.utf8_normalize(text, "NFD")))


def comparable(texts: pa.Array) -> pa.Array:
    return pc.utf8_normalize(pc.utf8_trim_whitespace(texts), "NFD")
