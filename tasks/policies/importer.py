"""The one reader of policies, ours or somebody else's. It gives one ONNX graph and one `deploy.yaml`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.conf.runs import CONFIG, find_run
from sinew.conf.user_code import CODE
from sinew.tasks.policies import draft, isaac_lab, mjlab, rl_sar
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.policies.deploy import by_motor, spread, unknown_keys
from sinew.tasks.policies.files import Files, find_files
from sinew.tasks.policies.graph import open_session
from sinew.tasks.policies.held import LISTED, narrowed
from sinew.tasks.policies.network import Network, clipped, input_width, load_network
from sinew.tasks.policies.observations import motor_gains
from sinew.tasks.policies.runner import Controller

TOLERANCE = 1e-4  # of an action, relative to the largest; float32 rounding stays well under it


def import_policy(name: str, robot: Robot) -> PolicyBundle:
    """The policy that a RUN or a path names. Its actions are checked against the original's."""
    path = Path(name).expanduser()
    files = find_files(path.resolve() if path.exists() else find_run(name))
    if not files.network.is_file():
        raise UserError(f"The policy's network, {files.network}, does not exist.")
    config = rl_sar.read_config(files.root / CONFIG)
    description = files.root / CONFIG if config else files.deploy or files.root
    with _faults_of(description):
        deploy = rl_sar.describe(config, robot).deploy(robot) if config else _read_deploy(files, robot)
    if unknown_keys(deploy):
        draft.ask(deploy, files.network, files.agent, robot)
    with _faults_of(description):
        controller = Controller(deploy, robot)
        stack = rl_sar.Stack(config) if config else None
    width = len(stack.index) if stack else controller.width
    network = load_network(files.network, width, len(robot.joints), isaac_lab.read_params(files.agent))
    if config and stack:
        network = clipped(stack.before(network), *rl_sar.action_limits(config))
    _check_actions(network, controller)
    return PolicyBundle(network.model, deploy, files.root / CODE if controller.task_terms else None)


@contextmanager
def _faults_of(description: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise UserError(f"{description} lacks the key {error}.") from None
    except (UserError, ValueError, TypeError, IndexError) as error:
        raise UserError(f"In {description}: {error}") from None


def _read_deploy(files: Files, robot: Robot) -> dict[str, Any]:
    """From the best description that there is. What none gives is marked as unknown."""
    env, metadata, output = isaac_lab.read_params(files.env), {}, None
    with suppress(Exception):  # loading it in earnest says what is wrong with it
        graph = onnx.load(files.network, load_external_data=False)
        metadata, output = {entry.key: entry.value for entry in graph.metadata_props}, graph.graph.output[0].name
    if files.deploy:
        deploy = _with_whole_lists(dict(isaac_lab.read_params(files.deploy)))
        mjlab.check_agrees(deploy, metadata)
        if robot.held and LISTED not in deploy:  # it is scored with those joints still, so its export holds them
            deploy |= by_motor(*motor_gains(deploy), robot)
    elif mjlab.is_described(metadata):
        deploy = mjlab.describe(metadata, env, robot, input_width(files.network) or 0).deploy(robot)
    elif "robot" in env.get("scene", {}):
        deploy = isaac_lab.describe(env, robot).deploy(robot)
    else:
        deploy = draft.guess(robot, input_width(files.network), output).deploy(robot)
    isaac_lab.mark_running_clock(deploy, env)
    return narrowed(deploy)


def _with_whole_lists(deploy: dict[str, Any]) -> dict[str, Any]:
    """One number may stand for a list, which Unitree's runner needs written out."""
    if keys := unknown_keys(deploy):
        raise UserError(f"{', '.join(keys)} must be filled in.")
    motors, action = deploy["joint_ids_map"], deploy["actions"]["JointPositionAction"]
    if "base_velocity" not in deploy["commands"]:
        raise UserError("it has no commands.base_velocity, and Sinew runs policies that follow a velocity command.")
    if action.get("offset") == draft.AS_DEFAULT:
        action["offset"] = deepcopy(deploy["default_joint_pos"])
    by_joint = [(deploy, "default_joint_pos"), (action, "scale"), (action, "offset")]
    for owner, key in [*by_joint, (deploy, "stiffness"), (deploy, "damping")]:
        if isinstance(owner.get(key), int | float):
            owner[key] = spread(owner[key], max(motors) + 1 if key in ("stiffness", "damping") else len(motors))
    return deploy


def _check_actions(network: Network, controller: Controller) -> None:
    session, name = open_session(network.model), network.model.graph.input[0].name
    inputs = np.random.default_rng(0).normal(0, 0.5, (64, 1, controller.width)).astype(np.float32)
    ours = np.array([session.run(None, {name: obs})[0] for obs in inputs])
    if ours.shape[1:] != (1, len(controller.joints)):
        raise UserError(f"The policy gives actions of shape {ours.shape[1:]} for {len(controller.joints)} joints.")
    theirs = np.array([network.original(obs) for obs in inputs])
    difference = float(np.abs(ours - theirs).max())
    if not difference <= TOLERANCE * max(1.0, np.abs(theirs).max()):
        raise UserError(
            f"The imported network's actions differ from the original's by {difference:.3g}: "
            "it keeps state between calls, is random, or has weights that are not finite."
        )
