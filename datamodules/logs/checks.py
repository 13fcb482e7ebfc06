"""Refuses logs that would fit without complaint and give a wrong model."""

from collections.abc import Iterator, Sequence
from itertools import product

import mujoco
import numpy as np
from scipy.signal import lfilter

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.datamodules.logs.clock import loop_off
from sinew.datamodules.logs.recording import Recording
from sinew.datamodules.logs.statics import Statics
from sinew.tasks.robots.model import gravity, joint_ranges, robot_spec
from sinew.tasks.rs.log import JointLog

PAST_RANGE = 0.3  # rad; more than a soft stop or a miscalibrated zero explains
OFFSET = 0.4  # rad, between mean target and mean position, beyond what gravity explains
MOVING = 0.03  # rad, standard deviation
FROZEN = 0.5  # s
STICTION = 0.08  # of a joint's effort limit, from one side of its friction to the other
STILL = 0.003  # rad, standard deviation; a sensor's noise
# The real joint is not the nominal one, so a target gets the benefit of each of these.
INERTIA_SCALES = (1.0, 0.5, 2.0, 0.2, 5.0)
DELAYS = (0.0, 0.02, 0.05)  # s


class Checker:
    """Holds what the robot's model says a log can look like."""

    def __init__(self, robot: Robot, tilt: Sequence[float] = (0, 0)) -> None:
        self.robot = robot
        self.model = robot_spec(robot, fixed_base=True).compile()
        self.model.opt.gravity = gravity(tilt)
        joints = [self.model.joint(name) for name in robot.names]
        self.dofs = [joint.dofadr[0] for joint in joints]
        self.qpos = [joint.qposadr[0] for joint in joints]
        self.low, self.high = joint_ranges(self.model, robot.names)

    def check_angles(self, recording: Recording) -> None:
        """Angles are in radians, and where this robot's joints can be."""
        position, target = (_thinned(recording[field].values) for field in ("position", "target"))
        for field, angles in (("position", position), ("target", target[~loop_off(target)])):
            wild = (np.abs(angles) > 2 * np.pi) & self._outside(angles)
            if wild.sum(axis=0).max() > 0.02 * len(angles):
                joint = wild.sum(axis=0).argmax()
                raise UserError(
                    f"the {field} of {self.robot.labels[joint]} reaches {np.abs(angles[:, joint]).max():.4g}, so it "
                    "is in degrees or encoder counts. Give angles in radians."
                )
        outside = self._outside(position).mean(axis=0)
        if outside.max() > 0.1:
            joint = outside.argmax()
            raise UserError(
                f"{self.robot.labels[joint]} moves from {position[:, joint].min():.2f} to "
                f"{position[:, joint].max():.2f}, but {self.robot.name}'s range is {self.low[joint]:.2f} to "
                f"{self.high[joint]:.2f} rad. It is another robot's log, in degrees, or in another joint order or sign."
            )

    def check_motion(self, log: JointLog) -> None:
        """Each joint follows its own target, at the velocity that was recorded."""
        stride = max(1, int(0.01 / log.dt))
        dt = log.dt * stride
        position, target = log.position[::stride], log.target[::stride]
        self._check_velocity(position, log.velocity[::stride], dt)
        if log.imu is not None:  # a joint under the robot's weight need not follow, so the fit judges the targets
            return
        data = mujoco.MjData(self.model)
        data.qpos[self.qpos] = position.mean(axis=0)
        mujoco.mj_forward(self.model, data)
        sag = np.abs(data.qfrc_bias[self.dofs]) / log.kp
        inertia = self.model.dof_M0[self.dofs]
        for joint, label in enumerate(self.robot.labels):
            loop = inertia[joint], log.kp[joint], log.kd[joint], dt
            # A target beyond a stop takes the joint only as far as the stop.
            reach = np.clip(target[:, joint], self.low[joint], self.high[joint])
            offset = abs(reach.mean() - position[:, joint].mean()) - sag[joint]
            own = position[:, joint]
            if offset < OFFSET and _follows(own, reach, loop):
                continue
            misses = [min(np.sqrt(np.mean((r - own) ** 2)) for r in _responses(other, *loop)) for other in target.T]
            spreads = [min(np.std(r - own) for r in _responses(other, *loop)) for other in target.T]
            best = int(np.argmin(misses))
            telling = offset >= OFFSET or own.std() > 2 * MOVING  # a small motion may be a neighbour's shaking
            if telling and misses[best] < 0.4 * misses[joint] and spreads[best] < 0.4 * own.std() + 0.01:
                raise UserError(
                    f"{label} follows the target of {self.robot.labels[best]}, not its own: the targets belong to "
                    "another joint. Check the order and the names of the target columns."
                )
            if offset >= OFFSET or _ignores(own, reach, loop):
                raise UserError(
                    f"{label} does not follow its target: they are {misses[joint]:.2f} rad apart. The target belongs "
                    "to another joint or has another sign, zero or unit, or the motor was off."
                )

    def check_encoders(self, log: JointLog) -> None:
        """No reading stays the same to its last digit while its target pulls harder than friction could resist."""
        for joint, (label, effort) in enumerate(zip(self.robot.labels, self.robot.column("effort"), strict=True)):
            edges = np.flatnonzero(np.r_[True, np.diff(log.position[:, joint]) != 0, True])
            for run in np.flatnonzero(np.diff(edges) * log.dt > FROZEN):
                reach = log.target[edges[run] : edges[run + 1], joint].clip(self.low[joint], self.high[joint])
                if log.kp[joint] * np.ptp(reach) > STICTION * effort:
                    raise UserError(
                        f"the encoder of {label} is stuck: it reads {log.position[edges[run], joint]:.4g} rad for "
                        f"{len(reach) * log.dt:.1f} s, while its target moves by {np.ptp(reach):.2f} rad."
                    )

    def statics(self, log: JointLog) -> Statics:
        return Statics.of(log, self.robot, self.model)

    def _check_velocity(self, position: np.ndarray, velocity: np.ndarray, dt: float) -> None:
        differenced = np.gradient(position, dt, axis=0)
        for joint in np.flatnonzero(position.std(axis=0) > MOVING):
            slope = velocity[:, joint] @ differenced[:, joint] / (differenced[:, joint] @ differenced[:, joint])
            if slope > 5 or slope < -0.7:
                cause = "degrees a second or rpm" if slope > 5 else "the opposite sense, or another joint's"
                raise UserError(
                    f"the velocity of {self.robot.labels[joint]} is {slope:.3g} times the rate of its position, so it "
                    f"is in {cause}. Give it in rad/s, or leave velocities out."
                )

    def _outside(self, angles: np.ndarray) -> np.ndarray:
        # A joint with no stops may still not sit many turns from zero.
        return (angles < np.maximum(self.low - PAST_RANGE, -7)) | (angles > np.minimum(self.high + PAST_RANGE, 7))


def check_moved(logs: Sequence[JointLog], robot: Robot) -> None:
    """A fit needs every joint to have moved in one log or another."""
    motion = np.max([log.position.std(axis=0) for log in logs], axis=0)
    if still := [label for label, moved in zip(robot.labels, motion, strict=True) if moved < STILL]:
        raise UserError(
            f"{', '.join(still)} never moved in these logs, so nothing can be learned of it. Its encoder is stuck, its "
            "motor was off, or it was given no motion. `sinew collect` moves every joint."
        )


type Loop = tuple[float, float, float, float]  # inertia, kp, kd, dt


def _follows(position: np.ndarray, target: np.ndarray, loop: Loop) -> bool:
    """Beyond doubt. A joint that is told to stand still may be shaken by its neighbours, so it always does."""
    return any(r.std() < MOVING or _correlation(r, position) > 0.9 for r in _responses(target, *loop))


def _ignores(position: np.ndarray, target: np.ndarray, loop: Loop) -> bool:
    """Beyond doubt: the joint should have moved far, and it stood still or did something else."""
    return all(
        r.std() > 2 * MOVING and (position.std() < 0.05 * r.std() or _correlation(r, position) < 0.3)
        for r in _responses(target, *loop)
    )


def _responses(target: np.ndarray, inertia: float, kp: float, kd: float, dt: float) -> Iterator[np.ndarray]:
    """Where a lone joint under this PD loop would be: lagging, attenuated, or resonating past its target."""
    for scale, delay in product(INERTIA_SCALES, DELAYS):
        # Tustin's form of kp / (m s² + d s + kp), with enough damping for the ringing of a wrong guess to die.
        m = 4 * scale * inertia / dt**2
        d = 2 * max(kd, 0.3 * np.sqrt(kp * scale * inertia)) / dt
        delayed = np.r_[np.zeros(round(delay / dt)), target - target[0]][: len(target)]
        yield target[0] + lfilter([kp, 2 * kp, kp], [m + d + kp, 2 * (kp - m), m - d + kp], delayed)


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float((a - a.mean()) @ (b - b.mean()) / (len(a) * a.std() * b.std() + 1e-12))


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // 20_000 + 1]
