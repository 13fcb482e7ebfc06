"""A Go2 in MuJoCo, seen only through the messages that a real one takes and gives."""

from collections.abc import Sequence

import mujoco
import numpy as np

from sinew.conf.robot import Robot
from sinew.tasks.hardware.go2.messages import LOW_STATE, START, blank, checksum, remote
from sinew.tasks.robots.model import Edit
from sinew.tasks.robots.plant import Plant, roll_pitch_yaw

LIMP_KD = 0.5  # N m s / rad, until the first command
NOISE = {"q": 2e-4, "dq": 0.03, "tau_est": 0.2, "gyroscope": 0.005, "accelerometer": 0.1}  # standard deviations
ACCELEROMETER_BIAS = (0.05, -0.05, 0.03)  # m/s^2
YAW_DRIFT = np.radians(1) / 60  # rad/s
HELP_ARRIVES = 2.0  # s of damping, after which the stand-in for a person carries the robot to the origin
START_PRESSED = (3.0, 3.3)  # s of damping, between which that person holds the remote's start


class SimulatedGo2:
    """Like the real one, it keeps to the last valid command for ever."""

    def __init__(self, robot: Robot, edits: Sequence[Edit] = (), *, hanging: bool = False) -> None:
        def add_imu(spec: mujoco.MjSpec) -> None:
            spec.add_sensor(type=mujoco.mjtSensor.mjSENS_ACCELEROMETER, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="imu")

        self.plant = Plant(robot, [*edits, add_imu], fixed_base=hanging)
        self.dt = self.plant.model.opt.timestep
        self.motors = np.array(robot.motor_ids)
        assert robot.link
        self.folded = np.array(robot.link.folded, float)[self.motors]
        self.random = np.random.default_rng(0)
        self.time = 0.0
        self.limp: float | None = None  # s since it was last driven
        self.driven = False
        self.commands = self.rejected = self.carried = 0
        self.reach = np.zeros(2)  # m, the furthest that it has been from the origin along x and y
        self.plant.set_gains(np.zeros(len(self.motors)), np.full(len(self.motors), LIMP_KD))
        self.torque = np.zeros(len(self.motors))
        self._lay_down()

    def command(self, message: np.ndarray) -> None:
        motors = message["motor_cmd"][self.motors]
        q, dq, tau, kp, kd = values = np.array([motors[key] for key in ("q", "dq", "tau", "kp", "kd")], float)
        if message["crc"] != checksum(message) or not np.isfinite(values).all():
            self.rejected += 1
            return
        self.commands += 1
        on = motors["mode"] == 1
        self.plant.set_gains(kp * on, kd * on)
        self.torque = (tau + kp * q + kd * dq) * on
        self.driven = bool((kp * on).any() or (tau * on).any())

    def step(self) -> None:
        plant = self.plant
        # With a gain of one, the actuator's input is the part of the torque that does not depend on the state.
        plant.model.actuator_gainprm[:, 0] = 1
        plant.step(self.torque, self.dt)
        self.time += self.dt
        if plant.fixed_base:
            return
        self.reach = np.maximum(self.reach, abs(plant.position[:2]))
        if self.driven:
            self.limp = 0.0
        elif self.limp is not None:
            self.limp += self.dt
            if self.limp - self.dt < HELP_ARRIVES <= self.limp:
                self._lay_down()
                self.carried += 1

    def state(self) -> np.ndarray:
        plant, message = self.plant, blank(LOW_STATE)
        reading, motors, imu = plant.read(), message["motor_state"], message["imu_state"]
        motors["mode"][self.motors] = 1
        torque = plant.data.qfrc_actuator[plant.dof_ids]
        for key, value in {"q": reading.joint_pos, "dq": reading.joint_vel, "tau_est": torque}.items():
            motors[key][self.motors] = value + NOISE[key] * self.random.standard_normal(len(value))
        acceleration = (0, 0, 9.81) if plant.fixed_base else plant.data.sensordata + ACCELEROMETER_BIAS
        for key, vector in {"gyroscope": reading.gyro, "accelerometer": acceleration}.items():
            imu[key] = vector + NOISE[key] * self.random.standard_normal(3)
        half, quat = YAW_DRIFT * self.time / 2, np.empty(4)
        mujoco.mju_mulQuat(quat, np.array([np.cos(half), 0, 0, np.sin(half)]), reading.quat)
        imu["quaternion"], imu["rpy"] = quat, roll_pitch_yaw(quat)
        if self.limp and START_PRESSED[0] < self.limp < START_PRESSED[1]:
            remote(message)["keys"] = START
        message["tick"] = round(1000 * self.time)
        message["crc"] = checksum(message)
        return message

    def _lay_down(self) -> None:
        self.plant.reset(pose=None if self.plant.fixed_base else self.folded)
