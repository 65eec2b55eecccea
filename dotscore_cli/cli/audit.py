"""`dotscore audit`."""

import shlex
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import get_args

from dotscore_cli.cli.exits import tell
from dotscore_cli.cli.gating import Form, GateOrPageFormat, Gating, PageFormat
from dotscore_cli.cli.options import DataPaths, SchemaPath, refuse_spill
from dotscore_cli.cli.progress import progress
from dotscore_cli.commands.audit.request import Questions
from dotscore_cli.load.profile_file import find_profile
from dotscore_cli.load.reading import Reading
from dotscore_cli.load.schema_file import read_schema
from dotscore_cli.render.findings import report_text
from dotscore_cli.render.overwriting import Destination, format_of, refuse_loss
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError


def audit(
    schema: SchemaPath,
    data: DataPaths,
    *,
    questions: Questions,
    format_: GateOrPageFormat = None,
    gating: Gating,
    reading: Reading,
) -> int:
    """Audit a score against what happened.

    Does it rank, is it calibrated, is it stable, whom does it affect, and which feature went wrong?
    Each question is answered if its inputs are there.

    \b
    Examples:
      dotscore audit credit.yaml loans.csv --outcome status=default
      dotscore audit credit.yaml loans.csv --period opened:month -o report.html
      dotscore audit credit.yaml loans.csv --reference last-year.csv
      dotscore audit credit.yaml loans.csv --group sex --favourable approve
    """
    chosen = format_of(gating.output, get_args(PageFormat), format_)
    if reading.no_header and questions.challenger:
        raise DotscoreError("audit finds the challenger's features by name, so it needs a header.")
    loaded, dataset = reading.schema(schema, tell), reading.dataset(data)

    from dotscore_cli.cli.running import beside, rejecting, rejects_file
    from dotscore_cli.commands.audit import job
    from dotscore_cli.commands.audit.document import audit_json
    from dotscore_cli.commands.audit.report import audit_markdown, audit_page, audit_text, provenance_of

    inputs, profile = [schema, *dataset.inputs], None
    if questions.reference is not None:
        refuse_spill("--reference", dataset.given)
        if "-" in data and "-" in questions.reference:
            raise DotscoreError("standard input can hold the data or --reference, but not both. Name a file for one.")
        questions = replace(questions, reference=beside(questions.reference, dataset))
        inputs += questions.reference.inputs
    elif profile := find_profile(loaded.schema, schema, None):
        inputs.append(profile.path)
    if questions.challenger is not None:
        inputs.append(questions.challenger)
        questions = replace(questions, challenger=read_schema(questions.challenger))
    bad_rows = rejects_file(questions.rejects, gating.output)
    refuse_loss(
        [Destination(gating.output, chosen), *filter(None, [bad_rows])], inputs, [loaded.schema], dataset.options
    )

    with ExitStack() as stack:
        forms = {"text": audit_text, "markdown": audit_markdown}
        if chosen == "html":  # its checksums take a reading of their own
            dataset = stack.enter_context(dataset.rereadable())
            if questions.reference is not None:
                questions = replace(questions, reference=stack.enter_context(questions.reference.rereadable()))
            command = shlex.join(["dotscore", *sys.argv[1:]])
            forms["html"] = partial(audit_page, loaded, provenance_of(loaded, dataset, questions, command))
        try:
            with rejecting(bad_rows, False, questions.max_rejects, dataset) as rejects, progress() as counter:
                done = job.audit(loaded, dataset, questions, profile, rejects, counter.show if counter else None)
        except DriftError as error:
            if chosen in forms:
                raise
            # Nothing was audited, so no --allow can pass it.
            return Gating(gating.output).conclude(error.report(schema), Form(chosen, report_text, {}))
    assert done is not None
    report, result = done
    figures = audit_json(result) if chosen == "json" else {}
    code = gating.conclude(report, Form(chosen, partial(forms.get(chosen, audit_text), result), figures))
    if chosen == "html" and gating.output != "-":
        gating.conclude_aside(report, Form("text", report_text, {}))
    return code
