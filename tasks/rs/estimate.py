"""What logs say of a robot's parameters, and how surely. Two estimates, from different logs, combine into one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import lsq_linear

from sinew.conf.robot import Robot
from sinew.tasks.robots.model import at_home
from sinew.tasks.rs import load
from sinew.tasks.rs.model import RsModel
from sinew.tasks.rs.windows import MAX_DELAY

CEILINGS = {"armature": 0.01, "damping": 0.1, "friction": 0.15}  # in SI units, for each N m of the joint's effort limit
INDEPENDENT = 5  # residuals a second: errors last for about a fifth of one
LIGHTEST = 0.5  # share of the base's mass that is left, at the least
PLACED = 0.01  # share of the robot's mass, under which a load has no place to speak of
DELAY, LOAD = -load.SIZE - 1, slice(-load.SIZE, None)  # among the values, which start with the joints' by CEILINGS


@dataclass
class Parameter:
    joint: str  # "all" for the delay, and "base" for the load
    name: str
    nominal: float
    value: float
    spread: float  # one standard error
    floor: float
    ceiling: float

    @property
    def doubt(self) -> str:
        """Why the logs do not pin it down, or nothing if they do."""
        if self.value > 0.99 * self.ceiling or self.value < self.floor + 0.05 * abs(self.floor):
            return "at a bound"
        return "not pinned down" if self.spread > 0.5 * max(abs(self.value), 0.02 * self.ceiling) else ""


class Bounds:
    """Each parameter's nominal value and its range."""

    def __init__(self, robot: Robot) -> None:
        self.robot, self.model, (model, _) = robot, RsModel.nominal(robot), at_home(robot)
        self.mass = float(model.body_mass.sum())
        self.nominal = np.r_[*(getattr(self.model, name) for name in CEILINGS), 0.0, np.zeros(load.SIZE)]
        heaviest = self.mass * np.repeat([1.0, robot.height, robot.height**2], [1, 3, 6])
        joints = np.outer(list(CEILINGS.values()), robot.column("effort")).ravel()
        self.ceiling = np.maximum(np.r_[joints, MAX_DELAY, heaviest], 2 * self.nominal)
        # A joint with no rotor is not physical.
        self.floor = np.r_[self.model.armature / 2, np.zeros(2 * len(robot.joints) + 1), -heaviest]
        self.floor[LOAD][load.MASS] = -LIGHTEST * model.body(robot.base).mass[0]

    def model_of(self, values: np.ndarray) -> RsModel:
        armature, damping, friction = values[:DELAY].reshape(len(CEILINGS), -1)
        delay = min(float(values[DELAY]), MAX_DELAY)
        joints = {"armature": armature, "damping": damping, "friction": friction}
        return replace(self.model, **joints, delay=delay, payload=values[LOAD])


@dataclass
class Estimate:
    """A Gaussian. `information` is the inverse of its covariance, for values in shares of their ceilings."""

    bounds: Bounds
    values: np.ndarray
    information: np.ndarray

    @classmethod
    def within_bounds(cls, bounds: Bounds, information: np.ndarray, pull: np.ndarray) -> Self:
        """The likeliest values, where `pull` is `information` times them. What nothing shows stays nominal."""
        root = np.linalg.cholesky(information + np.eye(len(pull)))
        wanted = np.linalg.solve(root, pull + bounds.nominal / bounds.ceiling)
        shares = lsq_linear(root.T, wanted, (bounds.floor / bounds.ceiling, 1), method="bvls").x
        return cls(bounds, shares * bounds.ceiling, information)

    def combined(self, other: Self) -> Self:
        pull = sum(one.information @ (one.values / self.bounds.ceiling) for one in (self, other))
        return self.within_bounds(self.bounds, self.information + other.information, np.asarray(pull))

    @property
    def model(self) -> RsModel:
        return self.bounds.model_of(self.values)

    @property
    def has_load(self) -> bool:
        """Whether the logs showed the base's weight."""
        return bool(self.information[LOAD].any())

    @cached_property
    def covariance(self) -> np.ndarray:
        ceiling = self.bounds.ceiling
        return np.linalg.inv(self.information + np.eye(len(ceiling))) * np.outer(ceiling, ceiling)

    @property
    def spreads(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariance))

    @property
    def parameters(self) -> list[Parameter]:
        bounds = self.bounds
        owners = [*((joint, name) for name in CEILINGS for joint in bounds.robot.labels), ("all", "delay")]
        owners += [("base", "mass")] * self.has_load
        rows = np.c_[bounds.nominal, self.values, self.spreads, bounds.floor, bounds.ceiling].tolist()
        return [*(Parameter(*owner, *row) for owner, row in zip(owners, rows, strict=False)), *self._place()]

    def _place(self) -> list[Parameter]:
        mass, moment = self.values[LOAD][load.MASS], self.values[LOAD][load.MOMENT]
        if not self.has_load or abs(mass) < PLACED * self.bounds.mass:
            return []
        slopes = np.c_[-moment / mass, np.eye(3)] / mass  # of the place, by the mass and the moment
        spreads = np.sqrt(np.diag(slopes @ self.covariance[LOAD, LOAD][:4, :4] @ slopes.T))
        reach = 3 * self.bounds.robot.height
        rows = zip("xyz", (moment / mass).tolist(), spreads.tolist(), strict=True)
        return [Parameter("base", f"place_{axis}", 0.0, value, spread, -reach, reach) for axis, value, spread in rows]
