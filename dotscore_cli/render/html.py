"""Sheets as one self-contained web page, to hand over."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import jinja2

from dotscore_cli import __version__
from dotscore_cli.render.escape import inert, printable
from dotscore_cli.render.plots import PlotFrame
from dotscore_cli.render.sheet import Plot, Sheet, Table

ON_CONTRIBUTIONS = (
    "A solid bar raises the score and a hollow one lowers it. Contributions are in the "
    "units of the score, not of a probability.",
    "A contribution is not a cause: it says what this formula does with a value, and not "
    "what changing that value in the world would do.",
    "Weights of features on different scales do not compare. Compare their contributions.",
    "A sigmoid's output need not be calibrated: 0.8 means eight in ten only if the model "
    "was fitted and checked to that end.",
)


@dataclass(frozen=True)
class Provenance:
    """What a report was made from."""

    schema: str
    sha256: str
    facts: dict[str, str]


def report_page(
    provenance: Provenance,
    summary: Sheet,
    rows: Sequence[Sheet],
    title: str = "score report",
    notes: Sequence[str] = ON_CONTRIBUTIONS,
) -> str:
    """`notes` say how to read it."""
    return _rendered(
        "report", provenance=provenance, summary=summary, rows=rows, title=title, notes=notes, version=__version__
    )


def notebook_html(sheets: Sequence[Sheet]) -> str:
    """One element, to stand in another program's page."""
    return _rendered("notebook", sheets=sheets)


def _rendered(template: str, **values: object) -> str:
    return inert(_environment().get_template(f"{template}.html.jinja").render(values), "&#{};")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.tests["plot"] = lambda block: isinstance(block, Plot)
    environment.filters["frame"] = PlotFrame.of
    return environment
