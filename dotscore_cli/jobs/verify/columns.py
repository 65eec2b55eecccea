"""Finds the columns of a log that `verify` compares, and reads them."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from msgspec import structs

from dotscore_cli.core.arrays import Floats
from dotscore_cli.core.model import Model
from dotscore_cli.jobs.plan import Plan
from dotscore_cli.load.batch import Batch
from dotscore_cli.load.values import read_values
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.header import Header, match_header
from dotscore_cli.schema.narrowing import class_index
from dotscore_cli.schema.types import Feature, Schema
from dotscore_cli.schema.wording import quoted

Holding = Literal["score", "probability", "prediction", "decision"]


@dataclass(frozen=True)
class Asked:
    """What the user has said about a log."""

    column: str | None = None
    holding: Holding | None = None
    subject: str | None = None  # the class that a single column is for
    contributions: str | None = None
    tolerance: float | None = None
    keep: tuple[str, ...] = ()


class LogColumns:
    """The logged columns are read as the features of a schema of their own, and so by the same rules."""

    def __init__(self, model: Model, header: Header, asked: Asked) -> None:
        schema, self._header = model.schema, header
        named = asked.holding if asked.holding and self._count(asked.holding, schema) else "score"
        column = asked.column or named
        self.holding = asked.holding or _holding_by_name(column, model)
        _require(model, self.holding)
        self.outputs: tuple[int, ...] | None = (0,)
        self.subject = None if asked.subject is None else class_index(schema, asked.subject, "--class")
        names = [column]
        if schema.classes and self.holding != "decision":
            self.outputs = None if self.subject is None else (self.subject,)
            if "{}" in column or not header.lookup.find(column):
                self.outputs = self.outputs or tuple(range(len(schema.classes)))
                each = [_spelled(column, schema.classes[output]) for output in self.outputs]
                names = each if "{}" in column or self._count(column, schema) else names
        self.names = [self._found(name, "--column", schema) for name in names]
        self.parts: list[str] = []
        if asked.contributions is not None:
            if "{}" not in asked.contributions:
                raise DotscoreError("--contributions needs {} where each feature's name goes, as in '{}_points'.")
            self.parts = [
                self._found(_spelled(asked.contributions, n), "--contributions", schema) for n in schema.names
            ]
        if len({*self.names, *self.parts}) < len(self.names) + len(self.parts):
            raise DotscoreError("--column and --contributions name one column twice. Give each its own.")

        self._labels = model.decider.labels if model.decider and self.holding == "decision" else None
        features = [Feature(name, weight=0.0, missing=0.0) for name in (*self.names, *self.parts)]
        if self._labels:
            features[0] = Feature(self.names[0], categories=dict.fromkeys(self._labels, 0.0), unknown=0.0, missing=0.0)
        self.model = Model(Schema(1, "", tuple(features), empty=schema.empty))
        self.whole = structs.replace(schema, features=(*schema.features, *features))

    def plan(self, header: Header) -> Plan:
        layout = match_header(self.model.schema, header, by_name=True).layout
        assert layout is not None
        return Plan(self.model, header.file, layout.features)

    def read(self, batch: Batch, plan: Plan) -> tuple[Floats, Floats]:
        """The logged values and contributions, a column for each, with NaN for a cell that holds none."""
        values, _ = read_values(batch, self.model, plan.features)
        numbers = np.where(np.isinf(values.numbers), np.nan, values.numbers).T
        if self._labels is None:
            return numbers[:, : len(self.names)], numbers[:, len(self.names) :]
        firsts = [*map(self._labels.index, dict.fromkeys(self._labels)), np.nan, np.nan]
        return np.array(firsts)[values.categories[0]][:, None], numbers

    def _count(self, column: str, schema: Schema) -> int:
        return sum(
            len(self._header.lookup.find(name)) for name in (column, *(_spelled(column, c) for c in schema.classes))
        )

    def _found(self, name: str, flag: str, schema: Schema) -> str:
        position = self._header.position(name, flag)
        if any(self._header.lookup.find(feature) == [position] for feature in schema.names):
            raise DotscoreError(f"{flag}: {quoted(name)} is a feature of the schema. Name the column that was logged.")
        return self._header.names[position].strip()


def _spelled(pattern: str, name: str) -> str:
    return pattern.replace("{}", name) if "{}" in pattern else f"{pattern}_{name}"


def _holding_by_name(column: str, model: Model) -> Holding:
    """A column called `probability` holds that, if the schema gives one."""
    name = column.casefold().removesuffix("_{}")
    return next((holding for holding in get_args(Holding) if holding == name and _gives(model, holding)), "score")


def _gives(model: Model, holding: Holding) -> bool:
    return holding in ("score", model.link and model.link.column, model.decider and "decision")


def _require(model: Model, holding: Holding) -> None:
    if not _gives(model, holding):
        needed = {"probability": "link: sigmoid", "prediction": "link: exp", "decision": "a decision or classes"}
        raise DotscoreError(
            f"--as {holding}: this schema gives no {holding}. Give it {needed[holding]}, or try --as score."
        )
