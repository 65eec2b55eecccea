"""The full check of one schema: its examples, and each file's header and rows, and each dataset's values."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from dotscore_cli.commands.check.sources.listing import Rival
from dotscore_cli.core.decision import agrees, hidden_bands
from dotscore_cli.core.model import Model
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.profile_file import ProfileFile
from dotscore_cli.load.readers import headers_of
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.load.values import CellReader
from dotscore_cli.scan.fault_counts import FaultCounts
from dotscore_cli.scan.loop import Progress, Scan, no_rows, open_scan
from dotscore_cli.scan.order_effect import OrderEffect
from dotscore_cli.scan.plan import Assessed, assess_typed
from dotscore_cli.scan.unlisted import Unlisted
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.findings import DriftError, Finding, Stabilities
from dotscore_cli.schema.header import Header
from dotscore_cli.schema.profile import FEWEST_ROWS
from dotscore_cli.schema.wording import counted, listed

if TYPE_CHECKING:
    from dotscore_cli.commands.profile.broken import Broken
    from dotscore_cli.commands.profile.check_values import ValueCheck

ADVICE = "Undo the change to the schema or, if it was meant, pin the new score."


@dataclass
class Checked:
    findings: list[Finding]
    rows: dict[str, int] = field(default_factory=dict)  # how many were read from each file
    stabilities: list[Stabilities] = field(default_factory=list)
    unknown: Counter[str] = field(default_factory=Counter)
    unordered: dict[str, Header] = field(default_factory=dict)  # by file, those that show no order


class SourceEffect(OrderEffect):
    """What a source's mistake would do to the rows that are read anyway."""

    def __init__(self, model: Model, rival: Rival) -> None:
        super().__init__(model)
        self._rival, self._other = rival, Model(rival.schema)
        self._cells = CellReader(self._other.contract)

    def add(self, assessed: Assessed) -> None:
        self.compare(assessed, self._other, self._cells, [assessed.plan.positions[i] for i in self._rival.order])

    def told(self, finding: Finding) -> Finding:
        return replace(finding, advice=(*self.sentences(self._rival.opening), *finding.advice))


def check_rows(
    loaded: SchemaFile,
    datasets: Sequence[Dataset],
    profile: ProfileFile | None,
    progress: Progress | None,
    in_sources: Mapping[Finding, Rival | None],
) -> Checked:
    model = Model(loaded.schema)
    effects = {finding: SourceEffect(model, rival) for finding, rival in in_sources.items() if rival}
    checked = Checked(list(check_examples(loaded, model)))
    for index, problem in hidden_bands(loaded.schema):
        line = loaded.line_of("decision", index)
        checked.findings.append(Finding("band-unreachable", loaded.path, line, (), problem, severity="warning"))
    for data in datasets:
        DatasetCheck(model, data, profile, checked, effects.values()).run(progress)
    checked.findings += [effects[finding].told(finding) if finding in effects else finding for finding in in_sources]
    return checked


class DatasetCheck:
    """Each file is read to its end and tried for mix-ups and dead columns alone, since healthy files would hide it.

    Shifts are judged in all the files together, since one may rightly hold one month or region.
    """

    def __init__(
        self,
        model: Model,
        data: Dataset,
        profile: ProfileFile | None,
        checked: Checked,
        effects: Collection[SourceEffect],
    ) -> None:
        self._effects = effects
        self._model, self._data, self._profile, self._checked = model, data, profile, checked
        self._several = len(data.sources) > 1
        self._values, self._unlisted = self._value_check(data.name) if self._several else None, Unlisted()
        self._rows, self._whole = 0, False  # whether any file was read to its end, with all its columns
        self._mixups: list[Finding] = []
        self._short: list[str] = []  # the files with too few rows to be judged alone
        self._dead: dict[int, list[tuple[str, Broken, bool]]] = {}  # and whether that file would fail alone

    def run(self, progress: Progress | None) -> None:
        findings, start = self._checked.findings, len(self._checked.findings)
        with ExitStack() as stack:
            data = self._data.with_options(may_be_empty=True) if self._several else self._data
            if self._several:
                data, _ = headers_of(stack.enter_context(data.rereadable()), self._model.contract)
            total, done = sum(source.size for source in data.sources), 0
            for source in data.sources:
                shown = progress and partial(_of_all, progress, self._rows, done, source.size, total)
                try:
                    with open_scan(self._model, Dataset.of(source), shown) as scan:
                        self._check_file(scan)
                except DriftError as error:
                    findings += error.findings
                done += source.size
        if self._several and not self._rows and len(findings) == start:
            findings.append(no_rows(data, None))
        elif self._several:
            findings += self._of_values(self._values if self._whole else None, self._unlisted, self._model.contract)
            findings += [*self._dead_in_files(), *self._too_short()]

    def _check_file(self, scan: Scan) -> None:
        effect, faults, checked, file = scan.order_effect(), FaultCounts(), self._checked, scan.source.name
        complete = scan.subject is self._model  # or else a column is missing, which fails the file already
        values = self._value_check(file) if complete else None
        stops: Sequence[Finding] = ()
        try:
            for assessed in scan.assess(stop_at_swap=False):
                faults.add(assessed)
                for each in filter(None, [effect, *(self._effects if complete else ())]):
                    each.add(assessed)
                if values:
                    values.add(assessed)
                if values and self._values:
                    self._values.add(assessed, self._rows)
        except DriftError as error:
            stops, values = error.findings, None
        checked.findings += effect.added_to(scan.findings, whole=not stops) if effect else scan.findings
        if file not in checked.rows:
            took = scan.unlisted.took_unknown(scan.contract)
            checked.unknown.update({scan.contract.names[index]: count for index, count in took.items()})
        checked.rows[file] = scan.rows_read
        checked.unordered.update({} if scan.header.ordered else {file: scan.header})
        self._rows, self._whole = self._rows + scan.rows_read, self._whole or values is not None
        if complete:
            self._unlisted.add(scan.unlisted)
        in_values = (
            self._of_part(scan, values) if self._several else self._of_values(values, scan.unlisted, scan.contract)
        )
        checked.findings += [*in_values, *faults.findings(), *stops]

    def _value_check(self, name: str) -> "ValueCheck | None":
        if not self._profile:
            return None
        from dotscore_cli.commands.profile.check_values import ValueCheck

        return ValueCheck(self._model, self._profile, name)

    def _of_part(self, scan: Scan, values: "ValueCheck | None") -> list[Finding]:
        file, found = scan.source.name, list[Finding]()
        if values and (judged := values.as_part()):
            found, dead = judged
            for each, fails in dead.items():
                if scan.layout.features[each.features[0]] < scan.header.own:
                    self._dead.setdefault(each.features[0], []).append((file, each, fails))
        elif values and scan.rows_read:
            self._short.append(file)
        found += _unexplained(scan.unlisted.swaps(scan.contract, file), found)
        found += _unexplained(scan.unlisted.dead_columns(scan.contract, file, is_part=True), found)
        self._mixups += found
        return found

    def _of_values(self, values: "ValueCheck | None", unlisted: Unlisted, contract: Contract) -> list[Finding]:
        """In the whole dataset. The categories alone are judged in the columns that a profile has not failed."""
        name, mixed = self._data.name if self._several else self._data.files[0], _failed(self._mixups)
        found, stabilities = values.conclude() if values else ([], None)
        if mixed:  # a file that has been named would shift the whole, and its scores
            found = [each for each in _unexplained(found, self._mixups) if each.severity == "error"]
        self._checked.stabilities += [stabilities] if stabilities else []
        found += _unexplained(unlisted.swaps(contract, name), [*found, *self._mixups])
        found += _unexplained(unlisted.dead_columns(contract, name), [*found, *self._mixups])
        self._mixups += found
        return found

    def _dead_in_files(self) -> Iterator[Finding]:
        """Unless they hold the rows that were so in the profile too, as one region's may: then the others have few."""
        for index, files in self._dead.items():
            from dotscore_cli.commands.profile.check_values import MEND

            assert self._values
            (file, dead, fails), *others = sorted(files, key=lambda each: not each[2])
            name = self._model.contract.names[index]
            share = sum(self._checked.rows[each[0]] for each in files) / self._rows
            elsewhere = self._values.share_like(dead) - share
            if name not in _failed(self._mixups) and (share > 2 * dead.usual or elsewhere > dead.usual / 2):
                more = [f"It looks dead in {listed([each[0] for each in others], most=4)} too."] if others else []
                found = Finding("values-broken", file, None, (name,), f"{name} is {dead.state}", (*more, MEND))
                advice = (*more, "Some profiled rows were so too. If these should not be, look at what fills it.")
                yield found if fails else replace(found, rule="values-shifted", advice=advice, severity="warning")

    def _too_short(self) -> Iterator[Finding]:
        if self._short and self._rows >= FEWEST_ROWS:
            message = f"a swap in {counted(len(self._short), 'file')} of under {FEWEST_ROWS} rows could go unseen"
            advice = (f"{listed(self._short, most=4)} could be held to the profile only with the rest.",)
            yield Finding("values-unchecked", self._data.name, None, (), message, advice, severity="warning")


def _of_all(progress: Progress, above: int, done: int, size: int, total: int, rows: int, share: float | None) -> None:
    progress(above + rows, None if share is None else (done + share * size) / total)


def _failed(findings: Sequence[Finding]) -> set[str]:
    return {name for finding in findings if finding.severity == "error" for name in finding.columns}


def _unexplained(findings: Sequence[Finding], earlier: Sequence[Finding]) -> list[Finding]:
    failed = _failed(earlier)
    return [finding for finding in findings if failed.isdisjoint(finding.columns)]


def check_examples(loaded: SchemaFile, model: Model) -> Iterator[Finding]:
    schema = loaded.schema
    if not schema.examples:
        return
    assessed = assess_typed(model, [example.values for example in schema.examples], loaded.path)
    scored = assessed.rows.scored
    for row, example in enumerate(schema.examples):
        line = loaded.line_of("examples", row)
        if assessed.bad[row]:
            for fault in (fault for fault in assessed.faults if row in fault.rows):
                message = f"example {row + 1} cannot be scored: {fault.words(row)[0]}"
                yield replace(assessed.finding(fault, row), rule="example-mismatch", line=line, message=message)
            continue
        pinned = example.score if isinstance(example.score, tuple) else (example.score,)
        for output, expected in enumerate(pinned):
            score = float(scored.scores[row, output])
            if not agrees(expected, score, scored.slack[row, output]):
                name = f" for {schema.classes[output]}" if schema.classes else ""
                message = f"example {row + 1} scores {score:z.12g}{name}, but is pinned at {expected}"
                yield Finding("example-mismatch", loaded.path, line, (), message, (ADVICE,))
