"""Findings as text."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from dotscore_cli.render.escape import printable
from dotscore_cli.render.screen import INDENT, Screen
from dotscore_cli.schema.findings import Finding, Report
from dotscore_cli.schema.profile import NOTICEABLE
from dotscore_cli.schema.wording import counted, listed

if TYPE_CHECKING:
    from dotscore_cli.render.sheet import Sheet, Text

MOST_MOVES = 12
STYLES = {"error": "bold red", "warning": "bold yellow"}


def findings_text(findings: Iterable[Finding], screen: Screen) -> str:
    """Programs look for a finding's place, severity and rule, so those stay on one line at any width."""
    lines = []
    for finding in findings:
        place, severity = place_of(finding), finding.severity
        first, *rest = screen.wrapped(printable(finding.message), f"{place}: {severity} [{finding.rule}] ")
        painted = f"{place}: {screen.paint(severity, STYLES[severity])}"
        lines += [painted + first.removeprefix(f"{place}: {severity}"), *rest, *_details(finding, screen.width)]
    return _joined(lines)


def _joined(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def report_text(report: Report, screen: Screen) -> str:
    drifts = _joined(line for drift in _drifts(report) for line in screen.wrapped(drift))
    return findings_text(report.findings, screen) + drifts + verdict_line(report, screen)


def _drifts(report: Report) -> Iterator[str]:
    """The indices that are worth a look, though no finding names them."""
    for each in report.stabilities:
        found = [finding for finding in report.findings if finding.file == each.file]
        if any(finding.severity == "error" for finding in found):  # a mix-up moves the rest
            continue
        named = {name for finding in found for name in finding.columns}
        ranked = sorted([*each.scores.items(), *each.features.items()], key=lambda pair: -pair[1])
        if high := [f"{name} ({index:.2f})" for name, index in ranked if index > NOTICEABLE and name not in named]:
            yield printable(f"{each.file}: note: the PSI is above {NOTICEABLE} for {listed(high)}")


def verdict_line(report: Report, screen: Screen) -> str:
    verdict, style = ("failed", STYLES["error"]) if report.errors else ("ok", "bold green")
    return screen.paint(verdict, style) + _joined(screen.wrapped(coverage(report), f"{verdict}: ")).removeprefix(
        verdict
    )


def verdict_sheet(report: Report, facts: Iterable["Text"] = ()) -> "Sheet":
    from dotscore_cli.render.sheet import Sheet, Text

    blocks = list(facts)
    for finding in report.findings:
        blocks.append(Text(f"{place_of(finding)}: {finding.severity} [{finding.rule}] {finding.message}", "verdict"))
        blocks += map(Text, finding.advice)
    return Sheet(f"{'Failed' if report.errors else 'Passed'}: {coverage(report)}", tuple(blocks))


def coverage(report: Report) -> str:
    warnings = len(report.findings) - report.errors
    counts = [counted(count, noun) for count, noun in ((report.errors, "error"), (warnings, "warning")) if count]
    checked = f"checked {counted(len(report.schemas), 'schema')}"
    if report.sources:
        checked += f"{',' if report.files else ' and'} {counted(len(report.sources), 'source')}"
    if report.files:
        read = "the header of" if report.rows is None else f"{counted(report.rows, 'row')} in"
        checked += f" and {read} {counted(len(report.files), report.noun)}"
    if profiles := {stabilities.profile for stabilities in report.stabilities}:
        checked += f", with {counted(len(profiles), 'profile')}"
    if report.unread_models:
        checked += f"; --header-only left out {counted(report.unread_models, 'model file')}"
    if report.unknown:
        each = [f"{count:,} in {name}" for name, count in report.unknown.items()]
        checked += (
            f"; {counted(sum(report.unknown.values()), 'cell')} took an unknown weight ({printable(listed(each))})"
        )
    return ", ".join([*counts, checked])


def full_message(finding: Finding) -> str:
    return "\n".join([printable(finding.message), *_details(finding, None)])


def place_of(finding: Finding) -> str:
    return printable(finding.file if finding.line is None else f"{finding.file}:{finding.line}")


def _details(finding: Finding, width: int | None) -> list[str]:
    lines, indented = [], Screen(width and max(width - len(INDENT), 2))
    if finding.moves:
        from dotscore_cli.render.sheet import Column, Line, Sheet, Table
        from dotscore_cli.render.terminal import sheet_text

        headings = ("position", "old", "new") if finding.rule == "order-changed" else ("position", "schema", "file")
        moves = tuple(Line((str(move.position), move.expected, move.found)) for move in finding.moves[:MOST_MOVES])
        table = Table(tuple(Column(name, left=True) for name in headings), moves)
        lines = sheet_text(Sheet("", (table,)), indented).splitlines()
        if len(finding.moves) > MOST_MOVES:
            lines.append(f"and {len(finding.moves) - MOST_MOVES:,} more")
    lines += (line for advice in finding.advice for line in indented.wrapped(printable(advice)))
    return [line and INDENT + line for line in lines]
