"""Small model files that describe a great deal are refused at a limit."""

import io
import zipfile

import numpy as np
import pytest
from importing import refusal, schema_from
from in_process import schema_of
from onnx import TensorProto, helper, numpy_helper

from dotscore_cli.convert.probes import probes_for
from dotscore_cli.core.model import Model

CONSTANTS = {"one": np.ones((1, 1), np.float32), "row": np.ones(2000, np.float32), "sizes": np.array([10**8])}
CONSTANTS["column"] = CONSTANTS["row"][:, None]
DOUBLE, WEIGH, RELU = ("Concat", "last", "last"), ("MatMul", "last", "one"), ("Relu", "last")


def chain(*steps):
    """Each step is an operator and its inputs, where `last` is the output of the step before."""
    nodes = []
    for index, (operator, *names) in enumerate(steps):
        inputs = [f"t{index}" if name == "last" else name for name in names]
        nodes.append(helper.make_node(operator, inputs, [f"t{index + 1}"], axis=1 if operator == "Concat" else None))
    first, last = (helper.make_tensor_value_info(f"t{at}", TensorProto.FLOAT, [None, 1]) for at in (0, len(steps)))
    constants = [numpy_helper.from_array(value, name) for name, value in CONSTANTS.items()]
    graph = helper.make_graph(nodes, "test", [first], [last], constants)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


@pytest.mark.parametrize(
    ("steps", "limit"),
    [
        ([DOUBLE] * 21, "1,000,000 columns"),
        ([("Split", "last", "sizes")], "1,000,000 columns"),
        ([WEIGH, *[DOUBLE] * 14], "10,000 outputs"),
        ([WEIGH, RELU] * 101, "100 layers"),
        ([WEIGH, *[DOUBLE] * 9, RELU, RELU], "weights"),
        ([("Add", "row", "column")], "3,000,000 weights"),
    ],
)
def test_a_graph_past_a_limit(steps, limit):
    message = refusal(chain(*steps), name="model.onnx", features=("a",))
    assert "past its limit" in message
    assert limit in message


def test_a_graph_of_a_hundred_layers_imports():
    assert len(schema_from(chain(*[WEIGH, RELU] * 99, WEIGH), name="model.onnx", features=("a",)).layers) == 99


@pytest.mark.parametrize(
    ("member", "filler", "millions"), [("schema.json", b" ", 68), ("schema.json", b"[],", 2), ("1.npy", b"\0", 269)]
)
def test_a_skops_file_past_a_limit(member, filler, millions):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, archive.open(member, "w") as out:
        for _ in range(millions):
            out.write(filler * 1_000_000)
    assert "unpacks to more than the limit" in refusal(file.getvalue(), name="model.skops")


def test_a_table_past_a_limit():
    assert "steps" in refusal(f"name,weight\n{'round(' * 30}x{')' * 30},2\n", link="identity")
    names = [f"c{place}" for place in range(24)]
    term, rows = ":".join(f"C({name}, Sum)[S.a]" for name in names), (names, "a" * 24, "b" * 24)
    data = "".join(f"{','.join(row)}\n" for row in rows)
    assert "100,000 levels" in refusal(f'name,weight\nIntercept,1\n"{term}",2\n', data, link="identity")


@pytest.mark.parametrize(("step", "count"), [("(t{0} + t{0}) / 2", 40), ("abs(t{0})", 600)])
def test_rows_are_made_up_for_steps_that_are_too_large_to_write_out(step, count):
    steps = [{"name": f"t{place + 1}", "value": step.format(place)} for place in range(count)]
    schema = schema_of(features=[{"name": "t0"}], terms=[*steps, {"value": f"log(t{count})", "weight": 1}])
    assert any(float(cell) > 0 for cell in probes_for(Model(schema), frozenset(), {})["t0"])
