"""A policy as Isaac Lab or mjlab describes it: in `params/env.yaml`, and mjlab also in its graph's metadata."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from sinew.conf.errors import UserError
from sinew.conf.files import Loader, read_yaml
from sinew.conf.robot import Robot
from sinew.tasks.policies.deploy import AXES, UNKNOWN, Description
from sinew.tasks.policies.observations import ALWAYS_RUNS, JOINT_TERMS, KNOWN
from sinew.tasks.robots.model import robot_spec

# Their functions, where the name is not Unitree's.
FUNCTIONS = {
    "generated_commands": "velocity_commands",
    "joint_vel": "joint_vel_rel",
    "imu_ang_vel": "base_ang_vel",
    "imu_projected_gravity": "projected_gravity",
    "phase": "gait_phase",
}
SENSORS = {"imu_lin_vel": "base_lin_vel", "imu_ang_vel": "base_ang_vel"}  # of mjlab's builtin_sensor

type Config = Mapping[str, Any]


class TaggedLoader(Loader):
    """Reads Python's tags as plain data, and runs none of them. A function is read as its name."""


def _plain(loader: TaggedLoader, tag: str, node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    return loader.construct_sequence(node, deep=True) if isinstance(node, yaml.SequenceNode) else tag


def _text(loader: TaggedLoader, node: yaml.ScalarNode) -> Any:
    """Unitree's runners take a number in quotes for a number."""
    return yaml.load(node.value, Loader) if re.fullmatch(r"-?\d+(\.\d+)?", node.value) else node.value


TaggedLoader.add_constructor("tag:yaml.org,2002:str", _text)
TaggedLoader.add_multi_constructor("tag:yaml.org,2002:python/", _plain)


def read_params(path: Path) -> Config:
    """Empty if there is no such file."""
    return read_yaml(path, TaggedLoader) if path.is_file() else {}


def describe(env: Config, robot: Robot) -> Description:
    """Of an Isaac Lab task."""
    asset, action = env["scene"]["robot"], _action(env)
    every = articulation_order(robot, is_newton="newton" in str(env["sim"].get("physics")).lower())
    print(f"Isaac Lab does not record its joints' order, so it is taken from their tree: {', '.join(every[:4])}...")
    joints = _select(action["joint_names"], every, action.get("preserve_order"))
    default = _by_joint(asset["init_state"]["joint_pos"], joints, 0.0)
    kp, kd = (_gains(asset["actuators"], key, joints) for key in ("stiffness", "damping"))
    description = Description(joints, None, kp, kd, default, _by_joint(action["scale"], joints, 1.0))
    complete(description, env, every)
    return description


def complete(description: Description, env: Config, every: Sequence[str]) -> None:
    """Add the period, the commands and the observations. `every` joint is in the simulator's order."""
    sim, action, joints = env["sim"], _action(env), description.joints
    description.period = round(env["decimation"] * (sim.get("dt") or sim["mujoco"]["timestep"]), 9)
    if not action.get("use_default_offset", True):
        description.offset = _by_joint(action["offset"], joints, 0.0)
    if action.get("clip"):
        description.clip = _by_joint(action["clip"], joints, [-1e6, 1e6])
    ranges = {
        key: term.get("limit_ranges") or term.get("ranges") or {} for key, term in env["commands"].items() if term
    }
    if not (velocity := next((key for key in ranges if AXES[0] in ranges[key]), None)):
        raise UserError("the task has no velocity command, and Sinew runs policies that follow one.")
    description.ranges = [ranges[velocity][axis] for axis in AXES]
    group = _group(env)
    for key, term in _terms(group).items():
        name, params = _term_name(term), term.get("params") or {}
        if name not in KNOWN or (name == "velocity_commands" and params.get("command_name") != velocity):
            name = key if key not in KNOWN else f"own_{key}"
        if term.get("modifiers"):
            raise UserError(f"the observation {key} has modifiers, which a deploy.yaml cannot say.")
        own: dict[str, Any] = {"period": params.get("period", UNKNOWN)} if name == "gait_phase" else {}
        if name in JOINT_TERMS and name != "last_action":
            picks = params.get("asset_cfg") or {}
            seen = _select(picks.get("joint_names") or ".*", every, picks.get("preserve_order"))
            own |= {"asset_cfg": {"joint_ids": [joints.index(one) for one in seen]}} if seen != joints else {}
        history = group.get("history_length") or term.get("history_length") or 1
        description.add(name, 1.0 if term.get("scale") is None else term["scale"], history, term.get("clip"), **own)


def mark_running_clock(deploy: Config, env: Config) -> None:
    """unitree_rl_lab trains with a gait clock that does not stop at a stand, and its deploy.yaml does not say so."""
    functions = [str(term["func"]) for term in _terms(_group(env)).values()] if "observations" in env else []
    if "gait_phase" in deploy["observations"] and any(
        re.fullmatch("unitree_rl_lab.*:gait_phase", f) for f in functions
    ):
        deploy["observations"]["gait_phase"]["params"][ALWAYS_RUNS] = True


def articulation_order(robot: Robot, is_newton: bool) -> list[str]:
    """PhysX numbers joints level by level from the base, and Newton limb by limb. Siblings go by name."""
    model = robot_spec(robot).compile()
    joint_of = {int(model.joint(name).bodyid[0]): name for name in robot.names}

    def path(body: int) -> list[str]:
        return [*path(model.body_parentid[body]), *filter(None, [joint_of.get(body)])] if body else []

    paths = sorted(map(path, joint_of))
    return [one[-1] for one in (paths if is_newton else sorted(paths, key=len))]


def _action(env: Config) -> Config:
    terms = [term for term in env["actions"].values() if term and "scale" in term]
    kinds = [str(term.get("class_type", "JointPositionAction")) for term in terms]
    if len(terms) != 1 or not re.search(r"\bJointPositionAction$", kinds[0]):
        raise UserError(f"the task's actions are {', '.join(env['actions'])}, and Sinew runs one JointPositionAction.")
    return terms[0]


def _group(env: Config) -> Config:
    return env["observations"].get("actor") or env["observations"]["policy"]


def _terms(group: Config) -> dict[str, Config]:
    return {key: term for key, term in group.get("terms", group).items() if isinstance(term, dict) and "func" in term}


def _term_name(term: Config) -> str:
    function, sensor = re.split("[.:]", term["func"])[-1], (term.get("params") or {}).get("sensor_name", "")
    return SENSORS.get(sensor.rpartition("/")[2]) or FUNCTIONS.get(function, function)


def _select(patterns: str | Sequence[str], every: Sequence[str], keep_order: bool | None) -> list[str]:
    """Isaac Lab's rule: in the simulator's order, unless that of the patterns is to be kept."""
    found: list[str] = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if not (matches := [name for name in every if re.fullmatch(pattern, name)]):
            raise UserError(f"the policy's joints '{pattern}' are not among the robot's: {', '.join(every[:4])}...")
        found += matches
    return found if keep_order else [name for name in every if name in found]


def _by_joint(value: Any, joints: Sequence[str], otherwise: Any) -> list[Any]:
    """One value for all, or a map from patterns of names."""
    pairs = (value if isinstance(value, dict) else {".*": value}).items()
    found = [next((each for pattern, each in pairs if re.fullmatch(pattern, name)), None) for name in joints]
    return [otherwise if each is None else each for each in found]


def _gains(actuators: Config, key: str, joints: Sequence[str]) -> list[Any]:
    """An actuator network has none, and neither has one that takes them from the USD."""
    gains = dict.fromkeys(joints, UNKNOWN)
    for actuator in actuators.values():
        own = [name for name in joints if any(re.fullmatch(pattern, name) for pattern in actuator["joint_names_expr"])]
        gains |= zip(own, _by_joint(actuator.get(key), own, UNKNOWN), strict=True)
    return list(gains.values())
