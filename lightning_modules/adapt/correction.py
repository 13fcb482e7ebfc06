"""Small networks that correct a frozen policy at every step: FiLM, the linear adapter and a residual."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from sinew.conf.adapt import Correction
from sinew.conf.robot import Robot
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.policies.graph import expose, find_head, open_session, splice

DELTA = "delta"
TYPICAL = {"joint_vel_rel": 20.0, "base_ang_vel": 4.0}  # rad/s; the other terms are of order one


class Widths(NamedTuple):
    """Of the three parts of a site's features."""

    frame: int
    hidden: int
    action: int


class Site:
    """The frozen policy's last linear layer, where corrections enter. What follows it, such as a clip, still applies.

    Its features are the newest frame of the observation, then the layer's input, then its output.
    """

    def __init__(self, policy: PolicyBundle, robot: Robot) -> None:
        controller = policy.controller(robot)
        self.policy, self.width, self.period = policy, controller.width, controller.period
        self.hidden, self.head, self.weight = find_head(policy.model, len(controller.joints))
        self.index = torch.tensor(np.concatenate([slots[-1] for slots in controller.slots()]))
        spans = [np.ones(term.frames.shape[1]) * term.scale * TYPICAL.get(term.name, 1.0) for term in controller.terms]
        self.span = torch.tensor([span or 1.0 for span in np.concatenate(spans)], dtype=torch.float32)
        self.actions, units = self.weight.shape
        self.widths = Widths(len(self.index), units, self.actions)
        model = splice(policy.model, self.head, _Sum(), {self.head: self.actions, DELTA: self.actions})
        inner = {self.hidden: units} | ({} if self.head == policy.output else {self.head: self.actions})
        self.session = open_session(expose(model, inner))

    def frame(self, obs: torch.Tensor) -> torch.Tensor:
        """The newest frame of each row, with values of order one."""
        return obs.index_select(1, self.index) / self.span

    def features(self, obs: np.ndarray) -> np.ndarray:
        feed = {self.policy.input: obs[None], DELTA: np.zeros((1, self.actions), np.float32)}
        hidden, head = self.session.run([self.hidden, self.head], feed)
        return np.concatenate([self.frame(torch.from_numpy(obs[None])).numpy(), hidden, head], 1)[0]

    def action(self, obs: np.ndarray, delta: np.ndarray) -> np.ndarray:
        """The policy's action when `delta` is added to the layer's output."""
        return self.session.run([self.policy.output], {self.policy.input: obs[None], DELTA: delta[None]})[0][0]

    def close(self, correction: nn.Module) -> PolicyBundle:
        """The policy with `correction`, a function from features to a delta, inside its graph."""
        widths = {self.policy.input: self.width, self.hidden: self.widths.hidden, self.head: self.actions}
        return replace(self.policy, model=splice(self.policy.model, self.head, _Corrected(self, correction), widths))


class Film(nn.Module):
    """The paper's modules. FiLM scales and shifts the last hidden layer; the adapter is affine in the action.

    Both start as the identity, and both are bounded, since the action comes back as an input.
    """

    def __init__(self, site: Site, settings: Correction) -> None:
        super().__init__()
        frame, hidden, actions = self.widths = site.widths
        self.bound = settings.bound
        self.register_buffer("head", torch.tensor(site.weight.T), persistent=False)
        self.generator = zero_mlp(frame, 16, 2 * hidden) if settings.film else None
        self.adapter = _zeroed(nn.Linear(actions, actions)) if settings.adapter else None

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        frame, hidden, action = features.split(list(self.widths), -1)
        delta = torch.zeros_like(action)
        if self.generator is not None:
            gain, shift = self.generator(frame).split([self.widths.hidden] * 2, -1)
            delta = self._bounded((gain * hidden + shift) @ self.head)
        if self.adapter is not None:
            delta = delta + self._bounded(self.adapter(action + delta))
        return delta

    def _bounded(self, delta: torch.Tensor) -> torch.Tensor:
        return self.bound * torch.tanh(delta / self.bound)


class Residual(nn.Module):
    """The baselines' network: from the newest frame and the frozen action, an action to add."""

    def __init__(self, site: Site, bound: float) -> None:
        super().__init__()
        frame, _, actions = self.widths = site.widths
        self.bound = bound
        self.net = zero_mlp(frame + actions, 160, actions)

    def inputs(self, features: torch.Tensor) -> torch.Tensor:
        frame, _, action = features.split(list(self.widths), -1)
        return torch.cat([frame, action], -1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.bound * torch.tanh(self.net(self.inputs(features)))


def zero_mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    """Two hidden layers, and an output that starts at zero."""
    hidden = nn.Linear(inputs, width), nn.ELU(), nn.Linear(width, width), nn.ELU()
    return nn.Sequential(*hidden, _zeroed(nn.Linear(width, outputs)))


def _zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class _Sum(nn.Module):
    def forward(self, head: torch.Tensor, delta: torch.Tensor) -> torch.Tensor:
        return head + delta


class _Corrected(nn.Module):
    def __init__(self, site: Site, correction: nn.Module) -> None:
        super().__init__()
        self.site, self.correction = site, correction

    def forward(self, obs: torch.Tensor, hidden: torch.Tensor, head: torch.Tensor) -> torch.Tensor:
        return head + self.correction(torch.cat([self.site.frame(obs), hidden, head], -1))
