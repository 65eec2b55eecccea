"""The one streaming loop: match each file's header, then parse and assess each piece of the files, in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, islice, repeat, starmap

import pyarrow as pa

from dotscore_cli.core.model import Model
from dotscore_cli.load.batch import Fault, Piece, Reader, Wanted
from dotscore_cli.load.buffers import to_strings
from dotscore_cli.load.bundles import Bundle, bundled
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.readers import headers_of, open_reader
from dotscore_cli.load.source import Source
from dotscore_cli.scan.held_rows import holding_totals
from dotscore_cli.scan.order_effect import OrderEffect
from dotscore_cli.scan.plan import Assessed, Plan, Subject, contract_in
from dotscore_cli.scan.stray_rows import Sums, Totals, totals_of_files
from dotscore_cli.scan.threads import Threads
from dotscore_cli.scan.unlisted import Unlisted
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.header import Header, Layout, match_header
from dotscore_cli.schema.wording import FRAME_OR_FILE, counted, flag, listed

# The threads' batches hold about this many numbers between them, which bounds the memory in use.
NUMBERS_IN_HAND = 1_000_000
FEWEST_ROWS = 32
# Each column of a batch has a fixed cost, so to reach this many rows a wide file may have twice the numbers.
ENOUGH_ROWS = 1000
# A run that is about to fail on its header reads this much, to show what the fault would have done.
SAMPLED_BATCHES = 3
KEPT = 32
MOST_DRIFTED = 10  # the files with one and the same finding that are each reported in full

Progress = Callable[[int, float | None], None]  # the rows that have been read, and their share of all, if known
Positions = tuple[int, ...]


@dataclass(frozen=True)
class Work:
    """One piece of a file, and what to do with it."""

    plans: tuple[Plan, ...]
    piece: Piece
    first_row: int
    above: int  # how many rows of its file come before it
    ends_file: bool  # or might, in a live pipe
    totals: Totals | None  # the file's own
    labels: Positions
    as_text: Positions  # the copied columns whose type differs from file to file
    share: float | None

    def done(self) -> tuple["Work", Assessed, Sums | None, list[tuple[str, Unlisted]]]:
        batch, (plan, *others) = self.piece.parse(), self.plans
        assessed = plan.assess(batch, self.first_row, self.above)
        assessed.rows.texts.update({position: to_strings(assessed.rows.texts[position]) for position in self.as_text})
        if others:
            beside = (other.assess(batch, self.first_row) for other in others)
            assessed = replace(
                assessed, beside=tuple(replace(each, end=assessed.end, origin=assessed.origin) for each in beside)
            )
        for fault in (
            totals_of_files(batch, assessed.rows.values, assessed.unsplit, self.labels) if batch.origin else ()
        ):
            assessed = assessed.overruled(fault)
        return (
            self,
            assessed,
            Sums.of(assessed.rows.values.numbers) if self.totals else None,
            Unlisted.by_file(assessed),
        )


class Scan:
    """`source`, `header`, `layout` and `findings` are the first file's. With several, no header has a finding."""

    def __init__(
        self,
        subject: Subject,
        data: Dataset,
        headers: Sequence[Header],
        expected: Contract,
        reader: Reader,
        threads: Threads,
        progress: Progress | None,
    ) -> None:
        self.data, self.source, self.header, self.threads = data, data.sources[0], reader.header, threads
        self._headers, self._expected, self._reader, self._progress = headers, expected, reader, progress
        self.subject, self.layout, self.findings = _matched(subject, reader.header, data.options.by_name)
        self.contract = contract_in(self.subject)
        self.rows_read = 0
        self.unlisted = Unlisted()
        self._in_file = "", Unlisted()
        self._layouts: dict[Header, Layout] = {}
        self._dead: list[Finding] = []  # in the first of the earlier files that had any

    @property
    def model(self) -> Model:
        """A scan has none if it was given none, or if a feature's column is missing."""
        assert isinstance(self.subject, Model)
        return self.subject

    def most_rows(self, growth: int = 1) -> int:
        """The size of a batch. `growth` is how much larger than usual a row's output is."""
        size = self.subject.row_size if isinstance(self.subject, Model) else len(self.contract.columns) + 2
        rows = NUMBERS_IN_HAND // (max(2, self.threads.count) * growth * size)
        return max(FEWEST_ROWS, rows, min(ENOUGH_ROWS // growth, 2 * rows))

    def assess(
        self, texts: Iterable[int] = (), growth: int = 1, beside: Sequence[Subject] = (), stop_at_swap: bool = True
    ) -> Iterator[Assessed]:
        """`texts` are the columns to copy beside the id. The columns of each subject `beside` are found by name."""
        judged = self._judged(self._works(tuple(texts), self.most_rows(growth), tuple(beside)), stop_at_swap)
        for assessed in holding_totals(judged) if self.source.is_live else starmap(Assessed.overruled, judged):
            self.rows_read += assessed.end - assessed.start
            yield assessed
            if assessed.stop:
                raise DriftError(assessed.stop)
        if not self.rows_read and not self.source.options.may_be_empty:
            raise DriftError(no_rows(self.data, None if self.data.given else self.header.line))

    def dead_columns(self, unread: Iterable[Assessed] = ()) -> list[Finding]:
        """Those whose every cell is unknown. After a run that stopped early, it reads on until some cell fits.

        What is scored may be one batch of many, such as a new region's, which is what an `unknown` weight is for.
        """
        unread = iter(unread)
        while not self.source.options.fragment:  # Spark may deal its rows out by any column
            dead = self._dead or self.unlisted.dead_columns(self.contract, self.data.name, is_part=True)
            dead = dead or self._dead_in_file()
            if self._dead or not dead or self.source.is_live or next(unread, None) is None:
                return dead
        return []

    def _dead_in_file(self) -> list[Finding]:
        return self._in_file[1].dead_columns(self.contract, self._in_file[0], is_part=True)

    def _swaps(self, unlisted: Iterable[tuple[str, Unlisted]]) -> list[Finding]:
        """Each file is judged alone, or the others would hide it, and then all together, as each may be too short."""
        swaps: list[Finding] = []
        for file, part in unlisted:
            if file != self._in_file[0]:
                self._dead, self._in_file = self._dead or self._dead_in_file(), (file, Unlisted())
            self._in_file[1].add(part)
            self.unlisted.add(part)
            swaps += self._in_file[1].swaps(self.contract, file)
        return swaps or self.unlisted.swaps(self.contract, self.data.name)

    def _judged(self, works: Iterator[Work], stop_at_swap: bool) -> Iterator[tuple[Assessed, Fault | None]]:
        """Each batch, and any row of totals at its end."""
        for work, assessed, sums, unlisted in self.threads.map(Work.done, works):
            if (swaps := self._swaps(unlisted)) and stop_at_swap:
                raise DriftError(*swaps)
            if self._progress:
                self._progress(self.rows_read + assessed.end, work.share)
            found = None
            if work.totals and sums:
                found = work.totals.add(assessed.batch, assessed.rows.values, sums, assessed.unsplit, work.ends_file)
            yield assessed, found

    def _works(self, texts: Positions, most_rows: int, beside: tuple[Subject, ...]) -> Iterator[Work]:
        first_row, copied = 1, (*_id_of(self.layout), *texts)
        as_text, share_at = self._of_several_types(copied), self._shares()
        for source, reader, layout in self._files(most_rows):
            places = tuple((text, self._place(text, reader.header, layout)) for text in copied)
            labels = self._labels(source, reader.header, layout)
            plans, wanted = _planned(self.subject, reader.header, layout, labels, places, most_rows, beside)
            totals = None if source.options.fragment or isinstance(source, Bundle) else Totals(labels)
            start, pieces = first_row, reader.pieces(wanted)
            for piece, last in zip(pieces, repeat(True)) if source.is_live else _marking_the_last(pieces):
                yield Work(plans, piece, first_row, first_row - start, last, totals, labels, as_text, share_at(source))
                first_row += len(piece)

    def _files(self, most_rows: int) -> Iterator[tuple[Source, Reader, Layout]]:
        """Only one beside the first is open at a time."""
        yield self.source, self._reader, self.layout
        others = zip(self.data.sources[1:], self._headers[1:], strict=True)
        for source in bundled(others, self._expected, most_rows):
            with open_reader(source, self._expected) as reader:
                yield source, reader, self._layout_of(reader.header)

    def _layout_of(self, header: Header) -> Layout:
        if (shape := replace(header, file="", line=None)) not in self._layouts:
            match = match_header(self.contract, header, self.data.options.by_name)
            if match.findings or match.layout is None:  # the file has changed since its header was read
                raise DriftError(*match.findings)
            self._layouts[shape] = match.layout
        return self._layouts[shape]

    def _of_several_types(self, copied: Positions) -> Positions:
        """Fails before any row is read if some file lacks one of these columns."""
        types: dict[int, set[pa.DataType]] = {position: set() for position in copied}
        for header in {(header.names, id(header.types)): header for header in reversed(self._headers)}.values():
            layout = self._layout_of(header)
            for position, seen in types.items():
                place = self._place(position, header, layout)
                seen.add(header.types[place] if place < len(header.types) else pa.string())
        vectors = self.data.options.vectors
        return tuple(each for each, seen in types.items() if len(seen) > 1 and self.header.names[each] != vectors)

    def _shares(self) -> Callable[[Source], float | None]:
        """How much of the dataset has been read, given the file that is being read."""
        if not self._progress or not all(sizes := [source.size for source in self.data.sources]):
            return lambda _: None
        *starts, total = accumulate(sizes, initial=0)
        before = {source.path: start for source, start in zip(self.data.sources, starts, strict=True)}
        return lambda source: (before[source.path] + source.size * source.gauge.read(source.size)) / total

    def _place(self, position: int, header: Header, layout: Layout) -> int:
        """Where another file has the column that the first has at `position`."""
        if header is self.header:
            return position
        ours, theirs = ((*each.features, *_id_of(each)) for each in (self.layout, layout))
        return (
            theirs[ours.index(position)]
            if position in ours
            else header.position(self.header.names[position], flag("keep"))
        )

    def _labels(self, source: Source, header: Header, layout: Layout) -> Positions:
        """Where a row of totals would say so: the id, or else the first column, unless Total is its category."""
        if source.options.fragment:
            return ()
        first = self.contract.columns[layout.features.index(0)].categories if 0 in layout.features else None
        is_grid = source.format.is_sheet and header.ordered
        return (*_id_of(layout), *([0] if is_grid and not (first and first.matches("total")) else []))

    def order_effect(self) -> OrderEffect | None:
        """None where reading by position would score the same."""
        if isinstance(self.subject, Model) and self.layout.by_position != self.layout.features:
            return OrderEffect(self.subject, self.layout.by_position)
        return None

    def require_header(self) -> None:
        """Fails on any drift in a header, with its effect on the first rows."""
        if not self.findings:
            return
        if (effect := self.order_effect()) is None:
            raise DriftError(*self.findings)
        whole = False
        with suppress(DriftError, DotscoreError):  # the header comes first
            batches = self.assess()
            for assessed in islice(batches, SAMPLED_BATCHES):
                effect.add(assessed)
            whole = next(batches, None) is None
        raise DriftError(*effect.added_to(self.findings, whole))


@contextmanager
def open_scan(
    subject: Subject, data: Dataset, progress: Progress | None = None, expected: Contract | None = None
) -> Iterator[Scan]:
    """`expected` is what the files hold, if that is more than the subject needs."""
    expected, headers = expected or contract_in(subject), list[Header]()
    with ExitStack() as stack:
        if len(data.sources) > 1:
            data, headers = _sound_headers(subject, stack.enter_context(data.rereadable()), expected)
        reader = stack.enter_context(open_reader(data.sources[0], expected))
        threads = stack.enter_context(closing(Threads(data.sources[0].wants_threads, data.sources[0].is_live)))
        yield Scan(subject, data, headers, expected, reader, threads, progress)


def no_rows(data: Dataset, line: int | None) -> Finding:
    advice = "Check the step that made the " + FRAME_OR_FILE + "."
    return Finding("no-rows", data.name, line, (), "there are no data rows", (advice,))


def _sound_headers(subject: Subject, data: Dataset, expected: Contract) -> tuple[Dataset, list[Header]]:
    """Fails on every file whose header has drifted, each with the effect on its own rows."""
    with closing(Threads()) as threads:
        data, headers = headers_of(data, expected, threads.map)
    sound, drifted = set(), dict[object, list[Source]]()
    for source, header in zip(data.sources, headers, strict=True):
        if not isinstance(header, Header):
            drifted[source.path] = [source]
        elif (shape := (header.names, header.extra, header.ordered)) not in sound:
            if match_header(contract_in(subject), header, data.options.by_name).findings:
                drifted.setdefault(shape, []).append(source)
            else:
                sound.add(shape)
    found: list[Finding] = []
    for alike in drifted.values():
        for source in alike[:MOST_DRIFTED]:
            try:
                with open_scan(subject, Dataset.of(source), expected=expected) as scan:
                    scan.require_header()
            except DriftError as error:
                found += error.findings
        if more := [source.name for source in alike[MOST_DRIFTED:]]:
            others = (
                f"{counted(len(more), 'more file')} with this header: {listed(more, most=4)}. dotscore check lists all."
            )
            found[-1] = replace(found[-1], advice=(*found[-1].advice, others))
    if drifted:
        raise DriftError(*found)
    return data, [header for header in headers if isinstance(header, Header)]


def _id_of(layout: Layout) -> Positions:
    return () if layout.id is None else (layout.id,)


# Kept for a program that scores a row at a time, where this would take longer than the scoring.
@lru_cache(KEPT)
def _matched(subject: Subject, header: Header, by_name: bool) -> tuple[Subject, Layout, tuple[Finding, ...]]:
    """Where some columns are missing, the others can still be checked, but nothing can be scored."""
    contract = contract_in(subject)
    match = match_header(contract, header, by_name)
    if match.layout is not None:
        return subject, match.layout, match.findings
    if not (columns := tuple(column for column in contract.columns if column.name in match.found)):
        raise DriftError(*match.findings)
    present = Contract(columns, contract.id if contract.id in match.found else None, empty=contract.empty)
    return present, _by_name(present, header), match.findings


def _by_name(contract: Contract, header: Header) -> Layout:
    match = match_header(contract, header, by_name=True)
    if match.layout is None:
        raise DriftError(*match.findings)
    return match.layout


@lru_cache(KEPT)
def _planned(
    subject: Subject,
    header: Header,
    layout: Layout,
    labels: Positions,
    texts: tuple[tuple[int, int], ...],
    most_rows: int,
    beside: tuple[Subject, ...],
) -> tuple[tuple[Plan, ...], Wanted]:
    others = (Plan(other, header.file, _by_name(contract_in(other), header).features) for other in beside)
    plans = (Plan(subject, header.file, layout.features, dict(texts)), *others)
    return plans, Wanted(
        numbers=tuple(plan.positions[index] for plan in plans for index in plan.cells.contract.numeric),
        categories=tuple(plan.positions[index] for plan in plans for index in plan.cells.contract.categorical),
        texts=(*plans[0].texts.values(), *sorted({*labels, *layout.by_position}.difference(layout.features))),
        spare=layout.spare,
        most_rows=most_rows,
        id=layout.id,
    )


def _marking_the_last(pieces: Iterator[Piece]) -> Iterator[tuple[Piece, bool]]:
    piece = next(pieces, None)
    while piece is not None:
        try:
            following = next(pieces, None)
        except Exception:
            yield piece, False
            raise
        yield piece, following is None
        piece = following
