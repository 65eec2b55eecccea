"""What each of scikit-learn's transformers does to the columns that it is given."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dotscore_cli.convert.columns import (
    Column,
    Derived,
    InputCell,
    StepError,
    applied,
    binned,
    blended,
    cast_to,
    equals,
    flagged,
    imputed,
    is_empty,
    reaches,
    usually,
)
from dotscore_cli.convert.levels import Levels, is_single, seem_single
from dotscore_cli.convert.sklearn.curves import function_applied, powered, spline_basis
from dotscore_cli.convert.trees import TRUE, Scaled, joined
from dotscore_cli.schema.expression import call

Transformer = Callable[[Any, list[Column]], list[Column]]


def _each(columns: list[Column], function: str, numbers: Any) -> list[Column]:
    if numbers is None:
        return columns
    return [applied(column, function, number) for column, number in zip(columns, numbers.tolist(), strict=True)]


def _standard(step: Any, columns: list[Column]) -> list[Column]:
    for column, mean, scale in zip(columns, step.mean_, step.scale_, strict=True) if step.with_std else ():
        if isinstance(column, InputCell) and not column.is_bare and Scaled.of(column.tree).core != column.raw:
            usually(column, mean - scale, mean + scale / 2)
    return _each(_each(columns, "-", step.mean_ if step.with_mean else None), "/", step.scale_)


def _robust(step: Any, columns: list[Column]) -> list[Column]:
    for column, median in zip(columns, step.center_.tolist(), strict=True) if step.with_centering else ():
        if isinstance(column, InputCell) and column.is_bare:
            _note_widened(column, [median])
    return _each(_each(columns, "-", step.center_), "/", step.scale_)


def _max_abs(step: Any, columns: list[Column]) -> list[Column]:
    return _clipped(step, _each(columns, "/", step.scale_), -1, 1)


def _min_max(step: Any, columns: list[Column]) -> list[Column]:
    return _clipped(step, _each(_each(columns, "*", step.scale_), "+", step.min_), *step.feature_range)


def _clipped(step: Any, columns: list[Column], low: float, high: float) -> list[Column]:
    return [applied(column, "clip", low, high) for column in columns] if getattr(step, "clip", False) else columns


def _power(step: Any, columns: list[Column]) -> list[Column]:
    columns = [powered(column, step, power) for column, power in zip(columns, step.lambdas_, strict=True)]
    return _standard(step._scaler, columns) if step.standardize else columns


def _code(step: Any, columns: list[Column]) -> Any:
    """What an imputer replaces, or None if that is an empty cell."""
    if not is_empty(step.missing_values) and step.missing_values != "":
        return step.missing_values
    for column in columns:
        if isinstance(column, InputCell) and column.fill is None:
            column.source.empty = step.missing_values
    return None


def _imputer(step: Any, columns: list[Column]) -> list[Column]:
    code = _code(step, columns)
    kept = [index for index, value in enumerate(step.statistics_) if step.keep_empty_features or value == value]
    fills = step.statistics_[kept].astype(getattr(step, "_fill_dtype", step.statistics_.dtype)).tolist()
    flags = _gaps(step.indicator_, columns) if step.add_indicator else []
    return [*(imputed(columns[index], code, fill) for index, fill in zip(kept, fills, strict=True)), *flags]


def _gaps(step: Any, columns: list[Column]) -> list[Column]:
    code = _code(step, columns)
    return [flagged(columns[index], code) for index in step.features_]


def _levels(step: Any, columns: list[Column]) -> Iterator[tuple[int, Levels]]:
    for index, (column, categories) in enumerate(zip(columns, step.categories_, strict=True)):
        if categories.dtype == np.float32 and isinstance(column, InputCell):
            column.source.single = True
        yield index, Levels(column, categories, lenient=getattr(step, "handle_unknown", "ignore") != "error")


def _groups(step: Any, index: int) -> list[list[int]]:
    """The slots that an encoder tells apart. Infrequent categories share the last, which unknown ones may join."""
    count = len(step.categories_[index])
    infrequent = step._infrequent_indices[index] if step._infrequent_enabled else None
    rare = set() if infrequent is None else set(infrequent.tolist())
    groups = [[slot] for slot in range(count) if slot not in rare]
    if rare:
        groups.append([*sorted(rare), *([count] if step.handle_unknown in ("infrequent_if_exist", "warn") else [])])
    return groups


def _one_hot(step: Any, columns: list[Column]) -> list[Column]:
    return [
        levels.indicator(group)
        for index, levels in _levels(step, columns)
        for group in _groups(step, index)
        if step.drop_idx_ is None or step.drop_idx_[index] not in group
    ]


def _ordinal(step: Any, columns: list[Column]) -> list[Column]:
    outputs = []
    for index, levels in _levels(step, columns):
        numbers, missing = (
            np.full(levels.unknown + 1, step.encoded_missing_value, float),
            step._missing_indices.get(index),
        )
        for number, group in enumerate(group for group in _groups(step, index) if group != [missing]):
            numbers[group] = number
        numbers[-1] = step.unknown_value if step.handle_unknown == "use_encoded_value" else math.nan
        outputs.append(levels.numbered(numbers.tolist()))
    return outputs


def _target(step: Any, columns: list[Column]) -> list[Column]:
    means = np.ravel(step.target_mean_).tolist()  # one for each class, where there are more than two
    return [
        levels.numbered([*step.encodings_[index * len(means) + place].tolist(), mean])
        for index, levels in _levels(step, columns)
        for place, mean in enumerate(means)
    ]


def _discretizer(step: Any, columns: list[Column]) -> list[Column]:
    _note_precision(step, columns)
    outputs: list[Column] = []
    for column, edges in zip(columns, step.bin_edges_, strict=True):
        given = column if step.dtype != np.float32 else cast_to(column, np.float32)
        bins = binned([reaches(given, edge) for edge in edges[1:-1].tolist()])
        outputs += [bins] if step.encode == "ordinal" else [Derived(equals(bins, [n])) for n in range(len(edges) - 1)]
    return outputs


def _note_precision(step: Any, columns: list[Column]) -> None:
    """Bins may not keep the dtype of their training, but their outer edges are values from it."""
    edges = [its[np.isfinite(its)].tolist() for its in step.bin_edges_]
    is_narrow = all(is_single(end) for its in edges for end in (*its[:1], *its[-1:])) and any(map(seem_single, edges))
    is_narrow |= step.dtype is None and step.encode != "ordinal" and step._encoder.dtype == np.float32
    for column, its in zip(columns, edges, strict=True):
        if isinstance(column, InputCell) and is_narrow and column.run(np.ones(1)).dtype == np.float64:
            column.source.single = True
        elif isinstance(column, InputCell):
            _note_widened(column, [*its[:2], *its[-2:]])
        elif is_narrow and not all(map(float.is_integer, its)):
            raise StepError("cuts a column that was computed in single precision. Train it on float64.")


def _note_widened(column: InputCell, values: list[float]) -> None:
    """A column of single precision among others is widened, which shows in values that a step took from it."""
    cells = values if column.is_bare else [cell for cell in map(column.crossing, values) if cell is not None]
    column.source.rounded |= seem_single(cells, 1e-13)


def _binarizer(step: Any, columns: list[Column]) -> list[Column]:
    def threshold(column: Column) -> float:
        """NumPy rounds it to the column's precision."""
        return float(
            column.run(np.ones(1)).dtype.type(step.threshold) if isinstance(column, InputCell) else step.threshold
        )

    return [Derived(reaches(column, threshold(column), strictly=True)) for column in columns]


def _polynomial(step: Any, columns: list[Column]) -> list[Column]:
    outputs: list[Column] = []
    for powers in step.powers_:
        used = [(columns[index], int(powers[index])) for index in np.flatnonzero(powers)]
        factors = [column.tree if power == 1 else call("**", column.tree, power) for column, power in used]
        outputs.append(used[0][0] if powers.sum() == 1 else Derived(joined("*", factors or [TRUE])))
    return outputs


def _splines(step: Any, columns: list[Column]) -> list[Column]:
    bases = (spline_basis(step, index, column) for index, column in enumerate(columns))
    return [column for basis in bases for column in (basis if step.include_bias else basis[:-1])]


def _function(step: Any, columns: list[Column]) -> list[Column]:
    """A ColumnTransformer stores "passthrough" as one of these, with no function."""
    return [function_applied(column, step.func, step.kw_args) for column in columns]


def _centred(columns: list[Column], mean: Any, matrix: Any) -> list[Column]:
    return blended(columns, matrix, -np.ravel(mean).astype(np.float64) @ matrix)


def _principal(step: Any, columns: list[Column]) -> list[Column]:
    scales = np.sqrt(step.explained_variance_) if step.whiten else np.ones(1)
    return _centred(columns, step.mean_, step.components_.T / np.maximum(scales, np.finfo(scales.dtype).eps))


def _discriminant(step: Any, columns: list[Column]) -> list[Column]:
    return _centred(columns, getattr(step, "xbar_", np.zeros(len(columns))), step.scalings_[:, : step._max_components])


def _selector(step: Any, columns: list[Column]) -> list[Column]:
    return [columns[index] for index in step.get_support(indices=True)]


SELECTORS = """
    SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe GenericUnivariateSelect VarianceThreshold
    SelectFromModel RFE RFECV SequentialFeatureSelector
""".split()  # noqa: SIM905
PARTIAL_LEAST_SQUARES = ("PLSRegression", "PLSCanonical", "CCA")
TRANSFORMERS: dict[str, Transformer] = {
    "StandardScaler": _standard,
    "MinMaxScaler": _min_max,
    "RobustScaler": _robust,
    "MaxAbsScaler": _max_abs,
    "PowerTransformer": _power,
    "SimpleImputer": _imputer,
    "MissingIndicator": _gaps,
    "OneHotEncoder": _one_hot,
    "OrdinalEncoder": _ordinal,
    "TargetEncoder": _target,
    "KBinsDiscretizer": _discretizer,
    "Binarizer": _binarizer,
    "PolynomialFeatures": _polynomial,
    "SplineTransformer": _splines,
    "FunctionTransformer": _function,
    **dict.fromkeys(("PCA", "IncrementalPCA"), _principal),
    "TruncatedSVD": lambda step, columns: blended(columns, step.components_.T),
    "LinearDiscriminantAnalysis": _discriminant,
    **dict.fromkeys(
        PARTIAL_LEAST_SQUARES,
        lambda step, columns: _centred(columns, step._x_mean, step.x_rotations_ / step._x_std[:, None]),
    ),
    **dict.fromkeys(SELECTORS, _selector),
}
