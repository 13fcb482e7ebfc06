import gc
import io
import math
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from lightning import Callback, Trainer
from tensordict import TensorDict
from torch.testing import assert_close

from sinew.conf.errors import UserError
from sinew.conf.training import PpoSettings, Training
from sinew.datamodules.rollouts import Rollouts, Step
from sinew.launchers.tracking.logger import MetricsLogger
from sinew.launchers.worker import Worker, train
from sinew.lightning_modules.networks import Mlp, Normaliser
from sinew.lightning_modules.ppo import Gaussian, Ppo


class Aim:
    """Each step shows a point, and pays for acting near its opposite."""

    def __init__(self, scale=1.0):
        self.scale, self.count = scale, 0

    def reset(self):
        self.point = 3 + torch.randn(32, 2)
        return {"policy": self.point, "critic": self.point}

    def step(self, action):
        self.count += 1
        reward = -(action + self.point - 3).square().sum(1) * (self.scale if self.count > 8 else 1)
        observation, done = self.reset(), torch.ones(32, dtype=torch.bool)
        return Step(observation, reward, done, done, self.point)

    def end_rollout(self, pool):
        return {}

    def state_dict(self):
        return {"count": self.count}

    def load_state_dict(self, state):
        self.count = state["count"]


class Recorder(MetricsLogger):
    """Stands where a run would."""

    save_dir = "."

    def __init__(self):
        super().__init__()
        self.rows, self.checkpoint, self.loggers = [], None, [self]

    def log_metrics(self, metrics, step=None):
        self.rows.append(metrics)

    def store(self, path, content):
        self.checkpoint = content

    def should_stop(self):
        return False


def fit(iterations, module_class=Ppo, source=None, link=None, **ppo):
    ppo = PpoSettings(envs=32, rollout=8, epochs=2, minibatches=2, std=0.5, **ppo)

    @contextmanager
    def build(settings, _):
        module = module_class(settings.ppo, Mlp(2, [16], 2), Mlp(2, [16], 1), 2, {"policy": 2, "critic": 2})
        yield module, Rollouts(source or Aim(), module.act, 8)

    link = link or Recorder()
    train(build, Training(steps=256 * iterations, ppo=ppo), Worker(Path.cwd()), link)
    return link


def test_it_learns():
    rows = fit(60).rows
    assert rows[0]["reward/mean"] < -2 and rows[-1]["reward/mean"] > -0.5


def test_every_update_starts_from_the_policy_that_acted():
    ratios = []

    class Watched(Ppo):
        def loss(self, batch, losses):
            ratios.append(
                (Gaussian(batch["loc"], batch["scale"]).log_prob(batch["action"]) - batch["action_log_prob"]).exp()
            )
            return super().loss(batch, losses)

    fit(3, Watched)
    assert_close(torch.stack(ratios[::4]), torch.ones(3, 128))
    assert (ratios[1] - 1).abs().max() > 1e-4


def test_a_time_out_bootstraps_from_the_final_state_and_a_fall_from_none():
    module = Ppo(PpoSettings(gamma=0.5, lam=1.0), torch.nn.Identity(), torch.nn.Identity(), 1, {})
    module.trainer = Trainer(accelerator="cpu", logger=False)

    def column(*rows):
        return torch.tensor(rows)[..., None]

    # The critic is the identity: values are 2 before the end, 8 at it and 100 after the reset.
    after = {"critic": column([8.0, 4], [8.0, 4]), "reward": column([1.0, 1], [1.0, 1])}
    after |= {"done": column([True, False], [True, False]), "terminated": column([False, False], [True, False])}
    now = {"critic": column([2.0, 100], [2.0, 100]), "loc": torch.zeros(2, 2, 1), "action": torch.zeros(2, 2, 1)}
    targets = module.prepare(TensorDict(now | {"next": after}, [2, 2]))["value_target"]
    assert targets.flatten().tolist() == [1 + 0.5 * 8, 1 + 0.5 * 4, 1, 1 + 0.5 * 4]


def test_a_resumed_run_keeps_its_rate_its_counts_and_its_source(tmp_path):
    first = fit(6)
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/last.ckpt").write_bytes(first.checkpoint)
    rates, source = [], Aim()

    class Watched(Ppo):
        def training_step(self, *arguments):
            rates.append(float(self.trainer.optimizers[0].param_groups[0]["lr"]))
            return super().training_step(*arguments)

    second = fit(9, Watched, source)
    assert rates[0] == pytest.approx(first.rows[-1]["ppo/lr"]) != PpoSettings().lr
    assert [row["steps"] for row in first.rows + second.rows] == list(range(256, 256 * 10, 256))
    assert source.count == 9 * 8
    assert (
        torch.load(io.BytesIO(second.checkpoint), weights_only=True)["state_dict"]["normalisers.policy.count"]
        == 9 * 256
    )


def test_an_overflow_stops_the_run_and_leaves_a_sound_checkpoint(monkeypatch):
    monkeypatch.setattr("sinew.launchers.checkpoints.SAVE_EVERY", 0.0)
    link = Recorder()
    with pytest.raises(UserError, match="loss/critic.*overflowed"):
        fit(3, source=Aim(scale=1e30), link=link)
    weights = torch.load(io.BytesIO(link.checkpoint), weights_only=True)["state_dict"]
    assert all(values.isfinite().all() for values in weights.values())


def test_no_tensor_outlives_its_iteration_with_the_collector_off():
    counts = []

    class Counting(Recorder):
        def log_metrics(self, metrics, step=None):
            if metrics["steps"] in (256 * 20, 256 * 200):
                counts.append(sum(type(item) is torch.Tensor for item in gc.get_objects()))

    gc.disable()
    try:
        fit(200, link=Counting())
    finally:
        gc.enable()
    assert 0 < counts[1] <= counts[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_normaliser_holds_the_moments_of_all_that_it_saw(seed):
    torch.manual_seed(seed)
    parts = [torch.randn(int(torch.randint(1, 50, ())), 3) * (index + 1) + 10 * index for index in range(5)]
    normaliser = Normaliser(3)
    for part in parts:
        normaliser.update(part)
    assert_close((normaliser.var, normaliser.mean), torch.var_mean(torch.cat(parts), 0, correction=0))


def test_seeds_differ_between_ranks_runs_and_stretches_and_repeat_otherwise():
    seeds = [
        Training(seed=seed).worker_seed(rank, steps) for seed in range(8) for rank in range(64) for steps in (0, 1000)
    ]
    assert len(set(seeds)) == len(seeds)
    assert Training(seed=3).worker_seed(5) == seeds[(3 * 64 + 5) * 2] < math.pow(2, 31)


def test_while_the_critic_warms_up_the_actor_stands_still():
    moved = []

    class Watched(Ppo):
        def training_step(self, *arguments):
            before = [part.clone() for part in (self.actor.head.weight, self.log_std, self.critic.head.weight)]
            super().training_step(*arguments)
            after = self.actor.head.weight, self.log_std, self.critic.head.weight
            moved.append([not torch.equal(*pair) for pair in zip(before, after, strict=True)])

    fit(3, Watched, warmup=2)
    assert moved == [[False, False, True]] * 2 + [[True] * 3]


@pytest.mark.parametrize("limit", [{"max_epochs": 4}, {"max_steps": 16}])
def test_schedules_follow_a_plain_trainers_own_limit(limit):
    seen = []

    class Watch(Callback):
        def on_train_batch_start(self, trainer, module, *_):
            seen.append((trainer.global_step, module.progress))

    module = Ppo(PpoSettings(epochs=2, minibatches=2), Mlp(2, [16], 2), Mlp(2, [16], 1), 2, {})
    trainer = Trainer(accelerator="cpu", logger=False, enable_checkpointing=False, callbacks=[Watch()], **limit)
    trainer.fit(module, datamodule=Rollouts(Aim(), steps=8))
    assert seen == [(0, 0), (4, 0.25), (8, 0.5), (12, 0.75)]
    assert trainer.callback_metrics["steps"] == 4 * 256


def test_the_entropy_bonus_is_the_gaussians():
    rows = fit(1, entropy=0.1, lr=1e-8).rows
    assert rows[0]["loss/entropy"] == pytest.approx(
        -0.1 * Gaussian(torch.zeros(2), torch.full((2,), 0.5)).entropy().item(), 1e-4
    )
