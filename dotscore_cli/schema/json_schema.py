"""The JSON Schema for editors, made from the schema's types. Run this module to print it."""

import msgspec

from dotscore_cli.schema.types import Schema


def json_schema() -> str:
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Schema)}
    return msgspec.json.format(msgspec.json.encode(document).decode()) + "\n"


if __name__ == "__main__":
    print(json_schema(), end="")
