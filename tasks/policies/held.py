"""Motors that an export holds still, such as a humanoid's arms.

Unitree's runners send a target only to the joints in `joint_ids_map`, and give the graph every one of those. So an
export lists its held motors last, with a scale of zero. Within Sinew a policy has only the joints that it drives.
"""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from sinew.tasks.policies.observations import JOINT_TERMS, Observations, joint_subset

HELD = "held"  # a key within Sinew: the angle of each held motor, in rad
LISTED = "held_motors"  # a key of an export: how many of its last joints are held


def widened(deploy: Mapping[str, Any]) -> dict[str, Any]:
    """As an export has it."""
    wide = deepcopy(dict(deploy))
    held = wide.pop(HELD)
    angles, action = list(held.values()), wide["actions"]["JointPositionAction"]
    wide["joint_ids_map"] = [*wide["joint_ids_map"], *held]
    wide["default_joint_pos"] = [*wide["default_joint_pos"], *angles]
    action["scale"], action["offset"] = [*action["scale"], *[0.0] * len(held)], [*action["offset"], *angles]
    if action["clip"]:
        action["clip"] = [*action["clip"], *([angle, angle] for angle in angles)]
    for entry in _of_every_joint(wide):
        entry["scale"] = [*entry["scale"], *[1.0] * len(held)]
    return wide | {LISTED: len(held)}


def narrowed(deploy: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `widened`."""
    narrow = deepcopy(dict(deploy))
    if LISTED not in narrow:
        return narrow
    driven, action = len(narrow["joint_ids_map"]) - narrow.pop(LISTED), narrow["actions"]["JointPositionAction"]
    held = dict(zip(narrow["joint_ids_map"][driven:], action["offset"][driven:], strict=True))
    lists = [
        (narrow, "joint_ids_map"),
        (narrow, "default_joint_pos"),
        *((action, key) for key in ("scale", "offset", "clip")),
    ]
    for owner, key in [*lists, *((entry, "scale") for entry in _of_every_joint(narrow))]:
        owner[key] = owner[key] and owner[key][:driven]
    return narrow | {HELD: held}


def read_values(narrow: Observations, wide: Observations) -> np.ndarray:
    """Where each value that the policy reads lies in an export's input."""
    index = np.empty(narrow.width, np.int64)
    for own, exported in zip(narrow.slots(), wide.slots(), strict=True):
        index[own] = exported[:, : own.shape[1]]
    return index


def _of_every_joint(deploy: Mapping[str, Any]) -> list[dict[str, Any]]:
    entries = (entry for name, entry in deploy["observations"].items() if name in JOINT_TERMS)
    return [entry for entry in entries if joint_subset(entry["params"]) == slice(None)]
