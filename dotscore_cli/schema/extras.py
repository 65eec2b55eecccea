"""The optional libraries, and the one message for when they are not installed."""

from importlib import import_module
from typing import Literal

from dotscore_cli.schema.errors import DotscoreError

Extra = Literal["sklearn", "onnx", "spark"]

MODULES: dict[Extra, tuple[str, ...]] = {
    "sklearn": ("sklearn", "pandas", "skops"),
    "onnx": ("onnx", "onnxruntime"),
    "spark": ("pyspark", "pandas"),
}


def require_extra(extra: Extra, purpose: str) -> None:
    """`purpose` opens the message, as in "reading an ONNX model"."""
    for module in MODULES[extra]:
        try:
            import_module(module)
        except ModuleNotFoundError as error:
            raise DotscoreError(
                f"{purpose} needs the {extra} extra, and {error.name} is not installed. In your clone of dotscore, "
                f"run: uv tool install '.[{extra}]' (or, in an environment of your own: pip install '.[{extra}]')"
            ) from error
