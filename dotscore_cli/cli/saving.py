"""The options of the commands that make a schema, and the step that writes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from dotscore_cli.cli.exits import tell, tell_command
from dotscore_cli.schema.errors import DotscoreError

if TYPE_CHECKING:
    from dotscore_cli.load.schema_file import SchemaFile
    from dotscore_cli.schema.types import Schema


@dataclass(frozen=True)
class Saving:
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", show_default=False, help="Write the schema to this file.")
    ] = "-"
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False
    id_column: Annotated[str | None, typer.Option("--id", metavar="COLUMN", help="The column that names a row.")] = None
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="This column or glob is no feature. Repeatable.")
    ] = None

    @property
    def ignored(self) -> tuple[str, ...]:
        return tuple(self.ignore or ())

    def check(self, *inputs: str | None) -> None:
        """Comes before the work, so that none is done in vain."""
        from dotscore_cli.render.saved_schema import require_schema_path

        if inputs.count("-") > 1:
            raise DotscoreError("standard input can be read only once. Name a file in place of one -.")
        require_schema_path(self.output, self.force, [path for path in inputs if path is not None])

    def save(self, schema: "Schema", notes: Sequence[str] = (), unfinished: bool = False) -> None:
        from dotscore_cli.render.saved_schema import UPDATE, owners_work, write_schema

        lost = owners_work(self.output, schema)
        write_schema(schema, self.output, self.force, notes, unfinished)
        if lost:
            tell(f"warning: --force dropped from {self.output}: {lost}. {UPDATE}")

    def to_update(self, path: str) -> "SchemaFile":
        from dotscore_cli.load.schema_file import read_schema

        if self.output != "-" or self.force:
            raise DotscoreError("--update edits that schema where it is. Leave out -o and --force.")
        if self.id_column is not None or self.ignore:
            raise DotscoreError("--update keeps the schema's id and ignore. Edit them there, and leave the flags out.")
        return read_schema(path)

    def suggest(self, command: str, data: Sequence[str] | None, lead: str = "Next", flags: Sequence[str] = ()) -> None:
        """Says what to run on the new schema."""
        schema = "SCHEMA" if self.output == "-" else self.output
        given = ["DATA" if path == "-" else path for path in data or "-"]
        paths = [f"./{path}" if path.startswith("-") else path for path in (schema, *given)]
        tell_command(lead, command, *paths, *flags)
