"""A plant whose motors are those of an RS model: the nearest thing to a user's own robot that is not the robot."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from sinew.conf.robot import Robot
from sinew.tasks.robots.conditions import Delay
from sinew.tasks.robots.model import Edit
from sinew.tasks.robots.plant import Plant
from sinew.tasks.rs.model import RsModel
from sinew.tasks.rs.policy import Refiner, rs_frame


class RefinedPlant(Plant):
    def __init__(self, robot: Robot, rs: RsModel, edits: Sequence[Edit] = (), *, dt: float, **options: Any) -> None:
        """`dt` is halved if the RS policy's period is not a whole number of it. `options` are those of `Plant`."""
        dt = dt if math.isclose(rs.period / dt, round(rs.period / dt)) else dt / 2
        self.refiner = Refiner(rs.policy, 1) if rs.policy else None
        self.refine_every = max(1, round(rs.period / dt))  # physics steps
        self.kp, self.kd = (np.array(robot.column(key), float) for key in ("kp", "kd"))
        late = [Delay(rs.delay)] if rs.delay else []
        super().__init__(robot, [rs.edit, *late, *edits], dt=dt, damping=0.0, **options)

    def reset(self, position: Sequence[float] = (0, 0, 0), yaw: float = 0.0, pose: np.ndarray | None = None) -> None:
        super().reset(position, yaw, pose)
        self.steps = 0
        if self.refiner:
            self.refiner.reset(torch.ones(1, dtype=torch.bool))

    def set_gains(self, kp: np.ndarray, kd: np.ndarray) -> None:
        self.kp, self.kd = np.array(kp, float), np.array(kd, float)
        super().set_gains(kp, kd)

    def step(self, target: np.ndarray, seconds: float) -> None:
        dt = self.model.opt.timestep
        left = max(1, round(seconds / dt))
        while left:
            if self.refiner and self.steps % self.refine_every == 0:
                self._refine(self.refiner, target)
            count = min(left, self.refine_every - self.steps % self.refine_every)
            super().step(target, count * dt)
            self.steps, left = self.steps + count, left - count

    def _refine(self, refiner: Refiner, target: np.ndarray) -> None:
        reading = self.read()
        sensed = torch.from_numpy(np.array([reading.joint_pos, reading.joint_vel, self.kp, target]))[:, None]
        multiplier, torque = (output[0].numpy() for output in refiner(rs_frame(*sensed)))
        super().set_gains(multiplier * self.kp, multiplier * self.kd)
        self.model.actuator_biasprm[: len(torque), 0] = torque  # within the motor's limit, and not delayed
