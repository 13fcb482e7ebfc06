import struct

import numpy as np
import pytest

from sinew.tasks.hardware.go2.messages import LOW_CMD, LOW_CMDS, LOW_STATE, LOW_STATES, blank, checksum, crc, remote


def test_structs_have_the_sdks_sizes_and_offsets():
    assert (LOW_CMD.itemsize, LOW_STATE.itemsize) == (812, 1180)
    assert [offset for _, offset in LOW_CMD.fields.values()] == [
        0,
        2,
        3,
        4,
        12,
        20,
        24,
        744,
        748,
        788,
        800,
        802,
        804,
        808,
    ]


def test_checksums_are_the_sdks():
    assert crc(struct.pack("<I", 0x12345678)) == 0xDF8A8A2B
    assert checksum(np.zeros((), LOW_CMD)) == 0x4B5A4880
    stop, damping = blank(LOW_CMD), blank(LOW_CMD)
    stop["motor_cmd"]["mode"] = damping["motor_cmd"]["mode"] = 1
    stop["motor_cmd"]["q"], stop["motor_cmd"]["dq"] = 2.146e9, 16000
    damping["motor_cmd"]["kd"][:12] = 3
    assert (checksum(stop), checksum(damping)) == (0x06E577CD, 0x98AA2881)


def scramble(record, random):
    for name in record.dtype.names:
        if record[name].dtype.names:
            scramble(record[name], random)
        else:
            record[name] = random.integers(1, 200, record[name].shape)


def same(record, sample):
    if not record.dtype.names:
        return record.tolist() == (list(sample) if record.shape else sample)
    if record.shape:
        return all(same(*pair) for pair in zip(record, sample, strict=True))
    return all(same(record[name], getattr(sample, name)) for name in record.dtype.names)


@pytest.mark.parametrize(
    ("name", "layout", "kinds"), [("LowCmd_", LOW_CMD, LOW_CMDS), ("LowState_", LOW_STATE, LOW_STATES)]
)
def test_the_wire_format_is_that_of_cyclones_own_serialiser(sdk, name, layout, kinds):
    message, ours = blank(layout), kinds[0]
    scramble(message, np.random.default_rng(0))
    theirs = getattr(sdk, name).deserialize(ours(message).serialize())
    assert same(message, theirs)
    assert ours.deserialize(theirs.serialize()).message == message
    assert ours.deserialize(theirs.serialize(use_version_2=True)).message == np.zeros((), layout)


def test_the_remote_is_read_at_the_sdks_offsets():
    state = blank(LOW_STATE)
    state["wireless_remote"][:24] = list(struct.pack("<2xH5f", 0x0220, 0.25, 0.5, 9, 9, 0.75))
    assert remote(state).tolist() == (0x0220, 0.25, 0.5, 0.75)
