"""Finds each joint's columns by their names. A bag's fields are named as PlotJuggler would name them."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from sinew.conf.errors import UserError, nearest
from sinew.conf.robot import Robot
from sinew.datamodules.logs.recording import NotALog, joint_key
from sinew.tasks.robots import imu

TIMES = ("time", "__time", "timestamp", "timestamps", "time_s", "stamp", "t", "time_ms", "time_us", "time_ns")
NAMED = re.compile(r"(?:(.*)/)?([^/]+?) *[/. _] *(target|position|velocity|kp|kd)")
UNITREE = re.compile(r"(.*)motor_(state|cmd)[\[./](\d+)\]?[/.](q|dq|tau|kp|kd)")
UNITREE_FIELDS = {
    "state": {"q": "position", "dq": "velocity"},
    "cmd": {"q": "target", "dq": "target_velocity", "tau": "torque", "kp": "kp", "kd": "kd"},
}
NUMBERED = re.compile(r"joint_(pos_target|pos|vel)_(\d+)")
NUMBERED_FIELDS = {"pos_target": "target", "pos": "position", "vel": "velocity"}
IMU = re.compile(r"(?:(.*)/)?imu *[/. _] *(quat|gyro|accel)[/. _]([wxyz])(?: *[(\[].*)?")
UNITREE_IMU = re.compile(r"(.*)imu_state[/.](quaternion|gyroscope|accelerometer)[\[./](\d)\]?")
UNITREE_IMU_FIELDS = {"quaternion": imu.QUAT, "gyroscope": imu.GYRO, "accelerometer": imu.ACCEL}
COMMAND_TOPIC = re.compile(r"cmd|command|target|desired|reference|setpoint|goal|(?<![a-z])(des|ref)(?![a-z])")


class Column(NamedTuple):
    topic: str
    field: str
    joint: str  # a joint_key, or one of the IMU's names


def plain(header: str) -> str:
    """A header without its case, padding or unit. Units are judged from the values."""
    return re.sub(r"\s*[(\[][^\d()\[\]]*[)\]]$", "", header.strip("# \t\xa0")).lower()


def pick_columns(samples: Mapping[str, int], robot: Robot) -> dict[str, list[str]]:
    """Each field's columns, in the robot's joint order. `samples` counts the values under each header."""
    found: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))  # field, topic, joint
    for header, count in samples.items():
        if count and (column := parse_header(header, robot)):
            joints = found[column.field][column.topic]
            if joints.setdefault(column.joint, header) != header:
                raise UserError(f"'{joints[column.joint]}' and '{header}' are the same column. Remove one.")
    whole = [columns for columns in found.pop("imu", {}).values() if set(imu.NAMES) <= set(columns)]
    if not found:
        raise NotALog(f"it has no values under names such as '{robot.labels[0]}/position'.")
    for field in ("position", "target"):
        if field not in found:
            raise UserError(
                f"it has no joint {field}s. They go under names such as '{robot.labels[0]}/{field}'; a JointState "
                "topic holds targets if its name has cmd, command, target, desired, reference, setpoint or goal in it."
            )
    keys = [joint_key(name) for name in robot.names]
    busiest = max(whole, key=lambda columns: samples[columns[imu.NAMES[0]]], default=None)
    picked = {"imu": [busiest[name] for name in imu.NAMES]} if busiest else {}
    for field in sorted(found, key=lambda field: field != "position"):
        topics = found[field]
        known = {topic: [joints[key] for key in keys if key in joints] for topic, joints in topics.items()}
        topic = max(known, key=lambda name: (len(known[name]), sum(samples[header] for header in known[name])))
        if len(known[topic]) < len(keys):
            if field == "velocity":  # differenced instead
                continue
            raise UserError(missing_joints(field, list(topics[topic]), robot))
        if field in ("position", "target") and sum(len(headers) == len(keys) for headers in known.values()) > 1:
            logging.getLogger(__name__).warning(f"Several topics hold {field}s; reading the busiest, {topic}.")
        picked[field] = known[topic]
    return picked


def has_names(picked: Mapping[str, list[str]]) -> bool:
    """rl_sar numbers its columns, in the order of whichever policy wrote them."""
    return not NUMBERED.fullmatch(plain(picked["position"][0]))


def parse_header(header: str, robot: Robot) -> Column | None:
    name = plain(header)
    if match := UNITREE.fullmatch(name):
        field = UNITREE_FIELDS[match[2]].get(match[4])
        joint = dict(zip(robot.motor_ids, robot.names, strict=True)).get(int(match[3]))  # messages have spare slots
        return Column(match[1], field, joint_key(joint)) if field and joint else None
    if match := IMU.fullmatch(name):
        return Column(match[1] or "", "imu", f"{match[2]}_{match[3]}")
    if match := UNITREE_IMU.fullmatch(name):
        names = imu.NAMES[UNITREE_IMU_FIELDS[match[2]]][int(match[3]) :]
        return Column(match[1], "imu", names[0]) if names else None
    if match := NUMBERED.fullmatch(name):
        if int(match[2]) >= len(robot.names):
            raise UserError(f"it is another robot's log: it has '{header}', and {robot.name} has fewer joints.")
        return Column("", NUMBERED_FIELDS[match[1]], joint_key(robot.names[int(match[2])]))
    if match := NAMED.fullmatch(name):
        topic, joint, field = match[1] or "", joint_key(match[2]), match[3]
        if COMMAND_TOPIC.search(topic) and field in ("position", "velocity"):
            return Column(topic, "target", joint) if field == "position" else None
        return Column(topic, field, joint)
    return None


def missing_joints(field: str, present: list[str], robot: Robot) -> str:
    """Why a log whose joints have the keys `present` does not cover the robot."""
    absent = [label for label in robot.labels if joint_key(label) not in present]
    strangers = [key for key in present if key not in map(joint_key, robot.names)]
    if len(absent) == len(robot.labels):
        return (
            f"it is another robot's log: its joints are {', '.join(strangers[:4])}..., and {robot.name}'s are "
            f"{', '.join(absent[:4])}... Name the right robot with robot=, or rename the joints."
        )
    return f"the {field} of joint {', '.join(absent)} is missing. {nearest(joint_key(absent[0]), strangers)}".strip()
