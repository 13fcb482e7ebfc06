import os
import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sinew.conf.errors import UserError
from sinew.conf.robot import load_robot
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.logs.write import write_log

SDK = [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]  # FR, FL, RR, RL; its own inverse
EPOCH = 1_760_000_000


def text(table, **options):
    return table.write_csv(**options)


SAVED = {
    "clean": text,
    "upper case": lambda t: text(t.rename(str.upper)),
    "reversed columns": lambda t: text(t.select(t.columns[::-1])),
    "tabs": lambda t: text(t, separator="\t"),
    "decimal comma": lambda t: text(t, separator=";", decimal_comma=True),
    "quoted decimal comma": lambda t: text(t, decimal_comma=True, quote_style="always"),
    "byte-order mark and CRLF": lambda t: "\ufeff" + text(t, line_terminator="\r\n"),
    "epoch": lambda t: text(t.with_columns(pl.col("time") + EPOCH + 0.123)),
    "title and empty rows": lambda t: 'Run 3, "left\n\n' + text(t) + ",,,\n\n",
    "padding": lambda t: text(t).replace(",", " , "),
    "trailing comma": lambda t: text(t).replace("\n", ",\n"),
    "units": lambda t: text(t.rename(lambda c: c + (" (s)" if c == "time" else " [SI]"))),
    "model's names": lambda t: text(t.rename(lambda c: c.replace("/", "_joint/"))),
    "notes": lambda t: text(t.with_row_index("").with_columns(note=pl.lit("a, b"))),
    "CR": lambda t: text(t, line_terminator="\r"),
    "row of units": lambda t: text(t).replace("\n", "\ns,rad,rad,rad/s\n", 1),
    "spaces in names": lambda t: text(t.rename(lambda c: c.replace("_", " ").title())),
    "newest first": lambda t: text(t.reverse()),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_spreadsheet_copy_reads_as_the_clean_log(save, table, clean, go2, same):
    Path("log [1].csv").write_bytes(save(table).encode())
    same(read_logs("log [1].csv", go2), clean)


def test_parquet_reads_with_seconds_or_dates(table, clean, go2, same):
    dates = (pl.col("time") * 1e6).round().cast(pl.Int64).add(EPOCH * 10**6).cast(pl.Datetime("us"))
    for copy in (table, table.with_columns(dates)):
        copy.write_parquet("log.parquet")
        same(read_logs("log.parquet", go2), clean)


def test_sparse_plotjuggler_export_is_put_in_policy_order(clean, go2, same):
    time = EPOCH + np.arange(400) * 0.01
    state, command = {"__time": time}, {"__time": time + 0.001}
    for slot in range(20):
        joint = SDK[slot % 12]
        state[f"/lowstate/motor_state[{slot}]/q"] = clean.position[:, joint] * (slot < 12)
        state[f"/lowstate/motor_state[{slot}]/dq"] = clean.velocity[:, joint]
        for field, values in (("q", clean.target[:, joint]), ("kp", clean.kp[joint]), ("kd", clean.kd[joint])):
            command[f"/lowcmd/motor_cmd[{slot}]/{field}"] = values * (slot < 12)
    sparse = pl.concat([pl.DataFrame(state), pl.DataFrame(command)], how="diagonal").sort("__time")
    sparse.select(sorted(sparse.columns)).write_csv("log.csv", float_precision=6)
    same(read_logs("log.csv", go2), clean, 1e-6)


def test_numbered_columns_need_a_time(clean, go2, same):
    blocks = {"joint_pos": clean.position, "joint_pos_target": clean.target, "joint_vel": clean.velocity}
    table = pl.DataFrame({f"{name}_{j}": values[:, j] for name, values in blocks.items() for j in range(12)})
    one_order = load_robot("go2")
    one_order.motors = []
    table.write_csv("motor.csv")
    with pytest.raises(UserError, match="no time column"):
        read_logs("motor.csv", one_order)
    table.with_columns(time=np.arange(400) * 0.01).write_csv("motor.csv")
    same(read_logs("motor.csv", one_order, kp=[20, 20, 40], kd=[1, 1, 2]), clean)
    same(read_logs("motor.csv", go2, kp=[20, 20, 40], kd=[1, 1, 2]), clean)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_text_is_read_in_the_encodings_that_excel_saves(encoding, table, clean, go2, same):
    Path("log.txt").write_text("Prüfstand 2\r\n" + table.write_csv(separator="\t"), encoding=encoding)
    same(read_logs("log.txt", go2), clean)


def test_a_workbook_in_a_folder_is_read(table, clean, go2, same):
    table.write_excel("log.xlsx")
    same(read_logs(".", go2), clean, 1e-8)


def test_arrays_that_end_unevenly_are_cut_to_the_shortest(table, clean, go2):
    np.savez(
        "log.npz", time=table["time"], target=clean.target[:-1], position=clean.position[:-3], kp=clean.kp, kd=clean.kd
    )
    np.savez("columns.npz", **{column.name: column[: 397 + i % 3] for i, column in enumerate(table)})
    for name in ("log.npz", "columns.npz"):
        np.testing.assert_allclose(read_logs(name, go2)[0].target, clean.target[:397])


def test_a_joint_name_is_no_formula_in_a_written_log(clean, go2, same, tmp_path):
    Path("odd.xml").write_text(Path(go2.mjcf).read_text().replace("FL_thigh_joint", "=1+1 é"))
    odd = replace(go2, mjcf=str(tmp_path / "odd.xml"), motors=[])
    odd.joints = {name.replace("FL_thigh_joint", "=1+1 é"): joint for name, joint in go2.joints.items()}
    write_log(Path("log.csv"), clean, odd)
    assert "'=1+1 é/target" in pl.read_csv("log.csv").columns
    same(read_logs("log.csv", odd), clean)


def test_npz_is_matched_by_name_or_in_the_hardware_order(table, clean, go2, same):
    time = EPOCH + np.arange(400) * 0.01
    target, position, velocity = (values[:, SDK] for values in (clean.target, clean.position, clean.velocity))
    gains = {"kp": np.tile(clean.kp, (400, 1)), "kd": clean.kd}
    np.savez("asap.npz", time=time, joint_pos_cmd=target, joint_pos=position, joint_vel=velocity, **gains)
    np.savez("own.npz", time=time, target=target, position=position, velocity=velocity, joint_names=go2.motors, **gains)
    np.savez("columns.npz", **{column.name: column.to_numpy() for column in table})
    for name in ("asap.npz", "own.npz", "columns.npz"):
        same(read_logs(name, go2), clean)


def test_pace_file_needs_gains_and_gets_a_velocity(clean, go2):
    arrays = {"time": np.arange(400) * 0.01, "des_dof_pos": clean.target, "dof_pos": clean.position}
    torch.save({key: torch.tensor(values).float() for key, values in arrays.items()}, "chirp_data.pt")
    with pytest.raises(UserError, match="does not hold its PD gains.*kp=20 kd=1"):
        read_logs("chirp_data.pt", go2)
    (log,) = read_logs("chirp_data.pt", go2, kp="20,20,40", kd="1,1,2")
    assert np.std(log.velocity - clean.velocity) < 0.05 * np.std(clean.velocity)


def test_real_go2_folder_gives_its_published_metrics(shared_data, go2):
    logs = read_logs(shared_data / "go2_logs", go2)
    assert [len(log.target) for log in logs] == [4697, 4698, 4697, 4699, 4699]
    errors = [np.sqrt(np.mean((log.target - log.position) ** 2)) for log in logs]
    assert errors == pytest.approx([0.0803, 0.0798, 0.0797, 0.0794, 0.0795], abs=1e-4)
    assert logs[0].kp.tolist() == [20, 20, 40] * 4


def test_folder_skips_what_is_not_a_log_and_says_so(table, clean, go2, same, caplog):
    table.write_csv("run.csv")
    Path("README.md").write_text("# Logs")
    Path("LICENSE.txt").write_text("At any time, in any position")
    Path("index.csv").write_text("file,time\nrun.csv,4\n")
    Path("._run.csv").write_bytes(b"\0\5")
    same(read_logs(".", go2), clean)
    assert "Skipped index.csv" in caplog.text


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize("name", ["log.pt", "log.npz", "log.pkl"])
def test_opening_a_log_runs_no_code(name, go2):
    if name.endswith("npz"):
        np.savez(name, time=[0], target=[0], position=np.array([Trap()]))
    else:
        torch.save({"dof_pos": Trap()}, name)
    with pytest.raises(UserError, match="could run code"):
        read_logs(name, go2)
    assert not Path("sprung").exists()


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".npz", ".pt", ".mcap", ".db3", ".xlsx"])
@pytest.mark.parametrize("size", [0, 300])
def test_broken_file_is_refused_by_name(suffix, size, go2):
    Path(f"log{suffix}").write_bytes(np.random.default_rng(0).bytes(size))
    with pytest.raises(UserError, match=f"Cannot use log{suffix}"):
        read_logs(f"log{suffix}", go2)


@pytest.mark.parametrize("storage", list(StoragePlugin))
@pytest.mark.parametrize(("stamped", "compression"), [(True, None), (False, None), (True, "FILE"), (True, "MESSAGE")])
def test_joint_state_pair_is_matched_by_name(storage, stamped, compression, clean, go2, same):
    store, kind = get_typestore(Stores.ROS2_HUMBLE), "sensor_msgs/msg/JointState"
    random = np.random.default_rng(0)
    bag = Writer("bag", version=9, storage_plugin=storage)
    if compression:
        bag.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with bag:
        state, command = (bag.add_connection(t, kind, typestore=store) for t in ("/joint_states", "/joint_commands"))
        for row in range(400):
            now = EPOCH * 10**9 + row * 10**7
            for topic, values in ((state, clean.position), (command, clean.target)):
                order = random.permutation(12) if row % 50 == 0 else np.array(SDK)
                stamp = store.types["builtin_interfaces/msg/Time"](*divmod(now * (stamped or topic is state), 10**9))
                header = store.types["std_msgs/msg/Header"](stamp, "")
                velocity = clean.velocity[row, order] if topic is state else np.zeros(0)
                message = store.types[kind](
                    header, [go2.names[j] for j in order], values[row, order], velocity, np.zeros(0)
                )
                bag.write(topic, now + stamped * int(random.integers(4e6)), store.serialize_cdr(message, kind))
    for path in ("bag", ".", next(file for file in Path("bag").iterdir() if file.suffix != ".yaml")):
        same(read_logs(path, go2, kp=[20, 20, 40], kd=[1, 1, 2]), clean)


HEAD = "uint8[2] head,uint8 level_flag,uint8 frame_reserve,uint32[2] sn,uint32[2] version,uint16 bandwidth,"
UNITREE = {
    "IMUState": "float32[4] quaternion,float32[3] gyroscope,float32[3] accelerometer,float32[3] rpy,int8 temperature",
    "MotorState": "uint8 mode,float32 q,float32 dq,float32 ddq,float32 tau_est,float32 q_raw,float32 dq_raw,"
    "float32 ddq_raw,int8 temperature,uint32 lost,uint32[2] reserve",
    "MotorCmd": "uint8 mode,float32 q,float32 dq,float32 tau,float32 kp,float32 kd,uint32[3] reserve",
    "LowState": HEAD + "IMUState imu_state,MotorState[20] motor_state,uint32 crc",
    "LowCmd": HEAD + "MotorCmd[20] motor_cmd,uint32 crc",
}


def write_unitree_bag(clean, storage):
    store = get_typestore(Stores.EMPTY)
    for name, fields in UNITREE.items():
        store.register(get_types_from_msg(fields.replace(",", "\n"), f"unitree_go/msg/{name}"))
    imu, state, command, low_state, low_command = (store.types[f"unitree_go/msg/{name}"] for name in UNITREE)
    head = np.ones(2, "u1"), 1, 1, np.ones(2, "u4"), np.ones(2, "u4"), 1
    slots, period = SDK + SDK[:8], round(clean.dt * 10**9)
    with Writer("bag", version=9, storage_plugin=StoragePlugin[storage.split()[0]]) as bag:
        topics = [("/lf/lowstate", low_state), ("/lowstate", low_state), ("/lowcmd", low_command)]
        slow, fast, sent = (bag.add_connection(name, kind.__msgtype__, typestore=store) for name, kind in topics)
        for row, (q, dq, target) in enumerate(zip(clean.position, clean.velocity, clean.target, strict=True)):
            states = [state(1, q[j], dq[j], 7, 7, 7, 7, 7, 30, 7, np.ones(2, "u4")) for j in slots]
            # 2 N m and 1 rad/s of feed-forward, taken out of the target: the torque is that of the clean log.
            target = target - (2 + clean.kd) / clean.kp
            commands = [command(1, target[j], 1, 2, clean.kp[j], clean.kd[j], np.ones(3, "u4")) for j in slots]
            sensed = np.ones(10, "f4") if clean.imu is None else clean.imu[row].astype("f4")
            attitude = imu(*np.split(sensed, [4, 7]), np.ones(3, "f4"), 30)
            messages = [(fast, low_state(*head, attitude, states, 0)), (sent, low_command(*head, commands, 0))]
            messages += [(slow, messages[0][1])] * (row % 10 == 0)
            for late, (topic, message) in enumerate(messages):
                bag.write(
                    topic, EPOCH * 10**9 + row * period + late * 10**5, store.serialize_cdr(message, topic.msgtype)
                )


def test_a_unitree_bag_of_walking_gives_the_imu_too(go2, walk_log):
    walked = read_logs(walk_log, go2)[0][:1000]
    write_unitree_bag(walked, "MCAP")
    (read,) = read_logs("bag", go2)
    rows = min(len(read.imu), len(walked.imu)) - 10
    assert rows > 900
    np.testing.assert_allclose(read.position[:rows], walked.position[:rows], atol=0.01)
    np.testing.assert_allclose(read.imu[:rows, :7], walked.imu[:rows, :7], atol=0.03)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3", "SQLITE3 without definitions"])
def test_unitree_bag_is_read_as_the_library_wrote_it(storage, clean, go2, same):
    write_unitree_bag(clean, storage)
    if "without" in storage:
        with sqlite3.connect("bag/bag.db3") as database:
            database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;")
    same(read_logs("bag", go2), clean, 1e-6)
