"""The safety rules, and the link's moves on a simulated Go2, all on the simulation's clock."""

from pathlib import Path

import numpy as np
import pytest

from sinew.conf.robot import load_robot
from sinew.conf.runs import SHIPPED
from sinew.datamodules.logs.read import read_logs
from sinew.datamodules.logs.write import streaming_log
from sinew.datamodules.walking import pieces
from sinew.tasks.hardware.go2.lockstep import Lockstep
from sinew.tasks.hardware.go2.messages import LOW_CMD, LOW_STATE, LOW_STATES, blank, checksum, remote
from sinew.tasks.hardware.go2.simulated import SimulatedGo2
from sinew.tasks.hardware.guard import Guard, Order
from sinew.tasks.hardware.link import LinkedRobot, Stopped
from sinew.tasks.hardware.session import wait_for_person
from sinew.tasks.policies.runner import Runner
from sinew.tasks.robots.conditions import Payload
from sinew.tasks.robots.plant import roll_pitch_yaw
from sinew.tasks.rs.balance import balance
from sinew.tasks.rs.excite import shake

GO2 = load_robot("go2")
HOME = np.array(GO2.column("home"))
KP, KD = np.full(12, 40.0), np.ones(12)
TICK = 0.002


def state(quat=(1, 0, 0, 0), keys=0, pose=HOME, speed=0.0):
    message = blank(LOW_STATE)
    message["motor_state"]["q"][GO2.motor_ids], message["motor_state"]["dq"] = pose, speed
    message["imu_state"]["quaternion"], message["imu_state"]["accelerometer"] = quat, (0, 0, 9.81)
    remote(message)["keys"] = keys
    return LOW_STATES[0](message)


def walking(target=HOME, **options):
    guard = Guard(GO2, 0.08, **options)
    guard.observe(state(), 0)
    guard.accept(Order(0.02, target, KP, KD), 0)
    return guard


def damps(sample):
    motors = sample.message["motor_cmd"][:12]
    return not any(motors[key].any() for key in ("kp", "dq", "tau")) and (motors["kd"] == 3).all()


def first_damping(guard, make_state, seconds=2.0):
    for now in np.arange(TICK, seconds, TICK):
        if (message := make_state()) is not None:
            guard.observe(message, now)
        if damps(guard.command(now)):
            return now
    return None


def standing():
    simulated = SimulatedGo2(GO2)
    go2 = LinkedRobot(GO2, Lockstep(Guard(GO2, 0.08), simulated), wait_for_person, hanging=False)
    go2.damp(0.5)
    return go2, simulated


def test_nothing_is_sent_before_the_first_target():
    guard = Guard(GO2, 0.08)
    guard.observe(state(), 0)
    guard.accept(Order(0.02), 0)
    assert guard.command(0) is None


def test_the_front_left_hip_is_motor_three():
    message = walking(HOME + 0.1 * (np.array(GO2.names) == "FL_hip_joint")).command(0).message
    assert message["motor_cmd"]["q"][:6] == pytest.approx([0.1, 0.9, -1.8, 0, 0.9, -1.8])
    assert (*message["head"], message["level_flag"], message["crc"]) == (0xFE, 0xEF, 0xFF, checksum(message))


@pytest.mark.parametrize(
    ("make_state", "earliest", "latest"),
    [
        (lambda: state(quat=(np.cos(0.51), 0, np.sin(0.51), 0)), 0, TICK),
        (lambda: state(keys=0x0220), 0, TICK),
        (lambda: state(pose=np.tile([0, 1.36, -2.72], 4) + np.tile([0.5, 0, 0, -0.5, 0, 0], 2) * 2), 0, TICK),
        (lambda: None, 0.06, 0.09),
        (lambda: state(speed=np.nan), 0.06, 0.09),
        (lambda: state(quat=(np.cos(0.49), 0, np.sin(0.49), 0), keys=0x0200), 0.16, 0.18),
    ],
    ids=["tilt", "remote", "collapse", "silence", "garbage", "no fault but an abandoned target"],
)
def test_each_stop_damps_in_time_and_outlasts_its_cause(make_state, earliest, latest):
    guard = walking()
    assert earliest <= first_damping(guard, make_state) <= latest
    guard.observe(state(), 2)
    guard.accept(Order(0.02, HOME, KP, KD), 2)
    assert damps(guard.command(2))


def test_a_non_finite_action_never_reaches_the_motors():
    message = walking(np.where(np.arange(12) == 7, np.inf, HOME)).command(0)
    assert damps(message) and np.isfinite(message.message["motor_cmd"]["q"]).all()


def test_a_silent_tracker_stops_the_robot():
    guard = walking(tracked=True)
    guard.accept(Order(0.02, HOME, KP, KD, steady=True), 0)
    assert 0.2 < first_damping(guard, state) < 0.25


def test_a_steady_pose_is_held_for_any_time_and_through_a_stall_of_the_link():
    guard = walking()
    guard.accept(Order(0.02, HOME, KP, KD, steady=True), 0)
    assert first_damping(guard, state, 1.5) is None
    assert not damps(guard.command(60))


def test_targets_stay_within_the_joints_ranges_and_torques():
    random, guard = np.random.default_rng(0), walking()
    for _ in range(100):
        speed, kp = random.uniform(-10, 10), random.uniform(5, 100, 12)
        guard.observe(state(speed=speed), 0)
        guard.accept(Order(0.02, random.normal(0, 5, 12), kp, KD), 0)
        target = guard.command(0).message["motor_cmd"]["q"][GO2.motor_ids]
        assert (abs(kp * (target - HOME) - KD * speed) <= np.tile([23.5, 23.5, 45], 4) + 1e-3).all()
        assert (abs(target[::3]) <= 1.0473).all() and (abs(target[2::3] + 1.7802) <= 0.9426).all()


def test_lateness_is_counted_against_a_grid_that_does_not_slip():
    guard = walking()
    for now in (0.021, 0.044, 0.066, 0.081):
        guard.accept(Order(0.02, HOME, KP, KD), now)
    assert (guard.steps, guard.late, guard.due) == (4, 1, pytest.approx(0.1))


def test_a_trackers_frame_becomes_the_one_that_the_robot_was_centred_in():
    guard, facing_y = Guard(GO2, 0.08, tracked=True), np.array([1, 0, 0, 1]) / np.sqrt(2)
    guard.observe(state(quat=(np.cos(1), 0, 0, np.sin(1))), 0)
    guard.track(0, np.array([5, 5, 0.3]), facing_y)
    guard.accept(Order(0, centre=True), 0)
    for stamp in np.arange(1, 101) / 100:
        guard.track(stamp, np.array([5 - 0.2 * stamp, 5 + stamp, 0.3]), facing_y)
    status = guard.status()
    assert [*status.position[:2], *status.velocity] == pytest.approx([1, 0.2, 1, 0.2, 0], abs=1e-6)
    assert (roll_pitch_yaw(status.reading.quat)[2], status.drift) == pytest.approx((0, 0), abs=1e-6)


def test_the_simulated_robot_follows_the_torque_law_and_ignores_a_bad_checksum():
    simulated, message = SimulatedGo2(GO2, hanging=True), blank(LOW_CMD)
    motors = message["motor_cmd"]
    motors["mode"][0], motors["q"], motors["kp"], motors["dq"], motors["kd"], motors["tau"] = 1, 0.3, 10, 2, 0.5, 1
    simulated.command(message)
    assert (simulated.rejected, simulated.driven) == (1, False)
    message["crc"] = checksum(message)
    simulated.command(message)
    simulated.step()
    assert simulated.plant.data.actuator_force == pytest.approx((1 + 10 * 0.2 + 0.5 * 2) * (np.arange(12) == 3))


def test_it_stands_up_and_lies_down_gently():
    go2, simulated = standing()
    exchange, speeds = go2.exchange, []

    def watched(order):
        speeds.append(abs(simulated.plant.read().joint_vel).max())
        return exchange(order)

    go2.exchange = watched
    go2.reset()
    assert simulated.plant.position[2] == pytest.approx(0.28, abs=0.02)
    go2.lie_down()
    assert simulated.plant.position[2] < 0.14
    assert max(speeds) < 2


def test_after_a_fall_it_stays_limp_until_a_person_has_set_it_down_and_pressed_start():
    go2, simulated = standing()
    go2.reset()
    simulated.plant.data.qpos[:7] = 1, 1, 0.4, 0, 1, 0, 0
    go2.step(HOME, 0.02)
    assert go2.fallen and not simulated.driven
    fell = simulated.time
    go2.reset()
    assert simulated.carried == 1 and simulated.time > fell + 3
    assert not go2.fallen
    assert go2.position == pytest.approx(simulated.plant.position, abs=0.06)


def test_a_stop_is_raised_from_the_step():
    go2, simulated = standing()
    with pytest.raises(Stopped, match="not finite"):
        go2.step(HOME * np.nan, 0.02)
    assert simulated.commands and not simulated.driven


def test_odometry_follows_a_walking_robot_and_does_not_creep_when_it_stands(shared_data):
    (go2, simulated), runner = standing(), Runner(shared_data / "go2_policy", GO2)
    go2.reset()
    start = go2.position - simulated.plant.position
    go2.step(go2.last.target, 0.02)
    go2.set_gains(runner.kp, runner.kd)
    errors = []
    for step in range(400):
        go2.step(runner(go2.read(), np.array([0.5, 0.3, 0.5]) * (step < 250)), runner.period)
        errors.append((go2.velocity - simulated.plant.velocity)[:2])
    assert np.sqrt(np.square(errors[:250]).sum(1).mean()) < 0.08
    assert np.linalg.norm(np.mean(errors[-50:], 0)) < 0.004
    assert np.linalg.norm(simulated.plant.position[:2]) > 2
    assert np.linalg.norm((go2.position - simulated.plant.position - start)[:2]) < go2.drift


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [("temperature", lambda _: 81, "reached 80"), ("mode", lambda _: 0, "dropped out"), ("lost", int, "dropped out")],
)
def test_a_hot_or_silent_motor_has_the_robot_lie_down(field, value, cause, capsys):
    go2, simulated = standing()
    go2.reset()
    healthy = simulated.state

    def ailing():
        message = healthy()
        message["motor_state"][field][0] = value(1000 * simulated.time)
        return message

    simulated.state = ailing
    with pytest.raises(Stopped, match=f"FR_hip has {cause}"):
        for _ in range(50):
            go2.step(HOME, 0.02)
    assert "Warning" in capsys.readouterr().err
    assert go2.read().joint_pos == pytest.approx(go2.folded, abs=0.15)
    go2.damp(0.01)  # the next command that goes out
    assert not simulated.driven


def test_a_robot_that_should_hang_and_is_on_the_floor_is_stopped_and_one_that_hangs_is_not():
    def shaken(hanging):
        lockstep = Lockstep(Guard(GO2, 0.08, hanging=True), SimulatedGo2(GO2, hanging=hanging))
        go2 = LinkedRobot(GO2, lockstep, wait_for_person, hanging=True)
        go2.reset()
        return list(shake(go2, GO2, 8, 1.0, seed=0))

    assert len(shaken(hanging=True)) == 800
    with pytest.raises(Stopped, match="on the floor"):
        shaken(hanging=False)


def test_gains_past_the_links_limits_are_never_sent():
    guard = walking()
    guard.accept(Order(0.02, HOME, 10 * KP, KD), 0)
    assert damps(guard.command(0)) and "stiffness" in guard.stop


def test_the_log_that_the_link_keeps_shows_the_load_on_the_robot():
    simulated, runner = SimulatedGo2(GO2, [Payload(GO2, 3.0)]), Runner(SHIPPED / "go2/policy", GO2)
    linked = LinkedRobot(GO2, Lockstep(Guard(GO2, 0.08), simulated), wait_for_person, hanging=False)
    with streaming_log(Path("walk.csv"), GO2) as linked.log:
        linked.reset(pose=runner.home)
        linked.set_gains(runner.kp, runner.kd)
        for step in range(300):
            linked.step(runner(linked.read(), 0.5 * np.cos(step / np.array([20, 30, 40]))), runner.period)
    (log,) = read_logs("walk.csv", GO2)
    rs = balance(GO2, pieces([log], GO2)).model
    assert log.seconds > 5 and list(log.kp) == list(runner.kp)
    assert rs.payload[0] == pytest.approx(3, abs=0.3) and rs.delay < 0.004
