"""Logs stored as named arrays: NumPy's .npz and PyTorch's .pt. Neither is allowed to run code."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.datamodules.logs.columns import TIMES, has_names, pick_columns
from sinew.datamodules.logs.order import columns_of
from sinew.datamodules.logs.recording import NotALog, Recording, on_one_clock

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
UNEVEN = 0.05  # share of rows by which a recorder that was stopped may leave one array longer than another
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

    picked = {} if first(KEYS["position"]) else pick_columns(dict.fromkeys(arrays, 1), robot)
    if not (clock := first(TIMES)):
        raise UserError("it has no 'time' array, so its rate is unknown. Add one, in seconds.")
    if picked:  # an array for each column of a table
        columns = _evened(arrays, [clock, *(key for names in picked.values() for key in names)])
        if wrong := [key for key, values in columns.items() if values.shape != columns[clock].shape]:
            raise UserError(f"'{wrong[0]}' does not have one value for each of the {len(columns[clock])} times.")
        fields = {field: np.array([columns[key] for key in names]).T for field, names in picked.items()}
        return on_one_clock(columns[clock], fields, has_names(picked))

    keys = {field: key for field, names in KEYS.items() if (key := first(names))}
    if "target" not in keys:
        raise UserError(f"it has no joint targets, under any of {', '.join(KEYS['target'])}.")
    columns = _evened(arrays, [clock, *keys.values()])
    time, shape = columns[clock], columns[keys["position"]].shape
    if len(shape) != 2 or shape[0] != len(time):
        raise UserError(f"'{keys['position']}' has shape {shape}, not a row for each of the {len(time)} times.")
    names = list(arrays[key]) if (key := first(NAME_KEYS)) else None
    order, fields = _joint_order(names, shape[1], robot), {}
    for field, key in keys.items():
        values = columns[key]
        if values.shape != shape and not (field in ("kp", "kd") and values.shape in ((), (1,), shape[1:])):
            raise UserError(f"'{key}' has shape {values.shape}, but the positions have {shape}.")
        fields[field] = np.broadcast_to(values, shape)[:, order]
    return on_one_clock(time, fields, named=names is not None)


def _evened(arrays: Mapping[str, Any], keys: list[str]) -> dict[str, np.ndarray]:
    """The arrays, the first of which is the time, without the last few rows that only some of them have."""
    columns = {key: _numbers(arrays, key) for key in keys}
    columns[keys[0]] = time = columns[keys[0]].ravel()
    if not np.isfinite(time).all():
        raise UserError(f"'{keys[0]}' has values that are not finite.")
    lengths = {key: len(values) for key, values in columns.items() if values.ndim}
    timed = [key for key, length in lengths.items() if abs(length - len(time)) <= UNEVEN * len(time)]
    rows = min(lengths[key] for key in timed)
    return columns | {key: columns[key][:rows] for key in timed}


def _numbers(arrays: Mapping[str, Any], key: str) -> np.ndarray:
    values = arrays[key]
    try:
        return np.asarray(values, dtype=float)
    except (ValueError, TypeError, RuntimeError):
        raise UserError(f"'{key}' is not an array of numbers.") from None


def _joint_order(names: list[Any] | None, count: int, robot: Robot) -> list[int]:
    """The column of each of the robot's joints. Without names, the columns stay as they are."""
    if names is None:
        if count != len(robot.names):
            raise UserError(
                f"it has {count} joints and {robot.name} has {len(robot.names)}: a joint is missing, or it is another "
                "robot's log. Name the right robot with robot=, or add the columns' names as 'joint_names'."
            )
        return list(range(count))
    if len(names) != count:
        raise UserError(f"it names {len(names)} joints, but has positions for {count}.")
    return columns_of(np.array(names, dtype=str).tolist(), robot)
