from dataclasses import replace

import numpy as np
import pytest
import torch

from sinew.conf.errors import UserError
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.split import cut, split
from sinew.lightning_modules.refine.regression import blank_policy, regress
from sinew.tasks.robots.plant import Plant
from sinew.tasks.rs.calibrate import calibrate
from sinew.tasks.rs.log import JointLog
from sinew.tasks.rs.model import RsModel, load_rs
from sinew.tasks.rs.policy import PaperMultiplier, Refiner
from sinew.tasks.rs.reference import Replay
from sinew.tasks.rs.windows import rms


def test_replay_of_the_true_model_retraces_the_plant(go2, go2_log, truth):
    windows, replay = cut([go2_log]), Replay(go2)
    assert rms(replay.error(windows, truth)) < 1e-5
    assert rms(replay.error(windows, RsModel.nominal(go2))) > 0.01


def test_a_multiplier_scales_both_gains(go2, go2_log, truth):
    policy = PaperMultiplier(12)
    torch.nn.init.constant_(policy.actor[-1].bias, 100)
    windows, replay = cut([go2_log])[:2], Replay(go2)
    stiffer = replace(windows, kp=1.2 * windows.kp, kd=1.2 * windows.kd)
    assert np.allclose(replay.error(windows, replace(truth, policy=policy)), replay.error(stiffer, truth), atol=1e-6)


def test_calibration_recovers_known_joints(go2, go2_log, truth):
    estimate = calibrate(Replay(go2), cut([go2_log]))
    fitted, parameters = estimate.model, estimate.parameters
    for name in ("armature", "damping", "friction", "delay"):
        assert getattr(fitted, name) == pytest.approx(getattr(truth, name), rel=0.05)
    assert not any(row.doubt for row in parameters)


def test_a_leg_that_never_moved_is_reported_as_not_pinned_down(go2, go2_log, truth, record):
    targets = go2_log.target[500:1100].copy()
    targets[:, :3] = go2.column("home")[:3]
    plant = Plant(go2, [truth.edit], fixed_base=True, damping=0)
    plant.step(targets[0], 5)
    parameters = calibrate(Replay(go2), cut([record(plant, targets)])).parameters
    doubted = {(row.joint, row.name) for row in parameters if row.doubt}
    assert {joint[:2] for joint, _ in doubted} == {"FL"}
    assert {("FL_hip", "armature"), ("FL_thigh", "armature"), ("FL_calf", "armature")} <= doubted


def test_regression_learns_a_torque_that_calibration_has_no_term_for(go2, go2_log, truth, record):
    plant = Plant(go2, [truth.edit], fixed_base=True, damping=0)
    plant.data.qfrc_applied[:] = 0.3
    data, replay = split([record(plant, go2_log.target, late=1)]), Replay(go2)
    torch.manual_seed(0)
    policy = regress(replay, truth, [data.train], [data.validation], rounds=2)
    assert rms(replay.error(data.test, replace(truth, policy=policy))) < rms(replay.error(data.test, truth)) / 4


def test_regression_changes_nothing_where_it_cannot_help(go2, go2_log, truth):
    data = split([go2_log])
    policy = regress(Replay(go2), truth, [data.train], [data.validation], rounds=1)
    assert not policy(torch.randn(5, 4, 3, 12)).any()


def test_a_neighbour_that_moved_in_step_with_a_joint_is_ignored(go2, go2_log, truth, record):
    home = np.array(go2.column("home"))
    targets = home + 0.3 * np.sin(np.arange(400) * 0.05)[:, None]
    windows = cut([record(Plant(go2, fixed_base=True), targets)])
    assert not blank_policy(Replay(go2), truth, [windows]).gain[..., -4:].any()
    assert blank_policy(Replay(go2), truth, [cut([go2_log])]).gain[..., -4:].any()


def test_on_a_real_go2_a_model_of_slow_motion_holds_at_twice_the_speed(go2, shared_data):
    def rows(log, chosen):
        return replace(log, target=log.target[chosen], position=log.position[chosen], velocity=log.velocity[chosen])

    logs, replay = read_logs(shared_data / "go2_logs", go2), Replay(go2)
    data = split([rows(log, np.s_[:2800]) for log in logs], [rows(log, np.s_[-801:]) for log in logs])
    assert data.test.speed.max() > 2 * data.train.speed.max()
    torch.manual_seed(0)
    calibrated = calibrate(replay, data.train).model
    refined = replace(calibrated, policy=regress(replay, calibrated, [data.train], [data.validation], rounds=2))
    errors = [rms(replay.error(data.test, model)) for model in (RsModel.nominal(go2), calibrated, refined)]
    print("nominal, calibrated and refined RMSE:", np.round(errors, 4))
    assert errors[2] < 0.25 * errors[0] and errors[2] < 0.85 * errors[1]


@pytest.mark.parametrize("size", [1, 100, 1e30, float("nan")])
def test_the_shipped_policy_is_bounded_whatever_it_is_given(x02, size):
    torch.manual_seed(0)
    refiner = Refiner(load_rs("x02-rs", x02).policy, 500)
    for _ in range(5):
        multiplier, torque = refiner(size * torch.randn(500, 3, 10))
        assert ((multiplier - 1).abs() <= 0.2001).all()
        assert (torque.abs() <= 0.2001 * torch.tensor(x02.column("effort"))).all()


def test_the_shipped_model_comes_to_rest_under_eight_times_the_load_of_its_logs(x02):
    random, replay, rs = np.random.default_rng(0), Replay(x02), load_rs("x02-rs", x02)
    replay.held.model.opt.gravity *= 8
    poses = x02.column("home") + random.uniform(-0.25, 0.25, (8, 1, 10)) * np.ones((101, 1))
    gains = [np.array(x02.column(key), float) for key in ("kp", "kd")]
    windows = cut([JointLog("still", 0.01, pose, 0 * pose, 0 * pose + 5, *gains) for pose in poses])
    for _ in range(3):
        position = replay.error(windows, rs)  # since the logged position is zero
        windows.start = np.stack([position[:, -1], (position[:, -1] - position[:, -3]) / 0.01], axis=1)
    assert np.ptp(position[:, 100:], axis=1).max() < 0.005


def test_a_reset_forgets_one_environments_history_and_keeps_the_others(x02):
    torch.manual_seed(0)
    policy, (past, now) = load_rs("x02-rs", x02).policy, torch.randn(2, 1, 3, 10).expand(2, 2, 3, 10)
    refiner = Refiner(policy, 2)
    refiner(past)
    refiner.reset(torch.tensor([True, False]))
    torque, fresh = refiner(now)[1], Refiner(policy, 2)(now)[1]
    assert torch.allclose(torque[0], fresh[0]) and not torch.allclose(torque[1], fresh[1])


def test_a_model_of_another_robot_or_joint_order_is_refused(x02, go2):
    with pytest.raises(UserError, match="fitted to the robot x02, not to go2"):
        load_rs("x02-rs", go2)
    with pytest.raises(UserError, match="has the joints"):
        load_rs("x02-rs", replace(x02, joints=dict(reversed(x02.joints.items()))))


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    path = tmp_path / "rs.pt"
    path.write_bytes(b"half a model")
    with pytest.raises(UserError, match="damaged"):
        RsModel.load(path)
    torch.save({"version": 3}, path)
    with pytest.raises(UserError, match="version 2"):
        RsModel.load(path)
