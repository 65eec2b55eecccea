"""`dotscore verify`: does a log hold what the schema computes, and if not, what is the bug?"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dotscore_cli.core.model import Model
from dotscore_cli.core.verify.judges import Decisions, Judge, Numbers
from dotscore_cli.core.verify.mismatch import Mismatch
from dotscore_cli.core.verify.tolerance import Precision
from dotscore_cli.jobs.fault_counts import FaultCounts
from dotscore_cli.jobs.identity import Identity
from dotscore_cli.jobs.plan import Assessed
from dotscore_cli.jobs.scan import Progress, Scan, open_scan
from dotscore_cli.jobs.verify.columns import Asked, LogColumns
from dotscore_cli.jobs.verify.finding import mismatch_finding
from dotscore_cli.jobs.verify.precision import require_fine_enough, survey_log
from dotscore_cli.jobs.verify.records import differing_records
from dotscore_cli.jobs.verify.rows import Compared, Comparer
from dotscore_cli.jobs.verify.sample import LogSample
from dotscore_cli.jobs.verify.tally import Tally
from dotscore_cli.load.flat import Flat
from dotscore_cli.load.readers import open_reader
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.load.source import Source
from dotscore_cli.schema.findings import DriftError, Finding, Report
from dotscore_cli.schema.header import match_header
from dotscore_cli.schema.wording import plain

# How to encode the records of differing rows, on any thread, and how to write what was encoded.
Sink = tuple[Callable[[Flat], Any], Callable[[Any], None]]


def verify(
    loaded: SchemaFile, source: Source, asked: Asked, sink: Sink | None = None, progress: Progress | None = None
) -> tuple[Report, Mismatch | None]:
    """Reads the logged columns first, to judge how finely they were printed, and then the whole log."""
    model = Model(loaded.schema)
    with source.rereadable() as source:
        with open_reader(source, model.schema) as reader:
            if drift := match_header(model.schema, reader.header, by_name=True).findings:
                raise DriftError(*drift)
            log = LogColumns(model, reader.header, asked)
        tolerances = survey_log(source, log, asked.tolerance)
        with open_scan(model, source, progress, log.whole) as scan:
            findings, mismatch = _compare(scan, log, asked, tolerances, sink)
    return Report(tuple(findings), (loaded.path,), (source.name,), scan.rows_read), mismatch


def _compare(
    scan: Scan,
    log: LogColumns,
    asked: Asked,
    tolerances: tuple[Precision | float, Precision | float],
    sink: Sink | None,
) -> tuple[list[Finding], Mismatch]:
    model, plan, identity = scan.model, log.plan(scan.header), Identity(scan, asked.keep)
    judge: Judge = Numbers(tolerances[0], None if log.holding == "score" else model.link, log.outputs)
    labels: tuple[str, ...] = ()
    if model.decider and log.holding == "decision":
        judge, labels = Decisions(model.decider, asked.tolerance), model.decider.labels
    comparer = Comparer(model, log, plan, judge, Numbers(tolerances[1]))

    def work(assessed: Assessed) -> tuple[Compared, Any]:
        batch = comparer.compare(assessed)
        return batch, sink and sink[0](differing_records(batch, log, identity, (plan.features[0], labels)))

    faults, sample, tally = FaultCounts(), LogSample(model, judge), Tally(log, scan.layout.id, plan.features[0], labels)
    for batch, records in scan.threads.map(work, scan.assess(identity.kept, 1 + 2 * bool(log.parts), [plan])):
        faults.add(batch.assessed)
        sample.add(batch)
        tally.add(batch)
        if sink:
            sink[1](records)

    mismatch = tally.mismatch(model.schema.names, _described(judge, tally.largest_logged))
    if not (mismatch.differing or mismatch.contributions):
        require_fine_enough(scan.source, judge, log, tally)
        return faults.findings(), mismatch
    in_log = sorted(range(len(scan.layout.features)), key=scan.layout.features.__getitem__)
    found, in_stretch = sample.diagnose(mismatch, in_log)
    finding = mismatch_finding(scan.source.name, mismatch, found, in_stretch)
    return [finding, *faults.findings()], replace(mismatch, weights=found.suspect.weights if found else ())


def _described(judge: Judge, largest: float) -> str:
    if isinstance(judge.tolerance, Precision):
        return judge.tolerance.describe(largest)
    size = "float32 error" if judge.tolerance is None else f"{plain(judge.tolerance)}, from --tolerance"
    return f"{size}, in a score near a threshold" if isinstance(judge, Decisions) else size
