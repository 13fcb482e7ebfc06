"""A real robot, driven through its guard."""

import sys
from collections.abc import Callable, Sequence

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.hardware.guard import Order, Status
from sinew.tasks.robots.driven import DrivenRobot, Log, Reading

GENTLE = 0.8  # rad/s, the mean speed of the joint that has furthest to go
SHORTEST_MOVE = 0.3  # s
MOVE_STEP = 0.02  # s


class Stopped(UserError):
    """The robot was sent to damping, and stays there."""


type Person = Callable[["LinkedRobot", str], None]
"""Returns once somebody has done what the text asks."""


class LinkedRobot(DrivenRobot):
    real_time = True

    def __init__(self, robot: Robot, exchange: Callable[[Order], Status], person: Person, hanging: bool) -> None:
        """`exchange` carries out an order."""
        assert robot.link
        self.robot, self.exchange, self.person, self.fixed_base = robot, exchange, person, hanging
        by_motor = robot.link.folded, robot.link.stand_kp, robot.link.stand_kd
        self.folded, stand_kp, stand_kd = np.array(by_motor, float)[:, robot.motor_ids]
        self.home = np.array(robot.column("home"))
        self.set_gains(robot.column("kp"), robot.column("kd"))
        self.holding = (self.kp, self.kd) if hanging else (stand_kp, stand_kd)
        self.last: Order | None = None  # None in damping
        self.warned: set[str] = set()
        self.giving_up = False
        self.log: Log | None = None
        self.damp(0)

    def reset(self, *, pose: np.ndarray | None = None) -> None:
        """Move gently to `pose`, and hold it. Nothing can set a real robot's position; after a fall, a person does."""
        while True:
            if self.fallen:
                self.person(self, "The robot fell, and is in damping. Lay it on its belly at the centre of the box")
                self.last = None
            if self.last is None:
                self._order(Order(0, centre=True))
                joints = self.read().joint_pos
                if not self.fixed_base and np.linalg.norm(joints - self.folded) < np.linalg.norm(joints - self.home):
                    self._move(self.folded)
            self._move(self.home if pose is None else pose)
            if not self.fallen:
                return

    def recentre(self) -> None:
        self.lie_down()
        self.person(self, "Odometry has drifted. Lay the robot on its belly at the centre of the box")
        self.reset()

    def lie_down(self) -> None:
        if self.last is not None:
            self._move(self.home)
            if not self.fixed_base:
                self._move(self.folded)
        self.damp(0)

    def damp(self, seconds: float) -> None:
        self._order(Order(seconds))

    def set_gains(self, kp: Sequence[float] | np.ndarray, kd: Sequence[float] | np.ndarray) -> None:
        self.kp, self.kd = np.array(kp, float), np.array(kd, float)

    def step(self, target: np.ndarray, seconds: float) -> None:
        """Send `target`, and return at the end of its period."""
        self._order(Order(seconds, np.array(target, float), self.kp, self.kd))

    def read(self) -> Reading:
        return self.status.reading

    @property
    def position(self) -> np.ndarray:
        return self.status.position

    @property
    def velocity(self) -> np.ndarray:
        return self.status.velocity

    @property
    def drift(self) -> float:
        return self.status.drift

    @property
    def fallen(self) -> bool:
        return self.status.fallen

    @property
    def sticks(self) -> np.ndarray:
        return self.status.sticks

    @property
    def late_steps(self) -> int:
        return self.status.late

    def _move(self, pose: np.ndarray) -> None:
        start = self.last.target if self.last and self.last.steady else self.read().joint_pos
        assert start is not None
        kp, kd = self.holding
        steps = round(max(SHORTEST_MOVE, abs(pose - start).max() / GENTLE) / MOVE_STEP)
        for share in (1 - np.cos(np.linspace(0, np.pi, steps))) / 2:
            if not self.fallen:
                self._order(Order(MOVE_STEP, start + share * (pose - start), kp, kd, steady=True))

    def _order(self, order: Order) -> None:
        self.status = self.exchange(order)
        if self.log and len(self.status.rows):
            self.log(self.status.rows)
        self.last = None if order.target is None else order
        if self.status.stop:
            raise Stopped(f"The robot is in damping: {self.status.stop}.")
        if self.fixed_base and self.fallen:
            raise Stopped("The robot is in damping: it tilted, and should hang level.")
        if (warning := self.status.warning) and warning not in self.warned:
            self.warned.add(warning)
            print(f"\nWarning: {warning}.", file=sys.stderr, flush=True)
        if (fault := self.status.fault) and not self.giving_up:
            self.giving_up = True
            print(f"\nWarning: the robot is lying down, since {fault}.", file=sys.stderr, flush=True)
            self.lie_down()
            raise Stopped(f"The robot is in damping: {fault}.")
