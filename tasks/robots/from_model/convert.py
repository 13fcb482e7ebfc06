"""From a model's file to a robot, the text of its cleaned MJCF, its meshes, and notes on what was guessed."""

from pathlib import Path
from typing import NamedTuple

from sinew.conf.errors import UserError
from sinew.conf.files import CONF
from sinew.conf.new_robot import NewRobot
from sinew.conf.robot import Robot
from sinew.tasks.robots.from_model.describe import describe
from sinew.tasks.robots.from_model.drives import passive_joints, tied_joints
from sinew.tasks.robots.from_model.feet import add_feet
from sinew.tasks.robots.from_model.legs import Tree, find_legs
from sinew.tasks.robots.from_model.meshes import lightened
from sinew.tasks.robots.from_model.order import motor_order
from sinew.tasks.robots.from_model.skeleton import reduce
from sinew.tasks.robots.from_model.source import Source, load_source
from sinew.tasks.robots.looks import Part


class Converted(NamedTuple):
    robot: Robot
    mjcf: str
    looks: dict[str, list[Part]]  # by body
    notes: list[str]


def convert(file: Path, name: str, mjcf: str, settings: NewRobot) -> Converted:
    notes: list[str] = []
    if (CONF / "robots" / f"{name.lower()}.yaml").exists():  # a name selects presets and RS models
        name = f"own-{name}"
    try:
        source = load_source(file, notes)
        tree = Tree(source.model)
        legs, driven, motors = _choose_joints(source, tree, settings, notes)
        skeleton = reduce(source, tree, legs, driven, [joint for joint in motors if joint not in driven])
        pairs = zip(map(tree.joint_name, driven), skeleton.hinges, strict=True)
        if renamed := [f"{old!r} to {hinge.name}" for old, hinge in pairs if old != hinge.name]:
            notes.append(f"renamed, as USD needs: {', '.join(renamed)}")
        add_feet(skeleton, notes)
        robot = describe(skeleton, name, mjcf, notes)
    except UserError as error:
        raise UserError(f"Cannot use {file}: {error}") from None
    named = dict(zip(driven, robot.names, strict=True))
    names = [named.get(joint) or tree.joint_name(joint) for joint in motors]
    robot.motors = motor_order(source.name, robot.names, names, notes)
    robot.held = {name: held for name, held in robot.held.items() if name in robot.motors}
    spec = skeleton.spec(robot.height)
    spec.modelname = name
    spec.add_key(name="home", qpos=[0, 0, robot.height, 1, 0, 0, 0, *robot.column("home")])
    spec.compile()
    looks = {
        link.name: [part._replace(vertices=part.vertices - link.origin) for part in link.looks]
        for link in skeleton.links
        if link.looks
    }
    return Converted(robot, spec.to_xml(), lightened(looks), notes)


def _choose_joints(
    source: Source, tree: Tree, settings: NewRobot, notes: list[str]
) -> tuple[list[list[int]], list[int], list[int]]:
    """Each leg's joints, those that the policy drives, and all that have a motor of their own."""
    limbs = find_legs(tree, settings, notes)
    on_legs = {joint for limb in limbs for joint in limb}
    tied, passive = tied_joints(source, tree.chains), passive_joints(tree.model, tree.hinges())
    if caught := sorted(on_legs & set(tied)):
        raise UserError(
            f"{tied[caught[-1]]} ties '{tree.joint_name(caught[-1])}' to other joints. "
            "Sinew needs legs that are open chains, with a motor on each hinge."
        )
    motors = [joint for joint in tree.hinges() if joint not in passive and joint not in tied]
    driven = [joint for joint in motors if joint in on_legs or settings.arms == "drive"]
    reasons = {
        "held still, as they are on no leg (arms=drive gives them to the policy)": set(motors) - set(driven),
        "welded, as they are tied to other joints": set(tied) & set(tree.joints),
        "welded, as they have no actuator or hardly move": passive - set(tied),
        "welded, as they are not hinges": set(tree.joints) - set(tree.hinges()) - set(tied),
        "springs: dropped": {joint for joint in driven if tree.model.jnt_stiffness[joint]},
    }
    notes += [f"{why}: {', '.join(map(tree.joint_name, sorted(joints)))}" for why, joints in reasons.items() if joints]
    legs = [[joint for joint in limb if joint in driven] for limb in limbs]
    if min(map(len, legs)) < 2:
        raise UserError("a leg has fewer than two joints with a motor. Give each of its hinges an actuator.")
    return legs, driven, motors
