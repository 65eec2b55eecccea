"""Findings as text and as JSON."""

import json
from collections.abc import Iterable

from dotscore_cli.render.escape import printable
from dotscore_cli.render.screen import Screen
from dotscore_cli.render.sheet import Column, Line, Sheet, Table
from dotscore_cli.schema.findings import Finding, Report
from dotscore_cli.schema.wording import counted

MOST_MOVES = 12
STYLES = {"error": "bold red", "warning": "bold yellow"}


def findings_text(findings: Iterable[Finding], screen: Screen) -> str:
    lines = []
    for finding in findings:
        place = finding.file if finding.line is None else f"{finding.file}:{finding.line}"
        severity = screen.paint(finding.severity, STYLES[finding.severity])
        lines += [f"{printable(place)}: {severity} [{finding.rule}] {printable(finding.message)}", *_details(finding)]
    return "".join(f"{line}\n" for line in lines)


def report_text(report: Report, screen: Screen) -> str:
    warnings = len(report.findings) - report.errors
    counts = [counted(count, noun) for count, noun in ((report.errors, "error"), (warnings, "warning")) if count]
    covered = (
        f"the schema and {counted(report.rows, 'row')} in {counted(report.files, 'file')}"
        if report.files
        else "the schema"
    )
    verdict = screen.paint("failed", STYLES["error"]) if report.errors else screen.paint("ok", "bold green")
    return f"{findings_text(report.findings, screen)}{verdict}: {', '.join([*counts, f'checked {covered}'])}\n"


def report_json(report: Report) -> str:
    findings = [
        {
            "rule": finding.rule,
            "severity": finding.severity,
            "file": finding.file,
            "line": finding.line,
            "columns": finding.columns,
            "message": "\n".join([finding.message, *_details(finding)]),
        }
        for finding in report.findings
    ]
    return json.dumps({"findings": findings, "files": report.files, "rows": report.rows}, indent=2) + "\n"


def _details(finding: Finding) -> list[str]:
    lines = []
    if finding.moves:
        from dotscore_cli.render.terminal import sheet_text

        moves = tuple(Line((str(move.position), move.expected, move.found)) for move in finding.moves[:MOST_MOVES])
        table = Table(tuple(Column(name, left=True) for name in ("position", "schema", "file")), moves)
        lines = sheet_text(Sheet("", (table,)), Screen()).splitlines()
        if len(finding.moves) > MOST_MOVES:
            lines.append(f"and {len(finding.moves) - MOST_MOVES:,} more")
    return [f"  {line}" for line in (*lines, *map(printable, finding.advice))]
