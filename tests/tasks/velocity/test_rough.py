"""What the quadruped's rough recipe adds to the task: limbs that collide, tail first, shoves and waived rewards."""

import math

import pytest
import torch
from torch.testing import assert_close

from sinew.tasks.mdp import rewards

ENVS = 200
RISE = 0.25  # m, at the top level


@pytest.fixture(scope="module")
def task(velocity_task):
    only_flights = ["terrains={slopes: 0, planks: 0, obstacles: 0}", "shaping.levels=3", "shaping.flat_share=0.5"]
    only_flights += ["commands.wait=0", "randomise.anywhere=0"]
    with velocity_task("robot=go2", "terrain=rough", f"ppo.envs={ENVS}", "shaping.ramp=0", *only_flights) as task:
        yield task


@pytest.fixture
def env(task):
    task.env.reset()
    return task.env


def place(env, x, z, yaw=0.0):
    """Every robot, in its home pose, in the middle of the hardest lane."""
    pose = torch.tensor([x, env.terrain.lane_centre(0, 2), z, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)])
    robot = env.scene["robot"]
    robot.write_root_link_pose_to_sim_index(root_pose=pose.repeat(ENVS, 1))
    robot.write_joint_state_to_sim_index(position=env.state.home.repeat(ENVS, 1), velocity=torch.zeros(ENVS, 12))
    env.state.measure()


def test_robots_are_sent_up_their_stairs_head_first_and_tail_first(env):
    crossing = env.command.steered
    inward = (6 - env.scene["robot"].data.root_link_pos_w.torch[:, 0]).sign()
    assert (env.command.velocity[:, 0] * env.state.heading.cos() * inward)[crossing].min() > 0.3
    assert 0.3 < (env.command.velocity[crossing, 0] < 0).float().mean() < 0.7
    assert 0.6 < crossing[env.lanes.rough].float().mean() < 0.9 and not crossing[~env.lanes.rough].any()


@pytest.mark.parametrize(("yaw", "vx", "feet"), [(0, 1, [0, 1]), (math.pi, -1, [2, 3]), (0, -1, [])])
def test_the_ground_is_sampled_the_way_that_the_robot_is_told_to_go(env, yaw, vx, feet):
    env.command.velocity[:] = torch.tensor([vx, 0.0, 0.0])
    place(env, 0.2, 0.295, yaw)  # the first riser is 0.4 m from the base, and 0.2 m from the nearer feet
    ground = env.state.terrain_heights[0].view(4, 3)
    assert (ground[:, 2] - ground[:, 0]).tolist() == pytest.approx([RISE * (foot in feet) for foot in range(4)])
    assert env.state.uneven[0] == bool(feet)


def test_the_chest_is_stopped_by_a_riser_and_that_is_sensed(env):
    place(env, 0.24, 0.24)  # its nose is 1.5 cm from the riser, and its legs are drawn up
    robot, folded = env.scene["robot"], torch.tensor([0, 1.3, -2.6]).repeat(ENVS, 4)
    robot.write_joint_state_to_sim_index(position=folded, velocity=torch.zeros(ENVS, 12))
    robot.write_root_com_velocity_to_sim_index(root_velocity=torch.tensor([1.0, 0, 0, 0, 0, 0]).repeat(ENVS, 1))
    env.motors.targets[:] = folded
    env.step_count.zero_()  # no push is due
    hits = 0
    for _ in range(4):
        env.step((folded - env.state.home) / env.motors.cfg.scale)
        hits += rewards.collisions(env, 1.0)
    assert robot.data.root_link_pos_w.torch[:, 0].max() < 0.275 and hits.min() >= 1  # left alone it reaches 0.32


def test_on_uneven_ground_a_penalty_shrinks_and_a_reward_rises(task, env):
    env.step(torch.zeros(ENVS, 12))
    env.command.off_balance.zero_()
    names, waived = env.reward_manager.active_terms, task.settings.shaping.on_uneven
    env.state.uneven[:] = 0
    level = dict(zip(names, env.reward_by_term().T, strict=True))
    env.state.uneven[:] = 1
    uneven = dict(zip(names, env.reward_by_term().T, strict=True))
    assert_close(uneven["tilt"], (1 - waived["tilt"]) * level["tilt"])
    assert_close(1.2 - uneven["contact_match"], (1 - waived["contact_match"]) * (1.2 - level["contact_match"]))
    assert_close(uneven["power"], level["power"])


def test_only_a_robot_that_should_stand_and_is_moving_is_off_balance(env):
    env.command.velocity.zero_()
    env.command.velocity[2, 0] = 1
    env.state.base_lin_vel.zero_()
    env.state.base_lin_vel[1, 1] = 0.5
    env.command.follow()
    assert env.command.off_balance[:3].tolist() == [0, 1, 0]


def test_shoves_come_on_flat_ground_as_often_and_as_hard_as_asked(env):
    shove, velocity = env.event_manager.get_term_cfg("shove").func, env.scene["robot"].data.root_com_vel_w.torch
    env.step_count.zero_()
    env.command.moving[:] = torch.arange(ENVS) % 2
    speeds = []
    for _ in range(100):  # 20 s
        velocity.zero_()
        shove(env, None, size=[2.0, 1.0], every=[1.0, 4.0], askew=0.4)
        speeds.append(velocity[:, :2].norm(dim=1))
    speeds = torch.stack(speeds)
    assert not speeds[:, env.lanes.rough].any()
    for walking, (hardest, count) in enumerate([(2.0, 20), (1.0, 5)]):
        own = speeds[:, ~env.lanes.rough & (env.command.moving == walking)]
        assert own.max() == pytest.approx(hardest, rel=0.03)
        assert (own > 0).sum(0).float().mean() == pytest.approx(count, rel=0.2)


def test_most_robots_thighs_meet_a_stop_and_the_others_swing_on(env):
    place(env, 0, 30.0)
    for _ in range(20):
        env.step(torch.tensor([0, 3.5, 0]).repeat(ENVS, 4))
    thighs = env.state.joint_pos_rel[:, 1::3]
    stopped = thighs.amax(1) < 0.6 + 0.1
    assert 0.65 < stopped.float().mean() < 0.85 and thighs[~stopped].min() > 1


def test_some_episodes_start_on_the_stairs_and_some_with_a_stand(env, monkeypatch):
    monkeypatch.setattr(env.command.cfg.ranges, "wait", 0.5)
    monkeypatch.setitem(env.event_manager.get_term_cfg("reset_robot").params, "anywhere", 1.0)
    env.reset()
    x = env.scene["robot"].data.root_link_pos_w.torch[env.lanes.rough, 0]
    assert torch.histc(x, 4, 0, 12).min() > 5 and env.state.foot_height.min() > -0.03
    assert 0.4 < (env.command.velocity.norm(dim=1) == 0).float().mean() < 0.7
