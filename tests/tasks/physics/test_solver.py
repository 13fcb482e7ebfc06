"""The CPU solver against MuJoCo-Warp under the same task, and against MuJoCo called plainly."""

from functools import partial

import mujoco
import numpy as np
import pytest
import torch
from isaaclab_newton.physics import NewtonManager
from numpy.testing import assert_allclose

from sinew.conf.robot import load_robot
from sinew.tasks.robots.plant import Plant

NOMINAL = [
    "randomise={friction:[0.7,0.7],mass:[0,0],com:0,gains:[1,1],damping:[0,0],delay:[0,0],start_pose:0,shove:[0,0]}".replace(
        ":", ": "
    ),
    "network.stride=0",
]
LIMBS = ["terrain=rough", "shaping.levels=4", "terrains={slopes: 0, planks: 0}", "control.kp=8"]  # it sinks onto them


@pytest.fixture
def settle(velocity_task):
    return partial(_settle, velocity_task)


def _settle(velocity_task, name, overrides, device="cpu", steps=25):
    """Seeded actions and a shove on four different robots. Gives poses, joint angles and foot forces at each step."""
    actions = 0.3 * torch.randn(steps, 4, len(load_robot(name).joints), generator=torch.Generator().manual_seed(0))
    with velocity_task(f"robot={name}", "ppo.envs=4", *overrides, device=device) as data:
        env = data.env
        env.lanes.level[:] = 3
        env.reset()
        if name == "go2":  # a GPU draws other headings, and a friction pyramid is not round
            pose = env.scene["robot"].data.root_link_pose_w.torch.clone()
            pose[:, 3:] = pose.new_tensor([0, 0, 0, 1])
            env.scene["robot"].write_root_link_pose_to_sim_index(root_pose=pose)
        asset, record = env.scene["robot"], []
        shove = torch.tensor([[[0.0, 10.0 * world, 0.0]] for world in range(4)], device=device)
        asset.permanent_wrench_composer.set_forces_and_torques_index(forces=shove, body_ids=[0])
        for action in actions:
            env.step(action.to(device))
            state = asset.data.root_link_pose_w.torch, asset.data.joint_pos.torch, env.state.foot_force
            record.append([values.cpu().numpy().copy() for values in state])
    return map(np.array, zip(*record, strict=True))


@pytest.mark.parametrize(("name", "overrides"), [("go2", []), ("x02", ["shaping.flat_share=0.25"]), ("go2", LIMBS)])
def test_both_solvers_give_the_same_trajectories_and_contacts(settle, name, overrides):
    pose, joints, forces = settle(name, [*overrides, "physics.engine=cpu"])
    warp_pose, warp_joints, warp_forces = settle(name, [*overrides, "physics.engine=warp"])
    assert_allclose(pose, warp_pose, atol=2e-3)
    assert_allclose(joints, warp_joints, atol=5e-3)
    assert np.abs(forces - warp_forces).mean() < 0.02 * np.abs(forces).mean()
    assert forces[..., 2].max() > 50


@pytest.mark.gpu
def test_the_gpu_gives_the_trajectories_of_the_cpu(settle):
    fixed = [*NOMINAL, "commands.kinds=[1,0,0,0,0]"]
    (_, joints, _), (_, on_gpu, _) = settle("go2", fixed, steps=10), settle("go2", fixed, "cuda:0", steps=10)
    assert_allclose(joints[:, 0], on_gpu[:, 0], atol=5e-3)  # the world that is not shoved


def test_each_world_moves_as_plain_mujoco_with_that_worlds_parameters(velocity_task):
    """Also drives the joints in a shuffled order, so that a joint order that is ignored shows."""
    robot, random = load_robot("go2"), np.random.default_rng(0)
    robot.joints = {str(name): robot.joints[name] for name in random.permutation(robot.names)}
    overrides = ["robot=go2", "ppo.envs=3", "randomise.delay=[0.02,0.02]", "physics.dt=0.005"]
    overrides += ["randomise.shove=[0,0]"]
    actions = 0.5 * random.normal(size=(20, 3, 12))
    with velocity_task(*overrides, robot=robot) as task:
        env = task.env
        env.reset()
        data, plants = env.scene["robot"].data, []
        for world in range(3):
            plant = Plant(robot, dt=0.005, friction=env.friction[world].item(), damping=0)
            base, added = plant.model.body("base"), data.body_mass.torch[world, 0].item()
            base.inertia *= added / base.mass
            base.mass, base.ipos = added, data.body_com_pos_b.torch[world, 0]
            plant.model.dof_damping[plant.dof_ids] = data.joint_viscous_friction_coeff.torch[world]
            plant.set_gains(env.motors.kp[world].numpy(), env.motors.kd[world].numpy())
            mujoco.mj_setConst(plant.model, plant.data)
            plant.data.qpos[:7] = data.root_link_pose_w.torch[world, [0, 1, 2, 6, 3, 4, 5]]
            plant.data.qpos[plant.qpos_ids] = data.joint_pos.torch[world]
            plants.append(plant)
        assert len({round(plant.model.body("base").mass[0], 3) for plant in plants}) == 3
        assert_allclose(env.motors.kp.mean(0), task.settings.gains(robot)[0], rtol=0.1)
        for action, earlier in zip(actions, [0 * actions[0], *actions], strict=False):
            env.step(torch.tensor(action).float())
            for world, plant in enumerate(plants):
                plant.step(robot.column("home") + 0.25 * earlier[world], 0.02)
                assert_allclose(data.joint_pos.torch[world], plant.read().joint_pos, atol=1e-3)
                assert_allclose(env.state.base_lin_vel[world], plant.velocity, atol=5e-3)
                assert_allclose(env.state.base_ang_vel[world], plant.read().gyro, atol=2e-2)
                mujoco.mj_rnePostConstraint(plant.model, plant.data)
                forces = [plant.data.body(foot.body).cfrc_ext[3:] for foot in robot.feet]
                assert_allclose(env.state.foot_force[world], forces, atol=1.5)


def test_mujoco_warp_prints_nothing_and_dropped_contacts_are_reported(velocity_task, capfd):
    with velocity_task("robot=go2", "ppo.envs=2", "physics.engine=warp", "physics.collide=all") as task:
        source = task.make_source()
        source.reset()
        NewtonManager._solver.mjw_data.naconmax = 4  # a setting this low would be raised to fit the first pose
        for _ in range(15):  # it folds its legs, and lies on them
            source.step(torch.tensor([[0.0, 2, -4] * 4] * 2))
        with pytest.warns(UserWarning, match="physics.contacts"):
            assert source.end_rollout(lambda values: values)["overflows"] > 0
    assert "overflow" not in capfd.readouterr().out


def test_the_x02s_legs_stop_at_each_other_in_training_as_on_the_plant(velocity_task, x02):
    inward = np.array([-0.34 if "roll" in name else 0 for name in x02.names])  # they would cross by 28 cm
    plant = Plant(x02, [lambda spec: spec.option.gravity.fill(0)])
    plant.reset((0, 0, 2))
    plant.step(x02.column("home") + inward, 0.4)
    with velocity_task("ppo.envs=2", "method=eiwm", "randomise.shove=[0,0]", "randomise.start_pose=0") as task:
        env = task.env
        env.reset()
        env.scene["robot"].write_root_link_pose_to_sim_index(root_pose=torch.tensor([[0, -80, 3, 0, 0, 0, 1.0]] * 2))
        for _ in range(20):
            env.simulate(torch.tensor(np.array([inward] * 2)).float() / env.motors.cfg.scale)
        trained = env.scene["robot"].data.joint_pos.torch[0].numpy()
    for angles in (plant.read().joint_pos, trained):
        assert angles[inward < 0].mean() == pytest.approx(-0.09, abs=0.04)
