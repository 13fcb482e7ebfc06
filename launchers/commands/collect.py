"""`sinew collect`: shakes a hanging robot and writes its joint log."""

from pathlib import Path

from sinew.conf.files import atomic
from sinew.conf.refine import Collect
from sinew.conf.robot import Robot, load_robot
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.logs.write import write_log
from sinew.launchers.folder import conclude, file_name, new_folder
from sinew.tasks.driving import check_source, open_robot
from sinew.tasks.rs.excite import HARDWARE_SPEED, PERIOD, SIMULATED_SPEED, as_log, shake
from sinew.tasks.rs.log import JointLog


def collect(settings: Collect) -> None:
    name = settings.robot or (settings.source if settings.on_hardware else "x02")
    robot = load_robot(name)
    check_source(settings, robot, None)
    folder = new_folder(settings.out, f"{robot.name}-logs")
    path = record(settings, robot, folder)
    source = "DDS" if settings.on_hardware else f"simulated {robot.plant} plant"
    conclude({"source": source, "log": path.name}, folder, "train-rs", f"robot={name}", f"logs={folder}")


def simulate(robot: Robot, seed: int, folder: Path) -> list[JointLog]:
    """What a command uses when it is given no logs."""
    print(f"No logs= were given, so they are collected from {robot.name}'s simulated {robot.plant} plant.", flush=True)
    return read_logs(record(Collect(seed=seed), robot, folder), robot)


def record(settings: Collect, robot: Robot, folder: Path) -> Path:
    """Write one log into `folder`. What was recorded is kept when the robot or the user stops it early."""
    speed = settings.speed or (HARDWARE_SPEED if settings.on_hardware else SIMULATED_SPEED)
    path = folder / f"{file_name(robot.name)}-{'dds' if settings.on_hardware else 'simulated'}.csv"
    rows, finished = [], False
    try:
        with open_robot(settings, robot, hanging=True, seed=settings.seed) as driven:
            for row in shake(driven, robot, settings.seconds, speed, settings.seed):
                rows.append(row)
            finished = True
    finally:
        if rows:
            with atomic(path) as aside:
                write_log(aside, as_log(rows, robot, str(path)), robot)
        if rows and not finished:
            print(f"Stopped early. The first {len(rows) * PERIOD:.1f} s are in {path}")
    return path
