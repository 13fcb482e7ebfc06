import numpy as np
import pytest
import torch

from sinew.conf.loco import TrainLoco
from sinew.conf.robot import load_robot
from sinew.conf.settings import parse
from sinew.lightning_modules.loco.module import Loco
from sinew.tasks.policies.runner import Runner
from sinew.tasks.robots.plant import Plant
from sinew.tasks.velocity.layout import Layout


def velocity(command):
    """Of a robot that makes 85% of its command, and drifts left."""
    return 0.85 * command + torch.tensor([0.0, 0.04, 0.0])


def learner(*overrides):
    torch.manual_seed(0)
    settings = parse(TrainLoco, ["robot=go2", *overrides])
    return Loco(settings, Layout.of(load_robot("go2"), settings))


def watch(module, response, rollouts=20):
    """A tenth of the robots have just been shoved backward, and a half have not settled."""
    for _ in range(rollouts):
        command = (2 * torch.rand(512, 3) - 1) * torch.tensor([1.3, 0.7, 1.1])
        settled = torch.arange(512) % 2
        error = torch.where(settled[:, None] > 0, command - response(command) + 0.05 * torch.randn(512, 3), command)
        error[:50, 0] += 1.5
        module.trim.update(command, error, settled.float(), pool=lambda sums: sums)


def given(module, command, clock=(0.6, 0.8)):
    layout = module.layout
    frame = torch.zeros(layout.frame)
    frame[layout.span("velocity_commands")], frame[layout.span("gait_phase")] = map(torch.tensor, (command, clock))
    return module.trim(frame[None])[0, layout.span("velocity_commands")]


@pytest.mark.parametrize("command", [(0.8, 0.0, 0.0), (-0.5, 0.3, 0.0), (0.0, -0.4, 0.7)])
def test_the_trimmed_command_makes_up_four_fifths_of_its_own_error(command):
    module = learner()
    watch(module, velocity)
    expected = (np.array(command) - (0, 0.8 * 0.04, 0)) / (1 - 0.8 * 0.15)
    assert given(module, command).tolist() == pytest.approx(expected, abs=0.012)


def test_it_follows_a_policy_that_changes():
    module = learner()
    watch(module, velocity)
    watch(module, lambda command: command, rollouts=40)
    assert given(module, (0.8, 0.0, 0.0)).tolist() == pytest.approx((0.8, 0, 0), abs=0.015)


def test_a_stand_stays_a_stand_and_no_command_leaves_the_trained_range():
    module = learner("commands.vx=[0.2,1]")
    watch(module, velocity)
    assert given(module, (0.0, 0.0, 0.0), clock=(0.0, 0.0)).tolist() == [0, 0, 0]
    assert given(module, (1.0, 0.0, 0.0))[0] == 1


def test_the_export_acts_as_an_untrimmed_one_that_is_given_the_trimmed_command(tmp_path):
    robot, trimmed = load_robot("go2"), learner()
    watch(trimmed, velocity)
    trimmed.export(tmp_path / "trimmed")
    learner("control.trim=false").export(tmp_path / "plain")
    one, other, reading = Runner(tmp_path / "trimmed", robot), Runner(tmp_path / "plain", robot), Plant(robot).read()
    command = (0.6, 0.2, -0.3)
    for _ in range(22):  # a whole cycle, with its mirrored half
        expected = other(reading, given(trimmed, command).numpy())
        np.testing.assert_allclose(one(reading, np.array(command)), expected, atol=1e-5)
