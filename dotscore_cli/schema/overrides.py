"""Gives a schema the id and the ignored columns that options name."""

from collections.abc import Iterable

from msgspec.structs import replace

from dotscore_cli.schema.types import Schema


def with_id_and_ignore(schema: Schema, id_column: str | None, ignore: Iterable[str]) -> Schema:
    """The schema's own id may still stand anywhere, though another takes its place."""
    ignored = (*schema.ignore, *ignore, *([] if schema.id is None else [schema.id]))
    return replace(schema, id=schema.id if id_column is None else id_column, ignore=ignored)
