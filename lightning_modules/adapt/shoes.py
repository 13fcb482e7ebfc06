"""method=shoes: model how slow modulations change the robot's velocity, and learn the best ones through the model."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from tensordict import TensorDict

from sinew.conf.adapt import Adapt
from sinew.conf.robot import Robot
from sinew.lightning_modules.adapt.gaussian import GaussianProcess
from sinew.tasks.adapt.graph import open_session
from sinew.tasks.adapt.importer import Policy
from sinew.tasks.adapt.modulation import COMMAND_SIGNS, INPUT, Modulator, Offsets
from sinew.tasks.adapt.safebox import command_limits
from sinew.tasks.adapt.walk import Row
from sinew.tasks.runner import Controller

SHORTEST = 0.4  # s of measurement that make a trial
SAFE_TILT = 0.25  # rad
MEMORY = 800  # trials; the model's cost grows with their cube
RATE = 0.01


class Shoes(LightningModule):
    """A trial is one of SafeBox's legs, walked with one random addition to the modulation.

    The model takes a trial's command, its modulation and how far from that command the robot was at its start. It gives
    the errors of vx, vy and yaw rate, and the greatest tilt.
    """

    def __init__(self, policy: Policy, robot: Robot, settings: Adapt) -> None:
        super().__init__()
        self.automatic_optimization = False
        controller = Controller(policy.deploy, robot)
        self.policy, self.settings, self.period = policy, settings.shoes, controller.period
        self.offsets = Offsets(controller, robot, self.settings)
        self.session = open_session(self.offsets.open(policy))
        self.modulator = Modulator(self.offsets, command_limits(settings.box, controller.limits), self.settings.reach)
        signs, count = torch.tensor(COMMAND_SIGNS), len(self.offsets.signs)
        lengths = torch.tensor([0.8] * 3 + [5.0] * 3 + [8.0] * (count - 3) + [4.0] * 3)
        inputs, outputs = torch.cat([signs, self.offsets.signs, signs]), torch.tensor([*COMMAND_SIGNS, 1.0])
        self.model = GaussianProcess(inputs, outputs, lengths)
        self.trials = torch.zeros(0, len(inputs) + len(outputs))
        self.leg, self.noise, self.spread = 0, torch.zeros(count), 0.7
        self.adams = torch.optim.Adam(self.model.parameters(), 0.1), torch.optim.Adam(self.modulator.parameters(), RATE)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        return list(self.adams)

    def on_train_epoch_start(self) -> None:
        self.acting = (deepcopy(self.modulator),)  # a real robot goes on using it while the weights change

    @torch.inference_mode()
    def behave(self, obs: np.ndarray, leg: int, explore: bool) -> tuple[np.ndarray, Row]:
        if leg != self.leg:
            self.leg, self.noise = leg, torch.randn_like(self.noise) * self.spread * explore
        modulation = (self.acting[0](torch.from_numpy(obs)) + self.noise).numpy()
        action = self.session.run([self.policy.output], {self.policy.input: obs[None], INPUT: modulation[None]})
        return action[0][0], {"modulation": modulation}

    def training_step(self, walk: TensorDict, _: int) -> dict[str, Any]:
        self.trials = torch.vstack([self.trials, *self.measure(walk)])[-MEMORY:]
        # Explore only as widely as has proved safe.
        self.spread = max(0.3, 0.7 * self.spread) if walk["fell"].any() else min(1.0, 1.2 * self.spread)
        if not len(self.trials):
            return {}
        self._fit_model()
        return {"shoes/cost": self._improve(), "shoes/spread": self.spread, "shoes/trials": len(self.trials)}

    def measure(self, walk: TensorDict) -> list[torch.Tensor]:
        """The model's inputs and outputs for each leg that was long enough. A fall counts as standing still."""
        motion = torch.cat([walk["next_velocity"][:, :2], walk["gyro"][:, 2:]], 1)
        settle, shortest = round(self.settings.settle / self.period), round(SHORTEST / self.period)
        trials = []
        for leg in torch.arange(len(motion)).split(walk["leg"].unique_consecutive(return_counts=True)[1].tolist()):
            fell = bool(walk["fell"][leg[-1]])
            if fell or len(leg) >= settle + shortest:
                rows = leg if fell else leg[settle:]
                command, modulation = walk["command"][rows].mean(0), walk["modulation"][rows].mean(0)
                lag = motion[max(0, int(leg[0]) - shortest // 2) : leg[0] + 1].mean(0) - command
                error = motion[rows].mean(0) * (not fell) - command
                trials.append(torch.cat([command, modulation, lag, error, walk["tilt"][leg].max()[None]]))
        return trials

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= {"trials": self.trials, "spread": self.spread}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.trials, self.spread = checkpoint["trials"], checkpoint["spread"]

    def export(self) -> Policy:
        return Policy(self.offsets.close(self.policy, self.modulator), self.policy.deploy)

    def _fit_model(self) -> None:
        adam, data = self.adams[0], self.trials.tensor_split([-4], 1)
        self.model.requires_grad_(True)
        for _ in range(self.settings.model_steps):
            adam.zero_grad()
            self.model.condition(*data).backward()
            adam.step()
        self.model.requires_grad_(False).condition(*data)

    def _improve(self) -> float:
        adam, steps = self.adams[1], self.settings.policy_steps
        for step in range(steps):
            adam.param_groups[0]["lr"] = RATE * (1 - step / steps)
            adam.zero_grad()
            cost = self._cost(self._commands(64))
            cost.backward()
            adam.step()
        return cost.item()

    def _commands(self, count: int) -> torch.Tensor:
        low, high = self.modulator.low, self.modulator.high
        angle, speed, turn = torch.rand(3, count)
        angle, speed = angle * 2 * torch.pi, (0.1 + speed) * high[0]
        turn = (2 * turn - 1) * high[2] * (torch.rand(count) < 0.5)
        return torch.stack([speed * angle.cos(), speed * angle.sin(), turn], 1).clamp(low, high)

    def _cost(self, command: torch.Tensor) -> torch.Tensor:
        """The expected error, which grows where the model is unsure, plus any tilt beyond what is safe."""
        modulation = self.modulator.choose(command)
        mean, variance = self.model(torch.cat([command, modulation, torch.zeros_like(command)], 1))
        squares = mean.square() + self.settings.caution * variance
        error = squares[:, :2].sum(1).sqrt() + 0.3 * squares[:, 2].sqrt()
        risk = (mean[:, 3] + variance[:, 3].sqrt() - SAFE_TILT).relu()
        return (error + risk + self.settings.effort * modulation.square().mean(1)).mean()
