"""Whether a fit is a true model of the robot. A large cut in the error does not show that."""

from collections.abc import Sequence

from sinew.conf.robot import Robot
from sinew.tasks.rs.estimate import Parameter

POOR = 0.02  # rad; a fit that leaves less than this is good enough, whatever it started from
TWINS = 4.0  # the largest believable ratio between the rotor inertias of a left joint and its right twin
AT_CEILING = 0.25  # share of the joints that may have a parameter at its upper bound


def unexplained(nominal: float, refined: float) -> str | None:
    """Why a fit with these RMSEs, in rad, does not explain its logs."""
    if refined <= max(POOR, nominal / 2):
        return None
    return f"it leaves {refined:.3f} of the {nominal:.3f} rad of error"


def implausible(parameters: Sequence[Parameter], robot: Robot) -> str | None:
    """Why no such robot has these parameters."""
    topped = [row for row in parameters if row.value > 0.99 * row.ceiling]
    if any(row.name == "delay" for row in topped):
        return f"its delay is at the limit of {1000 * topped[-1].ceiling:.0f} ms, as when two clocks disagree"
    if any(row.name == "mass" and row.doubt == "at a bound" for row in parameters):
        return "its weight is far from its model's, as when kp is not the one that the robot used"
    if len({row.joint for row in topped}) > AT_CEILING * len(robot.joints):
        return f"{', '.join(f'{row.joint} {row.name}' for row in topped)} are more than such motors can have"
    rows = [row for row in parameters if row.name == "armature"]
    armature = dict(zip(robot.names, rows, strict=False))
    for name, row in armature.items():
        twin = armature.get(robot.joints[name].mirror or "")
        if twin and row.value - 3 * row.spread > TWINS * (twin.value + 3 * twin.spread):
            return f"the rotor of {row.joint} has {row.value / twin.value:.0f} times the inertia of {twin.joint}'s"
    return None
