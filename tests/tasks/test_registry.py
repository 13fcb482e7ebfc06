"""The registered tasks, as Isaac Lab's own tools find them."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from sinew.tasks.any_task import start_task
from sinew.tasks.physics.scene import close_env
from sinew.tasks.registry import TASKS


@pytest.mark.parametrize("name", TASKS)
def test_a_registered_task_runs_and_logs_its_episodes(name):
    env = start_task(name, envs=2, device="cpu", seed=0, engine=None)
    env.reset()
    for step in range(30):
        env.episode_length_buf[0] += (step == 20) * (env.max_episode_length - 21)
        observations, reward, *_, extras = env.step(torch.zeros(env.action_space.shape))
    assert all(values.isfinite().all() for values in (*observations.values(), reward)) and reward.max() > 0
    assert any(value > 0 for key, value in extras["log"].items() if key.startswith("Episode_Reward/"))
    close_env()


def test_isaac_labs_own_command_trains_the_x02_with_rsl_rl_and_takes_its_overrides():
    task = ["--task", "Sinew-Velocity-Rough-X02", "--num_envs", "4", "--max_iterations", "2", "--device", "cpu"]
    command = [Path(sys.executable).with_name("isaaclab"), "train", "--rl_library", "rsl_rl", *task]
    result = subprocess.run([*command, "env.rewards.tilt.weight=-4.25"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    (folder,) = Path("logs/rsl_rl/sinew").iterdir()
    assert (folder / "model_1.pt").is_file() and "-4.25" in (folder / "params/env.yaml").read_text()
