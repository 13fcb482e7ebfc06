"""The networks that adjust each joint's PD loop, and the history that they read.

Both read frames (..., HISTORY, 3, J), oldest first, of position, velocity and load: kp times the tracking error.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from sinew.tasks.capture.stages import if_any

HISTORY = 4
SPAN = 0.2  # the multiplier stays within this of 1
POSITION, VELOCITY, LOAD = range(3)
WILD = 1e4  # bounds what a simulation that has blown up gives the policy


def rs_frame(position: Tensor, velocity: Tensor, kp: Tensor, target: Tensor) -> Tensor:
    """One frame, (N, 3, J), from the joints' state and the newest target that was sent, before any delay."""
    return torch.stack([position, velocity, kp * (target - position)], dim=1).float()


class JointResidual(nn.Module):
    """A small network a joint, which gives a multiplier and a torque. It starts as no change at all.

    It sees its own history and the joints next to it in the limb. Inputs are clamped to the range of the logs.
    """

    FEATURES = 2 * HISTORY + 5
    WIDTH = 24
    neighbours: Tensor  # (2, J): the joint above and the joint below
    low: Tensor  # (J, 1, FEATURES)
    high: Tensor
    mean: Tensor
    gain: Tensor  # one over the standard deviation, or zero for a feature that is left out
    peak_load: Tensor  # N m, (J,): the most that the logs showed
    peak_torque: Tensor  # N m, (J,): the most that the network may add

    def __init__(self, joints: int) -> None:
        super().__init__()
        self.joints = joints
        self.actions = 2 * joints
        self.register_buffer("neighbours", torch.arange(joints).repeat(2, 1))
        for name in ("low", "high", "mean", "gain"):
            self.register_buffer(name, torch.zeros(joints, 1, self.FEATURES))
        for name in ("peak_load", "peak_torque"):
            self.register_buffer(name, torch.ones(joints))
        shapes = [(self.FEATURES, self.WIDTH), (self.WIDTH, self.WIDTH), (self.WIDTH, 2)]
        self.weights = nn.ParameterList(torch.randn(joints, *shape) / shape[0] ** 0.5 for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(joints, 1, shape[1]) for shape in shapes)
        nn.init.zeros_(self.weights[-1])

    def features(self, frames: Tensor) -> Tensor:
        """(J, N, FEATURES). The last five are the position, then position and velocity above and below."""
        frames = frames.reshape(-1, *frames.shape[-3:]).permute(3, 0, 2, 1)
        now = frames[:, :, :LOAD, -1]
        return torch.cat([frames[:, :, VELOCITY:].flatten(2), now[..., :VELOCITY], *now[self.neighbours]], dim=2)

    def forward(self, frames: Tensor) -> Tensor:
        values = (self.features(frames).clamp(self.low, self.high) - self.mean) * self.gain
        # The activation is tanh(x), as 2 sigmoid(2 x) - 1 with the rest folded into the layers: a third of the cost.
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer:
                values, weight, bias = values.sigmoid(), 2 * weight, bias - weight.sum(1, keepdim=True)
            factor = 1 if layer == len(self.weights) - 1 else 2
            values = torch.baddbmm(bias, values, weight, beta=factor, alpha=factor)
        return values.permute(1, 2, 0).reshape(*frames.shape[:-3], -1)

    def decode(self, action: Tensor, load: Tensor) -> tuple[Tensor, Tensor]:
        """The multiplier, and the torque in N m."""
        multiplier, torque = action.tanh().chunk(2, dim=-1)
        # Past the loads of the logs the multiplier fades, so that it never adds more torque than it did in them.
        fade = self.peak_load / load.abs().maximum(self.peak_load)
        return 1 + SPAN * fade * multiplier, self.peak_torque * torque


class PaperMultiplier(nn.Module):
    """RSR's policy (section 4.1): an encoder of positions and velocities, an actor, and a clamped multiplier."""

    HIDDEN = (256, 128)
    LATENT = 16
    mean: Tensor  # (2, J)
    gain: Tensor

    def __init__(self, joints: int) -> None:
        super().__init__()
        self.joints = joints
        self.actions = joints
        self.register_buffer("mean", torch.zeros(2, joints))
        self.register_buffer("gain", torch.ones(2, joints))
        self.encoder = _layers([HISTORY * 2 * joints, *self.HIDDEN, self.LATENT])
        self.actor = _layers([2 * joints + self.LATENT, *self.HIDDEN, joints])

    def standardise(self, states: Tensor) -> None:
        """Scale the inputs by logged positions and velocities, (N, 2, J)."""
        self.mean[:] = states.mean(0)
        self.gain[:] = 1 / states.std(0).clamp(min=states.new_tensor([[0.1], [2.0]]))  # no finer than the noise

    def forward(self, frames: Tensor) -> Tensor:
        states = ((frames[..., :LOAD, :] - self.mean) * self.gain).flatten(-2)
        return self.actor(torch.cat([states[..., -1, :], self.encoder(states.flatten(-2))], dim=-1))

    def decode(self, action: Tensor, load: Tensor) -> tuple[Tensor, Tensor]:
        return 1 + SPAN * action.clamp(-1, 1), torch.zeros_like(action)


type RsPolicy = JointResidual | PaperMultiplier
POLICIES: dict[str, type[RsPolicy]] = {"rs": JointResidual, "paper": PaperMultiplier}


class History:
    """Each environment's last frames, oldest first."""

    def __init__(self, count: int, joints: int, device: torch.device | str = "cpu") -> None:
        self.frames = torch.zeros(count, HISTORY, 3, joints, device=device)

    def append(self, frame: Tensor) -> None:
        self.frames.copy_(torch.cat([self.frames[:, 1:], frame[:, None]], dim=1))

    def restart(self, mask: Tensor, frame: Tensor) -> None:
        """The first frame of an episode also fills its past."""
        torch.where(mask[:, None, None, None], frame[:, None], self.frames, out=self.frames)


class Refiner:
    """A frozen policy with each environment's history."""

    def __init__(self, policy: RsPolicy, count: int, device: torch.device | str = "cpu") -> None:
        self.policy = policy.to(device)
        self.history = History(count, policy.joints, device)
        self.fresh = torch.ones(count, dtype=torch.bool, device=device)

    def reset(self, mask: Tensor) -> None:
        self.fresh |= mask

    @torch.no_grad()
    def __call__(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        """Once an RS period: the multiplier on both PD gains and the torque to add, each (N, J)."""
        frame = frame.nan_to_num().clamp(-WILD, WILD)
        self.history.append(frame)
        if_any(self.fresh, partial(self.history.restart, self.fresh, frame))
        self.fresh.zero_()
        return self.policy.decode(self.policy(self.history.frames), frame[:, LOAD])


def _layers(widths: Sequence[int]) -> nn.Sequential:
    layers = [layer for pair in zip(widths, widths[1:], strict=False) for layer in (nn.Linear(*pair), nn.SiLU())]
    return nn.Sequential(*layers[:-1])
