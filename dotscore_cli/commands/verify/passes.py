"""Every reading of a log: whole, its results alone, or a few other columns. Results logged apart are joined by id."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.commands.verify.log import LogColumns, LoggedCells, LogReader
from dotscore_cli.commands.verify.request import HOLDINGS, Asked
from dotscore_cli.core.arrays import Floats, Ints, Mask
from dotscore_cli.core.model import Model
from dotscore_cli.load.batch import Batch
from dotscore_cli.load.buffers import as_text, mask_of
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.readers import open_reader
from dotscore_cli.scan.loop import Progress, Scan, open_scan
from dotscore_cli.scan.plan import Assessed, Subject
from dotscore_cli.scan.selection import Selection
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.header import Header, match_header
from dotscore_cli.schema.wording import agreeing, counted, flag, listed, quoted

Outcome = TypeVar("Outcome")
MOST_OTHER_COLUMNS, IDS_SHOWN = 100, 5
MATCH_THEM, PART_THEM = "Log the same rows in both, and spell their ids alike.", "Give each row an id of its own."


class Log:
    """Its sources can be read again."""

    def __init__(
        self, model: Model, source: Dataset, scores: Dataset | None, asked: Asked, ignore: Sequence[str]
    ) -> None:
        self.model, self.source, self._where = model, source, asked.where
        self._header = _header(source, model.contract)
        self._expected, self._apart, self.findings = model.contract, None, list[Finding]()
        if scores is None:
            self.columns = LogColumns(model, self._header, asked, ignore)
            self._expected = model.contract.joined(self.columns.reader.contract)
        elif model.contract.id is None:
            raise DotscoreError(
                flag("scores") + " joins rows by their id, and the schema has none. Name it with " + flag("id") + "."
            )
        else:
            self.source, scores = (each.with_options(id_optional=False) for each in (source, scores))
            ids = Contract((), model.contract.id)
            self.columns = LogColumns(model, _header(scores, ids), asked, ignore)
            with self._open(model if self._where else ids) as scan:
                self._apart = ResultsApart(scan, Selection(scan, where=self._where), scores, self.columns.reader)
            self.findings += [*self._apart.findings, *self._passed_over(scores, ignore)]
        self.results_file = (scores or source).name

    def open(self, progress: Progress | None = None) -> AbstractContextManager[Scan]:
        return self._open(self.model, progress)

    def _open(self, subject: Subject, progress: Progress | None = None) -> AbstractContextManager[Scan]:
        return open_scan(subject, self.source, progress, self._expected)

    def batches(self, scan: Scan, texts: Iterable[int] = (), growth: int = 1) -> Iterator[Assessed]:
        """A row that is not chosen, or has no result to be joined to, is passed on as bad, but with no fault."""
        selection, found = Selection(scan, where=self._where), 0
        for each in scan.assess(
            [*texts, *selection.texts], growth, [] if self._apart else [self.columns.reader.contract]
        ):
            if self._where:
                scope, chosen = selection.among(each)
                found += int(chosen.sum())
                each = replace(each, faults=[fault.without(~scope) for fault in each.faults], bad=each.bad | ~chosen)
            yield replace(each, bad=each.bad | ~self._apart.has(each.rows.numbers)) if self._apart else each
        selection.require(found)

    def cells(self, assessed: Assessed) -> LoggedCells:
        return (
            self._apart.cells(assessed.rows.numbers) if self._apart else self.columns.reader.cells(assessed.beside[0])
        )

    def results(self, work: Callable[[LoggedCells], Outcome]) -> Generator[Outcome, None, None]:
        """Reads no more than it must. It stops quietly at a fault, which the reading of the whole log reports."""
        reader = self.columns.reader
        with self._open(self.model if self._where or self._apart else reader.contract) as scan, suppress(DriftError):
            if self._where or self._apart:
                names = [] if self._apart else [reader.contract.names[index] for index in reader.contract.numeric]
                batches = self.batches(scan, [scan.header.position(name, flag("column")) for name in names])
                yield from scan.threads.map(lambda each: work(self.cells(each).only(each.good)), batches)
            else:
                batches = scan.assess(scan.layout.features[index] for index in reader.contract.numeric)
                yield from scan.threads.map(lambda each: work(reader.cells(each)), batches)

    def others(self, numbers: Ints) -> dict[str, pa.Array]:
        """Some rows' text in the columns that are neither features nor results. A log that passes is spared this."""
        known = {position for name in self._expected.required for position in self._header.lookup.find(name)}
        if not self.source.sources[1:]:
            known.update(self._header.lookup.find("_file"))
        positions = [position for position, name in enumerate(self._header.names) if name and position not in known]
        parts: dict[int, list[pa.Array]] = {position: [] for position in positions[:MOST_OTHER_COLUMNS]}
        if parts:
            with suppress(DriftError, DotscoreError), self._open(Contract(())) as scan:
                for each in scan.assess(list(parts)):
                    rows = np.flatnonzero(np.isin(each.rows.numbers, numbers, assume_unique=True))
                    for position in list(parts):
                        try:
                            parts[position].append(as_text(each.rows.texts[position].take(rows)))
                        except DotscoreError:  # it holds lists or the like, which name no group of rows
                            del parts[position]
        texts = {
            self._header.names[position].strip(): pa.chunked_array(its, pa.string()) for position, its in parts.items()
        }
        return {
            name: pc.utf8_trim_whitespace(text.combine_chunks())
            for name, text in texts.items()
            if len(text) == len(numbers)
        }

    def _passed_over(self, scores: Dataset, ignore: Sequence[str]) -> Iterator[Finding]:
        lookup = self._header.lookup
        spared = {position for name in ignore for position in lookup.glob(name)}
        spared.update(position for name in self._expected.required for position in lookup.find(name))
        for name in (name for name in HOLDINGS if {*lookup.find(name)} - spared):
            message = f"the column {quoted(name)} was not compared, since the results are those of {scores.name}"
            advice = "Verify it in a run without " + flag("scores") + ", or pass " + flag("ignore", [name]) + "."
            yield Finding("log-unchecked", self.source.name, None, (name,), message, (advice,), severity="warning")


def _header(source: Dataset, contract: Contract) -> Header:
    with open_reader(source.sources[0], contract) as reader:
        if drift := match_header(contract, reader.header, by_name=True).findings:
            raise DriftError(*drift)
        return reader.header


@dataclass(frozen=True)
class Ids:
    file: str
    texts: pa.ChunkedArray
    lines: Ints | None

    @classmethod
    def of(cls, scan: Scan, batches: Iterable[Assessed]) -> "Ids":
        texts, lines = [], []
        for each in batches:
            texts.append(pc.utf8_trim_whitespace(as_text(each.rows.texts[scan.layout.id or 0])))
            lines.append(each.batch.lines(np.arange(len(each.batch))))
        known = [each for each in lines if each is not None]
        return cls(
            scan.data.name,
            pa.chunked_array(texts, pa.string()),
            np.concatenate(known) if known and not scan.data.given else None,
        )

    def findings(self, rows: Mask, problem: str, advice: str) -> Iterator[Finding]:
        if len(places := np.flatnonzero(rows)):
            shown = [quoted(text) for text in pc.unique(self.texts.take(places[:1000]))[:IDS_SHOWN].to_pylist()]
            rows_hold = f"{counted(len(places), 'row')} {agreeing(len(places), 'hold')}"
            message = f"{rows_hold} an id that {problem}, such as {listed(shown, 'or')}"
            line = None if self.lines is None else int(self.lines[places[0]])
            yield Finding("id-unmatched", self.file, line, (), message, (f"Such rows were not compared. {advice}",))


class ResultsApart:
    """A file of results, held in memory, and which of them is each row's of the log."""

    def __init__(self, log: Scan, selection: Selection, source: Dataset, reader: LogReader) -> None:
        names, choices = reader.contract.names, []
        parts: list[tuple[pa.Table, Mapping[str, Floats]]] = []

        def noted(batches: Iterable[Assessed]) -> Iterator[Assessed]:
            for each in batches:
                choices.append(selection.chooses(each.rows))
                yield each

        def kept(batches: Iterable[Assessed]) -> Iterator[Assessed]:
            for each in batches:
                cells, self._notation = reader.cells(each), each.batch.notation
                typed = {str(place): each.rows.texts[position] for place, position in enumerate(scan.layout.features)}
                parts.append((pa.table(typed), cells.numbers))
                yield each

        ours, chosen = Ids.of(log, noted(log.assess(selection.texts))), np.concatenate(choices)
        with open_scan(replace(reader.contract, id=log.contract.id), source) as scan:
            theirs = Ids.of(scan, kept(scan.assess(scan.layout.features, stop_at_swap=False)))
        self._typed = pa.concat_tables([typed for typed, _ in parts]).combine_chunks().to_batches()[0]
        self._numbers = {name: np.concatenate([numbers[name] for _, numbers in parts]) for name in names}

        encoded = pa.chunked_array([*ours.texts.chunks, *theirs.texts.chunks]).dictionary_encode().combine_chunks()
        in_ours, in_theirs = np.split(encoded.indices.to_numpy(), [len(ours.texts)])
        sides = (in_ours, in_ours[chosen], in_theirs)
        anywhere, here, there = (np.bincount(codes, minlength=len(encoded.dictionary)) for codes in sides)
        empty, places = mask_of(pc.equal(encoded.dictionary, "")), np.zeros(len(here), dtype=np.intp)
        places[in_theirs] = np.arange(len(in_theirs))
        self._places = np.where(((here == 1) & (there == 1) & ~empty)[in_ours], places[in_ours], -1)
        self.findings = [
            *ours.findings(((there == 0) | empty)[in_ours] & chosen, f"{theirs.file} lacks", MATCH_THEM),
            *ours.findings(((here > 1) & (there > 0) & ~empty)[in_ours] & chosen, "is repeated", PART_THEM),
            *theirs.findings(((anywhere == 0) | empty)[in_theirs], f"{ours.file} lacks", MATCH_THEM),
            *theirs.findings(((there > 1) & (here > 0) & ~empty)[in_theirs], "is repeated", PART_THEM),
        ]

    def has(self, numbers: Ints) -> Mask:
        return np.asarray(self._places[numbers - 1] >= 0)

    def cells(self, numbers: Ints) -> LoggedCells:
        """For rows of the log. Those of a row that `has` none mean nothing."""
        places = self._places[numbers - 1].clip(0)
        positions = {name: place for place, name in enumerate(self._numbers)}
        taken = {name: cells[places] for name, cells in self._numbers.items()}
        return LoggedCells(Batch(self._typed.take(places), self._notation), positions, taken)
