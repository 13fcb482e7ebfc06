"""Explicit-implicit locomotion (RSR, section 4.2), and the paper's baselines as choices among its parts."""

from functools import partial
from typing import Any, cast

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from sinew.conf.loco import TrainLoco
from sinew.lightning_modules.cruise import Cruise
from sinew.lightning_modules.networks import Mlp, Normaliser
from sinew.lightning_modules.ppo import Ppo
from sinew.tasks.loco.layout import Layout
from sinew.tasks.loco.stride import FEATURES, stride_features, stride_weights

GAIN = 2.0  # on the stride's features, so that its few weights learn faster than the network's many


class Actor(Mlp):
    """Acts on the newest frame, and on an encoder's code of the history: explicit values, then a latent."""

    def __init__(self, layout: Layout, settings: TrainLoco) -> None:
        network, method = settings.network, settings.method
        explicit = layout.width(layout.explicit) if method in ("rsr", "eiwm") else 0
        code = 0 if method == "ppo" else explicit + network.latent
        stride = FEATURES if network.stride else 0
        super().__init__(layout.frame + stride + code, network.actor, layout.actions, 0.1, network.activation)
        self.frame, self.explicit = layout.frame, explicit
        self.stride_inputs = [layout.span(name) for name in ("velocity_commands", "gait_phase")] if stride else []
        if stride:  # its features also go straight to the last layer
            walk, stand = stride_weights(layout, settings)
            weights, self.head.bias = torch.cat([self.head.weight, walk / GAIN], dim=1), nn.Parameter(stand)
            self.head.weight, self.head.in_features = nn.Parameter(weights), weights.shape[1]
        encoder = partial(Mlp, hidden=network.encoder, outputs=code, activation=network.activation)
        self.encoder = encoder(layout.frame * len(layout.taps)) if code else None
        self.teacher = encoder(layout.width(layout.critic) - layout.frame) if method == "rma" else None

    def forward(self, frames: Tensor, code: Tensor | None = None) -> Tensor:
        stride = [stride_features(*(frames[:, span] for span in self.stride_inputs))] if self.stride_inputs else []
        hidden = self.body(torch.cat([frames[:, : self.frame], *stride, *([] if code is None else [code])], dim=1))
        with torch.autocast(frames.device.type, enabled=False):  # bfloat16 would round the actions by a percent
            return self.head(torch.cat([hidden.float(), *(GAIN * features for features in stride)], dim=1))


class Loco(Ppo):
    actor: Actor

    def __init__(self, layout: Layout, settings: TrainLoco) -> None:
        widths = {"policy": layout.frame * len(layout.taps), "critic": layout.width(layout.critic)}
        critic = Mlp(widths["critic"], settings.network.critic, 1, activation=settings.network.activation)
        super().__init__(settings.ppo, Actor(layout, settings), critic, layout.actions, widths)
        for span in self.actor.stride_inputs:
            cast(Normaliser, self.normalisers["policy"]).raw[span] = True
        self.cruise = Cruise(layout, settings) if settings.control.cruise else None
        if self.cruise:
            cast(Normaliser, self.normalisers["policy"]).raw[layout.columns(["velocity_commands", "gait_phase"])] = True
            cast(Normaliser, self.normalisers["critic"]).raw[-1] = True
        self.teacher_share = settings.network.teacher_share
        self.codes: dict[str, Tensor] = {}  # of the last call to `mean`

    @property
    def taught(self) -> bool:
        """RMA's first phase, in which the actor is given the teacher's latent."""
        return self.actor.teacher is not None and self.progress < self.teacher_share

    def mean(self, batch: Any) -> Tensor:
        actor = self.actor
        self.codes = {"student": actor.encoder(batch["policy"])} if actor.encoder else {}
        if actor.teacher:
            self.codes["teacher"] = actor.teacher(batch["critic"][..., actor.frame :])
        return actor(batch["policy"], self.codes.get("teacher" if self.taught else "student"))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        optimiser = super().configure_optimizers()
        if self.cruise:
            optimiser.add_param_group({"params": list(self.cruise.parameters())})
        return optimiser

    def on_train_batch_start(self, *_: Any) -> None:
        if self.cruise:
            self.trainer.optimizers[0].param_groups[-1]["lr"] = self.cruise.rate(self.progress)

    def loss(self, batch: TensorDict, losses: TensorDict) -> Tensor:
        total, actor = super().loss(batch, losses), self.actor
        if self.cruise:
            losses["loss_odometer"] = self.cruise.loss(batch["policy"], batch["critic"][:, -1:])
            total = total + losses["loss_odometer"]
        if actor.explicit:
            # Eq. 9, in m/s and m. The head's targets are the critic's inputs, which are standardised.
            _, spread = self.explicit_units()
            error = (self.codes["student"][:, : actor.explicit] - batch["critic"][:, self._explicit]) * spread
            losses["loss_velocity"] = error[:, :3].norm(dim=1).mean()
            losses["loss_heights"] = error[:, 3:].norm(dim=1).mean()
            return total + losses["loss_velocity"] + losses["loss_heights"]
        if actor.teacher:
            student, teacher = self.codes["student"].float(), self.codes["teacher"].float()
            losses["loss_student"] = nn.functional.mse_loss(student, teacher.detach())
            # In the second phase only the encoder learns. DDP wants a gradient for every weight, even a zero.
            return losses["loss_student"] + (total if self.taught else 0 * (total + teacher.sum()))
        return total

    def explicit_units(self) -> tuple[Tensor, Tensor]:
        """The offset and the factor that turn the explicit head's outputs into m/s and m."""
        normaliser = cast(Normaliser, self.normalisers["critic"])
        return normaliser.mean[self._explicit], normaliser.var[self._explicit].sqrt() + normaliser.FLOOR

    @property
    def _explicit(self) -> slice:
        return slice(self.actor.frame, self.actor.frame + self.actor.explicit)


class Deployed(nn.Module):
    """The whole policy as one graph, from a runner's raw history to its actions and the encoder's estimates."""

    def __init__(self, module: Loco, layout: Layout, action_clip: float) -> None:
        super().__init__()
        self.actor, self.cruise, self.normaliser = module.actor, module.cruise, module.normalisers["policy"]
        self.layout, self.action_clip = layout, action_clip
        self.taps = torch.tensor(layout.gather())
        self.offset, self.spread = module.explicit_units()
        self.frames_mirror = layout.mirror(layout.inputs * len(layout.taps))
        self.action_mirror, self.explicit_mirror = layout.mirror(["last_action"]), layout.mirror(layout.explicit)
        self.outputs = ["actions"] + ["velocity", "foot_heights"] * bool(self.actor.explicit)
        self.outputs += ["latent"] * bool(self.actor.encoder)

    def forward(self, obs: Tensor) -> tuple[Tensor, ...]:
        frames = obs.index_select(1, self.taps)
        flip = self.layout.flip(frames) if self.layout.mirrored else None

        def turn(mirror: nn.Module, values: Tensor) -> Tensor:
            return values if flip is None else mirror(values, flip)

        frames = self.normaliser(turn(self.frames_mirror, frames))
        if self.cruise:
            frames = self.cruise(frames)
        code = self.actor.encoder(frames) if self.actor.encoder else None
        outputs = [turn(self.action_mirror, self.actor(frames, code)).clamp(-self.action_clip, self.action_clip)]
        if code is not None and self.actor.explicit:
            estimate = turn(self.explicit_mirror, code[:, : self.actor.explicit] * self.spread + self.offset)
            outputs += [estimate[:, :3], estimate[:, 3:]]
        if code is not None:
            outputs.append(code[:, self.actor.explicit :])
        return tuple(outputs)
