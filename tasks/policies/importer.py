"""Reads a policy, ours or somebody else's, as one ONNX graph and one `deploy.yaml`."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch

from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml
from sinew.conf.robot import Robot
from sinew.conf.runs import DEPLOY, ONNX, find_run
from sinew.conf.user_code import CODE
from sinew.tasks.policies import rl_sar, rsl_rl
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.policies.graph import check_layers, open_session, splice, trace
from sinew.tasks.policies.portable import without_clock_gate
from sinew.tasks.policies.runner import Controller

TOLERANCE = 1e-4  # of an action, relative to the largest; float32 rounding stays well under it
FORMATS = "a Sinew run, Unitree's exported/ and params/, rl_sar's folder, or an rsl_rl checkpoint with a deploy.yaml"

type Network = Callable[[torch.Tensor], torch.Tensor]


def import_policy(name: str, robot: Robot) -> tuple[PolicyBundle, float]:
    """The policy that a RUN or a path names, and the largest difference between its actions and the original's."""
    path = Path(name).expanduser()
    description, file = _locate(path.resolve() if path.exists() else find_run(name))
    try:
        config = rl_sar.read_config(description)
        deploy = rl_sar.as_deploy(config) if config else read_yaml(description)
        controller = Controller(deploy, robot)
        stack = rl_sar.Stack(config) if config else None
    except KeyError as error:
        raise UserError(f"{description} lacks the key {error}.") from None
    except (UserError, ValueError, TypeError, IndexError) as error:
        raise UserError(f"In {description}: {error}") from None

    model, original = _load(file, len(stack.index) if stack else controller.width, len(robot.joints))
    policy = PolicyBundle(model, deploy, description.parent.parent / CODE if controller.task_terms else None)
    if config and stack:
        clip = rl_sar.Clip(config)
        policy.model = splice(policy.model, policy.input, stack, {policy.input: stack.width})
        policy.model = splice(policy.model, policy.output, clip, {policy.output: len(robot.joints)})
        return policy, _compare(policy, lambda obs: clip(original(stack(obs))), controller)
    return policy, _compare(policy, original, controller)


def _locate(path: Path) -> tuple[Path, Path]:
    """The file that describes the policy, and the file that holds its network."""
    folder = path if path.is_dir() else path.parent
    network = path if path.is_file() and path.suffix not in (".yaml", ".yml") else None
    if (folder / "config.yaml").is_file() and (config := rl_sar.read_config(folder / "config.yaml")):
        return folder / "config.yaml", network or folder / config["model_name"]
    if folder.name in (ONNX.parent.name, DEPLOY.parent.name):
        folder = folder.parent
    # As in Unitree's runner, a folder of versions stands for its last.
    roots = [folder] if network else [folder, *sorted(filter(Path.is_dir, folder.iterdir()), reverse=True)]
    roots.sort(key=lambda root: root != folder / "policy")
    for root in roots:
        checkpoints = sorted(root.glob("model_*.pt"), key=lambda file: int(re.sub(r"\D", "", file.stem) or 0))
        files = [network] if network else [root / ONNX, root / ONNX.name, *checkpoints[::-1]]
        description = next(filter(Path.is_file, (root / DEPLOY, root / DEPLOY.name)), None)
        if file := next(filter(Path.is_file, files), None):
            if description is None:
                raise UserError(f"{file} needs {root / DEPLOY}, to give its observations, joint order and gains.")
            return description, file
    raise UserError(f"{path} holds no policy. policy= takes {FORMATS}.")


def _load(file: Path, width: int, actions: int) -> tuple[onnx.ModelProto, Network]:
    """The network as a graph, and as its own library runs it."""
    if not file.is_file():
        raise UserError(f"The policy's network, {file}, does not exist.")
    if file.suffix == ".onnx":
        return _load_onnx(file, width)
    try:
        module = torch.jit.load(file, map_location="cpu") if _is_script(file) else rsl_rl.Actor(file, actions)
        for layer in module.modules():
            if re.match("LSTM|GRU|RNN", kind := getattr(layer, "original_name", "")):
                raise UserError(f"Unknown layer {kind}: Unitree's runner keeps no recurrent state.")
        module.eval()(torch.zeros(1, width))
        model = trace(module, {"obs": width}, "actions")
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1]
        raise UserError(f"Cannot run {file} on the {width} values that its YAML describes: {cause}") from None
    check_layers(model)
    return model, module


def _load_onnx(file: Path, width: int) -> tuple[onnx.ModelProto, Network]:
    try:
        model = without_clock_gate(onnx.load(file))
        check_layers(model)
        session = open_session(model)
    except Exception as error:  # their errors share no narrower base
        raise UserError(f"Cannot load {file}: {error}") from None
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
    return model, lambda obs: torch.from_numpy(session.run(None, {first.name: obs.numpy()})[0])


def _is_script(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())


@torch.no_grad()
def _compare(policy: PolicyBundle, original: Network, controller: Controller) -> float:
    session = open_session(policy.model)
    inputs = np.random.default_rng(0).normal(0, 0.5, (64, 1, controller.width)).astype(np.float32)
    ours = np.array([session.run(None, {policy.input: obs})[0] for obs in inputs])
    if ours.shape[1:] != (1, len(controller.joints)):
        raise UserError(f"The policy gives actions of shape {ours.shape[1:]} for {len(controller.joints)} joints.")
    theirs = np.array([original(torch.from_numpy(obs)).numpy() for obs in inputs])
    difference = float(np.abs(ours - theirs).max())
    if not difference <= TOLERANCE * max(1.0, np.abs(theirs).max()):
        raise UserError(
            f"The imported network's actions differ from the original's by {difference:.3g}: "
            "it keeps state between calls, is random, or has weights that are not finite."
        )
    return difference
