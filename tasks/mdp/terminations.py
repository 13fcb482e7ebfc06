"""What ends an episode of the velocity task. Each term has the shape (envs,)."""

import math
from typing import TYPE_CHECKING

from torch import Tensor

from sinew.tasks.mdp.commands import BATCH

if TYPE_CHECKING:
    from sinew.tasks.velocity.env import VelocityEnv


def blew_up(env: "VelocityEnv") -> Tensor:
    """The physics gave speeds that no robot has, or values that are not finite."""
    return env.state.lost


def fell_over(env: "VelocityEnv", max_tilt: float, min_height: float, max_force: float | None, every: int) -> Tensor:
    """Tilted past `max_tilt` rad, under `min_height` m, or with `max_force` N on anything but a foot.

    It looks once in `every` steps, since resetting many robots costs as much as resetting one.
    """
    state = env.state
    fallen = (state.projected_gravity[:, 2] > -math.cos(max_tilt)) | (state.base_height[:, 0] < min_height)
    if max_force is not None:
        fallen |= (state.body_forces() > max_force).any(1)
    return fallen & (env.step_count % every == 0)


def time_out(env: "VelocityEnv") -> Tensor:
    return (env.episode_length_buf >= env.max_episode_length) & (env.step_count % BATCH == 0)
