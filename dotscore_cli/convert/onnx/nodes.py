"""What each ONNX operator does to traced values. Shapes are not followed, since the proof runs the real graph."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from dotscore_cli.convert.onnx.arithmetic import (
    FUNCTIONS,
    activated,
    affine,
    arithmetic,
    normalised,
    product,
    reciprocal,
)
from dotscore_cli.convert.onnx.values import UNEXPRESSED, Label, Net, Total, Value
from dotscore_cli.convert.traced import Cell, Levels, StepError, Stepped, cell_of, imputed, key_of

ACTIVATIONS = {"Relu": "relu", "Sigmoid": "sigmoid", "Tanh": "tanh", "Softmax": "softmax", "Exp": "exp"}
POST_TRANSFORMS = {"NONE": "identity", "LOGISTIC": "sigmoid", "SOFTMAX": "softmax"}
RAW = " before post_transform"  # ends the name of a tensor that is added to the graph for the proof


@dataclass(frozen=True)
class Node:
    operator: str
    inputs: list[Any]
    outputs: list[str]
    settings: dict[str, Any]
    consumers: set[str]  # the operators that take its output

    @property
    def first(self) -> Any:
        return self.inputs[0]

    def numbers(self, key: str, default: float) -> Any:
        return np.array(self.settings.get(key) or [default], dtype=np.float64)

    def texts(self, *keys: str) -> list[Any]:
        return next((self.settings[key] for key in keys if self.settings.get(key)), [])


def _linear(node: Node, outputs: int) -> Net:
    transform = node.settings.get("post_transform", "NONE")
    if transform not in POST_TRANSFORMS:
        raise StepError(f"ends in {transform}, which is not one of a schema's links.")
    net = product(node.first, node.numbers("coefficients", 0).reshape(outputs, -1).T, node.numbers("intercepts", 0))
    return replace(net.held_in(node.outputs[-1] + RAW), activation=POST_TRANSFORMS[transform])


def _regressor(node: Node) -> Net:
    if (targets := node.settings.get("targets", 1)) > 1:
        raise StepError(f"predicts {targets} targets, and a schema's outputs are classes. Train one for each target.")
    return _linear(node, 1)


def _classifier(node: Node) -> tuple[Label, Net]:
    classes = _classes(node)
    net = _linear(node, len(node.settings.get("intercepts", classes)))
    return Label(net, classes), net


def _classes(node: Node) -> tuple[str, ...]:
    return tuple(map(str, node.texts("classlabels_strings", "classlabels_ints", "classlabels_int64s")))


def _gemm(node: Node) -> Net:
    weights, bias = node.inputs[1], node.inputs[2] if len(node.inputs) > 2 else 0.0
    if node.settings.get("transA") or not isinstance(weights, np.ndarray) or isinstance(bias, list | Net):
        raise StepError(UNEXPRESSED)
    weights = (weights.T if node.settings.get("transB") else weights).astype(np.float64)
    return product(node.first, weights * node.settings.get("alpha", 1), np.asarray(bias) * node.settings.get("beta", 1))


def _scaler(node: Node) -> Value:
    return affine(affine(node.first, 1, -node.numbers("offset", 0)), node.numbers("scale", 1), 0)


def _cast(node: Node) -> Value:
    value, kind = node.first, np.dtype(helper.tensor_dtype_to_np_dtype(node.settings["to"]))
    if isinstance(value, np.ndarray):
        return value.astype(kind)
    if isinstance(value, Total) and node.settings["to"] == TensorProto.BOOL:
        return np.array(True)
    if kind in (np.float32, np.float64) or isinstance(value, Label) or node.consumers == {"OneHotEncoder"}:
        return value  # type: ignore[no-any-return]
    raise StepError(f"rounds to {kind}, which a schema cannot express.")


def _concat(node: Node) -> Value:
    if all(isinstance(part, list) for part in node.inputs):
        return [column for part in node.inputs for column in part]
    if all(isinstance(part, Net) for part in node.inputs):
        return reduce(Net.beside, node.inputs)  # type: ignore[no-any-return]
    raise StepError("joins two branches, and a schema's layers form one chain.")


def _pick(value: Value, positions: Any) -> Value:
    match value, positions:
        case np.ndarray(), Label():
            return replace(positions, classes=tuple(map(str, value.ravel().tolist())))
        case list(), np.ndarray():
            return [value[position] for position in positions.ravel()]
        case Net(), np.ndarray():
            return value.taken(positions.ravel().tolist())
    raise StepError(UNEXPRESSED)


def _slice(node: Node) -> Value:
    if len(node.inputs) != 4 or node.inputs[3].tolist() not in ([1], [-1]):
        raise StepError(UNEXPRESSED)
    width = node.first.width if isinstance(node.first, Net) else len(node.first)
    return _pick(node.first, np.arange(width)[node.inputs[1].item() : node.inputs[2].item()])


def _imputer(node: Node) -> Value:
    code = node.settings.get("replaced_value_float", node.settings.get("replaced_value_int64", 0))
    fills = np.broadcast_to(node.texts("imputed_value_floats", "imputed_value_int64s"), len(_columns(node)))
    return [imputed(c, None if math.isnan(code) else code, v) for c, v in zip(node.first, fills.tolist(), strict=True)]


def _one_hot(node: Node) -> Value:
    outputs: list[Any] = []
    for column in _columns(node):
        if not isinstance(column, Cell) or column.operations:
            raise StepError("takes its categories from a column that has been changed. Give it the column as it is.")
        source, listed = cell_of(column).source, node.texts("cats_strings", "cats_int64s")
        source.known |= {key_of(category): category for category in listed}
        # skl2onnx writes the category of empty cells as the text nan.
        source.empty, source.takes_empty = "nan" if "nan" in listed else "", "cats_strings" in node.settings
        levels = Levels(tuple(None if c == "nan" else c for c in listed), bool(node.settings.get("zeros", 1)))
        outputs += [Stepped(column, levels, {slot: 1.0}) for slot in range(len(listed))]
    return outputs


def _columns(node: Node) -> list[Any]:
    if not isinstance(node.first, list):
        raise StepError(UNEXPRESSED)
    return node.first


def _net(node: Node, *activations: str) -> Net:
    if not isinstance(node.first, Net) or (activations and node.first.activation not in activations):
        raise StepError(UNEXPRESSED)
    return node.first


def _constant(node: Node) -> Any:
    if not isinstance(node.first, np.ndarray):
        raise StepError(UNEXPRESSED)
    return node.first


def _normalizer(node: Node) -> Net:
    if (norm := node.settings.get("norm", "MAX")) != "L1":
        raise StepError(f"divides a row by its {norm} norm, which a schema cannot express.")
    return normalised(node.first)


def _literal(node: Node) -> Any:
    (value,) = node.settings.values()
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.array(value)


def _reshape(node: Node) -> Any:
    return node.first.reshape(node.inputs[1]) if isinstance(node.first, np.ndarray) else node.first


OPERATORS: dict[str, Callable[[Node], Any]] = {
    "LinearRegressor": _regressor,
    "LinearClassifier": _classifier,
    "Gemm": _gemm,
    "MatMul": lambda node: product(node.first, node.inputs[1], 0.0),
    "Scaler": _scaler,
    "Imputer": _imputer,
    "OneHotEncoder": _one_hot,
    **dict.fromkeys(FUNCTIONS, lambda node: arithmetic(node.operator, *node.inputs)),
    **dict.fromkeys(ACTIVATIONS, lambda node: activated(node.first, ACTIVATIONS[node.operator])),
    "Neg": lambda node: affine(node.first, -1, 0),
    "Reciprocal": lambda node: reciprocal(node.first),
    "Normalizer": _normalizer,
    "Abs": lambda node: _net(node, "sigmoid", "softmax"),
    "ReduceSum": lambda node: Total(_net(node, "sigmoid", "softmax")),
    "ArgMax": lambda node: Label(_net(node), tuple(map(str, range(node.first.width)))),
    "ZipMap": lambda node: replace(_net(node), classes=_classes(node)),
    **dict.fromkeys(("ArrayFeatureExtractor", "Gather"), lambda node: _pick(*node.inputs)),
    "Slice": _slice,
    "Concat": _concat,
    "Cast": _cast,
    "Reshape": _reshape,
    **dict.fromkeys(("Identity", "Flatten", "Squeeze", "Unsqueeze"), lambda node: node.first),
    "Constant": _literal,
    "Not": lambda node: np.asarray(~_constant(node)),
    "Transpose": lambda node: _constant(node).transpose(node.settings.get("perm")),
}
