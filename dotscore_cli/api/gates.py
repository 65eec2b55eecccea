"""The calls that judge. Each returns its findings where the command would exit 1, and raises where it would exit 2."""

from dataclasses import replace
from typing import Any, Unpack

from dotscore_cli.api import frames, keywords
from dotscore_cli.api.calls import Keywords, showing_keywords
from dotscore_cli.api.findings import Findings, in_python_terms, reworded
from dotscore_cli.api.frames import SchemaLike
from dotscore_cli.api.results import DataProfile, GateResult, Verification
from dotscore_cli.commands.audit.request import Questions
from dotscore_cli.commands.check import job as checking
from dotscore_cli.commands.diff.request import Comparing
from dotscore_cli.commands.verify.request import Asked
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.frames.reader import FrameSource, frame_of
from dotscore_cli.load.profile_file import find_profile
from dotscore_cli.load.reading import Reading
from dotscore_cli.render.records import Flat
from dotscore_cli.schema.findings import DriftError, Report
from dotscore_cli.schema.options import Judging
from dotscore_cli.schema.types import Schema


@showing_keywords
def check(schema: SchemaLike, frame: Any, **given: Unpack[keywords.CheckKeywords]) -> Findings:
    """The errors that would fail `dotscore check`, so that `assert not check(schema, frame)` is a test.

    It looks at the columns, every row, the schema's examples and sources, and the values. Those are held to `profile`,
    which is a path or what `profile()` gave, or else to the profile beside the schema's file.

    Warnings are in the result's `warnings`. `strict` makes them errors, and `allow` makes those rules warnings.
    """
    with in_python_terms():
        options = Keywords("check", given)
        reading, asked = options.of(Reading), options.of(checking.Checking)
        asked = replace(asked, profile=frames.profile_of(asked.profile))
        task = asked.task(frames.file_of(schema), reading, [frames.source_of(frame_of(frame), reading)], False)
        report = _judged(checking.check([task], asked.header_only), options)
    return Findings(map(reworded, report.findings))


@showing_keywords
def verify(schema: SchemaLike, log: Any, **given: Unpack[keywords.VerifyKeywords]) -> Verification:
    """Scores a log's rows again, compares the results that it holds, and names production's bug.

    `log` is a frame or paths, and so is `scores`, for results that were logged apart and are joined by id.
    A result under another name needs `column`, with `as_` to say what it holds.

    The bug is the `cause` of a finding, and the rows that it touched are the result's `differing`.
    """
    from dotscore_cli.commands.verify import job
    from dotscore_cli.commands.verify.report import verify_json, verify_sheets

    with in_python_terms():
        options = Keywords("verify", given)
        reading, asked = options.of(Reading), options.of(Asked)
        loaded, source = reading.adjusted(frames.file_of(schema)), frames.dataset_of(log, reading, "<log>")
        if asked.scores is not None:
            asked = replace(asked, scores=frames.dataset_of(asked.scores, reading, "<scores>"))
        differing: list[Flat] = []
        sink = job.Sink(lambda records: records, differing.append)
        try:
            report, mismatches = job.verify(loaded, source, asked, sink, ignore=reading.ignore)
        except DriftError as error:
            return Verification(_judged(error.report(loaded.path), options), None, (), ())
    sheets = verify_sheets(mismatches, report)
    return Verification(_judged(report, options, source), verify_json(mismatches), sheets, differing)


@showing_keywords
def diff(old: SchemaLike, new: SchemaLike, **given: Unpack[keywords.DiffKeywords]) -> GateResult:
    """What a change to a schema does. A reordered, added or removed feature fails, and so do traded weights.

    Either schema may also be "REF:path", as git spells it. `data`, a frame or paths, is scored under both,
    and `max_flips` is the percentage of its decisions that may flip.
    """
    from dotscore_cli.commands.diff import job
    from dotscore_cli.commands.diff.report import diff_json, diff_sheets
    from dotscore_cli.commands.diff.revisions import read_revisions

    with in_python_terms():
        options = Keywords("diff", given)
        reading, asked = options.of(Reading), options.of(Comparing)
        before, after = read_revisions(
            *(
                frames.file_of(each, name) if isinstance(each, Schema) else frames.path_of(each)
                for each, name in ((old, "<old>"), (new, "<new>"))
            )
        )
        if asked.data is not None:
            asked = replace(asked, data=frames.dataset_of(asked.data, reading, "<data>"))
        report, difference = job.diff(before, after, asked, reading.id_column)
    stopped = before and asked.data and not difference.effect  # so "0 flips" would be no measurement
    figures = None if stopped else diff_json(difference)
    return GateResult(_judged(report, options, asked.data), figures, diff_sheets(difference, report))


@showing_keywords
def audit(schema: SchemaLike, frame: Any, **given: Unpack[keywords.AuditKeywords]) -> GateResult:
    """Audits a score against what happened. Each question is answered if its inputs are there.

    `outcome` ("bad", or "status=default") shows whether it ranks and is calibrated. `reference` (a frame, paths or
    what `profile()` gave) and `period` ("opened:month") show whether it is stable. `group` and `favourable` show whom
    it affects, and `challenger` whether another schema is better. `min_auc`, `max_psi` and `min_ratio` are limits.

    `frame` may be paths too. The numbers are in the result's `figures`, as in `result.figures["auc"]`.
    """
    from dotscore_cli.commands.audit import job
    from dotscore_cli.commands.audit.document import audit_json
    from dotscore_cli.commands.audit.report import audit_sheets

    with in_python_terms():
        options = Keywords("audit", given)
        reading, asked, healthy = options.of(Reading), options.of(Questions), None
        loaded, data = reading.adjusted(frames.file_of(schema)), frames.dataset_of(frame, reading)
        if asked.reference is None or isinstance(asked.reference, DataProfile):
            healthy = find_profile(loaded.schema, loaded.path, frames.profile_of(asked.reference))
            asked = replace(asked, reference=None)
        else:
            asked = replace(asked, reference=frames.dataset_of(asked.reference, reading, "<reference>"))
        if asked.challenger is not None:
            asked = replace(asked, challenger=frames.file_of(asked.challenger, "<challenger>"))
        try:
            with frames.rejecting(asked.rejects, asked.max_rejects, data) as rejects:
                done = job.audit(loaded, data, asked, healthy, rejects)
        except DriftError as error:
            return GateResult(error.report(loaded.path))  # nothing was audited, so allow= cannot pass it
    assert done is not None
    report, result = done
    return GateResult(
        _judged(report, options, data), audit_json(result), *(audit_sheets(result, full) for full in (False, True))
    )


def _judged(report: Report, options: Keywords, data: Dataset | None = None) -> Report:
    judging = options.of(Judging)
    if data and isinstance(data.sources[0], FrameSource):
        report = replace(report, noun="frame")
    return report.judged(judging.allow, judging.strict)
