"""An audit for people: the verdict, and then a sheet for each question, as text, Markdown or a page."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import sha256
from typing import TYPE_CHECKING

from msgspec import structs

from dotscore_cli.commands.audit.judge import auc_text, has_moved, shift_bar
from dotscore_cli.commands.audit.request import Questions
from dotscore_cli.commands.audit.result import Audit, Grouping, Reference, can_judge
from dotscore_cli.commands.audit.sheets import Sheets, contest_text, figure, with_interval
from dotscore_cli.commands.audit.skill import EventSkill, NumberSkill, Skill
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.render.findings import findings_text, verdict_line, verdict_sheet
from dotscore_cli.render.markdown import sheet_markdown
from dotscore_cli.render.screen import Screen
from dotscore_cli.render.sheet import Sheet, Text
from dotscore_cli.render.terminal import sheet_text
from dotscore_cli.schema.findings import Report
from dotscore_cli.schema.profile import FEWEST_ROWS, NOTICEABLE
from dotscore_cli.schema.wording import counted, flag, listed

if TYPE_CHECKING:
    from dotscore_cli.render.html import Provenance

NOTES = (
    "Figures in brackets are 95% intervals. They, and every test here, take the rows to be independent.",
    "The AUC is the chance that a row with the event outranks one without: 0.5 is a coin's, and 1 is perfect.",
    "Jeffreys' p is near 0 where a band had more events than the model expected, and near 1 where it had fewer.",
    "The population stability index (PSI) measures how far a column has moved from the reference. "
    "By custom, under 0.1 is stable and over 0.25 has shifted.",
    "A ratio is a group's rate of the favourable decision over that of the highest group. "
    "One below 0.8 is a reason to look closer, and not a legal finding.",
    "A gap's features say how this formula makes the gap, and not what causes it in the world.",
)


def audit_sheets(audit: Audit, full: bool) -> list[Sheet]:
    """The answers in brief, and then a sheet for each question."""
    return [Sheet("", tuple(_verdict(audit))), *Sheets(audit, full)]


def audit_text(audit: Audit, report: Report, screen: Screen) -> str:
    brief, *sheets = (sheet_text(sheet, screen) for sheet in audit_sheets(audit, full=False))
    return "\n".join(
        filter(None, [verdict_line(report, screen) + brief, findings_text(report.findings, screen), *sheets])
    )


def audit_markdown(audit: Audit, report: Report, _: Screen) -> str:
    return "\n".join(map(sheet_markdown, [verdict_sheet(report, _verdict(audit)), *Sheets(audit, full=False)]))


def audit_page(loaded: SchemaFile, provenance: "Provenance", audit: Audit, report: Report, _: Screen) -> str:
    from dotscore_cli.render.html import report_page
    from dotscore_cli.render.schema_yaml import schema_text

    # The pinned examples may be real people's rows.
    lines = schema_text(structs.replace(loaded.schema, examples=(), data=(), ignore=())).splitlines()
    model = Sheet("The model", tuple(Text(line, "code") for line in lines if not line.startswith("#")))
    sheets = [*Sheets(audit, full=True), model]
    return report_page(provenance, verdict_sheet(report, _verdict(audit)), sheets, "audit", NOTES)


def provenance_of(loaded: SchemaFile, data: Dataset, questions: Questions, command: str) -> "Provenance":
    from dotscore_cli.render.html import Provenance

    facts = {"date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC", "command": command, "data SHA-256": _checksum(data)}
    if questions.reference is not None:
        facts["reference SHA-256"] = _checksum(questions.reference)
    if questions.challenger is not None:
        facts["challenger SHA-256"] = sha256(questions.challenger.content).hexdigest()
    return Provenance(loaded.schema.name, sha256(loaded.content).hexdigest(), facts)


def _checksum(data: Dataset) -> str:
    """Of the files end to end, in the order in which they are read."""
    digest = sha256()
    for source in data.sources:
        with source.open() as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _verdict(audit: Audit) -> Iterator[Text]:
    lines = [f"This leaves out {counted(audit.rejected, 'rejected row')}."] if audit.rejected else []
    if audit.skill:
        lines += _of_skill(audit, audit.skill)
    if stuck := [each.name for each in audit.slopes if not each.varies]:
        lines.append(f"These add the same to every row with an outcome: {listed(stuck)}.")
    if audit.reference:
        lines.append(_of_stability(audit, audit.reference))
    elif audit.periods:
        lines.append(f"Stability is not measured: that takes a period of {FEWEST_ROWS} rows or more, and another.")
    lines += (_of_groups(audit, grouping) for grouping in audit.groupings)
    lines += [contest_text(audit.challenge)] if audit.challenge else []
    return map(Text, lines)


def _of_skill(audit: Audit, skill: Skill) -> Iterator[str]:
    whole = audit.whole
    unknown = f" It is unknown in {whole.rows - whole.known:,} more." if whole.known < whole.rows else ""
    if isinstance(skill, EventSkill):
        ranking = skill.ranking
        expected = f", against {whole.expected:.1%} expected" if skill.calibration else ""
        others = f" These count as no event: {listed(audit.others)}." if len(audit.others) > 1 else ""
        count = f"{ranking.events.count:,} of {counted(whole.known, 'row')}"
        yield f"{audit.outcome} in {count} ({whole.actual:.1%}{expected}).{unknown}{others}"
        few = "" if can_judge(ranking) else " · too few rows to judge"
        yield f"AUC {auc_text(ranking)} · Gini {ranking.gini:z.3f} · KS {ranking.ks:.3f}{few}"
    elif isinstance(skill, NumberSkill):
        mean = f"{whole.actual:,.6g} in {counted(whole.known, 'row')}, against {whole.expected:,.6g} expected"
        yield f"{audit.outcome} averages {mean}.{unknown}"
        misses = skill.misses
        yield f"RMSE {misses.rmse:,.6g} · MAE {misses.mae:,.6g} · R² {figure(misses.r2) or 'none'}"
    else:
        yield f"{audit.outcome} is known in {counted(whole.known, 'row')}.{unknown}"
        loss = "" if math.isnan(skill.log_loss) else f" · log loss {skill.log_loss:.4f}"
        yield f"Accuracy {with_interval(skill.accuracy.share, *skill.accuracy.interval, '.3f')}{loss}"


def _of_stability(audit: Audit, reference: Reference) -> str:
    ranked, z = sorted(reference.shifts, key=lambda shift: -shift.stability.index), shift_bar(audit)
    if ranked[0].stability.sizes.found < FEWEST_ROWS:
        return f"There are too few rows to judge against {reference.name}."
    score = next((shift for shift in ranked if shift.is_score), None)
    moved = [
        f"{it.name} ({it.stability.index:.2f})" for it in ranked if not it.is_score and has_moved(it, NOTICEABLE, z)
    ]
    features = f"moved most: {listed(moved, most=4)}" if moved else f"no feature's is clearly above {NOTICEABLE}"
    start = f"the PSI of the {score.name} is {score.stability.index:.3f}" if score else "the score has no PSI"
    return f"Against {reference.name}, {start}; {features}."


def _of_groups(audit: Audit, grouping: Grouping) -> str:
    judged = [group for group in grouping.groups if not group.segment.is_small and group is not grouping.against]
    if not judged:
        return f"{grouping.column} has no two groups of {FEWEST_ROWS} rows or more, so none is judged."
    if audit.favourable is None:
        name_it = "Name the decision that people want, with " + flag("favourable") + "."
        way = name_it if audit.decides else "That takes a decision."
        return f"No rates are compared by {grouping.column}. " + way
    if not judged[0].ratio[0] >= 0:
        return f"By {grouping.column}, no group of {FEWEST_ROWS} rows or more ever gets {audit.favourable}."
    lowest = min(judged, key=lambda group: group.ratio[0])
    ratio = f"{with_interval(*lowest.ratio)}, for {lowest.segment.value}"
    return f"By {grouping.column}, the lowest ratio of rates of {audit.favourable} is {ratio}."
