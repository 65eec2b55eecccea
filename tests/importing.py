"""Imports a model and scores rows with the result, without starting a process."""

import runpy
from contextlib import ExitStack, chdir
from importlib.metadata import version

import pytest
from in_process import records, saved

from dotscore_cli.commands.import_.importers import ImportRequest
from dotscore_cli.commands.import_.job import import_model
from dotscore_cli.commands.init.survey import survey
from dotscore_cli.load.schema_file import parse_schema
from dotscore_cli.render.schema_yaml import schema_text
from dotscore_cli.schema.errors import DotscoreError


def can_fit(case):
    """Before 1.9, scikit-learn takes no splitter in a TargetEncoder, and fits a discriminant otherwise."""
    return not version("scikit-learn").startswith("1.8.") or case.name not in (
        "sklearn-ames-kaggle",
        "sklearn-iris-lda",
    )


def fitted_case(case):
    with chdir(case):
        return runpy.run_path("fit.py")["fit"]


def imported(model, data=None, name="model.csv", **request):
    """A table is taken as written, unless there is a `proof`."""
    request.setdefault("as_written", name.endswith(".csv") and "proof" not in request)
    with ExitStack() as stack:
        rows = None if data is None else stack.enter_context(saved(data))
        source = stack.enter_context(saved(model, name)).sources[0]
        return import_model(ImportRequest(source, rows and survey(rows), rows=rows, **request))


def schema_from(*arguments, **request):
    """As it loads from the file that would be written."""
    return parse_schema("schema.yaml", schema_text(imported(*arguments, **request).schema).encode()).schema


def refusal(*arguments, **request):
    with pytest.raises(DotscoreError) as caught:
        schema_from(*arguments, **request)
    return str(caught.value)


def scored(schema, data, column="score", **request):
    with saved(data) as source:
        return [record[column] for record in records(schema, source, **request)]


def score_or_none(schema, header, cell):
    """None where the row is a finding."""
    with saved(f"{header}\n{cell}\n", by_name=True) as source:
        rows = records(schema, source, rejected=[])
    return rows[0]["score"] if rows else None
