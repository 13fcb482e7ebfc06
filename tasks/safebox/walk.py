"""One robot walking in its box, under whichever behaviour a learner gives it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sinew.conf.adapt import Box
from sinew.conf.errors import UserError
from sinew.tasks.policies.runner import Controller
from sinew.tasks.robots.driven import DrivenRobot, Reading
from sinew.tasks.robots.plant import roll_pitch_yaw, tilt
from sinew.tasks.safebox.steering import SafeBox

BRAKING = 1.0  # s of zero command before the robot is handled
OBEYING = 0.25  # share of that time in which it should have slowed down

type Row = dict[str, Any]
type Behaviour = Callable[[np.ndarray, int, bool], tuple[np.ndarray, Row]]
"""From an observation, the number of the leg and whether to explore: an action, and what to record of the choice."""


class Walk:
    """After a fall, or a stop at the edge of the box, the robot is put back at the centre; a real one, by a person."""

    def __init__(
        self, robot: DrivenRobot, controller: Controller, box: Box, random: np.random.Generator, new_feet: bool = True
    ) -> None:
        """A policy on `new_feet` is expected to track badly, until it shows otherwise."""
        self.robot, self.controller = robot, controller
        self.box = SafeBox(box, controller.period, controller.limits, random, new_feet)
        self.braking_steps = round(BRAKING / controller.period)
        self.remaining = 0.0  # steps before the robot has to be put back
        self.strayed = self.outside = self.held = False

    def brake(self) -> None:
        self.remaining = min(self.remaining, self.braking_steps)
        self.box.halt()

    def step(self, behaviour: Behaviour) -> Row:
        """One control step. `velocity` is from before it; `next_velocity`, `gyro`, `tilt` and `position` from after."""
        if not self.remaining:
            self._stand()
        braking = self.remaining < math.inf
        leg = -self.box.leg if braking else self.box.leg
        action, choice = behaviour(self.obs, leg, not (self.box.returning or self.box.steadying > 0))
        if not np.isfinite(action).all():
            raise UserError("The policy's action is not finite, so it was not sent to the robot.")
        row = {"obs": self.obs, "command": self.command, "velocity": self.velocity, "leg": leg, **choice}
        row["steadying"] = not braking and self.box.steadying > 0  # it was told to stand because it wobbled
        target = self.controller.target(action)
        # In shoes, some policies run off when they are told to stand. Their legs are then held still.
        is_overdue = self.box.is_unruly or self.remaining <= (1 - OBEYING) * self.braking_steps
        self.held |= self.strayed and is_overdue and self.box.bolting(self.position, self.robot.drift)
        self.robot.step(self.controller.home if self.held else target, self.controller.period)
        reading = self._observe()
        fell, left = self.robot.fallen, not self.outside and self.box.outside(self.position)
        self.outside |= left
        adrift = self.robot.drift > self.box.half.min() - 1.5 * self.box.box.margin
        if stopped := not (self.strayed or fell) and (left or adrift or self.box.lost(self.position, self.robot.drift)):
            self.strayed = True
            self.brake()
        self.remaining = 0 if fell else self.remaining - 1
        return row | {
            "next_obs": self.obs,
            "next_velocity": self.velocity,
            "gyro": reading.gyro,
            "tilt": tilt(reading.quat),
            "position": self.position[:2],
            "fell": fell,
            "wobbled": self.wobbled,
            "left": left,
            "stopped": stopped,
            "ended": not self.remaining,
        }

    def _stand(self) -> None:
        if self.strayed and not self.robot.fallen:
            self.robot.recentre()
        self.remaining = math.inf
        self.strayed = self.outside = self.held = False
        self.robot.reset(pose=self.controller.home)
        self.robot.set_gains(self.controller.kp, self.controller.kd)
        self.controller.reset()
        self.box.reset()
        self._observe()

    def _observe(self) -> Reading:
        reading, self.position, self.velocity = self.robot.read(), self.robot.position, self.robot.velocity
        self.wobbled, yaw = self.box.steady(tilt(reading.quat)), roll_pitch_yaw(reading.quat)[2]
        self.command = self.box.command(self.position, yaw, self.velocity, self.robot.drift)
        self.obs = self.controller.observe(reading, self.command)
        return reading
