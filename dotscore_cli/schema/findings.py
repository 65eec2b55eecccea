"""The one type for every way in which data can disagree with a schema."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

RULES = {
    "column-order": "The features are in another order than the schema's.",
    "column-missing": "A feature or the id is absent or renamed.",
    "column-unexpected": "The schema does not know a column.",
    "column-duplicate": "Two columns fit one name.",
    "header-missing": "There is no header above the rows.",
    "header-repeated": "The header's names appear again among the rows.",
    "order-unchecked": "There was no order to check.",
    "source-unreadable": "A source's order cannot be worked out.",
    "model-stale": "A listed model, export or set of weights scores otherwise than the schema.",
    "row-length": "A row has too few or too many cells.",
    "unclosed-quote": "A quote never closes, or closes in the middle of a cell.",
    "truncated-input": "The input is cut short or damaged.",
    "bad-json": "A line is not one JSON object.",
    "type-changed": "A JSON key has another type than before.",
    "bad-number": "A number cell holds something else.",
    "empty-cell": "A cell is empty, and its feature has no fill or missing.",
    "unknown-category": "A category is unlisted, or fits several.",
    "out-of-range": "A number is outside its feature's range.",
    "bad-term": "A term or the link has no finite value for a row.",
    "score-overflow": "A score is too large for a float.",
    "all-unknown": "No cell of a column fits any of its categories.",
    "totals-row": "The last row looks like a row of totals.",
    "no-rows": "There is no row to score.",
    "too-many-rejects": "Too many rows were rejected.",
    "example-mismatch": "A pinned example scores otherwise.",
    "band-unreachable": "No row can reach a decision band.",
    "schema-unchecked": "One of several schemas, or its data or profile, could not be loaded.",
    "values-swapped": "Columns fit each other's categories or profile, and not their own.",
    "values-rescaled": "A column fits its profile only in another unit or sign.",
    "values-broken": "A column that used to vary is empty, unlisted, stuck or a copy of another.",
    "values-shifted": "A feature or the score has shifted from its profile.",
    "values-unchecked": "Some values could not be compared with the profile.",
    "score-mismatch": "A log's scores are not those that the schema gives.",
    "log-unchecked": "A log cannot show a bug in some feature or column.",
    "id-unmatched": "An id is in only one of a log and its file of results, or is repeated.",
    "bad-outcome": "An outcome is none of the classes, or may or may not be the event.",
    "bad-date": "A period's cell is not a date that starts with its year.",
    "score-reversed": "The score ranks the event the wrong way round.",
    "auc-low": "The AUC is below its limit, overall or in a period.",
    "auc-fell": "A period's AUC is well below that of the periods before it.",
    "psi-high": "The score or a feature has shifted from the reference.",
    "ratio-low": "A group gets the favourable decision much less often than another.",
    "feature-weak": "The outcomes bear out under half of a feature's weight.",
    "outcomes-pending": "Late periods have fewer known outcomes.",
    "width-mismatch": "Two sets of vectors have different lengths.",
    "zero-vector": "A vector of zeros has no cosine.",
    "order-changed": "A change to the schema reorders its features, columns or classes.",
    "feature-added": "A change to the schema adds a feature.",
    "feature-removed": "A change to the schema removes a feature.",
    "weights-swapped": "In a change to the schema, weights or settings have changed places.",
    "classes-changed": "A retrained model has other classes than the schema.",
    "link-changed": "A retrained model has another link than the schema.",
    "threshold-changed": "A model has a threshold of its own, which is not the schema's.",
    "decisions-flipped": "A change to the schema flips too many decisions.",
}
RuleId = str


class Move(NamedTuple):
    """A position, counted from 1, that holds another column than the schema expects."""

    position: int
    expected: str
    found: str


CauseKind = Literal[
    "link", "bias", "preprocessing", "bin-edge", "missing", "scale", "permutation", "weights", "clip", "transform",
    "constant", "row-shift", "threshold", "rounded-features", "unknown",
]  # fmt: skip


@dataclass(frozen=True)
class Where:
    column: str
    value: str


@dataclass(frozen=True)
class Cause:
    """The bug that would make a log's scores out of the schema's."""

    kind: CauseKind
    features: tuple[str, ...] = ()
    rows: int = 0  # how many of those that differ it explains
    where: Where | None = None  # if one column's value picks them out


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
    cause: Cause | None = None
    other_causes: tuple[Cause, ...] = ()

    def __post_init__(self) -> None:
        assert self.rule in RULES, self.rule


@dataclass(frozen=True)
class Stabilities:
    """The population stability index of each feature and score in a file, against a profile."""

    file: str
    profile: str
    features: dict[str, float]
    scores: dict[str, float]


@dataclass(frozen=True)
class Report:
    """The findings of a gate, and the files that it looked at."""

    findings: tuple[Finding, ...]
    schemas: tuple[str, ...]
    files: tuple[str, ...]
    rows: int | None  # None where no row was read
    stabilities: tuple[Stabilities, ...] = ()
    unknown: Mapping[str, int] = field(default_factory=dict)  # by feature, how many cells took that weight
    sources: tuple[str, ...] = ()  # a file for each source that was checked
    unread_models: int = 0
    noun: str = "file"  # for each of `files`

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    def judged(self, allowed: Collection[str], strict: bool) -> "Report":
        """An allowed rule is a warning, however `strict` the rest."""

        def judge(finding: Finding) -> Finding:
            if finding.rule in allowed:
                return replace(finding, severity="warning")
            return replace(finding, severity="error") if strict else finding

        return replace(self, findings=tuple(map(judge, self.findings)))


class DriftError(Exception):
    """Stops a run whose data disagrees with its schema."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def report(self, schema: str) -> Report:
        """Of a gate that this has stopped."""
        return Report(self.findings, (schema,), (), None)

    def __str__(self) -> str:
        return "; ".join(f"[{finding.rule}] {finding.message}" for finding in self.findings)
