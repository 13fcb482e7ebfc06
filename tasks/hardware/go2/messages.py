"""The Go2's messages, as Unitree's SDK lays them out.

The two that pass 500 times a second are NumPy records with the layout of the SDK's C structs, which is what their
checksum covers. On the wire the same bytes stand with other padding.
"""

import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from sinew.tasks.hardware.idl import declare, types

LITTLE_ENDIAN_CDR = b"\x00\x01\x00\x00"
MIRRORED_BYTES = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _struct(name: str, **fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True, metadata={"name": name})


HEADER = {"head": "2u1", "level_flag": "u1", "frame_reserve": "u1", "sn": "2u4", "version": "2u4", "bandwidth": "u2"}
MOTOR_CMD = _struct("MotorCmd_", mode="u1", q="f4", dq="f4", tau="f4", kp="f4", kd="f4", reserve="3u4")
LOW_CMD = _struct(
    "LowCmd_",
    **HEADER,
    motor_cmd=(MOTOR_CMD, 20),
    bms_cmd=_struct("BmsCmd_", off="u1", reserve="3u1"),
    wireless_remote="40u1",
    led="12u1",
    fan="2u1",
    gpio="u1",
    reserve="u4",
    crc="u4",
)
MOTOR_STATE = _struct(
    "MotorState_",
    mode="u1",
    **dict.fromkeys(("q", "dq", "ddq", "tau_est", "q_raw", "dq_raw", "ddq_raw"), "f4"),
    temperature="u1",
    lost="u4",
    reserve="2u4",
)
LOW_STATE = _struct(
    "LowState_",
    **HEADER,
    imu_state=_struct("IMUState_", quaternion="4f4", gyroscope="3f4", accelerometer="3f4", rpy="3f4", temperature="u1"),
    motor_state=(MOTOR_STATE, 20),
    bms_state=_struct(
        "BmsState_",
        **dict.fromkeys(("version_high", "version_low", "status", "soc"), "u1"),
        current="i4",
        cycle="u2",
        bq_ntc="2u1",
        mcu_ntc="2u1",
        cell_vol="15u2",
    ),
    foot_force="4i2",
    foot_force_est="4i2",
    tick="u4",
    wireless_remote="40u1",
    bit_flag="u1",
    adc_reel="f4",
    temperature_ntc1="u1",
    temperature_ntc2="u1",
    power_v="f4",
    power_a="f4",
    fan_frequency="4u2",
    reserve="u4",
    crc="u4",
)
# What `wireless_remote` holds.
REMOTE = np.dtype(
    {"names": ["keys", "lx", "rx", "ly"], "formats": ["u2", "f4", "f4", "f4"], "offsets": [2, 4, 8, 20], "itemsize": 40}
)
START, L2, B = 1 << 2, 1 << 5, 1 << 9


def blank(layout: np.dtype) -> np.ndarray:
    message = np.zeros((), layout)
    message["head"], message["level_flag"] = (0xFE, 0xEF), 0xFF
    return message


def remote(state: np.ndarray) -> np.void:
    return state["wireless_remote"].view(REMOTE)[0]


def crc(image: bytes) -> int:
    """CRC-32/MPEG-2 over little-endian words. zlib computes its mirror image, so the bits go in and out mirrored."""
    mirrored = zlib.crc32(np.frombuffer(image, "<u4").byteswap().tobytes().translate(MIRRORED_BYTES)) ^ 0xFFFFFFFF
    return int(f"{mirrored:032b}"[::-1], 2)


def checksum(message: np.ndarray) -> int:
    return crc(message.data.cast("B")[:-4].tobytes())


def _scalars(layout: np.dtype, offset: int = 0) -> Iterator[tuple[int, int]]:
    """The offset and size of every number, in order."""
    if layout.fields:
        for field, start, *_ in layout.fields.values():
            yield from _scalars(field, offset + start)
    elif layout.shape:
        for index in range(layout.shape[0]):
            yield from _scalars(layout.base, offset + index * layout.base.itemsize)
    else:
        yield offset, layout.itemsize


def _idl(layout: np.dtype, octet: Any) -> Any:
    if layout.fields and layout.metadata:
        fields = {name: _idl(field, octet) for name, (field, *_) in layout.fields.items()}
        return declare("unitree_go", layout.metadata["name"], **fields)
    if layout.shape:
        return types.array[_idl(layout.base, octet), layout.shape[0]]
    return octet if layout == np.uint8 else getattr(types, layout.name)


def _packed(layout: np.dtype, octet: Any) -> Any:
    """A DDS type whose samples hold one record, as `message`."""
    in_struct: list[int] = []  # where each byte of each field stands in the C struct
    on_wire: list[int] = []  # and in CDR, which aligns fields but not the structs that hold them
    end = 0
    for offset, size in _scalars(layout):
        end += -end % size + size
        in_struct += range(offset, offset + size)
        on_wire += range(end - size, end)
    sample, inside, outside = _idl(layout, octet), np.array(in_struct), np.array(on_wire)

    def hold(self: Any, message: np.ndarray) -> None:
        self.message = message

    def serialize(self: Any, **_: Any) -> bytes:
        wire = np.zeros(end, np.uint8)
        wire[outside] = np.frombuffer(self.message, np.uint8)[inside]
        return LITTLE_ENDIAN_CDR + wire.tobytes()

    def deserialize(data: bytes) -> Any:
        image = np.zeros(layout.itemsize, np.uint8)
        # Any other encoding stays all zeros, which is neither a valid state nor a valid command.
        if data[:2] == LITTLE_ENDIAN_CDR[:2]:
            image[inside] = np.frombuffer(data, np.uint8, offset=len(LITTLE_ENDIAN_CDR))[outside]
        return sample(image.view(layout).reshape(()))

    # Cyclone's own go field by field, which is too slow for 500 Hz.
    sample.__init__, sample.serialize, sample.deserialize = hold, serialize, staticmethod(deserialize)
    sample.deserialize_key = staticmethod(lambda data: None)  # called when a writer leaves; these types have no key
    return sample


# Each message is a list of its spellings. Unitree's bytes are IDL's octet; see `Bus` for the other.
OCTETS = (types.byte, types.uint8)
LOW_CMDS = [_packed(LOW_CMD, octet) for octet in OCTETS]
LOW_STATES = [_packed(LOW_STATE, octet) for octet in OCTETS]

_api = partial(declare, "unitree_api")
Identity = _api("RequestIdentity_", id=types.int64, api_id=types.int64)
Lease = _api("RequestLease_", id=types.int64)
RequestPolicy = _api("RequestPolicy_", priority=types.int32, noreply=bool)
RequestHeader = _api("RequestHeader_", identity=Identity, lease=Lease, policy=RequestPolicy)
ResponseStatus = _api("ResponseStatus_", code=types.int32)
ResponseHeader = _api("ResponseHeader_", identity=Identity, status=ResponseStatus)
REQUESTS = [_api("Request_", header=RequestHeader, parameter=str, binary=types.sequence[octet]) for octet in OCTETS]
RESPONSES = [_api("Response_", header=ResponseHeader, data=str, binary=types.sequence[octet]) for octet in OCTETS]
