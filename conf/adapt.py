"""Settings of `sinew adapt`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from sinew.conf.connection import Connection
from sinew.conf.errors import UserError, nearest
from sinew.conf.files import CONF, read_yaml
from sinew.conf.settings import Layer, bounded
from sinew.conf.shoe import load_shoe
from sinew.conf.training import PpoSettings, Training

STEPS = 30_000  # ten minutes of a robot at 50 Hz
# Each method's subclass of `Adaptation`. Its defaults, if it has any, are in presets/adapt.yaml.
METHODS = {
    "shoes": "sinew.lightning_modules.adapt.shoes:Shoes",
    "paper": "sinew.lightning_modules.adapt.ppo:CorrectionPpo",
    "adapter": "sinew.lightning_modules.adapt.ppo:CorrectionPpo",
    "film": "sinew.lightning_modules.adapt.ppo:CorrectionPpo",
    "residual_ppo": "sinew.lightning_modules.adapt.ppo:CorrectionPpo",
    "residual_sac": "sinew.lightning_modules.adapt.sac:ResidualSac",
    "none": None,
}
# Of `ppo.*`, residual_sac reads only the rollout, the discount, the starting deviation and the rate.
PPO_ALONE = [f"ppo.{key}" for key in PpoSettings.__dataclass_fields__ if key not in ("rollout", "gamma", "std", "lr")]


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
    wobble: float = bounded(0.25, 0.05)  # rad of tilt, beyond which the robot is told to stand until it is steady

    def check(self) -> None:
        if self.slowest > self.fastest:
            raise UserError("box.slowest is more than box.fastest.")
        if 2 * self.margin > min(self.half_length, self.half_width):
            raise UserError("box.margin leaves no room to walk: it may be half of box.half_width or box.half_length.")


@dataclass
class Regression:
    """method=shoes."""

    rollout: int = bounded(1500, 200, 100_000)  # robot steps between updates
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
    updates: int = bounded(64, 1, 100_000)  # after each rollout
    batch: int = bounded(256, 1, 100_000)
    alpha: float = bounded(0.01, 1e-8)  # the entropy's weight, at the start
    tau: float = bounded(0.005, 1e-8, 1)


@dataclass
class Adapt(Training, Connection):
    SIMULATORS: ClassVar[dict[str, str]] = {"sim": "isaaclab", "mujoco": "mujoco"}

    command: str = "adapt"
    policy: str | None = None  # a run, or the path of somebody else's policy; by default the shipped go2
    robot: str | None = None  # by default the run's robot, else go2
    shoe: str = "flat"  # curved, single_geta, double_geta, skates, none, or a YAML, STL or OBJ file
    method: str = "shoes"  # paper, adapter, film, residual_ppo, residual_sac, none, or your own module:Class
    source: str = "sim"  # Isaac Lab; mujoco is plain MuJoCo, and go2 a real Go2
    video: bool = True
    box: Box = field(default_factory=Box)
    shoes: Regression = field(default_factory=Regression)
    correction: Correction = field(default_factory=Correction)
    sac: Sac = field(default_factory=Sac)

    @property
    def method_class(self) -> str | None:
        return METHODS.get(self.method, self.method)

    def references(self) -> dict[str, str]:
        return super().references() | ({} if self.method in METHODS else {"method": self.method})

    def defaults(self, given: Sequence[Layer]) -> list[Layer]:
        self.gpus = self.gpus or 0  # one robot is quickest on a CPU
        return super().defaults(given)

    def presets(self) -> list[Layer]:
        table = read_yaml(CONF / "presets" / "adapt.yaml")
        return [{"steps": None if self.minutes else STEPS}, table["shared"], table.get(self.method, {})]

    def unused(self) -> dict[str, str]:
        unused = {
            "shoes": ["ppo", "correction", "sac"],
            "none": ["ppo", "correction", "sac", "shoes", "box", "callbacks", "init"],
            "residual_sac": ["shoes", "correction.film", "correction.adapter", *PPO_ALONE],
        }.get(self.method, ["shoes", "sac"] if self.method in METHODS else [])
        own = dict.fromkeys(unused, f"method={self.method} does not read it")
        return Training.unused(self) | Connection.unused(self) | own

    def check(self) -> None:
        Training.check(self)
        Connection.check(self)
        if self.method not in METHODS and ":" not in self.method:
            hint = nearest(self.method, METHODS)
            raise UserError(f"'method' is one of {', '.join(METHODS)} or module:Class, not '{self.method}'. {hint}")
        if self.gpus or self.processes > 1 or self.ppo.envs > 1:
            raise UserError("adapt drives one robot from one CPU process. Leave out gpus=, workers= and ppo.envs=.")
        if self.on_hardware and os.environ.get("RAY_ADDRESS"):
            raise UserError(f"source={self.source} runs on the machine that is wired to the robot. Unset RAY_ADDRESS.")
        self.box.check()
        if self.shoes.settle + 0.5 > self.box.leg:
            raise UserError("shoes.settle must leave 0.5 s of box.leg to measure.")
        if self.shoe.lower() != "none":
            load_shoe(self.shoe)
