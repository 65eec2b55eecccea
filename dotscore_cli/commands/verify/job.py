"""`dotscore verify`: does a log hold what the schema computes, and if not, what is the bug?"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from dotscore_cli.commands.verify.causes.output_bugs import other_thresholds, ties
from dotscore_cli.commands.verify.causes.trial import Search, Suspect
from dotscore_cli.commands.verify.compare import ComparedBatch, Comparer, ContributionSample
from dotscore_cli.commands.verify.inquiry import Inquiry
from dotscore_cli.commands.verify.judges import Judge, Precision, following
from dotscore_cli.commands.verify.log import LogColumns
from dotscore_cli.commands.verify.passes import Log
from dotscore_cli.commands.verify.precision import judges_of
from dotscore_cli.commands.verify.report import contributions_finding, mismatch_finding, picture
from dotscore_cli.commands.verify.request import Asked
from dotscore_cli.commands.verify.sample import LogSample, amid
from dotscore_cli.commands.verify.tally import LogTally, Mismatch
from dotscore_cli.commands.verify.unchecked import stranger_findings, unchecked_findings
from dotscore_cli.core.arrays import Floats
from dotscore_cli.core.model import Model
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.render.records import Block, Field, Flat, labels
from dotscore_cli.scan.fault_counts import FaultCounts
from dotscore_cli.scan.identity import Identity
from dotscore_cli.scan.loop import Progress, Scan
from dotscore_cli.scan.plan import Assessed
from dotscore_cli.schema.findings import Cause, Finding, Report
from dotscore_cli.schema.wording import flag

# A batch is held until the next has been compared, and with contributions each row is explained too.
GROWTH, GROWTH_WITH_CONTRIBUTIONS = 2, 3


@dataclass(frozen=True)
class Sink:
    """Where the records of differing rows go."""

    encode: Callable[[Flat], Any]  # on any thread
    write: Callable[[Any], None]


def verify(
    loaded: SchemaFile,
    source: Dataset,
    asked: Asked,
    sink: Sink | None = None,
    progress: Progress | None = None,
    ignore: Sequence[str] = (),
) -> tuple[Report, list[Mismatch]]:
    """Reads the logged columns first, to judge how finely they were printed, and then the whole log."""
    with ExitStack() as stack:
        scores = asked.scores and stack.enter_context(asked.scores.with_options(by_name=True).rereadable())
        source = stack.enter_context(source.with_options(by_name=True).rereadable())
        log = Log(Model(loaded.schema), source, scores, asked, ignore)
        comparer = Comparer(log, *judges_of(log, asked.tolerance))
        with log.open(progress) as scan:
            findings, mismatches = _compare(log, scan, comparer, asked.keep, sink)
    findings += [*log.findings, *stranger_findings(log.results_file, log.columns)]
    files = tuple(dict.fromkeys([*(scores.files if scores else ()), *source.files]))
    return Report(tuple(findings), (loaded.path,), files, scan.rows_read), mismatches


def _compare(
    log: Log, scan: Scan, comparer: Comparer, keep: Sequence[str], sink: Sink | None
) -> tuple[list[Finding], list[Mismatch]]:
    names, identity = list(log.model.contributions), Identity(scan, keep)
    tallies = [
        LogTally(*pair, scan.layout.id, bool(scan.data.given))
        for pair in zip(log.columns.results, comparer.judges, strict=True)
    ]
    samples = [LogSample(log.model) for _ in tallies]
    faults, contributions = FaultCounts(), ContributionSample()

    def work(assessed: Assessed) -> tuple[ComparedBatch, Any]:
        batch = comparer.compare(assessed)
        return batch, sink and sink.encode(differing_records(batch, log.columns, identity))

    def tallied(batches: Iterable[tuple[ComparedBatch, Any]]) -> Iterator[ComparedBatch]:
        for batch, records in batches:
            faults.add(batch.assessed)
            for tally, compared in zip(tallies, batch.results, strict=True):
                tally.add(compared)
            contributions.add(batch.assessed.rows.numbers, batch.contributions)
            if sink:
                sink.write(records)
            yield batch

    growth = GROWTH_WITH_CONTRIBUTIONS if log.columns.contributions else GROWTH
    for results in amid(tallied(scan.threads.map(work, log.batches(scan, identity.kept, growth)))):
        for sample, result in zip(samples, results, strict=True):
            sample.add(result)

    file = scan.data.name
    mismatches = [
        replace(tally.mismatch(), picture=picture(tally, sample))
        for tally, sample in zip(tallies, samples, strict=True)
    ]
    counts = {names[index]: count for index, count in contributions.counts.items()}
    mismatches[0] = replace(mismatches[0], contributions=counts)
    in_log = sorted(range(len(scan.layout.features)), key=scan.layout.features.__getitem__)
    followers = [each for each, tally in zip(mismatches, tallies, strict=True) if each.differing and not tally.alone]
    findings = []
    for index, (tally, sample, mismatch) in enumerate(zip(tallies, samples, mismatches, strict=True)):
        if tally.alone:
            hunches = () if mismatches[0].differing else _hunches(tallies[0], tally.judge)
            verdict = Inquiry(log, comparer, index, mismatch, in_log, hunches).verdict(sample)
            weights = [weight for each in verdict.explanations for weight in each.diagnosis.suspect.weights]
            mismatches[index] = replace(mismatch, weights=weights)
            findings.append(mismatch_finding(file, mismatch, verdict, followers, is_first=index == 0))
            followers = []
    if counts and not mismatches[0].differing:
        holds = {names[a]: names[b] for a, b in contributions.misnamed().items()}
        findings.append(contributions_finding(file, mismatches[0], holds, contributions.rows))
    if not findings and tallies[0].rows:
        findings += unchecked_findings(log.results_file, tallies, comparer.unchecked)
    return [*findings, *faults.findings(), *scan.dead_columns()], mismatches


def _hunches(first: LogTally, judge: Judge) -> Sequence[Search]:
    """Where the first result is right, a later one most likely goes wrong in what is done to it."""
    if not isinstance(precision := first.judge.tolerance, Precision) or not first.excused.rounding:
        return ties, other_thresholds
    # To decide on a rounded score changes what happens to a row, so the log's rounding does not excuse it.
    half = float(f"5e{precision.place - 1}")
    does = f"may work from the rounded {first.result.holding}; if that is meant, pass " + flag("tolerance", half)
    rounds_first = Suspect(Cause("unknown"), does, judge=following(judge, first.judge, half))
    return lambda _: iter([rounds_first]), ties, other_thresholds


def differing_records(batch: ComparedBatch, log: LogColumns, identity: Identity) -> Flat:
    taken = batch.offending
    lines, contributions = batch.assessed.batch.lines(taken), batch.contributions.take(taken)
    fields: list[Field | Block] = [*map(Field, identity.names, identity.columns(batch.assessed.rows.take(taken)))]
    fields.append(Field("line", pa.nulls(len(taken), pa.int64()) if lines is None else pa.array(lines, pa.int64())))
    for result, compared in zip(log.results, batch.results, strict=True):
        if result.labels:
            name = result.names[0]
            fields.append(Field(name, compared.cells.typed(name, taken)))
            fields.append(labels(f"{name}_expected", result.labels, compared.expected[taken, 0].astype(np.int32)))
        else:
            fields += _numbers(result.names, compared.logged[taken], compared.expected[taken])
    fields += _numbers(log.contributions, contributions.logged, contributions.expected)
    return Flat(fields)


@np.errstate(over="ignore")
def _numbers(names: Sequence[str], logged: Floats, expected: Floats) -> Iterator[Field | Block]:
    for name, theirs, ours in zip(names, logged.T, expected.T, strict=True):
        columns = {name: theirs, f"{name}_expected": ours, f"{name}_difference": theirs - ours}
        yield from (Field(heading, pa.array(numbers, from_pandas=True)) for heading, numbers in columns.items())
