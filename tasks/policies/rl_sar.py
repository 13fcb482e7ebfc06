"""rl_sar's description of a policy, restated as a `deploy.yaml` and two small steps inside the graph."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from sinew.conf.errors import UserError, nearest
from sinew.conf.files import read_yaml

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
    config = next(iter(read_yaml(path).values()), None)
    if not isinstance(config, dict) or "model_name" not in config:
        return None
    bases = [base for base in (path.parent.parent / "base.yaml", path.with_name("base.yaml")) if base.is_file()]
    if not bases and "dt" not in config:
        raise UserError(f"{path.parent.parent / 'base.yaml'} is missing; it gives the policy's period.")
    return {**(next(iter(read_yaml(bases[0]).values())) if bases else {}), **config}


class Stack(torch.nn.Module):
    """Unitree's observation, term by term and oldest first, as the network expects it."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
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
        self.index, self.measured = torch.tensor(index.clip(0)), torch.tensor(index >= 0).float()
        self.limit = float(config["clip_obs"])

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        return (obs.index_select(1, self.index) * self.measured).clamp(-self.limit, self.limit)


class Clip(torch.nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.low = torch.tensor(config.get("clip_actions_lower") or [-np.inf], dtype=torch.float32)
        self.high = torch.tensor(config.get("clip_actions_upper") or [np.inf], dtype=torch.float32)

    def forward(self, action: torch.Tensor) -> torch.Tensor:
        return action.maximum(self.low).minimum(self.high)


def as_deploy(config: dict[str, Any]) -> dict[str, Any]:
    if config.get("wheel_indices"):
        raise UserError("wheel_indices is not empty, and Sinew drives joints by position only.")
    frames = max(config.get("observations_history") or [0]) + 1
    observations = {}
    for name, width in _widths(config).items():
        term, key = TERMS[name]
        if term:
            observations[term] = {
                "params": {"command_name": "base_velocity"} if name == "commands" else {},
                "clip": None,
                "scale": _spread(config[key] if key else 1.0, width),
                "history_length": frames,
            }
    count, home = config["num_of_dofs"], config["default_dof_pos"]
    by_motor = np.argsort(config["joint_mapping"])
    # rl_sar records no ranges, and its sticks reach 1.
    ranges = {key: [-1.0, 1.0] for key in ("lin_vel_x", "lin_vel_y", "ang_vel_z")}
    action = {"clip": None, "joint_names": [".*"], "scale": _spread(config["action_scale"], count), "offset": [*home]}
    return {
        "joint_ids_map": config["joint_mapping"],
        "step_dt": config["dt"] * config["decimation"],
        "stiffness": np.array(_spread(config["rl_kp"], count))[by_motor].tolist(),
        "damping": np.array(_spread(config["rl_kd"], count))[by_motor].tolist(),
        "default_joint_pos": home,
        "commands": {"base_velocity": {"ranges": {**ranges, "heading": None}}},
        "actions": {"JointPositionAction": {**action, "joint_ids": None}},
        "observations": observations,
    }


def _widths(config: dict[str, Any]) -> dict[str, int]:
    for name in config["observations"]:
        if name not in TERMS:
            raise UserError(f"Unknown observation term '{name}'. {nearest(name, TERMS)}")
    joints = ("dof_pos", "dof_vel", "actions")
    return {name: config["num_of_dofs"] if name in joints else 3 for name in config["observations"]}


def _spread(value: float | list[float], width: int) -> list[float]:
    return np.broadcast_to(np.array(value, float), width).tolist()
