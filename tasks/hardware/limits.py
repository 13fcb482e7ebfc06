"""The gains and targets that a real robot can bear."""

import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.robots.driven import Reading
from sinew.tasks.robots.model import joint_ranges, robot_spec


class Limits:
    def __init__(self, robot: Robot) -> None:
        assert robot.link
        self.link, self.labels, self.effort = robot.link, robot.labels, np.array(robot.column("effort"))
        self.range = joint_ranges(robot_spec(robot).compile(), robot.names)

    def bad_gain(self, kp: np.ndarray, kd: np.ndarray) -> str | None:
        for name, gains, most in (("stiffness", kp, self.link.max_kp), ("damping", kd, self.link.max_kd)):
            if not (within := (gains >= 0) & (gains <= most)).all():
                joint = within.argmin()
                return f"the {name} of {self.labels[joint]} is {gains[joint]:g}, and the robot bears 0 to {most:g}"
        return None

    def clip(self, target: np.ndarray, kp: np.ndarray, kd: np.ndarray, reading: Reading) -> np.ndarray:
        """The motors close the PD loop, so the only way to bound their torque is through the target."""
        stiffness = np.maximum(kp, 1e-6)
        idle, reach = reading.joint_pos + kd * reading.joint_vel / stiffness, self.effort / stiffness
        return target.clip(idle - reach, idle + reach).clip(*self.range)
