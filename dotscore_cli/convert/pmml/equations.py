"""The linear equations that both of PMML's regression models come down to, and the schema that they make."""

from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from msgspec import structs

from dotscore_cli.convert.pmml.document import inexpressible
from dotscore_cli.convert.pmml.features import category_feature, number_feature
from dotscore_cli.convert.pmml.fields import Field, Fields, Mark, Value
from dotscore_cli.schema.types import Feature, Rule, Schema, Weight
from dotscore_cli.schema.wording import quoted

LinkName = Literal["sigmoid", "softmax", "exp"]


@dataclass
class Equation:
    intercept: float = 0.0
    slopes: dict[str, float] = field(default_factory=dict)
    levels: dict[str, dict[Value, float]] = field(default_factory=dict)

    def add_slope(self, source: Field, weight: float) -> None:
        if not source.is_numeric:
            raise inexpressible(f"the {source.type} field {quoted(source.name)} as a number")
        self.slopes[source.name] = self.slopes.get(source.name, 0.0) + weight

    def add_level(self, source: Field, level: str, weight: float) -> None:
        levels, value = self.levels.setdefault(source.name, {}), source.typed(level)
        levels[value] = levels.get(value, 0.0) + weight

    @property
    def is_zero(self) -> bool:
        return not (
            self.intercept or any(self.slopes.values()) or any(any(each.values()) for each in self.levels.values())
        )


def linear_schema(
    equations: list[Equation], fields: Fields, link: LinkName | None, empty_level_is_zero: bool
) -> Schema:
    """With an equation for each output. `empty_level_is_zero` says that an empty category adds nothing."""
    names = [name for name in fields.mining if name in fields.used]
    features = (_feature(fields[name], equations, empty_level_is_zero) for name in names)
    return Schema(1, "", tuple(features), bias=_joined([equation.intercept for equation in equations]), link=link)


def deciding(schema: Schema, first: str, second: str) -> Schema:
    """The schema's probability is that of `first`."""
    return structs.replace(schema, decision=Rule("score >= 0", first, second))


def _feature(source: Field, equations: list[Equation], empty_level_is_zero: bool) -> Feature:
    levels = dict.fromkeys(level for equation in equations for level in equation.levels.get(source.name, ()))
    sloped = any(source.name in equation.slopes for equation in equations)
    weigh = partial(_weigh, source.name, equations, sloped, empty_level_is_zero)
    if not sloped or source.is_closed:
        return category_feature(source, levels, weigh)
    if levels:
        raise inexpressible(f"{quoted(source.name)} as both a number and a category")
    return number_feature(source, _joined([equation.slopes.get(source.name, 0.0) for equation in equations]), weigh)


def _weigh(
    name: str, equations: list[Equation], sloped: bool, empty_level_is_zero: bool, value: Value
) -> Weight | None:
    if (sloped and not isinstance(value, float)) or (value is Mark.MISSING and not empty_level_is_zero):
        return None
    x = value if isinstance(value, float) else 0.0
    return _joined([each.slopes.get(name, 0.0) * x + each.levels.get(name, {}).get(value, 0.0) for each in equations])


def _joined(weights: list[float]) -> Weight:
    return weights[0] if len(weights) == 1 else tuple(weights)
