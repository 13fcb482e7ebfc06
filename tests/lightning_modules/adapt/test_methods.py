from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from sinew.conf.adapt import Adapt
from sinew.conf.settings import parse
from sinew.lightning_modules.adapt.method import method_class
from sinew.tasks.policies.graph import open_session
from sinew.tasks.policies.runner import Runner

METHODS = ["shoes", "paper", "film", "adapter", "residual_ppo", "residual_sac"]


def learner_for(policy, robot, method):
    settings = parse(Adapt, [f"method={method}"])
    return method_class(settings)(settings, policy, robot)


def disturb(module, size):
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.normal_(0, size)
    if hasattr(module, "feedback"):
        module.feedback.gain += 1


def act(policy, obs):
    return open_session(policy.model).run(None, {"obs": obs[None].numpy()})[0][0]


@pytest.mark.parametrize("method", METHODS)
def test_an_adaptation_starts_as_the_identity_and_never_touches_the_frozen_weights(go2, make_policy, method):
    policy, _ = make_policy()
    learner, obs = learner_for(policy, go2, method), torch.randn(141)
    assert np.array_equal(act(learner.export(), obs), act(policy, obs))
    disturb(learner, 0.3)
    adapted = learner.export()
    assert abs(act(adapted, obs) - act(policy, obs)).max() > 0.01
    onnx.checker.check_model(adapted.model, full_check=True)
    assert [value.name for value in adapted.model.graph.input] == ["obs"]
    assert all(tensor in adapted.model.graph.initializer for tensor in policy.model.graph.initializer)


@pytest.mark.parametrize("method", ["shoes", "paper", "residual_sac"])
def test_the_export_acts_as_the_learner_did_without_its_noise(go2, make_policy, method):
    learner, obs = learner_for(make_policy()[0], go2, method), torch.randn(141)
    disturb(learner, 0.1)
    for name, parameter in learner.named_parameters():
        if name.endswith("log_std"):
            parameter.data.fill_(-30)
    learner.on_train_epoch_start()
    assert act(learner.export(), obs) == pytest.approx(learner.behave(obs.numpy(), 1, False)[0], abs=1e-5)


def test_the_papers_modules_have_its_weight_counts_and_its_equations(go2, make_policy):
    policy, network = make_policy(history=1)
    learner, obs = learner_for(policy, go2, "paper"), torch.randn(47)
    film = learner.actor
    assert [sum(p.numel() for p in part.parameters()) for part in (film.generator, film.adapter)] == [5392, 156]
    disturb(film, 0.02)  # small enough for the bounds not to act
    gain, shift = film.generator(learner.site.frame(obs[None]))[0].chunk(2)
    action = network[2]((1 + gain) * network[:2](obs) + shift)
    assert act(learner.export(), obs) == pytest.approx((action + film.adapter(action)).detach().numpy(), abs=1e-4)


def test_runaway_weights_move_an_action_no_further_than_the_bounds(go2, make_policy):
    policy, _ = make_policy()
    learner, obs = learner_for(policy, go2, "film"), torch.randn(141)
    disturb(learner, 100)
    assert abs(act(learner.export(), obs) - act(policy, obs)).max() == pytest.approx(2.0, abs=1e-4)


@pytest.mark.parametrize("by_frame", [False, True])
def test_a_modulation_shifts_the_command_and_moves_the_joints_unseen(go2, make_policy, readings, by_frame):
    policy, _ = make_policy(by_frame=by_frame)
    learner = learner_for(policy, go2, "shoes")
    command, values = np.array([0.5, -0.2, 0.1]), torch.zeros(21)
    values[[0, 3, 17]] = 1  # forward command, front hips apart, and the thighs' sine
    learner.modulator.net[-1].bias.data = 6 * torch.atanh(values / 6)
    learner.export().write(Path("adapted"))
    policy.write(Path("frozen"))
    adapted, frozen = Runner(Path("adapted"), go2), Runner(Path("frozen"), go2)

    def offset(step):
        wave = np.sin(2 * np.pi * (step + 2) * 0.02 / 0.5)
        return 0.05 * np.array([1, wave, 0, -1, -wave, 0, 0, -wave, 0, 0, wave, 0])

    adapted.action = offset(-1)[adapted.joints] / adapted.scale
    for step, (reading, _) in enumerate(readings):
        unseen = replace(reading, joint_pos=reading.joint_pos - offset(step - 1))
        assert adapted(reading, command) == pytest.approx(
            frozen(unseen, command + (0.15, 0, 0)) + offset(step), abs=1e-5
        )


def test_a_robot_told_to_stand_is_left_to_the_frozen_policy(go2, make_policy):
    policy, _ = make_policy(history=1)
    learner, obs = learner_for(policy, go2, "shoes"), torch.randn(47)
    disturb(learner, 1)
    obs[6:9] = 0
    assert np.array_equal(act(learner.export(), obs), act(policy, obs))


@pytest.mark.parametrize("method", ["shoes", "paper"])
def test_an_adapted_policy_can_be_adapted_again(go2, make_policy, method):
    first, obs = learner_for(make_policy()[0], go2, method), torch.randn(141)
    disturb(first, 0.1)
    second = learner_for(first.export(), go2, method)
    assert np.array_equal(act(second.export(), obs), act(first.export(), obs))


def test_the_feedback_backs_off_once_falls_cannot_be_blamed_on_exploration(go2, make_policy):
    learner = learner_for(make_policy()[0], go2, "shoes")
    learner.feedback.gain[:] = 1
    gains = []
    for fell in [False, True, True, True] + [False] * 30:
        learner.take_care(fell)
        gains.append(learner.feedback.gain.item())
    assert gains[:4] == pytest.approx([1, 1, 0.6, 0.36]) and gains[4] < 0.4 and gains[-1] == 1
