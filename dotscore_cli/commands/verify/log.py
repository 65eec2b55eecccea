"""Finds the columns of a log that `verify` compares, and reads their cells."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from dotscore_cli.commands.verify.request import HOLDINGS, Asked, Holding
from dotscore_cli.core.arrays import Floats, Ints, Mask
from dotscore_cli.core.model import Model
from dotscore_cli.load.batch import Batch
from dotscore_cli.scan.plan import Assessed
from dotscore_cli.schema.categories import Categories
from dotscore_cli.schema.contract import ColumnSpec, Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.header import Header
from dotscore_cli.schema.narrowing import class_index
from dotscore_cli.schema.wording import flag, quoted


@dataclass(frozen=True)
class LoggedResult:
    """One thing that production made of each row, in one column or in one for each class."""

    holding: Holding
    names: tuple[str, ...]
    outputs: tuple[int, ...] | None  # None for each row's highest
    labels: tuple[str, ...] = ()  # if it holds decisions


@dataclass(frozen=True)
class LoggedCells:
    """A batch's logged columns. A decision is its index among the labels; NaN is empty, and infinity is no value."""

    batch: Batch
    positions: Mapping[str, int]
    numbers: Mapping[str, Floats]

    def matrix(self, names: Sequence[str]) -> Floats:
        """A column for each name, with NaN for a cell that holds no value."""
        numbers = np.array([self.numbers[name] for name in names]).reshape(len(names), len(self.batch))
        return np.where(np.isinf(numbers), np.nan, numbers).T

    def only(self, rows: Mask) -> "LoggedCells":
        """With every other row's cells empty."""
        return replace(self, numbers={name: np.where(rows, cells, np.nan) for name, cells in self.numbers.items()})

    def typed(self, name: str, rows: Ints) -> pa.Array:
        return self.batch.text(self.positions[name], rows)


class LogColumns:
    """The result that the flags name comes first, and then every other that goes by a result's name."""

    def __init__(self, model: Model, header: Header, asked: Asked, ignore: Sequence[str]) -> None:
        """`ignore` is not the schema's own, which may well list the results so that a log passes `check`."""
        self._model, self._schema, self._header = model, model.schema, header
        self.subject = None if asked.subject is None else class_index(model.schema, asked.subject, flag("class"))
        self._ignored = {position for pattern in ignore for position in header.lookup.glob(pattern)}
        if asked.holding:
            _require(model, asked.holding)

        found = list(self._by_name())
        first = next((each for each in found if asked.holding in (None, each.holding)), None)
        if asked.column or first is None:
            first = self._named(asked.column or "score", asked.holding)
            stands_in = not any(first.names[0] in each.names for each in found)  # for the column of the usual name
            self._ignored.update(position for name in first.names for position in self._find(name))
            found = [each for each in self._by_name() if not (stands_in and each.holding == first.holding)]
        self.results = [first, *(each for each in found if each is not first)]
        self.contributions = () if asked.contributions is None else self._contributions(asked.contributions)

        labels = {name: result.labels for result in self.results for name in result.names}
        if labels.keys() & self.contributions:
            raise DotscoreError(
                flag("column") + " and " + flag("contributions") + " name one column twice. Give each its own."
            )
        # Those that are named like a result which the schema does not give.
        self.strangers = [
            name
            for holding in HOLDINGS
            if not _gives(model, holding) and (name := self._spare(holding)) and name not in labels
        ]
        self.reader = LogReader(model, labels | dict.fromkeys(self.contributions, ()))

    def _by_name(self) -> Iterator[LoggedResult]:
        model, classes = self._model, self._schema.classes
        holdings: dict[str, Holding] = {holding: holding for holding in HOLDINGS if _gives(model, holding)}
        if not (model.link or model.decider):
            holdings["prediction"] = "score"
        # Beside a decision, `explain --class` writes there which class the score is for.
        if classes and (self.subject is None or not self._find("decision")):
            holdings["class"] = "decision"
        for column, holding in holdings.items():
            if name := self._spare(column):
                yield self._single(holding, name)
            if holding != "decision":
                spelled = ((output, self._spare(_spelled(column, each))) for output, each in enumerate(classes))
                if there := {output: name for output, name in spelled if name}:
                    yield LoggedResult(holding, tuple(there.values()), tuple(there))

    def _named(self, column: str, holding: Holding | None) -> LoggedResult:
        holding, classes, find = holding or _holding_by_name(column, self._model), self._schema.classes, self._find
        for_each = "{}" in column or (not find(column) and any(find(_spelled(column, each)) for each in classes))
        if not (classes and for_each) or holding == "decision":
            return self._single(holding, self._found(column))
        outputs = tuple(range(len(classes))) if self.subject is None else (self.subject,)
        names = tuple(self._found(_spelled(column, classes[output])) for output in outputs)
        return LoggedResult(holding, names, outputs)

    def _single(self, holding: Holding, name: str) -> LoggedResult:
        if holding == "decision" and self._model.decider:
            return LoggedResult(holding, (name,), (0,), self._model.decider.labels)
        if self.subject is None and self._schema.classes:
            return LoggedResult(holding, (name,), None)
        return LoggedResult(holding, (name,), (self.subject or 0,))

    def _contributions(self, pattern: str) -> tuple[str, ...]:
        if "{}" not in pattern:
            raise DotscoreError(flag("contributions") + " needs {} where each name goes, as in '{}_points'.")
        return tuple(self._found(_spelled(pattern, name), "contributions") for name in self._model.contributions)

    def _find(self, name: str) -> list[int]:
        return self._header.lookup.find(name)

    @cached_property
    def _inputs(self) -> set[int]:
        return {found[0] for found in map(self._find, self._model.contract.required) if len(found) == 1}

    def _spare(self, name: str) -> str | None:
        """The log's spelling of a column that is no feature or id, and is not ignored."""
        found = {*self._find(name), *self._header.lookup.loosely(name)} - self._inputs - self._ignored
        if len(found) > 1:
            raise DotscoreError(f"{self._header.file} has several columns called {quoted(name)}. Rename one.")
        return self._header.names[found.pop()].strip() if found else None

    def _found(self, name: str, option: str = "column") -> str:
        if (position := self._header.position(name, flag(option))) in self._inputs:
            role = "the id" if name == self._schema.id else "a feature"
            raise DotscoreError(
                flag(option) + f": {quoted(name)} is {role} of the schema. Name the column that was logged."
            )
        return self._header.names[position].strip()


class LogReader:
    """The logged columns are read by the same rules as the features."""

    def __init__(self, model: Model, labels: Mapping[str, tuple[str, ...]]) -> None:
        """`labels` has every logged column, with no labels for one of numbers."""
        columns = (
            ColumnSpec(name, Categories(dict.fromkeys(its)) if its else None, allows_unknown=True, allows_empty=True)
            for name, its in labels.items()
        )
        self._labels, self.contract = labels, Contract(tuple(columns), empty=model.schema.empty)

    def cells(self, logged: Assessed) -> LoggedCells:
        numbers = {}
        for index, (name, labels) in enumerate(self._labels.items()):
            numbers[name] = logged.rows.values[index]
            if labels:  # each label, then unlisted, and empty
                numbers[name] = np.array([*map(labels.index, dict.fromkeys(labels)), np.inf, np.nan])[numbers[name]]
        return LoggedCells(logged.batch, dict(zip(self._labels, logged.plan.positions, strict=True)), numbers)


def _spelled(pattern: str, name: str) -> str:
    return pattern.replace("{}", name) if "{}" in pattern else f"{pattern}_{name}"


def _holding_by_name(column: str, model: Model) -> Holding:
    """A column called `probability` holds that, if the schema gives one."""
    name = column.casefold().removesuffix("_{}")
    name = "decision" if name == "class" else name
    return next((holding for holding in HOLDINGS if holding == name and _gives(model, holding)), "score")


def _gives(model: Model, holding: Holding) -> bool:
    return holding in ("score", model.link and model.link.column, model.decider and "decision")


def _require(model: Model, holding: Holding) -> None:
    if not _gives(model, holding):
        needed = {"probability": "link: sigmoid", "prediction": "link: exp", "decision": "a decision or classes"}
        problem = f": this schema gives no {holding}. Give it {needed[holding]}, or try "
        raise DotscoreError(flag("as", holding) + problem + flag("as", "score") + ".")
