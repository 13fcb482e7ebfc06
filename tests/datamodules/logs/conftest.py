import numpy as np
import polars as pl
import pytest

from sinew.datamodules.logs.write import write_log
from sinew.tasks.robots.plant import Plant
from sinew.tasks.rs.log import JointLog


@pytest.fixture(scope="session")
def record():
    def run(plant, targets, dt):
        plant.reset(pose=targets[0])
        rows = []
        for target in targets:
            reading = plant.read()
            rows.append((reading.joint_pos, reading.joint_vel))
            plant.step(target, dt)
        position, velocity = np.array(rows).transpose(1, 0, 2)
        gains = (np.array(plant.robot.column(key), float) for key in ("kp", "kd"))
        return JointLog("simulated", dt, targets, position, velocity, *gains)

    return run


@pytest.fixture(scope="session")
def clean(go2, record):
    """Four simulated seconds at 100 Hz, in which no two joints move alike."""
    time = np.arange(400)[:, None] * 0.01
    targets = go2.column("home") + 0.3 * np.sin(2 * np.pi * np.linspace(0.4, 2.2, 12) * time)
    return record(Plant(go2, fixed_base=True), targets, 0.01)


@pytest.fixture
def table(clean, go2, tmp_path):
    write_log(tmp_path / "clean.csv", clean, go2)
    table = pl.read_csv(tmp_path / "clean.csv")
    (tmp_path / "clean.csv").unlink()
    return table


@pytest.fixture(scope="session")
def same():
    def check(logs, truth, tolerance=1e-9):
        (log,) = logs
        assert log.dt == pytest.approx(truth.dt, abs=1e-8)
        for field in ("target", "position", "velocity", "kp", "kd"):
            np.testing.assert_allclose(getattr(log, field), getattr(truth, field), atol=tolerance, rtol=0)

    return check
