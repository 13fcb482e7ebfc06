"""Unitree's types, declared the ordinary way and apart from Sinew's, as another program would have them."""

from types import SimpleNamespace

import pytest
from cyclonedds.idl import make_idl_struct, types

HEADER = "head:u8*2 level_flag:u8 frame_reserve:u8 sn:u32*2 version:u32*2 bandwidth:u16"
STRUCTS = {
    "MotorCmd_": "mode:u8 q:f32 dq:f32 tau:f32 kp:f32 kd:f32 reserve:u32*3",
    "BmsCmd_": "off:u8 reserve:u8*3",
    "LowCmd_": f"""{HEADER} motor_cmd:MotorCmd_*20 bms_cmd:BmsCmd_ wireless_remote:u8*40 led:u8*12 fan:u8*2 gpio:u8
        reserve:u32 crc:u32""",
    "IMUState_": "quaternion:f32*4 gyroscope:f32*3 accelerometer:f32*3 rpy:f32*3 temperature:u8",
    "MotorState_": """mode:u8 q:f32 dq:f32 ddq:f32 tau_est:f32 q_raw:f32 dq_raw:f32 ddq_raw:f32 temperature:u8 lost:u32
        reserve:u32*2""",
    "BmsState_": """version_high:u8 version_low:u8 status:u8 soc:u8 current:i32 cycle:u16 bq_ntc:u8*2 mcu_ntc:u8*2
        cell_vol:u16*15""",
    "LowState_": f"""{HEADER} imu_state:IMUState_ motor_state:MotorState_*20 bms_state:BmsState_ foot_force:i16*4
        foot_force_est:i16*4 tick:u32 wireless_remote:u8*40 bit_flag:u8 adc_reel:f32 temperature_ntc1:u8
        temperature_ntc2:u8 power_v:f32 power_a:f32 fan_frequency:u16*4 reserve:u32 crc:u32""",
}


@pytest.fixture(scope="session")
def sdk():
    known = {"u8": types.uint8, "u16": types.uint16, "u32": types.uint32, "i16": types.int16, "i32": types.int32}
    known["f32"] = types.float32
    for name, text in STRUCTS.items():
        fields = {}
        for field, spelling in (word.split(":") for word in text.split()):
            kind, _, count = spelling.partition("*")
            fields[field] = types.array[known[kind], int(count)] if count else known[kind]
        known[name] = make_idl_struct(name, f"unitree_go.msg.dds_.{name}", fields)
    return SimpleNamespace(**known)
