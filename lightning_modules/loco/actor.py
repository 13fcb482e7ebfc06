"""The locomotion policy's networks."""

from functools import partial

import torch
from torch import Tensor, nn

from sinew.conf.loco import EXPLICIT, TrainLoco
from sinew.lightning_modules.networks import Mlp
from sinew.tasks.velocity.layout import Layout
from sinew.tasks.velocity.stride import FEATURES, stride_features

GAIN = 2.0  # on the stride's features, so that its few weights learn faster than the network's many


class Actor(Mlp):
    """Acts on the newest frame, and on an encoder's code of the history: explicit values, then a latent."""

    def __init__(self, layout: Layout, settings: TrainLoco) -> None:
        network, method = settings.network, settings.method
        explicit = layout.width(EXPLICIT) if method in ("rsr", "eiwm") else 0
        code = 0 if method == "ppo" else explicit + network.latent
        stride = FEATURES if network.stride else 0
        super().__init__(layout.frame + stride + code, network.actor, layout.actions, 0.1, network.activation)
        self.frame, self.explicit = layout.frame, explicit
        velocity = layout.width(EXPLICIT[:1])
        self.estimates = slice(velocity), slice(velocity, explicit)  # the velocity and the heights, in the code
        self.stride_inputs = [layout.span(name) for name in ("velocity_commands", "gait_phase")] if stride else []
        if stride:  # its features also go straight to the last layer
            walk, stand = torch.tensor(layout.stride), torch.tensor(layout.stand)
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
