"""Starts the RS policy by regression, which learns from each joint's error where PPO has one reward.

Each round replays the windows with the policy as it stands. A change in the policy's torque would move the joints by
the PD loop's linear response, so the position error can be fitted through that response. The next replay corrects
what the linear response got wrong.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from sinew.tasks.rs.model import RsModel
from sinew.tasks.rs.policy import LOAD, POSITION, VELOCITY, JointResidual
from sinew.tasks.rs.reference import Replay
from sinew.tasks.rs.windows import SAMPLES, STEP, Windows

REPLAYED = 96  # s of each kind of window, in a round
UPDATES = 120  # in a round
BATCH = 8  # s of windows
RATE = 6e-3
DECAY = 0.05
NOISE = 0.05  # standard deviations, on the inputs: it keeps the network's slopes, and so its feedback, gentle
SIZE = 0.02  # weight of the outputs' mean square, against the error's as a share of the calibration's
TORQUE_SHARE = 0.2  # of a joint's effort limit
ALIKE = 0.9  # correlation above which the logs cannot tell a neighbour's motion from the joint's own


def blank_policy(replay: Replay, rs: RsModel, kinds: Sequence[Windows]) -> JointResidual:
    """A policy that changes nothing, scaled and bounded to what these windows show."""
    policy = JointResidual(len(rs.joints))
    parents, own = replay.held.parents(), np.arange(len(rs.joints))
    children = own.copy()
    children[parents[parents != own]] = own[parents != own]
    policy.neighbours[:] = torch.from_numpy(np.stack([parents, children]))
    traces = (replay.trace(windows.spread(_count(windows)), replace(rs, policy=policy)) for windows in kinds)
    frames = torch.cat([trace.frames.flatten(0, 1) for trace in traces])
    features = policy.features(frames)
    policy.low[:], policy.high[:] = features.aminmax(dim=1, keepdim=True)
    policy.mean[:] = features.mean(1, keepdim=True)
    policy.gain[:] = 1 / features.std(1, keepdim=True).clamp(min=0.05)
    for joint, positions in enumerate(features[..., [-5, -4, -2]]):
        distinct = torch.corrcoef(positions.T)[0, 1:].abs() < ALIKE
        policy.gain[joint, 0, -4:] *= distinct.repeat_interleave(2)
    policy.peak_load[:] = frames[..., LOAD, :].abs().amax((0, 1)).clamp(min=1e-3)
    policy.peak_torque[:] = (policy.peak_load / 2).minimum(TORQUE_SHARE * torch.tensor(replay.robot.column("effort")))
    return policy


def regress(
    replay: Replay, rs: RsModel, train: Sequence[Windows], validation: Sequence[Windows], rounds: int
) -> JointResidual:
    """The policy of the round that does best on `validation`; the blank one, if none beats the calibration.

    Both hold the windows of each kind, walking or hanging, that the logs have.
    """
    policy = blank_policy(replay, rs, train)
    refined = replace(rs, policy=policy)
    optimizer = torch.optim.AdamW(policy.parameters(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, rounds)
    best, lowest = _weights(policy), replay.rmse(validation, rs)
    scales = [np.square(replay.error(windows.spread(_count(windows)), rs)).mean((0, 1)) for windows in train]
    for _ in range(rounds):
        for windows, scale in zip(train, scales, strict=True):
            response = _Response(replay, refined, windows[torch.randperm(len(windows))[: _count(windows)].numpy()])
            _improve(policy, response, torch.from_numpy(scale + scale.mean() / 10).float(), optimizer)
        schedule.step()
        if (score := replay.rmse(validation, refined)) < lowest:
            best, lowest = _weights(policy), score
    policy.load_state_dict(best)
    return policy


class _Response:
    """One replay, and the position error that other torques would have left in it."""

    def __init__(self, replay: Replay, rs: RsModel, windows: Windows) -> None:
        trace = replay.trace(windows, rs)
        self.frames, self.error = trace.frames, torch.from_numpy(trace.error).float()
        self.samples, self.batch, now = self.error.shape[1], round(BATCH / windows.seconds), self.frames[:, :, -1]
        self.pd_torque = now[:, :, LOAD] - torch.from_numpy(windows.kd[:, None]).float() * now[:, :, VELOCITY]
        self.calls = ((torch.arange(self.samples) + 0.5) / SAMPLES / (rs.hold * STEP)).long()
        # Dry friction takes as much energy from a motion of the logs' speed as this much damping.
        speed = now[:, :, VELOCITY].square().mean(1).sqrt().clamp(min=0.5).numpy()
        damping = windows.kd + rs.damping + rs.friction / speed
        inertia = replay.held.inertia(now[:, :, POSITION].mean(1).numpy(), rs)
        s = 2j * np.pi * np.fft.rfftfreq(2 * self.samples, 1 / SAMPLES)[:, None]
        diagonal = (damping[:, None] * s + windows.kp[:, None])[..., None] * np.eye(len(rs.joints))
        stiffness = (inertia[:, None] * s[..., None] ** 2 + diagonal).astype(np.complex64)
        self.compliance = torch.linalg.inv(torch.from_numpy(stiffness))

    def moved(self, batch: Tensor, change: Tensor) -> Tensor:
        """The error in the windows `batch`, had the torque differed by `change` (B, calls, J)."""
        spectrum = torch.fft.rfft(change[:, self.calls], 2 * self.samples, dim=1)
        motion = torch.fft.irfft((self.compliance[batch] * spectrum[:, :, None]).sum(3), dim=1)
        return self.error[batch] + motion[:, : self.samples]


def _improve(policy: JointResidual, response: _Response, scale: Tensor, optimizer: torch.optim.Optimizer) -> None:
    def added(frames: Tensor, pd_torque: Tensor) -> tuple[Tensor, Tensor]:
        action = policy(frames)
        multiplier, torque = policy.decode(action, frames[:, :, -1, LOAD])
        return (multiplier - 1) * pd_torque + torque, action

    with torch.no_grad():
        before = added(response.frames, response.pd_torque)[0]
    noise = NOISE * response.frames.std((0, 1))
    for batch in torch.randint(len(before), (UPDATES, response.batch)):
        frames = response.frames[batch]
        after, action = added(frames + noise * torch.randn_like(frames), response.pd_torque[batch])
        loss = (response.moved(batch, after - before[batch]).square() / scale).mean() + SIZE * action.square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def _count(windows: Windows) -> int:
    return round(REPLAYED / windows.seconds)


def _weights(policy: JointResidual) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in policy.state_dict().items()}
