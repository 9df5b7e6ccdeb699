"""Building an ONNX graph with Python's operators. A graph is also an `ops` back end for the formulas.

All that is built runs in a loop over blocks of rows, so that a large batch needs no large kernel matrix.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from scipy import sparse

from kerceptron._runtime.errors import import_extra
from kerceptron._runtime.version import __version__

OPSET = 18
DATE_UNIT = "days since 1970-01-01"
_IR_VERSION, _OPSETS = 8, {"": OPSET, "ai.onnx.ml": 2}
_OUTPUT_NAMES = ("prediction", "scores", "probabilities", "features")
_MOST_BYTES = 2**31 - 2**24  # Protocol buffers end at 2 GB.
_BLOCK_VALUES, _MOST_BLOCK_ROWS = 2**19, 4096


def _operator(op: str, *, reflected: bool = False) -> Any:
    def method(self: "Value", other: Any) -> "Value":
        return self.graph.node(op, other, self) if reflected else self.graph.node(op, self, other)

    return method


@dataclass(eq=False)
class Value:
    """A tensor in a graph. One that is to be an output states its `dtype` and the `shape` of a row."""

    graph: "Graph"
    name: str
    dtype: str = "float64"
    shape: tuple[int, ...] = ()

    __array_ufunc__ = None  # So that an array on the left comes to the reflected operators.
    __add__, __radd__ = _operator("Add"), _operator("Add", reflected=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", reflected=True)
    __matmul__ = _operator("MatMul")
    __ge__, __gt__ = _operator("GreaterOrEqual"), _operator("Greater")

    def __neg__(self) -> "Value":
        return self.then("Neg")

    def then(self, op: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.node(op, self, *others, **attributes)

    def reduce(self, op: str, axis: int, *, keep: bool = True) -> "Value":
        return self.then(f"Reduce{op}", np.array([axis]), keepdims=int(keep))

    def columns(self, places: Any) -> "Value":
        return self.then("Gather", np.asarray(places, np.int64), axis=1)

    def with_axis(self, axis: int) -> "Value":
        return self.then("Unsqueeze", np.array([axis]))

    def cast(self, dtype: str = "float64") -> "Value":
        return self.then("Cast", to=self.graph.element_type(dtype))

    def is_each_of(self, count: int) -> "Value":
        """Return the one-hot booleans of whole numbers below `count`, given on a last axis of length 1."""
        return self.then("Equal", np.arange(count, dtype=np.int64))

    def looked_up(self, table: Mapping[str, Any], default: str | int) -> "Value":
        """Return the text or the whole number that the table has for each of these strings."""
        kind = "string" if isinstance(default, str) else "int64"
        answers = {f"values_{kind}s": list(table.values()) or [default], f"default_{kind}": default}
        return self.then("LabelEncoder", domain="ai.onnx.ml", keys_strings=list(table) or [""], **answers)

    def refused(self, fault: str) -> "Value":
        """Return 0 for each of these booleans, and stop the run if any is true.

        ONNX has no node that raises an error. An index beyond its array does, and the runtime quotes the node's name.
        """
        return self.graph.node("Gather", np.zeros(1), self.cast("int64"), name=f"{fault}{self.name}")

    def zero_if_finite(self) -> "Value":
        """Return a column of zeros to add to a result, which refuses the rows that Python would."""
        total = self.reduce("Sum", 1)
        return (total - total).then("IsNaN").refused("X holds NaN or infinity")

    def shaped(self, *shape: int, dtype: str = "float64") -> "Value":
        return Value(self.graph, self.name, dtype, shape)


class Graph:
    """Every name ends in `suffix`, so that the nodes can be added to another graph's."""

    def __init__(self, suffix: str = "") -> None:
        self._onnx, self._suffix = import_extra("onnx", "onnx"), suffix
        self.labels = np.empty(0)
        self.metadata: dict[str, Any] = {}
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Value] = []
        self._columns: dict[str, Value] = {}
        self._numbers, self._bytes, self._widest = count(), 0, 1
        # The loop's current rows, and its condition, which is always true.
        self._block_rows, self._going = self._fresh(), self._fresh().shaped(dtype="bool")

    def abs(self, x: Value) -> Value:
        return x.then("Abs")

    def maximum(self, x: Value, y: Any) -> Value:
        return x.then("Max", y)

    def exp(self, x: Value) -> Value:
        return x.then("Exp")

    def tanh(self, x: Value) -> Value:
        return x.then("Tanh")

    def power(self, x: Value, degree: float) -> Value:
        return x.then("Pow", degree)

    def _fresh(self) -> Value:
        # A column's name cannot start with a blank, so these never meet an input's.
        return Value(self, f" {next(self._numbers)}{self._suffix}")

    def element_type(self, dtype: str) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def node(self, op: str, *inputs: Any, outputs: int = 1, into: str = "", **attributes: Any) -> Value:
        """Add a node and return its first output, which `into` may name. Plain inputs become constants."""
        as_value = self._factor if op in ("Mul", "Div") else self.constant
        names = [(x if isinstance(x, Value) else as_value(x)).name for x in inputs]
        results = [Value(self, into)] if into else [self._fresh() for _ in range(outputs)]
        self.nodes.append(self._onnx.helper.make_node(op, names, [x.name for x in results], **attributes))
        return results[0]

    def dense(self, matrix: Any) -> np.ndarray:
        """Return the matrix as dense float64, if the file has room for it. ONNX has no sparse arithmetic."""
        self.require_room(8 * matrix.shape[0] * matrix.shape[1])
        return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)

    def require_room(self, size: int) -> None:
        if self._bytes + size > _MOST_BYTES:
            raise ValueError(
                f"the model takes at least {(self._bytes + size) / 1e9:,.1f} GB as dense tensors, and an ONNX "
                "file ends at 2 GB. Compress it, or use fewer features."
            )

    def _factor(self, value: Any) -> Value:
        """Return a constant to multiply or divide by.

        ONNX Runtime would fold a single number into a matrix product, as float32. So that is multiplied by a 1
        which is known only inside the loop.
        """
        is_single = np.size(value) == 1 and (isinstance(value, int) or np.asarray(value).dtype.kind == "f")
        return self.constant(value) * self._going.cast() if is_single else self.constant(value)

    def constant(self, value: Any) -> Value:
        array = np.full((1, 1), float(value)) if isinstance(value, (int, float)) else np.asarray(value)
        array = array.astype(np.float64, copy=False) if array.dtype.kind == "f" else array
        self.require_room(array.nbytes)
        self._bytes += array.nbytes
        self.constants.append(self._onnx.numpy_helper.from_array(array, (constant := self._fresh()).name))
        return constant

    def holds(self, values_per_row: int) -> None:
        """Declare the size of a wide intermediate result. The widest decides the rows in a block."""
        self._widest = max(self._widest, values_per_row)

    def input(self, name: str, dtype: str, *shape: int) -> Value:
        """Add an input, and return its current block of rows. A name that is taken gets underscores."""
        name = name.strip()
        while name in ("", *_OUTPUT_NAMES, *(known.name for known in self.inputs)):
            name += "_"
        self.inputs.append(Value(self, name + self._suffix, dtype, shape))
        self.holds(int(np.prod(shape)))
        return self.inputs[-1].then("Gather", self._block_rows, axis=0).shaped(*shape, dtype=dtype)

    def column(self, name: str, kind: str) -> Value:
        """Add the input for one column of a table, and describe it in the metadata."""
        if name in self._columns:  # A quantile's exposure is also one of its inputs.
            return self._columns[name]
        cells = self._columns[name] = self.input(name, "float64" if kind in ("number", "date") else "object")
        described = {"input": self.inputs[-1].name, "column": name, "kind": kind}
        unit = {"unit": DATE_UNIT} if kind == "date" else {}
        self.metadata.setdefault("columns", []).append(described | unit)
        return cells

    def _declared(self, value: Value, *leading: str | None) -> Any:
        element_type, shape = self.element_type(value.dtype), [*leading, *value.shape]
        return self._onnx.helper.make_tensor_value_info(value.name, element_type, shape)

    def _take_nodes(self) -> list[Any]:
        nodes, self.nodes = self.nodes, []
        return nodes

    def looped(self, outputs: dict[str, Value]) -> dict[str, Value]:
        """Put the nodes so far in their loop, and return these outputs for all the rows.

        The loop's blocks must be equal, so the last repeats a row to fill up.
        """
        zero, one = np.int64(0), np.int64(1)
        results = [x.then("Identity").shaped(*x.shape, dtype=x.dtype) for x in outputs.values()]
        work = self._take_nodes()

        most = np.int64(np.clip(_BLOCK_VALUES // self._widest, 1, _MOST_BLOCK_ROWS))
        end = self.inputs[0].then("Shape", end=1)
        rows = end.then("Squeeze")
        fewest = self.maximum((rows + (most - one)) / most, one)
        size = self.maximum((rows + fewest - one) / fewest, one)
        # No rows make no block, since older runtimes crash on an empty one. This is also the last value before
        # the loop, as it must be for skl2onnx, which sorts nodes without looking into loops.
        blocks = (rows + size - one) / size
        before = self._take_nodes()

        turn, going = self._fresh().shaped(dtype="int64"), self._going
        goes_on = going.then("Identity").shaped(dtype="bool")
        block = turn * size + self.node("Range", zero, size, one)
        block.then("Min", rows - one, into=self._block_rows.name)
        body = self._onnx.helper.make_graph(
            self._take_nodes() + work,
            "block",
            [self._declared(turn), self._declared(going)],
            [self._declared(goes_on), *(self._declared(x, None) for x in results)],
        )

        self.nodes = before
        self.node("Loop", blocks, np.True_, outputs=len(results), body=body)
        found = {}
        for name, stacked, result in zip(outputs, list(self.nodes[-1].output), results, strict=True):
            merged = Value(self, stacked).then("Reshape", np.array([-1, *result.shape], np.int64))
            found[name] = merged.then("Slice", np.array([0]), end).shaped(*result.shape, dtype=result.dtype)
        return found

    def labelled(self, outputs: dict[str, Value]) -> dict[str, Value]:
        """Return the outputs with labels for their places. Older runtimes crash on text that leaves a loop."""
        if not len(self.labels):
            return outputs
        labels = self.node("Gather", self.labels, outputs["prediction"])
        return outputs | {"prediction": labels.shaped(dtype=self.labels.dtype.name)}

    def finish(self, outputs: dict[str, Value]) -> Any:
        """Return the `onnx.ModelProto` with these `looped` outputs."""
        helper, labelled = self._onnx.helper, self.labelled(outputs).items()
        results = [x.then("Identity", into=name).shaped(*x.shape, dtype=x.dtype) for name, x in labelled]
        declared = [[self._declared(x, "rows") for x in values] for values in (self.inputs, results)]
        graph = helper.make_graph(self.nodes, "kerceptron", *declared, self.constants)
        model = helper.make_model(
            graph,
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            producer_name="kerceptron",
            producer_version=__version__,
        )
        helper.set_model_props(model, {name: json.dumps(value) for name, value in self.metadata.items()})
        return model
