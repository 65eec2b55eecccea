"""Imports a scikit-learn model."""

from collections.abc import Sequence
from typing import Any

from dotscore_cli.jobs.proof import proven
from dotscore_cli.schema.extras import require_extra
from dotscore_cli.schema.types import Schema


def schema_of_estimator(estimator: Any, names: Sequence[str] | None = None, name: str = "model") -> Schema:
    """A schema proved to score as a fitted model or pipeline does. One that was trained on arrays needs `names`."""
    require_extra("sklearn", "converting a scikit-learn model")
    from dotscore_cli.convert.sklearn_model import convert_estimator

    return proven(convert_estimator(estimator, names, name))
