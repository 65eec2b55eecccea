"""Turns fitted statsmodels results into a schema."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dotscore_cli.convert.columns import inputs_named
from dotscore_cli.convert.converted import Answers, Probes
from dotscore_cli.convert.formula.design import ConvertedFit, Design, TermProduct, link_named, whole_columns
from dotscore_cli.convert.formula.factors import Columns, Factor
from dotscore_cli.convert.statsmodels.code import spelled
from dotscore_cli.convert.statsmodels.engines import engine_of
from dotscore_cli.convert.statsmodels.training import RebuiltError, Training, offset_on
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Name
from dotscore_cli.schema.types import LinkChoice
from dotscore_cli.schema.wording import listed

# Each kind's link, or None where its family has it.
KINDS: dict[str, str | None] = {
    **dict.fromkeys(("OLS", "WLS", "GLS", "GLSAR", "RLM", "QuantReg"), "identity"),
    **dict.fromkeys(("Poisson", "NegativeBinomial", "NegativeBinomialP", "GeneralizedPoisson", "PHReg"), "log"),
    "Logit": "logit",
    "Probit": "probit",
    "MNLogit": "softmax",
    "GLM": None,
    "GEE": None,
}
OUT_OF_REACH = {
    **dict.fromkeys(("OrderedModel", "OrdinalGEE"), "an ordinal model"),
    **dict.fromkeys(("MixedLM", "BinomialBayesMixedGLM", "PoissonBayesMixedGLM"), "a mixed model"),
    "GLMGam": "an additive model",
}


@dataclass(frozen=True)
class Inputs:
    """How a model gets its design matrix from the data."""

    products: Sequence[TermProduct]
    places: Sequence[int]  # of the model's columns among the products'
    frame: Any  # the training data, which has no rows if they were removed
    matrix: Callable[[Any], Any]


def column_names(results: Any) -> list[str]:
    """Those of the design matrix. Any further parameters, such as a dispersion, come after them."""
    model, count = results.model, len(results.params) - getattr(results.model, "k_extra", 0)
    lost = ["const" if place == model.data.const_idx else f"x{place}" for place in range(count)]  # by remove_data
    return list(model.exog_names or lost)[:count]


def unnamed_count(results: Any) -> int | None:
    """How many names a model that was fitted on arrays needs."""
    model, names = _model_of(results), column_names(results)
    is_named = hasattr(model, "formula") or isinstance(getattr(model.data, "orig_exog", None), pd.DataFrame | pd.Series)
    if all(re.fullmatch(r"const|\d+" if is_named else r"const|x\d+", str(name)) for name in names):
        return len(names) - (_constant_in(results) is not None)
    return None


def convert_results(
    results: Any, names: Sequence[str] | None, name: str, offsets: Sequence[str], rows: Callable[[], Any] | None
) -> ConvertedFit:
    """`rows` gives the user's data, which may hold an offset's columns."""
    model, columns = _model_of(results), Columns()
    if names is not None and unnamed_count(results) is None:
        raise DotscoreError("the model has its columns' names, so it takes no others.")
    inputs = _of_formula(results, columns) if hasattr(model, "formula") else _of_columns(results, names)
    fitted = np.asarray(results.params, dtype=np.float64).reshape(len(results.params), -1)[: len(inputs.places)]
    classes = tuple(map(str, model._ynames_map.values())) if type(model).__name__ == "MNLogit" else ()
    fitted = np.pad(fitted, ((0, 0), (bool(classes), 0)))  # the first class scores 0
    coefficients = np.zeros((sum(each.width for each in inputs.products), fitted.shape[1]))
    coefficients[inputs.places] = fitted
    training, frame = Training(model), inputs.frame
    target = getattr(getattr(model.data, "orig_endog", None), "name", None)
    known = [str(column) for column in (*frame, target) if column is not None]
    design = Design(columns, inputs.products, coefficients, (), known, _link(model), classes)
    frames = [frame, pd.DataFrame(rows())] if rows and training.offset() is not None else [frame]
    with_offsets = replace(design, offsets=training.proved_offsets(offsets, columns, frames))
    schema = with_offsets.schema(name)
    numbers = frame.filter([feature.name for feature in schema.features if feature.is_numeric]).select_dtypes("number")
    numbers = numbers.astype(np.float64).replace([-np.inf, np.inf], np.nan).dropna(axis=1, how="all")
    ranges = {str(name): (float(cells.min()), float(cells.max())) for name, cells in numbers.items()}
    if hasattr(model, "formula"):
        training.require_same(design.schema(name), frame, fitted)
    run = partial(_run, results, inputs, with_offsets, {f.name for f in schema.features if f.categories})
    targets = tuple(each for each in known if re.search(rf"(?<!\w){re.escape(each)}(?!\w)", str(model.endog_names)))
    return ConvertedFit(schema, "statsmodels", run, whole=whole_columns(schema), ranges=ranges, targets=targets)


def _model_of(results: Any) -> Any:
    if not hasattr(results, "params") or not hasattr(results, "model"):
        raise DotscoreError(f"this {type(results).__name__} is no result of statsmodels. Give what fit() returns.")
    kind = type(results.model)
    if kind.__name__ not in KINDS or not kind.__module__.startswith("statsmodels."):
        what, known = OUT_OF_REACH.get(kind.__name__, "a model of another kind"), listed([*KINDS], "or", most=20)
        raise DotscoreError(f"this is {what} ({kind.__name__}), and the importer takes only {known}.")
    if np.ndim(results.params) > 1 and kind.__name__ != "MNLogit":
        raise DotscoreError("the model has several responses, or one that is text. Fit one model for each number.")
    return results.model


def _link(model: Any) -> LinkChoice | None:
    if known := KINDS[type(model).__name__]:
        return link_named(known, None)
    link = model.family.link
    return link_named(type(link).__name__.lower(), getattr(link, "power", None))


def _constant_in(results: Any) -> int | None:
    """The place of the column of ones."""
    place, matrix = results.model.data.const_idx, results.model.exog
    if place is None:
        return None
    is_ones = column_names(results)[place] == "const" if matrix is None else (matrix[:, place] == 1).all()
    return int(place) if is_ones else None


def _of_formula(results: Any, columns: Columns) -> Inputs:
    data, own = results.model.data, column_names(results)
    frame = data.frame.to_pandas() if hasattr(data.frame, "to_pandas") else pd.DataFrame(data.frame)
    columns.held = lambda name: frame[name].unique() if name in frame else ()
    engine, built = engine_of(data.model_spec, frame, columns), list(data.model_spec.column_names)
    if not set(own) <= set(built):
        raise RebuiltError
    places = [built.index(name) for name in own]  # a model may drop some, as PHReg does the intercept
    return Inputs(list(engine.products()), places, frame, lambda rows: engine.matrix(rows).reindex(rows.index)[own])


def _of_columns(results: Any, names: Sequence[str] | None) -> Inputs:
    model, own, constant = results.model, [str(name) for name in column_names(results)], _constant_in(results)
    if (count := unnamed_count(results)) is not None:
        own = [source.name for source in inputs_named(count, names)]
        if constant is not None:
            own.insert(constant, "")
    if len(set(own)) < len(own):
        raise DotscoreError(f"two of the model's columns have one name, among {listed(own)}. Give each its own.")
    ones = None if constant is None else own[constant]
    products = [TermProduct(name, [] if name == ones else [Factor.of(Name(name))]) for name in own]
    frame = pd.DataFrame(model.exog, columns=own).drop(columns=[] if ones is None else [ones])
    return Inputs(products, list(range(len(own))), frame, lambda rows: rows.reindex(columns=own, fill_value=1.0))


def _run(results: Any, inputs: Inputs, design: Design, categorical: set[str], probes: Probes) -> Answers:
    frame = pd.DataFrame(
        {
            name: _levels(cells, inputs.frame.get(name)) if name in categorical else np.array(cells, dtype=np.float64)
            for name, cells in probes.items()
        }
    )
    offset = {"offset": offset_on(design.offsets, design.columns, frame)} if design.offsets else {}
    with warnings.catch_warnings(action="ignore"):
        predict = partial(results.predict, exog=np.asarray(inputs.matrix(frame), np.float64), transform=False, **offset)
        if type(results.model).__name__ == "PHReg":
            return Answers(predict(pred_type="lhr").predicted_values, predict(pred_type="hr").predicted_values, None)
        if KINDS[type(results.model).__name__] == "identity":
            return Answers(predict(), None, None)
        return Answers(np.asarray(predict(which="linear")), np.asarray(predict()), None)


def _levels(cells: Sequence[str | None], trained: Any) -> Any:
    """With the types that they had in training."""
    if trained is None:
        return cells
    values = {spelled(level): level for level in (*trained.unique(), *getattr(trained.dtype, "categories", ()))}
    unmet = float if trained.dtype.kind in "iuf" else str
    series = pd.Series([None if cell is None else values[cell] if cell in values else unmet(cell) for cell in cells])
    return series if series.dtype.kind in "biuf" else series.astype(object)
