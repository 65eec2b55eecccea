"""Turns a fitted scikit-learn model or pipeline into a schema."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from dotscore_cli.convert.columns import InputCell, ModelInput, first_layer, inputs_named, weighed
from dotscore_cli.convert.converted import Answers, Converted, Probes, schema_of
from dotscore_cli.convert.fold.entries import Weighed
from dotscore_cli.convert.sklearn.estimators import Head
from dotscore_cli.convert.sklearn.steps import PipelineStep, flattened, opened, traced
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import listed


def inputs_of(estimator: Any) -> tuple[int, list[str] | None]:
    """How many columns the model was trained on, and their names if it knows them."""
    steps, _ = opened(estimator)
    models = (*(step.model for step in flattened(estimator)), *(step.model for step in steps))
    first = next((model for model in models if hasattr(model, "n_features_in_")), None) or models[-1].estimator
    return first.n_features_in_, first.feature_names_in_.tolist() if hasattr(first, "feature_names_in_") else None


def convert_estimator(estimator: Any, names: Sequence[str] | None, name: str) -> Converted:
    count, trained = inputs_of(estimator)
    if trained is not None and names is not None and list(names) != trained:
        raise DotscoreError(f"the model was trained on {listed(trained)}, in that order, so it takes no other names.")
    sources, (steps, head) = inputs_named(count, trained or names), opened(estimator)

    def trace() -> tuple[list[Weighed], Floats]:
        if trained is None and any(source.single for source in sources):  # an array has one dtype
            for source in sources:
                source.single = True
        columns = traced(steps, list(map(InputCell, sources)))
        if len(columns) != len(head.weights):
            raise DotscoreError(f"the last step takes {len(head.weights)} columns, but is handed {len(columns)}.")
        return weighed(columns, head.weights, head.bias)

    first = first_layer(sources, trace)
    schema = schema_of(
        name, [s.name for s in sources], first, head.layers, head.link, head.classes, len(head.classes) == 2
    )
    return Converted(
        structs.replace(schema, decision=head.decision or schema.decision),
        "scikit-learn",
        partial(_run, estimator, steps, head, sources, named=trained is not None),
        head.notes,
        ranges={source.name: source.usual for source in sources if source.usual},
    )


def _run(
    estimator: Any, steps: list[PipelineStep], head: Head, sources: list[ModelInput], probes: Probes, *, named: bool
) -> Answers:
    rows = len(next(iter(probes.values())))
    frame = pd.DataFrame({source.name: _series(source.values(probes.get(source.name), rows)) for source in sources})

    def table() -> Any:
        """A fresh one each time, since a step with copy=False writes over it."""
        return frame.copy() if named else frame.to_numpy(copy=True)

    with warnings.catch_warnings(action="ignore"):  # of the unknown categories, which are there on purpose
        inputs = table()
        for step in steps:
            inputs = step.model.transform(inputs)
        scores, predicted = head.scores(inputs), estimator.predict(table())
        if any(source.single or source.rounded for source in sources):
            scores = scores.astype(np.float32)  # whatever it was widened to on the way
        if not head.classes:
            return Answers(scores, predicted if head.link else None, None)
        linked = None if head.link is None else estimator.predict_proba(table())[:, len(head.classes) == 2 :]
    return Answers(scores, linked, [str(label) for label in np.ravel(predicted)])


def _series(values: Any) -> Any:
    if isinstance(values, np.ndarray):  # far quicker than a Series, and a model may have thousands
        return values
    return pd.Series(values, dtype=None if all(isinstance(value, int | float) for value in values) else object)
