"""What a robot meets outside the lab, as edits of a plant's model: a load, a late link and a slippery floor."""

from dataclasses import dataclass

import mujoco
import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.robots.model import at_home, box_corners

STICKING = 100  # MuJoCo's impratio, as in Unitree's own models
PACK = (0.35, 0.25, 0.15)  # half of a payload's length, width and height, in the robot's heights


@dataclass(frozen=True)
class Payload:
    """A box on the robot's back, by default above the base's centre of mass. It collides with nothing."""

    robot: Robot
    mass: float  # kg
    place: tuple[float, ...] | None = None  # m, in the base's frame

    def __call__(self, spec: mujoco.MjSpec) -> None:
        model, data = at_home(self.robot)
        base, half = model.body(self.robot.base), np.multiply(PACK, self.robot.height)
        shapes = np.flatnonzero(model.geom_bodyid == base.id)
        tops = [box_corners(model, data, geom)[:, 2].max() for geom in shapes]
        place = self.place or [*base.ipos[:2], max([base.ipos[2], *tops]) + half[2]]
        inertia = self.mass / 3 * ((half**2).sum() - half**2)
        pack = spec.body(self.robot.base).add_body(pos=place, ipos=[0, 0, 0], mass=self.mass, inertia=inertia)
        pack.explicitinertial = True
        pack.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=half, contype=0, conaffinity=0, rgba=[0.8, 0.4, 0.2, 1])


@dataclass(frozen=True)
class Delay:
    """Each target reaches its PD loop this much later than it did."""

    seconds: float

    def __call__(self, spec: mujoco.MjSpec) -> None:
        for actuator in spec.actuators:
            delay_actuator(spec, actuator, self.seconds)


def delay_actuator(spec: mujoco.MjSpec, actuator: mujoco.MjsActuator, seconds: float) -> None:
    actuator.delay += seconds
    actuator.nsample = int(actuator.delay / spec.option.timestep) + 2


@dataclass(frozen=True)
class Friction:
    """Of everything that touches: feet, shoes, shins and the ground."""

    coefficient: float

    def __call__(self, spec: mujoco.MjSpec) -> None:
        for geom in spec.geoms:
            geom.friction[0] = self.coefficient


def without_creep(spec: mujoco.MjSpec) -> None:
    """Under MuJoCo's default friction a planted foot creeps down a slope of 20 degrees at 3 cm/s. A real one stays."""
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, STICKING
