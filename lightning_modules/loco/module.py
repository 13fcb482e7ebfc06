"""Explicit-implicit locomotion (RSR, section 4.2), and the paper's baselines as choices among its parts."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from lightning import Callback
from tensordict import TensorDict
from torch import Tensor, nn

from sinew.conf.files import read_yaml
from sinew.conf.loco import EXPLICIT, TrainLoco
from sinew.conf.robot import Robot, load_robot
from sinew.conf.runs import CONFIG, run_robot
from sinew.conf.settings import Layer, as_settings, build
from sinew.lightning_modules.loco.actor import Actor
from sinew.lightning_modules.loco.cruise import Cruise
from sinew.lightning_modules.loco.standing import Balance, Catch, Square
from sinew.lightning_modules.loco.stretch import Stretch
from sinew.lightning_modules.loco.trim import Trim
from sinew.lightning_modules.networks import Mlp
from sinew.lightning_modules.ppo import Ppo
from sinew.tasks.velocity.layout import Layout

ODOMETER = 2  # the optimiser's group for cruise control's weights, after the actor's and the critic's


class Loco(Ppo):
    actor: Actor
    explicit_columns: Tensor  # where the explicit head's targets lie in the critic's observation

    def __init__(self, settings: TrainLoco | Layer, layout: Layout | Layer) -> None:
        settings = as_settings(TrainLoco, settings)
        layout = layout if isinstance(layout, Layout) else Layout(**layout)
        widths = {"policy": layout.frame * len(layout.taps), "critic": layout.width(layout.critic)}
        critic = Mlp(widths["critic"], settings.network.critic, 1, activation=settings.network.activation)
        super().__init__(settings.ppo, Actor(layout, settings), critic, layout.actions, widths)
        self.save_hyperparameters({"settings": settings.to_config(), "layout": asdict(layout)})
        self.task, self.layout = settings, layout
        columns = layout.critic_columns(EXPLICIT) if self.actor.explicit else []
        self.register_buffer("explicit_columns", torch.tensor(columns, dtype=torch.long), persistent=False)
        for span in self.actor.stride_inputs:
            self.normaliser("policy").raw[span] = True
        self.cruise = Cruise(layout, settings) if settings.control.cruise else None
        if self.cruise:
            self.normaliser("policy").raw[layout.columns(["velocity_commands", "gait_phase"])] = True
            self.normaliser("critic").raw[layout.span("mean_speed")] = True
        self.trim = Trim(layout, settings) if settings.is_trimmed else None
        is_squared = settings.network.square and layout.mirrored and not self.actor.teacher
        self.square = Square(layout) if is_squared else None
        self.catch = Catch(layout) if layout.catch else None
        self.balance = Balance(layout) if layout.balance else None
        self.reached = 1.0  # the share of the speeds that it has been trained on
        self.codes: dict[str, Tensor] = {}  # of the last call to `mean`

    @classmethod
    def arguments_in_run(cls, folder: Path, checkpoint: Mapping[str, Any]) -> dict[str, Any]:
        settings = build(TrainLoco, read_yaml(folder / CONFIG))
        return {"settings": settings, "layout": Layout.of(run_robot(folder), settings)}

    @property
    def taught(self) -> bool:
        """RMA's first phase, in which the actor is given the teacher's latent."""
        return self.actor.teacher is not None and self.progress < self.task.network.teacher_share

    @property
    def phase(self) -> Hashable:
        return super().phase, self.taught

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

    def configure_callbacks(self) -> list[Callback]:
        callbacks, task = super().configure_callbacks(), self.task
        assert self.budget
        return callbacks + ([Stretch(self.budget, task.stretch, task.shaping.good_error)] if task.stretch > 1 else [])

    def on_train_batch_start(self, *_: Any) -> None:
        if self.catch:
            self.catch.fade(self.progress)
        if self.cruise:
            self.trainer.optimizers[0].param_groups[ODOMETER]["lr"] = self.cruise.rate(self.progress)

    def learn(self, rollout: TensorDict) -> dict[str, Tensor]:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        self.reached = data.env.command.share
        if self.trim:
            command, error, settled = data.tracking()
            self.trim.update(command, error, settled, pool=partial(self.trainer.strategy.reduce, reduce_op="sum"))
        return super().learn(rollout)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.reached = checkpoint.get("VelocityDataModule", {}).get("share", 1.0)

    def warm_start(self, weights: Mapping[str, Tensor]) -> None:
        """The trim belongs to the simulation that it was measured in."""
        super().warm_start({key: value for key, value in weights.items() if not key.startswith("trim.")})

    def loss(self, batch: TensorDict, losses: TensorDict) -> Tensor:
        total, actor = super().loss(batch, losses), self.actor
        if self.cruise:
            speed = batch["critic"][:, self.layout.span("mean_speed")]
            losses["loss_odometer"] = self.cruise.loss(batch["policy"], speed)
            total = total + losses["loss_odometer"]
        if self.square:
            losses["loss_square"] = self.square.loss(actor, self.normaliser("policy"), batch["policy"], batch["loc"])
            total = total + self.task.network.square * losses["loss_square"]
        if self.catch:
            losses["loss_catch"] = self.catch.loss(self.normaliser("critic"), batch["critic"], batch["loc"])
            total = total + self.task.network.catch * losses["loss_catch"]
        if self.balance:
            losses["loss_balance"] = self.balance.loss(self.normaliser("critic"), batch["critic"], batch["loc"])
            total = total + self.task.network.balance * losses["loss_balance"]
        if actor.explicit:
            # Eq. 9, in m/s and m. The head's targets are the critic's inputs, which are standardised.
            _, spread = self.explicit_units()
            target = batch["critic"].index_select(1, self.explicit_columns)
            error = (self.codes["student"][:, : actor.explicit] - target) * spread
            velocity, heights = (error[:, part].norm(dim=1).mean() for part in actor.estimates)
            losses["loss_velocity"], losses["loss_heights"] = velocity, heights
            return total + self.task.network.explicit * (velocity + heights)
        if actor.teacher:
            student, teacher = self.codes["student"].float(), self.codes["teacher"].float()
            losses["loss_student"] = nn.functional.mse_loss(student, teacher.detach())
            # In the second phase only the encoder learns. The other weights' gradients are zero.
            return losses["loss_student"] + (total if self.taught else 0 * (total + teacher.sum()))
        return total

    def explicit_units(self) -> tuple[Tensor, Tensor]:
        """The offset and the factor that turn the explicit head's outputs into m/s and m."""
        normaliser, columns = self.normaliser("critic"), self.explicit_columns
        return normaliser.mean[columns], normaliser.spread[columns]

    def export(self, folder: str | Path, robot: Robot | None = None) -> None:
        """Write the policy as it is now, in the layout of Unitree's runner."""
        from sinew.lightning_modules.loco.export import write_policy  # the first step should not wait for ONNX

        on_cpu = Loco(self.task, self.layout)
        on_cpu.load_state_dict(self.state_dict())
        on_cpu.reached = self.reached
        write_policy(on_cpu, robot or load_robot(self.task.robot), Path(folder))
