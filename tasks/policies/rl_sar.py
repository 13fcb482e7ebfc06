"""rl_sar's description of a policy, restated as a `deploy.yaml` and two small steps inside the graph."""

from pathlib import Path
from typing import Any

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml
from sinew.conf.robot import Robot
from sinew.tasks.policies.deploy import Description, label, spread
from sinew.tasks.policies.network import Network
from sinew.tasks.policies.portable import add_before, set_width

# Its name for a term: Unitree's name, and the key of its scale.
TERMS = {
    "lin_vel": (None, None),  # zero on a real Go2, so zero here
    "ang_vel": ("base_ang_vel", "ang_vel_scale"),
    "gravity_vec": ("projected_gravity", None),
    "commands": ("velocity_commands", "commands_scale"),
    "dof_pos": ("joint_pos_rel", "dof_pos_scale"),
    "dof_vel": ("joint_vel_rel", "dof_vel_scale"),
    "actions": ("last_action", None),
}


def read_config(path: Path) -> dict[str, Any] | None:
    """`config.yaml` over the `base.yaml` above it, or None if the file is not rl_sar's."""
    config = next(iter(read_yaml(path).values()), None) if path.is_file() else None
    if not isinstance(config, dict) or "model_name" not in config:
        return None
    bases = [folder / "base.yaml" for folder in path.parents[:3] if (folder / "base.yaml").is_file()]
    if not bases and "dt" not in config:
        raise UserError(f"{path.parent.parent / 'base.yaml'} is missing; it gives the policy's period.")
    return {**(next(iter(read_yaml(bases[0]).values())) if bases else {}), **config}


class Stack:
    """Unitree's observation, term by term and oldest first, as the network expects it."""

    def __init__(self, config: dict[str, Any]) -> None:
        ages = config.get("observations_history") or [0]
        widths = _widths(config)
        if sum(widths.values()) != config["num_observations"]:
            raise UserError(f"num_observations is {config['num_observations']}; the terms make {sum(widths.values())}.")
        slots, self.width = {}, 0
        for name, width in widths.items():
            if TERMS[name][0]:
                slots[name] = self.width + np.arange((max(ages) + 1) * width).reshape(-1, width)[::-1]
                self.width += slots[name].size
            else:
                slots[name] = np.full((max(ages) + 1, width), -1)
        priority = config.get("observations_history_priority", "time")
        if priority not in ("time", "term"):
            raise UserError(f"observations_history_priority is time or term, not '{priority}'.")
        by_term = [slots[name][ages] for name in widths]
        index = np.hstack(by_term).ravel() if priority == "time" else np.concatenate([s.ravel() for s in by_term])
        self.index, self.limit = index, float(config["clip_obs"])  # -1 stands for a zero

    def before(self, network: Network) -> Network:
        index, measured = self.index.clip(0).astype(np.int64), (self.index >= 0).astype(np.float32)
        limit = np.array([self.limit], np.float32)
        for name, kind, constant in (("high", "Min", limit), ("low", "Max", -limit), ("measured", "Mul", measured)):
            add_before(network.model, f"rl_sar/{name}", kind, constant)
        add_before(network.model, "rl_sar/order", "Gather", index, axis=1)
        set_width(network.model.graph.input[0], self.width)
        return Network(network.model, lambda obs: network.original((obs[:, index] * measured).clip(-limit, limit)))


def action_limits(config: dict[str, Any]) -> tuple[list[float], list[float]]:
    return config.get("clip_actions_lower") or [-np.inf], config.get("clip_actions_upper") or [np.inf]


def describe(config: dict[str, Any], robot: Robot) -> Description:
    if config.get("wheel_indices"):
        raise UserError("wheel_indices is not empty, and Sinew drives joints by position only.")
    # Its motors go by their names. Only if the robot knows none of those do they go by their numbers.
    named = config.get("joint_names") or []
    motors = named if set(map(label, named)) & set(map(label, robot.names)) else robot.slots
    if max(config["joint_mapping"]) >= len(motors):
        raise UserError(f"the policy drives {len(config['joint_mapping'])} motors, and {robot.name} has {len(motors)}.")
    joints = [str(motors[motor]) for motor in config["joint_mapping"]]
    kp, kd, home, scale = (
        spread(config[key], len(joints)) for key in ("rl_kp", "rl_kd", "default_dof_pos", "action_scale")
    )
    description = Description(joints, config["dt"] * config["decimation"], kp, kd, home, scale)
    for term, key in (TERMS[name] for name in _widths(config)):
        if term:
            description.add(term, config[key] if key else 1.0, max(config.get("observations_history") or [0]) + 1)
    return description


def _widths(config: dict[str, Any]) -> dict[str, int]:
    for name in config["observations"]:
        if name not in TERMS:
            raise UserError(f"the policy observes '{name}', and Sinew can measure only {', '.join(TERMS)}.")
    joints = ("dof_pos", "dof_vel", "actions")
    return {name: config["num_of_dofs"] if name in joints else 3 for name in config["observations"]}
