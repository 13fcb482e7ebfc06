"""Every setting is honoured or refused."""

from dataclasses import asdict, replace
from pathlib import Path

import pytest

from sinew.conf.adapt import Adapt
from sinew.conf.errors import UserError
from sinew.conf.files import write_yaml
from sinew.conf.loco import TrainLoco
from sinew.conf.refine import Collect, TrainRs
from sinew.conf.settings import parse
from sinew.conf.sweep import Sweep
from sinew.tasks.rs.model import load_rs


@pytest.mark.parametrize(
    ("schema", "keys", "cause"),
    [
        *((TrainLoco, f"task=a:B {key}", "no effect") for key in ("robot=go2", "rs=x02-rs", "rewards.tilt=-1")),
        (TrainLoco, "robot=go2 shaping.step_height=0.2", "terrain=flat"),
        (TrainLoco, "robot=go2 commands.tail_first=0.5", "terrain=flat"),
        (TrainLoco, "robot=go2 shaping.off_balance.tlit=0.5", "Did you mean 'tilt'"),
        (TrainLoco, "robot=go2 shaping.off_balance.tilt=2", "from 0 to 1"),
        (TrainLoco, "robot=go2 shaping.travel.thigh=[0.2,0.6]", "around the home pose"),
        (TrainLoco, "robot=go2 randomise.shove=[1]", "two numbers"),
        (TrainLoco, "method=iwm network.explicit=2", "no explicit head"),
        (TrainLoco, "method=ppo network.latent=4", "no encoder"),
        (TrainRs, "method=calibrate rounds=3", "no effect"),
        (Collect, "box.fastest=0.5", "the robot hangs"),
        (Collect, "policy=go2 speed=0.5", "no effect"),
        (Collect, "policy=go2 plant=hidden", "such as hidden3"),
        (Collect, "policy=go2 source=go2 interface=lo payload=2", "would describe a simulation"),
        (Adapt, "ppo.lr=0.1", "method=shoes does not read it"),
        (Adapt, "method=paper shoes.risk=2", "method=paper does not read it"),
        (TrainLoco, "ppo.envs=1e7", "65,536"),
        (TrainLoco, "ppo.envs=60000 ppo.rollout=100", "2,097,152"),
        (TrainLoco, "gpus=0 ppo.envs=65536 network.taps=[] network.history=500", "GB of memory"),
        (TrainLoco, "gpus=0 workers=1000", "for each core"),
        (TrainLoco, "network.actor=[100000]", "4,096"),
        (TrainLoco, "randomise.friction=[-1,1]", "at least 0"),
        (TrainLoco, "commands.kinds=[0,0,0,0,0]", "above zero"),
        (Sweep, "seeds=1e9", "1,000"),
        (Sweep, "seeds=600 method=ppo,iwm", "1,200 runs"),
    ],
)
def test_refused(schema, keys, cause):
    with pytest.raises(UserError, match=cause):
        parse(schema, keys.split())


def test_the_c_engine_is_refused_on_a_gpu(monkeypatch):
    monkeypatch.setattr("sinew.conf.training.count_gpus", lambda: 1)
    with pytest.raises(UserError, match="gpus=0"):
        parse(TrainLoco, ["physics.engine=cpu"])


def test_the_rough_recipe_is_carried_to_a_robot_of_another_size(go2):
    write_yaml(Path("big.yaml"), asdict(replace(go2, height=4 * go2.height)))
    small, big = (parse(TrainLoco, [f"robot={name}", "terrain=rough"]) for name in ("go2", "big.yaml"))
    assert big.shaping.step_height == pytest.approx(4 * small.shaping.step_height)
    assert big.randomise.shove == pytest.approx([2 * speed for speed in small.randomise.shove])
    assert big.terrain_terms["flights"].params["treads"] == pytest.approx([4 * 0.27, 4 * 0.34])
    assert small.shaping.travel and not big.shaping.travel
    assert big.physics.collide == "limbs" and "flights" in big.terrain_terms


def test_a_name_is_a_label(x02):
    x02 = replace(x02, name="strider")
    write_yaml(Path("copy.yaml"), asdict(x02))
    copy, shipped = (parse(TrainLoco, [f"robot={name}"]).to_config() for name in ("copy.yaml", "x02"))
    assert copy | {"robot": "x02"} == shipped
    assert load_rs("x02-rs", x02).robot == "x02"
    Path("taller.xml").write_text(Path(x02.mjcf).read_text().replace('pos="0 0 -0.', 'pos="0 0 -1.'))
    with pytest.raises(UserError, match="cm from where"):
        load_rs("x02-rs", replace(x02, name="x02", mjcf="taller.xml"))
