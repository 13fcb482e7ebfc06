"""A kinematic gait for the actor to start from, so that learning begins with balance and not with finding a stride.

The gait is linear in twenty features of the command and the clock. Its weights come from the legs' Jacobians at the
home pose, and are then trained like any others.
"""

import mujoco
import numpy as np
import torch
from torch import Tensor

from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Robot
from sinew.tasks.robots.model import at_home

FEATURES = 20
LEVEL = 0.3  # m: what a radian of tilt costs a foot with a sole, beside a metre of position


def stride_features(command: Tensor, clock: Tensor) -> Tensor:
    """Two harmonics of the clock, alone and times each command. All are zero at a stand, as the clock's signal is."""
    sin, cos = clock[:, :1], clock[:, 1:]
    waves = torch.cat([sin * sin + cos * cos, clock, 2 * sin * cos, cos * cos - sin * sin], dim=1)
    return torch.cat([waves, (command[:, :, None] * waves[:, None]).flatten(1)], dim=1)


def stride_weights(robot: Robot, settings: TrainLoco) -> tuple[Tensor, Tensor]:
    """From the features to actions, shape (joints, FEATURES), and the actions that bear the robot's weight."""
    model, data = at_home(robot)
    gait, dofs = settings.gait, [model.joint(name).dofadr[0] for name in robot.names]
    shape, random = settings.stride, np.random.default_rng(0)
    cycle, command = random.uniform(size=2000), random.uniform(-1, 1, (2000, 3))
    kp, kd = settings.gains(robot)
    lag = np.mean(np.divide(kd, kp)) + settings.period(robot) / 2  # s, by which a joint trails its target
    angles, stand = np.zeros((len(cycle), len(dofs))), np.zeros(len(dofs))
    load = -model.opt.gravity[2] * model.body_mass.sum() / len(robot.feet)  # N a foot
    for foot in robot.feet:
        body = data.body(foot.body)
        point = body.xpos + body.xmat.reshape(3, 3) @ foot.point
        jacobian = np.zeros((6, model.nv))
        mujoco.mj_jac(model, data, jacobian[:3], jacobian[3:], point, body.id)
        jacobian = jacobian[:, dofs]
        jacobian[3:] *= LEVEL * (np.linalg.matrix_rank(jacobian) > 3)
        # A leg's swing trails its target by more than its lift does, since the stance has the trunk to move.
        since_lift = cycle + foot.phase - 0.75 + gait.swing / 2
        along, up = ((since_lift + lead * lag / gait.period) % 1 for lead in (shape.lead, shape.lift_lead))
        ahead = np.interp(along, [0, gait.swing, 1], [-0.5, 0.5, -0.5]) * (1 - gait.swing) * gait.period
        turn = shape.turn * command[:, 2:] * (-point[1], point[0])
        shift = np.zeros((len(cycle), 6))
        shift[:, :2] = (command[:, :2] + turn) * ahead[:, None] - shape.trail * command[:, :2]
        shift[:, :3] += robot.height * np.multiply(shape.feet, (1, np.sign(point[1]), 1))
        shift[:, 2] += shape.lift * gait.lift * np.sin(np.pi * np.minimum(up / gait.swing, 1))
        shift[:, 5] = LEVEL * command[:, 2] * ahead
        angles += shift @ np.linalg.pinv(jacobian, rcond=0.03).T
        extra_load = (up >= gait.swing) / (1 - gait.swing) - 1  # the legs in stance bear those in swing's share too
        angles -= shape.transfer * load * extra_load[:, None] * jacobian[2] / kp
        stand -= load * jacobian[2] / kp  # a PD loop makes a force only from an error
        stand += np.linalg.pinv(jacobian, rcond=0.03)[:, 1] * np.sign(point[1]) * shape.apart * robot.height
    clock = np.stack([np.sin(2 * np.pi * cycle), np.cos(2 * np.pi * cycle)], axis=1)
    features = stride_features(torch.tensor(command), torch.tensor(clock)).numpy()
    weights = np.linalg.lstsq(features, settings.network.stride * angles)[0]
    scale = settings.control.action_scale
    return torch.tensor(weights.T / scale).float(), torch.tensor(stand / scale).float()
