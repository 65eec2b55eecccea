"""`dotscore import`."""

import csv
import math
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dotscore_cli.cli.data_file import DataFile
from dotscore_cli.cli.exits import DONE, tell, tell_command
from dotscore_cli.cli.gating import Form, Gating
from dotscore_cli.cli.saving import Saving
from dotscore_cli.commands.import_.update import Update, Updating, updated
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.render.files import open_output
from dotscore_cli.schema.errors import DotscoreError

if TYPE_CHECKING:
    from dotscore_cli.schema.types import OwnLink


def import_(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help=".skops, .joblib, .pickle, .rds, .onnx, .pmml, or a table.")
    ],
    *,
    data: Annotated[
        list[str] | None,
        typer.Option("--data", metavar="DATA", help="Rows like those to score, for names, order and categories."),
    ] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Load a pickle or an .rds file, which runs its code.")] = False,
    features: Annotated[
        str | None, typer.Option(metavar="A,B,…", help="The inputs' names in order, for a model that has none.")
    ] = None,
    proof: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Prove a table on the model's own answers, in this column of --data."),
    ] = None,
    as_written: Annotated[
        bool, typer.Option("--as-written", help="Take a table for the whole model, with no proof.")
    ] = False,
    link: Annotated[
        Literal["identity", "sigmoid", "probit", "cloglog", "exp", "inverse", "softmax"] | None,
        typer.Option(
            metavar="NAME", help="A table's link: identity, sigmoid, probit, cloglog, exp, inverse or softmax."
        ),
    ] = None,
    offset: Annotated[
        list[str] | None,
        typer.Option(metavar="EXPRESSION", help="A term of weight 1, such as log(years). Repeatable."),
    ] = None,
    points: Annotated[float | None, typer.Option(metavar="N", help="A scorecard's score at --odds.")] = None,
    odds: Annotated[float | None, typer.Option(metavar="N", help="The odds of good to bad at --points.")] = None,
    pdo: Annotated[float | None, typer.Option(metavar="N", help="The points that double the odds.")] = None,
    updating: Updating,
    saving: Saving,
    data_file: DataFile,
) -> int:
    """Turn a trained model into a schema that scores as it does.

    What a schema cannot express is refused by name, and never approximated.

    \b
    Examples:
      dotscore import examples/leads.pmml
      dotscore import pipeline.skops -o credit.yaml
      dotscore import retrained.skops --update credit.yaml
      dotscore import fit.rds --trust --data policies.csv
      dotscore import coefficients.csv --data loans.csv --proof probability
      dotscore import card.csv --as-written --points 600 --odds 50 --pdo 20
    """
    dataset = data_file.dataset(data, saving.id_column, proof) if data else None
    saving.check(model, *dataset.inputs if dataset else ())
    old = None if updating.update is None else saving.to_update(updating.update)
    scale = _scale(points, odds, pdo)
    names = None if features is None else _names(features)

    from dotscore_cli.commands.import_.importers import ImportRequest
    from dotscore_cli.commands.import_.job import import_model

    with ExitStack() as stack:
        surveyed = rows = None
        if dataset is not None:
            from dotscore_cli.commands.init.survey import survey

            rows = stack.enter_context(dataset.rereadable())
            surveyed = survey(rows, partitions=True)
        request = ImportRequest(
            data_file.table(model, alone=dataset is None),
            surveyed,
            trust,
            names,
            link,
            scale,
            saving.id_column,
            saving.ignored,
            tuple(offset or ()),
            rows=rows,
            proof=proof,
            as_written=as_written,
        )
        imported = import_model(request)
    if old is None:
        saving.save(imported.schema, imported.notes)
    for assumption in imported.assumptions:
        tell(f"assumed: {assumption}")
    for warning in imported.warnings:
        tell(f"warning: {warning}")
    if scale and imported.schema.link == scale and (odds or 1) < 1:
        tell("warning: --odds is good to bad. If yours is bad to good, as scorecardpy's odds0 is, give its inverse.")
    if old is not None:
        return _update(old, updated(old, imported, updating))
    saving.suggest("explain", data, flags=data_file.flags if data else ())
    return DONE


def _update(old: SchemaFile, update: Update) -> int:
    from dotscore_cli.commands.diff.changes import changes
    from dotscore_cli.commands.diff.movement import Difference
    from dotscore_cli.commands.diff.report import diff_text

    if not update.report.errors and update.new.content != old.content:
        with open_output(old.path) as file:
            file.write(update.new.content)
    difference = Difference(old.path, "updated", changes(old.schema, update.new.schema), None)
    verdict = Gating().conclude(update.report, Form("text", partial(diff_text, difference, "text"), {}))
    for kept in update.kept:
        tell(f"kept: {kept}")
    if update.report.errors:
        tell(f"{old.path} was not changed.")
    else:
        tell_command("Next", "check", old.path)
    return verdict


def _names(text: str) -> tuple[str, ...]:
    """As a line of CSV, so that a name in quotes may hold a comma."""
    names = tuple(name.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row)
    if not names or not all(names):
        raise DotscoreError("--features has an empty name. List the names with commas between, as in age,income.")
    return names


def _scale(points: float | None, odds: float | None, pdo: float | None) -> "OwnLink | None":
    from dotscore_cli.schema.types import OwnLink

    if points is None and odds is None and pdo is None:
        return None
    if points is None or odds is None or pdo is None:
        raise DotscoreError("--points, --odds and --pdo go together, as in --points 600 --odds 50 --pdo 20.")
    if not all(map(math.isfinite, (points, odds, pdo))) or odds <= 0 or pdo == 0:
        raise DotscoreError("--points, --odds and --pdo must be finite, with --odds above 0 and --pdo other than 0.")
    return OwnLink(points, odds, pdo)
