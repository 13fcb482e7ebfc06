"""The clock that a standing robot starts by itself: in the exported graph, and in training."""

from pathlib import Path

import mujoco
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sinew.conf.loco import TrainLoco
from sinew.conf.settings import parse
from sinew.lightning_modules.loco.module import Loco
from sinew.lightning_modules.loco.reflex import Reflex
from sinew.tasks.policies.runner import Runner
from sinew.tasks.robots.driven import Reading
from sinew.tasks.robots.model import at_home
from sinew.tasks.velocity.layout import Layout
from sinew.tasks.velocity.stride import leg_odometry

KEYS = ["preset=cpu", "method=eiwm", "gait.period=0.6", "control.reflex=0.2", "control.cruise=0"]
CYCLE = 30  # steps


def reading(robot, velocity=(0, 0)):
    """At the home pose, with the joint speeds of a level base that moves over planted feet."""
    speeds = np.linalg.pinv(leg_odometry(robot)[:, 3:]) @ velocity
    return Reading(np.array(robot.column("home")), speeds, np.array([1.0, 0, 0, 0]), np.zeros(3))


@pytest.fixture
def clocks(x02):
    """Runs an export, and gives the clock that its actor was given at each step."""
    settings = parse(TrainLoco, KEYS)
    layout = Layout.of(x02, settings)
    Loco(settings, layout).export("policy")
    runner, reflex = Runner(Path("policy"), x02), Reflex(layout, settings, x02)

    def run(steps, spoil=lambda action: action):
        seen = []
        for velocity, speed in steps:
            obs = runner.observe(reading(x02, velocity), np.array([speed, 0, 0]))
            seen.append(reflex.with_clock(torch.tensor(obs[layout.gather()])[None])[0, layout.span("gait_phase")])
            runner.target(spoil(runner.act(obs)))
        return np.array(seen)

    return run


def test_odometry_gives_the_velocity_that_keeps_the_feet_still(x02):
    model, data = at_home(x02)
    data.qvel[3:] = np.random.default_rng(0).normal(size=13)
    data.qvel[:2] = leg_odometry(x02) @ data.qvel[3:]
    before = np.mean([data.geom(foot.geoms[0]).xpos for foot in x02.feet], axis=0)
    mujoco.mj_integratePos(model, data.qpos, data.qvel, 1e-6)
    mujoco.mj_kinematics(model, data)
    after = np.mean([data.geom(foot.geoms[0]).xpos for foot in x02.feet], axis=0)
    assert np.abs(data.qvel[:2]).min() > 0.01 and np.abs(after - before)[:2].max() / 1e-6 < 1e-4


@pytest.mark.parametrize(("leftward", "start", "cycles"), [(0.9, 0.0, 2), (-0.9, 0.5, 2.5)])
def test_a_shove_starts_the_clock_on_the_trailing_foot_and_it_stops_at_the_end_of_a_cycle(
    clocks, leftward, start, cycles
):
    seen = clocks([((0.1, 0.1), 0)] * 5 + [((0, leftward), 0)] + [((0, 0), 0)] * 100)
    angles = 2 * np.pi * (start + np.arange(1, cycles * CYCLE) / CYCLE)
    assert_allclose(seen[6 : 6 + len(angles)], np.c_[np.sin(angles), np.cos(angles)], atol=1e-4)
    assert not seen[:6].any() and not seen[6 + len(angles) :].any()


def test_a_robot_that_is_told_to_stop_keeps_the_runners_beat_for_two_cycles_more(clocks):
    seen = clocks([((0, 0), 0.5)] * 17 + [((0, 0), 0)] * 90)
    angles = 2 * np.pi * np.arange(2, 3 * CYCLE) / CYCLE  # a runner's clock starts two steps in
    assert_allclose(seen[: len(angles)], np.c_[np.sin(angles), np.cos(angles)], atol=1e-4)
    assert not seen[len(angles) :].any()


@pytest.mark.parametrize("spoil", [lambda action: action.astype(np.float16), lambda action: 0.9 * action])
def test_a_runner_that_alters_the_last_action_gets_no_clock_rather_than_a_wrong_one(clocks, spoil):
    assert not clocks([((0, 0.7), 0)] * 40, spoil).any()


def test_in_training_a_shove_starts_the_same_clock(velocity_task):
    keys = ["terrain=flat", "ppo.envs=3", "commands.kinds=[1,0,0,0,0]", "randomise.shove=[0,0]"]
    with velocity_task(*KEYS, *keys) as task:
        env, command = task.env, task.env.command
        env.reset()
        env.state.base_lin_vel[:], seen = torch.tensor([[0, 0.5, 0], [0, -0.5, 0], [0.1, 0.1, 0]]), []
        for _ in range(3 * CYCLE):
            command.follow()
            env.state.base_lin_vel[:] = 0
            seen.append(command.phase)
            env.episode_length_buf += 1
    seen = torch.stack(seen, dim=1)
    assert_allclose(seen[:, 0], [[0, 1], [0, -1], [0, 0]], atol=1e-4)
    assert seen.any(2).sum(1).tolist() == pytest.approx([2 * CYCLE, 2.5 * CYCLE, 0], abs=1)
