"""Our two solvers under Isaac Lab. Every use of Newton's private names is here, pinned by the parity test.

Both take all the substeps of a physics step in one call, and both keep their state in MuJoCo-Warp's arrays, so that
Newton's code for resets, randomisation and sensors serves the C engine unchanged.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import mujoco
import mujoco_warp
import numpy as np
import torch
import warp as wp
from isaaclab.physics import PhysicsManager
from isaaclab.utils.configclass import configclass
from isaaclab_newton.physics import MJWarpSolverCfg, NewtonManager, NewtonMJWarpManager
from newton import JointTargetMode, ModelFlags, eval_fk
from newton.solvers import SolverMuJoCo

from sinew.conf.robot import Robot
from sinew.tasks.physics.engine import Engine, pack_contacts
from sinew.tasks.physics.names import scene_name
from sinew.tasks.robots.motors import MOTOR, available, motor_table

INPUTS = ("qpos", "qvel", "act", "qacc_warmstart", "qfrc_applied", "xfrc_applied", "mocap_pos", "mocap_quat")
OUTPUTS = ("qpos", "qvel", "act", "qacc_warmstart", "qacc", "qfrc_actuator")
ACCELERATIONS = ("xipos", "subtree_com", "cacc", "cvel", "cfrc_int")  # for IMUs and joint wrench sensors
PARAMETERS = ("qpos", "body_", "jnt_", "dof_", "geom_", "site_", "eq_", "actuator_", "pair_", "tendon_")
HARMLESS = mujoco_warp.OverflowType.ITERATIONS | mujoco_warp.OverflowType.LS_ITERATIONS  # limits that we set for speed

_available = wp.func(available)


@wp.kernel
def _limit_torques(  # type: ignore[no-untyped-def]
    places: wp.array2d[int], curves: wp.array[wp.vec3], qvel: wp.array2d[float], limits: wp.array2d[wp.vec2]
):
    world, motor = wp.tid()
    velocity, curve = qvel[world, places[motor, 1]], curves[motor]
    backward = _available(-velocity, curve[0], curve[1], curve[2])
    limits[world, places[motor, 0]] = wp.vec2(-backward, _available(velocity, curve[0], curve[1], curve[2]))


class WarpSolver(SolverMuJoCo):
    """MuJoCo-Warp."""

    substeps = 1
    joints_only = False  # nothing reads the bodies or the sensors before the next step
    schedule: wp.array | None = None  # (substeps, worlds, actuators): replaces Newton's one target a step
    motors = np.empty(0, MOTOR)

    def set_motors(self, motors: np.ndarray) -> None:
        """From now on these joints' torque limits fall with their speed."""
        self.motors, device = motors, self.mjw_data.qvel.device
        self.places = wp.array(np.c_[motors["joint"], motors["dof"]], dtype=int, device=device)
        self.curves = wp.array(np.c_[motors["effort"], motors["corner"], motors["speed"]], dtype=wp.vec3, device=device)

    def _mujoco_warp_step(self) -> None:
        data = self.mjw_data
        for substep in range(self.substeps):
            if self.schedule is not None:
                wp.copy(data.ctrl, self.schedule[substep])
            if len(self.motors):
                arrays = [self.places, self.curves, data.qvel, self.mjw_model.jnt_actfrcrange]
                wp.launch(_limit_torques, (data.nworld, len(self.motors)), arrays, device=data.qvel.device)
            super()._mujoco_warp_step()


class CpuSolver(WarpSolver):
    """MuJoCo's C engine, on as many threads as PyTorch has."""

    engine: Engine | None = None
    stale = True
    threads = 1
    left: list[np.ndarray]  # Newton's coordinates, as the last step left them
    sensing: tuple[Any, wp.Graph] | None = None  # the contact sensors, and their kernels
    was_pushed = True  # in the last step, by a force from outside
    apply_control: wp.Graph
    to_mujoco: wp.Graph
    to_newton: wp.Graph
    place_bodies: list[wp.Graph]  # one for each thread

    def notify_model_changed(self, flags: int) -> None:
        super().notify_model_changed(flags)
        self.stale = True

    def step(self, state_in: Any, state_out: Any, control: Any, contacts: Any, dt: float) -> None:
        accelerations = state_out.body_qdd is not None or state_out.body_parent_f is not None
        if self.stale:
            self._bind(accelerations)
            self._record_conversions(state_in, state_out, control)
        assert self.engine is not None
        pushed = bool(self.forces[0].any() or self.forces[1].any())
        if pushed or self.was_pushed or self.schedule is None:
            wp.capture_launch(self.apply_control)
        self.was_pushed = pushed
        if not all(map(np.array_equal, self.coordinates, self.left)):  # a reset or a push has written to them
            wp.capture_launch(self.to_mujoco)
        if self.schedule is None:
            controls = np.repeat(self.mjw_data.ctrl.numpy()[None], self.substeps, axis=0)
        else:
            controls = self.schedule.numpy()
        self.engine.step(dt, controls, accelerations)
        wp.capture_launch(self.to_newton)
        self.left = [values.copy() for values in self.coordinates]
        if not self.joints_only:
            self.engine.on_each_thread(lambda thread: wp.capture_launch(self.place_bodies[thread]))

    def _record_conversions(self, state_in: Any, state_out: Any, control: Any) -> None:
        """Newton's kernels around a step. Launching them from Python would cost more than running them."""
        assert self.engine is not None
        model, data = self.model, self.mjw_data

        def record(launch: Callable[..., None], *arguments: Any, **options: Any) -> wp.Graph:
            with wp.ScopedCapture(model.device) as capture:
                launch(*arguments, **options)
            return capture.graph

        self.forces, self.was_pushed = (state_in.body_f.numpy(), control.joint_f.numpy()), True
        self.coordinates, self.left = (state_in.joint_q.numpy(), state_in.joint_qd.numpy()), [np.empty(0)]
        self.apply_control = record(self._apply_mjc_control, model, state_in, control, data)
        self.to_mujoco = record(self._update_mjc_data, data, model, state_in)
        with patch(f"{SolverMuJoCo.__module__}.eval_fk"):  # the dearest part, which the threads share out instead
            self.to_newton = record(self._update_newton_state, model, state_out, data, state_prev=state_in)
        shares = np.array_split(np.arange(model.articulation_count), len(self.engine.models))
        forward = partial(record, eval_fk, model, state_out.joint_q, state_out.joint_qd, state_out)
        self.place_bodies = [forward(indices=wp.array(share, dtype=int, device=model.device)) for share in shares]

    def update_contacts(self, contacts: Any, state: Any = None) -> None:
        assert self.engine is not None
        if self.reported is not contacts:
            names = ("count", "shape0", "shape1", "point0", "point1", "normal")
            self.report = [getattr(contacts, f"rigid_contact_{name}").numpy() for name in names]
            self.report.append(contacts.force.numpy())
            self.reported: Any = contacts
        count, *arrays = self.report
        count[0] = pack_contacts(self.engine.contacts, self.shapes, *arrays)

    def sense_contacts(self, sensors: list[Any], state: Any, contacts: Any) -> None:
        self.update_contacts(contacts)
        if self.sensing is None or self.sensing[0] != [*sensors, contacts]:
            with wp.ScopedCapture(self.model.device) as capture:
                for sensor in sensors:
                    sensor.update(state, contacts)
            self.sensing = [*sensors, contacts], capture.graph
        wp.capture_launch(self.sensing[1])

    def _bind(self, accelerations: bool) -> None:
        model, data = self.mjw_model, self.mjw_data
        parameters = {"gravity": model.opt.gravity.numpy()}
        for field in dataclasses.fields(model):
            array, own = getattr(model, field.name), getattr(self.mj_model, field.name, None)
            if field.name.startswith(PARAMETERS) and isinstance(array, wp.array) and own is not None and own.size:
                rows = array.numpy()
                if rows.dtype == np.float32 and len(rows) in (1, data.nworld) and rows[0].size == own.size:
                    parameters[field.name] = rows
        if self.engine is None:
            slots = data.naconmax // data.nworld
            self.engine = Engine(_loosened(self.mj_model), data.nworld, slots, self.threads)
            self.shapes = self.mjc_geom_to_newton_shape.numpy()
            self.reported = None
        self.engine.motors = self.motors
        driven = self.schedule is not None
        live = {"actuator_gainprm": (np.arange(10) < 3) & driven, "actuator_biasprm": (np.arange(10) < 3) & driven}
        inputs = {name: getattr(data, name).numpy() for name in INPUTS}
        outputs = {name: getattr(data, name).numpy() for name in OUTPUTS + ACCELERATIONS * accelerations}
        self.engine.bind(parameters, live, inputs, outputs)
        self.stale = False


def _loosened(model: mujoco.MjModel) -> mujoco.MjModel:
    """Drop the compiler's shortcuts that hold only while inertial frames stay where they were compiled."""
    model.body_sameframe[1:] = 0
    model.geom_sameframe[model.geom_bodyid > 0] = 0
    model.site_sameframe[:] = 0
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET  # the engine sees to a world that has blown up
    model.vis.global_.bvactive = 0
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND | mujoco.mjtDisableBit.mjDSBL_SENSOR
    return model


class NewtonSinewManager(NewtonMJWarpManager):  # Isaac Lab tells backends apart by the start of this name
    @classmethod
    def _create_solver(cls, model: Any, solver_cfg: "SolverCfg") -> SolverMuJoCo:
        arguments = cls._filter_solver_kwargs(SolverMuJoCo, solver_cfg)
        arguments.pop("ls_parallel", None)
        on_c_engine = solver_cfg.engine == "cpu" if solver_cfg.engine else model.device.is_cpu
        solver = (CpuSolver if on_c_engine else WarpSolver)(model, **arguments)
        # Or its kernels print a line for each world and substep that reaches a limit. `count_overflows` reads them.
        solver.mjw_model.opt.warn_overflow = False
        # Box meets box by the C engine's rule, and not as convex hulls. A sole then stands on a step alike in both.
        solver.mjw_model.opt.disableflags |= mujoco_warp.DisableBit.NATIVECCD
        solver.substeps = cls._num_substeps
        solver.threads = torch.get_num_threads()
        return solver

    @classmethod
    def _prepare_builder_for_finalize(cls, builder: Any) -> None:
        if PhysicsManager._cfg.solver_cfg.position_only:
            both, position = JointTargetMode.POSITION_VELOCITY, int(JointTargetMode.POSITION)
            builder.joint_target_mode = [position if mode == both else mode for mode in builder.joint_target_mode]

    @classmethod
    def _run_solver_substeps(cls, contacts: Any) -> None:
        state = cls.backend.state_0
        cls._apply_staged_body_forces(state)
        for callback in cls._state_force_callbacks:
            callback(state)
        cls._step_solver(state, state, cls.backend.control, contacts, cls._solver_dt)
        if getattr(cls._solver, "was_pushed", True):
            state.clear_forces()

    @classmethod
    def _update_sensors(cls, contacts: Any) -> None:
        solver = cls._solver
        if not isinstance(solver, CpuSolver) or cls._newton_imu_sensors or cls._newton_frame_transform_sensors:
            super()._update_sensors(contacts)
        elif cls._report_contacts and not solver.joints_only:
            solver.sense_contacts(list(cls._newton_contact_sensors.values()), cls.backend.state_0, cls._contacts)


@configclass
class SolverCfg(MJWarpSolverCfg):
    class_type: type | str = f"{__name__}:NewtonSinewManager"
    engine: str | None = None  # "cpu" or "warp"; by default the C engine on a CPU, and MuJoCo-Warp on a GPU
    position_only: bool = False  # one actuator a joint in place of two, where velocity targets are always zero


class Drive:
    """The PD loops of the scene's one robot, below Isaac Lab's one target a physics step.

    Isaac Lab's own gain writers recompute the model's constants, which costs more than a step. Tensors are
    (envs, joints), with joints in the order of the robot's YAML.
    """

    def __init__(self, robot: Robot) -> None:
        solver, names = NewtonManager._solver, [scene_name(name) for name in robot.names]
        model, data = solver.mjw_model, solver.mjw_data
        joints = solver.mj_model.actuator_trnid[:, 0]
        assert len(joints) == len(names), "one actuator a joint"
        driven = [solver.mj_model.joint(joint).name for joint in joints]
        # Newton names a joint after its path, with underscores for slashes.
        own = [max((name for name in names if path.endswith(name)), key=len) for path in driven]
        device = wp.device_to_torch(data.ctrl.device)
        self.columns = torch.tensor([names.index(name) for name in own], device=device)
        solver.set_motors(motor_table(robot, solver.mj_model, np.array([own.index(name) for name in names])))
        self.dofs = torch.tensor(solver.motors["dof"].tolist(), device=device, dtype=torch.long)
        self.substeps = solver.substeps
        solver.schedule = wp.zeros((solver.substeps, *data.ctrl.shape), dtype=float, device=data.ctrl.device)
        solver.stale = True
        arrays = solver.schedule, model.actuator_gainprm, model.actuator_biasprm, data.qfrc_actuator, data.qacc
        self._schedule, self._gain, self._bias, self._torque, self._acceleration = map(wp.to_torch, arrays)

    def set_targets(self, targets: torch.Tensor) -> None:
        """Targets in rad for the next physics step: (envs, joints), or (substeps, envs, joints)."""
        self._schedule[:] = targets.index_select(-1, self.columns)

    def set_gains(self, kp: torch.Tensor, kd: torch.Tensor) -> None:
        flush_model_changes()
        self._gain[..., 0] = kp = kp.index_select(-1, self.columns)
        self._bias[..., 1] = -kp
        self._bias[..., 2] = -kd.index_select(-1, self.columns)

    @property
    def torque(self) -> torch.Tensor:
        """What the motors applied in the last substep, in N m."""
        return self._torque.index_select(1, self.dofs)

    @property
    def acceleration(self) -> torch.Tensor:
        """In the last substep, in rad/s^2."""
        return self._acceleration.index_select(1, self.dofs)


def expect_joints_only(joints_only: bool) -> None:
    """Say whether only the joints will be read after the next physics steps. The CPU solver then does less."""
    NewtonManager._solver.joints_only = joints_only


def flush_model_changes() -> None:
    """Hand Isaac Lab's queued parameter writes to the solver now, and all at once: each would recompute constants."""
    if NewtonManager._model_changes:
        flags = 0
        for change in NewtonManager._model_changes:
            flags |= change
        NewtonManager._solver.notify_model_changed(flags)
        NewtonManager._model_changes = set()


def set_friction(robot: Any, friction: torch.Tensor) -> None:
    """Give every geom of an articulation its environment's sliding friction, shape (envs,)."""
    wp.to_torch(robot.root_view.get_attribute("shape_material_mu", NewtonManager.get_model()))[:, 0] = friction[:, None]
    NewtonManager.add_model_change(ModelFlags.SHAPE_PROPERTIES)


def count_overflows() -> torch.Tensor:
    """The worlds in which MuJoCo-Warp has dropped a contact or a constraint since the last call."""
    data = getattr(NewtonManager._solver, "mjw_data", None)
    if data is None:  # another of Isaac Lab's backends
        return torch.zeros(())
    flags = wp.to_torch(data.overflow)
    count = (flags & ~int(HARMLESS)).count_nonzero()
    flags.zero_()
    return count


def contact_forces(sensor: Any) -> wp.array:
    """What a contact sensor copies its net forces from, shape (envs, bodies). The copying costs more than their use."""
    return sensor._newton_total_force_view.reshape((-1, sensor.num_sensors))


def set_contact_forces(sensor: Any, total: torch.Tensor, friction: torch.Tensor) -> None:
    """Have a contact sensor read these forces, each (envs * bodies, 3), in place of the solver's."""
    wp.to_torch(sensor._newton_total_force_view).copy_(total)
    wp.to_torch(sensor._newton_total_force_friction_view).copy_(friction)


def compiled_model() -> mujoco.MjModel:
    """One world of the running simulation, as MuJoCo compiled it."""
    return NewtonManager._solver.mj_model
