"""Registers Sinew's tasks. Isaac Lab's own tools import this through the package's `isaaclab.tasks` entry point."""

import gymnasium

AGENT = "sinew.tasks.agents:RslRlCfg"
VELOCITY_ENV = "sinew.tasks.velocity.env:VelocityEnv"
TASKS = {
    "Sinew-Velocity-Flat-Go2": (VELOCITY_ENV, "sinew.tasks.velocity.env_cfg:Go2FlatEnvCfg"),
    "Sinew-Velocity-Rough-Go2": (VELOCITY_ENV, "sinew.tasks.velocity.env_cfg:Go2RoughEnvCfg"),
    "Sinew-Velocity-Flat-X02": (VELOCITY_ENV, "sinew.tasks.velocity.env_cfg:X02FlatEnvCfg"),
    "Sinew-Velocity-Rough-X02": (VELOCITY_ENV, "sinew.tasks.velocity.env_cfg:X02RoughEnvCfg"),
    "Sinew-Replay-X02": ("sinew.tasks.replay.env:ReplayEnv", "sinew.tasks.replay.env_cfg:X02ReplayEnvCfg"),
    "Sinew-SafeBox-Go2": ("sinew.tasks.mdp.env:MaskedEnv", "sinew.tasks.safebox.env_cfg:Go2SafeBoxEnvCfg"),
}

for name, (env, cfg) in TASKS.items():
    entry_points = {"env_cfg_entry_point": cfg, "rsl_rl_cfg_entry_point": AGENT}
    gymnasium.register(name, env, disable_env_checker=True, kwargs=entry_points)
