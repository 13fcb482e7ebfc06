"""The exported files, run by the runner's rules, against the policy as training runs it."""

from pathlib import Path
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest
import torch
import yaml
from numpy.testing import assert_allclose

from sinew.conf.loco import TrainLoco
from sinew.conf.robot import load_robot
from sinew.conf.runs import SHIPPED
from sinew.conf.settings import parse
from sinew.datamodules.velocity import VelocitySource
from sinew.lightning_modules.loco.export import exported_weights
from sinew.lightning_modules.loco.module import Loco
from sinew.tasks.policies.runner import Runner
from sinew.tasks.robots.anatomy import Anatomy
from sinew.tasks.robots.driven import Reading
from sinew.tasks.robots.model import at_home
from sinew.tasks.velocity.layout import Layout


class Scripted:
    """Shows a source the frames that it is told to, and keeps the action that comes back."""

    device, num_envs, max_episode_length = "cpu", 1, 10
    state = SimpleNamespace(lost=torch.tensor([False]))
    cfg = SimpleNamespace(is_finite_horizon=False)

    def __init__(self, layout):
        self.layout, self.episode_length_buf = layout, torch.zeros(1)

    def reset(self):
        critic = torch.zeros(1, self.layout.width(self.layout.critic))
        return {"policy": self.frame, "critic": critic}, {}

    def step(self, action):
        self.action, no = action, torch.zeros(1, dtype=torch.bool)
        return self.reset()[0], torch.zeros(1), no, no, {}


@pytest.mark.parametrize(
    "overrides",
    [
        ["robot=go2", "preset=cpu"],
        ["robot=go2", "preset=paper"],
        ["robot=x02", "preset=cpu", "method=iwm", "control.cruise=0", "control.reflex=0"],
        ["robot=x02", "preset=paper", "method=rma", "network.history=7"],
    ],
)
def test_the_export_acts_as_the_trained_policy_does(overrides, tmp_path):
    settings = parse(TrainLoco, [*overrides, "ppo.bfloat16=false"])
    robot, random = load_robot(settings.robot), np.random.default_rng(0)
    layout = Layout.of(robot, settings)
    torch.manual_seed(0)
    module = Loco(settings, layout)
    module.actor.head.weight.data.normal_(std=0.1)
    for normaliser in module.normalisers.values():
        normaliser.update(torch.randn(50, len(normaliser.mean)) * 2 + torch.rand(len(normaliser.mean)))
    module.export(tmp_path)

    runner, env, count = Runner(tmp_path, robot), Scripted(layout), len(robot.joints)
    source, flips, mean = VelocitySource(env, layout), set(), None
    for step in range(70):
        quat = random.normal([4, 0, 0, 0])
        reading = Reading(
            random.normal(size=count), random.normal(size=count), quat / np.linalg.norm(quat), random.normal(size=3)
        )
        earlier = runner.action
        target = runner(reading, np.array([0.4, 0.2, -0.3]) * (step % 20 != 7))
        env.frame = torch.tensor(np.concatenate([term.frames[-1] for term in runner.terms]))[None]
        observation = source.step(mean).observation if step else source.reset()
        if step:
            assert_allclose(env.action[0], earlier, atol=1e-4)
        mean = module.act(observation)["loc"]
        flips.add(layout.mirrored and source.flip.item())
    assert_allclose(target, robot.column("home") + settings.control.action_scale * runner.action, atol=1e-6)
    assert np.abs(runner.action).max() > 0.05
    assert flips == {False, layout.mirrored}


@pytest.mark.parametrize(
    ("asked", "measured", "given"),
    [(1.0, 0.96, 1.08), (1.0, 1.05, 0.9), (1.0, 0.0, 1.3), (2.7, 2.0, 2.8), (0.0, 0.5, 0.0)],
)
def test_cruise_control_corrects_the_forward_command_within_its_reach_and_the_trained_range(asked, measured, given):
    overrides = ["preset=cpu", "method=eiwm", "commands.vx=[-1,2.8]", "control.reflex=0"]
    robot, runners = load_robot("x02"), []
    for gain in (2, 1e-9):
        settings = parse(TrainLoco, [*overrides, f"control.cruise={gain}"])
        torch.manual_seed(0)
        module = Loco(settings, Layout.of(robot, settings))
        module.normalisers["policy"].update(torch.randn(50, len(module.normalisers["policy"].mean)))
        module.cruise.odometer.head.weight.data.zero_()
        module.cruise.odometer.head.bias.data.fill_(measured)
        module.export(Path(str(gain)))
        runners.append(Runner(Path(str(gain)), robot))
    home = Reading(np.array(robot.column("home")), np.zeros(10), np.array([1.0, 0, 0, 0]), np.zeros(3))
    for _ in range(20):
        assert_allclose(runners[0](home, np.array([asked, 0, 0])), runners[1](home, np.array([given, 0, 0])), atol=1e-4)
    bypassed, plain = Runner(Path("2"), robot, cruise=False), Runner(Path("1e-09"), robot)
    assert_allclose(bypassed(home, np.array([asked, 0, 0])), plain(home, np.array([asked, 0, 0])), atol=1e-5)


def test_the_runner_keeps_the_control_period_of_training(tmp_path):
    robot, settings = load_robot("x02"), parse(TrainLoco, ["preset=cpu", "control.period=0.025"])
    Loco(settings, Layout.of(robot, settings)).export(tmp_path, robot)
    assert Runner(tmp_path, robot).period == 0.025


def test_gains_are_written_in_the_motors_order(tmp_path):
    robot, settings = load_robot("go2"), parse(TrainLoco, ["robot=go2", "preset=paper"])
    robot.joints["FL_hip_joint"].kp = 77.0
    Loco(settings, Layout.of(robot, settings)).export(tmp_path, robot)
    deploy = yaml.safe_load((tmp_path / "params/deploy.yaml").read_text())
    assert deploy["stiffness"][:6] == [20, 20, 40, 77, 20, 40]
    assert "&id" not in (tmp_path / "params/deploy.yaml").read_text()


@pytest.mark.parametrize("name", ["go2", "x02"])
def test_the_mirror_of_a_pose_puts_each_foot_where_its_twins_image_is(name):
    robot = load_robot(name)
    layout = Layout.of(robot, parse(TrainLoco, [f"robot={name}", "preset=cpu"]))
    model, data = at_home(robot)
    offsets = 0.3 * torch.randn(1, len(robot.joints), generator=torch.Generator().manual_seed(0))
    feet = []
    for flip in (False, True):
        data.qpos[7:] = robot.column("home") + layout.mirror(["joint_pos_rel"])(offsets, torch.tensor(flip))[0].numpy()
        mujoco.mj_kinematics(model, data)
        feet.append(np.array([data.geom(foot.geoms[0]).xpos for foot in robot.feet]))
    assert_allclose(feet[1], feet[0][Anatomy.of(robot).twins] * (1, -1, 1), atol=2.5e-3)  # the X02 is 2 mm off


@pytest.mark.parametrize("name", ["go2", "x02"])
def test_a_shipped_policy_read_back_into_a_module_exports_the_same_actions(name, tmp_path):
    robot, settings = load_robot(name), parse(TrainLoco, [f"init={name}"])
    module = Loco(settings, Layout.of(robot, settings))
    module.warm_start(exported_weights(SHIPPED / name / "policy", 1000))
    module.export(tmp_path)
    ours, shipped = Runner(tmp_path, robot), Runner(SHIPPED / name / "policy", robot)
    for obs in np.random.default_rng(0).normal(0, 0.3, (20, 1, ours.width)).astype(np.float32):
        assert_allclose(*(runner.session.run(["actions"], {"obs": obs}) for runner in (ours, shipped)), atol=1e-4)
