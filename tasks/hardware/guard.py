"""Decides what the motors are sent. It has no clock and no socket of its own, so every rule can be tested in steps."""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import mujoco
import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.hardware.codec import load_codec
from sinew.tasks.hardware.health import Health
from sinew.tasks.hardware.limits import Limits
from sinew.tasks.hardware.odometry import Legs, Tracker
from sinew.tasks.robots.driven import LOG_PERIOD, Reading, log_row
from sinew.tasks.robots.plant import FALLEN_TILT, into_base, roll_pitch_yaw, tilt

ABANDONED = 0.15  # s that a policy's target may stand past its time
TRACKER_GRACE = 0.15  # s that a tracker may be silent for, beyond what the robot may
LONGEST_TICK = 0.01  # s; in a longer gap this process was not running, and the silence was not the robot's
LATE = 0.005  # s
BACKLOG = 2500  # rows of the log that wait for the next status


@dataclass
class Order:
    """What to do for the next `seconds`. With no target, that is damping."""

    seconds: float
    target: np.ndarray | None = None  # rad, in the robot's joint order
    kp: np.ndarray | None = None
    kd: np.ndarray | None = None
    steady: bool = False  # a pose that is safe to hold for any time, which a policy's target is not
    centre: bool = False  # a person has put the robot at the origin, facing along x


@dataclass
class Status:
    reading: Reading
    position: np.ndarray  # m, from where it was last centred
    velocity: np.ndarray  # m/s, base frame
    drift: float  # m
    sticks: np.ndarray  # vx, vy, yaw rate
    fallen: bool
    released: bool  # the remote's start was pressed, with the robot upright, since damping began
    stop: str | None
    steps: int  # of a policy, that followed another
    late: int  # of those
    warning: str | None
    fault: str | None  # why it should lie down
    rows: np.ndarray  # of its log, since the last status


class Guard:
    """Sends nothing until its first target. After a fall it damps until centred, and after a stop for good."""

    def __init__(self, robot: Robot, stale: float, *, tracked: bool = False, hanging: bool = False) -> None:
        self.stale, self.hanging = stale, hanging
        assert robot.link
        self.link, self.codec = robot.link, load_codec(robot)
        self.limits, self.health = Limits(robot), Health(robot, hanging)
        self.legs = Legs(robot)
        self.tracker = Tracker() if tracked else None
        self.order = Order(0)
        self.reading: Reading | None = None
        self.stop: str | None = None
        self.armed = self.fallen = self.released = False
        self.sticks = np.zeros(3)
        self.due = self.ticked = self.sampled = -math.inf
        self.silence = self.tracker_silence = self.heading = 0.0
        self.steps = self.late = 0
        self.rows: deque[np.ndarray] = deque(maxlen=BACKLOG)
        self.acceleration, self.logged = np.zeros(3), -math.inf

    @property
    def ready(self) -> bool:
        return self.reading is not None and (self.tracker is None or bool(self.tracker.poses))

    def halt(self, reason: str) -> None:
        self.stop = self.stop or reason

    def accept(self, order: Order, now: float) -> None:
        if self._walking and order.target is not None and not order.steady:
            self.steps += 1
            self.late += now - self.due > LATE
        # Keep to the grid of periods, unless this one is mostly gone.
        self.due = (self.due if now - self.due < order.seconds / 2 else now) + order.seconds
        self.order = order
        if order.centre:
            self.fallen, self.heading = False, self._yaw
            self.legs.centre()
            if self.tracker:
                self.tracker.centre()
        if order.target is not None:
            self.armed = True
            self.released &= self.fallen
            if not np.isfinite(np.array([order.target, order.kp, order.kd])).all():
                self.halt("the action is not finite")
            elif fault := self.limits.bad_gain(np.asarray(order.kp), np.asarray(order.kd)):
                self.halt(fault)

    def observe(self, sample: Any, now: float) -> None:
        """Take in a message from the robot."""
        state = self.codec.decode(sample)
        if state.stop:
            self.halt(f"{self.codec.stop_buttons} was pressed on the remote")
        quat, sensed = state.reading.quat, [*vars(state.reading).values(), state.torque, state.acceleration]
        if not np.isfinite(np.concatenate(sensed)).all() or abs(quat @ quat - 1) > 0.1:
            return  # as good as no state
        self.reading, self.acceleration, self.sticks = state.reading, state.acceleration, state.sticks
        sampled = state.time or now  # some simulators leave the robot's clock at zero
        dt = min(abs(sampled - self.sampled), LONGEST_TICK)
        self.legs.update(self.reading, state.torque, state.acceleration, dt)
        self.health.update(state, self.legs.carried, dt, driven=not self._damping)
        self.sampled, self.silence = sampled, 0.0
        collapsed = self._walking and not self.hanging and self.legs.position[2] < self.link.collapsed
        if collapsed or tilt(quat) >= FALLEN_TILT:
            self.fallen, self.released = True, False
        elif state.start and self._damping:
            self.released = True

    def track(self, stamp: float, point: np.ndarray, quat: np.ndarray) -> None:
        if self.tracker and np.isfinite([*point, *quat]).all():
            self.tracker.update(stamp, point, quat)
            self.tracker_silence = 0.0

    def command(self, now: float) -> Any:
        """The message to send now, if any."""
        elapsed, self.ticked = min(now - self.ticked, LONGEST_TICK), now
        self.silence += elapsed
        self.tracker_silence += elapsed
        if not self.armed or self.reading is None:
            return None
        if not self._damping and self.silence > self.stale:
            self.halt(f"no state came from the robot for {self.stale:g} s")
        if self.tracker and not self._damping and self.tracker_silence > self.stale + TRACKER_GRACE:
            self.halt("the tracker's poses stopped")
        if self._walking and now - self.due > ABANDONED:
            self.halt(f"the policy gave no action for {ABANDONED:g} s")

        order, reading = self.order, self.reading
        if self._damping:
            still = np.zeros_like(reading.joint_pos)
            return self.codec.encode(reading.joint_pos, still, still + self.link.damping)
        assert order.target is not None and order.kp is not None and order.kd is not None
        target = self.limits.clip(order.target, order.kp, order.kd, reading)
        if self._walking and abs(self.sampled - self.logged) > 0.8 * LOG_PERIOD:
            self.rows.append(log_row(self.sampled, target, order.kp, order.kd, reading, self.acceleration))
            self.logged = self.sampled
        return self.codec.encode(target, order.kp, order.kd)

    def status(self) -> Status:
        assert self.reading
        source = self.tracker or self.legs
        quat = np.empty(4)
        mujoco.mju_mulQuat(quat, _turn(self._yaw - self.heading - self._imu_yaw), self.reading.quat)
        position = into_base(_turn(self.heading), np.array([*source.position[:2], self.legs.position[2]]))
        velocity = into_base(quat, into_base(_turn(self.heading), source.velocity))
        drift = 0.0 if self.tracker else self.legs.drift
        flags = self.fallen, self.released, self.stop, self.steps, self.late, self.health.warning, self.health.fault
        rows = np.array(self.rows)
        self.rows.clear()
        return Status(replace(self.reading, quat=quat), position, velocity, drift, self.sticks, *flags, rows)

    @property
    def _damping(self) -> bool:
        return self.order.target is None or self.fallen or self.stop is not None

    @property
    def _walking(self) -> bool:
        return not self._damping and not self.order.steady

    @property
    def _imu_yaw(self) -> float:
        assert self.reading
        return roll_pitch_yaw(self.reading.quat)[2]

    @property
    def _yaw(self) -> float:
        return self.tracker.yaw if self.tracker else self._imu_yaw


def _turn(yaw: float) -> np.ndarray:
    return np.array([math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)])
