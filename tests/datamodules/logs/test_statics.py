"""Logs that fit well and would give a wrong model, and logs that can be read in only one way."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from sinew.conf.errors import UserError
from sinew.datamodules.logs.checks import check_moved
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.logs.write import write_log
from sinew.tasks.robots.plant import Plant

TIME = np.arange(400) * 0.01


def save(log, order=slice(None), **more):
    arrays = {"des_dof_pos": log.target, "dof_pos": log.position, "dof_vel": log.velocity, **more}
    columns = {key: np.broadcast_to(values, log.target.shape)[:, order] for key, values in arrays.items()}
    np.savez("log.npz", time=TIME, kp=log.kp[order], kd=log.kd[order], **columns)


def test_gravity_decides_the_order_of_unnamed_columns(clean, go2, same):
    for name, order in (("policy", slice(None)), ("motors", go2.motor_ids)):
        save(clean, order)
        same(read_logs("log.npz", go2), clean)
        same(read_logs("log.npz", go2, joint_order=name), clean)
    with pytest.raises(UserError, match="Left and right are swapped"):
        read_logs("log.npz", go2, joint_order="policy")


def test_any_other_order_is_asked_for_by_name(clean, go2, same):
    order = np.arange(12).reshape(4, 3).T.ravel()  # Isaac Lab's: hips, thighs, calves
    save(clean, order)
    with pytest.raises(UserError, match="joint_order="):
        read_logs("log.npz", go2)
    same(read_logs("log.npz", go2, joint_order=f"[{','.join(np.array(go2.labels)[order])}]"), clean)
    write_log(Path("named.csv"), clean, go2)
    with pytest.raises(UserError, match="has them"):
        read_logs("named.csv", go2, joint_order="motors")


def test_a_torque_column_is_added_only_if_it_is_a_feed_forward(clean, go2, same):
    whole = clean.kp * (clean.target - clean.position) - clean.kd * clean.velocity
    save(clean, tau_cmd=whole)
    same(read_logs("log.npz", go2), clean)
    forward = 2 * np.sin(9 * TIME)[:, None] + 0.5
    save(replace(clean, target=clean.target - forward / clean.kp), tau_cmd=forward)
    same(read_logs("log.npz", go2), clean)
    save(clean, tau_cmd=2 * whole)
    with pytest.raises(UserError, match="2 times its kp"):
        read_logs("log.npz", go2)


def test_gains_must_hold_up_the_legs(table, clean, go2, same):
    table.write_csv("true.csv")
    for kp in (60, 10, "20,20,60"):
        with pytest.raises(UserError, match="does not bear out kp="):
            read_logs("true.csv", go2, kp=kp)
    table.with_columns(pl.col("^.*/kp$") * 3).write_csv("mislabelled.csv")
    with pytest.raises(UserError, match="times the weight of the legs"):
        read_logs("mislabelled.csv", go2)
    same(read_logs("mislabelled.csv", go2, kp="20,20,40"), clean)


def test_a_robot_on_its_feet_is_refused(go2, record):
    squats = go2.column("home") + 0.1 * np.sin(6 * TIME)[:, None] * np.tile([0, 1, -2], 4)
    write_log(Path("log.csv"), record(Plant(go2), squats, 0.01), go2)
    with pytest.raises(UserError, match="feet were on the ground"):
        read_logs("log.csv", go2)


def test_an_encoder_that_sticks_or_a_joint_that_never_moves_is_named(clean, go2):
    position = clean.position.copy()
    position[300:, 8] = position[300, 8]
    write_log(Path("log.csv"), replace(clean, position=position), go2)
    with pytest.raises(UserError, match="encoder of RL_calf is stuck"):
        read_logs("log.csv", go2)
    position[:, 8] = np.random.default_rng(0).normal(-1.8, 0.001, 400)
    check_moved([replace(clean, position=position), clean], go2)
    with pytest.raises(UserError, match="RL_calf never moved"):
        check_moved([replace(clean, position=position)], go2)
