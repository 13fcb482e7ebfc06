"""Training's step and update never wait for the host, and their replays do what the eager code does."""

from pathlib import Path

import pytest
import torch
from lightning import Callback, Trainer
from torch.testing import assert_close

from sinew.conf.loco import TrainLoco
from sinew.conf.runs import read_rows
from sinew.conf.settings import parse
from sinew.datamodules.logs.write import write_log
from sinew.datamodules.velocity import VelocityDataModule
from sinew.launchers.cli import run
from sinew.lightning_modules.loco.module import Loco
from sinew.lightning_modules.ppo import Ppo
from sinew.tasks.capture import captured
from sinew.tasks.capture.stages import Recorder
from sinew.tasks.capture.tape import Tape

BRIEF = ["preset=cpu", "gpus=0", "ppo.envs=8", "ppo.rollout=12", "physics.episode=0.3", "commands.resample=[0.1,0.2]"]
PLAIN_SPEED = "runs at the plain speed"


def fit(*overrides, callbacks=(), iterations=4):
    settings = parse(TrainLoco, [*BRIEF, *overrides])
    torch.manual_seed(0)
    data = VelocityDataModule(settings)
    module = Loco(settings, data.layout)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    Trainer(accelerator="cpu", max_epochs=iterations, callbacks=list(callbacks), **quiet).fit(module, datamodule=data)
    return module


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """No work is skipped, so that eager calls and replays draw the same random numbers. Counts the replays."""
    replays, replay = [], Tape.replay
    for recorder in (Recorder, Tape):
        monkeypatch.setattr(recorder, "if_any", lambda self, mask, call: call())
    monkeypatch.setattr(Tape, "replay", lambda self: replays.append(replay(self)))
    return replays


@pytest.mark.parametrize(
    "overrides",
    [
        ["robot=x02", "randomise.push_every=[0.1,0.2]"],
        ["robot=go2", "method=rma", "network.teacher_share=0.5", "physics.collide=all", "ppo.warmup=1"],
        ["robot=go2", "terrain=rough", "shaping.levels=3", "randomise.shove_every=[0.3,0.3]"],
        ["robot=go2", "rewards.jerk={func: 'isaaclab.envs.mdp:joint_acc_l2', weight: -1e-7}"],
    ],
)
def test_replayed_training_ends_with_the_weights_of_eager_training(overrides, as_on_a_gpu, monkeypatch, capfd, recwarn):
    replayed, said = fit(*overrides).state_dict(), capfd.readouterr()
    assert len(as_on_a_gpu) > 60 and PLAIN_SPEED not in said.out
    assert "resized" not in said.err + str([warning.message for warning in recwarn])
    monkeypatch.setattr(captured, "WARM_UP", 10**9)
    assert_close(replayed, fit(*overrides).state_dict(), rtol=0, atol=0)


def test_an_update_in_bfloat16_is_replayed_as_it_runs_eagerly(as_on_a_gpu, monkeypatch, capsys):
    plain = fit("robot=go2", "ppo.bfloat16=false", iterations=2).state_dict()
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    as_on_a_gpu.clear()
    replayed = fit("robot=go2", iterations=2).state_dict()
    assert len(as_on_a_gpu) > 30 and PLAIN_SPEED not in capsys.readouterr().out
    assert not torch.equal(replayed["critic.head.weight"], plain["critic.head.weight"])
    monkeypatch.setattr(captured, "WARM_UP", 10**9)
    assert_close(replayed, fit("robot=go2", iterations=2).state_dict(), rtol=0, atol=0)


def test_a_whole_update_reads_nothing_back(monkeypatch):
    learn, tapes = Ppo.learn, []

    def watched(self, rollout):
        tapes.append(Tape())
        return tapes[-1].record(lambda: learn(self, rollout))

    monkeypatch.setattr(captured, "WARM_UP", 10**9)
    monkeypatch.setattr(Ppo, "learn", watched)
    fit("robot=x02", iterations=2)
    assert tapes[1].calls and not tapes[1].obstacles


@pytest.mark.parametrize(
    ("command", "overrides"),
    [
        ("train-loco", ["ppo.envs=8", "ppo.iterations=1", "gpus=0", "score=false"]),
        ("train-rs", ["robot=go2", "logs=log.csv", "method=paper", "ppo.envs=8", "ppo.iterations=2", "gpus=0"]),
        ("adapt", ["method=paper", "steps=512", "video=false"]),
    ],
)
def test_every_trainer_is_replayed(command, overrides, go2, go2_log, monkeypatch, capsys):
    names, call = set(), captured.Captured.__call__

    def noted(self):
        names.update([self.name] if self.graph else [])
        return call(self)

    monkeypatch.setattr(captured.Captured, "__call__", noted)
    monkeypatch.setattr("sinew.tasks.evaluation.parity.HOLD", 0.1)
    monkeypatch.setattr("sinew.launchers.reports.adaptation.cross_slots", lambda subject: 0.0)
    write_log(Path("log.csv"), go2_log, go2)
    run(command, [*overrides, "out=run"])
    assert names == {"A step", "An update"} and PLAIN_SPEED not in capsys.readouterr().out


def test_what_a_callback_changes_or_reads_between_iterations_is_current():
    paid, speeds = [], []

    class Meddle(Callback):
        def on_train_batch_end(self, trainer, module, *_):
            env = trainer.datamodule.env
            paid.append(trainer.datamodule.metrics["reward/contact_match"])
            speeds.append((env.scene["robot"].data.root_link_lin_vel_b.torch - env.state.base_lin_vel).abs().max())
            if trainer.current_epoch == 1:
                env.reward_manager.get_term_cfg("contact_match").weight *= -1
                trainer.optimizers[0].param_groups[0]["lr"] = 0.0

    module = fit("robot=go2", "ppo.kl=null", callbacks=[Meddle()])
    assert [value > 0 for value in paid] == [True, True, False, False] and max(speeds) < 1e-4
    assert module.trainer.callback_metrics["ppo/kl"] == pytest.approx(0, abs=1e-5)


def test_a_callback_inside_the_update_is_called_for_every_minibatch(capsys):
    class Count(Callback):
        calls = 0

        def on_before_optimizer_step(self, *_):
            self.calls += 1

    assert fit("robot=go2", callbacks=[count := Count()], iterations=2).trainer.global_step == count.calls == 32
    assert "Count has the hook on_before_optimizer_step" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("late", "cause"),
    [("env.common_step_counter > 20", "reads env.common_step_counter"), ("len(calls) > 22", "keeps state in Python")],
)
def test_a_term_that_changes_late_in_python_is_named_and_still_changes(late, cause, capsys):
    source = f"calls = []\ndef late(env):\n    calls.append(0)\n    return env.friction[:, 0] * 0 + ({late})\n"
    Path("mine.py").write_text(source)
    reward = "rewards.late={func: 'mine:late', weight: 1}"
    run("train-loco", ["robot=go2", *BRIEF, reward, "ppo.iterations=2", "score=false", "out=run"])
    assert [row["reward/late"] for row in read_rows(Path("run"))] == [0, 1]
    assert f"rewards.late {cause}" in capsys.readouterr().out
