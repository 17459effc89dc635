"""Writing an ONNX graph whose matrix products run in int8.

Each token and each output has a scale of its own, so a result does not depend on its batch. A few of a Transformer's
channels are hundreds of times as large as the rest, which would then round to zero. So a Hadamard rotation of the
input, with its inverse folded into the weights, spreads those channels out first.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import count
from pathlib import Path
from typing import IO

import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor

from semgen_hf.data.files import write_whole

MICROSOFT = "com.microsoft"
WEIGHTS_NAME = "weights.bin"
BLOCK = 64
INPUT_LEVELS, INPUT_ZERO = 127, torch.tensor(128, dtype=torch.uint8)
WEIGHT_LEVELS = 63  # Without VNNI, x86 sums two products in 16 bits, which a further bit could overflow.
ROWS_AT_ONCE = 2048
PAGE = 65536
TYPES = {torch.float32: TensorProto.FLOAT, torch.int32: TensorProto.INT32, torch.int64: TensorProto.INT64}
TYPES |= {torch.int8: TensorProto.INT8}


class Graph:
    """An ONNX graph that is being written, in which each value is known by its name.

    Matrices are rounded to int8 and go to the file `weights` as they come, so that no model is held whole. Without
    `weights`, nothing is rounded, and the graph holds everything.
    """

    def __init__(self, inputs: Mapping[str, torch.dtype], weights: IO[bytes] | None = None) -> None:
        self._weights, self._inputs, self._numbers = weights, inputs, count()
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._shared: dict[int, str] = {}

    def op(self, kind: str, *inputs: str | Tensor, **attributes: float | Sequence[int] | str) -> str:
        """Add an operator with one output, and return that output's name. A tensor input becomes a constant."""
        return self.ops(kind, inputs, [self._name()], **attributes)[0]

    def ops(
        self, kind: str, inputs: Sequence[str | Tensor], outputs: list[str] | int, **attributes: object
    ) -> list[str]:
        """Add an operator with several outputs, and return their names. `outputs` gives the names, or how many."""
        names = [self._name() for _ in range(outputs)] if isinstance(outputs, int) else outputs
        given = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self._nodes.append(helper.make_node(kind, given, names, **attributes))  # type: ignore[arg-type]
        return names

    def named(self, **values: str) -> list[str]:
        """Give each value the name of its keyword, and return those names."""
        return [self.ops("Identity", [value], [name])[0] for name, value in values.items()]

    def constant(self, values: Tensor) -> str:
        """Add a constant, and return its name."""
        values = values.float() if values.is_floating_point() else values
        self._constants.append(numpy_helper.from_array(values.detach().numpy(), self._name()))
        return self._constants[-1].name

    def linear(self, x: str, weight: Tensor, bias: Tensor | None = None) -> str:
        """Add a linear layer, and return its output's name. `x` is (tokens, inputs), and `weight` (outputs, inputs)."""
        x = self._in_int8(x, weight, self._weights) if self._weights else self.op("MatMul", x, weight.T)
        return x if bias is None else self.op("Add", x, bias)

    def _in_int8(self, x: str, weight: Tensor, file: IO[bytes]) -> str:
        """Round `weight` and write it to the file, add its product with `x`, and return that product's name."""
        size = weight.shape[1]
        levels, scales = rounded(weight, block := math.gcd(size, BLOCK))
        x, peak = self.rounded_rows(x, torch.tensor([-1, size]), block)
        factors = self._stored(levels.T, file), torch.tensor(1 / INPUT_LEVELS), scales, INPUT_ZERO
        return self.op("Mul", self.op("MatMulIntegerToFloat", x, *factors, domain=MICROSOFT), peak)

    def rounded_rows(self, x: str, shape: str | Tensor, block: int) -> tuple[str, str]:
        """Rotate and round `x` for a product with a `rounded` matrix. Return its name, and that of its rows' peaks."""
        if block not in self._shared:
            self._shared[block] = self.constant(_hadamard(block))
        x = self.op("MatMul", self.op("Reshape", x, torch.tensor([-1, block])), self._shared[block])
        x = self.op("Reshape", x, shape)
        peak = self.op("Add", self.op("ReduceMax", self.op("Abs", x), torch.tensor([1])), torch.tensor(1e-12))
        return self.op("QuantizeLinear", self.op("Div", x, peak), torch.tensor(1 / INPUT_LEVELS), INPUT_ZERO), peak

    def save(self, path: Path, outputs: Sequence[str]) -> None:
        inputs = [helper.make_tensor_value_info(name, TYPES[dtype], None) for name, dtype in self._inputs.items()]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "semgen", inputs, results, self._constants)
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(MICROSOFT, 1)]
        with write_whole(path, "wb") as file:
            file.write(helper.make_model(graph, ir_version=9, opset_imports=operators).SerializeToString())

    def _stored(self, levels: Tensor, file: IO[bytes]) -> str:
        """Write an int8 matrix to the weights file, and return the name by which the graph refers to it."""
        file.write(bytes(-file.tell() % PAGE))  # A matrix starts on a page, so that it can be mapped into memory.
        tensor = TensorProto(name=self._name(), data_type=TensorProto.INT8, dims=levels.shape)
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {"location": WEIGHTS_NAME, "offset": file.tell(), "length": levels.numel()}.items():
            tensor.external_data.add(key=key, value=str(value))
        file.write(levels.contiguous().numpy().data)
        self._constants.append(tensor)
        return tensor.name

    def _name(self) -> str:
        return f"_{next(self._numbers)}"


def rounded(weight: Tensor, block: int) -> tuple[Tensor, Tensor]:
    """Return the weight rotated and rounded to int8, and the scale of each of its rows."""
    levels, scales = zip(*(_rounded_part(rows, block) for rows in weight.split(ROWS_AT_ONCE)), strict=True)
    return torch.cat(levels), torch.cat(scales)


def _rounded_part(weight: Tensor, block: int) -> tuple[Tensor, Tensor]:
    rotated = (weight.float().reshape(-1, block) @ _hadamard(block)).view(weight.shape)
    scales = rotated.abs().amax(1).clamp(min=1e-12) / WEIGHT_LEVELS
    return rotated.div_(scales[:, None]).round_().to(torch.int8), scales


@cache
def _hadamard(size: int) -> Tensor:
    """Return the orthogonal Hadamard matrix of this size, which must be a power of two."""
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5, _hadamard(size // 2))
