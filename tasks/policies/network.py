"""Loads a policy's network as an ONNX graph. PyTorch is imported only for a file that needs it: it takes seconds."""

import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

from sinew.conf.errors import UserError
from sinew.tasks.policies.graph import open_session, trace
from sinew.tasks.policies.portable import add_after, as_trained

RECURRENT = re.compile("LSTM|GRU|RNN")
NO_STATE = "Unitree's runner keeps no recurrent state. Train with a history of observations in its place."


class Network(NamedTuple):
    model: onnx.ModelProto
    original: Callable[[np.ndarray], np.ndarray]  # as its own library runs it


def load_network(file: Path, width: int, actions: int, agent: Mapping[str, Any]) -> Network:
    """`agent` is the agent.yaml that Isaac Lab and mjlab write, or empty."""
    network = _load_onnx(file, width) if file.suffix == ".onnx" else _load_torch(file, width, actions, agent)
    limit = agent.get("clip_actions")  # their wrapper applies it, so no export has it
    return clipped(network, [-limit], [limit]) if limit else network


def clipped(network: Network, low: Sequence[float], high: Sequence[float]) -> Network:
    lowest, highest = np.array(low, np.float32), np.array(high, np.float32)
    add_after(network.model, "clip_low", "Max", lowest)
    add_after(network.model, "clip_high", "Min", highest)
    return Network(network.model, lambda obs: network.original(obs).clip(lowest, highest))


def input_width(file: Path) -> int | None:
    """Of the graph, or of a PyTorch file's first layer. None if the file cannot be read."""
    try:
        if file.suffix == ".onnx":
            return onnx.load(file, load_external_data=False).graph.input[0].type.tensor_type.shape.dim[-1].dim_value
        import torch

        if _is_script(file):
            weights = _feed_forward(torch.jit.load(file, map_location="cpu")).state_dict()
        else:
            checkpoint = torch.load(file, map_location="cpu", weights_only=True)
            weights = checkpoint.get("actor_state_dict") or checkpoint["model_state_dict"]
        return next(weight.shape[1] for name, weight in weights.items() if name.endswith("weight"))
    except UserError:
        raise
    except Exception:  # each format fails in its own way
        return None


def _load_torch(file: Path, width: int, actions: int, agent: Mapping[str, Any]) -> Network:
    import torch

    from sinew.tasks.policies.rsl_rl import Actor

    try:
        module = torch.jit.load(file, map_location="cpu") if _is_script(file) else Actor(file, actions, agent)
        _feed_forward(module).eval()(torch.zeros(1, width))
        model = trace(module, {"obs": width}, "actions")
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1]
        raise UserError(f"Cannot run {file} on the {width} values that its YAML describes: {cause}") from None
    return Network(model, lambda obs: module(torch.from_numpy(obs)).detach().numpy())


def _feed_forward(module: Any) -> Any:
    for layer in module.modules():
        if RECURRENT.match(kind := getattr(layer, "original_name", "")):
            raise UserError(f"The policy has a layer {kind}. {NO_STATE}")
    return module


def _load_onnx(file: Path, width: int) -> Network:
    try:
        model = as_trained(onnx.load(file))
        session = open_session(model)
    except Exception as error:  # their errors share no narrower base
        raise UserError(f"Cannot load {file}: {error}") from None
    if kinds := [node.op_type for node in model.graph.node if RECURRENT.match(node.op_type)]:
        raise UserError(f"The policy has a layer {kinds[0]}. {NO_STATE}")
    first, *others = session.get_inputs()
    if others:
        raise UserError(
            f"{file} also takes {', '.join(value.name for value in others)}; Sinew runs graphs with one input."
        )
    if first.shape[1:] != [width]:
        raise UserError(f"{file} takes an input of shape {first.shape}, and its YAML describes {width} values.")
    for value in [value for value in model.graph.input if value.name != first.name]:
        model.graph.input.remove(value)  # old exporters list the weights as inputs too
    model.ir_version = max(model.ir_version, 4)
    for value in (*model.graph.input, *model.graph.output):
        for batch in value.type.tensor_type.shape.dim[:1]:
            batch.dim_value = batch.dim_value or 1  # Unitree's runner needs a fixed batch
    del model.graph.value_info[:]
    del model.metadata_props[:]  # from here on, deploy.yaml describes it
    return Network(model, lambda obs: session.run(None, {first.name: obs})[0])


def _is_script(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())
