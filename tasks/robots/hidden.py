"""Simulated robots with secrets, which `train-rs` is tested on: a load, sticky motors and a delay, drawn by a seed.

Their step size and their contacts are not those of the fit either. No learner reads their parameters.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import mujoco
import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.robots.conditions import Delay, Payload, without_creep
from sinew.tasks.robots.driven import Reading
from sinew.tasks.robots.model import Edit, at_home
from sinew.tasks.robots.plant import Plant

LOAD = (0.033, 0.4)  # shares of the robot's mass: 0.5 to 6 kg on a Go2
PLACE = ((-0.4, -0.15, 0.2), (0.4, 0.15, 0.5))  # from the base, in the robot's heights
DELAY = (0.0, 0.04)  # s
# What is added to each joint, in SI units for each N m of the weakest motor's effort.
JOINTS = {"armature": (0.0, 0.001), "damping": (0.002, 0.02), "friction": (0.004, 0.04)}
FRICTION = (0.6, 1.1)  # of the feet
CONTACT_TIME = 0.012  # s, MuJoCo's solref; its default is 0.02
# Standard deviations, in SI units.
NOISE = {"position": 5e-4, "velocity": 0.1, "tilt": 0.002, "gyro": 0.02, "accel": 0.2}
BIAS = {"tilt": 0.004, "gyro": 0.003, "accel": 0.08}


@dataclass
class Secrets:
    mass: float  # kg
    place: np.ndarray  # m, in the base's frame
    delay: float  # s
    joints: dict[str, np.ndarray]  # what is added, by the names of JOINTS
    friction: float
    biases: dict[str, np.ndarray]

    @classmethod
    def of(cls, robot: Robot, number: int) -> Self:
        random, effort = np.random.default_rng([number, len(robot.joints)]), min(robot.column("effort"))
        return cls(
            random.uniform(*LOAD) * at_home(robot)[0].body_mass.sum(),
            random.uniform(*PLACE) * robot.height,
            round(random.uniform(*DELAY), 3),
            {name: effort * random.uniform(*limits, len(robot.joints)) for name, limits in JOINTS.items()},
            random.uniform(*FRICTION),
            {name: random.normal(0, size, 3) for name, size in BIAS.items()},
        )


class HiddenPlant(Plant):
    def __init__(
        self, robot: Robot, number: int, edits: Sequence[Edit] = (), *, seed: int = 0, dt: float, **options: Any
    ) -> None:
        """`number` says which robot it is, and `seed` sets its sensors' noise. It steps at half of `dt`."""
        self.secrets = secrets = Secrets.of(robot, number)
        self.random = np.random.default_rng(seed)
        own: list[Edit] = [Payload(robot, secrets.mass, tuple(secrets.place)), Delay(secrets.delay), without_creep]
        own.append(partial(_change_legs, robot, secrets))
        super().__init__(robot, [*own, *edits], dt=dt / 2, friction=secrets.friction, damping=0.0, **options)

    def read(self) -> Reading:
        true = super().read()
        mujoco.mju_quatIntegrate(true.quat, self._sensed("tilt", np.zeros(3)), 1.0)
        position, velocity = self._sensed("position", true.joint_pos), self._sensed("velocity", true.joint_vel)
        return Reading(position, velocity, true.quat, self._sensed("gyro", true.gyro))

    def accelerometer(self) -> np.ndarray:
        return self._sensed("accel", super().accelerometer())

    def _sensed(self, name: str, true: np.ndarray) -> np.ndarray:
        return self.random.normal(true + self.secrets.biases.get(name, 0.0), NOISE[name])


def _change_legs(robot: Robot, secrets: Secrets, spec: mujoco.MjSpec) -> None:
    for index, joint in enumerate(map(spec.joint, robot.names)):
        joint.armature += secrets.joints["armature"][index]
        joint.damping[0] += secrets.joints["damping"][index]
        joint.frictionloss += secrets.joints["friction"][index]
    for name in (geom for foot in robot.feet for geom in foot.geoms):
        spec.geom(name).solref[0] = CONTACT_TIME
