"""The `deploy.yaml` of a policy of the velocity task."""

from typing import Any

from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Robot
from sinew.conf.terms import is_onboard
from sinew.tasks.policies.deploy import Description
from sinew.tasks.velocity.layout import Layout


def deployment(robot: Robot, settings: TrainLoco, layout: Layout, reached: float = 1.0) -> dict[str, Any]:
    """`reached` is the share of the speeds that the curriculum had opened. The robot is never told more."""
    (kp, kd), scale = settings.gains(robot), [settings.control.action_scale] * len(robot.joints)
    observations = {name: _observation(name, settings, layout) for name in layout.inputs}
    home, ranges = robot.column("home"), settings.commands.ranges(reached)
    return Description(robot.names, settings.period(robot), kp, kd, home, scale, observations, ranges).deploy(robot)


def _observation(name: str, settings: TrainLoco, layout: Layout) -> dict[str, Any]:
    term = settings.observation_term(name)
    runners = {"velocity_commands": {"command_name": "base_velocity"}, "gait_phase": {"period": settings.gait.period}}
    entry = {"params": runners.get(name, term.params), "clip": None, "scale": [1.0] * layout.width([name])}
    # `func` marks a term that no runner knows.
    return entry | {"history_length": layout.history} | ({} if is_onboard(name) else {"func": term.func})
