from dataclasses import replace

import numpy as np
import pytest

from sinew.conf.robot import load_robot
from sinew.tasks.rs.log import JointLog
from sinew.tasks.robots.plant import Plant
from sinew.tasks.rs.excite import PERIOD, excitation
from sinew.tasks.rs.model import RsModel


@pytest.fixture(scope="session")
def go2():
    return load_robot("go2")


@pytest.fixture(scope="session")
def x02():
    return load_robot("x02")


@pytest.fixture(scope="session")
def record():
    """Logs a plant that is stepped row by row, which shares no code with the replay."""

    def record(plant, targets, late=0):
        kp, kd = (np.array(plant.robot.column(key), float) for key in ("kp", "kd"))
        rows = []
        for row in range(len(targets)):
            rows.append(plant.read())
            plant.step(targets[max(0, row - late)], PERIOD)
        position, velocity = (np.array([getattr(row, key) for row in rows]) for key in ("joint_pos", "joint_vel"))
        return JointLog("simulated", PERIOD, targets, position, velocity, kp, kd)

    return record


@pytest.fixture(scope="session")
def truth(go2):
    values = {"armature": [0.02, 0.015, 0.04], "damping": [0.2, 0.1, 0.4], "friction": [0.15, 0.25, 0.6]}
    return replace(RsModel.nominal(go2), delay=PERIOD, **{key: np.tile(leg, 4) for key, leg in values.items()})


@pytest.fixture(scope="session")
def go2_log(go2, truth, record):
    """12 s of a simulated Go2 with the joints of `truth`."""
    plant = Plant(go2, [truth.edit], fixed_base=True, damping=0)
    return record(plant, excitation(go2, 12, 0.2, seed=0), late=1)
