"""Each call's keywords, for type checkers. `python tests/typed_keywords.py` writes this file."""

from typing import Any, Literal, TypedDict


class ExportKeywords(TypedDict, total=False):
    dialect: Literal["duckdb", "postgres", "sqlite", "spark"] | None
    from_: Any
    keep: Any
    contributions: bool | None
    test: bool | None


class ProfileKeywords(TypedDict, total=False):
    rejects: Any
    max_rejects: float | None
    id: Any
    ignore: Any
    by_name: bool | None
    decimal: Literal[".", ","] | None


class DiffKeywords(TypedDict, total=False):
    data: Any
    max_flips: float | None
    strict: bool | None
    allow: Any
    id: Any
    ignore: Any
    by_name: bool | None
    decimal: Literal[".", ","] | None


class SparkScoreKeywords(TypedDict, total=False):
    keep: Any
    reasons: int | None
    baseline: Any
    classes: Any
    id: Any
    ignore: Any
    by_name: bool | None
    decimal: Literal[".", ","] | None


class CheckKeywords(TypedDict, total=False):
    header_only: bool | None
    profile: Any
    source: Any
    trust: bool | None
    strict: bool | None
    allow: Any
    id: Any
    ignore: Any
    by_name: bool | None
    decimal: Literal[".", ","] | None


class ScoreKeywords(SparkScoreKeywords, total=False):
    rejects: Any
    max_rejects: float | None
    row: Any
    where: Any
    pick: Literal["highest", "lowest", "closest"] | None
    limit: int | None


class VerifyKeywords(TypedDict, total=False):
    column: Any
    as_: Literal["score", "probability", "prediction", "decision"] | None
    class_: Any
    contributions: Any
    tolerance: float | None
    where: Any
    scores: Any
    keep: Any
    strict: bool | None
    allow: Any
    id: Any
    ignore: Any
    by_name: bool | None
    decimal: Literal[".", ","] | None


class SparkExplainKeywords(SparkScoreKeywords, total=False):
    set: Any
    top: int | None
    sort: Literal["schema", "size"] | None
    long: bool | None
    class_: Any
    versus: Any


class AuditKeywords(ProfileKeywords, total=False):
    outcome: Any
    reference: Any
    period: Any
    group: Any
    favourable: Any
    challenger: Any
    bands: int | None
    min_auc: float | None
    max_psi: float | None
    min_ratio: float | None
    strict: bool | None
    allow: Any


class ExplainKeywords(ScoreKeywords, total=False):
    against: Any
    set: Any
    flip: bool | None
    top: int | None
    sort: Literal["schema", "size"] | None
    summary: bool | None
    long: bool | None
    class_: Any
    versus: Any
    trace: bool | None


class ContributionTableKeywords(ExplainKeywords, total=False):
    pass
