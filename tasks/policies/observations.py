"""The terms that a `deploy.yaml` lists, and where they stand in the graph's input."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sinew.conf.errors import UserError

FIXED_WIDTHS = {
    "base_ang_vel": 3,
    "projected_gravity": 3,
    "base_roll_pitch": 2,
    "velocity_commands": 3,
    "keyboard_velocity_commands": 3,
    "gait_phase": 2,
    # No runner of Unitree's has these.
    "base_lin_vel": 3,
    "foot_phases": 4,  # Playground's clock: the cosines of two feet's phases, half a cycle apart, then their sines
}
ALWAYS_RUNS = "runs_at_stand"  # a parameter of gait_phase, for a policy that was trained so
COMMAND_TERMS = ("velocity_commands", "keyboard_velocity_commands")
JOINT_TERMS = ("joint_pos", "joint_pos_rel", "joint_vel_rel", "last_action")
KNOWN = (*FIXED_WIDTHS, *JOINT_TERMS)
CONSTANT = "constant"  # a parameter of any other term, such as a command for height: the values that it keeps


@dataclass
class Term:
    name: str
    params: Mapping[str, Any]
    scale: np.ndarray | float
    clip: tuple[float, float] | None
    scale_first: bool
    frames: np.ndarray  # (history, width), oldest first
    onboard: bool  # whether a robot's runner measures it


class Observations:
    """The terms that `deploy.yaml` lists, and where they stand in the graph's input."""

    def __init__(self, deploy: Mapping[str, Any]) -> None:
        entries, joints = deploy["observations"], len(deploy["joint_ids_map"])
        first = next(entry for entry in entries.values() if isinstance(entry, Mapping))
        self.grouped = "params" not in first  # under the name of the graph's input
        if self.grouped:
            if len(entries) > 1:
                raise UserError(f"The policy has several inputs ({', '.join(entries)}); Sinew runs graphs with one.")
            entries = first
        self.entries = entries
        self.by_frame = bool(entries.get("use_gym_history"))
        self.terms: list[Term] = []
        scale_first = False
        for name, entry in entries.items():
            if name == "scale_first":
                scale_first = bool(entry)
            if name in ("scale_first", "use_gym_history"):
                continue
            onboard = "func" not in entry
            params = entry.get("params") or {}
            width = term_width(name, params, joints) if onboard else len(entry["scale"])
            length = len(self.terms[0].frames) if self.by_frame and self.terms else entry.get("history_length") or 1
            scale = np.array(entry.get("scale") or 1.0, float)
            frames = np.zeros((length, width), np.float32)
            self.terms.append(Term(name, params, scale, entry.get("clip"), scale_first, frames, onboard))

    @property
    def width(self) -> int:
        return sum(term.frames.size for term in self.terms)

    def slots(self) -> list[np.ndarray]:
        """For each term, the indices (history, width) of its frames in the observation."""
        index = np.arange(self.width)
        if self.by_frame:
            ends = np.cumsum([term.frames.shape[1] for term in self.terms])
            return np.split(index.reshape(-1, ends[-1]), ends[:-1], axis=1)
        parts = np.split(index, np.cumsum([term.frames.size for term in self.terms])[:-1])
        return [part.reshape(term.frames.shape) for part, term in zip(parts, self.terms, strict=True)]


def term_width(name: str, params: Mapping[str, Any], joints: int) -> int:
    if CONSTANT in params:
        return np.size(params[CONSTANT])
    if name not in KNOWN:
        raise UserError(
            f"the policy observes '{name}', which Sinew cannot measure. If it is one of {', '.join(KNOWN)}, call it "
            f"that. If fixed values will do, add {CONSTANT}: [values] to its params."
        )
    return FIXED_WIDTHS.get(name) or len(np.arange(joints)[joint_subset(params)])


def motor_gains(deploy: Mapping[str, Any]) -> tuple[dict[int, float], dict[int, float]]:
    """kp and kd by motor. Lists that are too short to have an entry for each slot have left the empty ones out."""
    motors = sorted(deploy["joint_ids_map"])
    kp, kd = (
        dict(zip(motors, gains, strict=True) if len(gains) <= motors[-1] else enumerate(gains))
        for gains in (deploy["stiffness"], deploy["damping"])
    )
    return kp, kd


def joint_subset(params: Mapping[str, Any]) -> list[int] | slice:
    ids = (params.get("asset_cfg") or {}).get("joint_ids")
    return ids if isinstance(ids, list) and None not in ids else slice(None)  # Python dumps a slice as three nulls
