"""ROS 2's PoseStamped, which a motion-capture tracker publishes."""

from typing import Any

import numpy as np

from sinew.tasks.hardware.idl import declare, types

Time = declare("builtin_interfaces", "Time_", sec=types.int32, nanosec=types.uint32)
Header = declare("std_msgs", "Header_", stamp=Time, frame_id=str)
Point = declare("geometry_msgs", "Point_", **dict.fromkeys("xyz", types.float64))
Quaternion = declare("geometry_msgs", "Quaternion_", **dict.fromkeys("xyzw", types.float64))
Pose = declare("geometry_msgs", "Pose_", position=Point, orientation=Quaternion)
POSES = [declare("geometry_msgs", "PoseStamped_", header=Header, pose=Pose)]


def pack_pose(seconds: float, point: np.ndarray, quat: np.ndarray) -> Any:
    """`quat` is w, x, y, z."""
    stamp = Time(*divmod(round(seconds * 1e9), 10**9))
    return POSES[0](Header(stamp, "world"), Pose(Point(*point), Quaternion(*np.roll(quat, -1))))


def unpack_pose(sample: Any) -> tuple[float, np.ndarray, np.ndarray]:
    stamp, point, quat = sample.header.stamp, sample.pose.position, sample.pose.orientation
    seconds = stamp.sec + 1e-9 * stamp.nanosec
    return seconds, np.array([point.x, point.y, point.z]), np.array([quat.w, quat.x, quat.y, quat.z])
