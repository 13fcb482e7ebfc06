"""For a policy whose files do not say all: a new folder with a copy of it, and a `deploy.yaml` to complete."""

import shutil
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, NoReturn

import yaml

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.conf.runs import DEPLOY, ONNX
from sinew.tasks.policies.deploy import UNKNOWN, Description, unknown_keys

AS_DEFAULT = "default_joint_pos"  # as the actions' offset, it stands for that list
PLAYGROUND_OUTPUT = "continuous_actions"
SENSES = ("base_ang_vel", "projected_gravity")
JOINTS = ("joint_pos_rel", "joint_vel_rel", "last_action")
COMMAND = "velocity_commands"
# The observations that each trainer's tasks have, as they come.
PLAYGROUND = [
    ("base_lin_vel", *SENSES, *JOINTS, COMMAND),
    ("base_lin_vel", *SENSES, COMMAND, *JOINTS, "foot_phases"),
    (*SENSES, COMMAND, *JOINTS, "foot_phases"),
]
LEGGED_GYM = [
    ("base_lin_vel", *SENSES, COMMAND, *JOINTS),
    (*SENSES, COMMAND, *JOINTS),
    (*SENSES, COMMAND, *JOINTS, "gait_phase"),
]
LEGGED_GYM_SCALES = {"base_lin_vel": 2.0, "base_ang_vel": 0.25, COMMAND: [2.0, 2.0, 0.25], "joint_vel_rel": 0.05}
HEADER = f"""# Replace each {UNKNOWN} with the value that the policy was trained with, and check the rest.
# joint_ids_map is the motor of each of the policy's joints. stiffness and damping are by motor, and all other lists in
# the policy's order. One number may stand for a whole list.
# `constant` gives fixed values for what Sinew cannot measure.
"""


class Dumper(yaml.SafeDumper):
    """A list takes one line, and each key its own. There a ??? needs no quotes, which would stay around a number."""


Dumper.add_representer(list, lambda dumper, values: dumper.represent_sequence("tag:yaml.org,2002:seq", values, True))


def guess(robot: Robot, width: int | None, output: str | None) -> Description:
    """By the name of the network's `output`, and the usual layout that has its `width`."""
    is_playground, unknown = output == PLAYGROUND_OUTPUT, [UNKNOWN] * len(robot.joints)
    guesses = []
    for layout in PLAYGROUND if is_playground else LEGGED_GYM:
        guesses.append(Description(robot.names, robot.period, unknown, unknown, unknown, unknown))
        for name in layout:
            params: dict[str, Any] = {"period": UNKNOWN} if "phase" in name else {}
            guesses[-1].add(name, 1.0 if is_playground else LEGGED_GYM_SCALES.get(name, 1.0), **params)
    widths = [sum(len(entry["scale"]) for entry in one.observations.values()) for one in guesses]
    if width in widths:
        print(
            f"Its {width} inputs fit a task of {'Playground' if is_playground else 'legged_gym'}, so those are listed."
        )
        return guesses[widths.index(width)]
    guesses[0].observations[f"and whatever else makes {width or 'all its'} inputs"] = UNKNOWN
    return guesses[0]


def ask(deploy: dict[str, Any], network: Path, agent: Path, robot: Robot) -> NoReturn:
    """Write the folder, unless it is there, and say what it lacks."""
    if UNKNOWN in deploy["default_joint_pos"]:
        deploy["actions"]["JointPositionAction"]["offset"] = AS_DEFAULT
    owner = network.parent.parent if network.parent.name == ONNX.parent.name else network.parent
    folder = Path(f"{owner.name if network.stem == ONNX.stem else network.stem}-described")
    if not folder.exists():
        copy = folder / network.name if network.stem.startswith("model_") else folder / ONNX.with_suffix(network.suffix)
        weights = network.with_name(f"{network.name}.data")  # a large graph keeps them beside it
        copies = {network: copy, weights: copy.with_name(weights.name), agent: folder / DEPLOY.with_name(agent.name)}
        (folder / DEPLOY).parent.mkdir(parents=True)
        copy.parent.mkdir(exist_ok=True)
        for source in filter(Path.is_file, copies):
            shutil.copyfile(source, copies[source])
        motors = ", ".join(f"{robot.slots.index(name)} {name!r}" for name in robot.by_motor)
        text = yaml.dump(_shortened(deploy), Dumper=Dumper, sort_keys=False, width=200)
        (folder / DEPLOY).write_text(f"{HEADER}# The motors are {motors}.\n{text}", encoding="utf-8")
    raise UserError(
        f"{network} does not say its {', '.join(unknown_keys(deploy))}. "
        f"Fill {folder / DEPLOY} in, and name {folder} in its place."
    )


def _shortened(tree: Any) -> Any:
    """A list of which nothing is known is asked for once."""
    if isinstance(tree, Mapping):
        return {key: _shortened(value) for key, value in tree.items()}
    return UNKNOWN if isinstance(tree, list) and UNKNOWN in tree and set(tree) <= {UNKNOWN, 0.0} else deepcopy(tree)
