"""The JSON Schema for editors, made from the schema's types. Run this module to print it."""

from typing import Any

import msgspec

from dotscore_cli.schema.types import Schema


def json_schema() -> str:
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", **_as_typed(msgspec.json.schema(Schema))}
    return msgspec.json.format(msgspec.json.encode(document).decode()) + "\n"


def _as_typed(part: Any) -> Any:
    """An editor takes bare text such as `no` or `010` for a boolean or a number, so text must allow those."""
    if isinstance(part, list):
        return list(map(_as_typed, part))
    if not isinstance(part, dict):
        return part
    if part.get("type") == "string":
        return {"type": "number" if part.get("format") == "decimal" else ["string", "number", "boolean"]}
    return {key: _as_typed(value) for key, value in part.items()}


if __name__ == "__main__":
    print(json_schema(), end="")
