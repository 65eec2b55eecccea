"""Turns an ONNX model into a schema."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, cast

import numpy as np
from onnx import TensorProto, helper

from dotscore_cli.convert.columns import InputCell, first_layer, inputs_named, weighed
from dotscore_cli.convert.converted import ONE_VS_REST, Converted, schema_of
from dotscore_cli.convert.fold.entries import Weighed, as_weight
from dotscore_cli.convert.onnx.graph import GraphOutputs, refuse_other_operators, trace_graph, with_whole_outputs
from dotscore_cli.convert.onnx.runtime import Feed, run_graph
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.types import Activation, Layer, LinkChoice
from dotscore_cli.schema.wording import quoted

INPUT_TYPES = (
    TensorProto.FLOAT,
    TensorProto.DOUBLE,
    TensorProto.INT32,
    TensorProto.INT64,
    TensorProto.STRING,
    TensorProto.BOOL,
)
LINKS: dict[str, LinkChoice | None] = {"identity": None, "sigmoid": "sigmoid", "softmax": "softmax", "exp": "exp"}
UNNAMED = "The graph does not name its outputs, so the classes are their positions."


def inputs_of(model: Any) -> tuple[int | None, list[str] | None]:
    """How many columns the graph takes, and their names if it has an input for each."""
    refuse_other_operators(model.graph)
    inputs = _inputs(model)
    widths = [_width(each) for each in inputs]
    if len(inputs) > 1 and 0 in widths:
        raise DotscoreError("the graph does not say how wide its inputs are. Export it with their shapes.")
    return sum(widths) or None, [each.name for each in inputs] if len(inputs) > 1 and max(widths) == 1 else None


def convert_graph(model: Any, names: Sequence[str] | None, name: str) -> Converted:
    sources, model = inputs_named(inputs_of(model)[0], names), with_whole_outputs(model)
    remaining, feeds = iter(sources), []
    for each in _inputs(model):
        own = list(islice(remaining, _width(each) or None))
        sizes = [size or 1 for size in _sizes(each)]
        kind = np.dtype(helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type))
        feeds.append(Feed(each.name, kind, tuple(sizes) if _width(each) else (1, len(own)), own))
        for source in own:
            source.single, source.takes_empty = kind == np.float32, kind.kind == "O"
            if kind.kind == "b":
                source.levels, source.lenient = {"False": False, "True": True}, False
    outcomes: list[GraphOutputs] = []

    def trace() -> tuple[list[Weighed], Floats]:
        outcomes.append(_simplest(trace_graph(model.graph, {f.name: [*map(InputCell, f.sources)] for f in feeds})))
        net = outcomes[-1].net
        return weighed(net.columns, net.layers[0].weights, net.layers[0].bias)

    first, outcome = first_layer(sources, trace), outcomes[-1]
    net = outcome.net
    layers = tuple(
        Layer(cast(Activation, layer.activation), tuple(map(as_weight, layer.weights)), as_weight(layer.bias))
        for layer in net.layers[1:]
    )
    link = None if net.shared else LINKS[net.activation]
    unnamed = tuple(map(str, range(net.width))) if net.width > 1 and not net.classes else ()
    return Converted(
        schema_of(
            name,
            [source.name for source in sources],
            first,
            layers,
            link,
            net.classes or unnamed,
            binary=net.width == 1,
        ),
        "ONNX Runtime",
        partial(run_graph, model, feeds, outcome, link is not None),
        (ONE_VS_REST,) if net.shared else (UNNAMED,) if unnamed else (),
        frozenset(source.name for feed in feeds if feed.kind.kind == "i" for source in feed.sources),
    )


def _simplest(outcome: GraphOutputs) -> GraphOutputs:
    net = outcome.net
    if net.activation in ("relu", "tanh") and outcome.output is not None:
        net = replace(net.closed().held_in(outcome.output), classes=net.classes)
    if net.activation not in LINKS:
        raise DotscoreError(f"the graph ends in {net.activation}, which is not one of a schema's links.")
    # A binary classifier stores −s beside s. The log-odds are s, and their difference would double them.
    if net.is_mirrored and net.classes and net.activation in ("identity", "sigmoid"):
        net = replace(net.taken([1]), classes=net.classes)
    return replace(outcome, net=net)


def _inputs(model: Any) -> list[Any]:
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = [each for each in model.graph.input if each.name not in constants]
    if not inputs:
        raise DotscoreError("the file holds no ONNX graph with an input. Export the model again.")
    for each in inputs:
        if each.type.tensor_type.elem_type not in INPUT_TYPES:
            raise DotscoreError(
                f"the input {quoted(each.name)} is no tensor of floats, doubles, integers, booleans or text."
            )
    return inputs


def _sizes(given: Any) -> list[int]:
    """With 0 for a size that is left open."""
    return [max(size.dim_value, 0) for size in given.type.tensor_type.shape.dim]


def _width(given: Any) -> int:
    """The columns in a row, or 0 if the graph does not say. A lone axis is a row, unless it is left open."""
    sizes = _sizes(given)
    return (sizes[0] or 1) if len(sizes) == 1 else math.prod(sizes[1:] or [0])
