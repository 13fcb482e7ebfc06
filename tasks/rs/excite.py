"""Joint targets that shake a hanging robot: each foot follows sines, through inverse kinematics."""

from collections.abc import Iterator, Sequence

import mujoco
import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.driving import make_plant
from sinew.tasks.robots.driven import DrivenRobot
from sinew.tasks.robots.model import joint_ranges, robot_spec
from sinew.tasks.rs.log import JointLog

PERIOD = 0.01  # s, between targets
SIMULATED_SPEED, HARDWARE_SPEED = 0.68, 0.2  # the default top speed of a target, as a share of its joint's limit
BURST = 2.0  # s, at one amplitude and frequency
RAMP = 0.2  # s, in and out of each burst
AMPLITUDES = (0.05, 0.20)  # m, for a robot at least FULL_HEIGHT tall; less in proportion for a smaller one
FULL_HEIGHT = 0.8  # m
FREQUENCIES = (1.0, 25.0)  # Hz
TWIST = 3.5  # rad of a joint's own sine for each m of amplitude
POSTURE_WEIGHT = 0.05  # m / rad
RANGE_SHARE = 0.8  # of the way from home to a joint's limit


def shake(driven: DrivenRobot, robot: Robot, seconds: float, speed: float, seed: int) -> Iterator[np.ndarray]:
    """Move a hanging robot, and yield the target, the position and the velocity of each step before it is taken."""
    plan, governor = excitation(robot, seconds, speed, seed), Governor(robot, speed)
    driven.reset()
    driven.set_gains(*_gains(robot))
    for planned in plan:
        reading = driven.read()
        target = governor(planned, reading.joint_vel)
        yield np.stack([target, reading.joint_pos, reading.joint_vel])
        driven.step(target, PERIOD)


def as_log(rows: Sequence[np.ndarray], robot: Robot, source: str) -> JointLog:
    target, position, velocity = np.stack(rows, axis=1).round(6)
    return JointLog(source, PERIOD, target, position, velocity, *_gains(robot))


def simulated_log(robot: Robot, seconds: float, seed: int = 0) -> JointLog:
    rows = shake(make_plant(robot, hanging=True, seed=seed), robot, seconds, SIMULATED_SPEED, seed)
    return as_log(list(rows), robot, f"{robot.name}'s simulated {robot.plant} plant")


def _gains(robot: Robot) -> tuple[np.ndarray, np.ndarray]:
    return np.array(robot.column("kp"), float), np.array(robot.column("kd"), float)


def excitation(robot: Robot, seconds: float, speed: float, seed: int) -> np.ndarray:
    """Targets (T, J), one a PERIOD, from home and back. None moves faster than `speed` times its limit."""
    random = np.random.default_rng(seed)
    legs = _Legs(robot)
    time = np.arange(round(BURST / PERIOD))[:, None] * PERIOD
    envelope = np.sin(np.pi / 2 * np.minimum(1, np.minimum(time, time[-1] - time) / RAMP)) ** 2
    limit = speed * np.array(robot.column("speed")) * PERIOD
    axes = 3 * len(robot.feet)
    bursts = []
    for amplitude, frequency in _schedule(max(1, round(seconds / BURST)), random):
        # Every axis has its own phase and nearly its own frequency, so that no joint's motion implies another's.
        count = axes + len(robot.joints)
        rates = np.minimum(frequency * random.uniform(1.0, 1.25, count), FREQUENCIES[1])
        waves = np.sin(2 * np.pi * (rates * time + random.random(count)))
        waves[:, 2:axes:3] = (1 + waves[:, 2:axes:3]) / 2  # feet lift, and never reach below home
        waves *= amplitude * envelope
        offsets = legs.solve(waves[:, :axes] * min(1, robot.height / FULL_HEIGHT), TWIST * waves[:, axes:])
        fastest = np.abs(np.diff(offsets, axis=0, append=0 * offsets[:1])).max(0)
        bursts.append(legs.home + offsets * limit / np.maximum(fastest, limit))
    return np.concatenate(bursts)


class Governor:
    """Eases the targets toward home while a joint nears its speed limit, as one can when it resonates."""

    ALARM = 0.8  # share of the limit
    FALL = 0.12  # of the full motion, each period
    RISE = 0.01

    def __init__(self, robot: Robot, speed: float) -> None:
        self.home = self.last = np.array(robot.column("home"), float)
        self.alarm = self.ALARM * np.array(robot.column("speed"))
        self.stride = speed * np.array(robot.column("speed")) * PERIOD
        self.level = 1.0

    def __call__(self, planned: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        change = -self.FALL if (np.abs(velocity) > self.alarm).any() else self.RISE
        self.level = min(1.0, max(0.0, self.level + change))
        eased = self.home + self.level * (planned - self.home)
        self.last = np.clip(eased, self.last - self.stride, self.last + self.stride)
        return self.last


def _schedule(count: int, random: np.random.Generator) -> np.ndarray:
    """Rows of (amplitude, frequency): gentle bursts first, then vigorous ones that sweep the whole band."""
    gentle = np.linspace(0, 1, count - count // 2)
    vigorous = np.linspace(0, 1, count // 2)
    small, large = AMPLITUDES
    low, high = FREQUENCIES
    amplitudes = np.r_[
        small * (1 + 0.2 * random.permutation(gentle)), large * (1 - 0.25 * random.permutation(vigorous))
    ]
    # Legs follow a few Hz and barely answer to more, so most of the time goes there.
    frequencies = np.r_[low * (1 + 0.15 * gentle), np.interp(vigorous, [0, 0.85, 0.95, 1], [1.6 * low, 3.2, 8, high])]
    return np.c_[amplitudes, frequencies]


class _Legs:
    """Inverse kinematics of all feet at once. Freedom that the feet leave over follows a posture."""

    def __init__(self, robot: Robot) -> None:
        spec = robot_spec(robot, fixed_base=True)
        sites = [spec.body(foot.body).add_site(pos=foot.point) for foot in robot.feet]
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.sites = [site.id for site in sites]
        self.ids = self.model.actuator_trnid[:, 0]
        self.home = np.array(robot.column("home"))
        self.bounds = RANGE_SHARE * (joint_ranges(self.model, self.ids) - self.home)
        self.rest = self._feet(0 * self.home)[0]

    def solve(self, feet: np.ndarray, postures: np.ndarray) -> np.ndarray:
        """Joint offsets from home (T, J), for foot offsets (T, 3 F) in m and posture offsets (T, J) in rad."""
        offset, offsets = np.zeros_like(self.home), []
        weight = POSTURE_WEIGHT**2
        for goal, posture in zip(self.rest + feet, postures, strict=True):
            position, jacobian = self._feet(offset)
            pull = jacobian.T @ (goal - position) + weight * (posture - offset)
            step = np.linalg.solve(jacobian.T @ jacobian + weight * np.eye(len(offset)), pull)
            offset = np.clip(offset + step, *self.bounds)
            offsets.append(offset)
        return np.array(offsets)

    def _feet(self, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        model, data = self.model, self.data
        data.qpos[model.jnt_qposadr[self.ids]] = self.home + offset
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        jacobians = np.empty((len(self.sites), 3, model.nv))
        for site, jacobian in zip(self.sites, jacobians, strict=True):
            mujoco.mj_jacSite(model, data, jacobian, None, site)
        return data.site_xpos[self.sites].ravel(), jacobians.reshape(-1, model.nv)[:, model.jnt_dofadr[self.ids]]
