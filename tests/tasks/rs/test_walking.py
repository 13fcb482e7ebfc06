"""Calibration from walking, against simulated robots whose secrets the fit is not told."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from sinew.conf.runs import SHIPPED
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.walking import split_walking
from sinew.tasks.policies.runner import Runner
from sinew.tasks.robots.conditions import Payload
from sinew.tasks.robots.hidden import Secrets
from sinew.tasks.robots.logged import LoggedPlant
from sinew.tasks.robots.plant import Plant
from sinew.tasks.rs.balance import balance
from sinew.tasks.rs.estimate import DELAY, LOAD, Bounds, Estimate
from sinew.tasks.rs.footing import base_states, standing_sink
from sinew.tasks.rs.gait import Gait
from sinew.tasks.rs.load import add_load
from sinew.tasks.rs.log import JointLog
from sinew.tasks.rs.model import RsModel
from sinew.tasks.rs.recipe import for_training
from sinew.tasks.rs.reference import Replay


@pytest.mark.parametrize("every", [1, 5], ids=["250 Hz", "50 Hz"])
def test_walking_shows_the_load_the_motors_and_the_delay(go2, walk_log, every):
    logs = read_logs(walk_log, go2)
    # A slower log has its rows where the targets change.
    logs = [log[np.flatnonzero(np.diff(log.target[:, 0]))[0] + 1 :: every] for log in logs]
    windows, gaits = split_walking(logs, go2)
    estimate, secrets, nominal = balance(go2, gaits), Secrets.of(go2, 1), RsModel.nominal(go2)
    rs, found = estimate.model, {row.name: row.value for row in estimate.parameters}
    assert found["mass"] == pytest.approx(secrets.mass, abs=0.4)
    assert np.linalg.norm([found[f"place_{axis}"] for axis in "xyz"] - secrets.place) < 0.02
    assert rs.delay == pytest.approx(secrets.delay, abs=0.004)
    assert_allclose(rs.armature, nominal.armature + secrets.joints["armature"], atol=0.006)
    assert_allclose(rs.damping, secrets.joints["damping"], atol=0.15)
    assert_allclose(rs.friction, secrets.joints["friction"], atol=0.25)
    replay = Replay(go2)
    assert replay.rmse([windows.test], rs) < 0.4 * replay.rmse([windows.test], nominal)


def test_a_load_merged_into_the_base_moves_as_the_same_load_bolted_on(go2):
    mass, place = 3.0, np.array([0.1, -0.04, 0.12])
    bolted = Plant(go2, [Payload(go2, mass, tuple(place))])
    own = bolted.model.body_inertia[bolted.model.body_mass == mass][0]
    inertia = np.diag(own) + mass * (place @ place * np.eye(3) - np.outer(place, place))
    load = np.r_[mass, mass * place, np.diag(inertia), inertia[0, 1], inertia[0, 2], inertia[1, 2]]
    matrices = np.empty((2, 18, 18))
    for plant, matrix in zip((bolted, Plant(go2, [lambda spec: add_load(spec, load)])), matrices, strict=True):
        mujoco.mj_fullM(plant.model, plant.data, matrix)
    assert_allclose(*matrices, atol=1e-9)


def test_an_impossible_inertia_still_gives_a_model(go2):
    plant = Plant(go2, [lambda spec: add_load(spec, np.r_[-1.0, 0, 0, 0, -1, 0, 0, 0, 0, 0])])
    assert plant.model.body("base").mass == pytest.approx(5.921) and (plant.model.body("base").inertia > 0).all()


def test_a_replay_starts_where_the_base_was(go2):
    runner, plant, rows, truth = Runner(SHIPPED / "go2/policy", go2), Plant(go2), [], []
    logged = LoggedPlant(plant, rows.append)
    logged.set_gains(runner.kp, runner.kd)
    for _ in range(150):
        truth.append(np.r_[plant.data.qpos[:7], plant.data.qvel[:6]])
        logged.step(runner(logged.read(), np.array([0.7, 0.3, 0.5])), runner.period)
    table = np.concatenate(rows)[::5]
    target, position, velocity, kp, kd = np.split(table[:, 1:61], 5, axis=1)
    gait = Gait.of(JointLog("", 0.02, target, position, velocity, kp[0], kd[0], table[:, 61:]), go2)
    starts = np.arange(30, 140)
    error = base_states(gait, go2, starts, standing_sink(go2)) - np.array(truth)[starts]
    assert abs(error[:, 2]).mean() < 0.004 and abs(error[:, 7:10]).mean() < 0.04
    assert_allclose(error[:, [3, 4, 5, 6, 10, 11, 12]], 0, atol=1e-9)


def sure(bounds, value, spread):
    """An estimate of the delay alone, by its value and its standard error."""
    values, information = bounds.nominal.copy(), np.zeros((len(bounds.nominal),) * 2)
    values[DELAY], information[DELAY, DELAY] = value, (bounds.ceiling[DELAY] / spread) ** 2
    return Estimate(bounds, values, information)


def test_two_estimates_are_weighed_by_how_sure_they_are(go2):
    bounds = Bounds(go2)
    both = sure(bounds, value=0.010, spread=1e-4).combined(sure(bounds, value=0.020, spread=2e-4))
    assert both.model.delay == pytest.approx(0.012, rel=1e-3)
    assert both.spreads[DELAY] == pytest.approx(2e-4 / 5**0.5, rel=1e-3)
    assert_allclose(both.model.armature, bounds.model.armature)
    assert not both.has_load and not both.model.payload.any()


def test_training_randomises_over_what_the_fit_leaves_unsure(go2):
    bounds = Bounds(go2)
    values = bounds.nominal.copy()
    values[LOAD][:4], values[DELAY] = (5.0, 0.5, 0, 0), 0.03
    certain, doubtful = (for_training(Estimate(bounds, values, size * np.eye(len(values)))) for size in (1e12, 1e3))
    assert certain["stride"] == {"delay": 0.03, "load": 5, "forward": pytest.approx(0.5 / 20, abs=0.002)}
    assert certain["randomise"]["mass"] == pytest.approx([-0.3, 0.3], abs=0.01)
    assert doubtful["randomise"]["mass"][1] == pytest.approx(0.3 + 3 * 15.2 / 1e3**0.5, abs=0.02)
    assert doubtful["randomise"]["delay"][1] > certain["randomise"]["delay"][1]
