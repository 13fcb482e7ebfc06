"""Tries the user's terms once, before training, so that a fault in one is reported by its name."""

from collections import deque
from functools import partial
from typing import Any

import torch

from sinew.conf.errors import UserError
from sinew.tasks.capture.tape import Tape
from sinew.tasks.mdp.env import is_users
from sinew.tasks.velocity.env import VelocityEnv

PLAIN = (bool, int, float, str)
CONTAINERS = (list, dict, set, deque)


def check_own_terms(env: VelocityEnv) -> None:
    """Refuse a term whose values have the wrong shape, and note those that keep a step from being replayed."""
    groups = {"rewards": (env.reward_manager.cfg, 1), "observations": (env.observation_manager.cfg.critic, 2)}
    for group, (cfg, dimensions) in groups.items():
        for name, term in vars(cfg).items():
            is_own = hasattr(term, "func") and is_users(term.func)
            if is_own and (causes := _try_term(env, f"{group}.{name}", term, dimensions)):
                env.obstacles.setdefault(f"{group}.{name}", causes[0])


@torch.no_grad()
def _try_term(env: VelocityEnv, key: str, term: Any, dimensions: int) -> list[str]:
    call, tape = partial(term.func, env, **term.params), Tape()
    values = call()
    if not isinstance(values, torch.Tensor) or values.ndim != dimensions or len(values) != env.num_envs:
        wanted = f"({env.num_envs},)" if dimensions == 1 else f"({env.num_envs}, width)"
        given = tuple(values.shape) if isinstance(values, torch.Tensor) else type(values).__name__
        raise UserError(f"{key} must return a tensor of shape {wanted}, a row for each environment, not {given}.")
    before = _python_state(env, term.func)
    tape.record(call)
    return tape.obstacles + ["keeps state in Python"] * (_python_state(env, term.func) != before)


def _python_state(env: VelocityEnv, function: Any) -> list[Any]:
    """What lies where a function would keep a count or a tensor from one call to the next."""
    values = [*vars(env).values(), *getattr(function, "__dict__", {}).values()]
    values += getattr(function, "__globals__", {}).values()
    values += [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    for container in [value for value in values if isinstance(value, CONTAINERS)]:
        values += container.values() if isinstance(container, dict) else container
    return [repr(value) if isinstance(value, PLAIN) else id(value) for value in values]
