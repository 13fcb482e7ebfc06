"""Logs stored as named arrays: NumPy's .npz and PyTorch's .pt. Neither is allowed to run code."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.datamodules.logs.columns import TIMES, missing_joints, pick_columns
from sinew.datamodules.logs.recording import NotALog, Recording, joint_key, on_one_clock

KEYS = {  # ours, PACE's and IIT's, ASAP's, others'
    "target": ("target", "des_dof_pos", "joint_pos_cmd", "joint_pos_target"),
    "position": ("position", "dof_pos", "joint_pos", "joint_positions"),
    "velocity": ("velocity", "dof_vel", "joint_vel"),
    "target_velocity": ("des_dof_vel", "joint_vel_cmd"),
    "torque": ("tau_cmd",),
    "kp": ("kp",),
    "kd": ("kd",),
}
NAME_KEYS = ("joint_names", "joints", "names")
IN_MOTOR_ORDER = "joint_pos_cmd"  # ASAP records the hardware's messages
PICKLE = "it holds pickled objects, and opening them could run code. Save plain arrays as .npz, or a CSV."


def read_npz(file: Path, robot: Robot) -> list[Recording]:
    try:
        with np.load(file, allow_pickle=False) as arrays:
            return _recordings(arrays, robot)
    except (BadZipFile, EOFError, TypeError):
        raise UserError("it is not a whole .npz file.") from None
    except ValueError:
        raise UserError(PICKLE) from None


def read_pt(file: Path, robot: Robot) -> list[Recording]:
    import torch  # takes seconds, which other formats should not wait for

    # IIT's gains are NumPy arrays, whose constructor is pickled under its NumPy 1 or NumPy 2 name.
    rebuild = np.empty(0).__reduce__()[0]
    allowed: list[Any] = [(rebuild, f"numpy.{core}.multiarray._reconstruct") for core in ("core", "_core")]
    allowed += [np.ndarray, np.dtype, *(type(np.dtype(code)) for code in ("f4", "f8", "i4", "i8", "U"))]
    try:
        with torch.serialization.safe_globals(allowed):
            saved = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UserError(PICKLE) from None
    except (RuntimeError, EOFError, KeyError, IndexError):
        raise UserError("it is not a whole file from torch.save.") from None
    if not isinstance(saved, dict):
        raise NotALog("it does not hold a dict of arrays.")
    plain = {str(key): value.detach().numpy() if torch.is_tensor(value) else value for key, value in saved.items()}
    return _recordings(plain, robot)


def _recordings(arrays: Mapping[str, Any], robot: Robot) -> list[Recording]:
    spelled = {key.lower(): key for key in arrays}

    def first(keys: tuple[str, ...]) -> str | None:
        return next((spelled[key] for key in keys if key in spelled), None)

    if first(KEYS["position"]):
        keys = {field: key for field, names in KEYS.items() if (key := first(names))}
        if "target" not in keys:
            raise UserError(f"it has no joint targets, under any of {', '.join(KEYS['target'])}.")
        fields = {field: _numbers(arrays, key) for field, key in keys.items()}
    else:
        picked = pick_columns(dict.fromkeys(arrays, 1), robot)
        fields = {field: np.array([_numbers(arrays, key) for key in names]).T for field, names in picked.items()}
        keys = {}
    if not (clock := first(TIMES)):
        raise UserError("it has no 'time' array, so its rate is unknown. Add one, in seconds.")
    time = _numbers(arrays, clock).ravel()
    if not np.isfinite(time).all():
        raise UserError(f"'{clock}' has values that are not finite.")
    if keys:
        shape = fields["position"].shape
        if len(shape) != 2 or shape[0] != len(time):
            raise UserError(f"'{keys['position']}' has shape {shape}, not a row for each of the {len(time)} times.")
        names = list(arrays[key]) if (key := first(NAME_KEYS)) else None
        order = _joint_order(names, shape[1], IN_MOTOR_ORDER in spelled, robot)
        for field, values in fields.items():
            if values.shape != shape and not (field in ("kp", "kd") and values.shape in ((), (1,), shape[1:])):
                raise UserError(f"'{keys[field]}' has shape {values.shape}, but the positions have {shape}.")
            fields[field] = np.broadcast_to(values, shape)[:, order]
    return on_one_clock(time, fields)


def _numbers(arrays: Mapping[str, Any], key: str) -> np.ndarray:
    values = arrays[key]
    try:
        return np.asarray(values, dtype=float)
    except (ValueError, TypeError, RuntimeError):
        raise UserError(f"'{key}' is not an array of numbers.") from None


def _joint_order(names: list[Any] | None, count: int, in_motor_order: bool, robot: Robot) -> list[int]:
    """The column of each of the robot's joints."""
    if names is None:
        if count != len(robot.names):
            raise UserError(
                f"it has {count} joints and {robot.name} has {len(robot.names)}: a joint is missing, or it is another "
                "robot's log. Name the right robot with robot=, or add the columns' names as 'joint_names'."
            )
        return robot.motor_ids if in_motor_order else list(range(count))
    if len(names) != count:
        raise UserError(f"it names {len(names)} joints, but has positions for {count}.")
    keys = [joint_key(name) for name in np.array(names, dtype=str)]
    if any(joint_key(name) not in keys for name in robot.names):
        raise UserError(missing_joints("position", keys, robot))
    return [keys.index(joint_key(name)) for name in robot.names]
