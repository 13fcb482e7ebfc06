"""PD gains as a user gives them."""

from collections.abc import Mapping, Sequence

import numpy as np

from sinew.conf.errors import UserError, nearest
from sinew.conf.robot import Robot
from sinew.datamodules.logs.recording import joint_key

type Gains = float | str | Sequence[float] | Mapping[str, float] | None
"""One number; a list by leg, group or joint; or numbers by group or joint name. As text: `20,20,40` or `hip:20,...`."""


def joint_gains(key: str, given: Gains, robot: Robot) -> np.ndarray | None:
    """The value of `kp=` or `kd=` for each joint."""
    if given is None:
        return None
    try:
        gains = _spread(key, _from_text(given) if isinstance(given, str) else given, robot)
    except (ValueError, TypeError):
        raise UserError(f"{key}={given} is not a number, a list such as [20,20,40], or name:number pairs.") from None
    if not (np.isfinite(gains) & (gains > 0 if key == "kp" else gains >= 0)).all():
        raise UserError(f"{key}={given} must be finite and {'above' if key == 'kp' else 'at least'} zero.")
    return gains


def _from_text(text: str) -> list[float] | dict[str, float]:
    items = text.strip("[]{}() ").split(",")
    if ":" in text:
        return {name: float(number) for name, number in (item.split(":") for item in items)}
    return [float(item) for item in items]


def _spread(key: str, given: float | Sequence[float] | Mapping[str, float], robot: Robot) -> np.ndarray:
    groups, count = robot.column("group"), len(robot.names)
    if isinstance(given, Mapping):
        named = {joint_key(name): number for name, number in given.items()}
        known = [joint_key(name) for name in (*groups, *robot.names)]
        if unknown := [name for name in named if name not in known]:
            raise UserError(f"{key} names '{unknown[0]}', which is no joint or group. {nearest(unknown[0], known)}")
        pairs = zip(robot.names, groups, strict=True)
        gains = {name: named.get(joint_key(name), named.get(joint_key(group))) for name, group in pairs}
        if absent := [name for name, gain in gains.items() if gain is None]:
            raise UserError(f"{key} has no value for {', '.join(absent)}.")
        return np.array(list(gains.values()), dtype=float)
    numbers = np.array(given, dtype=float).ravel()
    kinds, leg = list(dict.fromkeys(groups)), groups[: count // len(robot.feet)]
    if len(numbers) in (1, count) or (len(numbers) == len(leg) and leg * len(robot.feet) == groups):
        return np.resize(numbers, count)
    if len(numbers) == len(kinds):
        return numbers[[kinds.index(group) for group in groups]]
    raise UserError(
        f"{key} has {len(numbers)} values. Give one, one for each group ({', '.join(kinds)}), one for each joint of a "
        f"leg, or one for each of the {count} joints."
    )
