"""Faults that leave time to lie down: a motor that is hot or has dropped out, or a floor under a hanging robot."""

import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.hardware.codec import RobotState

WARM = 10.0  # degrees under the link's `hot`, from which a person is warned
MEMORY = 0.1  # s over which readings are averaged, so that one bad message stops nothing
LOAD_MEMORY = 0.5  # s; longer, since shaken legs look loaded at each turn
STANDING = 0.5  # share of its weight on the feet


class Health:
    def __init__(self, robot: Robot, hanging: bool) -> None:
        assert robot.link
        self.labels, self.hot, self.hanging = robot.labels, robot.link.hot, hanging
        self.temperature, self.missing = np.zeros((2, len(robot.joints)))
        self.load = 0.0
        self.warning: str | None = None
        self.fault: str | None = None

    def update(self, state: RobotState, load: float, dt: float, driven: bool) -> None:
        """`load` is the share of the robot's weight that its feet carry."""
        self.temperature += (state.temperature - self.temperature) * dt / MEMORY
        self.missing += (state.missing * driven - self.missing) * dt / MEMORY
        self.load += (load - self.load) * dt / LOAD_MEMORY
        hottest = self.temperature.argmax()
        if self.temperature[hottest] > self.hot - WARM:
            self.warning = f"the motor of {self.labels[hottest]} is warm. At {self.hot:g} °C the robot lies down"
        if self.fault:
            return
        if self.temperature[hottest] > self.hot - 0.5:  # temperatures come in whole degrees
            self.fault = f"the motor of {self.labels[hottest]} has reached {self.hot:g} °C. Let it cool"
        elif self.missing.max() > 0.5:
            self.fault = f"the motor of {self.labels[self.missing.argmax()]} has dropped out"
        elif self.hanging and driven and self.load > STANDING:
            self.fault = "its feet carry its weight, so it is on the floor. Hang it with its legs free"
