"""The motors: delay, backlash, coupling, encoder bias, and the one RS law against plain MuJoCo."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from isaaclab.managers import ObservationGroupCfg, ObservationTermCfg
from torch.testing import assert_close

from sinew.conf.loco import Randomise
from sinew.datamodules.split import cut
from sinew.tasks.mdp import observations
from sinew.tasks.mdp.actions import MotorActionCfg, delay_weights, physics_steps
from sinew.tasks.mdp.env import MaskedEnv, MaskedEnvCfg, terms_cfg
from sinew.tasks.physics.scene import open_env, scene_cfg, simulation_cfg
from sinew.tasks.rs.log import JointLog
from sinew.tasks.rs.model import load_rs
from sinew.tasks.rs.reference import Replay

PERIOD = 0.01


def hanging(robot, gravity=0.0, rs=None, engine=None, **ranges):
    """One robot with its base held, and nothing but its motors."""
    gains = {"kp": robot.column("kp"), "kd": robot.column("kd")}
    group = ObservationGroupCfg()
    group.action = ObservationTermCfg(func=observations.last_action)
    cfg = MaskedEnvCfg(
        robot=robot,
        sim=simulation_cfg(PERIOD, 5, engine=engine),
        scene=scene_cfg(robot, 1, fixed_base=True),
        decimation=1,
        episode_length_s=100,
        actions=terms_cfg(joint_pos=MotorActionCfg(rs=rs, ranges=Randomise(**ranges), **gains)),
        observations=terms_cfg(policy=group),
        rewards=terms_cfg(),
        terminations=terms_cfg(),
    )
    cfg.sim.gravity = (0, 0, -gravity)
    return open_env(MaskedEnv, cfg)


def hold(env, action, steps):
    """The joints' angles from home, and their torques, after holding an action."""
    for _ in range(steps):
        env.step(torch.tensor([action], dtype=torch.float32))
    motors = env.action_manager.get_term("joint_pos")
    return env.scene["robot"].data.joint_pos.torch[0] - motors.home, motors.drive.torque[0]


def test_backlash_makes_no_torque_of_a_small_error_and_takes_its_width_off_a_large_one(go2):
    with hanging(go2, backlash=[0.05, 0.05]) as env:
        env.reset()
        angles, torques = hold(env, [0.04] * 12, 5)
        assert angles.abs().max() < 1e-6 and torques.abs().max() < 1e-4
    with hanging(go2, gravity=50, backlash=[0.05, 0.05]) as env:
        env.reset()
        angles, torques = hold(env, [0.0] * 12, 300)
    assert angles.abs().min() > 0.05
    assert_close(torques, torch.tensor(go2.column("kp")) * (0.05 * angles.sign() - angles), atol=0.01, rtol=0)


def test_coupling_leads_each_legs_last_joint_by_a_share_of_the_one_above(go2):
    with hanging(go2, coupling=[0.25, 0.25]) as env:
        env.reset()
        angles, _ = hold(env, [0.1, 0.4, 0.0] * 4, 200)
    assert_close(angles, torch.tensor([0.1, 0.4, 0.1] * 4), atol=1e-3, rtol=0)


def test_a_biased_encoder_reads_the_target_while_the_joint_is_off_it(velocity_task):
    def weightless(cfg):
        cfg.sim.gravity = (0, 0, 0)

    overrides = "robot=go2", "ppo.envs=2", "randomise.encoder_bias=0.05", "randomise.start_pose=0"
    with velocity_task(*overrides, edit=weightless) as task:
        env = task.env
        env.reset()
        env.scene["robot"].write_root_link_pose_to_sim_index(root_pose=torch.tensor([[0, 0, 9.0, 0, 0, 0, 1]] * 2))
        for _ in range(50):
            env.step(torch.zeros(2, 12))
        assert observations.joint_pos_rel(env).abs().max() < 2e-3 and env.state.joint_pos_rel.abs().max() > 0.03


@pytest.mark.parametrize(("size", "saturates"), [(0.08, False), (1.0, True)])
def test_the_motors_move_in_an_rs_model_as_the_plain_mujoco_replay_does_also_at_their_limits(x02, size, saturates):
    rs, home = load_rs("x02-rs", x02), np.array(x02.column("home"))
    actions = size * np.sin(np.arange(101)[:, None] * np.linspace(0.1, 0.4, 10))
    gains = [np.array(x02.column(key), float) for key in ("kp", "kd")]
    still = np.tile(home, (101, 1))
    expected = Replay(x02).error(cut([JointLog("made up", PERIOD, home + actions, still, 0 * still, *gains)]), rs)[0]
    with hanging(x02, gravity=9.81, rs="x02-rs") as env:
        env.reset()
        angles, torques = map(torch.stack, zip(*(hold(env, list(action), 1) for action in actions[:100]), strict=True))
    assert_close(angles, torch.from_numpy(expected[1::2]).float(), atol=2e-3, rtol=0)
    load = (torques.abs() / torch.tensor(x02.column("effort"))).max()
    assert load <= 1.0001 and (load > 0.999) == saturates
    plain = Replay(x02).error(
        cut([JointLog("made up", PERIOD, home + actions, still, 0 * still, *gains)]), replace(rs, policy=None)
    )
    assert np.abs(plain - expected).max() > 0.01


@pytest.mark.parametrize("engine", ["cpu", "warp"])
def test_a_motor_at_full_demand_loses_its_torque_as_it_nears_its_top_speed(engine, x02):
    with hanging(x02, engine=engine) as env:
        env.reset()
        motors, asset = env.action_manager.get_term("joint_pos"), env.scene["robot"]
        asset.write_joint_armature_to_sim_index(armature=torch.full((1, 10), 1000.0))  # which keeps the speeds
        asset.write_joint_velocity_to_sim_index(velocity=torch.tensor([[4.0, 0, 0, 15, 12, -12, 0, 0, 0, 7.5]]))
        hold(env, [50.0] * 10, 1)
        assert_close(motors.drive.torque[0], torch.tensor([30.0, 45, 45, 30, 0, 30, 45, 45, 60, 15]), atol=0.05, rtol=0)


def test_a_delay_shares_each_substep_between_the_targets_in_force():
    weights = delay_weights(torch.tensor([0.0, 0.0075, 0.025]), period=0.02, substeps=4)
    assert_close(weights[:, :, 0], torch.tensor([[1.0] * 4, [0] * 4, [0] * 4]))
    assert_close(weights[:, :, 1], torch.tensor([[0, 0.5, 1, 1], [1, 0.5, 0, 0], [0, 0, 0, 0]]))
    assert_close(weights[:, :, 2], torch.tensor([[0.0, 0, 0, 0], [0, 1, 1, 1], [1, 0, 0, 0]]))


def test_an_rs_policy_runs_at_its_own_period(x02):
    rs = load_rs("x02-rs", x02)  # 10 ms
    assert [physics_steps(period, rs) for period in (0.01, 0.02, 0.005, 0.015)] == [1, 2, 1, 3]
