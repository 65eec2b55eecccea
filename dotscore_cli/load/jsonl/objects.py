"""Reads one line of JSON at a time, with every value as text. This is the authority on what a line holds."""

import json
from collections.abc import Sequence
from typing import Any, Literal

import orjson

Kind = Literal["a number", "text", "a boolean", "a list", "an object"]


class Digits(str):
    """A JSON number as it was typed."""

    __slots__ = ()


class NotAnObjectError(ValueError):
    pass


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise NotAnObjectError("a key is repeated")
    return members


KINDS: dict[type, Kind] = {Digits: "a number", str: "text", bool: "a boolean", list: "a list", dict: "an object"}
DECODER = json.JSONDecoder(parse_float=Digits, parse_int=Digits, parse_constant=Digits, object_pairs_hook=_unique)


def read_object(line: str) -> dict[str, Any]:
    try:
        members = DECODER.decode(line)
        if "\\u" in line:
            json.dumps(members, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise NotAnObjectError(f"{error.msg.removesuffix(' at').lower()} at character {error.pos + 1}") from error
    except UnicodeEncodeError as error:
        raise NotAnObjectError("it holds half of a \\u surrogate pair") from error
    except RecursionError as error:
        raise NotAnObjectError("it is nested too deeply") from error
    if not isinstance(members, dict):
        raise NotAnObjectError(f"it is {KINDS.get(type(members), 'null')}")
    return members


def read_scalars(typed: Sequence[str]) -> list[Any]:
    values: list[Any] = read_object(f'{{"":[{",".join(typed)}]}}')[""]
    return values


def read_keys(line: str) -> dict[str, Any]:
    """Several times quicker, for when the values do not matter."""
    try:
        members = orjson.loads(line)
    except orjson.JSONDecodeError:  # as for NaN
        return read_object(line)
    return members if isinstance(members, dict) else read_object(line)


def member_at(value: Any, path: Sequence[str | int]) -> Any:
    """None where the path leads nowhere."""
    for step in path:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        else:
            value = value[step] if isinstance(value, list) and step < len(value) else None
    return value


def as_cell(value: Any) -> str | None:
    """A string's content, and any other value as JSON."""
    return value if value is None or isinstance(value, str) else _as_json(value)


def _as_json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{_as_json(key)}:{_as_json(item)}' for key, item in value.items())}}}"
    return value if isinstance(value, Digits) else json.dumps(value, ensure_ascii=False)
