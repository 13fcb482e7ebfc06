"""A simulated robot that keeps a log of itself, as the link to a real one does."""

import mujoco
import numpy as np

from sinew.tasks.robots.driven import LOG_PERIOD, DrivenRobot, Log, Reading, log_row
from sinew.tasks.robots.imu import Mount
from sinew.tasks.robots.plant import Plant, into_base

HANDLING = 1.0  # s that a reset leaves out of the log, which is then read as a gap


class LoggedPlant(DrivenRobot):
    def __init__(self, plant: Plant, log: Log) -> None:
        self.plant, self.log, self.time = plant, log, -HANDLING
        self.turn = Mount.of(plant.robot).turn.as_quat(scalar_first=True)
        self.kp, self.kd = (np.array(plant.robot.column(key), float) for key in ("kp", "kd"))

    def reset(self, *, pose: np.ndarray | None = None) -> None:
        self.plant.reset(pose=pose)
        self.time += HANDLING

    def set_gains(self, kp: np.ndarray, kd: np.ndarray) -> None:
        self.kp, self.kd = kp, kd
        self.plant.set_gains(kp, kd)

    def step(self, target: np.ndarray, seconds: float) -> None:
        dt = self.plant.model.opt.timestep
        steps = max(1, round(seconds / dt))
        each = next(count for count in range(max(1, round(LOG_PERIOD / dt)), 0, -1) if steps % count == 0)
        rows = []
        for _ in range(steps // each):
            reading = self.plant.read()
            mujoco.mju_mulQuat(reading.quat, reading.quat.copy(), self.turn)
            reading.gyro = into_base(self.turn, reading.gyro)
            rows.append(log_row(self.time, target, self.kp, self.kd, reading, self.plant.accelerometer()))
            self.plant.step(target, each * dt)
            self.time += each * dt
        self.log(np.array(rows))

    def read(self) -> Reading:
        return self.plant.read()

    @property
    def position(self) -> np.ndarray:
        return self.plant.position

    @property
    def velocity(self) -> np.ndarray:
        return self.plant.velocity

    @property
    def fallen(self) -> bool:
        return self.plant.fallen
