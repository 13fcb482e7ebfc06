from dataclasses import replace

import numpy as np
import torch

from sinew.datamodules.split import cut
from sinew.tasks.physics.scene import open_env
from sinew.tasks.replay.env import ReplayEnv
from sinew.tasks.replay.env_cfg import ReplayEnvCfg
from sinew.tasks.robots.tendon import TendonPlant
from sinew.tasks.rs.model import load_rs
from sinew.tasks.rs.reference import Replay


def test_the_task_moves_as_the_plain_replay_does_and_pays_eq_6(x02, record):
    targets = x02.column("home") + 0.2 * np.sin(np.arange(300)[:, None] * np.linspace(0.05, 0.2, 10))
    windows = cut([record(TendonPlant(x02, fixed_base=True), targets)])
    windows, rs, tilt = replace(windows, kp=windows.kp * [[1], [0.8], [1.2]]), load_rs("x02-rs", x02), [0.3, -0.2]
    expected = torch.from_numpy(Replay(x02, tilt).error(windows, rs)).float()
    cfg = ReplayEnvCfg(log_episodes=False).configure(x02, rs, 8, noise=(0, 0), tilt=tilt)
    with open_env(lambda cfg: ReplayEnv(cfg, rs=rs, windows=windows), cfg) as env, torch.no_grad():
        observation, _ = env.reset()
        for step in range(200):  # the second episode starts from a masked reset
            drawn, before = env.player.window.clone(), env.player.multiplier.clone()
            action = rs.policy(observation["policy"].unflatten(1, (4, 3, 10)))
            observation, reward, _, timed_out, _ = env.step(action)
            assert timed_out.tolist() == [step % 100 == 99] * 8
            if step % 100 < 99:
                error, change = expected[drawn, 2 * (step % 100) + 1], env.player.multiplier - before
                assert torch.allclose(env.player.error, error, atol=2e-3)
                paid = torch.exp(-100 * env.player.error.square().sum(1)) - 0.01 * change.square().sum(1)
                assert torch.allclose(reward, paid, atol=1e-5)
