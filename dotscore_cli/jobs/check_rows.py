"""The full check of one schema: its examples, and each file's header and rows."""

from collections.abc import Sequence

from dotscore_cli.core.model import Model
from dotscore_cli.jobs.examples import check_examples
from dotscore_cli.jobs.fault_counts import FaultCounts
from dotscore_cli.jobs.order_effect import OrderEffect
from dotscore_cli.jobs.scan import Progress, Scan, open_scan
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.load.source import Source
from dotscore_cli.schema.findings import DriftError, Finding


def check_rows(
    loaded: SchemaFile, sources: Sequence[Source], progress: Progress | None
) -> tuple[list[Finding], dict[str, int]]:
    """The findings, and how many rows were read from each file."""
    model = Model(loaded.schema)
    findings, rows = list(check_examples(loaded, model)), {}
    for source in sources:
        try:
            with open_scan(model, source, progress) as scan:
                findings += _check_file(scan)
                rows[source.name] = scan.rows_read
        except DriftError as error:
            findings += error.findings
    return findings, rows


def _check_file(scan: Scan) -> list[Finding]:
    effect, faults = OrderEffect(scan.model, scan.layout), FaultCounts()
    stops: Sequence[Finding] = ()
    try:
        for assessed in scan.assess():
            faults.add(assessed)
            if effect.applies:
                effect.add(assessed)
    except DriftError as error:
        stops = error.findings
    return [*effect.added_to(scan.findings, whole=not stops), *faults.findings(), *stops]
