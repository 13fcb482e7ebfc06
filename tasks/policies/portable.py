"""Makes a policy's graph behave alike in every runner."""

from copy import deepcopy
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from sinew.tasks.policies.runner import COMMAND_TERMS, STANDING, Observations

INPUT, OUTPUT = "obs", "actions"  # the only names that Unitree's runners look for
GATE = "stand/"  # starts the name of every node and constant of the clock's gate


def portable(model: ModelProto, deploy: dict[str, Any]) -> tuple[ModelProto, dict[str, Any]]:
    model = without_clock_gate(model)
    graph = model.graph
    ends = {graph.input[0].name: INPUT, graph.output[0].name: OUTPUT}
    names = {INPUT: f"inner/{INPUT}", OUTPUT: f"inner/{OUTPUT}"} | ends
    rename(graph.node, names)
    for value in (*graph.input, *graph.output, *graph.initializer, *graph.value_info):
        value.name = names.get(value.name, value.name)
    observations = Observations(deploy)
    _add_clock_gate(model, observations)
    return model, (deploy | {"observations": {INPUT: observations.entries}} if observations.grouped else deploy)


def without_clock_gate(model: ModelProto) -> ModelProto:
    """A copy whose network reads its input directly, as it did when it was trained."""
    model = deepcopy(model)
    for parts in (model.graph.node, model.graph.initializer):
        for part in [part for part in parts if part.name.startswith(GATE)]:
            parts.remove(part)
    rename(model.graph.node, {GATE + INPUT: model.graph.input[0].name})
    return model


def rename(nodes: Any, names: dict[str, str]) -> None:
    for node in nodes:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]


def _add_clock_gate(model: ModelProto, observations: Observations) -> None:
    """Zero the gait clock in each frame whose command is to stand. Some runners do that themselves, and some do not."""
    terms = {term.name: (term, slots) for term, slots in zip(observations.terms, observations.slots(), strict=True)}
    name = next((name for name in COMMAND_TERMS if name in terms), None)
    if name is None or "gait_phase" not in terms:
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
