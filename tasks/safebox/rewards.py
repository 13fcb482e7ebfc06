"""The paper's Table 6. Each function takes (rows, 3) in the base's frame, from a simulated robot or a real one."""

import torch
from torch import Tensor

LINEAR_WEIGHT, ANGULAR_WEIGHT = 10.0, 2.0  # per second
YAW_WIDTH = 0.25  # rad/s
BOUNCING, ROCKING = 2.0, 0.05  # weights in the errors


def linear_tracking(command: Tensor, velocity: Tensor) -> Tensor:
    # The paper's Eq. 10 is not available. Ours narrows the kernel at low speed.
    width = (0.5 * command[:, :2].norm(dim=1)).clamp(0.1, 0.5)
    error = (command[:, :2] - velocity[:, :2]).square().sum(1) + BOUNCING * velocity[:, 2].square()
    return torch.exp(-error / width**2)


def angular_tracking(command: Tensor, gyro: Tensor) -> Tensor:
    error = (command[:, 2] - gyro[:, 2]).square() + ROCKING * gyro[:, :2].square().sum(1)
    return torch.exp(-error / YAW_WIDTH**2)


def tracking_reward(command: Tensor, velocity: Tensor, gyro: Tensor) -> Tensor:
    """Per second."""
    return LINEAR_WEIGHT * linear_tracking(command, velocity) + ANGULAR_WEIGHT * angular_tracking(command, gyro)
