"""The errors that mean that a command could not run, as opposed to a finding in the data."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dotscore_cli.schema.types import KeyPath


class DotscoreError(Exception):
    """Bad usage, an unreadable file or an invalid schema. The message says what to change."""


class SchemaError(DotscoreError):
    """A fault in a schema, at the keys in `path`. The loader adds the file and the line."""

    def __init__(self, path: "KeyPath", message: str) -> None:
        super().__init__(message)
        self.path = path
