"""Reads a tree of YAML text as the schema's types, so that the type decides what is a number."""

import math
import re
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import inspect as types

from dotscore_cli.load.yaml_tree import QUOTE_IT, Node, YamlError
from dotscore_cli.schema.wording import listed, quoted, suggestion

NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,9})?")
NUMBERS = (types.FloatType, types.DecimalType)
# The shape of the node that each type is read from, and what to call it.
SHAPES: dict[type[types.Type], tuple[type, str]] = {
    types.FloatType: (str, "a number"),
    types.DecimalType: (str, "a number"),
    types.StrType: (str, "text"),
    types.LiteralType: (str, "a word"),
    types.BoolType: (str, "true or false"),
    types.VarTupleType: (list, "a list, as in [a, b]"),
    types.DictType: (dict, "a mapping, as in {key: value}"),
    types.StructType: (dict, "a mapping, as in {key: value}"),
}
EXPRESSIONS = ("value", "probability", "prediction")


class NodeReader:
    def __init__(self) -> None:
        self._choices: dict[int, list[types.Type]] = {}

    def read(self, node: Node, expected: types.Type, key: str) -> Any:
        """`node` as plain data of the `expected` type. `key` is what messages call it."""
        choices = self._choices.get(id(expected)) or self._choices.setdefault(id(expected), _choices(expected))
        if node.is_null and isinstance(choices[-1], types.NoneType):
            return None
        for choice in choices:
            if type(choice) in SHAPES and isinstance(node.value, SHAPES[type(choice)][0]):
                return self._as(node, choice, key)
        wanted = [SHAPES[type(choice)][1] for choice in choices if type(choice) in SHAPES]
        raise YamlError(node.line, f"{key} must be {' or '.join(wanted)}." + f" {QUOTE_IT}" * (key in EXPRESSIONS))

    def _as(self, node: Node, expected: types.Type, key: str) -> Any:
        if isinstance(node.value, str):
            return _scalar(node, node.value, expected, key)
        if isinstance(node.value, list):
            assert isinstance(expected, types.VarTupleType)
            if len(node.value) < (expected.min_length or 0):
                raise YamlError(node.line, f"{key} is empty. List at least one.")
            if expected.max_length and len(node.value) > expected.max_length:
                limit = f"the limit is {expected.max_length:,}"
                raise YamlError(node.line, f"there are {len(node.value):,} {key}, and {limit}.")
            return tuple(self.read(item, expected.item_type, f"each of {key}") for item in node.value)
        if isinstance(expected, types.DictType):
            return {
                name: self.read(item, expected.value_type, f"{quoted(name)} in {key}")
                for name, item in node.value.items()
            }
        assert isinstance(expected, types.StructType)
        return self._struct(node.line, node.value, expected)

    def _struct(self, line: int, entries: dict[str, Node], expected: types.StructType) -> msgspec.Struct:
        fields = {field.encode_name: field for field in expected.fields}
        for name, item in entries.items():
            if name not in fields:
                decimal_comma = name.isdigit() and item.is_null
                advice = "Write decimals with a point." if decimal_comma else suggestion(name, list(fields))
                if any(_is_cut_short(entries[key]) for key in EXPRESSIONS if key in entries):
                    advice = QUOTE_IT
                raise YamlError(item.line, f"unknown key {quoted(name)}. {advice}")
            if name == "weight" and item.is_null:  # a weight that is yet to be filled in
                raise YamlError(item.line, f"this {expected.cls.__name__.lower()} has no weight. Write a number there.")
        if absent := [name for name, field in fields.items() if field.required and name not in entries]:
            raise YamlError(line, f"this {expected.cls.__name__.lower()} has no {listed(absent, 'or')}. Add it.")
        return expected.cls(
            **{fields[name].name: self.read(item, fields[name].type, name) for name, item in entries.items()}
        )


def _is_cut_short(node: Node) -> bool:
    return isinstance(node.value, str) and node.value.count("(") > node.value.count(")")


def _choices(expected: types.Type) -> list[types.Type]:
    """The members of a union, with None last."""
    if isinstance(expected, types.Metadata):
        return _choices(expected.type)
    if isinstance(expected, types.UnionType):
        members = [choice for member in expected.types for choice in _choices(member)]
        return sorted(members, key=lambda member: isinstance(member, types.NoneType))
    return [expected]


def _scalar(node: Node, text: str, expected: types.Type, key: str) -> Any:
    if node.is_null and (not text or isinstance(expected, NUMBERS)):
        raise YamlError(node.line, f"{key} has no value. Write {SHAPES[type(expected)][1]} there.")
    if isinstance(expected, types.LiteralType | types.BoolType):
        words = {str(value).lower(): value for value in getattr(expected, "values", (True, False))}
        if text not in words:
            raise YamlError(node.line, f"{key} cannot be {quoted(text)}. {suggestion(text, list(words))}")
        return words[text]
    if not isinstance(expected, NUMBERS):
        return text
    if not NUMBER.fullmatch(text) or not math.isfinite(number := float(text)):
        raise YamlError(node.line, f"{key} is {quoted(text)}. Write a finite number, such as -0.8 or 1e-3.")
    if isinstance(expected, types.DecimalType):
        return Decimal(text)
    if expected.gt is not None and number <= expected.gt:
        raise YamlError(node.line, f"{key} is {text}. Write a number above {expected.gt:g}.")
    return number
