"""Two simulated robots with elastic drives, which stand in for an X02. No learner reads these parameters.

`tendon` scores policies. `belt` is the one to tune a recipe on: its drives stretch too, and are otherwise unlike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import mujoco
import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.robots.conditions import delay_actuator
from sinew.tasks.robots.driven import Reading
from sinew.tasks.robots.model import Edit
from sinew.tasks.robots.plant import Plant


@dataclass(frozen=True)
class Tendon:
    stiffness: float  # N m / rad, when just taut
    hardening: float  # N m / rad^3
    damping: float  # N m s / rad
    slack: float  # rad, each way
    coupling: float = 0.0  # rad paid out for each rad that the joint above turns from home


@dataclass(frozen=True)
class Motor:
    """A motor, as seen from its joint."""

    inertia: float  # kg m^2
    damping: float  # N m s / rad
    friction: float  # N m
    delay: float  # s, from a target being sent to the PD loop acting on it
    tendon: Tendon | None = None


DRIVES = {
    "tendon": {
        "hip": Motor(0.14, 1.2, 1.1, 0.018),
        "knee": Motor(0.07, 0.8, 1.2, 0.018, Tendon(600, 2.5e5, 1.0, 0.008)),
        "ankle": Motor(0.1, 0.35, 0.4, 0.020, Tendon(300, 1.2e5, 0.4, 0.012, coupling=0.16)),
    },
    "belt": {
        "hip": Motor(0.1, 0.9, 0.8, 0.015, Tendon(1500, 0, 2.0, 0)),
        "knee": Motor(0.12, 1.1, 0.9, 0.015, Tendon(700, 0, 1.0, 0)),
        "ankle": Motor(0.06, 0.25, 0.6, 0.015, Tendon(250, 0, 0.3, 0)),
    },
}
DRIFT = 0.15  # share by which friction and slack wander
DRIFT_PERIOD = 47.0  # s
POSITION_NOISE = 0.001  # rad, standard deviation
SPEED_NOISE = 0.05  # rad / s
GYRO_NOISE = 0.01  # rad / s


class TendonPlant(Plant):
    """Each PD loop closes on its motor, and the sensors read the joint at the far end of the tendon."""

    def __init__(
        self, robot: Robot, edits: Sequence[Edit] = (), *, kind: str = "tendon", seed: int = 0, **options: Any
    ) -> None:
        """`seed` sets the sensors' noise and the phase of the drift; `options` are those of `Plant`."""
        self.drives = DRIVES[kind]
        if unknown := set(robot.column("group")) - set(self.drives):
            raise UserError(
                f"The {kind} plant has drives for the joint groups {', '.join(self.drives)}, "
                f"and {robot.name} has {', '.join(sorted(unknown))}. Use plant=nominal."
            )
        self.random = np.random.default_rng(seed)
        self.phase = self.random.uniform(0, 2 * np.pi)
        super().__init__(robot, [partial(_add_drives, robot, self.drives), *edits], **options)
        self.friction = self.model.dof_frictionloss.copy()
        self.rest = self.model.tendon_lengthspring.mean(1, keepdims=True)
        self.slack = self.model.tendon_lengthspring - self.rest

    def reset(self, position: Sequence[float] = (0, 0, 0), yaw: float = 0.0, pose: np.ndarray | None = None) -> None:
        super().reset(position, yaw, pose)
        model, data = self.model, self.data
        for name in self.robot.names:
            if self.drives[self.robot.joints[name].group].tendon:
                tendon = model.tendon(name).id
                data.joint(f"{name}_motor").qpos += model.tendon_lengthspring[tendon].mean() - data.ten_length[tendon]
        mujoco.mj_forward(model, data)
        self._hold_still()

    def step(self, target: np.ndarray, seconds: float) -> None:
        wear = 1 + DRIFT * np.sin(self.phase + 2 * np.pi * self.data.time / DRIFT_PERIOD)
        self.model.dof_frictionloss[:] = wear * self.friction
        self.model.tendon_lengthspring[:] = self.rest + wear * self.slack
        super().step(target, seconds)

    def read(self) -> Reading:
        true, noise = super().read(), self.random.normal
        return Reading(
            noise(true.joint_pos, POSITION_NOISE),
            noise(true.joint_vel, SPEED_NOISE),
            true.quat,
            noise(true.gyro, GYRO_NOISE),
        )


def _add_drives(robot: Robot, drives: dict[str, Motor], spec: mujoco.MjSpec) -> None:
    for name, entry in robot.joints.items():
        drive, joint, actuator = drives[entry.group], spec.joint(name), spec.actuator(name)
        motor = _add_tendon(robot, spec, joint, drive.tendon) if drive.tendon else joint
        motor.armature = drive.inertia
        motor.damping[0] = drive.damping
        motor.frictionloss = drive.friction
        actuator.target = motor.name
        delay_actuator(spec, actuator, drive.delay)


def _add_tendon(robot: Robot, spec: mujoco.MjSpec, joint: mujoco.MjsJoint, tendon: Tendon) -> mujoco.MjsJoint:
    """Tie `joint` to a new motor, which is returned. The motor's mass is already in the links, so it rides on none."""
    rotor = spec.worldbody.add_body(mass=1e-6, inertia=[1e-9] * 3, explicitinertial=True)
    motor = rotor.add_joint(
        name=f"{joint.name}_motor", actfrclimited=joint.actfrclimited, actfrcrange=joint.actfrcrange
    )
    cable = spec.add_tendon(name=joint.name, stiffness=[tendon.stiffness, 0, tendon.hardening])
    cable.damping[0] = tendon.damping
    cable.springlength = [-tendon.slack, tendon.slack]
    cable.wrap_joint(motor.name, 1.0)
    cable.wrap_joint(joint.name, -1.0)
    if tendon.coupling:
        above = joint.parent.parent.joints[0].name
        cable.wrap_joint(above, tendon.coupling)
        cable.springlength += tendon.coupling * robot.joints[above].home
    return motor
