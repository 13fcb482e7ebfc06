import numpy as np
import pytest

from sinew.conf.errors import UserError
from sinew.conf.refine import Collect
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.split import split
from sinew.launchers.commands.collect import record
from sinew.tasks.robots.tendon import TendonPlant
from sinew.tasks.rs.excite import PERIOD, Governor, excitation
from sinew.tasks.rs.model import RsModel, load_rs
from sinew.tasks.rs.reference import Replay
from sinew.tasks.rs.windows import rmse_metrics

KNEE, ANKLE = 3, 4
TABLE_9 = {  # rad: the original simulation, and with RS
    "hip/low": (0.0356, 0.0148),
    "hip/high": (0.1590, 0.0375),
    "knee/low": (0.0483, 0.0219),
    "knee/high": (0.1985, 0.0586),
    "ankle/low": (0.0627, 0.0294),
    "ankle/high": (0.2412, 0.0743),
}


@pytest.fixture
def weightless(x02):
    plant = TendonPlant(x02, fixed_base=True)
    plant.model.opt.gravity[:] = 0
    return plant


def test_the_plant_has_the_papers_gap_and_the_shipped_model_halves_what_the_paper_leaves(x02, tmp_path):
    test = split(read_logs(record(Collect(), x02, tmp_path), x02)).test
    before, after = (
        rmse_metrics("x", Replay(x02).error(test, model), test, x02.column("group"))
        for model in (RsModel.nominal(x02), load_rs("x02-rs", x02))
    )
    for key, (original, refined) in TABLE_9.items():
        assert original / 1.5 < before[f"rmse/x/{key}"] < original * 1.5
        assert after[f"rmse/x/{key}"] / before[f"rmse/x/{key}"] < refined / original / 2


def test_a_knee_carries_a_walking_load_with_a_stretch_of_a_few_degrees(x02, weightless):
    weightless.data.qfrc_applied[weightless.dof_ids[KNEE]] = -40
    weightless.step(np.array(x02.column("home")), 4)
    # 600 x + 250000 x^3 = 40 at x = 0.04, and the slack is 0.008.
    assert weightless.data.tendon("L_knee_pitch").length[0] == pytest.approx(0.048, abs=0.003)


def test_bending_the_knee_moves_an_ankle_whose_motor_is_still(x02, weightless):
    target = np.array(x02.column("home"))
    target[KNEE] -= 1
    weightless.step(target, 3)
    assert weightless.read().joint_pos[ANKLE] - target[ANKLE] == pytest.approx(-0.16, abs=0.035)


def test_nothing_moves_until_a_target_has_come_through_the_delay(x02, weightless):
    target = np.array(x02.column("home")) + 0.2
    weightless.step(target, 0.016)
    assert np.abs(weightless.data.qvel).max() < 1e-6
    weightless.step(target, 0.02)
    assert np.abs(weightless.data.qvel).max() > 0.5


def test_a_seed_repeats_its_noise_and_another_does_not(x02):
    first, again, other = (TendonPlant(x02, seed=seed).read().joint_pos for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()


def test_a_robot_without_tendons_is_refused(go2):
    with pytest.raises(UserError, match="calf, thigh"):
        TendonPlant(go2)


@pytest.mark.parametrize("seed", range(3))
def test_excitation_moves_every_joint_within_its_range_and_speed(x02, go2, seed):
    for robot in (x02, go2):
        targets, replay = excitation(robot, 8, 0.5, seed), Replay(robot)
        low, high = np.array([replay.held.model.joint(name).range for name in robot.names]).T
        assert ((low < targets) & (targets < high)).all()
        assert (np.abs(np.diff(targets, axis=0)) / PERIOD <= 0.5001 * np.array(robot.column("speed"))).all()
        assert (np.ptp(targets, axis=0) > 0.1).all()
        assert np.allclose(targets[[0, -1]], robot.column("home"), atol=0.02)


def test_the_governor_brings_a_racing_robot_home_without_a_jump(x02):
    governor, home = Governor(x02, 0.5), np.array(x02.column("home"))
    calm = [governor(home + 0.3, 0 * home) for _ in range(10)]
    racing = [governor(home + 0.3, np.array(x02.column("speed"))) for _ in range(20)]
    assert np.allclose(calm[-1], home + 0.3) and np.allclose(racing[-1], home)
    assert (np.abs(np.diff(calm + racing, axis=0)) / PERIOD <= 0.5001 * np.array(x02.column("speed"))).all()
