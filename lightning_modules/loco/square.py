"""A loss that makes a standing robot's two sides act alike.

A walking robot is symmetric by construction, since half of its gait is the other half's mirror. At a stand there is no
clock to say which half it is in. This loss takes the mirror's place, so that a catch learned on one side serves both.
"""

from torch import Tensor, nn

from sinew.lightning_modules.loco.actor import Actor
from sinew.lightning_modules.networks import Normaliser
from sinew.tasks.velocity.layout import ACTIONS, Layout

ONE_IN = 16  # of a minibatch's samples are looked at


class Square(nn.Module):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.clock = layout.span("gait_phase")
        self.frames_mirror = layout.mirror(layout.inputs * len(layout.taps))
        self.action_mirror = layout.mirror([ACTIONS])

    def loss(self, actor: Actor, normaliser: Normaliser, frames: Tensor, actions: Tensor) -> Tensor:
        """`actions` are the actor's means for `frames`, which are standardised."""
        clock = normaliser.undo(frames[:, self.clock], self.clock)
        standing, rows = (clock.square().sum(1) < 0.5).float().topk(max(1, len(frames) // ONE_IN), sorted=False)
        mirrored = normaliser(self.frames_mirror.swap(normaliser.undo(frames.index_select(0, rows))))
        twins = actor(mirrored, actor.encoder(mirrored) if actor.encoder else None)
        return (standing * (self.action_mirror.swap(twins) - actions.index_select(0, rows)).square().mean(1)).mean()
