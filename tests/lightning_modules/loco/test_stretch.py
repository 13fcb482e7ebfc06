from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from sinew.conf.files import write_yaml
from sinew.conf.loco import TrainLoco
from sinew.conf.settings import parse
from sinew.launchers.cli import run
from sinew.launchers.tracking.logger import read_rows
from sinew.lightning_modules.budget import Budget
from sinew.lightning_modules.loco.stretch import Stretch


def iterations(error):
    """Of a run with a budget of 100, whose error at each iteration is given."""
    budget, batch = Budget(100), SimpleNamespace(batch_size=torch.Size([1]))
    stretch, strategy = Stretch(budget, most=5, good=0.2), SimpleNamespace(reduce=lambda value, reduce_op: value)
    trainer = SimpleNamespace(strategy=strategy, world_size=1, log_every_n_steps=1)
    module = SimpleNamespace(device="cpu", trainer=trainer, log_dict=lambda *_, **__: None)
    while budget.progress < 1:
        budget.steps += 1
        budget.progress = (budget.steps - budget.held) / 100
        trainer.datamodule = SimpleNamespace(metrics={"train/velocity_error": error(budget.steps)})
        stretch.on_train_batch_end(trainer, module, None, batch, 0)
    return budget.steps


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (lambda i: 0.1, 100),  # it is good when the hold would begin
        (lambda i: 0.3 - 0.001 * i, 105 + 45),  # the last ten average under 0.2 at 105
        (lambda i: 0.5, 164 + 45),  # two spans of 60 are alike, counted from the 45th
        (lambda i: 100 * 0.99**i, 500),
    ],
    ids=["good", "slow", "level", "never done"],
)
def test_the_budget_lasts_until_the_error_is_good_or_level(error, expected):
    assert iterations(error) == expected


def test_a_budget_that_is_named_is_never_stretched():
    write_yaml(Path("config.yaml"), parse(TrainLoco, ["robot=go2"]).to_stored())
    for start in ("robot=go2", "config=config.yaml"):
        assert parse(TrainLoco, [start]).stretch > 1
        for budget in ("steps=1000", "minutes=1", "ppo.iterations=3", "ppo.iterations=200"):
            assert parse(TrainLoco, [start, budget]).stretch == 1


def test_a_stretched_run_is_finished_when_it_ends_and_trains_on_to_a_named_total():
    small = ["robot=go2", "gpus=0", "ppo.envs=4", "score=false", "shaping.good_error=0"]
    run("train-loco", [*small, "steps=144", "stretch=2", "out=run"])
    assert read_rows(Path("run"))[-1]["steps"] == 144 * 2
    run("train-loco", ["resume=run"])
    assert read_rows(Path("run"))[-1]["steps"] == 144 * 2
    run("train-loco", ["resume=run", "steps=336"])
    assert read_rows(Path("run"))[-1]["steps"] == 336
    run("train-loco", ["resume=run", "steps=384", "stretch=2"])
    assert read_rows(Path("run"))[-1]["steps"] >= 384
