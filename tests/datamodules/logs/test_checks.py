from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from sinew.conf.errors import UserError
from sinew.conf.robot import load_robot
from sinew.datamodules.logs.checks import Checker
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.logs.write import write_log
from sinew.tasks.robots.plant import Plant
from sinew.tasks.robots.tendon import TendonPlant
from sinew.tasks.rs.excite import PERIOD, excitation


def every(field):
    return pl.col(f"^.*/({field})$")


def swap(a, b):
    return lambda t: t.rename({a: b, b: a})


FAULTS = {
    "position of .* is in degrees": lambda t: t.with_columns(every("target|position|velocity").degrees()),
    "target of .* is in degrees": lambda t: t.with_columns(every("target").degrees()),
    "velocity of .* in degrees a second": lambda t: t.with_columns(every("velocity").degrees()),
    "in milliseconds": lambda t: t.with_columns(pl.col("time") * 1e3),
    "in nanoseconds": lambda t: t.with_columns(pl.col("time") * 1e9),
    "too few digits": lambda t: t.with_columns(pl.col("time").round(1)),
    "FL_thigh follows the target of RR_thigh": swap("FL_thigh/target", "RR_thigh/target"),
    "FL_hip follows the target of FL_calf": swap("FL_hip/target", "FL_calf/target"),
    "FL_hip does not follow its target": lambda t: t.with_columns(-pl.col("FL_hip/target")),
    "position of joint RL_calf is missing": lambda t: t.drop("^RL_calf/.*$"),
    "target of joint FR_hip is missing": lambda t: t.with_columns(pl.lit(None).alias("FR_hip/target")),
    "another robot's log: its joints are lf_hip": lambda t: t.rename(
        lambda c: c.replace("_", "X_").replace("FLX", "LF")
    ),
    "range is -2.72 to -0.84 rad. It is another robot's": lambda t: t.with_columns(-pl.col("^R._calf/(target|pos.*)$")),
    "no joint targets": lambda t: t.drop("^.*/target$"),
    "does not hold its PD gains": lambda t: t.drop("^.*/k[pd]$"),
    "gains are zero": lambda t: t.with_columns(every("kp") * 0),
    "too short": lambda t: t[:2],
    "same column": lambda t: t.with_columns(pl.col("FL_hip/target").alias("fl_hip/TARGET")),
    "line 7 has 'oops' under 'time'": lambda t: t.with_columns(pl.col("time").cast(str).replace("0.05", "oops")),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_faulty_log_is_refused_with_its_cause(cause, table, go2):
    FAULTS[cause](table).write_csv("log.csv")
    with pytest.raises(UserError, match=cause):
        read_logs("log.csv", go2)


def test_log_of_one_shipped_robot_is_refused_for_the_other(table, clean):
    table.write_csv("log.csv")
    np.savez("log.npz", time=table["time"], target=clean.target, position=clean.position)
    for name in ("log.csv", "log.npz"):
        with pytest.raises(UserError, match="another robot's log"):
            read_logs(name, load_robot("x02"))


def swapped(log, a, b):
    target = log.target.copy()
    target[:, [a, b]] = target[:, [b, a]]
    return replace(log, target=target)


def test_every_swap_that_changes_the_real_logs_targets_is_refused(shared_data, go2):
    (log,) = read_logs(shared_data / "go2_logs" / "traj_1.pt", go2)
    checker = Checker(go2)
    pairs = [(a, b) for a, b in combinations(range(6), 2) if not np.array_equal(log.target[:, a], log.target[:, b])]
    assert len(pairs) == 13
    for a, b in pairs:
        with pytest.raises(UserError, match="another joint"):
            checker.check_motion(swapped(log, a, b))


def test_tendon_plant_passes_and_each_swap_of_its_targets_does_not(record):
    x02 = load_robot("x02")
    log = record(TendonPlant(x02, fixed_base=True), excitation(x02, 30, 0.8, seed=0), PERIOD)
    write_log(Path("log.csv"), log, x02)
    assert len(read_logs("log.csv", x02)) == 1
    checker = Checker(x02)
    for a, b in combinations(range(5), 2):
        with pytest.raises(UserError, match="another joint"):
            checker.check_motion(swapped(log, a, b))


@pytest.mark.parametrize("seed", range(24))
def test_good_log_passes_however_fast_sluggish_or_still(seed, record):
    random = np.random.default_rng(seed)
    robot = load_robot(["go2", "x02"][seed % 2])
    count, time = len(robot.names), np.arange(1500)[:, None] * 0.004
    start, stop = [(0.1, 10), (1, 1), (2.5, 2.5), (8, 8)][seed // 2 % 4]  # Hz
    phase = 2 * np.pi * time * (start + (stop - start) * time / 12) + random.choice([0, np.pi / 2, np.pi], count)
    targets = robot.column("home") + random.choice([0, 0.05, 0.3, 0.3], count) * np.sin(phase)
    plant = Plant(robot, fixed_base=True, damping=random.choice([0, 0.5, 3]))
    plant.model.dof_armature[:] += random.choice([0, 0.05])
    plant.model.dof_frictionloss[:] += random.choice([0, 0.8])
    log = record(plant, targets, 0.004)
    log.target = np.roll(targets, -random.integers(10), axis=0)  # up to 36 ms of delay
    write_log(Path("log.csv"), log, robot)
    assert len(read_logs("log.csv", robot)) == 1
