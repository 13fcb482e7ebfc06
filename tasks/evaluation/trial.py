"""One run of an exported policy on a plant, and the record of it."""

import math
from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.driving import make_plant
from sinew.tasks.evaluation.courses import Course
from sinew.tasks.policies.runner import Runner
from sinew.tasks.robots.model import Edit
from sinew.tasks.robots.plant import Plant, roll_pitch_yaw

START_YAW = 0.1  # rad, either way
START_POSE = 0.05  # rad, either way, on each joint
APPROACH = (1.0, 2.0)  # m before a course
RUN_OUT = 1.0  # m past a course
STEERING = 1.0  # rad/s of command for each rad off the heading

type Command = Sequence[float]  # vx, vy in m/s and yaw rate in rad/s, base frame


@dataclass(frozen=True)
class Trial:
    commands: Sequence[Command]  # each is held for an equal share of the time
    seconds: float
    seed: int = 0
    steer: bool = False  # replace the commanded yaw rate with one that holds the heading along +x
    course: Course | None = None


@dataclass
class Trace:
    """One row for each control step, with the state that the step's action was chosen in."""

    trial: Trial
    period: float
    fell: bool
    crossed: bool
    end: np.ndarray  # the base's last position
    rows: dict[str, np.ndarray]

    def __getitem__(self, name: str) -> np.ndarray:
        return self.rows[name]

    @property
    def time(self) -> np.ndarray:
        return np.arange(len(self["qpos"])) * self.period

    def after(self, seconds: float) -> np.ndarray:
        return self.time > seconds - self.period / 2


@dataclass(frozen=True)
class Subject:
    """A policy's exported files, and the simulated robot that they drive."""

    policy: Path
    robot: Robot
    plant: str | None = None  # the default is the robot's
    edits: Sequence[Edit] = ()

    def check(self) -> None:
        """Refuse a broken export, or one that does not suit the robot or the plant."""
        runner = Runner(self.policy, self.robot)
        make_plant(self.robot, edits=self.edits, plant=self.plant)
        if runner.task_terms:
            runner.task_code()

    def start(self, trial: Trial) -> tuple[Runner, Plant]:
        runner = Runner(self.policy, self.robot)
        edits = [*self.edits, *([trial.course] if trial.course else [])]
        plant = make_plant(self.robot, runner, edits=edits, plant=self.plant, seed=trial.seed)
        plant.set_gains(runner.kp, runner.kd)
        random = np.random.default_rng(trial.seed)
        plant.reset(
            position=(-random.uniform(*APPROACH) if trial.course else 0, 0, 0),
            yaw=random.uniform(-START_YAW, START_YAW),
            pose=runner.home + random.uniform(-START_POSE, START_POSE, len(runner.home)),
        )
        return runner, plant

    def run(self, trial: Trial) -> Trace:
        return drive(*self.start(trial), trial)

    def run_together(self, trials: Sequence[Trial]) -> list[Trace]:
        """As running each, but stage by stage for them all, which keeps a stage's code in the processor's cache."""
        return _interleave([_stages(*self.start(trial), trial) for trial in trials])


def drive(runner: Runner, plant: Plant, trial: Trial) -> Trace:
    """Run until the time is up, the course is crossed or the robot falls. A non-finite action counts as a fall."""
    return _interleave([_stages(runner, plant, trial)])[0]


def _interleave(trials: Sequence[Generator[None, None, Trace]]) -> list[Trace]:
    running, traces = dict(enumerate(trials)), {}
    while running:
        for index, trial in list(running.items()):
            try:
                next(trial)
            except StopIteration as end:
                traces[index] = end.value
                del running[index]
    return [traces[index] for index in range(len(trials))]


def _stages(runner: Runner, plant: Plant, trial: Trial) -> Generator[None, None, Trace]:
    """Pauses around the network and the physics."""
    model, data = plant.model, plant.data
    feet = np.array([model.body(foot.body).id for foot in plant.robot.feet])
    carriers = model.body_weldid[model.geom_bodyid]
    goal = trial.course.length + RUN_OUT if trial.course else math.inf
    steps = max(1, round(trial.seconds / runner.period))
    rows = defaultdict(list)
    for step in range(steps):
        reading = plant.read()
        command = np.array(trial.commands[step * len(trial.commands) // steps], float)
        if trial.steer:
            command[2] = -STEERING * roll_pitch_yaw(reading.quat)[2]
        observation = runner.observe(reading, command)
        yield
        action = runner.act(observation)
        yield
        target = runner.target(action)
        row = {
            "qpos": data.qpos.copy(),
            "joint_pos": data.qpos[plant.qpos_ids],
            "velocity": plant.velocity,
            "yaw_rate": data.qvel[5],
            "command": command,
            "action": runner.action[runner.inverse],
            "target": target,
            "at_limits": plant.at_limits(),
            "foot_origin": data.xpos[feet],
            "foot_axes": data.xmat[feet],
            "contact": np.bincount(carriers[data.contact.geom.ravel()], minlength=model.nbody)[feet] > 0,
            **{f"output/{name}": value for name, value in runner.outputs.items()},
        }
        for name, value in row.items():
            rows[name].append(value)
        if finite := np.isfinite(target).all():
            yield
            plant.step(target, runner.period)
            yield
        fell = not finite or plant.fallen
        if fell or data.qpos[0] >= goal:
            break
    arrays = {name: np.nan_to_num(values, posinf=0, neginf=0) for name, values in rows.items()}
    arrays["pitch"] = np.array([roll_pitch_yaw(quat)[1] for quat in arrays["qpos"][:, 3:7]])
    return Trace(trial, runner.period, fell, not fell and data.qpos[0] >= goal, plant.position, arrays)
