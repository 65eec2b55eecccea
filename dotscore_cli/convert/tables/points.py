"""Turns a points table, with a row for each variable and bin, into an equation."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from dotscore_cli.convert.fold.entries import Input
from dotscore_cli.convert.tables.bin_labels import JOINT, bracketed, doubtful_edge, group, interval, printed_edges
from dotscore_cli.convert.tables.codings import Level, TableFactor
from dotscore_cli.convert.tables.equation import Addend, PrintedEdge, TableEquation
from dotscore_cli.convert.tables.spans import Span, after, closed_up
from dotscore_cli.convert.tables.table import ModelTable, TableRow
from dotscore_cli.convert.tables.terms import EMPTY_LEVELS
from dotscore_cli.convert.trees import among, joined
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Expression, Name, call
from dotscore_cli.schema.names import fold, tidy
from dotscore_cli.schema.notation import PLAIN
from dotscore_cli.schema.survey import Survey, SurveyedColumn
from dotscore_cli.schema.wording import listed, plain, quoted

HEADINGS = (
    ("variable", "characteristic", "feature", "name"),
    ("bin", "attribute", "value"),
    ("points", "score", "partial score"),
)
BASE = re.compile(r"base[ _]?(points|score)?|\(?intercept\)?|const(ant)?")
MISSING = ("missing", "nan", "<na>")
SPECIAL = "Special"
CODES_ADVICE = f"Write the codes in its place, as in -9{JOINT}-8, or remove the row if there are none."


@dataclass(frozen=True)
class Entry:
    label: str
    printed: str  # the digits of its points
    row: TableRow
    count: float | None  # how many of the training rows it held
    event_rate: float | None

    @property
    def points(self) -> float:
        return float(self.printed)

    @property
    def parts(self) -> list[str]:
        return [part.strip() for part in self.label.split(JOINT)]


@dataclass(frozen=True)
class Card:
    equation: TableEquation
    assumptions: list[str]
    rises: bool | None  # whether more points go with more events, if the table shows that


def is_points_table(table: ModelTable) -> bool:
    return all(table.column(headings) is not None for headings in HEADINGS)


def card_of(table: ModelTable, data: Survey | None) -> Card:
    variables = _variables(table, data)
    bases = [name for name in variables if BASE.fullmatch(fold(name)) and len(variables[name]) == 1]
    if len(bases) > 1 or len(bases) == len(variables):
        raise table.error(None, "a points table needs bins, and at most one row of base points.")
    addends = [Addend(name, (base.points,), (base.printed,)) for name in bases for base in variables.pop(name)]
    uncoded, parts = {}, []
    for name, entries in variables.items():
        column = data.find(name) if data else None
        spelled = [replace(entry, label=bracketed(entry.label)) for entry in entries]
        if not (column and column.odd) and all(map(_fits_numbers, spelled)):
            entries = spelled
        numeric = _is_numeric(entries, column)
        if numeric or any(entry.label.startswith(("[", "<")) for entry in entries):
            if special := next((entry for entry in entries if entry.label == SPECIAL and entry.count != 0), None):
                uncoded[name] = special
            # An unused bin of codes has no count, whatever it is called.
            entries = [
                e for e in entries if e.label != SPECIAL and not (numeric and e.count == 0 and _is_word(e.label))
            ]
        parts.append((_bins if numeric else _categories)(table, name, entries, column))
    # optbinning's intercept_based moves each variable's least points into an intercept that its table leaves out.
    from_zero = all(min(entry.points for entry in entries) == 0 for entries in variables.values())
    warnings = _judge_uncoded(table, uncoded, comparable=not from_zero)
    if from_zero and not bases:
        advice = "add a row for the variable basepoints, with the scorecard's intercept_ as its points."
        if all({SPECIAL, "Missing"} <= {entry.label for entry in entries} for entries in variables.values()):
            raise table.error(None, f"with intercept_based=True, optbinning leaves the base points out. So {advice}")
        warnings.append(f"there are no base points. If optbinning had intercept_based=True, {advice}")
    equation = TableEquation(
        (*addends, *(addend for part in parts for addend in part.addends)),
        {name: factor for part in parts for name, factor in part.factors.items()},
        ranges=tuple(each for part in parts for each in part.ranges),
        edges=tuple(edge for part in parts for edge in part.edges),
    )
    return Card(equation, warnings, _rises(variables))


def _rises(variables: dict[str, list[Entry]]) -> bool | None:
    trend = 0.0
    for entries in variables.values():
        if rated := [(e.points, e.event_rate) for e in entries if e.event_rate is not None and e.count]:
            mean = sum(rate for _, rate in rated) / len(rated)
            trend += sum(points * (rate - mean) for points, rate in rated)
    return trend > 0 if abs(trend) > 1e-9 else None


def _variables(table: ModelTable, data: Survey | None) -> dict[str, list[Entry]]:
    names, labels, points = (table.column(headings) or 0 for headings in HEADINGS)
    counts, rates = table.column(["count"]), table.column(["event rate", "bad rate", "badprob"])
    variables: dict[str, list[Entry]] = {}
    name = ""
    for row in table.rows:
        name = tidy(row.cells[names]) or name  # a spreadsheet's merged cells name a variable once
        if data and (column := data.find(name)):
            name = column.name
        if not name or not (row.cells[labels] or BASE.fullmatch(fold(name))):
            raise table.error(row, f"this row has no {'bin' if name else 'variable'}. Fill it in, or remove the row.")
        digits = table.digits(row, points, f"the cell of points for {quoted(name)}")
        count, rate = (None if at is None else table.notation.number(row.cells[at]) for at in (counts, rates))
        variables.setdefault(name, []).append(Entry(row.cells[labels], digits, row, count, rate))
    return variables


def _is_numeric(entries: list[Entry], column: SurveyedColumn | None) -> bool:
    """[0, 1] may be a list of two codes, and a column that was cut beforehand holds the intervals as text."""
    if column and column.odd and interval(column.odd):
        return False
    parts = (part for entry in entries for part in entry.parts)
    return any(interval(part) and (part[0] + part[-1] != "[]" or "inf" in part.lower()) for part in parts)


def _fits_numbers(entry: Entry) -> bool:
    return bool(interval(entry.label)) or PLAIN.number(entry.label) is not None or entry.label.lower() in MISSING


def _is_word(label: str) -> bool:
    return not any(map(str.isdigit, label)) and "inf" not in label.lower() and label.lower() not in MISSING


def _bins(table: ModelTable, name: str, entries: list[Entry], column: SurveyedColumn | None) -> TableEquation:
    if edge := doubtful_edge((part for entry in entries for part in entry.parts), table.notation):
        advice = f"Write {re.sub('[.,]', '', edge)} if it is in thousands, and otherwise {edge}0."
        raise table.error(entries[0].row, f"the edge {edge} of {name} can be read in two ways. {advice}")
    spans: list[tuple[Span, Entry]] = []
    others: dict[float | None, Entry] = {}  # by special code, with None for an empty cell
    for entry in entries:
        for part in entry.parts:
            if span := interval(part):
                if not span.first <= span.last or span.first == math.inf or span.last == -math.inf:
                    advice = "If its edges were rounded, save them with more digits."
                    raise table.error(entry.row, f"the bin {quoted(part)} of {name} holds no number. {advice}")
                spans.append((span, replace(entry, label=part)))
                continue
            code = PLAIN.number(part)
            if code is None and part.lower() not in (*MISSING, "na"):
                problem = f"the bin {quoted(part)} of {name} is no interval such as [1, 5), and no special code"
                raise table.error(entry.row, f"{problem}. {CODES_ADVICE if _is_word(part) else 'Write it as one.'}")
            if others.setdefault(code, replace(entry, label=part)).points != entry.points:
                raise _repeated(table, entry, name, part)
    spans.sort(key=lambda pair: pair[0])
    cell, codes = Name(name), [code for code in others if code is not None]
    with _at(table, entries[0].row):
        closed = closed_up(name, [span for span, _ in spans], codes)
    tests: list[tuple[Expression, Entry]] = []
    for place, (span, (_, entry)) in enumerate(zip(closed, spans, strict=True)):
        sides = [call(">=", cell, span.first)] * (place > 0) + [call("<", cell, after(span.last))] * (
            span != closed[-1]
        )
        tests.append((joined("and", sides or [call("<", -math.inf, cell)]), entry))
    if codes:
        tests = [(call("if", among(cell, codes), 0, test), entry) for test, entry in tests]
        tests += [(call("==", cell, code), others[code]) for code in codes]
    if None in others:
        empty = call("is_empty", cell)
        tests = [*((call("if", empty, 0, test), entry) for test, entry in tests), (empty, others[None])]
    addends = tuple(Addend(f"{name} {e.label}", (e.points,), (e.printed,), test, is_bin=True) for test, e in tests)
    halves = {at: half for entry in entries for part in entry.parts for at, half in printed_edges(part).items()}
    low, high = Span(closed[0].first, closed[-1].last).bounds
    inner = (at for at in halves if after(closed[0].first) < at < closed[-1].last)
    edges = tuple(PrintedEdge(name, at, min(halves.values())) for at in inner)
    return TableEquation(addends, {}, ranges=(Input(name, min=low, max=high),), edges=edges)


def _categories(table: ModelTable, name: str, entries: list[Entry], column: SurveyedColumn | None) -> TableEquation:
    levels = set(column.levels or ()) if column else set()
    owners: dict[Level, Entry] = {}
    for entry in entries:
        with _at(table, entry.row):
            members = None if entry.label in levels or JOINT in entry.label else group(entry.label)
        for part in map(tidy, members or _members(entry, levels)):
            # Inside an array, Missing is a category like any other.
            is_empty = part in ("", *EMPTY_LEVELS) or (part.lower() == "missing" and not members)
            for key in [None] * is_empty + [part] * (not is_empty or (part in levels and part not in owners)):
                if owners.setdefault(key, entry).points != entry.points:
                    raise _repeated(table, entry, name, part)
    if column and column.kind == "number" and all(PLAIN.number(key) is None for key in filter(None, owners)):
        problem = f"{name} holds numbers, but its bin {quoted(entries[0].label)} is no interval"
        raise table.error(entries[0].row, f"{problem}. Write each as in [-inf, 25) or [25, 40).")
    bins: dict[Entry, list[Level]] = {}
    for level, entry in owners.items():
        bins.setdefault(entry, []).append(level)
    addends = tuple(
        Addend(f"{name} {entry.label}", (entry.points,), (entry.printed,), contrasts=((name, its[0]),))
        for entry, its in bins.items()
    )
    keys = {its[0]: tuple(its) for its in bins.values()}
    return TableEquation(addends, {name: TableFactor(name, "bins", keys, complete=True)})


def _members(entry: Entry, levels: set[str]) -> list[str]:
    """toad and people join categories with a comma, which only the data can tell from one in a name."""
    pieces = re.split(r", ?", entry.label)
    pieces = pieces if levels.issuperset(pieces) else re.split(r",(?! )", entry.label)
    return entry.parts if JOINT in entry.label or entry.label in levels or levels.isdisjoint(pieces) else pieces


def _judge_uncoded(table: ModelTable, uncoded: dict[str, Entry], comparable: bool) -> list[str]:
    """optbinning gives every variable a Special bin, and never lists its codes. Unused ones all get the same points."""
    if not uncoded:
        return []
    ((usual, _),) = Counter(entry.points for entry in uncoded.values()).most_common(1)
    # Rounding to whole points can leave them one apart.
    allowed = 1 if all(entry.points.is_integer() for entry in uncoded.values()) else 1e-9
    for name, entry in uncoded.items():
        if entry.count or (comparable and abs(entry.points - usual) > allowed):
            problem = (
                f"the {SPECIAL} bin of {name} is in use, with {plain(entry.points)} points, but does not list its codes"
            )
            raise table.error(entry.row, f"{problem}. {CODES_ADVICE}")
    problem = f"the {SPECIAL} bins of {listed(list(uncoded), most=4)} list no codes, and are left out"
    return [f"{problem}. If the model has special codes, write them in those bins, as in -9{JOINT}-8."]


def _repeated(table: ModelTable, entry: Entry, name: str, part: str) -> DotscoreError:
    return table.error(entry.row, f"{name} has {quoted(part)} in two bins. Keep one.")


@contextmanager
def _at(table: ModelTable, row: TableRow) -> Iterator[None]:
    try:
        yield
    except DotscoreError as error:
        raise table.error(row, str(error)) from error
