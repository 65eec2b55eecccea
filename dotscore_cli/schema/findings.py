"""The one type for every way in which data can disagree with a schema."""

from dataclasses import dataclass
from typing import Literal

RuleId = Literal[
    "column-order",
    "column-missing",
    "column-unexpected",
    "column-duplicate",
    "header-missing",
    "header-repeated",
    "order-unchecked",
    "row-length",
    "unclosed-quote",
    "truncated-input",
    "bad-json",
    "type-changed",
    "bad-number",
    "empty-cell",
    "unknown-category",
    "out-of-range",
    "score-overflow",
    "totals-row",
    "no-rows",
    "too-many-rejects",
    "example-mismatch",
]


@dataclass(frozen=True)
class Move:
    """A position, counted from 1, that holds another column than the schema expects."""

    position: int
    expected: str
    found: str


@dataclass(frozen=True)
class Finding:
    rule: RuleId
    file: str
    line: int | None
    columns: tuple[str, ...]
    message: str
    advice: tuple[str, ...] = ()
    moves: tuple[Move, ...] = ()
    severity: Literal["error", "warning"] = "error"


@dataclass(frozen=True)
class Report:
    """The findings of a check, and how much it covered."""

    findings: tuple[Finding, ...]
    files: int
    rows: int

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)


class DriftError(Exception):
    """Stops a run whose data disagrees with its schema."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "; ".join(f"[{finding.rule}] {finding.message}" for finding in self.findings)
