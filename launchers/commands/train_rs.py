"""`sinew train-rs`: joint logs to an RS model. The inputs are checked here, before anything is written."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.refine import TrainRs
from sinew.conf.robot import Robot, load_robot
from sinew.conf.runs import find_run, run_robot
from sinew.datamodules.evidence import Evidence
from sinew.datamodules.logs.checks import check_moved
from sinew.datamodules.logs.read import Logs, NoGains, read_logs
from sinew.datamodules.split import Split, split
from sinew.tasks.rs.calibrate import WINDOWS, calibrate
from sinew.tasks.rs.log import JointLog
from sinew.tasks.rs.model import RsModel, load_rs
from sinew.tasks.rs.policy import POLICIES
from sinew.tasks.rs.reference import Replay
from sinew.tasks.rs.windows import rms

SAME_FIT = 0.1  # share of the error


def train_rs(settings: TrainRs) -> None:
    robot = run_robot(find_run(settings.resume)) if settings.resume else load_robot(settings.robot)
    replay = Replay(robot, settings.tilt)
    logs = test_logs = Logs()
    if not settings.resume:
        logs, test_logs = (_read(path, settings, robot) for path in (settings.logs, settings.test_logs))
    data = Evidence.of(logs, robot, test_logs) if logs else None
    if data:
        check_moved(logs, robot)
    if data and data.hanging:
        _check_tilt(data.hanging, replay, settings.tilt)
        _check_given_kd(data.hanging, replay, settings)
    elif data and any(settings.tilt):
        raise UserError("tilt= describes a robot that hangs, and in these logs it walks. Leave it out.")
    initial = load_rs(settings.init, robot) if settings.init and not settings.resume else None
    if initial and not isinstance(initial.policy, POLICIES[settings.method]):
        raise UserError(f"init={settings.init} has no policy of method={settings.method}.")

    from sinew.launchers.rs_stages import run_stages  # Lightning takes seconds, which a bad log should not wait for

    run_stages(settings, replay, data, test_logs, initial)


def _read(path: str | None, settings: TrainRs, robot: Robot) -> Logs:
    return read_logs(path, robot, settings.kp, settings.kd, settings.tilt, settings.joint_order) if path else Logs()


def _check_tilt(data: Split, replay: Replay, tilt: Sequence[float]) -> None:
    """Refuse logs of a robot that hung the other way up: a fit would hide that in its parameters."""
    windows, nominal = data.train.spread(12), RsModel.nominal(replay.robot)
    flipped = [round(math.remainder(tilt[0] + math.pi, math.tau), 2), -tilt[1] or 0]
    errors = [rms(held.error(windows, nominal)) for held in (replay, Replay(replay.robot, flipped))]
    if errors[1] < errors[0] / 2:
        raise UserError(
            f"The logs fit a robot held the other way up ({errors[1]:.3f} rad RMSE against {errors[0]:.3f}). "
            f"If it was, add tilt=[{flipped[0]:g},{flipped[1]:g}]; if not, check the signs of the joints."
        )


def _check_given_kd(data: Split, replay: Replay, settings: TrainRs) -> None:
    """Where kd= contradicts the logs, it must fit them better than their own, or as well with less added damping."""
    try:
        own_logs: list[JointLog] = _read(settings.logs, replace(settings, kd=None), replay.robot) if settings.kd else []
    except NoGains:
        return
    own_logs = [log for log in own_logs if log.imu is None]
    if not own_logs or np.allclose((own := split(own_logs).train).kd.mean(0), data.train.kd.mean(0), rtol=0.01):
        return
    print("kd= is not what the logs say, so both are tried.", flush=True)
    given_error, own_error = (replay.rmse([w.spread(WINDOWS)], calibrate(replay, w).model) for w in (data.train, own))
    raised = (data.train.kd.mean(0) >= own.kd.mean(0) - 1e-6).all()
    if given_error > own_error * (1 + SAME_FIT if raised else 1 - SAME_FIT):
        raise UserError(
            f"The logs do not bear out kd=. Calibration leaves {given_error:.4f} rad RMSE with it, and {own_error:.4f} "
            "with their own gains. Leave kd= out."
        )
