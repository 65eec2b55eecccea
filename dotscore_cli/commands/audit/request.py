"""The options of `audit`, and which of them go together."""

from dataclasses import dataclass
from typing import Annotated, Any

from dotscore_cli.commands.score.request import MaxRejects, RejectsTo, require_rejects
from dotscore_cli.schema import options as kinds
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.options import Option
from dotscore_cli.schema.wording import flag

UNITS = ("month", "quarter", "year")


@dataclass(frozen=True)
class Questions:
    outcome: Annotated[
        str | None, Option(kinds.NAME, "What happened, and the value that is the event.", "COLUMN[=VALUE]")
    ] = None
    # A path or a frame. The front end puts its Dataset here.
    reference: Annotated[
        Any, Option(kinds.PATHS_OR_FRAME, "Measure stability against this data. Repeatable.", "DATA")
    ] = None
    period: Annotated[
        str | None, Option(kinds.NAME, "Split by this column. For dates, add :month, :quarter or :year.", "COLUMN")
    ] = None
    groups: Annotated[
        tuple[str, ...], Option(kinds.NAMES, "Compare the groups in this column. Repeatable.", "COLUMN", name="group")
    ] = ()
    favourable: Annotated[str | None, Option(kinds.NAME, "The decision that people want.", "DECISION")] = None
    # A path or a schema. The front end puts its SchemaFile here.
    challenger: Annotated[
        Any, Option(kinds.PATH_OR_OBJECT, "Compare with this schema, on the same rows.", "SCHEMA")
    ] = None
    bands: Annotated[int, Option(kinds.count(1, 1000), "Cut the scores into N bands; 10 by default.", "N")] = 10
    min_auc: Annotated[float | None, Option(kinds.number(0.7, 1), "Fail if the AUC is below this.", "X")] = None
    max_psi: Annotated[float | None, Option(kinds.number(0.25), "Fail if a PSI is above this.", "X")] = None
    min_ratio: Annotated[float | None, Option(kinds.number(0.8, 1), "Fail if a group's ratio is below this.", "X")] = (
        None
    )
    rejects: RejectsTo = None
    max_rejects: MaxRejects = None

    def __post_init__(self) -> None:
        require_rejects(self.rejects, self.max_rejects)
        for limit, needed, given in (
            ("min_auc", "outcome", self.outcome),
            ("min_ratio", "group", self.groups),
            ("min_ratio", "favourable", self.favourable),
        ):
            if getattr(self, limit) is not None and not given:
                raise DotscoreError(flag(limit) + " has nothing to test without " + flag(needed) + ". Add that.")
        if self.event == "":
            raise DotscoreError(flag("outcome") + " has no value after its =. An empty outcome is an unknown one.")

    @property
    def outcome_column(self) -> str | None:
        return None if self.outcome is None else self.outcome.partition("=")[0]

    @property
    def event(self) -> str | None:
        _, equals, value = (self.outcome or "").partition("=")
        return value.strip() if equals else None

    @property
    def unit(self) -> str | None:
        return next((unit for unit in UNITS if (self.period or "").endswith(f":{unit}")), None)

    @property
    def period_column(self) -> str | None:
        return self.period and self.period.removesuffix(f":{self.unit}")

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.outcome_column, self.period_column, *self.groups) if name]
