import math
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from sinew.conf import evaluate
from sinew.conf.robot import load_robot
from sinew.launchers.reports.plots import draw_trials
from sinew.tasks.evaluation import protocols
from sinew.tasks.evaluation.courses import COURSES
from sinew.tasks.evaluation.protocols import PROTOCOLS
from sinew.tasks.evaluation.score import measure, run_protocols
from sinew.tasks.evaluation.trial import Subject, Trace, Trial
from sinew.tasks.robots.plant import Plant

pytestmark = pytest.mark.usefixtures("one_process")
GO2, X02 = load_robot("go2"), load_robot("x02")
PERIOD = 0.01


def glide(trial, speed, seconds=None, start=0.0, **rows):
    """The trace of an X02 that moves along x at `speed`, and falls after `seconds` if they are given."""
    time = np.arange(round((seconds or trial.seconds) / PERIOD)) * PERIOD
    qpos = np.zeros((len(time), 17))
    qpos[:, 0] = start + speed * time
    still = {"action": (10,), "target": (10,), "joint_pos": (10,), "foot_origin": (2, 3), "yaw_rate": (), "pitch": ()}
    columns = {
        **{name: np.zeros((len(time), *shape)) for name, shape in still.items()},
        "qpos": qpos,
        "velocity": np.tile([speed, 0, 0], (len(time), 1)),
        "foot_axes": np.tile(np.eye(3).ravel(), (len(time), 2, 1)),
        "contact": np.ones((len(time), 2), bool),
        "at_limits": np.zeros((len(time), 2), bool),
        **{name: make(time) for name, make in rows.items()},
    }
    return Trace(trial, PERIOD, seconds is not None, False, np.array([qpos[-1, 0] + speed * PERIOD, 0, 0]), columns)


def test_settings_offer_exactly_the_protocols_that_exist():
    assert set(evaluate.PROTOCOLS) == set(PROTOCOLS)


def test_a_robot_that_falls_scores_as_one_that_stands_still():
    metrics = protocols.tracking([glide(trial, 0.7, seconds=5) for trial in PROTOCOLS["tracking"].trials], X02)
    assert metrics["error/planar"] == pytest.approx((0.5 + 1 + 0.5 + 0.4 + 0.4 + math.hypot(0.6, 0.3)) / 8)
    assert metrics["error/yaw"] == pytest.approx((0.8 + 0.5) / 8)
    assert metrics["falls"] == 40


def test_tracking_ignores_the_first_two_seconds_and_sway():
    def velocity(time):
        return np.outer(np.where(time < 1.995, 9, 0.6 + np.sin(4 * np.pi * time)), [1, 0, 0])

    trace = glide(Trial([(0.5, 0, 0)], 8), 0, velocity=velocity)
    assert protocols.tracking([trace], X02)["error/planar"] == pytest.approx(0.1)


def test_distance_runs_from_the_end_of_the_run_up_to_the_fall():
    falls = {1.5: 13, 2.0: 2}
    traces = [glide(trial, 0.5, falls.get(trial.commands[0][0])) for trial in PROTOCOLS["running"].trials]
    metrics = protocols.running(traces, X02)
    assert [metrics[f"distance/{speed}"] for speed in (0.6, 1.5, 2.0, 2.5)] == pytest.approx([10, 5, 0, 10])
    assert metrics["distance_error/0.6"] == pytest.approx(2)
    assert metrics["running/falls"] == 10


def test_a_sine_at_the_knees_and_an_offset_estimate_give_their_closed_forms():
    knees = np.array(X02.column("group")) == "knee"
    rows = {
        "action": lambda time: 3 + np.outer(0.5 * np.sin(2 * np.pi * 2 * time), knees),
        "output/velocity": lambda time: np.tile([1.03, 0, 0.04], (len(time), 1)),
    }
    metrics = protocols.running([glide(trial, 1.0, **rows) for trial in PROTOCOLS["running"].trials], X02)
    assert metrics["smoothness/knee"] == pytest.approx(2 * 0.5 * 2 / 100)
    assert metrics["action_std/knee"] == pytest.approx(0.5 / math.sqrt(2))
    assert metrics["smoothness/hip"] == pytest.approx(0, abs=1e-9)
    assert metrics["estimate/velocity"] == pytest.approx(0.05)


def test_pitch_counts_only_on_the_stairs():
    def pitch(time):
        return np.where((time > 0.995) & (time < 2.205), 0.1 + 0.02 * (-1) ** np.arange(len(time)), 0.9)

    metrics = protocols.crossing("stairs", [glide(PROTOCOLS["stairs"].trials[0], 1.0, start=-1, pitch=pitch)], X02)
    assert [metrics[f"stairs/pitch_{key}"] for key in ("mean", "std", "max")] == pytest.approx([0.1, 0.02, 0.12], 0.01)


def test_clearance_is_the_peak_of_a_swing_and_slip_the_speed_in_stance():
    def origin(time):
        lift = 0.092 + 0.08 * np.maximum(np.sin(2 * np.pi * time), 0)  # the sole is 0.092 m under the ankle
        return np.stack([np.column_stack([0.03 * time, 0 * time, lift])] * 2, axis=1)

    rows = {
        "foot_origin": origin,
        "contact": lambda time: origin(time)[..., 2] < 0.093,
        "target": lambda time: np.outer(2 * time, np.ones(10)),
    }
    metrics = protocols.gait([glide(Trial([(1, 0, 0)], 8), 1, **rows)], X02)
    assert metrics == pytest.approx({"gait/clearance": 0.08, "gait/slip": 0.03, "gait/action_rate": 2})


def test_a_rolling_foot_does_not_slip():
    def axes(time):
        cos, sin, zero = np.cos(time), np.sin(time), 0 * time
        return np.stack([np.column_stack([cos, zero, sin, zero, zero + 1, zero, -sin, zero, cos])] * 4, axis=1)

    def origin(time):
        centre = np.column_stack([0.022 * time, 0 * time, 0.022 + 0 * time])[:, None]
        return centre - axes(time).reshape(-1, 4, 3, 3) @ [0, 0, -0.213]

    rows = {"foot_origin": origin, "foot_axes": axes, "contact": lambda time: np.ones((len(time), 4), bool)}
    assert protocols.gait([glide(Trial([(1, 0, 0)], 3), 1, **rows)], GO2)["gait/slip"] < 1e-3


@pytest.mark.parametrize(
    ("name", "heights"),
    [
        ("stairs", {-0.01: 0, 0.01: 0.12, 0.29: 0.12, 0.31: 0.24, 0.61: 0.36, 0.91: 0.48, 3: 0.48}),
        ("obstacle", {-0.01: 0, 0.01: 0.2, 0.59: 0.2, 0.61: 0}),
        ("slope", {-0.01: 0, 1: 0.1763, 2.99: 0.5272, 3.01: 0.5272, 5: 0.1763, 6.01: 0}),
    ],
)
def test_courses_have_the_stated_heights(name, heights):
    plant = Plant(X02, [COURSES[name]])
    for x, height in heights.items():
        drop = mujoco.mj_ray(plant.model, plant.data, np.array([x, 2, 5.0]), np.array([0, 0, -1.0]), None, 1, -1, None)
        assert 5 - drop == pytest.approx(height, abs=1e-4)


def test_feet_sink_into_the_soft_slope():
    heights = []
    for name in ("slope", "soft_slope"):
        plant = Plant(GO2, [COURSES[name]])
        plant.reset((1.5, 0, 0.31))
        plant.set_gains(np.full(12, 80), np.full(12, 4))
        plant.step(np.array(GO2.column("home")), 1.0)
        heights.append(plant.data.contact.dist.mean())
    assert 0.005 < heights[0] - heights[1] < 0.05


def test_trials_differ_by_seed_and_repeat_exactly(constant_run):
    subject = Subject(constant_run("run", "x02") / "policy", X02)
    first, again, other = (subject.run(Trial([(0, 0, 0)], 0.1, seed, course=COURSES["stairs"])) for seed in (0, 0, 1))
    assert np.array_equal(first["qpos"], again["qpos"])
    assert abs(first.end[0] - other.end[0]) > 0.01


@pytest.mark.parametrize("action", [np.nan, 1e6])
def test_a_policy_that_falls_at_once_gets_finite_metrics(constant_run, tmp_path, action):
    run = constant_run("run", "x02", action, velocity=np.zeros(3), foot_heights=np.zeros(6), latent=np.zeros(4))
    traces = run_protocols(Subject(run / "policy", X02), X02.protocols)
    metrics = measure(traces, X02)
    if action > 0:
        draw_trials({"x02": traces}, X02, tmp_path / "report")
    assert np.isfinite(list(metrics.values())).all()
    assert metrics["falls"] == 40
    assert metrics["distance/2.5"] == metrics["stairs/success"] == metrics["slope/success"] == 0


def test_the_terrain_estimate_and_the_latent_are_drawn(tmp_path):
    random = np.random.default_rng(0)
    rows = {f"output/{name}": lambda time: random.normal(size=(len(time), 6)) for name in ("latent", "foot_heights")}
    traces = [glide(trial, 0.6, start=-1.5, **rows) for trial in PROTOCOLS["stairs"].trials[:2]]
    draw_trials({r"$\oops$": {"stairs": traces}}, X02, tmp_path)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"terrain_estimate", "stairs_pitch", "latent"}


def test_a_public_policy_moves_as_measured_independently(shared_data):
    subject = Subject(shared_data / "go2_policy", GO2)
    forward, turning = (subject.run(Trial([command], 8)) for command in ((0.5, 0, 0), (0, 0, 0.8)))
    assert protocols.mean_motion(forward)[0] == pytest.approx(0.70, abs=0.05)
    assert protocols.mean_motion(turning)[2] == pytest.approx(0.78, abs=0.05)


def test_steering_holds_the_heading_over_the_slope(shared_data):
    trace = Subject(shared_data / "go2_policy", GO2).run(PROTOCOLS["slope"].trials[0])
    assert trace.crossed and trace.end[0] >= 7
    assert abs(trace["qpos"][-1, 6]) < 0.05
    assert trace["qpos"][:, 2].max() > 0.75


def test_shoves_come_from_each_side_and_the_worst_side_is_the_score(constant_run):
    subject, trials = Subject(constant_run("run", "go2") / "policy", GO2), PROTOCOLS["shove"].trials
    for side, way in {"behind": (1, 0), "right": (0, 1), "front": (-1, 0), "left": (0, -1)}.items():
        trial = next(trial for trial in trials if trial.name == f"0.5/{side}")
        trace = subject.run(replace(trial, seconds=2.1))
        assert trace["velocity"][round(2 / trace.period), :2] == pytest.approx(0.5 * np.array(way), abs=0.02)
    traces = [glide(trial, 0, 3 if trial.name == "1.0/left" and trial.seed else None) for trial in trials]
    metrics = protocols.shoved(traces, X02)
    assert (metrics["shove/0.5"], metrics["shove/1.0"], metrics["shove/1.0/right"]) == (1, 0.2, 1)
