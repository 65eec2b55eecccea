"""Holds a schema, and the offset that the user names, to the rows on which a model was fitted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dotscore_cli.convert.formula.design import Design
from dotscore_cli.convert.formula.factors import Columns
from dotscore_cli.convert.statsmodels.code import spelled
from dotscore_cli.core.arrays import Floats
from dotscore_cli.core.model import Model
from dotscore_cli.core.values import Values
from dotscore_cli.schema.errors import DotscoreError, SchemaError
from dotscore_cli.schema.expression import Expression, Name, call, names_in, written
from dotscore_cli.schema.parse import ExpressionError, parse
from dotscore_cli.schema.types import Schema
from dotscore_cli.schema.validate import validate
from dotscore_cli.schema.wording import apart, flag, quoted

SINGLE = 1e-6  # statsmodels computes with a float32 column in single precision
OFFSET = flag("offset")


class RebuiltError(DotscoreError):
    def __init__(self) -> None:
        super().__init__(
            "the formula no longer gives the model's own scores on its training rows. Their frame has been changed "
            "since the fit, or it computes on integers or on empty cells. Fit it again on floats with no gaps, and "
            "save the results at once."
        )


def scores_on(schema: Schema, frame: Any) -> Floats:
    model, categories = Model(schema), {}
    for index in model.contract.categorical:
        column, (codes, levels) = model.columns[index], pd.factorize(frame[schema.names[index]])
        matches = schema.features[index].category_index.matches
        slots = [(*matches(spelled(level)), column.unknown_slot)[0] for level in levels]
        categories[index] = np.array([*slots, column.empty_slot])[codes]
    cells = (pd.to_numeric(frame[schema.names[index]], errors="coerce") for index in model.contract.numeric)
    numbers = np.array([each.to_numpy(np.float64, na_value=np.nan) for each in cells]).reshape(-1, len(frame))
    return model.score(Values(numbers, categories)).scores


@dataclass(frozen=True)
class Training:
    model: Any

    def rows_of(self, frame: Any) -> Any | None:
        """Less those that the model left out. None where they cannot be the training rows."""
        data, count = self.model.data, len(self.model.data.orig_exog)
        if len(frame) != count:
            frame = frame.iloc[~np.isin(np.arange(len(frame)), getattr(data, "missing_row_idx", None) or [])]
        if len(frame) != count and data.row_labels is not None:
            with suppress(KeyError):
                frame = frame.loc[data.row_labels]
        return frame if len(frame) == count else None

    def offset(self) -> Floats | None:
        """The sum of the offset and the logarithm of the exposure, which is how statsmodels keeps that."""
        from statsmodels.discrete.discrete_model import DiscreteModel

        kept, arrays = vars(self.model), []
        for name in ("offset", "exposure"):
            was_removed = self.model.exog is None and isinstance(self.model, DiscreteModel) and name in kept
            if self.model.exog is None and (was_removed or kept.get(f"_has_{name}") or kept.get(name) is not None):
                problem = f"the model has an {name}, and its data has been removed, so that cannot be proved"
                raise DotscoreError(f"{problem}. Save the results without remove_data.")
            if kept.get(name) is not None:
                arrays.append(np.broadcast_to(np.ravel(kept[name]).astype(np.float64), len(self.model.exog)))
        return np.sum(arrays, axis=0) if np.any(arrays) else None

    def require_same(self, schema: Schema, frame: Any, coefficients: Floats) -> None:
        """Loading takes a formula's constants from the frame anew, and so its predict too would be wrong."""
        matrix, rows = np.asarray(self.model.data.orig_exog, dtype=np.float64), self.rows_of(frame)
        allowed = 10 * SINGLE * (np.abs(matrix) @ np.abs(coefficients)).max()
        if rows is None or not (np.abs(scores_on(schema, rows) - matrix @ coefficients) <= allowed).all():
            raise RebuiltError

    def proved_offsets(self, texts: Sequence[str], columns: Columns, frames: Sequence[Any]) -> list[Expression]:
        """`frames` may each hold the training rows."""
        offset, trees = self.offset(), [_parsed(text) for text in texts]
        if offset is None:
            if trees:
                raise DotscoreError("the model has no offset or exposure. Leave out " + OFFSET + ".")
            return []
        candidates = [rows for frame in frames if (rows := self.rows_of(frame)) is not None]
        if not trees:
            raise DotscoreError(
                "the model has an offset or an exposure, which statsmodels keeps only as numbers, and leaves out of "
                "new predictions. " + _advice(offset, candidates)
            )
        names = [name for tree in trees for name in names_in(tree)]
        if (rows := next((rows for rows in candidates if set(names) <= set(rows)), None)) is None:
            absent = next((name for name in names if not any(name in rows for rows in candidates)), names[0])
            problem = f" reads {quoted(absent)}, which is no column of the training rows. Correct it, or pass the very "
            raise DotscoreError(OFFSET + problem + "rows that the model was fitted on with " + flag("data") + ".")
        ours = offset_on(trees, columns, rows)
        for row in np.flatnonzero(~np.isclose(ours, offset, rtol=SINGLE, atol=SINGLE))[:1]:
            given, kept = apart(ours[row], offset[row])
            problem = f" gives {given} on training row {row + 1}, where the model has {kept}. "
            raise DotscoreError(OFFSET + problem + _advice(offset, candidates))
        return trees


def offset_on(trees: Sequence[Expression], columns: Columns, frame: Any) -> Floats:
    schema = Design(columns, (), np.zeros((0, 1)), trees).schema("offset")
    try:
        validate(schema)
    except SchemaError as error:
        raise DotscoreError(OFFSET + f": {error}") from error
    return scores_on(schema, frame)[:, 0]


def _parsed(text: str) -> Expression:
    try:
        return parse(text)
    except ExpressionError as error:
        raise DotscoreError("in " + OFFSET + f", {error.marked(text)}") from error


@np.errstate(all="ignore")
def _advice(offset: Floats, frames: Sequence[Any]) -> str:
    for name, cells in (column for frame in frames for column in frame.items()):
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        for tree, values in ((call("log", Name(str(name))), np.log(numbers)), (Name(str(name)), numbers)):
            if np.allclose(values, offset, rtol=SINGLE, atol=SINGLE):
                return "On the training rows it is " + written(tree) + ". Pass " + flag("offset", [written(tree)]) + "."
    return "Say what it is, as in " + flag("offset", ["log(years)"]) + " for an exposure of years."
