"""What `check` and `diff` share: which findings fail, and how the verdict is written."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import typer

from dotscore_cli.cli.exits import DONE, FINDING
from dotscore_cli.cli.writing import OutputPath
from dotscore_cli.render.screen import Screen
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import RULES, Report
from dotscore_cli.schema.wording import quoted, suggestion

ReportFormat = Literal["text", "json", "github", "sarif", "junit"]
GateFormat = Annotated[
    ReportFormat | None,
    typer.Option("--format", metavar="FORMAT", help="text (default), json, github, sarif or junit."),
]
Allowed = Annotated[list[str] | None, typer.Option(metavar="RULE", help="Make this rule a warning. Repeatable.")]


@dataclass(frozen=True)
class Gating:
    output: OutputPath = "-"
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too, apart from those of --allow.")] = False
    allow: Allowed = None

    def __post_init__(self) -> None:
        for rule in self.allow or ():
            if rule not in RULES:
                raise DotscoreError(f"--allow: there is no rule {quoted(rule)}. {suggestion(rule, list(RULES))}")

    def conclude(
        self, report: Report, format_: str, for_people: Callable[[Report, Screen], str], for_json: Mapping[str, Any]
    ) -> int:
        from dotscore_cli.render.files import open_output

        report = report.judged(self.allow or (), self.strict)
        if format_ in ("text", "markdown"):
            text = for_people(report, Screen.of_output(self.output))
        else:
            from dotscore_cli.render.gate_formats import CI_FORMATS, report_json

            text = report_json(report, for_json) if format_ == "json" else CI_FORMATS[format_](report)
        with suppress(BrokenPipeError), open_output(self.output) as file:
            file.write(text.encode())
        return FINDING if report.errors else DONE
