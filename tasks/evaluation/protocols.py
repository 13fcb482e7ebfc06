"""The protocols: which trials each one runs, and the metrics that it takes from them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.evaluation import field
from sinew.tasks.evaluation.courses import COURSES, Course
from sinew.tasks.evaluation.trial import Command, Shove, Trace, Trial, time_to_cross

TRIALS = 5
COMMANDS: list[Command] = [
    (0.5, 0, 0),
    (1, 0, 0),
    (-0.5, 0, 0),
    (0, 0.4, 0),
    (0, -0.4, 0),
    (0, 0, 0.8),
    (0.6, 0.3, -0.5),
    (0, 0, 0),
]
SETTLE, HOLD = 2.0, 6.0  # s
SHORTEST_SWING = 0.05  # s; anything briefer is a bounce
SPEEDS = (0.6, 1.5, 2.0, 2.5)  # m/s
SMOOTHNESS_SPEED = 1.5
RUN_UP, TIMED = 3.0, 20.0  # s
CROSSINGS = 10
CROSSING_SPEED = 0.6
SHOVES = (0.5, 1.0)  # m/s
SIDES = {"behind": 0.0, "right": np.pi / 2, "front": np.pi, "left": -np.pi / 2}  # where a shove comes from, and goes
RECOVERY = 4.0  # s
OFF_THE_FLOOR = (*COURSES, "field")  # the protocols of rough terrain

type Metrics = dict[str, float]


@dataclass(frozen=True)
class Protocol:
    trials: list[Trial]
    metrics: Callable[[Sequence[Trace], Robot], Metrics]
    sized: Callable[[Robot], list[Trial]] | None = None  # gives the trials that depend on the robot

    def trials_for(self, robot: Robot) -> list[Trial]:
        return self.trials + (self.sized(robot) if self.sized else [])


def mean_motion(trace: Trace) -> np.ndarray:
    """vx, vy and yaw rate over a tracking trial's last seconds. A fall counts as standing still."""
    if trace.fell:
        return np.zeros(3)
    return np.column_stack([trace["velocity"][:, :2], trace["yaw_rate"]])[trace.after(SETTLE)].mean(0)


def tracking(traces: Sequence[Trace], robot: Robot) -> Metrics:
    errors = np.array([mean_motion(trace) - trace.trial.commands[0] for trace in traces])
    return {
        "error/planar": _mean(np.linalg.norm(errors[:, :2], axis=1)),
        "error/yaw": _mean(abs(errors[:, 2])),
        "falls": sum(trace.fell for trace in traces),
        **gait([trace for trace in traces if any(trace.trial.commands[0])], robot),
        **at_limits(traces, "limits/"),
    }


def at_limits(traces: Sequence[Trace], prefix: str) -> Metrics:
    """The share of the time in which some motor has no torque to spare, and in which one is near its top speed."""
    torque, speed = np.concatenate([trace["at_limits"] for trace in traces]).mean(0).tolist()
    return {f"{prefix}torque": torque, f"{prefix}speed": speed}


def foot_points(trace: Trace, robot: Robot) -> np.ndarray:
    """(steps, feet, 3), world frame: where each foot would touch level ground."""
    axes = trace["foot_axes"].reshape(*trace["foot_origin"].shape, 3)
    centres = trace["foot_origin"] + np.einsum("tfij,fj->tfi", axes, [foot.point for foot in robot.feet])
    return centres - [(0, 0, foot.radius) for foot in robot.feet]


def gait(traces: Sequence[Trace], robot: Robot) -> Metrics:
    peaks, slips, rates = [], [], []
    for trace, rows in _windows(traces, lambda trace: trace.after(SETTLE)):
        points, contact, origin = foot_points(trace, robot)[rows], trace["contact"][rows], trace["foot_origin"][rows]
        for heights, touching in zip(points[..., 2].T, contact.T, strict=True):
            stances = np.flatnonzero(touching)
            swings = np.flatnonzero((np.diff(stances) - 1) * trace.period >= SHORTEST_SWING)
            peaks += [heights[stances[swing] : stances[swing + 1]].max() for swing in swings]
        # Follow the piece of the foot that touches the ground, so that rolling is not counted as slip.
        axes = trace["foot_axes"][rows].reshape(*origin.shape, 3)
        moved = origin[1:] + np.einsum("tfij,tfkj,tfk->tfi", axes[1:], axes[:-1], (points - origin)[:-1])
        speeds = np.linalg.norm((moved - points[:-1])[..., :2], axis=-1) / trace.period
        slips += list(speeds[contact[1:] & contact[:-1]])
        rates += list(abs(np.diff(trace["target"][rows], axis=0)).mean(1) / trace.period)
    return {"gait/clearance": _mean(peaks), "gait/slip": _mean(slips), "gait/action_rate": _mean(rates)}


def smoothness(signal: np.ndarray, period: float) -> np.ndarray:
    """Eq. 14 of each column, on the unscaled one-sided FFT. A sine of amplitude A at f Hz gives 2 A f / fs."""
    magnitudes = abs(np.fft.rfft(signal, axis=0))
    return 2 * period * np.fft.rfftfreq(len(signal), period) @ magnitudes / max(1, len(signal) // 2)


def at_speed(traces: Sequence[Trace], speed: float) -> list[Trace]:
    return [trace for trace in traces if trace.trial.commands[0][0] == speed]


def runs(cruise: bool) -> list[Trial]:
    run = partial(Trial, seconds=RUN_UP + TIMED, steer=True, cruise=cruise)
    return [run([(speed, 0, 0)], seed=seed) for speed in SPEEDS for seed in range(TRIALS)]


def distances(traces: Sequence[Trace]) -> Metrics:
    metrics: Metrics = {}
    for speed in SPEEDS:
        metrics[f"distance/{speed}"] = distance = _mean(map(_distance, at_speed(traces, speed)))
        metrics[f"distance_error/{speed}"] = abs(distance - speed * TIMED)
    metrics["speed_error"] = _mean(metrics[f"distance_error/{speed}"] / TIMED for speed in SPEEDS)
    return metrics | {"running/falls": sum(trace.fell for trace in traces)}


def without_cruise(traces: Sequence[Trace], robot: Robot) -> Metrics:
    return {f"no_cruise/{key}": value for key, value in distances(traces).items()}


def running(traces: Sequence[Trace], robot: Robot) -> Metrics:
    metrics = distances(traces) | at_limits(traces, "running/limits/")

    timed = _windows(at_speed(traces, SMOOTHNESS_SPEED), lambda trace: trace.after(RUN_UP))
    groups = np.array(robot.column("group"))
    for name, values in {
        "smoothness": np.array([smoothness(trace["action"][rows], trace.period) for trace, rows in timed]),
        "action_std": np.array([trace["action"][rows].std(0, dtype=float) for trace, rows in timed]),
    }.items():
        metrics |= {f"{name}/{group}": float(values[:, groups == group].mean()) for group in dict.fromkeys(groups)}

    if "output/velocity" in traces[0].rows:
        errors = np.concatenate([trace["output/velocity"] - trace["velocity"] for trace in traces])
        metrics["estimate/velocity"] = _mean((errors**2).sum(1)) ** 0.5
    return metrics


def on_course(trace: Trace) -> np.ndarray:
    assert trace.trial.course
    return (trace["qpos"][:, 0] >= 0) & (trace["qpos"][:, 0] <= trace.trial.course.length)


def crossing(name: str, traces: Sequence[Trace], robot: Robot) -> Metrics:
    metrics = {f"{name}/success": _mean(trace.crossed for trace in traces)}
    if name == "stairs":
        pitches = [trace["pitch"][rows] for trace, rows in _windows(traces, on_course)]
        metrics["stairs/pitch_std"] = _mean(pitch.std() for pitch in pitches)
        metrics["stairs/pitch_mean"] = _mean(pitch.mean() for pitch in pitches)
        metrics["stairs/pitch_max"] = _mean(abs(pitch).max() for pitch in pitches)
    return metrics


def crossings(course: Course, count: int = CROSSINGS) -> list[Trial]:
    seconds = time_to_cross(course, CROSSING_SPEED)
    return [Trial([(CROSSING_SPEED, 0, 0)], seconds, seed, steer=True, course=course) for seed in range(count)]


def shoves() -> list[Trial]:
    return [
        Trial([(0, 0, 0)], SETTLE + RECOVERY, seed, shove=Shove(SETTLE, speed, toward), name=f"{speed}/{side}")
        for speed in SHOVES
        for side, toward in SIDES.items()
        for seed in range(TRIALS)
    ]


def shoved(traces: Sequence[Trace], robot: Robot) -> Metrics:
    """The share that stay on their feet: from each side, and from the worst."""
    sides = {f"shove/{name}": _mean(not one.fell for one in each) for name, each in field.by_name(traces).items()}
    return {f"shove/{speed}": min(sides[f"shove/{speed}/{side}"] for side in SIDES) for speed in SHOVES} | sides


def _distance(trace: Trace) -> float:
    """Along the heading, from the end of the run-up to the end of the trial."""
    timed = trace["qpos"][trace.after(RUN_UP), 0]
    return trace.end[0] - timed[0] if len(timed) else 0.0


def _windows(traces: Sequence[Trace], window: Callable[[Trace], np.ndarray]) -> list[tuple[Trace, np.ndarray]]:
    """The trials that reached the window, each with its rows there. If none did, all the rows of every trial."""
    reached = [(trace, rows) for trace in traces if (rows := window(trace)).any()]
    return reached or [(trace, trace.after(0)) for trace in traces]


def _mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values) or [0.0]))


PROTOCOLS = {
    "tracking": Protocol(
        [Trial([command], SETTLE + HOLD, seed) for command in COMMANDS for seed in range(TRIALS)], tracking
    ),
    "running": Protocol(runs(cruise=True), running),
    "no_cruise": Protocol(runs(cruise=False), without_cruise),
    **{name: Protocol(crossings(course), partial(crossing, name)) for name, course in COURSES.items()},
    "shove": Protocol(shoves(), shoved),
    "field": Protocol([], field.metrics, field.trials),
}


def trained_for(robot: Robot, terrain: str | None) -> list[str]:
    """The protocols for a policy of that terrain: the robot's own, with or without those that leave the floor."""
    level = [name for name in robot.protocols if name not in OFF_THE_FLOOR]
    if terrain == "rough" and level == robot.protocols:
        return [*level, "field"]
    return level if terrain == "flat" and robot.terrain == "rough" and level else robot.protocols


def showcase(robot: Robot, terrain: str | None) -> Trial | None:
    """The stairs that a policy of rough terrain is filmed on."""
    names = [name for name in trained_for(robot, terrain) if name in OFF_THE_FLOOR]
    return PROTOCOLS[names[0]].trials_for(robot)[0] if names and terrain == "rough" else None
