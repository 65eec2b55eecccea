"""The options of `score` and `explain`, and which of them go together."""

from dataclasses import dataclass
from typing import Annotated, Any

from dotscore_cli.render.overwriting import RECORD_FORMATS
from dotscore_cli.schema import options as kinds
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.options import Keep, Option, RowName, Span
from dotscore_cli.schema.wording import FRAME_OR_FILE, Worded, flag

MOST_REASONS = 1000
USUAL_LIMIT = 10  # rows, in tables for people

RejectsTo = Annotated[
    Any, Option(kinds.PATH_OR_FUNCTION, "Write bad rows here, with line and reason, and go on.", "FILE", reach="python")
]
MaxRejects = Annotated[
    float | None,
    Option(
        kinds.PERCENT, "Fail if more than this share of rows is rejected; 50 by default.", "PERCENT", reach="python"
    ),
]


def require_rejects(rejects: object, most_percent: float | None) -> None:
    if most_percent is not None and rejects is None:
        raise DotscoreError(
            Worded(
                "--max-rejects needs --rejects FILE. Without that, the first bad row stops the run.",
                python="max_rejects= needs rejects=, to say where the bad rows go.",
            )
        )


@dataclass(frozen=True)
class Request:
    rejects: RejectsTo = None
    max_rejects: MaxRejects = None
    spans: Annotated[
        tuple[Span | RowName, ...],
        Option(
            kinds.SPANS,
            "Only these rows: 3,7-9, or an id, as in a-1 or id:1007. Repeatable.",
            "ROWS",
            name="row",
            reach="python",
        ),
    ] = ()
    where: Annotated[
        tuple[tuple[str, str], ...],
        Option(
            kinds.cells("COLUMN"), "Only rows with this cell or decision. Repeatable.", "COLUMN=VALUE", reach="python"
        ),
    ] = ()
    pick: Annotated[
        str | None,
        Option(
            kinds.one_of("highest", "lowest", "closest"),
            "Rank the rows by score, or by nearness to the threshold.",
            reach="python",
        ),
    ] = None
    limit: Annotated[int | None, Option(kinds.count(0), "At most N rows; 0 is every row.", "N", reach="python")] = None
    keep: Keep = ()
    reasons: Annotated[
        int | None, Option(kinds.count(1, MOST_REASONS), "Add each row's first N reason codes.", "N")
    ] = None
    # A path or a frame. The front end puts its Dataset here, or its average if that is to serve several runs.
    baseline: Annotated[
        Any, Option(kinds.PATHS_OR_FRAME, "Compare with this data's average row. Repeatable.", "DATA")
    ] = None
    classes: Annotated[
        tuple[str, ...] | None, Option(kinds.NAMES_WITH_COMMAS, "Choose among these classes only.", "A,B")
    ] = None
    against: Annotated[
        RowName | None,
        Option(
            kinds.ROW,
            "Compare with this row: its number or id, or row:N or id:ID.",
            "ROW",
            only="explain",
            reach="python",
        ),
    ] = None
    settings: Annotated[
        tuple[tuple[str, str], ...],
        Option(
            kinds.cells("FEATURE"),
            "What if the feature had this value? Repeatable.",
            "FEATURE=VALUE",
            name="set",
            only="explain",
        ),
    ] = ()
    flip: Annotated[
        bool,
        Option(
            kinds.SWITCH, "List each feature's smallest change that flips the decision.", only="explain", reach="python"
        ),
    ] = False
    top: Annotated[
        int | None,
        Option(kinds.count(0), "List the K largest contributions, and sum the rest; 0 lists all.", "K", only="explain"),
    ] = None
    sort: Annotated[
        str | None, Option(kinds.one_of("schema", "size"), "The order of the features.", only="explain")
    ] = None
    summary: Annotated[
        bool, Option(kinds.SWITCH, "Sum up the whole file, by feature.", only="explain", reach="python")
    ] = False
    long: Annotated[bool, Option(kinds.SWITCH, "Write a record for each row and feature.", only="explain")] = False
    subject: Annotated[
        str | None,
        Option(kinds.NAME, "Explain this class, and not the predicted one.", "NAME", name="class", only="explain"),
    ] = None
    versus: Annotated[
        str | None, Option(kinds.NAME, "Explain the log-odds against this class.", "NAME", only="explain")
    ] = None
    trace: Annotated[
        bool, Option(kinds.SWITCH, "Show each group's terms, and each layer's values.", only="explain", reach="python")
    ] = False

    @property
    def rows_named(self) -> list[Span | RowName]:
        """Whoever may have named one of two rows by its id may have named the other so too."""
        if self.against is None or self.against.id is None:
            return list(self.spans)
        return [RowName(it[0], str(it[0])) if it[0] == it[1] and isinstance(it[0], int) else it for it in self.spans]

    def refuse_clashes(self, command: str, format_: str) -> None:
        require_rejects(self.rejects, self.max_rejects)
        if self.baseline is not None and command == "score" and not self.reasons:
            only = flag("baseline") + " only with " + flag("reasons")
            raise DotscoreError("a baseline changes no score, so score takes " + only + ".")
        if self.baseline is not None and self.against:
            raise DotscoreError(
                flag("against") + " and " + flag("baseline") + " each say what to compare with. Keep one."
            )
        if self.summary and format_ != "html" and (given := self._given("flip", "trace", "long", "reasons", "keep")):
            problem = flag("summary") + " is about the whole " + FRAME_OR_FILE + ", and " + given
            raise DotscoreError(problem + " is about single rows. Keep one.")
        if format_ not in RECORD_FORMATS:
            if self.long:
                way = Worded("Use --format csv, jsonl or parquet.", python="Use explain().")
                raise DotscoreError(flag("long") + f" makes records, and {format_} is for reading. " + way)
        elif given := self._given("flip", "trace"):
            way = Worded(f"{format_} record. Use --format table, markdown or html", "record. Use contribution_table()")
            raise DotscoreError(given + " has no place in a " + way + ".")
        elif not (self.long or self.summary) and (given := self._given("top", "sort")):
            raise DotscoreError(
                Worded(
                    f"{given} cannot move the fixed columns of {format_} output. Add --long.",
                    python="top= and sort= cannot move the table's fixed columns. Add long=True.",
                )
            )

    def _given(self, *names: str) -> str | None:
        """The flag of the first that is not at its default."""
        return next((flag(name) for name in names if getattr(self, name) != getattr(Request, name)), None)
