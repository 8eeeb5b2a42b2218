"""From JAX's primitives to ONNX's operators, so that the network is written only once.

It knows the primitives that the forward model uses. A shape may hold one symbol, the batch size.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import count, pairwise
from string import ascii_letters
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from brachia.errors import AnalysisError

Value = str | np.ndarray
"""The name of a node's output, or a constant."""

_SAME_NAME = (
    "abs",
    "add",
    "atan",
    "cos",
    "div",
    "exp",
    "log",
    "max",
    "min",
    "mul",
    "neg",
    "sin",
    "sqrt",
    "sub",
    "tanh",
)
_ELEMENTWISE = {name: name.title() for name in _SAME_NAME}
_ELEMENTWISE |= {"eq": "Equal", "ge": "GreaterOrEqual", "gt": "Greater", "lt": "Less"}
_ELEMENTWISE |= {"stop_gradient": "Identity", "add_any": "Add"}
_REDUCTIONS = {"reduce_sum": "ReduceSum", "reduce_max": "ReduceMax"}


def floats(name: str, shape: Sequence[int | str] | None = None) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


class Graph:
    """A list of nodes. The batch size is the length of the array named `batched`."""

    def __init__(self, prefix: str, batched: str) -> None:
        self.nodes: list[NodeProto] = []
        self._names = (f"{prefix}_{number}" for number in count())
        self._batch = self._add("Shape", batched, end=1)

    def trace(self, function: Callable[..., Any], arguments: Mapping[str, Any]) -> list[str]:
        """Add `function` of the named arguments, given their shapes. Names its results."""
        results = self._run(jax.make_jaxpr(function)(*arguments.values()), list(arguments))
        return [self._add("Identity", each) for each in results]

    def _run(self, program: Any, arguments: Sequence[Value]) -> list[Value]:
        jaxpr = program.jaxpr
        given = [*map(np.asarray, program.consts), *arguments]
        known = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))

        def read(atom: Any) -> Any:
            is_literal: Any = isinstance(atom, Literal)
            return np.asarray(atom.val, atom.aval.dtype) if is_literal else known[atom]

        for equation in jaxpr.eqns:
            inputs = list(map(read, equation.invars))
            if called := equation.params.get("jaxpr") or equation.params.get("call_jaxpr"):
                outputs = self._run(called, inputs)
            elif equation.primitive.name == "split":
                ends = np.cumsum([0, *equation.params["sizes"]])[:, None]
                axis = self._ints([equation.params["axis"]])
                outputs = [self._add("Slice", inputs[0], *pair, axis) for pair in pairwise(ends)]
            elif equation.primitive.name == "unstack":
                places = np.arange(len(equation.outvars))
                axis = equation.params["axis"]
                outputs = [self._add("Gather", inputs[0], np.array(i), axis=axis) for i in places]
            else:
                outputs = [self._translate(equation, inputs)]
            known.update(zip(equation.outvars, outputs, strict=True))
        return list(map(read, jaxpr.outvars))

    def _translate(self, equation: Any, inputs: list[Value]) -> Value:
        name, params, result = equation.primitive.name, equation.params, equation.outvars[0].aval
        shapes = [atom.aval.shape for atom in equation.invars]
        if not any(isinstance(each, str) for each in inputs) and _is_fixed(result.shape):
            return np.asarray(equation.primitive.bind(*inputs, **params))
        if name in _ELEMENTWISE:
            return self._add(_ELEMENTWISE[name], *inputs)
        if name in _REDUCTIONS:
            return self._add(_REDUCTIONS[name], *inputs, self._ints(params["axes"]), keepdims=0)
        match name:
            case "rsqrt":
                return self._add("Reciprocal", self._add("Sqrt", *inputs))
            case "integer_pow" | "square":
                return self._add("Pow", *inputs, np.asarray(params.get("y", 2), result.dtype))
            case "select_n":
                return self._add("Where", inputs[0], inputs[2], inputs[1])
            case "convert_element_type":
                return self._add("Cast", *inputs, to=helper.np_dtype_to_tensor_dtype(result.dtype))
            case "transpose":
                return self._add("Transpose", *inputs, perm=params["permutation"])
            case "concatenate":
                return self._add("Concat", *inputs, axis=params["dimension"])
            case "stack":
                axis = self._ints([params["axis"]])
                layers = [self._add("Unsqueeze", each, axis) for each in inputs]
                return self._add("Concat", *layers, axis=params["axis"])
            case "reshape" | "squeeze":
                return self._add("Reshape", inputs[0], self._ints(result.shape), allowzero=1)
            case "broadcast_in_dim":
                kept = dict(zip(params["broadcast_dimensions"], shapes[0], strict=True))
                padded = self._ints([kept.get(axis, 1) for axis in range(result.ndim)])
                lined_up = self._add("Reshape", inputs[0], padded, allowzero=1)
                return self._add("Expand", lined_up, self._ints(result.shape))
            case "pad":
                low, high, _ = zip(*params["padding_config"], strict=True)
                return self._add("Pad", inputs[0], self._ints([*low, *high]), inputs[1])
            case "slice":
                ends = params["start_indices"], params["limit_indices"]
                return self._add("Slice", inputs[0], *map(self._ints, ends))
            case "gather" if len(shapes[1]) == 1:  # how JAX slices a symbolic shape
                axes, sizes = params["dimension_numbers"].start_index_map, params["slice_sizes"]
                starts = np.asarray(inputs[1]).tolist()
                firsts = [dict(zip(axes, starts, strict=True)).get(i, 0) for i in range(len(sizes))]
                ends = firsts, [first + size for first, size in zip(firsts, sizes, strict=True)]
                part = self._add("Slice", inputs[0], *map(self._ints, ends))
                return self._add("Reshape", part, self._ints(result.shape), allowzero=1)
            case "gather":  # of whole rows
                rows = self._add("Squeeze", inputs[1], self._ints([-1]))
                return self._add("Gather", inputs[0], rows)
            case "dot_general":
                formula = _einsum(params["dimension_numbers"], *map(len, shapes))
                return self._add("Einsum", *inputs, equation=formula)
        raise AnalysisError(f"cannot export with JAX {jax.__version__}, which uses {name!r}")

    def _add(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        names = [
            each
            if isinstance(each, str)
            else self._add("Constant", value=numpy_helper.from_array(each))
            for each in inputs
        ]
        name = next(self._names)  # ONNX Runtime names the nodes that it fuses after theirs
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def _ints(self, values: Sequence[Any]) -> Value:
        if _is_fixed(values):
            return np.array(values, np.int64)
        parts = [self._ints([each]) if _is_fixed([each]) else self._batch for each in values]
        return self._add("Concat", *parts, axis=0)


def _is_fixed(shape: Sequence[Any]) -> bool:
    return not any(map(jax.export.is_symbolic_dim, shape))


def _einsum(dimension_numbers: Any, left_rank: int, right_rank: int) -> str:
    (left_sums, right_sums), (left_batch, right_batch) = dimension_numbers
    left, right = ascii_letters[:left_rank], list(ascii_letters[left_rank:][:right_rank])
    for mine, theirs in zip([*left_sums, *left_batch], [*right_sums, *right_batch], strict=True):
        right[theirs] = left[mine]
    alone = [letter for letter in [*left, *right] if (letter in left) != (letter in right)]
    return f"{left},{''.join(right)}->{''.join([*(left[axis] for axis in left_batch), *alone])}"
