"""A trained policy as one ONNX graph, and the weights of such a graph read back."""

from pathlib import Path
from typing import TYPE_CHECKING

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from sinew.conf import user_code
from sinew.conf.errors import UserError
from sinew.conf.files import write_yaml
from sinew.conf.loco import EXPLICIT
from sinew.conf.robot import Robot
from sinew.conf.runs import ONNX
from sinew.conf.terms import is_onboard
from sinew.lightning_modules.loco.reflex import Reflex
from sinew.lightning_modules.networks import Normaliser
from sinew.tasks.policies.bundle import PolicyBundle
from sinew.tasks.policies.graph import trace
from sinew.tasks.policies.runner import TASK
from sinew.tasks.velocity.deploy import deployment
from sinew.tasks.velocity.layout import ACTIONS

if TYPE_CHECKING:
    from sinew.lightning_modules.loco.module import Loco


class Deployed(nn.Module):
    """The whole policy, from a runner's raw history to its actions and the encoder's estimates."""

    def __init__(self, module: "Loco", robot: Robot) -> None:
        super().__init__()
        self.actor, self.cruise, self.normaliser = module.actor, module.cruise, module.normalisers["policy"]
        self.trim = module.trim
        self.layout = layout = module.layout
        self.reflex = Reflex(layout, module.task, robot) if module.task.has_reflex(robot) else None
        self.action_clip = module.task.control.action_clip
        self.taps = torch.tensor(layout.gather())
        self.offset, self.spread = module.explicit_units()
        self.frames_mirror = layout.mirror(layout.inputs * len(layout.taps))
        self.action_mirror, self.explicit_mirror = layout.mirror([ACTIONS]), layout.mirror(EXPLICIT)
        self.outputs = ["actions"] + ["velocity", "foot_heights"] * bool(self.actor.explicit)
        self.outputs += ["latent"] * bool(self.actor.encoder)

    def forward(self, obs: Tensor) -> tuple[Tensor, ...]:
        tapped = obs.index_select(1, self.taps)
        frames = self.reflex.with_clock(tapped) if self.reflex else tapped
        flip = self.layout.flip(frames) if self.layout.mirrored else None

        def turn(mirror: nn.Module, values: Tensor) -> Tensor:
            return values if flip is None else mirror(values, flip)

        given = self.normaliser(turn(self.frames_mirror, self.trim(frames) if self.trim else frames))
        frames = self.cruise(given, frames) if self.cruise else given
        code = self.actor.encoder(frames) if self.actor.encoder else None
        actions = turn(self.action_mirror, self.actor(frames, code)).clamp(-self.action_clip, self.action_clip)
        outputs = [self.reflex(tapped, actions) if self.reflex else actions]
        if code is not None and self.actor.explicit:
            estimate = turn(self.explicit_mirror, code[:, : self.actor.explicit] * self.spread + self.offset)
            outputs += [estimate[:, part] for part in self.actor.estimates]
        if code is not None:
            outputs.append(code[:, self.actor.explicit :])
        return tuple(outputs)


def write_policy(module: "Loco", robot: Robot, folder: Path) -> None:
    settings, layout, graph = module.task, module.layout, Deployed(module, robot)
    model = trace(graph, {"obs": layout.frame * layout.history}, *graph.outputs)
    if not all(map(is_onboard, layout.inputs)):  # then a simulation measures them with the code of training
        for key, reference in settings.references().items():
            if key.startswith("observations."):
                user_code.resolve(reference, key)
        user_code.copy_imported(folder / user_code.CODE)
        write_yaml(folder / user_code.CODE / TASK, settings.to_stored())
    PolicyBundle(model, deployment(robot, settings, layout, module.reached)).write(folder)


def exported_weights(folder: Path, samples: int) -> dict[str, Tensor]:
    """The actor and its normaliser, which has seen that many `samples`, under a checkpoint's names."""
    if not (folder / ONNX).is_file():
        raise UserError(f"{folder.parent} has neither a checkpoint nor a policy to start from.")
    graph = onnx.load(folder / ONNX).graph
    tensors = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    # The exporter folds the normaliser's variance and its floor into one divisor.
    divisor = next(tensors[node.input[1]] for node in graph.node if node.name == "/normaliser/Div")
    return {name: value for name, value in tensors.items() if name.startswith(("actor.", "cruise."))} | {
        "normalisers.policy.mean": tensors["normaliser.mean"],
        "normalisers.policy.var": (divisor - Normaliser.FLOOR).square(),
        "normalisers.policy.count": torch.tensor(samples),
    }
