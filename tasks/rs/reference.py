"""Replays logged targets open loop in plain MuJoCo, on threads. Every `rmse/*` figure comes from here."""

import copy
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import mujoco
import numpy as np
import torch
from numba import njit

from sinew.conf.robot import Robot
from sinew.tasks.robots.model import add_floor, gravity, robot_spec
from sinew.tasks.robots.motors import motor_table, step_within_limits
from sinew.tasks.robots.plant import feet_friction
from sinew.tasks.rs.load import SIZE, add_load
from sinew.tasks.rs.model import RsModel
from sinew.tasks.rs.policy import Refiner, rs_frame
from sinew.tasks.rs.windows import LEAD, STEP, Windows, rms

BATCH = 256  # windows simulated at once


@dataclass
class Trace:
    error: np.ndarray  # rad, (N, samples, J): simulated minus logged position
    path: np.ndarray  # rad, (N, steps + 1, J): simulated
    frames: torch.Tensor  # (N, calls, HISTORY, 3, J): what the policy read; empty without one


class Replay:
    """The robot with its base held still at `tilt`, or for windows of walking, free on a level floor."""

    def __init__(self, robot: Robot, tilt: Sequence[float] = (0, 0)) -> None:
        self.robot, self.held = robot, _Rig(robot, tilt)
        self.steps = 0  # of the robot's control period, replayed so far

    @cached_property
    def free(self) -> "_Rig":
        return _Rig(self.robot, None)

    def error(self, windows: Windows, rs: RsModel) -> np.ndarray:
        batches = (windows[first : first + BATCH] for first in range(0, len(windows), BATCH))
        return np.concatenate([self.trace(batch, rs).error for batch in batches])

    def rmse(self, kinds: Sequence[Windows], rs: RsModel) -> float:
        """In rad. Walking and hanging count alike."""
        return rms(np.array([rms(self.error(windows, rs)) for windows in kinds]))

    def trace(self, windows: Windows, rs: RsModel) -> Trace:
        self.steps += round(len(windows) * windows.seconds / self.robot.period)
        return (self.free if windows.walking else self.held).trace(windows, rs)


class _Rig:
    def __init__(self, robot: Robot, tilt: Sequence[float] | None) -> None:
        """With no `tilt`, the base is free."""
        self.payload = np.zeros(SIZE)
        self.spec = spec = robot_spec(robot, fixed_base=tilt is not None)
        spec.option.timestep = STEP
        if tilt is None:
            add_floor(spec)
            feet_friction(robot)(spec)
        else:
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
        self.motors = motor_table(robot, self.model)
        self.data = [mujoco.MjData(self.model) for _ in range(torch.get_num_threads())]
        self.pool = ThreadPoolExecutor(len(self.data), "replay")
        self.qpos_ids = np.array([self.model.joint(name).qposadr[0] for name in robot.names])
        self.dof_ids = np.array([self.model.joint(name).dofadr[0] for name in robot.names])
        self.columns = np.stack([self.qpos_ids, self.model.nq + self.dof_ids])  # of position and velocity, in a state

    def trace(self, windows: Windows, rs: RsModel) -> Trace:
        self._load(rs)
        models = [copy.copy(self.model) for _ in self.data]  # each thread rewrites its torque limits
        state = np.zeros((len(windows), self.model.nq + self.model.nv))
        state[:, : self.model.nq] = self.model.qpos0
        state[:, self.columns] = windows.start
        if windows.walking:
            state[:, :7], state[:, self.model.nq :][:, :6] = np.split(windows.base, [7], axis=1)
        target = windows.delayed(rs.delay)
        refiner = None if rs.policy is None else Refiner(rs.policy, len(windows))
        hold = windows.steps if refiner is None else rs.hold
        multiplier, torque = np.ones_like(windows.kp), np.zeros_like(windows.kp)
        path, frames = [windows.start[:, :1]], []
        for step in range(0, windows.steps, hold):
            if refiner:
                position, velocity = state[:, self.columns[0]], state[:, self.columns[1]]
                sensed = position, velocity, windows.kp, windows.target[:, LEAD + step]
                multiplier, torque = map(np.asarray, refiner(rs_frame(*map(torch.from_numpy, sensed))))
                frames.append(refiner.history.frames.clone())
            kp, kd = (multiplier * windows.kp)[:, None], (multiplier * windows.kd)[:, None]
            control = np.broadcast_arrays(kp * target[:, step : step + hold] + torque[:, None], kp, kd)
            path.append(self._advance(models, state, np.concatenate(control, axis=2))[:, :, self.qpos_ids])
        whole = np.concatenate(path, axis=1)
        return Trace(windows.error(whole), whole, torch.stack(frames, dim=1) if frames else torch.empty(0))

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

    def _advance(self, models: list[mujoco.MjModel], state: np.ndarray, control: np.ndarray) -> np.ndarray:
        """Step each row of `state` in place under its `control` (N, steps, actuators). Gives qpos after each step."""
        path = np.empty((*control.shape[:2], self.model.nq))

        def work(model: mujoco.MjModel, data: mujoco.MjData, *rows: np.ndarray) -> None:
            arrays = data.qpos, data.qvel, data.qacc_warmstart, data.ctrl, model.jnt_actfrcrange
            _roll(model._address, data._address, self.motors, *arrays, *rows)

        shares = (np.array_split(array, len(models)) for array in (state, control, path))
        list(self.pool.map(work, models, self.data, *shares))
        return path

    def _load(self, rs: RsModel) -> None:
        if not np.array_equal(rs.payload, self.payload):
            add_load(spec := self.spec.copy(), rs.payload)
            self.model, self.payload = spec.compile(), rs.payload
        self.model.dof_armature[self.dof_ids] = rs.armature
        self.model.dof_damping[self.dof_ids] = rs.damping
        self.model.dof_frictionloss[self.dof_ids] = rs.friction
        mujoco.mj_setConst(self.model, self.data[0])


@njit(nogil=True, cache=True)
def _roll(model, data, motors, qpos, qvel, warm_start, ctrl, limits, state, control, path):  # type: ignore[no-untyped-def]
    for window in range(len(state)):
        qpos[:], qvel[:], warm_start[:] = state[window, : len(qpos)], state[window, len(qpos) :], 0.0
        for step in range(control.shape[1]):
            ctrl[:] = control[window, step]
            step_within_limits(model, data, motors, qvel, limits, 1)
            path[window, step] = qpos
        state[window, : len(qpos)], state[window, len(qpos) :] = qpos, qvel
