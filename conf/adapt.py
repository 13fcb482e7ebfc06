"""Settings of `sinew adapt`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sinew.conf.errors import UserError
from sinew.conf.go2 import Source
from sinew.conf.settings import CONF, bounded, choice, read_yaml
from sinew.conf.shoe import load_shoe
from sinew.conf.training import Training

STEPS = 30_000  # ten minutes of a robot at 50 Hz


@dataclass
class Box:
    """SafeBox. The first six are the paper's Table 7."""

    half_length: float = bounded(1.5, 0.6)  # m
    half_width: float = bounded(1.0, 0.6)  # m
    slowest: float = bounded(0.1, 0.01)  # m/s, of a leg's cruise
    fastest: float = bounded(1.0, 0.01)  # m/s; also the limit of vx
    sideways: float = bounded(0.5, 0)  # m/s, the limit of vy
    turn: float = bounded(0.5, 0)  # rad/s, the limit of the yaw rate
    margin: float = bounded(0.35, 0.1)  # m between the waypoints and the edge
    acceleration: float = bounded(2.5, 0.5)  # m/s^2 and rad/s^2, of the command; sudden reversals topple a shod robot
    leg: float = bounded(1.5, 1.0)  # s, the longest walk towards one waypoint


@dataclass
class Regression:
    """method=shoes."""

    rollout: int = bounded(1500, 200)  # robot steps between updates
    command: float = bounded(0.15, 1e-3)  # m/s or rad/s, the deviation of the command offsets that are tried
    posture: float = bounded(0.05, 1e-3)  # rad, that of the posture offsets
    stride: float = bounded(0.05, 1e-3)  # rad, that of the stride's waves
    reach: float = bounded(6.0, 0.1)  # the largest offset, in those deviations
    settle: float = bounded(0.5, 0.1)  # s at the start of a leg that are not measured
    narrowing: float = bounded(0.5, 0, 1)  # the share by which exploration has shrunk at the end
    feedback: float = bounded(1.0, 0, 4)  # m/s of command for each m/s of estimated shortfall
    risk: float = bounded(1.0, 0)  # the weight of tilt against tracking; more means fewer falls and a larger error
    effort: float = bounded(0.003, 0)  # m/s of error that an offset of one deviation in every value is worth


@dataclass
class Correction:
    """What the other methods train."""

    film: bool = False
    adapter: bool = False
    bound: float = bounded(2.0, 1e-6)  # the most that a module may add to an action


@dataclass
class Sac:
    updates: int = bounded(64, 1)  # after each rollout
    batch: int = bounded(256, 1)
    alpha: float = bounded(0.01, 1e-8)  # the entropy's weight, at the start
    tau: float = bounded(0.005, 1e-8, 1)


@dataclass
class Adapt(Training, Source):
    command: str = "adapt"
    policy: str | None = None  # a run, or the path of somebody else's policy; by default the shipped go2
    robot: str | None = None  # by default the run's robot, else go2
    shoe: str = "flat"  # curved, single_geta, double_geta, skates, none, or a YAML, STL or OBJ file
    method: str = choice("shoes", "paper", "none", "adapter", "film", "residual_ppo", "residual_sac")
    source: str = choice("sim", "mujoco", "go2")  # Isaac Lab, plain MuJoCo or a real Go2
    video: bool = True
    box: Box = field(default_factory=Box)
    shoes: Regression = field(default_factory=Regression)
    correction: Correction = field(default_factory=Correction)
    sac: Sac = field(default_factory=Sac)

    def defaults(self) -> list[Mapping[str, Any]]:
        self.gpus = self.gpus or 0  # one robot is quickest on a CPU
        return super().defaults()

    def presets(self) -> list[Mapping[str, Any]]:
        table = read_yaml(CONF / "presets" / "adapt.yaml")
        return [{"steps": None if self.minutes else STEPS}, table["shared"], table.get(self.method, {})]

    def check(self) -> None:
        Training.check(self)
        Source.check(self)
        if self.gpus or self.processes > 1 or self.ppo.envs > 1:
            raise UserError("adapt drives one robot from one CPU process. Leave out gpus=, workers= and ppo.envs=.")
        if self.source == "go2" and os.environ.get("RAY_ADDRESS"):
            raise UserError("source=go2 runs on the machine that is wired to the robot. Unset RAY_ADDRESS.")
        if self.box.slowest > self.box.fastest:
            raise UserError("box.slowest is more than box.fastest.")
        if 2 * self.box.margin > min(self.box.half_length, self.box.half_width):
            raise UserError("box.margin leaves no room to walk: it may be half of box.half_width or box.half_length.")
        if self.shoes.settle + 0.5 > self.box.leg:
            raise UserError("shoes.settle must leave 0.5 s of box.leg to measure.")
        if self.shoe.lower() != "none":
            load_shoe(self.shoe)
