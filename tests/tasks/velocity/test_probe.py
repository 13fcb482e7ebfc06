"""What training observes against what a runner observes, on one trajectory."""

import mujoco
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sinew.lightning_modules.loco.module import Loco
from sinew.tasks.evaluation.courses import COURSES
from sinew.tasks.evaluation.trial import Subject, Trial
from sinew.tasks.physics.scene import close_env
from sinew.tasks.policies.runner import CLOCK_HEAD_START, Runner
from sinew.tasks.robots.driven import Reading

ONBOARD = "base_ang_vel,projected_gravity,base_roll_pitch,velocity_commands,gait_phase,joint_pos_rel,joint_vel_rel"
COMMAND = np.array([0.5, -0.2, 0.3])


@pytest.mark.parametrize("robot", ["go2", "x02"])
def test_training_and_the_runner_build_the_same_input_and_take_the_same_action(velocity_task, robot, tmp_path):
    def quiet(cfg):
        cfg.observations.policy.enable_corruption = False

    overrides = f"network.inputs=[{ONBOARD},last_action]", "ppo.envs=1", "ppo.bfloat16=false", "control.cruise=0"
    fixed = "terrain=flat", "commands.resample=[99,99]", "randomise.encoder_bias=0", "physics.fall_every=99"
    with velocity_task(f"robot={robot}", *overrides, *fixed, edit=quiet) as task:
        env, layout, module = task.env, task.layout, Loco(task.settings, task.layout)
        module.actor.head.weight.normal_(std=0.05)
        module.export(tmp_path)
        runner, source, data = Runner(tmp_path, task.robot), task.make_source(), env.scene["robot"].data
        source.reset()
        env.episode_length_buf.zero_()
        env.command.velocity[:] = torch.tensor(COMMAND)
        env.command.clock_start[:] = CLOCK_HEAD_START * env.step_dt / task.settings.gait.period
        frames = env.observation_manager.compute()
        source.frames[:] = frames["policy"]
        observation, flips = source._present(frames), set()
        for _ in range(30):
            # Isaac Lab's own readings, which share no code with the task's.
            quat, gyro = data.root_link_quat_w.torch[0].roll(1), data.root_link_ang_vel_b.torch[0]
            sensed = data.joint_pos.torch[0], data.joint_vel.torch[0], quat, gyro
            runner(Reading(*(values.double().numpy() for values in sensed)), COMMAND)
            theirs = np.concatenate([term.frames.ravel() for term in runner.terms])[layout.gather()]
            assert_allclose(source.policy_mirror(observation["policy"], source.flip)[0], theirs, atol=2e-4)
            flips.add(source.flip.item())
            observation = source.step(module.act(observation)["loc"]).observation
            assert_allclose(env.action_manager.action[0], runner.action, atol=1e-3)
    assert flips == {False, True}


def test_a_plant_supplies_a_height_scan_and_other_terms_that_no_runner_knows(velocity_task, write_page, tmp_path):
    write_page("extending.md")
    scan = "observations.height_scan={func: my_terms:height_scan, mirror: my_terms:mirror_scan}"
    effort = "observations.effort={func: isaaclab.envs.mdp:joint_effort, mirror: joints}"
    inputs = f"network.inputs=[{ONBOARD},height_scan,effort,base_lin_vel,foot_force,foot_height]"
    with velocity_task("robot=go2", "ppo.envs=2", scan, effort, inputs) as task:
        assert task.layout.mirrored
        Loco(task.settings, task.layout).export(tmp_path / "policy")
    runner, plant = Subject(tmp_path / "policy", task.robot).start(Trial([], 0, course=COURSES["stairs"]))
    plant.reset((-0.45, 0, 0), yaw=0.3)
    for _ in range(25):
        target = runner(plant.read(), np.zeros(3))
        seen = {term.name: term.frames[-1].copy() for term in runner.terms}
        position, velocity, torque = plant.position, plant.velocity, plant.data.actuator_force.copy()
        mujoco.mj_rnePostConstraint(plant.model, plant.data)
        forces = np.ravel([plant.data.body(foot.body).cfrc_ext[3:] for foot in task.robot.feet])
        plant.step(target, runner.period)
    close_env()
    assert set(np.round(position[2] - seen["height_scan"], 3)) == {0, 0.12, 0.24}
    assert seen["height_scan"][-1] < seen["height_scan"][0]  # the stairs are ahead
    assert_allclose(seen["base_lin_vel"], velocity, atol=1e-4)
    assert_allclose(seen["effort"], torque, atol=1e-4)
    assert_allclose(np.sign(seen["foot_force"]) * np.expm1(np.abs(seen["foot_force"])), forces, atol=0.01)
    assert forces[2::3].sum() > 100 and np.abs(seen["foot_height"]).max() < 0.02
