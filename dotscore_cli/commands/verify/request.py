"""The options of `verify`."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from dotscore_cli.schema import options as kinds
from dotscore_cli.schema.options import Keep, Option

Holding = Literal["score", "probability", "prediction", "decision"]
HOLDINGS: tuple[Holding, ...] = get_args(Holding)


@dataclass(frozen=True)
class Asked:
    """What the user has said about a log."""

    column: Annotated[
        str | None, Option(kinds.NAME, "A result under another name. With classes, {} stands for each.", "NAME")
    ] = None
    holding: Annotated[
        Holding | None,
        Option(
            kinds.one_of(*HOLDINGS), "What it holds: score, probability, prediction or decision.", "KIND", name="as"
        ),
    ] = None
    subject: Annotated[str | None, Option(kinds.NAME, "The class that the column is for.", "NAME", name="class")] = None
    contributions: Annotated[
        str | None, Option(kinds.NAME, "Compare a column for each contribution too, as in '{}_points'.", "PATTERN")
    ] = None
    tolerance: Annotated[
        float | None, Option(kinds.number(0.01), "The largest gap that passes, in place of the log's rounding.", "GAP")
    ] = None
    where: Annotated[
        tuple[tuple[str, str], ...],
        Option(kinds.cells("COLUMN"), "Only rows with this cell. Repeatable.", "COLUMN=VALUE"),
    ] = ()
    # Paths or a frame. The front end puts its Dataset here.
    scores: Annotated[
        Any, Option(kinds.PATHS_OR_FRAME, "Results that were logged apart, to join by id. Repeatable.", "FILE")
    ] = None
    keep: Keep = ()
