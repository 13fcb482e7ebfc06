"""From a model's file to a robot, the text of its cleaned MJCF, and notes on what was guessed."""

from pathlib import Path

from sinew.conf.errors import UserError
from sinew.conf.files import CONF
from sinew.conf.new_robot import NewRobot
from sinew.conf.robot import Robot
from sinew.tasks.robots.from_model.describe import describe
from sinew.tasks.robots.from_model.feet import add_feet
from sinew.tasks.robots.from_model.legs import Tree, find_legs
from sinew.tasks.robots.from_model.skeleton import reduce
from sinew.tasks.robots.from_model.source import load_source


def convert(file: Path, name: str, mjcf: str, settings: NewRobot) -> tuple[Robot, str, list[str]]:
    """The robot, the text of its MJCF, and what was guessed."""
    notes: list[str] = []
    if (CONF / "robots" / f"{name.lower()}.yaml").exists():  # a name selects presets and RS models
        name = f"own-{name}"
    try:
        source = load_source(file, notes)
        tree = Tree(source.model)
        legs = find_legs(tree, settings, notes)
        driven = tree.hinges() if settings.arms == "drive" else sorted({joint for leg in legs for joint in leg})
        if welded := [tree.joint_name(joint) for joint in tree.joints if joint not in driven]:
            notes.append(f"welded, as they are on no leg (arms=drive keeps hinges): {', '.join(welded)}")
        skeleton = reduce(tree, legs, driven, source.speeds)
        pairs = zip(map(tree.joint_name, driven), skeleton.hinges, strict=True)
        if renamed := [f"{old!r} to {hinge.name}" for old, hinge in pairs if old != hinge.name]:
            notes.append(f"renamed, as USD needs: {', '.join(renamed)}")
        add_feet(skeleton, notes)
        robot = describe(skeleton, name, mjcf, notes)
    except UserError as error:
        raise UserError(f"Cannot use {file}: {error}") from None
    notes.append("motors: taken to be in the joints' order. List the hardware's order before you deploy")
    spec = skeleton.spec(robot.height)
    spec.modelname = name
    spec.add_key(name="home", qpos=[0, 0, robot.height, 1, 0, 0, 0, *robot.column("home")])
    spec.compile()
    return robot, spec.to_xml(), notes
