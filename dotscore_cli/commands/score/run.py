"""What `score` and `explain` share: from a request to the rows that it is about."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from dotscore_cli.commands.score.baselines import average_of, row_of
from dotscore_cli.commands.score.named_rows import RowFinder
from dotscore_cli.commands.score.pick import Best
from dotscore_cli.commands.score.reasons import Reasons
from dotscore_cli.commands.score.request import Request
from dotscore_cli.commands.score.what_if import WhatIf
from dotscore_cli.core.arrays import Floats
from dotscore_cli.core.attribution import Attribution, Attributor, Baseline
from dotscore_cli.core.focus import Focus
from dotscore_cli.core.model import Model
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.scan.good_rows import GoodRows
from dotscore_cli.scan.identity import Identity
from dotscore_cli.scan.loop import KEPT, Progress, Scan, open_scan
from dotscore_cli.scan.plan import Rows
from dotscore_cli.scan.rejects import Rejects
from dotscore_cli.scan.selection import Selection
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.narrowing import class_index
from dotscore_cli.schema.options import RowName, Span
from dotscore_cli.schema.wording import flag

if TYPE_CHECKING:
    from dotscore_cli.scan.spreads import Spreads

Result = TypeVar("Result")


class Run:
    def __init__(
        self,
        scan: Scan,
        request: Request,
        attributor: Attributor,
        rejects: Rejects | None,
        spans: Sequence[Span],
        against: int | None,
        spreads: "Spreads | None",
    ) -> None:
        """`spans` and `against` are the request's, as row numbers. `spreads` are for its flips."""
        self.scan, self.model, self.request, self.attributor = scan, scan.model, request, attributor
        self.against, self.spreads = against, spreads
        self.identity = Identity(scan, request.keep)
        self.selection = Selection(scan, spans, request.where)
        self.what_if = WhatIf(scan, request.settings)
        self.reasons = Reasons(attributor, request.reasons) if request.reasons else None
        self.category_columns = {index: scan.layout.features[index] for index in scan.contract.categorical}
        self.more = False  # whether the limit left rows out
        self._rejects = rejects
        self._good: GoodRows | None = None

    @property
    def failure(self) -> DriftError | None:
        """A fault that has been found, though the rows above it may not all have been handed on yet."""
        return self._good.failure if self._good else None

    def rows(self, texts: Iterable[int] = (), growth: int = 1) -> Iterator[Rows]:
        """The rows that the request chooses, before any what-if."""
        if self.request.pick is None:
            good = self.good_rows(self.selection, self.request.limit or None, texts, growth)
            yield from good
            self.more = good.more
            return
        best = self.best()
        for rows in self.good_rows(self.selection, None, texts, growth):
            best.add(rows)
            if not len(rows):
                yield rows
        self.more = best.more
        yield from best.ranked(self.scan.most_rows(growth))

    def good_rows(self, selection: Selection, limit: int | None, texts: Iterable[int], growth: int = 1) -> GoodRows:
        batches = self.scan.assess([*self.identity.kept, *self.selection.texts, *texts], growth)
        self._good = GoodRows(batches, selection, self._rejects, limit, self.scan.data.options.may_be_empty)
        return self._good

    def best(self) -> Best:
        return Best(self.model, self._rank, self.request.limit or None)

    def map(self, function: Callable[[Rows], Result], batches: Iterable[Rows]) -> Iterator[Result]:
        """`function` of each batch after any what-if, on the threads."""
        return self.scan.threads.map(lambda rows: function(self.what_if.apply(rows)), batches)

    def attribute(self, rows: Rows) -> Attribution:
        attribution = self.attributor.attribute(rows.scored)
        with np.errstate(over="ignore"):
            self.require_finite(attribution.contributions, attribution.base, self.attributor.focus.score(rows.scored))
        return attribution

    def require_finite(self, *arrays: Floats) -> None:
        if not all(np.isfinite(array).all() for array in arrays):
            message, advice = (
                "a contribution is too large for a number",
                "Look for a cell or a weight in the wrong unit.",
            )
            raise DriftError(Finding("score-overflow", self.scan.data.name, None, (), message, (advice,)))

    def _rank(self, rows: Rows) -> Floats:
        focus = self.attributor.focus
        match self.request.pick:
            case "highest":
                return -focus.standing(self.model, rows.scored)
            case "lowest":
                return focus.standing(self.model, rows.scored)
            case "closest":
                return np.abs(focus.margin(self.model, rows.scored)[0])
        return rows.numbers.astype(np.float64)


@contextmanager
def open_run(
    model: Model, data: Dataset, request: Request, rejects: Rejects | None, progress: Progress | None = None
) -> Iterator[Run]:
    focus = _focus(model, request)
    if request.pick == "closest" and model.decider is None:
        raise DotscoreError(
            flag("pick", "closest") + " needs a threshold to be close to. Add a decision to the schema."
        )
    if request.flip and model.decider is None:
        raise DotscoreError(flag("flip") + " needs a decision to flip. Add one to the schema.")
    with ExitStack() as stack:
        baseline, average = request.baseline, None
        if isinstance(baseline, Dataset):
            average = stack.enter_context(baseline.rereadable())
            copies = {source.identity: source.copy for source in average.sources}
            data = replace(data, sources=tuple(replace(it, copy=copies.get(it.identity)) for it in data.sources))
            baseline = average_of(model, average, skip_bad_rows=average.has_files_of(data) and rejects is not None)
        peers = average if average and baseline.rows > 1 else None  # the rows that say which flips are likely
        names = [name for name in (request.against, *request.rows_named) if isinstance(name, RowName)]
        if names or (request.flip and not peers):
            data = stack.enter_context(data.rereadable())
        finder = RowFinder(model, data, names, progress)
        if against := request.against and finder.number(request.against, "against"):
            baseline = row_of(model, data, against)
        spans = list(map(finder.span, request.rows_named))
        scan = stack.enter_context(open_scan(model, data, progress))
        scan.require_header()
        attributor = _from_zero(model, focus) if baseline is None else Attributor(model, baseline, focus)
        spreads = None
        if request.flip:
            from dotscore_cli.scan.spreads import spreads_of

            spreads = spreads_of(model.contract, peers or data, progress)
        yield Run(scan, request, attributor, rejects, spans, against, spreads)


@lru_cache(KEPT)
def _from_zero(model: Model, focus: Focus) -> Attributor:
    return Attributor(model, Baseline.zero(model), focus)


def _focus(model: Model, request: Request) -> Focus:
    schema = model.schema
    focus = Focus(
        None if request.subject is None else class_index(schema, request.subject, flag("class")),
        None if request.versus is None else class_index(schema, request.versus, flag("versus")),
    )
    if focus.versus is not None and focus.versus == focus.output:
        raise DotscoreError(flag("class") + " and " + flag("versus") + " name the same class. Name two.")
    if focus.versus is not None and schema.link not in (None, "softmax"):
        raise DotscoreError(
            flag("versus") + " needs link: softmax, where the difference of two scores is their log-odds."
        )
    return focus
