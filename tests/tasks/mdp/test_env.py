"""Resets by masks, pushes, and Isaac Lab's own terms among them."""

import numpy as np
import pytest
import torch
from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg
from torch.testing import assert_close


def test_a_masked_reset_leaves_the_other_robots_as_they_were(velocity_task):
    with velocity_task("robot=x02", "ppo.envs=4") as task:
        env = task.env
        env.reset()
        for _ in range(10):
            env.step(torch.full((4, 10), 0.3))
        before = env.observation_manager.compute_group("critic")
        env._reset_masked(torch.tensor([False, True, False, False]))
        after = env.observation_manager.compute_group("critic")
        assert_close(after[[0, 2, 3]], before[[0, 2, 3]])
        assert env.episode_length_buf.tolist() == [10, 0, 10, 10]
        assert not after[1, task.layout.span("last_action")].any() and not env.state.joint_vel[1].any()
        assert not env.state.base_lin_vel[1].any() and not env.scene["robot"].data.root_lin_vel_b.torch[1].any()


def test_pushes_come_at_their_interval_and_add_up_to_their_size(velocity_task):
    def weightless(cfg):
        cfg.sim.gravity, cfg.terminations.fell_over = (0, 0, 0), None

    overrides = "randomise.push_every=[0.31,0.31]", "randomise.push=[0.5,0.2,0,0,0,0]", "randomise.start_pose=0"
    with velocity_task("robot=go2", "ppo.envs=64", "randomise.shove=[0,0]", *overrides, edit=weightless) as task:
        env, velocities = task.env, []
        env.reset()
        for _ in range(41):
            env.step(torch.zeros(64, 12))
            velocities.append(env.scene["robot"].data.root_com_vel_w.torch.numpy().copy())
    changes = np.abs(np.diff(velocities, axis=0, prepend=0)).max(1)
    assert np.flatnonzero(changes.max(1) > 1e-3).tolist() == [19, 39]  # at the next tenth step
    assert changes[[19, 39]] == pytest.approx(np.array([[0.48, 0.19, 0, 0, 0, 0]] * 2), abs=0.025)


def test_isaac_labs_own_terms_read_the_true_state_and_its_events_get_their_ids(velocity_task):
    def crouch(cfg):
        ranges = {"position_range": (0.2, 0.2), "velocity_range": (0, 0)}
        cfg.events.crouch = EventTermCfg(func=mdp.reset_joints_by_offset, mode="reset", params=ranges)

    stock = {
        "torques": "joint_torques_l2, params: {asset_cfg: {name: robot, joint_names: ['.*calf.*']}}",
        "yaw": "track_ang_vel_z_exp, params: {std: 0.5, command_name: base_velocity}",
        "touching": "undesired_contacts, params: {threshold: 1, sensor_cfg: {name: contact_forces}}",
    }
    overrides = [f"rewards.{name}={{weight: 1, func: isaaclab.envs.mdp:{text}}}" for name, text in stock.items()]
    with velocity_task("robot=go2", "ppo.envs=4", "physics.episode=0.4", *overrides, edit=crouch) as task:
        env = task.env
        assert env.obstacles["events.crouch"] == "is reset by ids"
        env.reset()
        for _ in range(15):
            env.step(torch.zeros(4, 12))
        by_term = dict(zip(env.reward_manager.active_terms, env.reward_by_term().T, strict=True))
        assert_close(by_term["torques"], env.motors.drive.torque[:, 2::3].square().sum(1))
        assert_close(by_term["yaw"], by_term["track_yaw"] / 0.7)
        assert_close(by_term["touching"], env.state.foot_contact.sum(1))
        for _ in range(5):
            env.step(torch.zeros(4, 12))
        assert_close(env.state.joint_pos_rel, torch.full((4, 12), 0.2))
