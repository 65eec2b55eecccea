"""Words the finding about a log, and lays out the comparison for a terminal, a page or a program."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from dotscore_cli.commands.verify.causes.locating import Located
from dotscore_cli.commands.verify.causes.trial import Recovered
from dotscore_cli.commands.verify.inquiry import Verdict
from dotscore_cli.commands.verify.sample import LogSample
from dotscore_cli.commands.verify.tally import LogTally, Mismatch, Offender
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.render.figures import Figures, given
from dotscore_cli.render.findings import report_text, verdict_sheet
from dotscore_cli.render.markdown import sheet_markdown
from dotscore_cli.render.screen import Screen
from dotscore_cli.render.sheet import Axis, Column, Line, Plot, Series, Sheet, Table, Text
from dotscore_cli.render.terminal import sheet_text
from dotscore_cli.schema.findings import Cause, Finding, Report
from dotscore_cli.schema.wording import IN_FULL, agreeing, counted, flag, joined, listed, quoted

NOTES = (
    "The expected result is what the schema makes of a row's logged features. The logged result is production's.",
    "In the picture, a right row lies on the line. A long log is sampled, with more of the rows that differ.",
    "A cause is named only if applying it to the schema reproduces the rows that it is said to explain.",
)
MOST_POINTS = 1000
MOST_WEIGHTS = 40


def contributions_finding(file: str, mismatch: Mismatch, holds: Mapping[str, str], rows: int) -> Finding:
    """For a log whose scores agree. `holds` says whose contributions each feature's column holds, if that is known."""
    names = tuple(mismatch.contributions)
    problem = "stand under each other's names" if holds else "differ"
    message = f"the logged contributions of {listed(names)} {problem}, though each {mismatch.holding} agrees"
    lines = list(_contributions(mismatch))
    if len(holds) > 2:
        lines.append(f"Production logs {listed([f'{owner} as {name}' for name, owner in holds.items()])}.")
    origin = "" if holds else ", and at what it measures them from"
    lines.append(f"Look at the names under which production logs them{origin}.")
    cause = Cause("permutation" if holds else "unknown", names, rows)
    return Finding("score-mismatch", file, None, names, message, tuple(lines), cause=cause)


def mismatch_finding(
    file: str,
    mismatch: Mismatch,
    verdict: Verdict,
    followers: Sequence[Mismatch],
    is_first: bool,
) -> Finding:
    """`followers` are the results that differ only where an earlier one does."""
    plural = "probabilities" if mismatch.holding == "probability" else None
    columns, verb = list(mismatch.differing_columns), agreeing(mismatch.differing, "differ")
    where = "" if columns == [mismatch.holding] else f" in {listed(columns)}"
    message = (
        f"{mismatch.differing:,} of {counted(mismatch.rows, mismatch.holding, plural)}{where} {verb} from the schema's"
    )
    found = sorted(verdict.explanations, key=lambda each: -each.rows)
    if found:
        message += ": production " + joined("; and ", [_deed(each, mismatch) for each in found])
    cause, *others = _causes(found, verdict, mismatch)
    lines = [*_sizes(mismatch), *_stretch(mismatch), *_contributions(mismatch)]
    if followers:
        counts = [f"{listed(each.differing_columns)} ({counted(each.differing, 'row')})" for each in followers]
        lines.append(f"The log differs in {listed(counts)} too.")
    lines += [*_proof(mismatch, found, verdict, is_first), *_unexplained(mismatch, verdict, is_first)]
    columns += [name for each in followers for name in each.differing_columns]
    line = mismatch.first.line if mismatch.first else None
    file = mismatch.first.within[0] if mismatch.first and mismatch.first.within else file
    named = tuple(dict.fromkeys(name for each in (cause, *others) for name in each.features)) or tuple(columns)
    return Finding("score-mismatch", file, line, named, message, tuple(lines), cause=cause, other_causes=tuple(others))


def _deed(found: Located, mismatch: Mismatch) -> str:
    does = found.diagnosis.suspect.does
    if found.where:
        return does + f", where {found.where.column} is {quoted(found.where.value)}"
    if found.in_stretch or (found.everywhere and found.rows == mismatch.differing):
        return does
    return does + f", in {counted(found.rows, 'row')}"


def _causes(found: Sequence[Located], verdict: Verdict, mismatch: Mismatch) -> list[Cause]:
    """From the one with the most rows. A bug that some rows have beside another is listed once."""
    causes: dict[str, Cause] = {}
    for each in found:
        for part in each.diagnosis.suspect.parts or [each.diagnosis.suspect]:
            known = causes.get(part.does, replace(part.cause, where=each.where))
            causes[part.does] = replace(known, rows=known.rows + each.rows)
    if left := mismatch.differing - sum(each.rows for each in found):
        causes[""] = Cause("unknown", tuple(verdict.companions), left)
    return sorted(causes.values(), key=lambda cause: -cause.rows)


def _sizes(mismatch: Mismatch) -> Iterator[str]:
    if mismatch.largest is not None and mismatch.mean is not None:
        flips = mismatch.flips
        flipped = "" if flips is None else f", and {counted(flips, 'decision')} {agreeing(flips, 'flip')}"
        yield f"The gap is up to {mismatch.largest:.3g}, and {mismatch.mean:.3g} on average{flipped}."
    if mismatch.unlogged:
        yield f"In {counted(mismatch.unlogged, 'row')}, the logged cell is empty or holds no {mismatch.holding}."


def _stretch(mismatch: Mismatch) -> Iterator[str]:
    if start := mismatch.starts:
        yield f"The mismatch starts at {start}: the {start.before:,} rows before it agree."
    if stop := mismatch.stops:
        yield f"The mismatch ends at {stop}: the {mismatch.rows - 1 - stop.before:,} rows after it agree."


def _contributions(mismatch: Mismatch) -> Iterator[str]:
    if mismatch.contributions:
        counts = [f"{name} ({counted(count, 'row')})" for name, count in mismatch.contributions.items()]
        yield f"Logged contributions differ for {listed(counts)}."


def _proof(mismatch: Mismatch, found: Sequence[Located], verdict: Verdict, is_first: bool) -> Iterator[str]:
    rows = sum(each.rows for each in found)
    if rows == mismatch.differing and found[0].everywhere and verdict.tried == mismatch.rows:
        yield f"That reproduces the log in all {counted(mismatch.rows, 'row')}."
    elif found:
        share = counted(rows, "row") if rows == 1 else f"all {rows:,} rows"
        share = share if rows == mismatch.differing else f"{rows:,} of the {mismatch.differing:,} rows"
        yield f"That reproduces {share} that {agreeing(mismatch.differing, 'differ')}."
    for diagnosis in (each.diagnosis for each in found):
        yield from diagnosis.suspect.advice
        if is_first and diagnosis.suspect.tolerance:  # the flag is in the first result's unit
            yield "To allow for just that rounding, pass " + _allowing(diagnosis.suspect.tolerance) + "."
        if rivals := [rival.does for rival in diagnosis.rivals]:
            yield f"It fits equally well that production {listed(rivals, 'or', most=6)}."
        if diagnosis.saturated:
            yield f"Most of these rows log only a {mismatch.holding}'s limit, which proves little. Log the score too."


def _unexplained(mismatch: Mismatch, verdict: Verdict, is_first: bool) -> Iterator[str]:
    if verdict.unexplained:
        rows = f"the other {counted(verdict.unexplained, 'row')}" if verdict.explanations else "the log"
        companions = f" The gap goes with {listed(verdict.companions)}." if verdict.companions else ""
        yield f"No known kind of bug reproduces {rows}.{companions}"
    if verdict.explanations and not verdict.unexplained:
        return
    if not is_first:
        ignore = flag("ignore", [mismatch.differing_columns[0]])
        yield "Look at how production gets it. If the column is not this model's, pass " + ignore + "."
    elif verdict.small and mismatch.largest:
        yield "Gaps this small may be rounding on the way. If that is meant, pass " + _allowing(mismatch.largest) + "."
    else:
        yield "Follow the worst rows through production, beside what dotscore explain shows for them."


def _allowing(gap: float) -> str:
    """The tolerance for it, rounded up to two digits."""
    return flag("tolerance", float(f"{gap + 10.0 ** (np.floor(np.log10(gap)) - 1) / 2:.2g}"))


def picture(tally: LogTally, sample: LogSample) -> Plot | None:
    """Logged against expected, for some rows that agree and some that differ. With classes, each column is a point."""
    if not tally.rows:
        return None
    rows, series = sample.rows, []
    for name, among in (("agrees", ~rows.differs), ("differs", rows.differs)):
        points = np.column_stack([rows.expected[among].ravel(), rows.logged[among].ravel()])
        if len(points := points[np.isfinite(points).all(axis=1)]):
            spread = np.union1d(
                np.arange(0, len(points), 1 + len(points) // MOST_POINTS), np.abs(np.diff(points)).argmax()
            )
            series.append(Series(name, tuple(map(tuple, points[spread].tolist())), stressed=name == "differs"))
    axes = (Axis(f"{side} {tally.result.holding}", tally.result.labels) for side in ("expected", "logged"))
    return Plot(next(axes), next(axes), tuple(series), diagonal=True) if series else None


def leading(mismatches: Sequence[Mismatch]) -> Mismatch:
    """The first result that differs, or else the first."""
    return next((mismatch for mismatch in mismatches if mismatch.differing), mismatches[0])


def verify_text(mismatches: Sequence[Mismatch], report: Report, screen: Screen) -> str:
    sheets = (sheet_text(sheet, screen) for sheet in verify_sheets(mismatches, report))
    return "\n".join([*sheets, report_text(report, screen)])


def verify_markdown(mismatches: Sequence[Mismatch], report: Report, _: Screen) -> str:
    return "\n".join(map(sheet_markdown, [verdict_sheet(report), *verify_sheets(mismatches, report)]))


def verify_page(loaded: SchemaFile, mismatches: Sequence[Mismatch], report: Report, _: Screen) -> str:
    from hashlib import sha256

    from dotscore_cli.render.html import Provenance, report_page

    facts = {"schema": loaded.path} | ({"log": listed(report.files)} if report.files else {})
    provenance = Provenance(loaded.schema.name, sha256(loaded.content).hexdigest(), facts)
    sheets = verify_sheets(mismatches, report)
    return report_page(provenance, verdict_sheet(report), sheets, "production against the schema", NOTES)


def verify_sheets(mismatches: Sequence[Mismatch], report: Report) -> list[Sheet]:
    def title(mismatch: Mismatch) -> str:
        return f"{report.files[0]}: {listed(mismatch.columns)}, as the {mismatch.holding} of {report.schemas[0]}"

    return [Sheet(title(mismatch), tuple(_blocks(mismatch))) for mismatch in mismatches]


def verify_json(mismatches: Sequence[Mismatch]) -> dict[str, Any]:
    if not mismatches:
        return {"rows": 0}
    return {**_document(leading(mismatches)), "results": list(map(_document, mismatches))}


def _document(mismatch: Mismatch) -> dict[str, Any]:
    document = {
        key: value
        for key, value in asdict(replace(mismatch, picture=None)).items()
        if key not in ("first", "last", "holding", "picture")
    }
    ends = {"starts": mismatch.starts, "stops": mismatch.stops}
    places = {name: place and {"row": place.row, "line": place.line} for name, place in ends.items()}
    return {"as": mismatch.holding, **document, **places}


def _blocks(mismatch: Mismatch) -> Iterator[Table | Text | Plot]:
    yield Text("Tolerance: " + mismatch.tolerance + ".", "note")
    if mismatch.picture:
        yield mismatch.picture
    if mismatch.worst:
        yield _worst(mismatch.worst, len(mismatch.columns) > 1)
    if mismatch.weights:
        yield _weights(mismatch.weights[:MOST_WEIGHTS])
        if (more := len(mismatch.weights) - MOST_WEIGHTS) > 0:
            yield Text(f"There are {more:,} more, which " + IN_FULL + " lists.", "note")


def _worst(offenders: Sequence[Offender], several: bool) -> Table:
    gaps = [each.difference for each in offenders if each.difference is not None]
    figures = Figures.of(gaps, [each.expected for each in offenders if not isinstance(each.expected, str)])

    def shown(cell: float | str | None, signed: bool = False) -> str:
        return "(none)" if cell is None else cell if isinstance(cell, str) else figures.text(cell, signed)

    def line(each: Offender) -> Line:
        place = f"row {each.row}" if each.line is None else f"line {each.line}"
        place += f" in {each.file}" if each.file else ""
        cells = [place if each.id is None else f"{each.id} ({place})"]
        cells += [each.column] if several else []
        cells += [shown(each.logged), shown(each.expected)]
        if gaps:
            cells.append("" if each.difference is None else shown(each.difference, signed=True))
        return Line(tuple(cells))

    names = ["worst rows" if gaps else "first rows", *(["column"] if several else [])]
    numbers = ["logged", "expected", *(["difference"] if gaps else [])]
    return Table((*(Column(name, left=True) for name in names), *map(Column, numbers)), tuple(map(line, offenders)))


def _weights(weights: Sequence[Recovered]) -> Table:
    def shown(weight: float) -> str:
        return given(weight, abs(weight) * 1e-6, signed=True)

    lines = (Line((f"{w.feature or '(bias)'} {w.key}".strip(), shown(w.schema), shown(w.production))) for w in weights)
    return Table((Column("weight", left=True), Column("schema"), Column("production")), tuple(lines))
