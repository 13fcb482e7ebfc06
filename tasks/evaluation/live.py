"""Drives a policy in real time, on a simulated robot or a real one."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sinew.tasks.policies.runner import Runner
from sinew.tasks.robots.driven import DrivenRobot, Reading

BRAKING = 1.0  # s with a zero command, before a real robot lies down


@dataclass
class LiveDrive:
    runner: Runner
    robot: DrivenRobot
    steps: int = 0
    falls: int = 0
    travel: np.ndarray = field(default_factory=lambda: np.zeros(3))  # the sum of vx, vy and yaw rate over the steps

    def walk(self, seconds: float, command: Callable[[Reading], np.ndarray | None]) -> None:
        """Until the time is up, the robot falls or `command` gives None. The remote's sticks add to the command."""
        runner, robot, due = self.runner, self.robot, time.monotonic()
        while self.steps * runner.period < seconds:
            reading = robot.read()
            if (asked := command(reading)) is None:
                break
            robot.step(runner(reading, asked + robot.sticks), runner.period)
            self.steps += 1
            self.travel += (*robot.velocity[:2], reading.gyro[2])
            if not robot.real_time:
                due = max(due + runner.period, time.monotonic())
                time.sleep(max(0.0, due - time.monotonic()))
            if robot.fallen:
                self.falls += 1
                return
        for _ in range(round(BRAKING / runner.period) if robot.real_time else 0):
            robot.step(runner(robot.read(), np.zeros(3)), runner.period)

    @property
    def metrics(self) -> dict[str, float]:
        vx, vy, yaw = (self.travel / max(self.steps, 1)).tolist()
        counts = {"steps": self.steps, "seconds": self.steps * self.runner.period, "falls": self.falls}
        return counts | {"velocity/x": vx, "velocity/y": vy, "velocity/yaw": yaw}
