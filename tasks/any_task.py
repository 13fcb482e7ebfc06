"""Any task in Isaac Lab's registry, the user's own included, on our solvers."""

import io
from contextlib import redirect_stdout
from dataclasses import fields
from typing import Any

import gymnasium
from isaaclab_newton.physics import MJWarpSolverCfg, NewtonCfg
from isaaclab_tasks.utils.hydra import resolve_presets
from isaaclab_tasks.utils.parse_cfg import load_cfg_from_registry

import sinew.tasks.registry  # noqa: F401
from sinew.conf.errors import UserError, nearest
from sinew.conf.user_code import load_module
from sinew.tasks.physics.scene import start_env
from sinew.tasks.physics.solver import SolverCfg


def find_task(task: str) -> str:
    """The registered id. `module:ID` first imports the module that registers it, from here or the Python path."""
    module, _, name = task.rpartition(":")
    if module:
        load_module(module, f"task={task}")
    known = [key for key, spec in gymnasium.registry.items() if "env_cfg_entry_point" in spec.kwargs]
    if name not in known:
        raise UserError(
            f"No Isaac Lab task '{name}' is registered. {nearest(name, known)} For your own: task=module:ID"
        )
    return name


def start_task(task: str, envs: int, device: str, seed: int, engine: str | None) -> Any:
    name = find_task(task)
    with redirect_stdout(io.StringIO()):
        cfg = resolve_presets(load_cfg_from_registry(name, "env_cfg_entry_point"), ["newton_mjwarp"])
    cfg.scene.num_envs, cfg.sim.device, cfg.seed, cfg.compute_final_obs = envs, device, seed, True
    physics = cfg.sim.physics
    ours = (engine or device) == "cpu"
    # With Newton's own collision pipeline, as for mesh terrain, a task stays on the solver that it names.
    if ours and isinstance(physics, NewtonCfg) and type(physics.solver_cfg) is MJWarpSolverCfg:
        stock = {entry.name: getattr(physics.solver_cfg, entry.name) for entry in fields(physics.solver_cfg)}
        if stock["use_mujoco_contacts"]:
            del stock["class_type"]
            physics.solver_cfg = SolverCfg(**stock, engine="cpu")
            physics.class_type = physics.solver_cfg.class_type
    elif isinstance(getattr(physics, "solver_cfg", None), SolverCfg):
        physics.solver_cfg.engine = engine
    return start_env(lambda cfg: gymnasium.make(name, cfg=cfg, disable_env_checker=True).unwrapped, cfg)
