"""MuJoCo's C engine, stepping many worlds on threads.

The worlds live in float32 arrays whose first axis is the world. Each thread has one `MjModel` and one `MjData`: it
copies a world in, steps it and copies it out, without the GIL.
"""

import copy
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numba import carray, njit, types
from numba.extending import intrinsic

from sinew.tasks.physics.bounds import fit_bounds
from sinew.tasks.robots.motors import MOTOR, step_within_limits

mj_rnePostConstraint = types.ExternalFunction("mj_rnePostConstraint", types.void(types.intp, types.intp))
mj_contactForce = types.ExternalFunction("mj_contactForce", types.void(types.intp, types.intp, types.int32, types.intp))

PLACED = 2  # geoms of the world that MuJoCo still sees; for a single one it would not search the tree
LOT = 2  # worlds that are taken at a time. They differ in cost, so a thread that has done its own takes others'


class Contacts(NamedTuple):
    """The last substep's contacts that carry a force. Arrays are (worlds, slots, ...), in the world frame."""

    used: np.ndarray  # slots
    geoms: np.ndarray
    normal: np.ndarray  # from the first geom to the second
    wrench: np.ndarray  # force and torque on the first geom
    points: np.ndarray  # on each geom, in its body's frame


class Engine:
    def __init__(self, model: mujoco.MjModel, worlds: int, slots: int, threads: int) -> None:
        self.worlds = worlds
        self.motors = np.empty(0, MOTOR)  # joints whose torque limit falls with their speed
        self.models = [copy.copy(model) for _ in range(min(threads, worlds))]
        self.datas = [mujoco.MjData(model) for model in self.models]
        # Each thread's worlds, as the next one and the end. The padding gives each counter its own cache line.
        edges = np.linspace(0, worlds, len(self.models) + 1).astype(np.int64)
        self.shares = np.pad(np.c_[edges[:-1], edges[1:]], ((0, 0), (0, 14)))
        self.pool = ThreadPoolExecutor(len(self.models), "physics")
        self.contacts = Contacts(
            np.zeros(worlds, np.int32),
            np.zeros((worlds, slots, 2), np.int32),
            *(np.zeros((worlds, slots, *shape), np.float32) for shape in ((3,), (6,), (2, 3))),
        )
        self.views = [_views(model, data, slots) for model, data in zip(self.models, self.datas, strict=True)]

    def bind(
        self,
        parameters: Mapping[str, np.ndarray],
        live: Mapping[str, np.ndarray],
        inputs: Mapping[str, np.ndarray],
        outputs: Mapping[str, np.ndarray],
    ) -> None:
        """Take the worlds' arrays, by MuJoCo's names. Call it again when `parameters` change.

        `parameters` are fields of the model, with one row or one a world; only elements that differ between worlds,
        or that `live` marks as rewritten between steps, are copied at each step. `inputs` and `outputs` are fields
        of the data.
        """
        self.arrays = parameters, inputs, outputs  # the tables below hold bare addresses
        self.tables = []
        varying = {name: (rows != rows[0]).any(0) | live.get(name, False) for name, rows in parameters.items()}
        ground = self.models[0].body_geomnum[0]
        self.ground_is_shared = ground > PLACED and not (
            varying["geom_pos"][:ground].any() or varying["geom_quat"][:ground].any()
        )
        fit_bounds(self.models[0], parameters)
        for model, data in zip(self.models, self.datas, strict=True):
            model.bvh_aabb[:] = self.models[0].bvh_aabb
            reads = [_run(rows, getattr(data, name)) for name, rows in inputs.items() if rows.size]
            for name, rows in parameters.items():
                field = model.opt.gravity if name == "gravity" else getattr(model, name)
                field[:] = rows[0].reshape(field.shape)
                edges = np.flatnonzero(np.diff(varying[name].ravel(), prepend=False, append=False))
                reads += [_run(rows, field, start, stop) for start, stop in edges.reshape(-1, 2)]
            writes = [_run(rows, getattr(data, name)) for name, rows in outputs.items() if rows.size]
            self.tables.append((np.array(reads), np.array(writes)))

    def step(self, dt: float, controls: np.ndarray, accelerations: bool) -> None:
        """One substep of `dt` for each row of `controls`, shape (substeps, worlds, actuators).

        A world that is not finite, or that MuJoCo finds unstable, comes back as NaN.
        """
        arguments = self.shares.copy(), dt, controls, accelerations
        self.on_each_thread(lambda thread: self._work(thread, *arguments))

    def on_each_thread(self, work: Callable[[int], None]) -> None:
        others = [self.pool.submit(work, thread) for thread in range(1, len(self.models))]
        work(0)
        for other in others:
            other.result()

    def _work(self, thread: int, shares: np.ndarray, dt: float, controls: np.ndarray, accelerations: bool) -> None:
        model, data = self.models[thread], self.datas[thread]
        model.opt.timestep = dt
        fixed = (model._address, data._address, self.motors, *self.tables[thread], *self.views[thread], *self.contacts)
        with _ground_left_in_place(model, data) if self.ground_is_shared else nullcontext():
            _step(shares, thread, controls, accelerations, *fixed)


@contextmanager
def _ground_left_in_place(model: mujoco.MjModel, data: mujoco.MjData) -> Iterator[None]:
    """MuJoCo works out every geom's pose at each substep. Told that the world has only a few, it leaves the rest be.

    Collisions still find those through the world's tree of boxes.
    """
    count = model.body_geomnum[0]
    if model.body_bvhadr[0] >= 0:
        mujoco.mj_kinematics(model, data)
        model.body_geomnum[0] = PLACED
    try:
        yield
    finally:
        model.body_geomnum[0] = count


def _run(rows: np.ndarray, field: np.ndarray, start: int = 0, stop: int | None = None) -> list[int]:
    """A stretch of elements as a table row: its address in world 0, the worlds' stride, its address here, a count."""
    assert rows.dtype == np.float32 and rows[0].size == field.size and rows[0].flags.c_contiguous
    stride = rows.strides[0] if len(rows) > 1 else 0
    return [rows.ctypes.data + 4 * start, stride, field.ctypes.data + 8 * start, (stop or field.size) - start]


def _views(model: mujoco.MjModel, data: mujoco.MjData, slots: int) -> tuple[np.ndarray, ...]:
    # Contacts always start at the head of the arena, so views taken at a pretended count stay valid.
    data.ncon = slots
    contacts = data.contact.geom, data.contact.frame, data.contact.pos, data.contact.dist
    data.ncon = 0
    state = data.ctrl, data.qpos, data.qvel, model.jnt_actfrcrange, data.warning.number
    return *state, model.geom_bodyid, data.xpos, data.xmat, *contacts


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    return types.voidptr(address), lambda context, builder, signature, arguments: builder.inttoptr(
        arguments[0], context.get_value_type(types.voidptr)
    )


@intrinsic
def _add_atomically(_: Any, address: Any, amount: Any) -> Any:
    """Gives what the int64 at `address` was before."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = builder.inttoptr(arguments[0], context.get_value_type(types.CPointer(types.int64)))
        return builder.atomic_rmw("add", place, arguments[1], "monotonic")

    return types.int64(address, types.int64), emit


@njit(nogil=True, cache=True)
def _next_lot(shares, thread):  # type: ignore[no-untyped-def]
    for turn in range(len(shares)):
        share = shares[(thread + turn) % len(shares)]
        start = _add_atomically(share.ctypes.data, LOT)
        if start < share[1]:
            return start, min(start + LOT, share[1])
    return 0, 0


FIRST_UNSTABLE = int(mujoco.mjtWarning.mjWARN_BADQPOS)
LAST_UNSTABLE = int(mujoco.mjtWarning.mjWARN_BADQACC)


@njit(nogil=True, cache=True)
def _step(  # type: ignore[no-untyped-def]
    shares, thread, controls, accelerations, model, data, motors, reads, writes,
    ctrl, qpos, qvel, limits, warnings, bodies, xpos, xmat, pairs, frames, positions, distances,
    count, geoms, normal, wrench, points,
):  # fmt: skip
    local = np.empty(6)
    world, stop = 0, 0
    while True:
        world += 1
        if world >= stop:
            world, stop = _next_lot(shares, thread)
            if world >= stop:
                return
        total = 0.0
        for row in range(len(reads)):
            source = carray(_pointer(reads[row, 0] + world * reads[row, 1]), reads[row, 3], np.float32)
            target = carray(_pointer(reads[row, 2]), reads[row, 3], np.float64)
            for i in range(len(source)):
                target[i] = source[i]
                total += source[i]
        sound = np.isfinite(total)
        for substep in range(len(controls)):
            if sound:
                for i in range(len(ctrl)):
                    ctrl[i] = controls[substep, world, i]
                step_within_limits(model, data, motors, qvel, limits, 1)
                for kind in range(FIRST_UNSTABLE, LAST_UNSTABLE + 1):
                    sound &= warnings[kind] == 0
                    warnings[kind] = 0
        if not sound:
            qpos[:] = np.nan
        elif accelerations:
            mj_rnePostConstraint(model, data)
        for row in range(len(writes)):
            single = carray(_pointer(writes[row, 0] + world * writes[row, 1]), writes[row, 3], np.float32)
            double = carray(_pointer(writes[row, 2]), writes[row, 3], np.float64)
            for i in range(len(single)):
                single[i] = double[i]

        slot = 0
        for contact in range(len(pairs) if sound else 0):
            mj_contactForce(model, data, contact, local.ctypes.data)  # zero past the last contact
            if local[0] == 0:
                continue
            frame = frames[contact]
            for i in range(3):
                normal[world, slot, i] = frame[i]
                for k in (0, 3):
                    turned = frame[i] * local[k] + frame[3 + i] * local[k + 1] + frame[6 + i] * local[k + 2]
                    wrench[world, slot, k + i] = -turned
            for side in range(2):
                geoms[world, slot, side] = pairs[contact, side]
                body = bodies[pairs[contact, side]]
                points[world, slot, side] = 0
                for j in range(3):
                    offset = positions[contact, j] + (side - 0.5) * distances[contact] * frame[j] - xpos[body, j]
                    for i in range(3):
                        points[world, slot, side, i] += xmat[body, 3 * j + i] * offset
            slot += 1
        count[world] = slot


@njit(cache=True)
def pack_contacts(contacts, shapes, shape0, shape1, point0, point1, normal, wrench):  # type: ignore[no-untyped-def]
    """Lay every world's contacts end to end, with geoms renamed by `shapes` (worlds, geoms). Returns their number."""
    total = 0
    for world in range(len(shapes)):
        for slot in range(contacts.used[world]):
            shape0[total] = shapes[world, contacts.geoms[world, slot, 0]]
            shape1[total] = shapes[world, contacts.geoms[world, slot, 1]]
            for i in range(3):
                point0[total, i] = contacts.points[world, slot, 0, i]
                point1[total, i] = contacts.points[world, slot, 1, i]
                normal[total, i] = contacts.normal[world, slot, i]
            for i in range(6):
                wrench[total, i] = contacts.wrench[world, slot, i]
            total += 1
    return total
