"""The tables that `explain` shows to people: how many rows and features they cover, and what they leave out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dotscore_cli.commands.explain import job
from dotscore_cli.commands.explain.sheets import explanation_sheet
from dotscore_cli.commands.explain.summary import summary_sheet
from dotscore_cli.commands.score.request import USUAL_LIMIT, Request
from dotscore_cli.commands.score.run import Run
from dotscore_cli.render.sheet import Sheet
from dotscore_cli.render.shown import Shown
from dotscore_cli.schema.wording import Worded, counted


def with_usual_limit(request: Request) -> Request:
    """Rows that are named are all wanted."""
    is_open = request.limit is None and (request.pick or not request.spans)
    return replace(request, limit=USUAL_LIMIT) if is_open else request


def sheets_of(run: Run, shown: Shown) -> Iterable[Sheet]:
    if run.request.summary:
        return [summary_sheet(summary)] if (summary := job.summary(run, shown)) else []
    explainer = job.explainer_for(run, shown)
    return map(explanation_sheet, job.explanations(run, explainer))


def omissions(run: Run, shown: Shown, by_row: bool) -> Iterator[str]:
    """For when the run is over."""
    request = run.request
    if request.top is None and shown.top:
        ways = Worded("--top K lists more, and --top 0", python="top= lists more, and top=0")
        yield f"Listed the {shown.top} largest of {len(run.model.contributions):,} features. " + ways + " lists all."
    if by_row and run.more and request.limit:
        ways = Worded(
            "--limit N (0 for all), --row, --where or --format csv",
            python="limit= (0 for all), row=, where= or explain()",
        )
        rows = f"the {request.pick or 'first'} {counted(request.limit, 'row')}"
        yield f"Showed {rows}, and there are more: use " + ways + "."
