"""Turns a model that R has saved into a schema."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import msgspec
import numpy as np
from msgspec import Struct

from dotscore_cli.convert.converted import Answers, Probes
from dotscore_cli.convert.formula.design import ConvertedFit, Design, TermProduct, link_named, whole_columns
from dotscore_cli.convert.formula.factors import partition
from dotscore_cli.convert.r.session import RError, RSession
from dotscore_cli.convert.r.variables import RVariables, Syntax, Variable
from dotscore_cli.convert.trees import joined
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import names_in
from dotscore_cli.schema.survey import Survey
from dotscore_cli.schema.types import Schema

Rows = Callable[[], Mapping[str, Sequence[str]]]
KINDS = "lm, aov, rlm, glm, glm.nb, multinom or coxph"
OUT_OF_REACH = {
    **dict.fromkeys(("polr", "clm"), "an ordinal model"),
    **dict.fromkeys(("lme", "lmerMod", "glmerMod", "glmmPQL", "glmmTMB"), "a mixed model"),
    **dict.fromkeys(("gam", "bam", "Gam"), "an additive model"),
    **dict.fromkeys(("rpart", "tree", "randomForest", "randomForest.formula", "ranger", "gbm"), "a model of trees"),
    "mlm": "a model of several responses",
    "coxph.penal": "a Cox model with penalised terms",
}
NO_STRATA = (
    "R centres a Cox model on the means of each stratum, and the file does not keep them. Fit it with "
    "coxph(…, model = TRUE), or pass the very rows that it was fitted on with --data."
)
UNORDERED = "The features are in the formula's order, since the model does not keep its data's. --data gives that."


class RTerm(Struct, frozen=True):
    label: str
    variables: tuple[int, ...] = ()
    full: tuple[bool, ...] = ()


class Stratum(Struct, frozen=True):
    labels: tuple[str, ...]  # one for each strata() in the formula
    center: float


class RModel(Struct, frozen=True):
    variables: tuple[Variable, ...]
    products: tuple[RTerm, ...]
    coefficients: list[list[float]]
    offsets: tuple[Syntax, ...]
    link: str
    power: float | None
    classes: tuple[str, ...]
    center: float
    strata: tuple[int, ...]  # the variables
    columns: tuple[str, ...]
    targets: tuple[str, ...]
    has_data: bool
    numbers: tuple[tuple[str, tuple[float, float]], ...]  # each column that is known to be numeric, with its range
    texts: tuple[tuple[str, tuple[str | None, ...]], ...]  # each that is known to be text, with its different cells


def convert_rds(r: RSession, path: str, name: str, data: Survey | None, rows: Rows | None) -> ConvertedFit:
    """`rows` gives the columns of the user's `data`."""
    kind, model = _described(r, path)
    ranges = dict(model.numbers)
    variables = RVariables(model.variables, list(ranges))
    texts = {column.name: column.levels or () for column in (data.columns if data else ())} | dict(model.texts)
    variables.columns.held = lambda name: texts.get(name, ())
    products = [
        TermProduct(
            term.label, [*map(variables.factor, (model.variables[index] for index in term.variables), term.full)]
        )
        for term in model.products
    ]
    if kind == "multinom" and model.offsets:
        raise DotscoreError("the model has an offset, which predict leaves out of a multinom. Fit it without.")
    centring, centers = _strata(r, model, variables, rows) if model.strata else (TermProduct("", ()), [model.center])
    coefficients = np.array(model.coefficients).reshape(len(model.coefficients), -1 if model.coefficients else 1)
    design = Design(
        columns=variables.columns,
        products=[*products, centring],
        coefficients=np.vstack([coefficients, -np.outer(centers, np.ones(coefficients.shape[1]))]),
        offsets=[variables.tree(offset) for offset in model.offsets],
        known=model.columns,
        link=link_named(model.link, model.power or {"inverse": -1, "1/mu^2": -2, "sqrt": 0.5}.get(model.link)),
        classes=model.classes,
    )
    schema = design.schema(name)
    run = partial(_run, r, schema)
    notes = () if model.has_data or rows else (UNORDERED,)
    return ConvertedFit(schema, "R", run, notes, whole=whole_columns(schema), ranges=ranges, targets=model.targets)


def _described(r: RSession, path: str) -> tuple[str, RModel]:
    try:
        reply = r.ask("described", path)
    except RError as error:
        raise DotscoreError(
            f"R cannot read the model ({error}). Give a fit that predict can use, from saveRDS."
        ) from error
    if "model" not in reply:
        what = OUT_OF_REACH.get(reply["kind"], "an object of another class")
        raise DotscoreError(f"this is {what} ({reply['kind']}), and the importer takes only a fit of {KINDS}.")
    return reply["kind"], msgspec.convert(reply["model"], RModel)


def _strata(r: RSession, model: RModel, variables: RVariables, rows: Rows | None) -> tuple[TermProduct, list[float]]:
    if not (found := r.ask("strata") or (rows and r.ask("strata", rows()))):
        raise DotscoreError(NO_STRATA)
    strata, nodes = msgspec.convert(found, list[Stratum]), [model.variables[index].syntax for index in model.strata]
    tests = [joined("and", [*map(variables.stratum, nodes, stratum.labels)]) for stratum in strata]
    complete = len(tests) == math.prod(len(variables.columns.levels[name]) for name in names_in(tests[0]))
    return TermProduct(" + ".join(node.text for node in nodes), [partition(tests, complete)]), [
        s.center for s in strata
    ]


def _run(r: RSession, schema: Schema, probes: Probes) -> Answers:
    levels = {feature.name: list(feature.categories or ()) for feature in schema.features}
    # R may read a decimal as the float beside the nearest one, which matters on the edge of a bin.
    cells = {
        name: [cell and float(cell).hex() for cell in column] if not levels[name] else column
        for name, column in probes.items()
    }
    scores, linked = (np.array(each, dtype=np.float64) for each in r.ask("predicted", cells, levels))
    return Answers(scores, linked, None)
