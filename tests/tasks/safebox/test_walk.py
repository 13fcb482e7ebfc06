from threading import Event

import numpy as np
import pytest
import torch
from lightning import Trainer

from sinew.conf.adapt import Adapt, Box
from sinew.conf.errors import UserError
from sinew.conf.settings import parse
from sinew.datamodules.walks import LiveWalks, Walks
from sinew.lightning_modules.adapt.ppo import outcomes
from sinew.lightning_modules.adapt.shoes import Shoes
from sinew.tasks.policies.runner import Controller
from sinew.tasks.robots.driven import DrivenRobot, Reading
from sinew.tasks.safebox.walk import Walk


class Puck(DrivenRobot):
    """Its velocity follows `gain` times what it `heard`, plus `bias`, with a lag of 0.15 s."""

    position = fallen = None  # plain attributes here

    def __init__(self, gain=1.0, bias=(0, 0, 0), falls_at=()):
        self.gain, self.bias, self.falls_at = gain, np.array(bias), falls_at
        self.steps, self.resets, self.heard = 0, 0, np.zeros(3)

    def reset(self, pose):
        self.position, self.twist, self.yaw, self.fallen = np.zeros(3), np.zeros(3), 0.0, False
        self.resets += 1

    def set_gains(self, kp, kd):
        pass

    def step(self, target, seconds):
        self.twist = self.twist + (self.gain * self.heard + self.bias - self.twist) * seconds / 0.15
        travel = complex(*self.twist[:2]) * np.exp(1j * self.yaw) * seconds
        self.position, self.yaw = self.position + (travel.real, travel.imag, 0), self.yaw + self.twist[2] * seconds
        self.steps += 1
        self.fallen = self.steps in self.falls_at

    def read(self):
        quat = np.array([np.cos(self.yaw / 2), 0, 0, np.sin(self.yaw / 2)])
        return Reading(np.zeros(12), np.zeros(12), quat, self.twist * (0, 0, 1))

    @property
    def velocity(self):
        return self.twist * (1, 1, 0)

    def obey(self, obs, leg, explore):
        self.heard = obs[6:9] / (2, 2, 0.25)
        return np.zeros(12), {}


@pytest.fixture
def walk_of(go2, make_policy):
    deploy = make_policy(history=1)[0].deploy
    return lambda puck, seed=0: Walk(puck, Controller(deploy, go2), Box(), np.random.default_rng(seed))


@pytest.mark.parametrize(("gain", "bias"), [(1.4, (0, 0, 0)), (0.7, (-0.25, 0.1, 0.1))])
def test_safebox_keeps_in_a_robot_that_tracks_badly(walk_of, gain, bias):
    puck = Puck(gain, bias)
    (batch,) = Walks(walk_of(puck), puck.obey, 10_000, None)
    assert (batch["position"].abs().amax(0) < torch.tensor([1.5, 1.0])).all()


def test_safebox_practises_every_direction_up_to_table_7s_limits(walk_of):
    puck = Puck()
    (batch,) = Walks(walk_of(puck), puck.obey, 10_000, None)
    command = batch["command"]
    assert command.abs().amax(0).tolist() == pytest.approx([0.95, 0.5, 0.5], abs=0.05)
    shares = torch.histc(torch.atan2(command[:, 1], command[:, 0]), 8, -np.pi, np.pi) / len(command)
    assert shares.min() > 0.04


def test_a_robot_that_walks_off_whatever_it_is_told_is_stopped_inside_the_box(walk_of):
    puck = Puck(gain=0)

    def bolt(obs, leg, explore):
        puck.bias = np.array([-0.7, 0.2, 0]) * obs[6:9].any()
        return np.zeros(12), {}

    walks = Walks(walk_of(puck), bolt, 2000, None)
    (batch,) = walks
    assert walks.counts["box_stops"] > 5 and walks.counts["box_exits"] == 0
    assert batch["position"][:, 0].min() > -1.5


def test_a_robot_that_cannot_be_steered_is_counted_out_once_and_stopped_before_it_is_moved(walk_of):
    puck = Puck(gain=0, bias=(0, 1, 0))
    walks = Walks(walk_of(puck), puck.obey, 100, None)
    (batch,) = walks
    left = int(batch["left"].nonzero())
    assert batch["position"][left - 1, 1] <= 1.0 < batch["position"][left, 1]
    assert (walks.counts["box_exits"], puck.resets) == (1, 2)
    stop = int(batch["stopped"].nonzero()[0])
    assert stop < left and not batch["command"][stop + 2 : stop + 50].any()


def test_every_step_counts_across_falls_and_a_resume_and_the_budget_is_a_hard_cap(walk_of):
    puck = Puck(falls_at=(30, 200))
    first = Walks(walk_of(puck), puck.obey, 256, 300)
    list(first)
    second = Walks(walk_of(puck), puck.obey, 256, 300)
    second.load_state_dict(first.state_dict())
    assert len(*second) == 44
    assert (puck.steps, second.counts["steps"], second.counts["falls"]) == (300, 300, 2)


def test_an_action_that_is_not_finite_never_reaches_the_robot(walk_of):
    puck = Puck()
    with pytest.raises(UserError, match="not finite"):
        walk_of(puck).step(lambda *_: (np.full(12, np.nan), {}))
    assert puck.steps == 0


def test_a_real_robot_walks_on_while_the_learner_is_busy_and_ends_at_rest(walk_of):
    puck, finished = Puck(), Event()
    with LiveWalks(walk_of(puck), puck.obey, 100, 400).running() as walks:
        walks.control.add_done_callback(lambda _: finished.set())
        assert puck.steps == 0
        batches = list(walks)
        assert finished.wait(60)
        assert puck.steps == 400
        batches += [batch for _ in range(3) for batch in walks]
    assert batches[-1]["next_velocity"][-1].norm() < 0.01


def test_a_stop_of_the_real_robot_reaches_the_learner(walk_of):
    def stopped(*_):
        raise UserError("in damping")

    with pytest.raises(UserError, match="in damping"), LiveWalks(walk_of(Puck()), stopped, 100, 400).running() as walks:
        list(walks)


def test_regression_finds_the_command_that_undoes_a_known_gain_and_bias(go2, make_policy, walk_of):
    puck = Puck(gain=0.7, bias=(-0.1, 0.05, 0))
    learner = Shoes(parse(Adapt, ["shoes.feedback=0"]), make_policy(history=1)[0], go2)

    def behave(obs, leg, explore):
        action, choice = learner.behave(obs, leg, explore)
        puck.obey(obs + choice["modulation"] @ learner.offsets.obs[0], leg, explore)
        return action, choice

    trainer = Trainer(max_epochs=5, accelerator="cpu", logger=False, enable_checkpointing=False)
    trainer.fit(learner, datamodule=Walks(walk_of(puck), behave, 1500, None))
    assert trainer.global_step > 0
    commands = torch.tensor([[0.6, 0, 0], [-0.6, 0, 0], [0, 0.4, 0], [0.3, -0.3, 0]])
    heard = commands + learner.modulator.choose(commands).detach()[:, :3] * learner.settings.command
    assert (0.7 * heard + torch.tensor(puck.bias) - commands)[:, :2].norm(dim=1).max() < 0.06  # up to 0.28 before


def test_a_robot_that_runs_off_even_when_told_to_stand_has_its_legs_held_inside_the_box(walk_of):
    class Bolter(Puck):
        def step(self, target, seconds):
            self.bias = np.array([-0.9, 0.2, 0]) * (not np.array_equal(target, walk.controller.home))
            super().step(target, seconds)

    walk = walk_of(Bolter(gain=0))
    walks = Walks(walk, lambda *_: (np.ones(12), {}), 2000, None)
    list(walks)
    assert walks.counts["box_stops"] > 5 and walks.counts["box_exits"] == 0


def test_a_robot_that_wobbles_is_told_to_stand_without_exploring_and_then_walks_on(walk_of):
    class Wobbler(Puck):
        def read(self):
            roll = 0.3 * (100 <= self.steps < 110)
            return Reading(
                np.zeros(12), np.zeros(12), np.array([np.cos(roll / 2), np.sin(roll / 2), 0, 0]), np.zeros(3)
            )

    puck = Wobbler()
    (batch,) = Walks(walk_of(puck), lambda *told: (puck.obey(*told)[0], {"explores": told[2]}), 150, None)
    assert batch["wobbled"].nonzero().ravel().tolist() == [99]
    assert not batch["command"][100:128].any() and not batch["explores"][100:128].any()
    assert batch["command"][99].any() and batch["command"][132].any()
    rewards = outcomes(batch, 0.02)["reward"][:, 0]
    assert not rewards[100:125].any() and rewards[:100].all() and rewards[135:].all()
