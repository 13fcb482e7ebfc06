"""What is checked before a real robot moves: that it is the right robot, and that the policy walks on its model."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot, link_owner
from sinew.tasks.hardware.limits import Limits
from sinew.tasks.policies.runner import Controller
from sinew.tasks.robots.identity import difference
from sinew.tasks.robots.plant import Plant

SLACK = 1.05  # factor by which two makers' figures for one motor may differ
PAST_RANGE = 0.1  # rad
LONGEST_PERIOD = 0.05  # s
SETTLE, HOLD = 1.5, 1.5  # s of each command in the rehearsal
GENTLE = 0.5 * np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)])  # m/s and rad/s, half of the sticks' travel
FOLLOWS = 0.3  # the least mean share of those commands that the policy must reach

type Act = Callable[[np.ndarray], np.ndarray]
"""From an observation to an action."""


def linked_robot(source: str, robot: Robot) -> Robot:
    """`robot` with the link that source= names, if it is a model of that link's robot and within its limits."""
    real = link_owner(source, robot)
    if other := difference(robot, robot.by_motor, real, real.by_motor):
        raise UserError(f"robot={robot.name} is not the robot that source={source} drives: {other}.")
    linked = replace(robot, link=real.link)
    limits, real_limits = Limits(linked), Limits(real)
    for name, real_name in zip(robot.by_motor, real.by_motor, strict=True):
        for key in ("effort", "speed"):
            value, most = getattr(robot.joints[name], key), getattr(real.joints[real_name], key)
            if value > SLACK * most:
                raise UserError(f"The {key} of {name} is {value:g}, and source={source} has {most:g}. Lower it.")
        low, high = limits.range[:, robot.names.index(name)]
        least, most = real_limits.range[:, real.names.index(real_name)]
        if low < least - PAST_RANGE or high > most + PAST_RANGE:
            raise UserError(f"{name} may leave {least:.2f} to {most:.2f} rad, its range on source={source}. Narrow it.")
    return linked


def check_drive(robot: Robot, kp: np.ndarray, kd: np.ndarray, home: np.ndarray, period: float) -> None:
    """Refuse gains, a pose or a period that the robot of `linked_robot` cannot bear."""
    limits = Limits(robot)
    fault = limits.bad_gain(kp, kd)
    if not (inside := (home >= limits.range[0]) & (home <= limits.range[1])).all():
        fault = f"the home angle of {robot.labels[inside.argmin()]} is outside its range"
    if not 0 < period <= LONGEST_PERIOD:
        fault = f"the control period is {period:g} s, and may be at most {LONGEST_PERIOD:g}"
    if fault:
        raise UserError(f"Nothing was sent to the robot: {fault}.")


def rehearse(robot: Robot, plant: Plant, controller: Controller, act: Act, asked: Sequence[float] = ()) -> None:
    """Refuse a policy that falls or does not follow its commands on `plant`, with its targets clipped as the link's."""
    limits, reached = Limits(robot), []
    plant.set_gains(controller.kp, controller.kd)
    for index, command in enumerate(np.clip([*GENTLE, *([asked] if len(asked) else [])], *controller.limits)):
        motion = _walk(plant, limits, controller, act, command)
        if motion is None:
            raise UserError(
                f"Nothing was sent to the robot: on a simulated {robot.name} the policy falls at "
                f"command={command.round(2).tolist()}. Train it further, or check the gains and scales in its YAML."
            )
        if command.any() and index < len(GENTLE):
            reached.append(max(0.0, 1 - abs(motion @ command / (command @ command) - 1)))
    controller.reset()
    if reached and np.mean(reached) < FOLLOWS:
        raise UserError(
            f"Nothing was sent to the robot: on a simulated {robot.name} the policy does not walk. It reaches "
            f"{np.mean(reached):.0%} of its commands. Train it further, or check the joint order in its YAML."
        )


def _walk(plant: Plant, limits: Limits, controller: Controller, act: Act, command: np.ndarray) -> np.ndarray | None:
    """The mean vx, vy and yaw rate once it has settled, or None if it falls."""
    controller.reset()
    plant.reset(pose=controller.home)
    dt, motion = plant.model.opt.timestep, []
    for _ in range(round((SETTLE + HOLD) / controller.period)):
        target = controller.target(act(controller.observe(plant.read(), command)))
        if plant.fallen or not np.isfinite(target).all():
            return None
        for _substep in range(round(controller.period / dt)):
            plant.step(limits.clip(target, controller.kp, controller.kd, plant.read()), dt)
        motion.append((*plant.velocity[:2], plant.read().gyro[2]))
    return np.mean(motion[round(SETTLE / controller.period) :], axis=0)
