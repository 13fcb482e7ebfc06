"""Every reward of conf/terms.yaml, on one made-up biped, against a value worked out by hand."""

from math import exp, pi, sin
from types import SimpleNamespace

import pytest
import torch

from sinew.conf.loco import Commands, Gait
from sinew.conf.terms import built_in
from sinew.conf.user_code import resolve


def row(*values):
    return torch.tensor([values], dtype=torch.float32)


def view(*values):
    return SimpleNamespace(torch=row(*values))


@pytest.fixture
def env():
    """Told to run at 2 m/s. Its left foot is a quarter through its swing, and its right has just landed."""
    command = SimpleNamespace(
        cfg=SimpleNamespace(
            gait=Gait(lean=0.1, rise=0.05, lift=0.08, lift_rough=0.16), ranges=Commands(rough_speed=1.55)
        ),
        velocity=row(2, 0, 0),
        error=row(0.3, 0.4, 0.5),
        mean_error=row(-0.15, 0.2, -0.1),
        speed=torch.tensor([2.0]),
        along=torch.tensor([1.7]),
        moving=torch.tensor([1.0]),
        catching=torch.tensor([0.0]),
        swing=row(0.25, -0.9),
        swinging=row(1, 0),
    )
    state = SimpleNamespace(
        base_lin_vel=row(1.7, -0.4, 0.2),
        base_ang_vel=row(1, 2, -0.5),
        projected_gravity=row(0.3, 0.1, -0.95),
        base_height=row(0.7),
        uneven=torch.tensor([0.5]),
        terrain_heights=row(-0.03, 0.07, 0.02, 0, 0, -0.1),
        foot_contact=row(1, 1),
        landed=row(0, 1),
        foot_height=row(0.03, 0),
        foot_radius=torch.tensor([0.01, 0.01]),
        foot_side=row(0.02, -0.2),
        home_foot_side=torch.tensor([0.1, -0.1]),
        foot_vel=row((3, 4, -1), (0.3, 0.4, 0.1)),
        foot_force=row((3, 4, 0), (0, 30, 40)),
        joint_pos_rel=row(0.2, -0.6),
        joint_vel=row(2, -3),
        joint_torque=row(10, 5),
        splays=torch.tensor([1, 0.5]),
        soft_limits=torch.tensor([[-0.5, -0.5], [0.15, 0.5]]),
        body_forces=lambda: row(0.5, 1.5, 20),
    )
    # Two bodies circle their common centre of mass, and the second, turned a quarter about x, also spins.
    bodies = SimpleNamespace(
        body_mass=view(1, 3),
        body_com_pos_w=view((3, 0, 0), (-1, 0, 0)),
        body_com_vel_w=view((0, 3, 0, 0, 0, 0), (0, -1, 0, 0, 0, 2)),
        body_link_quat_w=view((0, 0, 0, 1), (0.5**0.5, 0, 0, 0.5**0.5)),
        body_inertia=view(*[(0.1, 0, 0, 0, 0.5, 0, 0, 0, 0.9)] * 2),
    )
    return SimpleNamespace(
        command=command,
        state=state,
        terrain=None,
        ramp=torch.tensor(0.5),
        cfg=SimpleNamespace(robot=SimpleNamespace(height=0.8)),
        scene={"robot": SimpleNamespace(data=bodies)},
        posture_spread=torch.tensor([[0.1, 0.1], [0.2, 0.3]]),
        motors=SimpleNamespace(drive=SimpleNamespace(acceleration=row(30, -40))),
        action_manager=SimpleNamespace(action=row(1, 2), prev_action=row(0.5, 4)),
        termination_manager=SimpleNamespace(terminated=torch.tensor([True])),
    )


BY_HAND = {
    "track_velocity": exp(-4 * 0.25),
    "track_velocity_wide": exp(-0.7 * 0.25),
    "track_velocity_level": exp(-4 * (0.25 + 2 * 0.04)),
    "track_mean_velocity": exp(-4 * 0.25),
    "track_mean_speed": 1 / (1 + 6 * 0.15),
    "track_yaw": exp(-4 * 0.25),
    "track_yaw_wide": exp(-0.25 / 1.44),
    "track_yaw_level": exp(-2 * (0.25 + 0.05 * 5)),
    "track_mean_yaw": exp(-4 * 0.1),
    "progress": 0.5 * 1.7 / 2,
    "contact_match": 0.5,
    "foot_lift": (exp(-4 * (sin(pi / 4) - 0.03 / 0.08) ** 2) + 1) / 2,
    "foot_over": (exp(-4 * (sin(pi / 4) - 0.03 / (0.08 + 11 / 16 * (0.1 + 0.135 * 0.8 - 0.08))) ** 2) + 1) / 2,
    "foot_clearance": 0.04 * 5 + 0.07 * 0.5,
    "foot_slip": 25 + 0.25,
    "foot_spacing": 0.05 - 0.02,
    "swing_force": 1 - exp(-25 / 50),
    "stance_speed": 1 - exp(-4 * 0.25),
    "landing_force": 50,
    "landing_speed": 0.5 * (1 + 25 / 5),
    "stumble": 1,
    "vertical_speed": 0.04,
    "roll_pitch_rate": 5,
    "tilt": (0.3 - 0.1) ** 2 + 0.01,
    "roll": 0.01,
    "height": 0.15**2,
    "crouch": 0,
    "angular_momentum": (1 * 3 * 3 + 3 * 1 * 1 + 0.5 * 2) ** 2,
    "posture": exp(-(1 + 4) / 2),
    "splay": 0.04 + 0.5 * 0.36,
    "stand_still": 0,
    "stepping": 0,
    "joint_limits": 0.05 + 0.1,
    "joint_acceleration": 2500,
    "power": 20 + 15,
    "action_rate": 0.25 + 4,
    "collisions": 2,
    "fell": 1,
}


def reward(name, env):
    term = built_in("rewards")[name]
    return resolve(term["func"], name)(env, **term.get("params", {})).item()


@pytest.mark.parametrize("name", built_in("rewards"))
def test_a_reward_has_its_hand_worked_value(env, name):
    assert reward(name, env) == pytest.approx(BY_HAND[name], rel=1e-4)


def test_a_robot_told_to_stand_is_held_to_its_pose_and_not_to_a_gait(env):
    env.command.moving[:] = 0
    assert reward("stand_still", env) == pytest.approx(0.04 + 0.36)
    assert reward("posture", env) == pytest.approx(exp(-(4 + 36) / 2))
    assert reward("foot_clearance", env) == reward("landing_force", env) == 0


def test_on_rough_ground_the_arch_is_higher_and_stepping_over_it_is_free(env):
    env.terrain = True  # at 2 m/s, half-way out of a walk and half-way through the ramp, the arch is 10 cm
    assert reward("foot_lift", env) == pytest.approx((exp(-4 * (sin(pi / 4) - 0.3) ** 2) + 1) / 2, rel=1e-4)
    env.state.foot_height = row(0.3, 0.05)
    assert reward("foot_lift", env) == pytest.approx((1 + exp(-4 * 0.5**2)) / 2, rel=1e-4)


def test_a_robot_that_catches_itself_pays_for_it_and_takes_low_steps(env):
    env.terrain, env.command.catching = True, torch.tensor([1.0])
    assert reward("stepping", env) == 1
    assert reward("foot_lift", env) == pytest.approx(BY_HAND["foot_lift"], rel=1e-4)


def test_a_slope_asks_for_no_higher_step_than_level_ground(env):
    env.state.terrain_heights = torch.tensor([[0.0, 0.08, 0.16, -0.1, -0.02, 0.06]])
    assert reward("foot_over", env) == pytest.approx((exp(-4 * (sin(pi / 4) - 0.03 / 0.08) ** 2) + 1) / 2, rel=1e-4)


def test_only_a_deep_crouch_costs(env):
    env.state.base_height = torch.tensor([[0.5]])
    assert reward("crouch", env) == pytest.approx(0.72 * 0.8 - 0.5)
