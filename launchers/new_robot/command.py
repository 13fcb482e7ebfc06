"""`sinew new-robot`: an MJCF or a URDF becomes a robot YAML, a cleaned MJCF and a picture."""

from dataclasses import asdict
from pathlib import Path

import yaml

from sinew.conf.errors import UserError
from sinew.conf.new_robot import NewRobot
from sinew.conf.robot import Robot, load_robot
from sinew.conf.settings import CONF
from sinew.launchers.folder import atomic, conclude
from sinew.launchers.new_robot.describe import describe
from sinew.launchers.new_robot.feet import add_feet
from sinew.launchers.new_robot.legs import Tree, find_legs
from sinew.launchers.new_robot.picture import draw
from sinew.launchers.new_robot.skeleton import reduce
from sinew.launchers.new_robot.source import load_source


def new_robot(settings: NewRobot) -> None:
    file = Path(str(settings.file)).expanduser()
    out = Path(settings.out or f"{file.stem}.yaml").expanduser()
    mjcf, picture = out.with_suffix(".sinew.xml"), out.with_suffix(".sinew.png")
    for path in (out, mjcf, picture):
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} exists. Name another file with out=.")
    robot, xml, notes = convert(file, out.stem, mjcf.name, settings)
    try:
        for path, text in ((mjcf, xml), (out, _yaml(robot, notes))):
            with atomic(path) as aside:
                aside.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}.") from None
    print("Guessed, for you to check:", *(f"  {note}" for note in notes), sep="\n")
    figures = {"joints": len(robot.joints), "feet": len(robot.feet), "height": robot.height, "mjcf": mjcf}
    if draw(load_robot(str(out)), picture.resolve()):
        figures["picture"] = picture
    conclude(figures, out, "train-loco", f"robot={out}")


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


def _yaml(robot: Robot, notes: list[str]) -> str:
    comments = "".join(
        f"# {' '.join(line.split())}\n" for line in ("Written by sinew new-robot, which guessed:", *notes)
    )
    return comments + yaml.safe_dump(asdict(robot), sort_keys=False, default_flow_style=None, width=200)
