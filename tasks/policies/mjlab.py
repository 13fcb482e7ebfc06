"""The metadata that mjlab puts in a policy's graph."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.policies.deploy import UNKNOWN, Description, spread
from sinew.tasks.policies.isaac_lab import Config, complete
from sinew.tasks.policies.observations import KNOWN, motor_gains

# The names that its tasks give their terms, where those are not Unitree's.
TERMS = {
    "command": "velocity_commands",
    "joint_pos": "joint_pos_rel",
    "joint_vel": "joint_vel_rel",
    "actions": "last_action",
    "phase": "gait_phase",
}
OVERRIDES = "overrides_metadata"  # a key of deploy.yaml, for one that differs on purpose
ROUNDING = {"rtol": 0.05, "atol": 0.006}  # of a deploy.yaml that was written by hand

type Metadata = Mapping[str, str]


def is_described(metadata: Metadata) -> bool:
    return {"joint_names", "joint_stiffness", "observation_names"} <= set(metadata)


def describe(metadata: Metadata, env: Config, robot: Robot, width: int) -> Description:
    """`env` is its env.yaml, if that is at hand, and `width` that of the graph's input."""
    joints = metadata["joint_names"].split(",")
    keys = ("joint_stiffness", "joint_damping", "default_joint_pos", "action_scale")
    kp, kd, default, scale = (spread(_numbers(metadata[key]), len(joints)) for key in keys)
    description = Description(joints, robot.period, kp, kd, default, scale)
    if env:
        complete(description, env, joints)
        return description
    print(f"With no params/env.yaml, the policy is taken to run every {robot.period:g} s, for commands up to 1.")
    names = [TERMS.get(name, name) for name in metadata["observation_names"].split(",")]
    scales, lengths, clips = (
        [_numbers(entry, ";") for entry in metadata[key].split(",")] if key in metadata else [[otherwise]] * len(names)
        for key, otherwise in (
            ("observation_terms_scale", 1.0),
            ("observation_terms_history_length", 1),
            ("observation_terms_clip", np.inf),
        )
    )
    for name, factor, (length,), clip in zip(names, scales, lengths, clips, strict=True):
        params = {"period": UNKNOWN} if name == "gait_phase" else {}
        description.add(name, factor, int(length) or 1, clip if np.isfinite(clip).all() else None, **params)
    # Older versions do not record the history, and then only the graph's width tells.
    if "observation_terms_history_length" not in metadata and set(names) <= set(KNOWN):
        frame = sum(len(entry["scale"]) for entry in description.observations.values())
        for entry in description.observations.values():
            entry["history_length"] = max(1, width // frame)
    return description


def check_agrees(deploy: Mapping[str, Any], metadata: Metadata) -> None:
    """Refuse a deploy.yaml that was not written for this graph."""
    motors, (kp, kd) = deploy["joint_ids_map"], motor_gains(deploy)
    action = deploy["actions"]["JointPositionAction"]
    stated = {
        "stiffness": ([kp[motor] for motor in motors], "joint_stiffness"),
        "damping": ([kd[motor] for motor in motors], "joint_damping"),
        "default_joint_pos": (deploy["default_joint_pos"], "default_joint_pos"),
        "actions.JointPositionAction.scale": (action.get("scale") or 1.0, "action_scale"),
    }
    for key, (values, name) in stated.items():
        trained = _numbers(metadata[name]) if name in metadata else []
        if len(trained) in (1, len(motors)) and not deploy.get(OVERRIDES):
            given, trained = spread(values, len(motors)), spread(trained, len(motors))
            if (differs := ~np.isclose(given, trained, **ROUNDING)).any():  # type: ignore[call-overload]
                joint = differs.argmax()
                raise UserError(
                    f"{key} gives the policy's joint {joint} {given[joint]:g}, and the graph's metadata has "
                    f"{trained[joint]:g}. Correct it, or add '{OVERRIDES}: true' if that is meant."
                )


def _numbers(text: str, between: str = ",") -> list[float]:
    return [float(number) for number in text.split(between)]
