import torch

from sinew.conf.loco import TrainLoco
from sinew.conf.settings import parse
from sinew.lightning_modules.loco.module import Loco
from sinew.tasks.velocity.layout import Layout


def test_only_a_standing_robot_is_charged_for_sides_that_differ(go2):
    settings = parse(TrainLoco, ["robot=go2", "network.square=1", "network.stride=0"])
    module = Loco(settings, layout := Layout.of(go2, settings))
    normaliser, clock = module.normaliser("policy"), layout.span("gait_phase")
    normaliser.update(torch.randn(50, layout.frame * len(layout.taps)) * 3 + 1)
    module.actor.head.weight.data.zero_()

    def loss(actions, standing):
        raw = torch.randn(64, layout.frame * len(layout.taps))
        raw[:, clock] = torch.tensor([0.6, 0.8])
        raw[torch.randperm(64)[:standing], clock] = 0
        module.actor.head.bias.data = torch.tensor(actions)
        frames = normaliser(raw)
        return module.square.loss(module.actor, normaliser, frames, module.mean({"policy": frames})).item()

    wide, one_knee = [1.0, 0, 0, -1, 0, 0] * 2, [0.0, 0, 3] + [0.0] * 9
    assert loss(wide, standing=10) == loss(one_knee, standing=0) == 0
    assert loss(one_knee, standing=10) == 2 * loss(one_knee, standing=2) == 2 * 3**2 / 12
