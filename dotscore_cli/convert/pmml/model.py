"""Turns a PMML document's one model into a schema."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from msgspec import structs

from dotscore_cli.convert.fold.entries import Weighed, as_weight
from dotscore_cli.convert.fold.layer import folded
from dotscore_cli.convert.pmml.choices import lowered
from dotscore_cli.convert.pmml.columns import PmmlColumns
from dotscore_cli.convert.pmml.derived import Scope
from dotscore_cli.convert.pmml.document import choice, parts, require_known, unsupported
from dotscore_cli.convert.pmml.fields import PmmlField
from dotscore_cli.convert.pmml.regression import general_sum, regression_sum
from dotscore_cli.convert.pmml.results import Sum, with_outputs, with_targets
from dotscore_cli.convert.pmml.scorecard import SCORES_ALONE, scorecard_sum
from dotscore_cli.convert.trees import FALSE
from dotscore_cli.schema.contract import ColumnSpec, contract_of
from dotscore_cli.schema.errors import DotscoreError, SchemaError
from dotscore_cli.schema.expression import names_in
from dotscore_cli.schema.formulas import contributions_of
from dotscore_cli.schema.notation import Empties
from dotscore_cli.schema.types import Feature, Schema
from dotscore_cli.schema.validate import validate
from dotscore_cli.schema.wording import counted, listed, quoted

MODELS = {"RegressionModel": regression_sum, "GeneralRegressionModel": general_sum, "Scorecard": scorecard_sum}


@dataclass(frozen=True)
class FromPmml:
    schema: Schema  # with no name
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def pmml_schema(root: Element) -> FromPmml:
    model = _model(root)
    for element in (*root.findall("DataDictionary"), model):
        require_known(element)
    choice(model, "isScorable", "true", "1", default="true")
    scope = Scope(root, model)
    try:
        with np.errstate(all="ignore"):
            total = with_outputs(with_targets(MODELS[model.tag](model, scope), model), model, scope)
            schema = _with_reasons(_folded(total, scope, model.tag == "Scorecard"), total)
        validate(schema)
    except RecursionError:
        raise DotscoreError("a field or function refers to itself, or lies too many steps deep.") from None
    except SchemaError as error:
        raise DotscoreError(f"its schema would not load: {error}") from error
    fields = [scope.inputs[name] for name in schema.names]
    used = set(schema.names)
    markers, unread = _markers(schema, fields)
    schema = structs.replace(schema, empty=markers, ignore=tuple(name for name in scope.declared if name not in used))
    return FromPmml(schema, tuple(_notes(schema, model, fields)), (*total.warnings, *unread))


def _model(root: Element) -> Element:
    models = [element for element in parts(root) if element.tag != "DataDictionary"]
    for model in models:
        if model.tag not in MODELS:
            raise unsupported(f"a {model.tag}. The models that import are {listed(list(MODELS))}")
    if len(models) != 1:
        raise DotscoreError(f"the file holds {counted(len(models), 'model')}. Give a file with one.")
    return models[0]


def _folded(total: Sum, scope: Scope, is_card: bool) -> Schema:
    entries = [replace(entry, tree=scope.spent(lowered(entry.tree))) for entry in total.entries]
    if not (used := {name: scope.inputs[name] for entry in entries for name in names_in(entry.tree)}):
        raise DotscoreError("the model uses no field, and a schema needs a feature.")
    guards = (Weighed(lowered(field.guard), np.ones_like(total.bias), name) for name, field in used.items())
    entries += [guard for guard in guards if guard.tree != FALSE]
    columns = PmmlColumns(used, [entry.tree for entry in entries], is_card)
    inputs = [columns.input(name) for name in (used if is_card else scope.mining) if name in used]
    fold = folded(inputs, [replace(entry, tree=columns.settled(entry.tree)) for entry in entries], total.bias)
    features = tuple(_tidied(feature, used[feature.name]) for feature in fold.features)
    keys = {key: getattr(total, key) for key in ("link", "classes", "decision", "reasons")}
    return Schema(1, "", features, terms=fold.terms, bias=fold.bias, **keys)


def _tidied(feature: Feature, field: PmmlField) -> Feature:
    """With bins of one weight joined. A code that the model tests for is still invalid outside the field's Interval."""
    low, high = field.range
    codes = ((float(code), code, weight) for code, weight in feature.special.items())
    special = {code: weight for x, code, weight in codes if (low is None or x >= low) and (high is None or x <= high)}
    bins = feature.bins and tuple([*run][-1] for _, run in groupby(feature.bins, lambda bin_: bin_.weight))
    return structs.replace(feature, bins=bins, special=special)


def _with_reasons(schema: Schema, total: Sum) -> Schema:
    if not total.codes:
        return schema
    contributions, count = contributions_of(schema), len(schema.features)
    if schema.bias != as_weight(total.bias) or total.codes.keys() - contributions.keys():
        raise DotscoreError(f"a Characteristic with reason codes is constant, or repeats another. {SCORES_ALONE}")
    entries: list[Any] = [*schema.features, *schema.terms]
    for group, members in contributions.items():
        reason, baseline = total.codes.get(group, (None, 0.0))
        for index in members:  # their baselines add up
            entries[index], baseline = structs.replace(entries[index], reason=reason, baseline=baseline), 0.0
    return structs.replace(schema, features=tuple(entries[:count]), terms=tuple(entries[count:]))


def _markers(schema: Schema, fields: list[PmmlField]) -> tuple[tuple[str, ...], list[str]]:
    """The texts that stand for a missing number and can go under `empty`, and a warning for each of the rest."""

    def agrees(field: PmmlField, column: ColumnSpec, marker: str) -> bool:
        """Whether the model takes the marker for missing, or refuses it as the schema will an empty cell."""
        if marker in field.listed:
            return field.listed[marker] == "missing"
        return (field.is_numeric or field.is_closed) and (field.on_invalid == "asMissing" or not column.allows_empty)

    missing = (key for field in fields if field.is_numeric for key, its in field.listed.items() if its == "missing")
    markers, warnings, usual = [], [], Empties.of(()).words
    pairs = list(zip(fields, contract_of(schema).columns, strict=True))
    for marker in dict.fromkeys(key for key in missing if isinstance(key, str) and key.lower() not in usual):
        if other := next((field.name for field, column in pairs if not agrees(field, column, marker)), None):
            problem = f"{quoted(marker)} for a missing number is a finding, since it means something else in {other}"
            warnings.append(f"{problem}. Leave such cells empty.")
        else:
            markers.append(marker)
    return tuple(markers), warnings


def _notes(schema: Schema, model: Element, fields: list[PmmlField]) -> Iterator[str]:
    if model.get("functionName") == "classification" and not schema.classes:
        yield "The probability is that of the class under then."
    numbers = [field for field, feature in zip(fields, schema.features, strict=True) if feature.is_numeric]
    if any(field.type == "float" for field in numbers) or model.get("x-mathContext") == "float":
        yield "The model rounds to single precision and a schema does not, so they agree to about 7 digits."
