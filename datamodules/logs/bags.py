"""Logs stored as ROS 2 bags: a pair of JointState topics, or Unitree's LowState and LowCmd."""

import shutil
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from backports import zstd
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import ReaderError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sinew.conf.errors import UserError
from sinew.conf.files import read_yaml
from sinew.conf.robot import Robot
from sinew.datamodules.logs.columns import parse_header, pick_columns
from sinew.datamodules.logs.recording import NotALog, Recording, Signal

JOINT_STATE = "sensor_msgs/msg/JointState"
LOW_LEVEL = ("/LowState", "/LowCmd")
# Older SQLite bags embed no definitions. These are the Go2's, as far as the motors.
HEAD = "uint8[2] head; uint8 level_flag; uint8 frame_reserve; uint32[2] sn; uint32[2] version; uint16 bandwidth"
GO2_TYPES = {
    "LowCmd": f"{HEAD}; MotorCmd[20] motor_cmd",
    "MotorCmd": "uint8 mode; float32 q; float32 dq; float32 tau; float32 kp; float32 kd; uint32[3] reserve",
    "LowState": f"{HEAD}; IMUState imu_state; MotorState[20] motor_state",
    "IMUState": "float32[4] quaternion; float32[3] gyroscope; float32[3] accelerometer; float32[3] rpy; int8 heat",
    "MotorState": "uint8 mode; float32 q; float32 dq; float32[5] more; int8 temperature; uint32[3] reserve",
}

type Columns = dict[str, tuple[np.ndarray, np.ndarray]]  # times in s, and values


def read_compressed_bag(file: Path, robot: Robot) -> list[Recording]:
    with TemporaryDirectory() as folder:
        try:
            with zstd.open(file) as packed, Path(folder, file.stem).open("wb") as plain:
                shutil.copyfileobj(packed, plain)
        except (zstd.ZstdError, EOFError):
            raise UserError("it is not a whole compressed ROS 2 bag.") from None
        return read_bag(Path(folder, file.stem), robot)


def read_bag(path: Path, robot: Robot) -> list[Recording]:
    metadata = path.parent / "metadata.yaml"
    if path.is_file() and metadata.is_file():
        about = read_yaml(metadata).get("rosbag2_bagfile_information", {})
        if str(about.get("compression_mode")).lower() == "message":  # which only the folder's reader undoes
            path = path.parent
    types = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in GO2_TYPES.items():
        types.register(get_types_from_msg(fields.replace("; ", "\n"), f"unitree_go/msg/{name}"))
    try:
        with AnyReader([path], default_typestore=types) as bag:
            kinds = {topic: info.msgtype or "" for topic, info in bag.topics.items() if info.msgcount}
            columns: Columns = {}
            for topic in (topic for topic, kind in kinds.items() if kind.endswith(LOW_LEVEL)):
                columns |= _motors(bag, topic, kinds[topic], robot)
            if not any("motor_cmd" in name for name in columns):
                columns |= _joint_states(bag, [topic for topic, kind in kinds.items() if kind == JOINT_STATE])
    except (AnyReaderError, ReaderError) as error:
        raise UserError(f"it is not a whole ROS 2 bag: {error}") from None
    if not columns:
        raise NotALog(f"it has no JointState, LowState or LowCmd messages, only {', '.join(kinds) or 'empty topics'}.")
    picked = pick_columns({name: len(time) for name, (time, _) in columns.items()}, robot)
    return [{field: _signal([columns[name] for name in names]) for field, names in picked.items()}]


def _signal(joints: list[tuple[np.ndarray, np.ndarray]]) -> Signal:
    """Joints usually share their messages. Those that do not are held at the first joint's times."""
    time = joints[0][0]
    rows = [
        values if np.array_equal(own, time) else np.append(np.nan, values)[np.searchsorted(own, time, "right")]
        for own, values in joints
    ]
    return Signal(time, np.array(rows, dtype=float).T)


def _joint_states(bag: AnyReader, topics: list[str]) -> Columns:
    stamps: dict[str, array[int]] = defaultdict(lambda: array("q"))  # ns: the header's, the recorder's, and so on
    values: dict[str, array[float]] = defaultdict(lambda: array("d"))
    layouts: dict[tuple[Any, ...], str] = {}
    for topic in topics:
        for _, received, raw in bag.messages(bag.topics[topic].connections):
            message: Any = bag.deserialize(raw, JOINT_STATE)
            stamp = message.header.stamp
            for field in ("position", "velocity"):
                if len(numbers := getattr(message, field)) == len(message.name) > 0:
                    layout = layouts.setdefault((topic, field, *message.name), str(len(layouts)))
                    stamps[layout].extend((stamp.sec * 10**9 + stamp.nanosec, received))
                    values[layout].frombytes(numbers.astype(float).tobytes())
    # Commands are often sent unstamped, and then only the recorder's clock is common to both topics.
    clock = 0 if all(any(times[::2]) for times in stamps.values()) else 1
    origin = min((times[clock] for times in stamps.values()), default=0)
    parts = defaultdict(list)
    for (topic, field, *names), layout in layouts.items():
        time = (np.array(stamps[layout][clock::2]) - origin) / 1e9
        for name, column in zip(names, np.frombuffer(values[layout]).reshape(len(time), -1).T, strict=True):
            parts[f"{topic}/{name}/{field}"].append((time, column))
    columns = {}
    for name, pieces in parts.items():
        time, column = np.hstack(pieces)
        order = np.argsort(time, kind="stable")
        columns[name] = time[order], column[order]
    return columns


def _motors(bag: AnyReader, topic: str, kind: str, robot: Robot) -> Columns:
    """These messages have a fixed size, so their fields are cut straight from the bytes, not decoded one by one."""
    if kind not in bag.typestore.fielddefs:
        raise UserError(f"it does not say how {kind} is laid out. Record it as MCAP, which does.")
    names, formats, offsets = [], [], []
    end = 0
    for name, base in _leaves(bag.typestore.fielddefs, (Nodetype.NAME, kind), topic):
        number = np.dtype({"byte": "u1", "char": "u1", "octet": "u1"}.get(base, base))
        start = end + -end % number.itemsize  # CDR aligns each number to its own size
        end = start + number.itemsize
        if parse_header(name, robot):
            names.append(name)
            formats.append(number)
            offsets.append(4 + start)  # after the CDR header
    if not names:
        return {}
    size = offsets[-1] + formats[-1].itemsize
    stamps, payload = array("q"), bytearray()
    for _, received, raw in bag.messages(bag.topics[topic].connections):
        if len(raw) < 4 + end or raw[1] != 1:
            raise UserError(f"{topic} has a message that is not a little-endian {kind}.")
        stamps.append(received)
        payload += raw[:size]
    messages = np.frombuffer(payload, np.dtype({"names": names, "formats": formats, "offsets": offsets}))
    time = (np.array(stamps) - bag.start_time) / 1e9
    return {name: (time, messages[name].copy()) for name in names}


def _leaves(definitions: Any, node: Any, name: str) -> Iterator[tuple[str, str]]:
    """The name and type of every number in a message, in order."""
    kind, detail = node
    if kind == Nodetype.NAME:
        for field, child in definitions[detail][1]:
            yield from _leaves(definitions, child, f"{name}/{field}")
    elif kind == Nodetype.ARRAY:
        for index in range(detail[1]):
            yield from _leaves(definitions, detail[0], f"{name}[{index}]")
    elif kind == Nodetype.BASE and detail[0] != "string":
        yield name, detail[0]
    else:
        raise UserError(f"{name} has no fixed size, so this is not Unitree's message.")
