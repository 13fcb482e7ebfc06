"""Every frozen policy is an ONNX graph. Adaptation adds nodes to it and leaves its weights as they are."""

import io
import warnings
from copy import deepcopy
from typing import TYPE_CHECKING

import numpy as np
import onnx
import onnxruntime
from onnx import ModelProto, compose, helper, numpy_helper

from sinew.conf.errors import UserError
from sinew.tasks.policies.portable import rename

if TYPE_CHECKING:
    from torch import nn

OPSET = 17


def trace(module: "nn.Module", widths: dict[str, int], *outputs: str, opset: int = OPSET) -> ModelProto:
    """`module` as a graph with a batch of one, and an input for each entry of `widths`."""
    import torch  # takes seconds, which reading a graph should not wait for

    examples = tuple(torch.zeros(1, width) for width in widths.values())
    file = io.BytesIO()
    # The TorchScript exporter takes a fraction of a second, and writes one file that ONNX Runtime 1.22 reads.
    with warnings.catch_warnings(action="ignore"):  # it announces its own end
        torch.onnx.export(
            module,
            examples,
            file,  # type: ignore[arg-type]
            input_names=list(widths),
            output_names=outputs,
            opset_version=opset,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def open_session(model: ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def splice(model: ModelProto, tensor: str, module: "nn.Module", widths: dict[str, int]) -> ModelProto:
    """A copy of `model` in which whatever read `tensor` reads what `module` makes of the tensors in `widths`.

    A name that the graph lacks becomes an input. An input `tensor` that `module` does not read is one no more.
    """
    model = deepcopy(model)
    graph = model.graph
    prefix = f"adapt{len(graph.node)}/"
    opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    patch = compose.add_prefix(trace(module, widths, "result", opset=opset), prefix).graph
    names = {prefix + name: name for name in widths}
    producers = {name: index for index, node in enumerate(graph.node) for name in node.output}
    inputs = {value.name: value for value in graph.input}
    if tensor in producers:
        rename([graph.node[producers[tensor]]], {tensor: prefix + "frozen"})
        names |= {prefix + tensor: prefix + "frozen", prefix + "result": tensor}
    else:
        rename(graph.node, {tensor: prefix + "result"})
        graph.input.remove(inputs[tensor])
        if tensor in widths:
            graph.input.insert(0, _vector(tensor, widths[tensor]))
    graph.input.extend(_vector(name, width) for name, width in widths.items() if name not in producers | inputs)
    rename(patch.node, names)
    for index, node in enumerate(patch.node, producers.get(tensor, -1) + 1):
        graph.node.insert(index, node)
    graph.initializer.extend(patch.initializer)
    return model


def expose(model: ModelProto, widths: dict[str, int]) -> ModelProto:
    """A copy of `model` that also outputs some of its inner tensors."""
    model = deepcopy(model)
    model.graph.output.extend(_vector(name, width) for name, width in widths.items())
    return model


def find_head(model: ModelProto, actions: int) -> tuple[str, str, np.ndarray]:
    """The input, output and weight (actions, hidden) of the last linear layer on the way to the first output."""
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    needed = {model.graph.output[0].name}
    for node in reversed(model.graph.node):
        if needed.isdisjoint(node.output):
            continue
        needed.update(node.input)
        if node.op_type in ("Gemm", "MatMul") and node.input[1] in weights and not node.input[1].startswith("adapt"):
            weight = numpy_helper.to_array(weights[node.input[1]])
            weight = weight if any(key.name == "transB" and key.i for key in node.attribute) else weight.T
            if len(weight) == actions:
                return node.input[0], node.output[0], weight.copy()
    raise UserError(f"The policy has no linear layer with {actions} outputs, which this method modulates.")


def _vector(name: str, width: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, width])
