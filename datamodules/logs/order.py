"""Which column is which joint, in a log that does not name them."""

from collections.abc import Sequence

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.datamodules.logs.columns import missing_joints
from sinew.datamodules.logs.recording import Recording, Signal, joint_key

ASK = "Say which column is which with joint_order=policy, joint_order=motors or joint_order=[names]."


def joint_orders(given: str | None, robot: Robot) -> list[list[int]]:
    """The orders that an unnamed log may be in, each as the column of every joint."""
    usual = {"policy": list(range(len(robot.names))), "motors": columns_of(robot.by_motor, robot)}
    if given is None:
        return [usual["policy"]] if usual["policy"] == usual["motors"] else list(usual.values())
    if given in usual:
        return [usual[given]]
    names = [name.strip("'\" ") for name in given.strip("[] ").split(",")]
    if len(names) != len(robot.names):
        raise UserError(f"joint_order= is policy, motors, or a list of all {len(robot.names)} joints, not {given}.")
    try:
        return [columns_of(names, robot)]
    except UserError as error:
        raise UserError(f"In joint_order=, {error}") from None


def columns_of(names: Sequence[str], robot: Robot) -> list[int]:
    """Where each of the robot's joints stands among `names`."""
    keys = [joint_key(name) for name in names]
    if any(joint_key(name) not in keys for name in robot.names):
        raise UserError(missing_joints("position", keys, robot))
    return [keys.index(joint_key(name)) for name in robot.names]


def reordered(recording: Recording, order: list[int]) -> Recording:
    joints = {field: signal for field, signal in recording.items() if field != "imu"}
    return recording | {field: Signal(signal.time, signal.values[:, order]) for field, signal in joints.items()}
