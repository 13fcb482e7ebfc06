"""Torque falls with speed. tests/tasks/mdp holds the training tasks to this plant."""

from dataclasses import replace

import numpy as np
import pytest

from sinew.tasks.robots.plant import Plant
from sinew.tasks.robots.tendon import TendonPlant


@pytest.mark.parametrize(
    ("velocity", "push", "corner", "torque"),
    [(4, 1, None, 30), (7.5, 1, None, 15), (12, 1, None, 0), (12, -1, None, -30), (-9, -1, None, -6), (9, 1, 8, 15)],
)
@pytest.mark.parametrize("kind", [Plant, TendonPlant])
def test_a_motor_of_30_newton_metres_and_10_radians_a_second(kind, velocity, push, corner, torque, x02):
    ankle = replace(x02.joints["L_ankle_pitch"], corner=corner)
    plant = kind(replace(x02, joints=x02.joints | {"L_ankle_pitch": ankle}), fixed_base=True)
    target, dof = np.add(x02.column("home"), 100 * push * (np.arange(10) == 4)), plant.motors["dof"][4]
    plant.step(target, 0.024)  # past the tendon plant's delay
    plant.data.qvel[dof] = velocity
    plant.step(target, 0.002)
    assert plant.data.qfrc_actuator[dof] == pytest.approx(torque)
    assert plant.at_limits(plant.data.qfrc_actuator, plant.model.jnt_actfrcrange, plant.data.qvel)[0]
