"""The options of `diff`."""

from dataclasses import dataclass
from typing import Annotated, Any

from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.options import PATHS_OR_FRAME, PERCENT, Option
from dotscore_cli.schema.wording import flag


@dataclass(frozen=True)
class Comparing:
    # Paths or a frame. The front end puts its Dataset here.
    data: Annotated[Any, Option(PATHS_OR_FRAME, "Score these rows under both, by name. Repeatable.", "DATA")] = None
    max_flips: Annotated[
        float | None, Option(PERCENT, "Fail if more than this share of decisions flips.", "PERCENT")
    ] = None

    def __post_init__(self) -> None:
        if self.max_flips is not None and self.data is None:
            raise DotscoreError(flag("max_flips") + " needs rows to flip. Add " + flag("data") + ".")
