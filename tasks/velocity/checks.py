"""Tries the user's terms once, before training, so that a fault in one is reported by its name."""

from typing import Any

import torch

from sinew.conf.errors import UserError
from sinew.conf.loco import TrainLoco
from sinew.tasks.mdp.host_reads import HostReads
from sinew.tasks.velocity.env import VelocityEnv


def check_own_terms(env: VelocityEnv, settings: TrainLoco) -> None:
    """Refuse a term whose values have the wrong shape, and say which terms keep a step from being replayed."""
    obstacles = dict.fromkeys(env.terms_that_need_ids, "is reset by ids")
    groups = {"rewards": (env.reward_manager.cfg, 1), "observations": (env.observation_manager.cfg.critic, 2)}
    for group, (cfg, dimensions) in groups.items():
        for name, declaration in getattr(settings, group).items():
            if declaration.func and (term := getattr(cfg, name, None)):
                causes = _try_term(env, f"{group}.{name}", term, dimensions)
                obstacles |= {f"{group}.{name}": causes[0]} if causes else {}
    if obstacles:
        reasons = ", ".join(f"{key} {cause}" for key, cause in obstacles.items())
        print(f"A step cannot be replayed from a graph, and runs at the plain speed: {reasons}.")


def _try_term(env: VelocityEnv, key: str, term: Any, dimensions: int) -> list[str]:
    with torch.no_grad(), HostReads() as reads:
        values = term.func(env, **term.params)
    if not isinstance(values, torch.Tensor) or values.ndim != dimensions or len(values) != env.num_envs:
        wanted = f"({env.num_envs},)" if dimensions == 1 else f"({env.num_envs}, width)"
        given = tuple(values.shape) if isinstance(values, torch.Tensor) else type(values).__name__
        raise UserError(f"{key} must return a tensor of shape {wanted}, a row for each environment, not {given}.")
    return reads.causes
