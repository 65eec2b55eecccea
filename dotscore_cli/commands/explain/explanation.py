"""One row's explanation, as plain data for any renderer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Cell:
    """What a row holds for a feature, once filled. `value` is None for an empty cell with no fill."""

    value: float | str | None
    state: Literal["", "filled", "unknown", "special"] = ""
    bin: str = ""


@dataclass(frozen=True)
class Product:
    """`weight × (value − center) / scale + added`. Against a baseline, `center` is the baseline's value."""

    weight: float
    center: float
    scale: float
    added: float


@dataclass(frozen=True)
class LookedUp:
    """`weight − baseline`."""

    weight: float
    baseline: float


@dataclass(frozen=True)
class Contribution:
    name: str
    contribution: float
    cell: Cell | None  # None for the remainder, and for a group that is no feature's
    working: Product | LookedUp | None  # None where the contribution is no simple product
    parts: tuple["Contribution", ...] | None = None  # a group's terms, which are listed only if they are asked for


@dataclass(frozen=True)
class Linked:
    column: str
    link: str
    value: float


@dataclass(frozen=True)
class Decision:
    label: str
    because: str


@dataclass(frozen=True)
class Outcome:
    score: float
    linked: Linked | None
    decision: Decision | None


@dataclass(frozen=True)
class Margin:
    """The score's lead over a threshold or over another class (a name)."""

    lead: float
    over: float | str
    subject: str  # what the threshold is on
    distance: float | None  # to the boundary, in encoded units
    scaled: bool


@dataclass(frozen=True)
class Edit:
    feature: str
    before: Cell
    after: Cell


@dataclass(frozen=True)
class Edits:
    edits: tuple[Edit, ...]
    before: Outcome


# How a value is unlike all in its column: below or above them, a category that no row has, or no whole number.
FlipDoubt = Literal["below", "above", "unseen", "fraction"]


@dataclass(frozen=True)
class Flip:
    feature: str
    cell: Cell
    to: float | str
    decision: str
    doubt: FlipDoubt | None


@dataclass(frozen=True)
class Flips:
    flips: tuple[Flip, ...]  # the likeliest first
    stuck: tuple[str, ...]  # the features that cannot flip the decision alone
    not_found: tuple[str, ...]  # those for which a search that is not complete found no flip
    data: str  # what the flips were judged on
    rows: int


@dataclass(frozen=True)
class Shortfalls:
    by_code: dict[str, float]


@dataclass(frozen=True)
class Step:
    name: str
    shape: str
    values: tuple[float, ...]


@dataclass(frozen=True)
class Trace:
    steps: tuple[Step, ...]


Extra = Margin | Edits | Flips | Shortfalls | Trace


@dataclass(frozen=True)
class Label:
    """How the reader knows a row."""

    row: int
    id: tuple[str, str] | None  # the column and the cell
    kept: dict[str, str]


@dataclass(frozen=True)
class Explanation:
    label: Label
    subject: str | None  # the class that is explained
    terms: tuple[Contribution, ...]
    given: dict[str, Cell]  # the cells that the terms were computed from, and that have no line of their own
    base_name: str
    base: float
    outcome: Outcome
    attributed: bool  # through layers, so that a contribution is not `w × x`
    extras: tuple[Extra, ...]
