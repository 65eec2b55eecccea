"""A page of tables and sentences, before it becomes terminal text, Markdown or HTML."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal


@dataclass(frozen=True)
class Column:
    name: str
    left: bool = False
    spare: bool = False  # a narrow terminal may drop it
    chart: bool = False  # it holds the figure that the bar draws


@dataclass(frozen=True)
class Line:
    cells: tuple[str, ...]
    bar: tuple[float, float] | None = None  # from and to; a falling bar is drawn differently


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    lines: tuple[Line, ...]
    totals: tuple[Line, ...] = ()

    def span(self, line: Line) -> tuple[float, float] | None:
        """The line's bar, as shares of the chart's width."""
        return None if line.bar is None else (self._share(line.bar[0]), self._share(line.bar[1]))

    @property
    def zero(self) -> float:
        return self._share(0.0)

    def _share(self, point: float) -> float:
        low, high = self._extent
        return (point - low) / (high - low) if high > low else 0.0

    @cached_property
    def _extent(self) -> tuple[float, float]:
        ends = [0.0, *(end for line in (*self.lines, *self.totals) for end in line.bar or ())]
        return min(ends), max(ends)


@dataclass(frozen=True)
class Text:
    text: str
    role: Literal["verdict", "fact", "note"] = "fact"


@dataclass(frozen=True)
class Sheet:
    title: str
    blocks: tuple[Table | Text, ...]
