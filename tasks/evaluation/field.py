"""`protocols=field`: what a robot meets outside the lab. Heights and speeds are a Go2's, scaled by the robot's size."""

import math
from collections.abc import Sequence

import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.evaluation.courses import Ridge, Steps, StepsDown
from sinew.tasks.evaluation.trial import Shove, Trace, Trial, time_to_cross
from sinew.tasks.robots.conditions import Delay, Friction, Payload, without_creep
from sinew.tasks.robots.model import at_home

TRIALS = 5
GO2_HEIGHT = 0.295  # m
STEPS, RISE, TREAD, STAIRS_SPEED = 6, 0.17, 0.3, 0.6  # m and m/s
SHOVE, SHOVED_SPEED = 1.5, 0.5  # m/s
SHOVE_AT, SHOVE_LATER = 2.0, 0.09  # s, and s more for each seed, so that they meet every part of a stride
SLOPE, SLOPE_SPEED, DRIFT = 20, 0.5, 0.1  # degrees, m/s and m
CLIMB, HALT, STAND = 8, 2, 8  # s: up the slope, coming to rest, and the time over which it may drift
SPEED, SECONDS = 1.0, 8.0  # m/s and s, loaded and on the slippery floor
LOAD, DELAY, SLIPPERY = 1 / 3, 0.03, 0.2  # share of the robot's mass, s and friction
TOP = 100.0  # m/s; the runner clips this to the policy's own top speed


def trials(robot: Robot) -> list[Trial]:
    load = Payload(robot, LOAD * float(at_home(robot)[0].body_mass.sum()))
    return [trial for seed in range(TRIALS) for trial in _trials(robot.height / GO2_HEIGHT, load, seed)]


def _trials(size: float, load: Payload, seed: int) -> list[Trial]:
    pace = math.sqrt(size)

    def trial(name: str, speeds: Sequence[float], seconds: float = SECONDS, **options: object) -> Trial:
        commands = [(pace * speed, 0.0, 0.0) for speed in speeds]
        return Trial(commands, seconds, seed, name=name, may_touch=True, **options)  # type: ignore[arg-type]

    up, down = (kind(STEPS, RISE * size, TREAD * size) for kind in (Steps, StepsDown))
    patience = time_to_cross(up, pace * STAIRS_SPEED)
    shove = Shove(SHOVE_AT + SHOVE_LATER * seed, (-1) ** seed * pace * SHOVE)
    hill = Ridge(SLOPE, length=4 * pace * SLOPE_SPEED * CLIMB)
    each_second = [SLOPE_SPEED] * CLIMB + [0.0] * (HALT + STAND)
    return [
        trial("stairs_up", [STAIRS_SPEED], patience, course=up, steer=True),
        trial("stairs_down", [STAIRS_SPEED], patience, course=down, steer=True),
        trial("shove_standing", [0.0], shove=shove),
        trial("shove_walking", [SHOVED_SPEED], shove=shove),
        trial("slope", each_second, len(each_second), course=hill, steer=True, edits=(without_creep,)),
        trial("loaded", [SPEED], edits=(load, Delay(DELAY))),
        trial("slippery", [SPEED], edits=(Friction(SLIPPERY),)),
        trial("reversal", [TOP, -TOP]),
    ]


def failure(trace: Trace, robot: Robot) -> str | None:
    """Why a trial did not pass, or None if it did."""
    if trace.fell:
        return f"fell after {trace.time[-1]:.1f} s"
    if isinstance(trace.trial.course, Ridge):
        path = trace["qpos"][trace.after(CLIMB + HALT), :3]
        if path[0, 0] < robot.height:
            return "did not get onto the slope"
        drift = np.linalg.norm(path - path[0], axis=1).max()
        return f"drifted {drift:.2f} m" if drift >= DRIFT * robot.height / GO2_HEIGHT else None
    return f"stuck at {trace.end[0]:.1f} m" if trace.trial.course and not trace.crossed else None


def by_name(traces: Sequence[Trace]) -> dict[str, list[Trace]]:
    names = dict.fromkeys(trace.trial.name for trace in traces)
    return {name: [trace for trace in traces if trace.trial.name == name] for name in names}


def metrics(traces: Sequence[Trace], robot: Robot) -> dict[str, float]:
    """The share of each trial's repeats that passed."""
    return {
        f"field/{name}": sum(failure(trace, robot) is None for trace in repeats) / len(repeats)
        for name, repeats in by_name(traces).items()
    }
