import numpy as np
import polars as pl
import pytest

from sinew.conf.errors import UserError
from sinew.conf.robot import load_robot
from sinew.datamodules.logs.gains import joint_gains
from sinew.datamodules.logs.read import read_logs


def read(table, robot, **gains):
    table.write_csv("log.csv")
    return read_logs("log.csv", robot, **gains)


def during(start, stop, column, value):
    return pl.when(pl.col("time").is_between(start, stop - 1e-6)).then(value).otherwise(column).alias(column)


def test_gap_splits_a_log_and_a_dropped_row_does_not(table, clean, go2):
    before, after = read(pl.concat([table[:50], table[51:150], table[200:]]), go2)
    assert (before.dt, after.dt) == (0.01, 0.01)
    np.testing.assert_allclose(before.position[50], clean.position[[49, 51]].mean(axis=0))
    np.testing.assert_allclose(before.target[51:], clean.target[51:150])
    np.testing.assert_allclose(after.position, clean.position[200:])


def test_appended_recording_is_its_own_stretch(table, clean, go2, same):
    first, second = read(pl.concat([table, table]), go2)
    same([first], clean)
    same([second], clean)


@pytest.mark.parametrize("seed", range(3))
def test_uneven_clock_is_resampled_with_no_added_delay(seed, go2, monkeypatch):
    monkeypatch.setattr("sinew.datamodules.logs.statics.Statics.check", lambda _: None)  # these legs weigh nothing
    time = np.cumsum(np.r_[0, np.random.default_rng(seed).uniform(0.002, 0.008, 2000)])
    angles = go2.column("home") + 0.3 * np.sin(3 * time)[:, None]
    np.savez("log.npz", time=time, target=angles, position=angles, joint_names=go2.names)
    (log,) = read_logs("log.npz", go2, kp=20, kd=1)
    grid = np.arange(len(log.target)) * log.dt
    np.testing.assert_allclose(log.position[:, 0], -0.1 + 0.3 * np.sin(3 * grid), atol=1e-4)
    np.testing.assert_allclose(log.velocity[2:-2, 0], 0.9 * np.cos(3 * grid[2:-2]), atol=0.01)
    lead = np.linalg.lstsq(log.velocity[:, :1], (log.target - log.position)[:, 0])[0]
    assert abs(lead) < 0.1 * log.dt


@pytest.mark.parametrize(("column", "value"), [("target", 20.0), ("target", 2.146e9), ("kp", 0.0)])
@pytest.mark.parametrize("gains", [{}, {"kp": [20, 20, 40]}])
def test_rows_with_a_motor_off_are_cut_out(column, value, gains, table, clean, go2):
    before, after = read(table.with_columns(during(1, 2, f"RL_calf/{column}", value)), go2, **gains)
    np.testing.assert_allclose(before.target, clean.target[:100])
    np.testing.assert_allclose(after.target, clean.target[200:])


def test_new_gains_start_a_new_stretch(table, go2):
    logs = read(table.with_columns(during(3, 9, "FL_hip/kp", 25.0)), go2)
    assert [(len(log.target), log.kp[0]) for log in logs] == [(300, 20), (100, 25)]


def test_velocity_of_zeros_counts_as_not_recorded(table, clean, go2):
    (log,) = read(table.with_columns(pl.col("^.*/velocity$") * 0), go2)
    assert np.std(log.velocity - clean.velocity) < 0.05 * np.std(clean.velocity)


@pytest.mark.parametrize(
    "given",
    ["[1,1,1,2,3]", "1,2,3", [1, 1, 1, 2, 3] * 2, "hip:1,KNEE:2,ankle:3", {"hip": 1, "knee": 2, "ankle": 3}],
)
def test_gains_spread_by_leg_group_joint_or_name(given):
    assert joint_gains("kp", given, load_robot("x02")).tolist() == [1, 1, 1, 2, 3] * 2


@pytest.mark.parametrize(
    ("given", "cause"),
    [("1,2", "has 2 values"), ("0", "above zero"), ("nan", "finite"), ("stiff", "not a number"), ("hip:1", "no value")],
)
def test_bad_gains_are_refused(given, cause, go2):
    with pytest.raises(UserError, match=cause):
        joint_gains("kp", given, go2)
