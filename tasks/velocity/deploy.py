"""The `deploy.yaml` of a policy of the velocity task, as Unitree's runner reads it."""

from typing import Any

from sinew.conf.loco import TrainLoco
from sinew.conf.robot import Robot
from sinew.conf.terms import is_onboard
from sinew.tasks.velocity.layout import Layout


def deployment(robot: Robot, settings: TrainLoco, layout: Layout) -> dict[str, Any]:
    by_motor = [robot.motor_ids.index(motor) for motor in range(len(robot.joints))]
    kp, kd = settings.gains(robot)
    commands = settings.commands
    ranges = {"lin_vel_x": commands.vx, "lin_vel_y": commands.vy, "ang_vel_z": commands.wz, "heading": None}
    action = {
        "clip": None,
        "joint_names": [".*"],
        "scale": [settings.control.action_scale] * len(robot.joints),
        "offset": robot.column("home"),
        "joint_ids": None,
    }
    return {
        "joint_ids_map": robot.motor_ids,
        "step_dt": settings.period(robot),
        "stiffness": [kp[joint] for joint in by_motor],
        "damping": [kd[joint] for joint in by_motor],
        "default_joint_pos": robot.column("home"),
        "commands": {"base_velocity": {"ranges": ranges}},
        "actions": {"JointPositionAction": action},
        "observations": {name: _observation(name, settings, layout) for name in layout.inputs},
    }


def _observation(name: str, settings: TrainLoco, layout: Layout) -> dict[str, Any]:
    term = settings.observation_term(name)
    runners = {"velocity_commands": {"command_name": "base_velocity"}, "gait_phase": {"period": settings.gait.period}}
    entry = {"params": runners.get(name, term.params), "clip": None, "scale": [1.0] * layout.width([name])}
    # `func` marks a term that no runner knows.
    return entry | {"history_length": layout.history} | ({} if is_onboard(name) else {"func": term.func})
