"""Logs made on the floor: what the robot was doing, and what may be wrong with its IMU."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from sinew.conf.errors import UserError
from sinew.conf.runs import SHIPPED
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.logs.write import streaming_log, write_log
from sinew.tasks.policies.runner import Runner
from sinew.tasks.robots.logged import LoggedPlant
from sinew.tasks.robots.plant import Plant
from sinew.tasks.rs.gait import Gait

DAY = {"walking": 4, "standing": 4, "carried": 4, "fallen": 3}  # s of each


def live(robot, path, day=DAY):
    runner, plant = Runner(SHIPPED / "go2/policy", robot), Plant(robot)
    with streaming_log(path, robot) as log:
        logged = LoggedPlant(plant, log)
        logged.set_gains(runner.kp, runner.kd)
        for activity, seconds in day.items():
            if activity == "fallen":
                plant.data.qpos[2:7] = 0.2, 0, 1, 0, 0
            for step in range(round(seconds / runner.period)):
                if activity == "carried":
                    plant.data.qpos[2], plant.data.qvel[:6] = 0.8, (0, 0, 0, 0, 0, 0.5 + 0.2 * np.sin(step / 10))
                target = runner(logged.read(), np.array([0.5 * (activity == "walking"), 0, 0]))
                logged.step(target if activity in ("walking", "standing") else runner.home, runner.period)


def test_only_the_walking_of_a_long_day_is_kept_and_the_rest_is_named(go2, caplog):
    live(go2, Path("day.csv"))
    logs = read_logs("day.csv", go2)
    middles = np.cumsum(list(DAY.values())) - np.array(list(DAY.values())) / 2
    assert [next(p.activity for p in logs.parts if p.start + p.seconds > time) for time in middles] == list(DAY)
    (log,) = logs
    assert log.start < 1 and 3.5 < log.start + log.seconds < 5 and "s carried" in caplog.text


def test_a_robot_that_only_stands_is_refused_as_such(go2):
    live(go2, Path("stand.csv"), {"standing": 4})
    with pytest.raises(UserError, match="neither walks nor hangs.*standing"):
        read_logs("stand.csv", go2)


def test_a_turned_imu_gives_the_same_motion(go2):
    Path("turned.xml").write_text(Path(go2.mjcf).read_text().replace('name="imu"', 'name="imu" euler="3 0.2 1.5"'))
    gaits = []
    for robot in (go2, replace(go2, mjcf="turned.xml")):
        live(robot, path := Path(f"{len(gaits)}.csv"), {"walking": 3})
        gaits.append(Gait.of(read_logs(path, robot)[0], robot))
    assert abs(gaits[0].log.imu - gaits[1].log.imu).max() > 5
    assert_allclose(gaits[0].needed, gaits[1].needed, atol=0.5)


def scaled(table, pattern, factor):
    return table.with_columns(pl.col(f"^imu/{pattern}$") * factor)


FAULTS = {
    "m/s\\^2": lambda table: scaled(table, "accel_.", 1 / 9.81),
    "along the base's \\+z": lambda table: scaled(table, "accel_.", -1),
    "rad/s": lambda table: scaled(table, "gyro_.", 57.3),
    "w, x, y, z": lambda table: table.rename({f"imu/quat_{a}": f"imu/quat_{b}" for a, b in ("xw", "yx", "zy", "wz")}),
    "disagrees with its gyro": lambda table: scaled(table, "quat_[xyz]", -1),
    "needs the IMU": lambda table: table.drop("imu/gyro_x"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_imu_is_refused_by_its_cause(cause, go2, walk_log):
    FAULTS[cause](pl.read_csv(walk_log, n_rows=2000, infer_schema_length=None)).write_csv("log.csv")
    with pytest.raises(UserError, match=cause):
        read_logs("log.csv", go2)


def test_a_heading_that_jumps_once_is_no_fault_of_the_imu(go2, walk_log):
    log = read_logs(walk_log, go2)[0][:2500]
    turned = Rotation.from_euler("z", 3) * Rotation.from_quat(log.imu[1200:, :4], scalar_first=True)
    log.imu[1200:, :4] = turned.as_quat(scalar_first=True)
    write_log(Path("log.csv"), log, go2)
    assert sum(part.seconds for part in read_logs("log.csv", go2)) > 8


def test_unitrees_names_and_a_quaternion_that_changes_sign_read_alike(go2, walk_log):
    table = pl.read_csv(walk_log, n_rows=1000, infer_schema_length=None)
    table.write_csv("ours.csv")
    kinds = {"quat": ("quaternion", "wxyz"), "gyro": ("gyroscope", "xyz"), "accel": ("accelerometer", "xyz")}
    names = {
        f"imu/{ours}_{axis}": f"/lowstate/imu_state/{theirs}[{index}]"
        for ours, (theirs, axes) in kinds.items()
        for index, axis in enumerate(axes)
    }
    scaled(table, "quat_.", pl.Series(np.resize([1, 1, -1], len(table)))).rename(names).write_csv("theirs.csv")
    (ours,), (theirs,) = read_logs("ours.csv", go2), read_logs("theirs.csv", go2)
    assert_allclose(ours.imu, theirs.imu)


@pytest.mark.parametrize("imu", [[0] * 10, [1, 0, 0, 0, 0.3, 0, 0, 0, 0, 1]], ids=["zeros", "swinging, in g"])
def test_whatever_the_imu_of_a_hanging_robot_says_its_log_is_as_without(imu, clean, go2):
    write_log(Path("bare.csv"), clean, go2)
    write_log(Path("imu.csv"), replace(clean, imu=np.tile(np.array(imu, float), (len(clean.target), 1))), go2)
    (bare,), (with_imu,) = read_logs("bare.csv", go2), read_logs("imu.csv", go2)
    np.testing.assert_equal(asdict(with_imu) | {"source": ""}, asdict(bare) | {"source": ""})


def test_a_disk_that_fails_does_not_stop_the_walk_and_is_reported_after_it(go2):
    Path("logs").touch()
    steps = 0
    with pytest.raises(FileExistsError), streaming_log(Path("logs/walk.csv"), go2) as log:
        for _ in range(3):
            log(np.zeros((2, 71)))
            steps += 1
    assert steps == 3
