"""All that the link needs to know of one make of robot: its topics, and how its messages are read and written."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sinew.conf.robot import Robot
from sinew.conf.user_code import resolve
from sinew.tasks.robots.driven import Reading

if TYPE_CHECKING:
    from sinew.tasks.hardware.bus import Bus


@dataclass
class RobotState:
    """One message from the robot. Joints are in the order of the robot's YAML."""

    reading: Reading
    torque: np.ndarray  # N m
    acceleration: np.ndarray  # m/s^2, as the accelerometer reads it
    time: float  # s on the robot's clock, or 0 if it has none
    sticks: np.ndarray  # vx, vy and yaw rate, from the remote
    stop: bool  # the remote's stop is held
    start: bool  # its start is held
    temperature: np.ndarray | float = 0.0  # degrees Celsius, of each motor
    missing: np.ndarray | bool = False  # for each motor: it is off, or this message has no news of it


class Codec(ABC):
    """A robot's YAML names its subclass under `link.codec`."""

    state_topic: str
    command_topic: str
    state_types: Sequence[Any]  # the DDS type of each topic, and any other spelling that peers give it
    command_types: Sequence[Any]
    stop_buttons: str  # as a person is told them
    release: str  # what a person must do so that nothing else drives the robot

    def __init__(self, robot: Robot) -> None:
        self.motors = np.array(robot.motor_ids)  # the hardware's index of each joint

    @abstractmethod
    def decode(self, sample: Any) -> RobotState: ...

    @abstractmethod
    def encode(self, target: np.ndarray, kp: np.ndarray, kd: np.ndarray) -> Any:
        """The sample that has each joint's motor close this PD loop."""

    def active_controller(self, bus: "Bus", wait: Callable[[float], None]) -> str | None:
        """The name of the robot's own controller, if it says that one is on. `wait` passes some seconds."""
        return None


def load_codec(robot: Robot) -> Codec:
    assert robot.link
    return resolve(robot.link.codec, "link.codec")(robot)
