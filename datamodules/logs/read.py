"""Reads a file or a folder of joint logs."""

from pathlib import Path

import numpy as np
import polars as pl
import torch

from sinew.conf.robot import Robot
from sinew.datamodules.logs.log import JointLog

type Gains = float | str | list[float] | dict[str, float] | None


def read_logs(path: str | Path, robot: Robot, kp: Gains = None, kd: Gains = None) -> list[JointLog]:
    path = Path(path).expanduser()
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [_read(file, robot) for file in files if file.suffix in (".csv", ".pt")]


def _read(file: Path, robot: Robot) -> JointLog:
    if file.suffix == ".csv":
        table = pl.read_csv(file)
        time = table["time"].to_numpy()
        fields = ("target", "position", "velocity", "kp", "kd")
        target, position, velocity, kp, kd = (table[[f"{j}/{f}" for j in robot.labels]].to_numpy() for f in fields)
        kp, kd = kp[0], kd[0]
    else:
        rebuild = (np._core.multiarray._reconstruct, "numpy.core.multiarray._reconstruct")
        with torch.serialization.safe_globals([np.ndarray, np.dtype, np.dtypes.Float64DType, rebuild]):
            saved = torch.load(file, weights_only=True)
        keys = ("time", "des_dof_pos", "dof_pos", "dof_vel", "kp", "kd")
        time, target, position, velocity, kp, kd = (np.asarray(saved[key]).astype(float) for key in keys)
    return JointLog(str(file), float(time[-1] - time[0]) / (len(time) - 1), target, position, velocity, kp, kd)
