from dataclasses import replace

import numpy as np
import torch

from sinew.datamodules.evidence import Evidence
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.split import cut
from sinew.lightning_modules.refine.regression import blank_policy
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


def test_on_the_floor_too_it_moves_as_the_plain_replay_does_and_pays_for_doing_better(go2, walk_log):
    evidence, replay = Evidence.of(read_logs(walk_log, go2), go2), Replay(go2)
    windows, rs = evidence.walking.validation, evidence.walked.model
    rs.policy = blank_policy(replay, rs, [windows])
    expected = torch.from_numpy(replay.trace(windows, rs).path).float()
    cfg = ReplayEnvCfg(log_episodes=False).configure(go2, rs, 16, sharpness=1000, noise=(0, 0), walking=True)
    with open_env(lambda cfg: ReplayEnv(cfg, rs=rs, windows=windows), cfg) as env, torch.no_grad():
        env.reset()
        for step in range(19):
            drawn = env.player.window.clone()
            _, reward, _, timed_out, _ = env.step(torch.zeros(16, 24))
            assert timed_out.tolist() == [step == 9] * 16
            if step != 9:
                error = env.scene["robot"].data.joint_pos.torch - expected[drawn, 10 * (step % 10 + 1)]
                assert error.abs().mean() < 3e-4 and reward.abs().mean() < 0.1
        env.reset()
        assert env.step(torch.ones(16, 24))[1].mean() < -1
