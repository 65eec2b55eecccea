"""The one streaming loop: match the header, then parse and assess each piece of the file, in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice

from dotscore_cli.core.model import Model
from dotscore_cli.jobs.order_effect import OrderEffect
from dotscore_cli.jobs.plan import Assessed, Plan
from dotscore_cli.jobs.threads import Threads
from dotscore_cli.load.batch import Piece, Reader, Wanted
from dotscore_cli.load.readers import open_reader
from dotscore_cli.load.source import Source
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.header import match_header
from dotscore_cli.schema.narrowing import only_columns
from dotscore_cli.schema.types import Schema

# The threads' batches hold about this many numbers between them, which bounds the memory in use.
NUMBERS_IN_HAND = 1_000_000
FEWEST_ROWS = 32
# A run that is about to fail on its header reads this much, to show what the fault would have done.
SAMPLED_BATCHES = 3

Progress = Callable[[int], None]


class Scan:
    def __init__(
        self, model: Model, source: Source, reader: Reader, threads: Threads, progress: Progress | None
    ) -> None:
        self.model, self.source, self.header, self.threads = model, source, reader.header, threads
        self._reader, self._progress = reader, progress
        match = match_header(model.schema, reader.header, source.options.by_name)
        self.findings = match.findings
        if match.layout is None:
            # The columns that are there can still be checked.
            if not (schema := only_columns(model.schema, match.found)).features:
                raise DriftError(*match.findings)
            self.model, match = Model(schema), match_header(schema, reader.header, by_name=True)
        assert match.layout is not None
        self.layout = match.layout
        self.rows_read = 0

    def most_rows(self, growth: int = 1) -> int:
        """The size of a batch. `growth` is how much larger than usual a row's output is."""
        return max(FEWEST_ROWS, NUMBERS_IN_HAND // (max(2, self.threads.count) * growth * self.model.row_size))

    def assess(self, texts: Iterable[int] = (), growth: int = 1, also: Sequence[Plan] = ()) -> Iterator[Assessed]:
        """`texts` are the columns to copy beside the id. Each batch has the columns that the `also` plans need too."""
        layout, labels = self.layout, self._labels()
        copied = tuple(dict.fromkeys([*([] if layout.id is None else [layout.id]), *texts]))
        plan = Plan(self.model, self.source.name, layout.features, copied, labels)
        plans = (plan, *also)
        wanted = Wanted(
            numbers=tuple(each.features[index] for each in plans for index in each.model.encoder.numeric),
            categories=tuple(each.features[index] for each in plans for index in each.model.encoder.categories),
            texts=(*copied, *(position for position in labels if position not in layout.features)),
            spare=layout.spare,
            most_rows=self.most_rows(growth),
        )

        def work(numbered: tuple[Piece, int, bool]) -> Assessed:
            piece, first_row, last = numbered
            return plan.assess(piece.parse(), first_row, last)

        for assessed in self.threads.map(work, _numbered(self._reader.pieces(wanted))):
            self.rows_read += assessed.end
            if self._progress:
                self._progress(self.rows_read)
            yield assessed
            if assessed.stop:
                raise DriftError(assessed.stop)
        if not self.rows_read:
            advice = "Check the step that made the file."
            raise DriftError(
                Finding("no-rows", self.source.name, self.header.line, (), "there are no data rows", (advice,))
            )

    def _labels(self) -> tuple[int, ...]:
        """Where a row of totals would say so: the id, or else the first column, unless Total is its category."""
        labels = () if self.layout.id is None else (self.layout.id,)
        first = dict(zip(self.layout.features, self.model.schema.features, strict=True)).get(0)
        if not self.source.is_delimited or (first and first.category_index.matches("total")):
            return labels
        return (*labels, 0)

    def require_header(self) -> None:
        """Fails on any drift in the header, with its effect on the first rows."""
        if not self.findings:
            return
        effect = OrderEffect(self.model, self.layout)
        whole = False
        if effect.applies:
            with suppress(DriftError, DotscoreError):  # the header comes first
                batches = self.assess()
                for assessed in islice(batches, SAMPLED_BATCHES):
                    effect.add(assessed)
                whole = next(batches, None) is None
        raise DriftError(*effect.added_to(self.findings, whole))


@contextmanager
def open_scan(
    model: Model, source: Source, progress: Progress | None = None, expected: Schema | None = None
) -> Iterator[Scan]:
    """`expected` is what the file holds, if that is more than the model needs."""
    with open_reader(source, expected or model.schema) as reader, closing(Threads()) as threads:
        yield Scan(model, source, reader, threads, progress)


def _numbered(pieces: Iterator[Piece]) -> Iterator[tuple[Piece, int, bool]]:
    """Each piece, with the number of its first row and whether it is the last."""
    piece, first_row = next(pieces, None), 1
    while piece is not None:
        try:
            following = next(pieces, None)
        except Exception:
            yield piece, first_row, False
            raise
        yield piece, first_row, following is None
        first_row += len(piece)
        piece = following
