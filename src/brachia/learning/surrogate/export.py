"""Writes a surrogate as ONNX, and runs the file to see that it gives the same."""

import warnings
from importlib.util import find_spec
from os import PathLike
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import brachia
from brachia.errors import AnalysisError, InputError, ResultWarning
from brachia.formats.output import Inputs, whole_file
from brachia.learning.surrogate import rollouts
from brachia.learning.surrogate.states import State
from brachia.learning.surrogate.surrogate import Surrogate

_OPSET, _IR_VERSION = 18, 8
_TRIALS, _TRIAL_STEPS = 16, 10
_TOLERANCE = 1e-3  # of the range of each state


def export(surrogate: Surrogate, path: str | PathLike[str], inputs: Inputs) -> float:
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError("this needs ONNX: pip install 'brachia[onnx]'")
    from onnxruntime import InferenceSession

    content = _model(surrogate)
    x0 = surrogate.origin.states[:_TRIALS]
    u = surrogate.origin.controls[:_TRIALS, None].repeat(_TRIAL_STEPS, 1)
    feed = {"u": u.astype(np.float32), "x0": x0.astype(np.float32)}
    found, _ = InferenceSession(content, providers=["CPUExecutionProvider"]).run(None, feed)
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        expected = surrogate.predict(u, x0)
    departure = float((np.abs(found - expected) / (np.ptp(expected, axis=(0, 1)) + 0.01)).max())
    if not departure <= _TOLERANCE:
        raise AnalysisError(f"onnxruntime departs from the surrogate by {departure:.2g} of a range")
    with whole_file(path, inputs) as draft:
        draft.write_bytes(content)
    return departure


def _model(surrogate: Surrogate) -> bytes:
    """The start of a rollout, and then a Scan over its steps."""
    from onnx import checker, helper

    from brachia.learning.surrogate.translation import Graph, floats

    net = surrogate.network
    states, controls = len(surrogate.state_names), len(surrogate.control_names)
    (batch,) = jax.export.symbolic_shape("batch")

    def start(x0: Array) -> tuple[Array, ...]:
        return *rollouts.start(net, x0.T), surrogate.envelope.excess(x0.T), x0[:, None]

    def step(*arguments: Array) -> tuple[Array, ...]:
        *before, excess, u = arguments
        after, row = rollouts.step(net, State(*before), u.T)
        return *after, jnp.maximum(excess, surrogate.envelope.excess(row)), row.T

    shaped: Any = jax.ShapeDtypeStruct
    graph, body = Graph("start", "x0"), Graph("step", "x0")
    x0, u = (shaped((batch, size), np.float32) for size in (states, controls))
    *carried, first = graph.trace(start, {"x0": x0})
    shapes = [*jax.eval_shape(start, x0)[:-1], u]
    arguments = {f"step_input_{index}": shape for index, shape in enumerate(shapes)}
    results = body.trace(step, arguments)
    scan = helper.make_graph(body.nodes, "step", [*map(floats, arguments)], [*map(floats, results)])

    finals = [f"final_{index}" for index in range(len(carried) - 1)]
    axes: Any = {"num_scan_inputs": 1, "scan_input_axes": [1], "scan_output_axes": [1]}
    graph.nodes += [
        helper.make_node("Scan", [*carried, "u"], [*finals, "excess", "later"], body=scan, **axes),
        helper.make_node("Concat", [first, "later"], ["states"], axis=1),
    ]
    whole = helper.make_graph(
        graph.nodes,
        "surrogate",
        [floats("u", ["batch", "step", controls]), floats("x0", ["batch", states])],
        [floats("states", ["batch", "row", states]), floats("excess", ["batch"])],
    )
    model = helper.make_model(
        whole,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="brachia",
        producer_version=brachia.__version__,
    )
    names = {"states": surrogate.state_names, "controls": surrogate.control_names}
    facts = {"model": surrogate.origin.name, "dt": str(surrogate.dt)}
    helper.set_model_props(model, facts | {key: "\n".join(each) for key, each in names.items()})
    checker.check_model(model)
    return bytes(model.SerializeToString())
