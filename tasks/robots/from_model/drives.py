"""What a model says of how each joint is driven: by which motor, by none, or through another joint."""

from dataclasses import dataclass

import mujoco
import numpy as np

from sinew.tasks.robots.from_model.source import Source

PLAY = 0.1  # rad; a hinge with less travel is backlash, or locked
ON_JOINTS = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))


@dataclass
class Motor:
    """Each is None where the model does not say."""

    effort: float | None = None  # N m
    speed: float | None = None  # rad/s
    kp: float | None = None  # of a position servo
    kd: float | None = None


def motor_of(source: Source, joint: int) -> Motor:
    model, kp, kd = source.model, 0.0, 0.0
    limits = [model.jnt_actfrcrange[joint]] * int(model.jnt_actfrclimited[joint])
    for actuator in _actuators(model, joint):
        gear = actuator.gear[0]
        limits += [actuator.forcerange * gear] * int(actuator.forcelimited[0])
        if actuator.biastype == mujoco.mjtBias.mjBIAS_AFFINE:
            kp, kd = kp - gear**2 * actuator.biasprm[1], kd - gear**2 * actuator.biasprm[2]
        elif actuator.ctrllimited:
            limits.append(actuator.ctrlrange * gear * actuator.gainprm[0])
    effort = min((float(np.abs(limit).max()) for limit in limits), default=0.0)
    values = effort, source.speeds.get(model.joint(joint).name, 0.0), kp, kd
    return Motor(*(float(value) if value > 0 else None for value in values))


def passive_joints(model: mujoco.MjModel, hinges: list[int]) -> set[int]:
    """Those that hardly move, and those with no actuator in a model that gives the others one."""
    actuated = {joint for joint in hinges if _actuators(model, joint)}
    locked = {joint for joint in hinges if model.jnt_limited[joint] and np.ptp(model.jnt_range[joint]) < PLAY}
    return locked | (set(hinges) - actuated if actuated else set())


def tied_joints(source: Source, chains: dict[int, list[int]]) -> dict[int, str]:
    """The joints that cannot move on their own, each with what ties it. `chains` has each body's joints."""
    model = source.model
    tied: dict[int, str] = {}
    names = {model.joint(joint).name: joint for joint in range(model.njnt)}
    for pair in source.mimics.items():
        tied |= {names[name]: "a <mimic>" for name in pair if name in names}
    tendons = set(model.actuator_trnid[model.actuator_trntype == mujoco.mjtTrn.mjTRN_TENDON, 0].tolist())
    for equality in (one for one in map(model.equality, range(model.neq)) if one.active0):
        kind, ids = mujoco.mjtEq(equality.type[0]), [int(one) for one in (*equality.obj1id, *equality.obj2id)]
        if kind in (mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD):
            by_sites = model.eq_objtype[equality.id] == mujoco.mjtObj.mjOBJ_SITE
            first, second = (set(chains.get(body, [])) for body in (model.site_bodyid[ids] if by_sites else ids))
            tied |= dict.fromkeys(first ^ second, "a closed loop")
        elif kind == mujoco.mjtEq.mjEQ_JOINT:
            tied |= dict.fromkeys(ids, "an equality constraint")
        elif kind == mujoco.mjtEq.mjEQ_TENDON:
            tendons |= set(ids) - {-1}
    for tendon in tendons | set(np.flatnonzero(model.tendon_limited)):
        wraps = range(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
        joints = [model.wrap_objid[wrap] for wrap in wraps if model.wrap_type[wrap] == mujoco.mjtWrap.mjWRAP_JOINT]
        if tendon in tendons or not all(_actuators(model, joint) for joint in joints):  # else it is only a stop
            tied |= dict.fromkeys(map(int, joints), "a tendon")
    return tied


def _actuators(model: mujoco.MjModel, joint: int) -> list:
    on_joints = np.isin(model.actuator_trntype, ON_JOINTS)
    return [model.actuator(index) for index in np.flatnonzero(on_joints & (model.actuator_trnid[:, 0] == joint))]
