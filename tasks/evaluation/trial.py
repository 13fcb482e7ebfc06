"""One run of an exported policy on a plant, and the record of it."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.driving import make_plant
from sinew.tasks.evaluation.courses import Course
from sinew.tasks.evaluation.record import Record
from sinew.tasks.policies.runner import Runner
from sinew.tasks.robots.model import Edit
from sinew.tasks.robots.plant import Plant, roll_pitch_yaw

if TYPE_CHECKING:
    from sinew.tasks.rs.model import RsModel

START_YAW = 0.1  # rad, either way
START_POSE = 0.05  # rad, either way, on each joint
APPROACH = (1.0, 2.0)  # m before a course
RUN_OUT = 1.0  # m past a course
PATIENCE = 3  # a crossing may take this many times as long as it would at the commanded speed
STEERING = 1.0  # rad/s of command for each rad off the heading

type Command = Sequence[float]  # vx, vy in m/s and yaw rate in rad/s, base frame


@dataclass(frozen=True)
class Shove:
    at: float  # s
    speed: float  # m/s, added to the base's velocity
    toward: float = math.pi / 2  # rad from its heading; by default its left


@dataclass(frozen=True)
class Trial:
    commands: Sequence[Command]  # each is held for an equal share of the time
    seconds: float
    seed: int = 0
    steer: bool = False  # replace the commanded yaw rate with one that holds the heading along +x, unless it stands
    course: Course | None = None
    edits: Sequence[Edit] = ()  # of the plant, for this trial alone
    shove: Shove | None = None
    may_touch: bool = False  # the base may bump the ground on the way, so long as it ends clear of it
    cruise: bool = True  # leave the export's cruise control on, if it has one
    name: str = ""  # where a protocol has several kinds of trial


def time_to_cross(course: Course, speed: float) -> float:
    return PATIENCE * (APPROACH[1] + course.length + RUN_OUT) / speed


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
    rs: "RsModel | None" = None  # whose motors replace the plant's

    def check(self) -> None:
        """Refuse a broken export, or one that does not suit the robot or the plant."""
        runner = Runner(self.policy, self.robot)
        make_plant(self.robot, edits=self.edits, plant=self.plant, rs=self.rs)
        if runner.task_terms:
            runner.task_code()

    def start(self, trial: Trial) -> tuple[Runner, Plant]:
        runner = Runner(self.policy, self.robot, trial.cruise)
        edits = [*([trial.course] if trial.course else []), *self.edits, *trial.edits]
        plant = make_plant(self.robot, runner, edits=edits, plant=self.plant, seed=trial.seed, rs=self.rs)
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
    data = plant.data
    goal = trial.course.length + RUN_OUT if trial.course else math.inf
    steps = max(1, round(trial.seconds / runner.period))
    record = Record(plant)
    for step in range(steps):
        if trial.shove and step == round(trial.shove.at / runner.period):
            angle = roll_pitch_yaw(data.qpos[3:7])[2] + trial.shove.toward
            data.qvel[:2] += trial.shove.speed * np.array([math.cos(angle), math.sin(angle)])
        reading = plant.read()
        command = np.array(trial.commands[step * len(trial.commands) // steps], float)
        if trial.steer and command.any():
            command[2] = -STEERING * roll_pitch_yaw(reading.quat)[2]
        observation = runner.observe(reading, command)
        yield
        action = runner.act(observation)
        yield
        target = runner.target(action)
        record.add(command=command, action=runner.action[runner.inverse], target=target, outputs=runner.outputs)
        if finite := np.isfinite(target).all():
            yield
            plant.step(target, runner.period)
            yield
        is_last = step == steps - 1 or data.qpos[0] >= goal
        fell = not finite or (plant.toppled if trial.may_touch and not is_last else plant.fallen)
        if fell or is_last:
            break
    return Trace(trial, runner.period, fell, not fell and data.qpos[0] >= goal, plant.position, record.rows())
