"""config=, init=, callbacks=, the checkpoints that a run keeps, and a run that has not finished."""

import json
import re
import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml
from sinew.conf.runs import SHIPPED, read_rows
from sinew.launchers.cli import run
from sinew.launchers.policies import find_policy
from sinew.lightning_modules.loco.export import exported_weights
from sinew.lightning_modules.loco.module import Loco
from sinew.tasks.evaluation.protocols import PROTOCOLS, Protocol, tracking
from sinew.tasks.evaluation.trial import Trial

TINY = ["gpus=0", "ppo.envs=8", "ppo.rollout=4", "ppo.epochs=1", "ppo.minibatches=2", "score=false"]
CALLBACKS = """
from lightning import Callback

class Watch(Callback):
    def on_train_epoch_end(self, trainer, module):
        module.log("watch/global_step", float(trainer.global_step))
"""


def weights(path):
    return torch.load(path, weights_only=True)["state_dict"]


def test_a_run_keeps_ten_checkpoints_and_each_is_a_run_to_every_command(monkeypatch, one_process):
    Path("watchers.py").write_text(CALLBACKS)
    callbacks = "callbacks=[watchers:Watch,lightning.pytorch.callbacks:LearningRateMonitor]"
    run("train-loco", ["robot=go2", "steps=640", "out=first", callbacks, *TINY])
    kept = {path.name for path in Path("first/checkpoints").iterdir()}
    assert kept == {"last.ckpt", *(f"step-{64 * part}.ckpt" for part in range(1, 11))}
    rows = read_rows(Path("first"))
    assert [row["watch/global_step"] for row in rows] == list(range(2, 42, 2)) and "lr-Adam/pg1" in rows[0]

    middle = "first/checkpoints/step-320.ckpt"
    assert_close(Loco.load_from_checkpoint(middle).state_dict(), weights(middle))
    run("export", [f"run={middle}", "out=exported"])
    assert_close(exported_weights(Path("exported"), 0)["actor.head.weight"], weights(middle)["actor.head.weight"])
    monkeypatch.setitem(PROTOCOLS, "tracking", Protocol([Trial([(0.5, 0, 0)], 2.2)], tracking))
    run("eval", [f"run={middle},first", "out=scores"])
    scores = json.loads(Path("scores/summary.json").read_text())
    assert (scores["first-step-320/training/steps"], scores["first/training/steps"]) == (320, 640)

    last = Path("first/checkpoints/last.ckpt").read_bytes()
    run("train-loco", [f"resume={middle}", "steps=384", "out=branch"])
    assert read_rows(Path("branch"))[:10] == rows[:10] and len(read_rows(Path("branch"))) == 12
    assert Path("first/checkpoints/last.ckpt").read_bytes() == last

    Path("watchers.py").unlink()
    del sys.modules["watchers"]
    run("train-loco", ["config=first/config.yaml", "out=again"])
    assert read_yaml(Path("again/config.yaml")) == read_yaml(Path("first/config.yaml"))
    assert_close(weights("again/checkpoints/last.ckpt"), weights("first/checkpoints/last.ckpt"))

    run("train-loco", [f"init={middle}", "rewards.tilt=-1", "steps=32", "out=warm"])
    started, source = weights("warm/checkpoints/last.ckpt"), weights(middle)
    assert_close(started["actor.head.weight"], source["actor.head.weight"])  # the critic is still warming up
    assert started["normalisers.policy.count"] == 320 + 32
    with pytest.raises(UserError, match="init= needs the same networks"):
        run("train-loco", ["init=first", "network.actor=[8]", "out=other"])
    assert not Path("other").exists()


def test_a_shipped_policy_is_a_warm_start():
    run("train-loco", ["init=go2", "steps=32", "out=run", *TINY])
    shipped = exported_weights(SHIPPED / "go2/policy", 0)
    assert_close(weights("run/checkpoints/last.ckpt")["actor.body.0.weight"], shipped["actor.body.0.weight"])


def test_a_run_that_trains_on_shows_its_newest_checkpoint_and_keeps_its_earlier_result():
    run("train-loco", ["robot=go2", "steps=32", "out=run", *TINY])
    finished = Path("run/policy/exported/policy.onnx").read_bytes()
    Path("stopper.py").write_text(
        "import os, signal, lightning\n"
        "class Stop(lightning.Callback):\n"
        "    def on_train_batch_start(self, *_): os.kill(os.getpid(), signal.SIGINT)"
    )
    with pytest.raises(KeyboardInterrupt):
        run("train-loco", ["resume=run", "steps=3200", "callbacks=[stopper:Stop]"])
    assert not Path("run/summary.json").exists() and not Path("run/policy").exists()
    assert Path("run/earlier/step-32/policy/exported/policy.onnx").read_bytes() == finished
    newest = exported_weights(find_policy("run"), 0)["actor.head.weight"]
    assert_close(newest, weights("run/checkpoints/last.ckpt")["actor.head.weight"])
    assert not torch.equal(newest, weights("run/checkpoints/step-32.ckpt")["actor.head.weight"])


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("rewards.mine={func: nowhere:energy, weight: 1}", "rewards.mine: cannot import nowhere"),
        ("rewards.mine={func: mine:enrgy, weight: 1}", "Did you mean 'energy'"),
        ("rewards.mine={func: mine:energy, weight: 1, params: {k: 1}}", "rewards.mine.params do not suit.*'k'"),
        ("rewards.tilt.params.std=1", "rewards.tilt.params do not suit"),
        ("callbacks=[mine:energy]", "not a subclass of lightning.Callback"),
    ],
)
def test_a_wrong_name_or_parameter_is_refused_before_anything_is_written(override, message):
    Path("mine.py").write_text("def energy(env): ...")
    with pytest.raises(UserError, match=message):
        run("train-loco", ["robot=go2", override, "out=run"])
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("env.state.base_height", r"rewards.mine must return a tensor of shape \(8,\)"),
        ("(-1 - env.state.base_height[:, 0]).sqrt()", "rewards.mine gave a value that is not finite"),
    ],
)
def test_a_reward_with_wrong_values_stops_the_run_by_its_name(body, message):
    Path("mine.py").write_text(f"def energy(env): return {body}")
    with pytest.raises(UserError, match=message):
        run("train-loco", ["robot=go2", "rewards.mine={func: mine:energy, weight: 1}", "steps=32", *TINY])


def test_a_term_that_keeps_state_or_has_no_mirror_still_trains_and_the_run_says_what_it_costs(capsys):
    Path("mine.py").write_text(
        "import torch\nfrom isaaclab.managers import ManagerTermBase\n"
        "class Age(ManagerTermBase):\n"
        "    def __init__(self, cfg, env): super().__init__(cfg, env); self.age = torch.zeros(env.num_envs)\n"
        "    def reset(self, env_ids=None): self.age[env_ids] = 0\n"
        "    def __call__(self, env): self.age += 1; return self.age\n"
        "def tall(env): return env.state.base_height * float(env.friction.max())"
    )
    terms = ["rewards.age={func: mine:Age, weight: 1}", "observations.tall={func: mine:tall}", "physics.episode=0.1"]
    inputs = "network.inputs=[velocity_commands,gait_phase,joint_pos_rel,tall]"
    run("train-loco", ["robot=go2", *terms, inputs, "steps=192", "out=run", *TINY])
    said = capsys.readouterr().out
    assert "rewards.age is reset by ids, observations.tall reads a value back" in said
    assert "not mirrored, since observations.tall declares no mirror" in said
    assert read_rows(Path("run"))[-1]["reward/age"] == 4  # steps since the reset at step 20


def test_any_text_may_name_a_robot_its_joints_and_its_bodies(go2, one_process):
    names = {"FL_thigh_joint": "=1+1 (é)", "FR_calf": "shin.right"}
    mjcf, description = Path(go2.mjcf).read_text(), Path(go2.mjcf).with_suffix(".yaml").read_text()
    for old, new in names.items():
        mjcf, description = mjcf.replace(f'"{old}"', f'"{new}"'), re.sub(rf"\b{old}\b", f'"{new}"', description)
    Path("go2.xml").write_text(mjcf)
    Path("odd.yaml").write_text(description.replace("name: go2", 'name: "a/${HOME}"', 1))
    run("train-loco", ["robot=odd.yaml", "steps=32", "out=odd", *TINY])
    run("train-loco", ["robot=go2", "steps=32", "out=plain", *TINY])
    assert read_rows(Path("odd"))[0]["reward/mean"] == pytest.approx(read_rows(Path("plain"))[0]["reward/mean"])
