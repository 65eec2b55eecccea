"""`dotscore check`: holds files to a schema, and gathers every finding."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from glob import glob
from pathlib import Path

import numpy as np

from dotscore_cli.core.model import Model
from dotscore_cli.jobs.examples import check_examples
from dotscore_cli.jobs.order_effect import OrderEffect
from dotscore_cli.jobs.plan import Assessed
from dotscore_cli.jobs.scan import Progress, open_scan
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.load.source import Source
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding, Report
from dotscore_cli.schema.wording import counted, listed, quoted

PLACES_SHOWN = 5


def check(loaded: SchemaFile, model: Model, sources: Sequence[Source], progress: Progress | None = None) -> Report:
    findings = list(check_examples(loaded, model))
    rows = 0
    for source in sources:
        found, count = _check_file(model, source, progress)
        findings += found
        rows += count
    if not sources:
        advice = "Name a data file, or list one under the schema's data."
        findings.append(_unchecked(loaded.path, "no data was checked, and so no order was", advice))
    return Report(tuple(findings), len(sources), rows)


def data_files(loaded: SchemaFile) -> list[str]:
    """The files of the schema's `data`. A pattern that matches none is an error, as it would check nothing."""
    folder, paths = Path(loaded.path).parent, []
    for pattern in loaded.schema.data:
        names = [pattern] if (folder / pattern).is_file() else sorted(glob(pattern, root_dir=folder, recursive=True))
        if not (files := [str(folder / name) for name in names if (folder / name).is_file()]):
            problem = f"no file matches {quoted(pattern)}. Paths in data are relative to the schema's folder."
            raise DotscoreError(f"{loaded.path}:{loaded.data_line}: {problem}")
        paths += files
    return list(dict.fromkeys(paths))


@dataclass
class Repeats:
    """One fault, however many rows have it."""

    first: Finding
    count: int = 0
    places: list[int] = field(default_factory=list)

    def finding(self) -> Finding:
        if self.count == 1:
            return self.first
        more = [f"{self.count - len(self.places):,} more"] if self.count > len(self.places) else []
        places = f"{'rows' if self.first.line is None else 'lines'} {listed([*map(str, self.places), *more])}"
        return replace(
            self.first, advice=(f"{counted(self.count, 'row')} have this fault: {places}.", *self.first.advice)
        )


def _check_file(model: Model, source: Source, progress: Progress | None) -> tuple[list[Finding], int]:
    repeats: dict[tuple[str, str | None], Repeats] = {}
    header: list[Finding] = []
    stops: Sequence[Finding] = ()
    rows = 0
    try:
        with open_scan(model, source, progress) as scan:
            effect = OrderEffect(model, scan.layout)
            try:
                for assessed in scan.assess():
                    _count_faults(assessed, repeats)
                    if effect.applies:
                        effect.add(assessed)
            except DriftError as error:
                stops = error.findings
            header, rows = effect.added_to(scan.findings, whole=not stops), scan.rows_read
            if source.options.no_header:
                header.append(_unchecked(source.name, "with no header, the order was not checked", "Add a header."))
            elif not scan.header.ordered and not source.options.by_name:
                advice = "Check a CSV or Parquet file too, or pass --by-name if order does not matter."
                header.append(_unchecked(source.name, "JSON objects have no order, so none was checked", advice))
    except DriftError as error:
        stops = error.findings
    in_rows = [repeat.finding() for repeat in sorted(repeats.values(), key=lambda repeat: repeat.places[0])]
    return [*header, *in_rows, *stops], rows


def _count_faults(assessed: Assessed, repeats: dict[tuple[str, str | None], Repeats]) -> None:
    for fault in assessed.faults:
        if len(rows := fault.rows[: np.searchsorted(fault.rows, assessed.end)]):
            if (fault.rule, fault.column) not in repeats:
                repeats[fault.rule, fault.column] = Repeats(assessed.finding(fault, int(rows[0])))
            repeat = repeats[fault.rule, fault.column]
            shown = rows[: PLACES_SHOWN - len(repeat.places)]
            lines = assessed.batch.lines(shown)
            repeat.places += (assessed.rows.numbers[shown] if lines is None else lines).tolist()
            repeat.count += len(rows)


def _unchecked(file: str, message: str, advice: str) -> Finding:
    return Finding("order-unchecked", file, None, (), message, (advice,), severity="warning")
