"""`sinew collect`: shakes a hanging robot and writes its joint log."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from sinew.conf.refine import Collect
from sinew.conf.robot import Robot, load_robot
from sinew.datamodules.logs.log import JointLog, write_log
from sinew.datamodules.logs.read import read_logs
from sinew.launchers.folder import atomic, conclude, new_folder
from sinew.tasks.plant import Plant
from sinew.tasks.refine.excite import PERIOD, Governor, excitation
from sinew.tasks.tendon import TendonPlant

SPEEDS = {"sim": 0.68, "go2": 0.2}


def collect(settings: Collect) -> None:
    name = settings.robot or ("go2" if settings.source == "go2" else "x02")
    robot = load_robot(name)
    folder = new_folder(settings.out, f"{robot.name}-logs")
    path = record(settings, robot, folder)
    figures = {"source": "DDS" if settings.source == "go2" else f"simulated {robot.plant} plant", "log": path.name}
    conclude(figures, folder, "train-rs", f"robot={name}", f"logs={folder}")


def simulate(robot: Robot, seed: int, folder: Path) -> list[JointLog]:
    """What a command uses when it is given no logs."""
    print(f"No logs= were given, so they are collected from {robot.name}'s simulated {robot.plant} plant.", flush=True)
    return read_logs(record(Collect(seed=seed), robot, folder), robot)


def record(settings: Collect, robot: Robot, folder: Path) -> Path:
    """Write one log into `folder`. What was recorded is kept when the robot or the user stops it early."""
    speed = settings.speed or SPEEDS[settings.source]
    plan = excitation(robot, settings.seconds, speed, settings.seed)
    governor = Governor(robot, speed)
    kp, kd = (np.array(robot.column(key), float) for key in ("kp", "kd"))
    path = folder / f"{robot.name}-{'dds' if settings.source == 'go2' else 'simulated'}.csv"
    rows = []
    try:
        with _open(settings, robot) as plant:
            plant.reset()
            plant.set_gains(kp, kd)
            for planned in plan:
                reading = plant.read()
                target = governor(planned, reading.joint_vel)
                rows.append(np.stack([target, reading.joint_pos, reading.joint_vel]))
                plant.step(target, PERIOD)
    finally:
        if rows:
            target, position, velocity = np.stack(rows, axis=1).round(6)
            with atomic(path) as aside:
                write_log(aside, JointLog(str(path), PERIOD, target, position, velocity, kp, kd), robot)
        if 0 < len(rows) < len(plan):
            print(f"Stopped early. The first {len(rows) * PERIOD:.1f} s are in {path}")
    return path


def _open(settings: Collect, robot: Robot) -> AbstractContextManager[Any]:
    if settings.source == "go2":
        from sinew.launchers.go2.session import connect  # its DDS library is optional

        return connect(settings, robot, hanging=True)
    if robot.plant == "tendon":
        return nullcontext(TendonPlant(robot, fixed_base=True, seed=settings.seed))
    return nullcontext(Plant(robot, fixed_base=True))
