"""A kinematic gait for the actor to start from, so that learning begins with balance and not with finding a stride.

The gait is linear in twenty features of the command and the clock. Its weights come from the legs' Jacobians at the
home pose, and are then trained like any others.
"""

import math
from typing import NamedTuple

import mujoco
import numpy as np
import torch
from torch import Tensor

from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Robot
from sinew.tasks.robots.model import at_home

FEATURES = 20
LEVEL = 0.3  # m: what a radian of tilt costs a foot with a sole, beside a metre of position
GRAVITY = 9.81  # m/s^2
# How far a catch moves a foot outward and up, in shares of the way to the capture point:
LEADING, TRAILING = (0.5, 1.3), (1.6, 0.0)  # on the side that the robot moves to, and on the other
CATCH_SPEEDS = (0.15, 0.73)  # of the square root of gravity times height: where a catch starts, and is at its fullest
PRESSURE_GAIN = 2.0  # how far out a balancing robot presses on its soles, over how far out its capture point is
PITCHING = 0.9  # of a joint's axis, the least that points sideways if it pitches the foot


class Leg(NamedTuple):
    """At the home pose."""

    point: np.ndarray  # m, of the foot from the base
    inverse: np.ndarray  # (joints, 6): from a shift and a turn of the foot to angles
    jacobian: np.ndarray  # (3, joints): from the joints' velocities to the foot's
    bearing: np.ndarray  # N m, at each joint, that carry the foot's share of the weight


def stride_features(command: Tensor, clock: Tensor) -> Tensor:
    """Two harmonics of the clock, alone and times each command. All are zero at a stand, as the clock's signal is."""
    sin, cos = clock[:, :1], clock[:, 1:]
    waves = torch.cat([sin * sin + cos * cos, clock, 2 * sin * cos, cos * cos - sin * sin], dim=1)
    return torch.cat([waves, (command[:, :, None] * waves[:, None]).flatten(1)], dim=1)


def stride_weights(robot: Robot, settings: TrainLoco) -> tuple[Tensor, Tensor]:
    """From the features to actions, shape (joints, FEATURES), and the actions that bear the robot's weight."""
    gait, legs = settings.gait, _legs(robot, _carried(settings))
    shape, random = settings.stride, np.random.default_rng(0)
    cycle, command = random.uniform(size=2000), random.uniform(-1, 1, (2000, 3))
    kp, kd = settings.gains(robot)
    lag = np.mean(np.divide(kd, kp)) + settings.period(robot) / 2  # s, by which a joint trails its target
    delay = shape.delay + settings.randomise.delay[0]
    angles = np.zeros((len(cycle), len(robot.joints)))
    for foot, (point, inverse, _, bearing) in zip(robot.feet, legs, strict=True):
        # A leg's swing trails its target by more than its lift does, since the stance has the trunk to move.
        since_lift = cycle + delay / gait.period + foot.phase - 0.75 + gait.swing / 2
        along, up = ((since_lift + lead * lag / gait.period) % 1 for lead in (shape.lead, shape.lift_lead))
        ahead = np.interp(along, [0, gait.swing, 1], [-0.5, 0.5, -0.5]) * (1 - gait.swing) * gait.period
        turn = shape.turn * command[:, 2:] * (-point[1], point[0])
        shift = np.zeros((len(cycle), 6))
        shift[:, :2] = (command[:, :2] + turn) * ahead[:, None] - shape.trail * command[:, :2]
        shift[:, :3] += robot.height * np.multiply(shape.feet, (1, np.sign(point[1]), 1))
        shift[:, 2] += shape.lift * gait.lift * np.sin(np.pi * np.minimum(up / gait.swing, 1))
        shift[:, 5] = LEVEL * command[:, 2] * ahead
        angles += shift @ inverse.T
        extra_load = (up >= gait.swing) / (1 - gait.swing) - 1  # the legs in stance bear those in swing's share too
        angles += shape.transfer * extra_load[:, None] * bearing / kp
    clock = np.stack([np.sin(2 * np.pi * cycle), np.cos(2 * np.pi * cycle)], axis=1)
    features = stride_features(torch.tensor(command), torch.tensor(clock)).numpy()
    weights = np.linalg.lstsq(features, settings.network.stride * angles)[0]
    scale = settings.control.action_scale
    return torch.tensor(weights.T / scale).float(), torch.tensor(_stand(robot, settings, legs) / scale).float()


def catch_step(robot: Robot, settings: TrainLoco) -> dict[str, list[float]]:
    """The step that stops a standing robot that moves sideways: it lifts that side's feet out, and spreads the rest.

    `stand` is its actions at rest. `left` and `right` add to them for each m/s over the first of `speeds`, up to the
    second. Swinging the trailing legs out rolls the trunk against the fall, so it works even 80 ms late.
    """
    legs, fall = _legs(robot, _carried(settings)), math.sqrt(robot.height / GRAVITY)  # s
    angles = {"stand": _stand(robot, settings, legs)}
    for name, side in (("left", 1), ("right", -1)):
        angles[name] = np.zeros(len(robot.joints))
        for leg in legs:
            outward, up = LEADING if side * leg.point[1] > 0 else TRAILING
            angles[name] += fall * leg.inverse[:, 1:3] @ (np.sign(leg.point[1]) * outward, up)
    actions = {name: (values / settings.control.action_scale).tolist() for name, values in angles.items()}
    return actions | {"speeds": [share * GRAVITY * fall for share in CATCH_SPEEDS]}


def ankle_balance(robot: Robot, settings: TrainLoco) -> dict[str, list[float]]:
    """How a robot on soles stands still: its ankles press the ground beyond the capture point, and so bring that back.

    That point is `offset` m ahead of the feet, plus `weights` times gravity's x, vx and the joints' angles from home.
    `stand` is the actions at rest, and `ankles` adds to them for each metre.
    """
    (model, data), legs = at_home(robot), _legs(robot, _carried(settings))
    base, joints = model.body(robot.base).id, [data.joint(name) for name in robot.names]
    ahead, _, height = data.subtree_com[base] - np.mean([leg.point for leg in legs], axis=0)
    centre = np.zeros((3, model.nv))
    mujoco.mj_jacSubtreeCom(model, data, centre, base)
    by_joint = centre[0, [model.joint(name).dofadr[0] for name in robot.names]]
    by_joint -= np.mean([leg.jacobian[0] for leg in legs], axis=0)
    torques = np.zeros(len(joints))  # N m a metre
    for leg in legs:
        pitching = [i for i, joint in enumerate(joints) if leg.jacobian[:, i].any() and abs(joint.xaxis[1]) > PITCHING]
        for ankle in sorted(pitching, key=lambda i: joints[i].xanchor[2])[:1]:
            torques[ankle] = PRESSURE_GAIN * joints[ankle].xaxis[1] * GRAVITY * model.body_mass.sum() / len(legs)
    scale = settings.control.action_scale
    return {
        "offset": [float(ahead)],
        "weights": [float(height), math.sqrt(height / GRAVITY), *by_joint.tolist()],
        "stand": (_stand(robot, settings, legs) / scale).tolist(),
        "ankles": (torques / settings.gains(robot)[0] / scale).tolist(),
    }


def leg_odometry(robot: Robot) -> np.ndarray:
    """From the gyro and the joints' velocities to vx and vy, with every foot planted. Shape (2, 3 + joints)."""
    each = [np.c_[np.cross(np.eye(3), leg.point).T, leg.jacobian] for leg in _legs(robot)]
    return -np.mean(each, axis=0)[:2]


def first_steps(robot: Robot) -> list[float]:
    """Where in its cycle a robot starts that is shoved to its left, or its right: by lifting the foot that trails."""
    sides = [leg.point[1] for leg in _legs(robot)]
    return [(0.5 - robot.feet[index].phase) % 1 for index in (np.argmin(sides), np.argmax(sides))]


def _legs(robot: Robot, carried: float = 0.0) -> list[Leg]:
    model, data = at_home(robot)
    dofs, legs = [model.joint(name).dofadr[0] for name in robot.names], []
    load = GRAVITY * (model.body_mass.sum() + carried) / len(robot.feet)  # N a foot
    for foot in robot.feet:
        body = data.body(foot.body)
        point = body.xpos + body.xmat.reshape(3, 3) @ foot.point
        jacobian = np.zeros((6, model.nv))
        mujoco.mj_jac(model, data, jacobian[:3], jacobian[3:], point, body.id)
        jacobian = jacobian[:, dofs]
        jacobian[3:] *= LEVEL * (np.linalg.matrix_rank(jacobian) > 3)
        legs.append(Leg(point, np.linalg.pinv(jacobian, rcond=0.03), jacobian[:3], -load * jacobian[2]))
    return legs


def _carried(settings: TrainLoco) -> float:
    """Kilograms that every robot has beyond its model."""
    return settings.stride.load + max(0.0, settings.randomise.mass[0])


def _stand(robot: Robot, settings: TrainLoco, legs: list[Leg]) -> np.ndarray:
    """Targets in rad from home that bear the robot's weight: a PD loop makes a force only from an error."""
    kp, apart = settings.gains(robot)[0], settings.stride.apart * robot.height
    shifts = [leg.inverse[:, :2] @ (settings.stride.forward, np.sign(leg.point[1]) * apart) for leg in legs]
    return np.sum([leg.bearing / kp for leg in legs], axis=0) + np.sum(shifts, axis=0)
