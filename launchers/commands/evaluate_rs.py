"""`sinew eval run=RUN logs=...`: scores an RS model."""

import time
from dataclasses import asdict

from sinew.conf.errors import UserError
from sinew.conf.evaluate import Eval
from sinew.conf.files import read_yaml
from sinew.conf.robot import load_robot
from sinew.conf.runs import find_run, run_robot
from sinew.datamodules.evidence import all_windows
from sinew.datamodules.logs.read import read_logs
from sinew.launchers.commands.collect import simulate
from sinew.launchers.folder import conclude, new_folder
from sinew.launchers.reports.rs import score
from sinew.launchers.tracking.client import MlflowRun
from sinew.tasks.rs.model import load_rs
from sinew.tasks.rs.reference import Replay


def evaluate_rs(settings: Eval) -> None:
    started, run = time.monotonic(), str(settings.run)
    if unused := [key for key in ("plant", "shoe", "protocols") if getattr(settings, key)]:
        raise UserError(f"{unused[0]}= is for scoring a policy, and {run} is an RS model.")
    config = read_yaml(find_run(run) / "config.yaml")
    robot = load_robot(settings.robot) if settings.robot else run_robot(find_run(run))
    rs = load_rs(run, robot)
    if settings.logs:
        logs = read_logs(settings.logs, robot, settings.kp, settings.kd, config["tilt"], settings.joint_order)
        windows = all_windows(logs, robot)
        folder, origin = new_folder(settings.out, "eval"), settings.logs
    elif config["logs"]:
        raise UserError(f"{run} is an RS model. Name the joint logs to score it on, with logs=.")
    else:
        folder, origin = new_folder(settings.out, "eval"), "a new log of the simulated plant"
        windows = all_windows(simulate(robot, config["seed"] + 1, folder), robot)
    replay = Replay(robot, config["tilt"])
    with MlflowRun(folder, {"command": "eval", **asdict(settings), "robot": robot.name}) as tracked:
        result = score(replay, rs, windows, folder, f"Scored on the whole windows of {origin}.")
        seconds = time.monotonic() - started
        tracked.finish(result | {"steps": replay.steps, "seconds": seconds, "steps_per_second": replay.steps / seconds})
    conclude(result, folder, "train-loco", f"robot={settings.robot or config['robot']}", f"rs={run}")
