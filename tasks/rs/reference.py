"""Replays logged targets open loop in plain MuJoCo, on threads. Every `rmse/*` figure comes from here."""

from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
import torch
from mujoco.rollout import Rollout
from scipy.spatial.transform import Rotation

from sinew.conf.robot import Robot
from sinew.tasks.robots.model import robot_spec
from sinew.tasks.rs.model import RsModel
from sinew.tasks.rs.policy import Refiner, rs_frame
from sinew.tasks.rs.windows import LEAD, SECONDS, STEP, STEPS, Windows

BATCH = 256  # windows simulated at once
STATE = mujoco.mjtState.mjSTATE_FULLPHYSICS


@dataclass
class Trace:
    error: np.ndarray  # rad, (N, SAMPLES, J): simulated minus logged position
    frames: torch.Tensor  # (N, calls, HISTORY, 3, J): what the policy read; empty without one


def gravity(tilt: Sequence[float]) -> np.ndarray:
    """In the frame of a base that is held at `tilt`, its roll and pitch in rad."""
    return Rotation.from_euler("xy", tilt).inv().apply([0, 0, -9.81])


class Replay:
    """The robot with its base held still and its legs in the air."""

    def __init__(self, robot: Robot, tilt: Sequence[float] = (0, 0)) -> None:
        self.robot = robot
        self.steps = 0  # of the robot's control period, replayed so far
        spec = robot_spec(robot, fixed_base=True)
        spec.option.timestep = STEP
        spec.option.gravity = gravity(tilt)
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        # A PD loop as three actuators whose controls are a torque, kp and kd: gains then vary without a model each.
        for actuator in list(spec.actuators):
            spec.delete(actuator)
        for gain in ([1, 0, 0], [0, -1, 0], [0, 0, -1]):
            for name in robot.names:
                actuator = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
                actuator.set_to_motor()
                actuator.ctrllimited = actuator.forcelimited = mujoco.mjtLimited.mjLIMITED_FALSE
                actuator.gaintype = mujoco.mjtGain.mjGAIN_AFFINE
                actuator.gainprm[:3] = gain
        self.model = spec.compile()
        self.data = [mujoco.MjData(self.model) for _ in range(torch.get_num_threads())]
        self.pool = Rollout(nthread=len(self.data))
        self.qpos_ids = np.array([self.model.joint(name).qposadr[0] for name in robot.names])
        self.dof_ids = np.array([self.model.joint(name).dofadr[0] for name in robot.names])
        self.columns = np.stack([1 + self.qpos_ids, 1 + self.model.nq + self.dof_ids])  # of position and velocity

    def error(self, windows: Windows, rs: RsModel) -> np.ndarray:
        batches = (windows[first : first + BATCH] for first in range(0, len(windows), BATCH))
        return np.concatenate([self.trace(batch, rs).error for batch in batches])

    def trace(self, windows: Windows, rs: RsModel) -> Trace:
        self._load(rs)
        self.steps += round(len(windows) * SECONDS / self.robot.period)
        state = np.zeros((len(windows), mujoco.mj_stateSize(self.model, STATE)))
        state[:, 1 : 1 + self.model.nq] = self.model.qpos0
        state[:, self.columns] = windows.start
        target = windows.delayed(rs.delay)
        refiner = None if rs.policy is None else Refiner(rs.policy, len(windows))
        hold = STEPS if refiner is None else rs.hold
        multiplier, torque = np.ones_like(windows.kp), np.zeros_like(windows.kp)
        path, frames = [windows.start[:, :1]], []
        for step in range(0, STEPS, hold):
            if refiner:
                position, velocity = state[:, self.columns[0]], state[:, self.columns[1]]
                sensed = position, velocity, windows.kp, windows.target[:, LEAD + step]
                multiplier, torque = map(np.asarray, refiner(rs_frame(*map(torch.from_numpy, sensed))))
                frames.append(refiner.history.frames.clone())
            kp, kd = (multiplier * windows.kp)[:, None], (multiplier * windows.kd)[:, None]
            control = np.broadcast_arrays(kp * target[:, step : step + hold] + torque[:, None], kp, kd)
            states, _ = self.pool.rollout(self.model, self.data, state, np.concatenate(control, axis=2))
            state = states[:, -1]
            path.append(states[:, :, self.columns[0]])
        error = windows.error(np.concatenate(path, axis=1))
        return Trace(error, torch.stack(frames, dim=1) if frames else torch.empty(0))

    def inertia(self, poses: np.ndarray, rs: RsModel) -> np.ndarray:
        """The joint-space inertia (N, J, J) at each of `poses`."""
        self._load(rs)
        data, dense = self.data[0], np.empty((len(poses), self.model.nv, self.model.nv))
        for pose, matrix in zip(poses, dense, strict=True):
            data.qpos[self.qpos_ids] = pose
            mujoco.mj_fwdPosition(self.model, data)
            mujoco.mj_fullM(self.model, data, matrix)
        return dense[:, self.dof_ids[:, None], self.dof_ids]

    def parents(self) -> np.ndarray:
        """For each joint, the joint above it in its limb, or itself at the top."""
        index = {dof: joint for joint, dof in enumerate(self.dof_ids)}
        return np.array([index.get(self.model.dof_parentid[dof], joint) for dof, joint in index.items()])

    def _load(self, rs: RsModel) -> None:
        self.model.dof_armature[self.dof_ids] = rs.armature
        self.model.dof_damping[self.dof_ids] = rs.damping
        self.model.dof_frictionloss[self.dof_ids] = rs.friction
        mujoco.mj_setConst(self.model, self.data[0])
