import numpy as np
import pytest
import torch

from sinew.conf.loco import TrainLoco
from sinew.conf.settings import parse
from sinew.lightning_modules.loco.module import Loco
from sinew.tasks.driving import make_plant
from sinew.tasks.robots.plant import Plant, into_base
from sinew.tasks.velocity.layout import Layout


def test_only_a_standing_robot_is_charged_for_sides_that_differ(go2):
    settings = parse(TrainLoco, ["robot=go2", "network.square=1", "network.stride=0"])
    module = Loco(settings, layout := Layout.of(go2, settings))
    normaliser, clock = module.normaliser("policy"), layout.span("gait_phase")
    normaliser.update(torch.randn(50, layout.frame * len(layout.taps)) * 3 + 1)
    module.actor.head.weight.data.zero_()

    def loss(actions, standing):
        raw = torch.randn(64, layout.frame * len(layout.taps))
        raw[:, clock] = torch.tensor([0.6, 0.8])
        raw[torch.randperm(64)[:standing], clock] = 0
        module.actor.head.bias.data = torch.tensor(actions)
        frames = normaliser(raw)
        return module.square.loss(module.actor, normaliser, frames, module.mean({"policy": frames})).item()

    wide, one_knee = [1.0, 0, 0, -1, 0, 0] * 2, [0.0, 0, 3] + [0.0] * 9
    assert loss(wide, standing=10) == loss(one_knee, standing=0) == 0
    assert loss(one_knee, standing=10) == 2 * loss(one_knee, standing=2) == 2 * 3**2 / 12


def test_the_step_that_is_taught_stops_a_shove_that_topples_a_robot_that_holds_its_pose(go2):
    settings = parse(TrainLoco, ["robot=go2", "terrain=rough"])
    catch = {name: np.array(values) for name, values in Layout.of(go2, settings).catch.items()}

    def topples(shove, steps):
        plant = Plant(go2)
        plant.set_gains(*map(np.array, settings.gains(go2)))
        for step in range(100):
            plant.data.qvel[1] += shove * (step == 30)
            speed = plant.velocity[1]
            excess = steps * (np.clip(abs(speed), *catch["speeds"]) - catch["speeds"][0])
            action = catch["stand"] + excess * catch["left" if speed > 0 else "right"]
            plant.step(go2.column("home") + settings.control.action_scale * action, go2.period)
        return plant.toppled

    assert topples(2.0, steps=False) and not topples(2.0, steps=True) and not topples(-2.0, steps=True)


def test_only_a_standing_robot_that_moves_sideways_is_shown_that_step(go2):
    settings = parse(TrainLoco, ["robot=go2", "network.catch=1"])
    module = Loco(settings, layout := Layout.of(go2, settings))
    normaliser, catch = module.normaliser("critic"), layout.catch
    normaliser.update(torch.randn(50, layout.width(layout.critic)) * 3 + 1)

    def loss(velocity, clock, actions):
        raw = torch.zeros(1, layout.width(layout.critic))
        raw[:, layout.span("base_lin_vel")], raw[:, layout.span("gait_phase")] = map(torch.tensor, (velocity, clock))
        return module.catch.loss(normaliser, normaliser(raw), torch.tensor(actions)[None]).item()

    stand, step = np.array(catch["stand"]), (1 - catch["speeds"][0]) * np.array(catch["right"])
    assert loss([0, -1.0, 0], [0, 0], stand) == pytest.approx(np.mean(step**2), rel=1e-4)
    assert loss([0, -1.0, 0], [0, 0], stand + step) == pytest.approx(0, abs=1e-8)
    assert loss([0, -1.0, 0], [0, 1], stand) == loss([1.0, 0.5, 0], [0, 0], stand + 1) == 0
    module.catch.fade(0.6)
    assert loss([0, -1.0, 0], [0, 0], stand) == 0


@pytest.mark.parametrize("plant", ["nominal", "belt"])
def test_the_balance_that_is_taught_keeps_still_a_biped_that_would_topple(x02, plant):
    settings = parse(TrainLoco, [])
    balance = Loco(settings, layout := Layout.of(x02, settings)).balance

    def speed_after(nudge, balances):
        robot, critic = make_plant(x02, plant=plant), torch.zeros(1, layout.width(layout.critic))
        robot.set_gains(*map(np.array, settings.gains(x02)))
        for step in range(250):
            robot.data.qvel[0] += nudge * (step == 75)
            readings = {"base_lin_vel": robot.velocity, "joint_pos_rel": robot.read().joint_pos - x02.column("home")}
            readings["projected_gravity"] = into_base(robot.data.qpos[3:7], np.array([0, 0, -1.0]))
            for name, value in readings.items():
                critic[0, layout.span(name)] = torch.tensor(value)
            action = balance.actions(critic)[0] if balances else balance.poses[0]
            robot.step(x02.column("home") + settings.control.action_scale * action.numpy(), settings.period(x02))
        return np.inf if robot.toppled else abs(robot.velocity[0])

    assert speed_after(0, balances=False) == np.inf
    assert speed_after(0.15, balances=True) < 0.01 and speed_after(-0.15, balances=True) < 0.01
