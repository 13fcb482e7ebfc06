"""The velocity task, and the faults that similar ones have shipped with."""

import math

import pytest
import torch
from torch.testing import assert_close

from sinew.tasks.mdp import rewards
from sinew.tasks.mdp.curriculum import terrain_levels

ENVS = 8


@pytest.fixture(scope="module")
def task(velocity_task):
    overrides = ["terrain=rough", "physics.collide=all", "shaping.flat_share=0.5", "shaping.late_at=2000000"]
    overrides += [
        "randomise.shove=[0,0]",
        "randomise.push=[0,0,0,0,0,0]",
        "shaping.levels=6",
        "shaping.step_height=0.1",
    ]
    overrides += ["control.action_scale=0.25", "randomise.anywhere=0", "randomise.stops=0"]
    with velocity_task("robot=go2", f"ppo.envs={ENVS}", "shaping.flat_share_late=0.25", *overrides) as task:
        yield task


@pytest.fixture
def env(task):
    return task.env


@pytest.fixture
def source(task, env):
    source = task.make_source()
    source.reset()
    env.episode_length_buf.zero_()
    return source


def stand(source, steps):
    for _ in range(steps):
        step = source.step(torch.zeros(ENVS, 12))
    return step


def test_the_feet_carry_the_weight(env, source):
    env.command.velocity.zero_()
    stand(source, 150)
    weight = 9.81 * env.scene["robot"].data.body_mass.torch.sum(1)
    assert_close(
        env.scene["contact_forces"].data.net_forces_w.torch[..., 2].sum(1)[-4:], weight[-4:], rtol=0.05, atol=0
    )


def test_legs_pass_through_each_other_as_the_mjcf_says(env, source):
    in_the_air = torch.tensor([[0, -80, 20.0, 0, 0, 0, 1]]).repeat(ENVS, 1)
    env.scene["robot"].write_root_link_pose_to_sim_index(root_pose=in_the_air)
    for _ in range(20):
        env.step(torch.tensor([-3.0, 0, 0, 3, 0, 0]).repeat(ENVS, 2))
    assert env.state.foot_side[:, 0].max() < -0.02  # the left foot has crossed to the right
    assert not env.scene["contact_forces"].data.net_forces_w.torch.any()


def test_contact_forces_do_not_survive_a_reset(env, source):
    stand(source, 20)
    assert env.state.foot_contact.sum() > ENVS
    env.reset()
    assert not env.state.foot_contact.any() and not env.state.foot_force.any()


def test_one_world_of_nan_is_reset_and_counted(env, source):
    stand(source, 2)
    env.scene["robot"].write_joint_velocity_to_sim_index(
        velocity=torch.full((1, 12), math.nan), env_ids=torch.tensor([2])
    )
    step = stand(source, 1)
    assert step.terminated.tolist() == [world == 2 for world in range(ENVS)]
    step = stand(source, 3)
    assert not step.done.any()
    assert all(values.isfinite().all() for values in (step.reward, step.final, *step.observation.values()))
    metrics = source.end_rollout(lambda values: values)
    assert metrics["blowups"] == 1 and all(map(math.isfinite, metrics.values()))


def test_huge_actions_stay_bounded(env, source):
    for sign in (1, -1):
        step = source.step(torch.full((ENVS, 12), sign * 1e30))
    limit = env.cfg.action_clip
    assert step.observation["policy"][:, source.layout.span("last_action")].abs().max() == limit
    assert env.motors.processed_actions.abs().max() < 1.8 + 0.25 * limit + 1e-3
    assert step.reward.abs().max() < 1


def test_a_time_out_keeps_the_last_observation_and_restarts_the_history(env, source):
    stand(source, 19)
    env.step_count.fill_(9)
    height = source.layout.span("base_height").start
    env.episode_length_buf[7] = env.max_episode_length
    before = env.state.base_height[7, 0].item()
    step = stand(source, 1)
    assert step.done[7] and not step.terminated[7]
    assert step.final[7, height] == pytest.approx(before, abs=0.01)
    assert step.observation["critic"][7, height] > before + 0.02  # reset, and about to drop
    frames = step.observation["policy"][7].view(len(source.layout.taps), -1)
    assert (frames == frames[0]).all()


def test_randomisation_does_not_pile_up_over_resets(task, env):
    for _ in range(200):
        env.reset()
    data, ranges = env.scene["robot"].data, task.settings.randomise
    added = data.body_mass.torch[:, 0] - 6.921
    assert ranges.mass[0] <= added.min() < added.max() <= ranges.mass[1]
    assert (data.body_com_pos_b.torch[:, 0] - torch.tensor([0.021112, 0, -0.005366])).abs().max() <= ranges.com
    assert env.state.joint_pos_rel.abs().max() <= ranges.start_pose


def test_robots_start_just_above_the_ground_of_their_lane(env):
    for level in range(6):
        env.lanes.level[:] = level
        env.command.asked.zero_()
        env.termination_manager.terminated.zero_()
        env.reset()
        assert env.state.foot_height.min() > -0.03 and env.state.foot_height.amin(1).max() < 0.2


def test_following_a_circle_earns_promotion_and_ignoring_it_does_not(env):
    env.reset()
    env.lanes.level[:] = 2
    env.termination_manager.terminated.zero_()
    env.command.velocity[:] = torch.tensor([0.5, 0, 2 * math.pi / 10])  # back at its start after 10 s
    env.state.base_lin_vel[:] = 0
    env.state.base_lin_vel[0, 0] = 0.5
    for _ in range(500):
        env.command.follow()
    terrain_levels(env, torch.tensor([0, 1]), demote=0.45, promote=0.7)
    assert env.lanes.level[:3].tolist() == [3, 1, 2]


def test_the_curriculum_goes_on_from_its_saved_state(env, source):
    saved = {"counter": 10**6, "share": 0.8, "level": torch.arange(ENVS) % 6}
    source.load_state_dict(saved)
    assert env.ramp == 1 and (env.reward_scales == 1).all() and env.step_count == 10**6
    assert env.command.limits[1, 0] == pytest.approx(0.8 * 2.1)
    assert_close(source.state_dict(), saved)


def test_the_first_rollout_already_has_a_tenth_of_the_penalties(env, source):
    source.load_state_dict(source.state_dict() | {"counter": 0})
    stand(source, 1)
    env.state.uneven.zero_()
    env.command.off_balance.zero_()
    column, weight = env.reward_manager.active_terms.index("tilt"), -8
    assert_close(env.reward_by_term()[:, column], 0.1 * weight * rewards.tilt(env))


def test_more_robots_leave_flat_ground_late_in_a_run_and_a_resume_knows_it(env, source):
    saved, rough = source.state_dict(), []
    for counter in (2 * 10**6 - 1, 2 * 10**6):
        source.load_state_dict(saved | {"counter": counter})
        rough.append(env.lanes.rough.sum().item())
    source.load_state_dict(saved)
    env.lanes.share_out(0.5)
    assert rough == [4, 6]


def test_angular_momentum_is_conserved_in_the_air(env, source):
    asset = env.scene["robot"]
    asset.write_root_link_pose_to_sim_index(root_pose=torch.tensor([[0, -80, 20.0, 0, 0, 0, 1]]).repeat(ENVS, 1))
    asset.write_root_com_velocity_to_sim_index(root_velocity=torch.tensor([[0, 0, 0, 0.3, 0.2, 2.0]]).repeat(ENVS, 1))
    stand(source, 5)
    before = rewards.angular_momentum(env)
    for _ in range(10):
        source.step(torch.full((ENVS, 12), 0.5))
    assert before.min() > 0.5
    assert_close(rewards.angular_momentum(env), before, rtol=0.05, atol=0)
