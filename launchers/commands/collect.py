"""`sinew collect`: shakes a hanging robot, or walks one around its box, and writes its log."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from sinew.conf.files import atomic
from sinew.conf.refine import Collect
from sinew.conf.robot import Robot, load_robot
from sinew.datamodules.logs.read import Logs, read_logs
from sinew.datamodules.logs.write import streaming_log, write_log
from sinew.launchers.folder import conclude, file_name, new_folder
from sinew.launchers.policies import locate
from sinew.launchers.subjects import conditions, find_rs, find_subject
from sinew.tasks.driving import check_source, open_robot
from sinew.tasks.evaluation.trial import Subject
from sinew.tasks.policies.runner import Runner
from sinew.tasks.rs.excite import HARDWARE_SPEED, PERIOD, SIMULATED_SPEED, as_log, shake
from sinew.tasks.safebox.walk import Walk

HANGING_SECONDS, WALKING_SECONDS = 240.0, 60.0


def collect(settings: Collect) -> None:
    name = settings.robot or (settings.source if settings.on_hardware else "x02")
    subject = find_subject(settings.policy, settings) if settings.policy else None
    if subject:
        name = settings.robot or locate(str(settings.policy))[1]["robot"]
    robot = subject.robot if subject else load_robot(name)
    check_source(settings, robot, Runner(subject.policy, robot) if subject else None)
    folder = new_folder(settings.out, f"{robot.name}-logs")
    path, counts = _log_path(settings, robot, folder), {}
    if subject:
        counts = walk(settings, subject, path)
    else:
        record(settings, robot, folder)
    source = "DDS" if settings.on_hardware else f"simulated {settings.plant or robot.plant} plant"
    conclude({"source": source, "log": path.name, **counts}, folder, "train-rs", f"robot={name}", f"logs={folder}")


def walk(settings: Collect, subject: Subject, path: Path) -> dict[str, int]:
    """SafeBox's commands change every second or so, and take every direction and speed. The last second is a halt."""
    runner, counts = Runner(subject.policy, subject.robot), Counter(falls=0, box_exits=0)
    plant: dict[str, Any] = {"edits": subject.edits, "plant": subject.plant, "rs": subject.rs, "seed": settings.seed}
    with (
        streaming_log(path, subject.robot) as log,
        open_robot(settings, subject.robot, runner, runner.act, log=log, **plant) as driven,
    ):
        new_feet = settings.shoe not in (None, "none")
        walking = Walk(driven, runner, settings.box, np.random.default_rng(settings.seed), new_feet)
        for left in reversed(range(round((settings.seconds or WALKING_SECONDS) / runner.period))):
            if left < walking.braking_steps:
                if not walking.remaining:
                    break
                walking.brake()
            row = walking.step(lambda observation, *_: (runner.act(observation), {}))
            counts.update(falls=int(row["fell"]), box_exits=int(row["left"]))
    return dict(counts)


def simulate(robot: Robot, seed: int, folder: Path) -> Logs:
    """What a command uses when it is given no logs."""
    print(f"No logs= were given, so they are collected from {robot.name}'s simulated {robot.plant} plant.", flush=True)
    return read_logs(record(Collect(seed=seed), robot, folder), robot)


def record(settings: Collect, robot: Robot, folder: Path) -> Path:
    """Write one log of hanging into `folder`. What was recorded is kept when the robot or the user stops it early."""
    speed = settings.speed or (HARDWARE_SPEED if settings.on_hardware else SIMULATED_SPEED)
    path, rows, finished = _log_path(settings, robot, folder), [], False
    edits, rs = conditions(settings, robot), find_rs(settings, robot)
    try:
        with open_robot(
            settings, robot, edits=edits, plant=settings.plant, rs=rs, hanging=True, seed=settings.seed
        ) as driven:
            for row in shake(driven, robot, settings.seconds or HANGING_SECONDS, speed, settings.seed):
                rows.append(row)
            finished = True
    finally:
        if rows:
            with atomic(path) as aside:
                write_log(aside, as_log(rows, robot, str(path)), robot)
        if rows and not finished:
            print(f"Stopped early. The first {len(rows) * PERIOD:.1f} s are in {path}")
    return path


def _log_path(settings: Collect, robot: Robot, folder: Path) -> Path:
    return folder / f"{file_name(robot.name)}-{'dds' if settings.on_hardware else 'simulated'}.csv"
