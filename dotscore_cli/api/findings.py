"""Findings and errors as a Python caller should read them: about a frame and keywords, not a file and flags."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from dotscore_cli.render.escape import printable
from dotscore_cli.render.findings import place_of
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.wording import for_python


class Findings(list[Finding]):
    """The errors among some findings, which read as sentences, in a failed `assert` too. `warnings` are the rest."""

    def __init__(self, findings: Iterable[Finding] = ()) -> None:
        super().__init__()
        self.warnings: list[Finding] = []
        for finding in findings:
            (self if finding.severity == "error" else self.warnings).append(finding)

    @property
    def passed(self) -> bool:
        """Whether there is no error, as the results of the other gates say it."""
        return not self

    def __repr__(self) -> str:
        return printable(str(DriftError(*self))) or "[]"

    def __str__(self) -> str:
        lines = (line for finding in (*self, *self.warnings) for line in (_heading(finding), *_advice(finding)))
        return "\n".join(lines) or "no findings"


def reworded(finding: Finding) -> Finding:
    return replace(finding, message=for_python(finding.message), advice=tuple(map(for_python, finding.advice)))


@contextmanager
def in_python_terms() -> Iterator[None]:
    """A traceback then shows each finding's advice as well."""
    try:
        yield
    except DriftError as error:
        error.args = error.findings = tuple(map(reworded, error.findings))
        for finding in error.findings:
            error.add_note("\n".join([f"  In {printable(finding.file)} [{finding.rule}]:", *_advice(finding)]))
        raise
    except DotscoreError as error:
        error.args = tuple(map(for_python, error.args))
        raise


def _heading(finding: Finding) -> str:
    return f"{place_of(finding)}: {finding.severity} [{finding.rule}] {printable(finding.message)}"


def _advice(finding: Finding) -> list[str]:
    return [f"  {printable(line)}" for line in finding.advice]
