"""The paper's Table 6."""

import torch

YAW_WIDTH = 0.25  # rad/s


def tracking_reward(command: torch.Tensor, velocity: torch.Tensor, gyro: torch.Tensor) -> torch.Tensor:
    """Per second, and at most 12. All three are (steps, 3), in the base's frame."""
    # The paper's Eq. 10 is not available. Ours narrows the kernel at low speed.
    width = (0.5 * command[:, :2].norm(dim=1)).clamp(0.1, 0.5)
    linear = (command[:, :2] - velocity[:, :2]).square().sum(1) + 2 * velocity[:, 2].square()
    angular = (command[:, 2] - gyro[:, 2]).square() + 0.05 * gyro[:, :2].square().sum(1)
    return 10 * torch.exp(-linear / width**2) + 2 * torch.exp(-angular / YAW_WIDTH**2)
