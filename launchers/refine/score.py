"""An RS model's figures, and `sinew eval run=RUN logs=...`."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sinew.conf.errors import UserError
from sinew.conf.evaluate import Eval
from sinew.conf.robot import load_robot
from sinew.conf.runs import find_run, run_robot
from sinew.conf.settings import read_yaml
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.replay import cut
from sinew.launchers.folder import conclude, new_folder, write_summary
from sinew.launchers.refine.collect import simulate
from sinew.launchers.refine.report import write_report
from sinew.tasks.refine.calibrate import Parameter
from sinew.tasks.refine.model import RsModel, load_rs
from sinew.tasks.refine.policy import PaperMultiplier
from sinew.tasks.refine.replay import Replay
from sinew.tasks.refine.windows import Windows, figures

POOR = 0.02  # rad


def score(
    replay: Replay, rs: RsModel, windows: Windows, folder: Path, origin: str, parameters: Sequence[Parameter] = ()
) -> dict[str, float]:
    """The `rmse/*` figures, overall ones last. Also writes `folder`'s report."""
    robot = replay.robot
    models = {"nominal": RsModel.nominal(robot), "calibrated": replace(rs, policy=None), "refined": rs}
    errors = {name: replay.error(windows, model) for name, model in models.items()}
    result: dict[str, float] = {}
    for name, error in errors.items():
        result |= figures(name, error, windows, robot.column("group"))
    write_report(folder / "report", robot, origin, windows, errors, result, parameters)
    overall = {f"rmse/{name}": result.pop(f"rmse/{name}") for name in models}
    if overall["rmse/refined"] > overall["rmse/calibrated"]:
        print("Warning: on these logs the policy does worse than the model without it. Prefer method=calibrate here.")
    poor = overall["rmse/refined"] > max(POOR, overall["rmse/nominal"] / 2)
    if poor and not isinstance(rs.policy, PaperMultiplier):  # which leaves most of it on good logs too
        print("Warning: most of the error remains. Was the base held still, the feet clear, and are the gains right?")
    return result | overall


def evaluate_rs(settings: Eval) -> None:
    started, run = time.monotonic(), str(settings.run)
    if unused := [key for key in ("plant", "shoe", "protocols") if getattr(settings, key)]:
        raise UserError(f"{unused[0]}= is for scoring a policy, and {run} is an RS model.")
    config = read_yaml(find_run(run) / "config.yaml")
    robot = load_robot(settings.robot) if settings.robot else run_robot(find_run(run))
    rs = load_rs(run, robot)
    if settings.logs:
        windows = cut(read_logs(settings.logs, robot, settings.kp or None, settings.kd or None))
        folder, origin = new_folder(settings.out, "eval"), settings.logs
    elif config["logs"]:
        raise UserError(f"{run} is an RS model. Name the joint logs to score it on, with logs=.")
    else:
        folder, origin = new_folder(settings.out, "eval"), "a new log of the simulated plant"
        windows = cut(simulate(robot, config["seed"] + 1, folder))
    replay = Replay(robot, config["tilt"])
    result = score(replay, rs, windows, folder, f"Scored on every whole second of {origin}.")
    seconds = time.monotonic() - started
    write_summary(
        folder, result | {"steps": replay.steps, "seconds": seconds, "steps_per_second": replay.steps / seconds}
    )
    conclude(result, folder, "train-loco", f"robot={settings.robot or config['robot']}", f"rs={run}")
