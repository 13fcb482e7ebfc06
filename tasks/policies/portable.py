"""Makes a policy's graph behave alike in every runner."""

from copy import deepcopy
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper

from sinew.tasks.policies.held import HELD, LISTED, narrowed, read_values, widened
from sinew.tasks.policies.observations import ALWAYS_RUNS, COMMAND_TERMS, Observations
from sinew.tasks.policies.runner import STANDING

INPUT, OUTPUT = "obs", "actions"  # the only names that Unitree's runners look for
GATE, HOLD = "stand/", "held/"  # start the name of every node and constant: of the clock's gate, and for held motors


def portable(model: ModelProto, deploy: dict[str, Any]) -> tuple[ModelProto, dict[str, Any]]:
    model, deploy = as_trained(model), narrowed(deploy)
    graph = model.graph
    ends = {graph.input[0].name: INPUT, graph.output[0].name: OUTPUT}
    names = {INPUT: f"inner/{INPUT}", OUTPUT: f"inner/{OUTPUT}"} | ends
    rename(graph.node, names)
    for value in (*graph.input, *graph.output, *graph.initializer, *graph.value_info):
        value.name = names.get(value.name, value.name)
    observations = Observations(deploy)
    _add_clock_gate(model, observations)
    if HELD in deploy:
        deploy = widened(deploy)
        exported = Observations(deploy)
        add_before(model, HOLD + "read", "Gather", read_values(observations, exported), axis=1)
        add_after(model, HOLD + "zeros", "Concat", np.zeros((1, deploy[LISTED]), np.float32), axis=1)
        set_width(graph.input[0], exported.width)
        set_width(graph.output[0], len(deploy["joint_ids_map"]))
    return model, (deploy | {"observations": {INPUT: observations.entries}} if observations.grouped else deploy)


def as_trained(model: ModelProto) -> ModelProto:
    """A copy without what `portable` adds."""
    model = deepcopy(model)
    graph, sizes = model.graph, {tensor.name: tensor.dims[-1] for tensor in model.graph.initializer if tensor.dims}
    if HOLD + "read" in sizes:
        set_width(graph.input[0], sizes[HOLD + "read"])
        set_width(graph.output[0], graph.output[0].type.tensor_type.shape.dim[-1].dim_value - sizes[HOLD + "zeros"])
    for parts in (graph.node, graph.initializer):
        for part in [part for part in parts if part.name.startswith((GATE, HOLD))]:
            parts.remove(part)
    inputs = dict.fromkeys([GATE + INPUT, HOLD + "read/result"], graph.input[0].name)
    rename(graph.node, inputs | {HOLD + "zeros/given": graph.output[0].name})
    return model


def add_before(model: ModelProto, name: str, kind: str, constant: np.ndarray, **attributes: Any) -> None:
    """The network then reads what an operator of this `kind` makes of the input and a constant."""
    graph, name = model.graph, _unused(model, name)
    rename(graph.node, {graph.input[0].name: f"{name}/result"})
    graph.initializer.append(numpy_helper.from_array(constant, name))
    graph.node.insert(0, helper.make_node(kind, [graph.input[0].name, name], [f"{name}/result"], name, **attributes))


def add_after(model: ModelProto, name: str, kind: str, constant: np.ndarray, **attributes: Any) -> None:
    """The same, of the first output."""
    graph, name = model.graph, _unused(model, name)
    rename(graph.node, {graph.output[0].name: f"{name}/given"})
    graph.initializer.append(numpy_helper.from_array(constant, name))
    graph.node.append(helper.make_node(kind, [f"{name}/given", name], [graph.output[0].name], name, **attributes))


def set_width(value: ValueInfoProto, width: int) -> None:
    value.CopyFrom(helper.make_tensor_value_info(value.name, TensorProto.FLOAT, [1, width]))


def _unused(model: ModelProto, name: str) -> str:
    return _unused(model, f"{name}+") if any(tensor.name == name for tensor in model.graph.initializer) else name


def rename(nodes: Any, names: dict[str, str]) -> None:
    for node in nodes:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]


def _add_clock_gate(model: ModelProto, observations: Observations) -> None:
    """Zero the gait clock in each frame whose command is to stand. Some runners do that themselves, and some do not."""
    terms = {term.name: (term, slots) for term, slots in zip(observations.terms, observations.slots(), strict=True)}
    name = next((name for name in COMMAND_TERMS if name in terms), None)
    if name is None or "gait_phase" not in terms or terms["gait_phase"][0].params.get(ALWAYS_RUNS):
        return
    (term, commands), clock = terms[name], terms["gait_phase"][1]
    frames, scale = len(commands), np.ones(3) * term.scale
    # One flag for each frame of the command, then one that is always set, for all the values that are no clock.
    flag = np.full(observations.width, frames)
    flag[clock] = np.maximum(np.arange(frames - len(clock), frames), 0)[:, None]
    unscale = np.divide(1, scale**2, out=np.zeros(3), where=scale != 0)
    constants: dict[str, np.ndarray] = {
        "slots": commands.ravel().astype(np.int64),
        "sum": np.kron(np.eye(frames, frames + 1), unscale[:, None]).astype(np.float32),
        "least": np.array([0.9999 * STANDING**2] * frames + [-1], np.float32),
        "flag": flag.astype(np.int64),
    }
    steps: list[tuple[str, list[str], str, dict[str, Any]]] = [
        ("Gather", [INPUT, "slots"], "commands", {"axis": 1}),
        ("Mul", ["commands", "commands"], "squares", {}),
        ("MatMul", ["squares", "sum"], "norms", {}),
        ("Greater", ["norms", "least"], "moving", {}),
        ("Cast", ["moving"], "flags", {"to": TensorProto.FLOAT}),
        ("Gather", ["flags", "flag"], "mask", {"axis": 1}),
        ("Mul", [INPUT, "mask"], INPUT, {}),
    ]
    graph = model.graph
    rename(graph.node, {INPUT: GATE + INPUT})
    graph.initializer.extend(numpy_helper.from_array(value, GATE + key) for key, value in constants.items())
    for index, (kind, inputs, output, attributes) in enumerate(steps):
        inputs = [name if name == INPUT else GATE + name for name in inputs]
        graph.node.insert(index, helper.make_node(kind, inputs, [GATE + output], GATE + output, **attributes))
