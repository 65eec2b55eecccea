"""The options of the commands that make a schema, and the step that writes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dotscore_cli.cli.exits import tell
from dotscore_cli.schema.errors import DotscoreError

if TYPE_CHECKING:
    from dotscore_cli.schema.types import Schema

# A file behind one of these was opened by the shell, for this run.
STREAMS = ("/dev/stdout", "/dev/fd/")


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
        from dotscore_cli.load.source import COMPRESSIONS
        from dotscore_cli.render.files import refuse_overlap

        if inputs.count("-") > 1:
            raise DotscoreError("standard input can be read only once. Name a file in place of one -.")
        refuse_overlap([path for path in inputs if path is not None], [self.output])
        if self.output.lower().rpartition(".")[2] in COMPRESSIONS:
            raise DotscoreError(f"{self.output}: a schema is not compressed. End its name with .yaml.")
        path = Path(self.output)
        if self.output != "-" and not self.force and path.is_file() and not self.output.startswith(STREAMS):
            raise DotscoreError(f"{self.output} exists. Choose another file, or pass --force to replace it.")

    def save(self, schema: "Schema", notes: Sequence[str] = (), unfinished: bool = False) -> None:
        """`notes` head the file. Only an `unfinished` schema, whose NaN weights become null, may fail to load."""
        from dotscore_cli.load.schema_file import parse_schema
        from dotscore_cli.render.files import open_output
        from dotscore_cli.render.schema_yaml import schema_text

        content = schema_text(schema, notes).encode()
        if not unfinished:
            try:
                parse_schema("line", content)
            except DotscoreError as error:
                problem = str(error).partition(": ")[2]
                raise DotscoreError(f"the schema would not load, so nothing was written: {problem}") from error
        self.check()
        with open_output(self.output) as file:
            file.write(content)

    def suggest(self, command: str, data: str | None, lead: str = "Next", flags: Sequence[str] = ()) -> None:
        """Says what to run on the new schema."""
        from shlex import join

        schema = "SCHEMA" if self.output == "-" else self.output
        paths = [
            f"./{path}" if path.startswith("-") else path
            for path in (schema, "DATA" if data in (None, "-") else str(data))
        ]
        tell(f"{lead}: dotscore {command} {join([*paths, *flags])}")
