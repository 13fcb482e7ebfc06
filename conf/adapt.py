"""Settings of `sinew adapt`."""

from dataclasses import dataclass

from sinew.conf.settings import bounded


@dataclass
class Box:
    """SafeBox. The first six are the paper's Table 7."""

    half_length: float = bounded(1.5, 0.6)  # m
    half_width: float = bounded(1.0, 0.6)  # m
    slowest: float = bounded(0.1, 0.01)  # m/s, of a leg's cruise
    fastest: float = bounded(1.0, 0.01)  # m/s; also the limit of vx
    sideways: float = bounded(0.5, 0)  # m/s, the limit of vy
    turn: float = bounded(0.5, 0)  # rad/s, the limit of the yaw rate
    margin: float = bounded(0.35, 0.1)  # m between the waypoints and the edge
    leg: float = bounded(1.5, 1.0)  # s, the longest walk towards one waypoint


@dataclass
class Regression:
    """method=shoes."""

    rollout: int = bounded(2000, 200)  # robot steps between updates
    command: float = bounded(0.15, 1e-3)  # m/s or rad/s, the deviation of the command offsets that are tried
    posture: float = bounded(0.06, 1e-3)  # rad, that of the posture offsets
    reach: float = bounded(6.0, 0.1)  # the largest offset, in those deviations
    settle: float = bounded(0.5, 0.1)  # s at the start of a leg that are not measured
    model_steps: int = bounded(12, 1)
    policy_steps: int = bounded(60, 1)
    caution: float = 1.0
    effort: float = 0.001
