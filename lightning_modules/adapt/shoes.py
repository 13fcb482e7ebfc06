"""method=shoes: model how slow modulations change the robot's velocity, and learn the best ones through the model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from tensordict import TensorDict

from sinew.conf.adapt import Adapt
from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.lightning_modules.adapt.gaussian import GaussianProcess
from sinew.lightning_modules.adapt.method import Adaptation
from sinew.lightning_modules.adapt.modulation import COMMAND_SIGNS, INPUT, Feedback, Modulator, Offsets, Sum
from sinew.lightning_modules.budget import log_iteration
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.policies.graph import open_session, trace
from sinew.tasks.safebox.steering import command_limits
from sinew.tasks.safebox.walk import Row

MOTION = 3  # values: vx, vy and yaw rate
SHORTEST = 0.4  # s of measurement that make a trial
SAFE_TILT = 0.1  # rad
TOPPLING = 0.6  # rad
NARROW = 0.65  # share of the full exploration, under which it is no longer what a fall is blamed on
RETREAT, RECOVERY = 0.6, 1.05  # factors on the feedback's gain, after a rollout with such a fall and one with none
MEMORY = 800  # trials; the model's cost grows with their cube
STRIDE = 0.5  # s
FEWEST_STRIDES = 10  # in a rollout, to fit the velocity estimate to
RATE, MODEL_RATE = 0.01, 0.15
MODEL_STEPS, MODULATOR_STEPS, ESTIMATE_STEPS = 5, 40, 150  # of Adam, in each update
SAVED = ("trials", "strides", "spread")


class Shoes(Adaptation):
    """A trial is one of SafeBox's legs, walked with one random addition to the modulation.

    The model takes a trial's command, its modulation and how far from that command the robot was at its start. It gives
    the errors of vx, vy and yaw rate, and the greatest tilt.
    """

    def __init__(self, settings: Adapt, policy: PolicyBundle, robot: Robot) -> None:
        super().__init__()
        self.rollout = settings.shoes.rollout
        controller = policy.controller(robot)
        self.policy, self.settings, self.period = policy, settings.shoes, controller.period
        if settings.shoes.feedback and self.rollout < (least := FEWEST_STRIDES * round(STRIDE / self.period)):
            raise UserError(f"shoes.rollout must be at least {least} steps, for the feedback to be learned from it.")
        self.offsets = Offsets(controller, robot, self.settings)
        self.session = open_session(self.offsets.open(policy))
        self.modulator = Modulator(self.offsets, command_limits(settings.box, controller.limits), self.settings.reach)
        self.feedback = Feedback(self.offsets, controller, self.settings)
        self.strides = torch.zeros(0, len(self.feedback.index) + MOTION)  # what was sensed, and the motion around then
        signs, count = torch.tensor(COMMAND_SIGNS), len(self.offsets.signs)
        lengths = torch.tensor([0.8] * 3 + [5.0] * 3 + [8.0] * (count - 3) + [4.0] * 3)
        inputs, outputs = torch.cat([signs, self.offsets.signs, signs]), torch.tensor([*COMMAND_SIGNS, 1.0])
        self.model = GaussianProcess(inputs, outputs, lengths)
        self.trial_parts = [len(inputs), len(outputs), len(outputs)]  # the model's inputs, outputs and their weights
        self.trials = torch.zeros(0, sum(self.trial_parts))
        self.leg, self.noise, self.spread = 0, np.zeros(count, np.float32), 0.7

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        return [
            torch.optim.Adam(self.model.parameters(), MODEL_RATE),
            torch.optim.Adam(self.modulator.parameters(), RATE, fused=True),
            torch.optim.AdamW(self.feedback.parameters(), RATE, weight_decay=0.1, fused=True),
        ]

    def on_train_epoch_start(self) -> None:
        # Copies, which a real robot can go on using while the weights change.
        widths = {"obs": len(self.offsets.command)}
        self.acting = [open_session(trace(part, widths, INPUT)) for part in (self.modulator, self.feedback)]

    def behave(self, obs: np.ndarray, leg: int, explore: bool) -> tuple[np.ndarray, Row]:
        if leg != self.leg:
            spread = self.spread * (1 - self.settings.narrowing * self.progress) * explore
            self.leg, self.noise = leg, spread * torch.randn(len(self.noise)).numpy()
        chosen, feedback = (session.run(None, {"obs": obs[None]})[0] for session in self.acting)
        modulation = chosen + self.noise
        action = self.session.run([self.policy.output], {self.policy.input: obs[None], INPUT: modulation + feedback})
        return action[0][0], {"modulation": modulation[0]}

    def training_step(self, walk: TensorDict, _: int) -> None:
        for_model, for_modulator, for_estimate = cast(list[Any], self.optimizers())
        motion = torch.cat([walk["next_velocity"][:, :2], walk["gyro"][:, 2:]], 1)
        # The model is of the robot with its feedback, which the first rollout lacks.
        if self.feedback.gain or not self.settings.feedback:
            self.trials = torch.vstack([self.trials, *self._measure(walk, motion)])[-MEMORY:]
        self._fit_estimate(walk, motion, for_estimate)
        self.take_care(bool(walk["fell"].any()))
        if not len(self.trials):
            return
        data = self.trials.split(self.trial_parts, 1)
        self._descend(for_model, lambda: self.model.requires_grad_(True).condition(*data), MODEL_STEPS, MODEL_RATE)
        self.model.requires_grad_(False).condition(*data)
        cost = self._descend(for_modulator, lambda: self._cost(self._commands(64)), MODULATOR_STEPS, RATE)
        log_iteration(self, {"shoes/cost": cost, "shoes/spread": self.spread, "shoes/trials": float(len(self.trials))})

    def take_care(self, fell: bool) -> None:
        """Explore only as widely as has proved safe. If it falls all the same, the feedback is hurrying it."""
        if not fell:
            self.feedback.gain.mul_(RECOVERY).clamp_(max=self.settings.feedback)
        elif self.spread < NARROW:
            self.feedback.gain.mul_(RETREAT)
        self.spread = max(0.3, 0.7 * self.spread) if fell else min(1.0, 1.2 * self.spread)

    def _measure(self, walk: TensorDict, motion: torch.Tensor) -> list[torch.Tensor]:
        """The model's inputs, outputs and their weights, for each leg that was long enough or ended badly."""
        settle, shortest = round(self.settings.settle / self.period), round(SHORTEST / self.period)
        trials = []
        for leg in torch.arange(len(motion)).split(walk["leg"].unique_consecutive(return_counts=True)[1].tolist()):
            fell, is_long = bool(walk["fell"][leg[-1]]), len(leg) >= settle + shortest
            if (fell or is_long or walk["wobbled"][leg[-1]]) and walk["command"][leg].any():
                is_measured = is_long and not fell
                rows = leg[settle:] if is_measured else leg
                command, modulation = walk["command"][rows].mean(0), walk["modulation"][rows].mean(0)
                lag = motion[max(0, int(leg[0]) - shortest // 2) : leg[0] + 1].mean(0) - command
                error = motion[rows].mean(0) - command
                # A fall takes time to develop, so a leg answers for the start of the next. The logarithm lets the many
                # small wobbles say as much as the few falls.
                tilt = walk["tilt"][leg[len(leg) // 4] : leg[-1] + 1 + settle * (not fell)].amax(0, True)
                tilt = SAFE_TILT * (tilt.clamp(SAFE_TILT / 2, TOPPLING) / SAFE_TILT).log()
                weights = torch.tensor([len(rows) * self.period if is_measured else 1e-2] * 3 + [1.0])
                trials.append(torch.cat([command, modulation, lag, error, tilt, weights]))
        return trials

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= {name: getattr(self, name) for name in SAVED}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        for name in SAVED:
            setattr(self, name, checkpoint[name])

    def export(self) -> PolicyBundle:
        return replace(self.policy, model=self.offsets.close(self.policy, Sum([self.modulator, self.feedback])))

    def _fit_estimate(self, walk: TensorDict, motion: torch.Tensor, adam: Any) -> None:
        window, feedback = round(STRIDE / self.period), self.feedback
        if len(motion) < FEWEST_STRIDES * window:
            return
        sensed = walk["obs"][window // 2 :, feedback.index]
        velocity, whole = motion.unfold(0, window, 1).mean(2), ~walk["ended"].unfold(0, window, 1).any(1)
        self.strides = torch.vstack([self.strides, torch.cat([sensed[: len(whole)], velocity], 1)[whole][::2]])
        sensed, velocity = self.strides.split([len(feedback.index), MOTION], 1)
        if not feedback.gain:
            feedback.mean[:], feedback.std[:] = sensed.mean(0), sensed.std(0) + 0.01
            feedback.gain[:] = self.settings.feedback

        def loss() -> torch.Tensor:
            rows = torch.randint(len(sensed), (256,))
            return torch.nn.functional.smooth_l1_loss(feedback.estimate(sensed[rows]), velocity[rows], beta=0.1)

        self._descend(adam, loss, ESTIMATE_STEPS, RATE)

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
        squares = mean.square() + variance
        error = squares[:, :2].sum(1).sqrt() + 0.3 * squares[:, 2].sqrt()
        risk = self.settings.risk * (mean[:, 3] + variance[:, 3].sqrt()).relu()
        return (error + risk + self.settings.effort * modulation.square().mean(1)).mean()

    def _descend(self, adam: Any, loss: Callable[[], torch.Tensor], steps: int, rate: float) -> float:
        """The rate falls to zero, so that every update ends settled and can be the last."""
        for step in range(steps):
            adam.param_groups[0]["lr"] = rate * (1 - step / steps)
            adam.zero_grad()
            value = loss()
            self.manual_backward(value)
            adam.step()
        return value.item()
